"""Hands snapshots to syrupy, which writes them and counts them in its report."""

from collections import defaultdict
from collections.abc import Container
from pathlib import Path
from typing import Any

import pytest
from syrupy.assertion import SnapshotAssertion
from syrupy.data import SnapshotCollection, SnapshotCollections
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode
from syrupy.location import PyTestLocation

from wiretest.cassettes.files import real_files, write_atomically
from wiretest.wires import wire_of_dialect

_AS_STORED = "as stored"
"""Stands for the content of a file. It was compared already, in ways that syrupy does not know."""
_LISTINGS = pytest.StashKey[dict[Path, dict[str, list[Path]]]]()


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

    @classmethod
    def discovery_dirname(cls, **_: Any) -> str:
        return ""  # There is nothing to discover, and syrupy would work out a folder twice for each snapshot.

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


def of_another_dialect(config: pytest.Config, path: Path, current: Container[Path]) -> Path | None:
    """The file that a test had for the same wire before it changed its model or host."""
    stem, _, dialect = path.stem.rpartition(".")
    with real_files():
        others = [] if path.exists() else _by_stem(config, path.parent)[stem]
    on_wire = (one for one in others if wire_of_dialect(one.stem.rpartition(".")[2]) == wire_of_dialect(dialect))
    return next((one for one in on_wire if one not in current), None)


def _by_stem(config: pytest.Config, folder: Path) -> dict[str, list[Path]]:
    """Group a folder's files by their names without the dialect. Once is enough, as syrupy writes after the run."""
    listings = config.stash.setdefault(_LISTINGS, {})
    if folder not in listings:
        listings[folder] = defaultdict(list)
        for path in sorted(folder.glob("*.json")):
            listings[folder][path.stem.rpartition(".")[0]].append(path)
    return listings[folder]
