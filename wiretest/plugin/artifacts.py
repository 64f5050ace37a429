"""Stores and compares snapshots through syrupy, so that its update flags and its report apply."""

import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import pytest
from syrupy.assertion import SnapshotAssertion
from syrupy.data import SnapshotCollection, SnapshotCollections
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode
from syrupy.location import PyTestLocation

from wiretest.cassettes.atomic import write_atomically
from wiretest.checks.diagnostic import printable
from wiretest.checks.differences import ABSENT, differences
from wiretest.checks.snapshot import FORMAT, FORMAT_KEY
from wiretest.checks.verdict_lines import compare_verdicts, parse_lines
from wiretest.conversation import jsontext
from wiretest.conversation.errors import WiretestError

_SHOWN = 12


class ArtifactExtension(SingleFileSnapshotExtension):
    """The name that an assertion gives syrupy is the snapshot's whole path."""

    file_extension = "json"
    _write_mode = WriteMode.TEXT

    @classmethod
    def get_location(cls, *, test_location: PyTestLocation, index: Any) -> str:
        return str(index)

    @classmethod
    def get_snapshot_name(cls, *, test_location: PyTestLocation, index: Any = 0) -> str:
        return test_location.snapshot_name

    @classmethod
    def matches_test_location(cls, *, test_location: PyTestLocation, snapshot_location: str) -> bool:
        return True

    def discover_snapshots(self, **_: Any) -> SnapshotCollections:
        # syrupy tells a file's test from its name, and would delete a skipped test's. See upkeep.py.
        return SnapshotCollections()

    def read_snapshot_data_from_location(
        self, *, snapshot_location: str, snapshot_name: str, session_id: str
    ) -> bytes | None:
        path = Path(snapshot_location)
        stored = path.read_bytes() if path.exists() else None
        version = jsontext.as_object(jsontext.parse(stored or b"")).get(FORMAT_KEY, FORMAT)
        if version != FORMAT:
            raise WiretestError(f"it has format {version!r}, and this wiretest reads {FORMAT}; upgrade wiretest")
        return stored

    def matches(self, *, serialized_data: Any, snapshot_data: Any) -> bool:
        # As JSON, so that line ends, a byte-order mark or a formatter's layout do not matter.
        return not any(differences(jsontext.parse_exactly(snapshot_data), json.loads(serialized_data)))

    @classmethod
    def write_snapshot_collection(cls, *, snapshot_collection: SnapshotCollection, name_order: Any = None) -> None:
        write_atomically(Path(snapshot_collection.location), str(next(iter(snapshot_collection)).data).encode())


def match_snapshot(request: pytest.FixtureRequest, path: Path, text: str) -> str:
    """Why the snapshot does not match, or nothing if it does or was updated."""
    config = request.config
    if not hasattr(config, "_syrupy"):
        return "assert_snapshot needs the syrupy plugin; do not turn it off with `-p no:syrupy`"
    assertion = SnapshotAssertion(
        session=config._syrupy,
        extension_class=ArtifactExtension,
        test_location=PyTestLocation(request.node),
        update_snapshots=config.option.update_snapshots,
        update_new_snapshots_only=config.option.update_new_snapshots_only,
    )
    if assertion(name=str(path)) == text:
        return ""
    result = assertion.executions[0]
    name = printable(str(path.relative_to(config.rootpath) if path.is_relative_to(config.rootpath) else path))
    if result.exception:
        return f"the snapshot {name} cannot be used: {result.exception}"
    if result.recalled_data is None:
        return f"the snapshot {name} does not exist\n  help  create it with --snapshot-update, and review it"
    stored = jsontext.parse_exactly(result.recalled_data)
    if not isinstance(stored, dict):
        return f"the snapshot {name} is not valid JSON\n  help  resolve any merge conflict, or use --snapshot-update"
    lines = [printable(line)[:240] for line in islice(_describe(stored, json.loads(text)), _SHOWN * 3)]
    return "\n".join([f"the snapshot {name} differs", *lines, "  help  if that is meant, use --snapshot-update"])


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
