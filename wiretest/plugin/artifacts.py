"""Hands snapshots to syrupy, which writes them and counts them in its report."""

from pathlib import Path
from typing import Any

import pytest
from syrupy.assertion import SnapshotAssertion
from syrupy.data import SnapshotCollection, SnapshotCollections
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode
from syrupy.location import PyTestLocation

from wiretest.cassettes.files import write_atomically

_AS_STORED = "as stored"
"""Stands for the content of a file. It was compared already, in ways that syrupy does not know."""


class _Location(PyTestLocation):
    """Keeps syrupy from warning that a snapshot is not named after its test."""

    def matches_snapshot_location(self, *_: Any, **__: Any) -> bool:
        return True


class ArtifactExtension(SingleFileSnapshotExtension):
    """Stores a snapshot at the path that its assertion gives as a name."""

    _write_mode = WriteMode.TEXT

    @classmethod
    def get_location(cls, *, test_location: PyTestLocation, index: Any) -> str:
        return str(index)

    @classmethod
    def get_snapshot_name(cls, *, test_location: PyTestLocation, index: Any = 0) -> str:
        return test_location.snapshot_name

    def discover_snapshots(self, **_: Any) -> SnapshotCollections:
        # syrupy tells a file's test from its name, and would delete a skipped test's. See upkeep.py.
        return SnapshotCollections()

    def read_snapshot_data_from_location(self, *, snapshot_location: str, **_: Any) -> str | None:
        return _AS_STORED if Path(snapshot_location).exists() else None

    @classmethod
    def write_snapshot_collection(cls, *, snapshot_collection: SnapshotCollection, **_: Any) -> None:
        write_atomically(Path(snapshot_collection.location), str(next(iter(snapshot_collection)).data).encode())

    # Their names in syrupy 4.
    _read_snapshot_data_from_location = read_snapshot_data_from_location
    _write_snapshot_collection = write_snapshot_collection


def tell_syrupy(item: pytest.Item, path: Path, text: str = _AS_STORED, *, write: bool = False) -> None:
    """Count a snapshot as passed, or with `text` as failed. With `write`, have syrupy store the text."""
    assertion = SnapshotAssertion(
        session=item.config._syrupy,  # type: ignore[attr-defined]
        extension_class=ArtifactExtension,
        test_location=_Location(item),
        update_snapshots=write,
    )
    _ = assertion(name=str(path)) == text
