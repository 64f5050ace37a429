"""A run's exchanges, and the questions that a test asks of them."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from wiretest.cassettes.files import real_files
from wiretest.cassettes.scrubbing import Scrubber
from wiretest.checks.rules import Finding, Judge
from wiretest.checks.rules.prompts import findings_at_end
from wiretest.checks.survival import Expectation, FileSources, check_survival, read_files
from wiretest.checks.verdicts import Verdict
from wiretest.conversation.errors import WiretestError
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.http import Request, Response
from wiretest.conversation.tool_calls import ToolCall, gather_tool_calls
from wiretest.settings.options import Options
from wiretest.settings.project import options_around
from wiretest.wires.reader import Reader

OPENED_FILES: set[str] = set()
"""Every recording that this process has used, so that the plugin does not take one for unused."""


class Traffic:
    def __init__(self, options: Options | None = None) -> None:
        self.options = options or Options()
        self._scrubber = Scrubber(self.options.secrets)
        self._reader = Reader(self._scrubber.text)
        self._judge = Judge()
        self._findings: list[Finding] = []
        self.verdicts: list[Verdict] = []
        """Those of every survival check so far."""

    @property
    def exchanges(self) -> list[Exchange]:
        return self._reader.exchanges

    @property
    def tool_calls(self) -> list[ToolCall]:
        return gather_tool_calls(self.exchanges)

    @property
    def findings(self) -> list[Finding]:
        """What the rules say of the requests, once for each fault, waived or not."""
        self._judge_new()
        return [*self._findings, *findings_at_end(self.exchanges, self.options.waives, self._is_real_model)]

    @property
    def _is_real_model(self) -> bool:
        return False

    def assert_survived(
        self,
        tool: str | None = None,
        *,
        text: str | list[str] | None = None,
        image: FileSources | None = None,
        error: bool | None = None,
        arguments: Any = None,
        allow_altered: bool = False,
        request: int | None = None,
        call: int | None = None,
    ) -> None:
        """Check that what is given, and always the tool's name, reached the model.

        `image` also takes documents, audio and video. `allow_altered` accepts the same picture, resized or
        re-encoded. `request` is the index of the exchange to look in; the default is the first that carries the
        result. `call` picks one of the tool's calls by index.
        With no values, this checks what spied tools returned.
        """
        __tracebackhide__ = True
        texts = [text] if isinstance(text, str) else text or []
        if not all(isinstance(one, str) for one in texts):
            raise TypeError("`text` is a string or a list of strings; give media as `image`")
        files = [] if image is None else read_files(image)
        if (text is not None and not (texts and all(texts))) or (image is not None and not (files and all(files))):
            raise AssertionError(f"{tool}: nothing to check, since `text` or `image` is empty; give what it returned")
        if request is not None and not -len(self.exchanges) <= request < len(self.exchanges):
            raise AssertionError(f"{tool}: there is no exchange {request}; {len(self.exchanges)} were seen")
        if call is not None and tool is None:
            raise TypeError("`call` counts the calls of one tool; name the tool")
        stated = bool(texts or files) or error is not None or arguments is not None
        verdicts = [] if stated else self._check_spied(tool, allow_altered, request, call)
        if tool is not None and not verdicts:
            wanted = Expectation(tool, texts, files, error, arguments, allow_altered, self.options.error_marker)
            verdicts = check_survival(wanted, self.tool_calls, self.exchanges, request, call)
        if not verdicts:
            raise AssertionError(
                "nothing to check: name the tool and state its values, as in "
                '`assert_survived("screenshot", text=..., image=..., error=...)`, or wrap it in `spy(...)`'
            )
        self.verdicts += verdicts
        if failures := [verdict.failure for verdict in verdicts if verdict.failure]:
            raise AssertionError("\n\n".join(dict.fromkeys(failures)))

    def assert_reported(self, calls: Iterable[Any], events: Iterable[Any] | None = None) -> None:
        """Check that what the code under test says it called is what the model asked for."""
        from wiretest.checks.reported import check_reported

        __tracebackhide__ = True
        if failures := check_reported(calls, events, self.tool_calls, self.exchanges):
            raise AssertionError(self._scrubber.text("\n\n".join(failures)))

    def _check_spied(
        self, tool: str | None, allow_altered: bool, request: int | None, call: int | None
    ) -> list[Verdict]:
        """A file has no spies."""
        return []

    def _judge_new(self) -> list[Finding]:
        new = [finding for exchange in self._reader.take_fresh() for finding in self._judge.judge(exchange)]
        self._findings += new
        return new


def load(path: str | os.PathLike[str]) -> Traffic:
    """Read a wiretest cassette, another recorder's file, or a Conductor execution."""
    from wiretest.cassettes.recordings import read_recording

    if "pytest" in sys.modules:
        OPENED_FILES.add(str(Path(path).absolute()))
    with real_files():
        return read_traffic(read_recording(Path(path)), path, options_around(Path(path)))


def read_traffic(
    pairs: Iterable[tuple[Request, Response]], path: str | os.PathLike[str], options: Options | None = None
) -> Traffic:
    """`path` names the recording in errors."""
    traffic = Traffic(options)
    for number, (request, response) in enumerate(pairs, 1):
        traffic._scrubber.learn(request, response)
        try:
            traffic._reader.add(request, response)
        except WiretestError as error:
            raise type(error)(f"{path}: request {number}: {error}") from None
    return traffic
