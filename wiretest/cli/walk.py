"""Goes through the files and folders named on the command line, with a progress bar on a long run."""

import argparse
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from wiretest.cli.progress import progress

# Tools' folders, snapshots and stored media. Naming one on the command line still walks it.
_PASSED_OVER = frozenset(
    (
        *(".git", ".hg", ".svn", ".jj", ".tox", ".nox", "node_modules", "site-packages"),
        *("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis"),
        *("__artifacts__", "__snapshots__", "_media"),
    )
)
_ENVIRONMENT_MARKS = frozenset(("pyvenv.cfg", "conda-meta"))
_PATIENCE_SECONDS = 0.5


class FoundFile(NamedTuple):
    path: Path
    under: Path | None
    """The folder that was named; `None` if the file itself was."""


def add_paths_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="a recording, or a folder to search")


def walk(paths: Sequence[Path], on_error: Callable[[OSError], None], activity: str) -> Iterator[FoundFile]:
    """Yield each file once, in a stable order. Only one folder's names are held at a time."""
    files = _files(paths, on_error)
    started = time.monotonic()
    for done, found in enumerate(files, 1):
        yield found
        if sys.stderr.isatty() and time.monotonic() - started > _PATIENCE_SECONDS:
            total = sum(1 for _ in _files(paths, lambda error: None))
            with progress(activity, total, done) as advance:
                for later in files:
                    yield later
                    advance()


def _files(paths: Sequence[Path], on_error: Callable[[OSError], None]) -> Iterator[FoundFile]:
    named = {os.path.realpath(path): path for path in paths}
    for real_path, path in named.items():
        if not path.is_dir():
            yield FoundFile(path, None)
            continue
        for folder, subfolders, names in os.walk(path, onerror=on_error):
            within = folder.removeprefix(str(path))
            if within and not _ENVIRONMENT_MARKS.isdisjoint(names + subfolders):
                subfolders.clear()
                continue
            # Whatever was also named by itself has its own turn.
            prefix = (real_path + within).rstrip(os.sep) + os.sep
            subfolders[:] = sorted(
                name for name in subfolders if name not in _PASSED_OVER and prefix + name not in named
            )
            for name in sorted(names):
                # Opening a pipe or a device could wait for ever.
                if prefix + name not in named and (file := Path(folder, name)).is_file():
                    yield FoundFile(file, path)
