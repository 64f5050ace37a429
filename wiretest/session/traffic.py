"""A run's exchanges, and the questions that a test asks of them."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from wiretest.cassettes.files import real_files
from wiretest.checks.survival import Expectation, FileSources, check_survival, read_files
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.tool_calls import ToolCall, names_meant
from wiretest.rules import Finding
from wiretest.session.exchange_log import OPENED_FILES, ExchangeLog
from wiretest.settings.options import Options
from wiretest.settings.project import options_around


class Traffic:
    """The exchanges of a session or of a recording."""

    def __init__(self, log: ExchangeLog | None = None) -> None:
        self._log = log or ExchangeLog()

    @property
    def exchanges(self) -> list[Exchange]:
        return self._log.exchanges

    @property
    def tool_calls(self) -> list[ToolCall]:
        """Each call once, however many requests repeat it."""
        return self._log.tool_calls

    @property
    def findings(self) -> list[Finding]:
        """What the rules say of the requests, once for each fault, waived or not."""
        return self._log.findings

    @property
    def options(self) -> Options:
        return self._log.options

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
        log, marker = self._log, self.options.error_marker
        verdicts = []
        if log.spies and not stated:
            verdicts = log.spies.check(
                log.tool_calls, tool, allow_altered=allow_altered, request=request, index=call, marker=marker
            )
        if tool is not None and not verdicts:
            wanted = Expectation(self._on_the_wire(tool), texts, files, error, arguments, allow_altered, marker)
            verdicts = check_survival(wanted, log.tool_calls, log.exchanges, request, call)
        if not verdicts:
            raise AssertionError(
                "nothing to check: name the tool and state its values, as in "
                '`assert_survived("screenshot", text=..., image=..., error=...)`, or wrap it in `spy(...)`'
            )
        log.verdicts += verdicts
        if failures := [verdict.failure for verdict in verdicts if verdict.failure]:
            raise AssertionError("\n\n".join(dict.fromkeys(failures)))

    def assert_cache_stable(self) -> None:
        """Check that each request of a conversation extends the one before, as providers' prompt caches need."""
        from wiretest.checks.cache_stability import check_cache_stable

        __tracebackhide__ = True
        if failures := check_cache_stable(self.exchanges):
            raise AssertionError("\n\n".join(failures))

    def assert_reported(self, calls: Iterable[Any], events: Iterable[Any] | None = None) -> None:
        """Check that what the code under test says it called is what the model asked for."""
        from wiretest.checks.reported import check_reported

        __tracebackhide__ = True
        if failures := check_reported(calls, events, self.tool_calls, self.exchanges, self._log.aliases):
            raise AssertionError(self._log.scrubber.text("\n\n".join(failures)))

    def _on_the_wire(self, tool: str) -> str:
        """The name under which the model called the tool. Unless a script found it, a prefix must look like one."""
        called = {call.name for call in self.tool_calls}
        prefixed = [name for name in names_meant(tool, called) if "__" in name or name.startswith("mcp")]
        return tool if tool in called else self._log.aliases.get(tool) or (prefixed[0] if len(prefixed) == 1 else tool)


def load(path: str | os.PathLike[str]) -> Traffic:
    """Read a wiretest cassette, another recorder's file, or a Conductor execution."""
    from wiretest.importers.recordings import read_recording

    if "pytest" in sys.modules:
        OPENED_FILES.add(str(Path(path).absolute()))
    with real_files():
        return Traffic(ExchangeLog.of_recording(read_recording(Path(path)), path, options_around(Path(path))))
