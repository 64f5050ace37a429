"""One state of one file, read as a snapshot or as a recording."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, ClassVar

from wiretest import cassettes
from wiretest.cassettes.media_store import LFS_HELP, LFS_POINTER
from wiretest.checks.snapshot import FORMAT, FORMAT_KEY
from wiretest.checks.states import State
from wiretest.checks.verdict_lines import Observation, parse_lines
from wiretest.conversation import jsontext
from wiretest.conversation.differences import differences
from wiretest.conversation.media import conceal
from wiretest.errors import NotARecordingError, WiretestError
from wiretest.importers.recordings import read_recording
from wiretest.review.sources import File, MediaShelf
from wiretest.rules import Finding
from wiretest.secrets.scrubbing import Scrubber
from wiretest.session.exchange_log import ExchangeLog
from wiretest.settings.options import Options
from wiretest.wires import wire_of_dialect

_SNAPSHOT_MARK = re.compile(rb'"wiretest_snapshot"\s*:|\A\W*"verdicts"\s*:\s*\[\s*"[^"]*: (?:name|result) ')
_CONFLICT = re.compile(rb"^<{7} ", re.MULTILINE)


@dataclass(eq=False)
class SnapshotVersion:
    kind: ClassVar[str] = "snapshot"
    name: str
    content: dict[str, Any]
    # Both need whole requests, so a snapshot has none.
    findings: list[Finding] = field(default_factory=list)
    offline: list[int] = field(default_factory=list)

    @cached_property
    def wire(self) -> str:
        """The wire in the file's name, or empty for a copy under another name."""
        return wire_of_dialect(self._suffix)

    @property
    def dialect(self) -> str:
        return self._suffix if self.wire else ""

    @property
    def dialects(self) -> set[str]:
        return {self.dialect} - {""}

    @property
    def _suffix(self) -> str:
        return self.name.rpartition("/")[2].removesuffix(".json").rpartition(".")[2]

    @property
    def calls(self) -> dict[str, str]:
        return {number: str(name) for number, name in jsontext.as_object(self.content.get("calls")).items()}

    @cached_property
    def observations(self) -> dict[str, list[Observation]]:
        return {self.dialect: parse_lines(self.content["verdicts"])}

    @cached_property
    def state(self) -> State:
        return State.of_snapshot(self.content, self.dialect)


@dataclass(eq=False)
class CassetteVersion:
    kind: ClassVar[str] = "cassette"
    name: str
    traffic: ExchangeLog
    offline: list[int] = field(default_factory=list)
    """The exchanges that no provider has seen."""

    @cached_property
    def dialects(self) -> set[str]:
        return {exchange.dialect for exchange in self.traffic.exchanges if exchange.wire}

    @cached_property
    def observations(self) -> dict[str, list[Observation]]:
        return {dialect: [line for call in calls for line in call.lines] for dialect, calls in self.state.calls.items()}

    @cached_property
    def state(self) -> State:
        return State.of_exchanges(self.traffic.exchanges)

    @cached_property
    def findings(self) -> list[Finding]:
        return self.traffic.findings


Version = SnapshotVersion | CassetteVersion


class VersionReader:
    def __init__(self, shelf: MediaShelf, options: Options) -> None:
        self._shelf = shelf
        self._options = options
        scrubber = Scrubber(options.secrets)
        self._presentable = cache(lambda text: conceal(scrubber.text(text)))

    def read(self, file: File, *, is_expected: bool = False) -> Version | None:
        """Read a file, or give `None` for someone else's. The error for a damaged one does not repeat its name."""
        try:
            return self._read(file, is_expected or file.is_expected)
        except WiretestError as error:
            cause = str(error).removeprefix(str(file.path)).lstrip(": ")
            raise WiretestError(self._presentable(cause.replace(str(file.path.parent), "."))) from None

    def read_if_sound(self, file: File) -> Version | None:
        with suppress(WiretestError):
            return self.read(file)
        return None

    def _read(self, file: File, is_expected: bool) -> Version | None:
        data = file.data
        if not (is_expected or b'"wiretest' in data or _SNAPSHOT_MARK.search(data)):
            return None
        content = jsontext.parse_exactly(data)
        if isinstance(content, dict) and FORMAT_KEY in content:
            return self._snapshot(file, content)
        # Other JSON, such as a list of dependencies, can have a key `wiretest` too.
        is_damaged = content is None and cassettes.is_cassette(data)
        if is_damaged or (cassettes.is_cassette(content) and "exchanges" in content):
            entries = cassettes.parse_cassette(data, file.path, self._shelf.find)
            pairs = ((entry.request, entry.response) for entry in entries)
            offline = [index for index, entry in enumerate(entries) if not entry.seen_by_provider]
            return CassetteVersion(file.name, ExchangeLog.of_recording(pairs, file.path, self._options), offline)
        if file.is_named and not _SNAPSHOT_MARK.search(data):
            try:
                traffic = ExchangeLog.of_recording(read_recording(file.path), file.path, self._options)
            except NotARecordingError:
                raise WiretestError("is neither a snapshot nor a recording") from None
            return CassetteVersion(file.name, traffic)
        if content is None and (is_expected or _SNAPSHOT_MARK.search(data)):
            raise WiretestError(_why_not_json(data))
        return None

    def _snapshot(self, file: File, content: dict[str, Any]) -> SnapshotVersion:
        if (version := content[FORMAT_KEY]) != FORMAT:
            raise WiretestError(f"has format {version!r:.20}, and this wiretest reads {FORMAT}; upgrade wiretest")
        lines = content.get("verdicts")
        if not isinstance(lines, list) or len(parse_lines(lines)) != len(lines):
            raise WiretestError("has damaged verdict lines; restore it, or write it again with --snapshot-update")
        compared = {key: value for key, value in content.items() if not key.startswith("wiretest_")}
        # It was scrubbed when it was written, but may have been edited since.
        return SnapshotVersion(file.name, jsontext.map_strings(compared, self._presentable))


def is_same_json(old: File, new: File) -> bool:
    """Whether two files are equal but for line ends, a byte-order mark and layout."""
    before, after = (jsontext.parse_exactly(file.data) for file in (old, new))
    return old.data == new.data or (before is not None and not any(differences(before, after)))


def _why_not_json(data: bytes) -> str:
    if data.startswith(LFS_POINTER):
        return LFS_HELP
    if conflict := _CONFLICT.search(data):
        line = data.count(b"\n", 0, conflict.start()) + 1
        return f"has a merge conflict at line {line}; take one side, then run pytest with --snapshot-update"
    try:
        json.loads(data)
    except ValueError as error:
        place = f" at line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
        return f"is not valid JSON{place}; restore it from version control"
    return "holds nothing; restore it from version control"
