"""Stores and compares snapshots through syrupy, so that its update flags and its report apply."""

from pathlib import Path
from typing import Any

import pytest
from syrupy.assertion import SnapshotAssertion
from syrupy.data import SnapshotCollection, SnapshotCollections
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode
from syrupy.location import PyTestLocation

from wiretest.cassettes.atomic import write_atomically
from wiretest.session.snapshot_files import describe_mismatch, is_same_snapshot, read_snapshot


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
        return read_snapshot(Path(snapshot_location))

    def matches(self, *, serialized_data: Any, snapshot_data: Any) -> bool:
        return is_same_snapshot(snapshot_data, serialized_data)

    @classmethod
    def write_snapshot_collection(cls, *, snapshot_collection: SnapshotCollection, name_order: Any = None) -> None:
        write_atomically(Path(snapshot_collection.location), str(next(iter(snapshot_collection)).data).encode())


def match_snapshot(request: pytest.FixtureRequest, path: Path, text: str, *, may_write: bool) -> str:
    """Why the snapshot does not match, or nothing if it does or was updated."""
    config = request.config
    if not hasattr(config, "_syrupy"):
        return "assert_snapshot needs the syrupy plugin; do not turn it off with `-p no:syrupy`"
    assertion = SnapshotAssertion(
        session=config._syrupy,
        extension_class=ArtifactExtension,
        test_location=PyTestLocation(request.node),
        update_snapshots=may_write and config.option.update_snapshots,
        update_new_snapshots_only=may_write and config.option.update_new_snapshots_only,
    )
    if assertion(name=str(path)) == text:
        return ""
    result = assertion.executions[0]
    stored: Any = result.exception or result.recalled_data
    return describe_mismatch(path, config.rootpath, stored, text)
