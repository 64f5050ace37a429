"""Compares a session's snapshots with their files. The fixture and `wiretest run` share this."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from wiretest.cassettes.files import real_files
from wiretest.cassettes.paths import portable_name
from wiretest.checks.losses import UnsentWords, refused_losses
from wiretest.checks.older_snapshots import snapshot_of_0_1
from wiretest.checks.snapshot import FORMAT, FORMAT_KEY, excused_lines, take_snapshots
from wiretest.checks.states import State
from wiretest.checks.verdict_lines import compare_verdicts, parse_lines
from wiretest.conversation import jsontext
from wiretest.conversation.diagnostic import diagnostic, printable
from wiretest.conversation.differences import ABSENT, differences
from wiretest.conversation.variables import snapshot_masker
from wiretest.conversation.volatile import Volatile
from wiretest.session.exchange_log import ExchangeLog
from wiretest.settings.options import Options

_SHOWN_LINES = 36
_OWNER_KEY = "wiretest_owner"


def named_stem(folder: Path, name: str) -> Path:
    # Capitals can stay, since two names that differ only in case claim one file.
    return folder / (name if portable_name(name.lower()) == name.lower() else portable_name(name))


class SnapshotFiles:
    """Writes nothing itself: a snapshot is stored only once its whole test has passed."""

    def __init__(self, options: Options, volatile: Volatile, redact: Callable[[str], str]) -> None:
        self._options = options
        self._volatile = volatile
        self._redact = redact
        self._excused: set[tuple[str, ...]] = set()
        self._of_0_1: dict[Path, Callable[[], str]] = {}
        self._unsent: UnsentWords = lambda tool: None
        self.matched: list[Path] = []
        self.failed: dict[Path, str] = {}
        self.to_write: dict[Path, str] = {}

    def take(self, stem: Path, log: ExchangeLog) -> dict[Path, str]:
        """Give what each file should hold: one for each dialect on which a tool was called."""
        __tracebackhide__ = True
        calls, self._unsent = log.tool_calls, log.unsent_words
        volatile = self._volatile.also_masking(snapshot_masker(self._volatile.variables))
        snapshots = take_snapshots(log.exchanges, calls, volatile)
        self._excused |= excused_lines(calls)
        if not snapshots:
            advice = "take the snapshot after the agent has sent a tool's result"
            raise AssertionError(diagnostic("nothing to snapshot: no request holds a tool call", help=advice))
        paths = {dialect: stem.with_name(f"{stem.name}.{dialect}.json") for dialect in snapshots}
        for dialect, path in paths.items():
            self._of_0_1[path] = partial(snapshot_of_0_1, [*log.exchanges], dialect, self._volatile)
        return {paths[dialect]: text for dialect, text in snapshots.items()}

    def compare(self, path: Path, text: str, root: Path, earlier: Path | None = None) -> str:
        """Say why the snapshot fails, or nothing if it matches or is to be written. It replaces `earlier`."""
        name = printable(str(path.relative_to(root) if path.is_relative_to(root) else path))
        if failure := self._why_not(path, text, name, earlier):
            self.failed[path] = text
        return failure

    def _why_not(self, path: Path, text: str, name: str, earlier: Path | None) -> str:
        try:
            with real_files():
                exists = path.exists()
                data = path.read_bytes() if exists else earlier.read_bytes() if earlier else b""
        except OSError as error:
            return f"the snapshot {name} cannot be used: {error.strerror}"
        if exists and data == text.encode():
            self.matched.append(path)
            return ""
        # As JSON, so that line ends, a byte-order mark or a formatter's layout do not matter.
        stored, sent = self._as_written_today(data), json.loads(text)
        if (version := stored.get(FORMAT_KEY, FORMAT)) != FORMAT:
            cause = f"it has format {version!r}, and this wiretest reads {FORMAT}; upgrade wiretest"
            return f"the snapshot {name} cannot be used: {cause}"
        if exists and (not any(differences(stored, sent)) or self._is_older(path, stored, sent)):
            self.matched.append(path)
            return ""
        before, after = (State.of_snapshot(content, _dialect_of(path)) for content in (stored, sent))
        lost = refused_losses(before, after, f"the snapshot {name}", self._options, self._unsent) if stored else []
        if self._options.update_snapshots == "all" or (self._options.update_snapshots == "new" and not exists):
            if not lost:
                self.to_write[path] = text
            return "\n\n".join(map(str, lost))
        if not exists:
            return f"the snapshot {name} does not exist\n  help  create it with --snapshot-update, and review it"
        if not stored:
            return (
                f"the snapshot {name} is not valid JSON\n  help  resolve any merge conflict, or use --snapshot-update"
            )
        lines = [printable(line)[:240] for line in islice(_describe(stored, sent), _SHOWN_LINES)]
        flags = self._options.accept_flags if lost else "--snapshot-update"
        return "\n".join([f"the snapshot {name} differs", *lines, f"  help  if that is meant, use {flags}"])

    def _is_older(self, path: Path, stored: dict[str, Any], sent: dict[str, Any]) -> bool:
        """Whether it is what an earlier release wrote for the same code, or has a variable's value spelled out."""
        if not stored or self._options.update_snapshots == "all":
            return False
        mask = snapshot_masker(self._volatile.variables, is_lenient=True)
        if not any(differences(jsontext.map_strings(stored, mask), jsontext.map_strings(sent, mask))):
            return True
        return path in self._of_0_1 and not any(differences(stored, json.loads(self._of_0_1[path]())))

    def _as_written_today(self, data: bytes) -> dict[str, Any]:
        """A stored snapshot without its secrets, its owner's mark, and the lines that it may have or not."""
        stored = jsontext.as_object(jsontext.parse_exactly(data))
        stored = jsontext.as_object(json.loads(self._redact(json.dumps(stored, indent=2, ensure_ascii=False))))
        stored.pop(_OWNER_KEY, None)
        if isinstance(lines := stored.get("verdicts"), list) and (excused := self._excused):
            stored["verdicts"] = [line for line in lines if not any(one[1:] in excused for one in parse_lines([line]))]
        return stored


def owned_by_command(text: str) -> str:
    """The snapshot with a mark that keeps pytest from taking it for a test's stale one."""
    return text.removesuffix("\n}\n") + f',\n  "{_OWNER_KEY}": "wiretest run"\n}}\n'


def _dialect_of(path: Path) -> str:
    return path.stem.rpartition(".")[2]


def _describe(stored: dict[str, Any], sent: dict[str, Any]) -> Iterator[str]:
    changes = compare_verdicts(*(parse_lines(jsontext.as_list(one.get("verdicts"))) for one in (stored, sent)))
    for change in sorted(changes, key=lambda change: change.trend):
        yield f"  {change.call}: {change.item} {change.before} → {change.after}"
    for path, before, after in differences(stored, sent):
        if changes and path.startswith("verdicts"):
            continue
        yield f"  at    {path}"
        for word, value in (("was", before), ("now", after)):
            yield f"    {word} {'nothing' if value is ABSENT else json.dumps(value, ensure_ascii=False)}"
