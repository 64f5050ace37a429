"""The files that differ between two states: a git revision and the working tree, or two paths."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from wiretest.cassettes.media_store import DEFAULT_FOLDER
from wiretest.conversation.media import fingerprint
from wiretest.errors import WiretestError
from wiretest.review.git import Repository

_MEDIA_NAME = re.compile(r"[0-9a-f]{64}\.\w+")
_IN_LABEL = 8
"""So much of a file's hash is in its label."""
_Stored = tuple[str, Callable[[], bytes]]


class File(NamedTuple):
    name: str
    """As a report shows it."""
    path: Path
    """Where it lies, or lay."""
    data: bytes
    is_expected: bool = False
    """It lies among snapshots or cassettes, so if it does not parse it is damaged, and not someone else's."""
    is_named: bool = False
    """It was given on the command line, so it can be any recording."""


class MediaShelf:
    """The stored media of both states, by the start of a file's hash. Nothing is listed until it is needed."""

    def __init__(self, stored: Iterable[_Stored]) -> None:
        self._stored = stored
        self._found: dict[str, bytes | None] = {}

    def find(self, name: str) -> bytes | None:
        start = name.partition(".")[0]
        if start not in self._found:
            contents = (read() for read in self._readers.get(start[:_IN_LABEL], ()))
            self._found[start] = next((data for data in contents if fingerprint(data).startswith(start)), None)
        return self._found[start]

    @cached_property
    def _readers(self) -> dict[str, list[Callable[[], bytes]]]:
        readers: dict[str, list[Callable[[], bytes]]] = {}
        for name, read in self._stored:
            if _MEDIA_NAME.fullmatch(name):
                readers.setdefault(name[:_IN_LABEL], []).append(read)
        return readers


@dataclass
class Sources:
    before: str
    after: str
    pairs: list[tuple[File | None, File | None]]
    media: MediaShelf
    removed_elsewhere: Sequence[File] = ()
    """Outside the project, and of interest only if the project was moved from there."""


def from_git(repository: Repository, commit: str, title: str, root: Path, folders: Sequence[Path]) -> Sources:
    """Compare a commit with the working tree. Every JSON file counts, since a test can put its files anywhere."""
    top = repository.top
    touched = {name: blob for name, blob in sorted(repository.touched(commit).items()) if name.endswith(".json")}
    scope, expected = _prefixes([root, *folders], top), _prefixes(folders, top)
    wanted = {name: blob for name, blob in touched.items() if name.startswith(scope) or not (top / name).exists()}
    blobs = repository.read(filter(None, wanted.values()))
    pairs, elsewhere = [], []
    for name, blob in wanted.items():
        file = partial(File, name, path := top / name, is_expected=name.startswith(expected))
        before, after = file(blobs[blob]) if blob else None, file(path.read_bytes()) if path.is_file() else None
        if name.startswith(scope):
            pairs.append((before, after))
        elif before:
            elsewhere.append(before)

    def stored() -> Iterator[_Stored]:
        yield from _on_disk(folder / DEFAULT_FOLDER for folder in folders)
        for name, blob in repository.files(commit).items():
            yield name.rpartition("/")[2], partial(_read_blob, repository, blob)

    return Sources(title, "the working tree", _differing(pairs), MediaShelf(stored()), elsewhere)


def from_files(before: Path, after: Path, folders: Sequence[Path]) -> Sources:
    old, new = (File(path.as_posix(), path, path.read_bytes(), True, True) for path in (before, after))
    return Sources(old.name, new.name, [(old, new)], _shelf_around([before.parent, after.parent], folders))


def from_folders(before: Path, after: Path, folders: Sequence[Path]) -> Sources:
    old, new = (
        {path.relative_to(folder).as_posix(): path for path in folder.rglob("*.json") if path.is_file()}
        for folder in (before, after)
    )
    if not (old or new):
        raise WiretestError(f"nothing was compared: neither {before} nor {after} holds a snapshot or a cassette")
    marks = {folder.name for folder in folders}

    def file(name: str, path: Path | None) -> File | None:
        return File(name, path, path.read_bytes(), not marks.isdisjoint(path.parts)) if path else None

    pairs = _differing((file(name, old.get(name)), file(name, new.get(name))) for name in sorted({*old, *new}))
    homes = [before, after, *(one.path.parent for pair in pairs for one in pair if one)]
    return Sources(before.as_posix(), after.as_posix(), pairs, _shelf_around(homes, folders))


def _differing(pairs: Iterable[tuple[File | None, File | None]]) -> list[tuple[File | None, File | None]]:
    return [(old, new) for old, new in pairs if (old and old.data) != (new and new.data)]


def _prefixes(folders: Iterable[Path], top: Path) -> tuple[str, ...]:
    """The folders as git spells them. One above the repository holds all of it."""
    resolved = [folder.resolve() for folder in folders]
    inside = (folder.relative_to(top).as_posix() + "/" for folder in resolved if top in folder.parents)
    return (*inside, *("" for folder in resolved if top.is_relative_to(folder)))


def _read_blob(repository: Repository, blob: str) -> bytes:
    return repository.read([blob])[blob]


def _shelf_around(homes: Iterable[Path], folders: Sequence[Path]) -> MediaShelf:
    """The media in and beside each folder above the files, since a snapshot does not say where its media is."""
    above = {folder for home in {*homes} for folder in (home.resolve(), *home.resolve().parents)}
    places = [*folders, *above, *(folder / one.name for folder in above for one in folders)]
    return MediaShelf(_on_disk(place / DEFAULT_FOLDER for place in places))


def _on_disk(folders: Iterable[Path]) -> Iterator[_Stored]:
    for folder in folders:
        yield from ((path.name, path.read_bytes) for path in folder.glob("*.*") if path.is_file())
