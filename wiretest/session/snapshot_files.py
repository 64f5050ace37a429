"""Snapshots as files: their names, and how a stored one compares. The fixture and `wiretest run` share this."""

import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from wiretest.cassettes.paths import portable_name
from wiretest.checks.diagnostic import diagnostic, printable
from wiretest.checks.differences import ABSENT, differences
from wiretest.checks.snapshot import FORMAT, FORMAT_KEY, take_snapshots
from wiretest.checks.verdict_lines import compare_verdicts, parse_lines
from wiretest.conversation import jsontext
from wiretest.conversation.errors import WiretestError
from wiretest.session.session import Session

_SHOWN_LINES = 36
_OWNER_KEY = "wiretest_owner"


def named_stem(folder: Path, name: str) -> Path:
    # Capitals can stay, since two names that differ only in case claim one file.
    return folder / (name if portable_name(name.lower()) == name.lower() else portable_name(name))


def snapshot_texts(session: Session, stem: Path) -> dict[Path, str]:
    """What each file should hold: one for each dialect on which a tool was called."""
    __tracebackhide__ = True
    snapshots = take_snapshots(session.exchanges, session.tool_calls, session.volatile)
    if not snapshots:
        advice = "take the snapshot after the agent has sent a tool's result"
        raise AssertionError(diagnostic("nothing to snapshot: no request holds a tool call", help=advice))
    return {stem.with_name(f"{stem.name}.{dialect}.json"): text for dialect, text in snapshots.items()}


def read_snapshot(path: Path) -> bytes | None:
    stored = path.read_bytes() if path.exists() else None
    version = jsontext.as_object(jsontext.parse(stored or b"")).get(FORMAT_KEY, FORMAT)
    if version != FORMAT:
        raise WiretestError(f"it has format {version!r}, and this wiretest reads {FORMAT}; upgrade wiretest")
    return stored


def is_same_snapshot(stored: bytes, text: str) -> bool:
    if stored == text.encode():
        return True
    # As JSON, so that line ends, a byte-order mark or a formatter's layout do not matter.
    return all(found.path == _OWNER_KEY for found in differences(jsontext.parse_exactly(stored), json.loads(text)))


def owned_by_command(text: str) -> str:
    """The snapshot with a mark that keeps pytest from taking it for a test's stale one."""
    return text.removesuffix("\n}\n") + f',\n  "{_OWNER_KEY}": "wiretest run"\n}}\n'


def describe_mismatch(path: Path, root: Path, stored: bytes | Exception | None, text: str) -> str:
    """`stored` is what `read_snapshot` returned or raised."""
    name = printable(str(path.relative_to(root) if path.is_relative_to(root) else path))
    if isinstance(stored, Exception):
        return f"the snapshot {name} cannot be used: {stored}"
    if stored is None:
        return f"the snapshot {name} does not exist\n  help  create it with --snapshot-update, and review it"
    content = jsontext.parse_exactly(stored)
    if not isinstance(content, dict):
        return f"the snapshot {name} is not valid JSON\n  help  resolve any merge conflict, or use --snapshot-update"
    lines = [printable(line)[:240] for line in islice(_describe(content, json.loads(text)), _SHOWN_LINES)]
    return "\n".join([f"the snapshot {name} differs", *lines, "  help  if that is meant, use --snapshot-update"])


def _describe(stored: dict[str, Any], sent: dict[str, Any]) -> Iterator[str]:
    changes = compare_verdicts(*(parse_lines(jsontext.as_list(one.get("verdicts"))) for one in (stored, sent)))
    for change in sorted(changes, key=lambda change: change.trend):
        yield f"  {change.call}: {change.item} {change.before} → {change.after}"
    for path, before, after in differences(stored, sent):
        if path == _OWNER_KEY or (changes and path.startswith("verdicts")):
            continue
        yield f"  at    {path}"
        for word, value in (("was", before), ("now", after)):
            yield f"    {word} {'nothing' if value is ABSENT else json.dumps(value, ensure_ascii=False)}"
