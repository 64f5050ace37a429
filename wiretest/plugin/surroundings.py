"""Finds who else can use a project's folders: other pytest roots, and files that the run did not collect.

This walks the disk, so upkeep asks only about a file that it would otherwise call unused.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from wiretest.cassettes.media_store import DEFAULT_FOLDER
from wiretest.settings.project import CONFIG_NAMES, DEFAULT_FOLDERS

_FOLDER_SETTING = re.compile(r"""wiretest_(cassettes|artifacts)\s*[=:]\s*["']?([^"'\r\n]+)""")
_INSTALLED = ("__pycache__", "node_modules", "site-packages")
_LEVELS = 3
"""How far above the root directory to look, if no repository sets the bounds."""


class Surroundings:
    """Lists the files and the other pytest roots around a root directory. Every path is resolved."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._repository = next((place for place in (root, *root.parents) if (place / ".git").exists()), None)
        self.files_under = cache(lambda top: list(_walk(top)))
        # Each unused file asks these.
        self.can_survey = cache(self._can_survey)
        self.roots_sharing = cache(self._roots_sharing)

    def _can_survey(self, folder: Path) -> bool:
        """Whether a folder is near enough to find all its users. Any project on the machine might use a far one."""
        common = self._common_parent(folder)
        if common.is_relative_to(self._repository or self._root):
            return True
        return common in self._root.parents[:_LEVELS] and common not in (Path.home(), Path(common.anchor))

    def is_root(self, folder: Path) -> bool:
        return folder in self._other_roots

    def _roots_sharing(self, folder: Path) -> set[tuple[Path, Path]]:
        """Find the other roots that keep files in, above or below this folder, each with its own folder."""
        return {
            (root, theirs)
            for root, folders in self._other_roots.items()
            for theirs in folders
            if folder.is_relative_to(theirs) or theirs.is_relative_to(folder)
        }

    def files_near(self, folder: Path, *, whole_repository: bool = False) -> set[Path]:
        """List the files of this project, and of any other that may use the folder."""
        tops = {self._root, *(root for root, _ in self.roots_sharing(folder))}
        if self.can_survey(folder):
            tops.add(self._common_parent(folder))
        if whole_repository and self._repository:
            tops.add(self._repository)
        return {file for top in tops for file in self.files_under(top)}

    def _common_parent(self, folder: Path) -> Path:
        """Find the nearest folder that holds both the root directory and this one, or else this one's drive."""
        return next(filter(folder.is_relative_to, (self._root, *self._root.parents)), Path(folder.anchor))

    @cached_property
    def _other_roots(self) -> dict[Path, set[Path]]:
        """Map each other root to its cassette, media and snapshot folders."""
        files = list(self.files_under(self._repository or self._root))
        if self._repository is None:
            for level, parent in enumerate(self._root.parents[:_LEVELS], 1):
                files += _walk(parent, depth=2 if level < _LEVELS else 0)
        roots: dict[Path, set[Path]] = {}
        for file in files:
            if file.name in CONFIG_NAMES and file.parent != self._root:
                roots.setdefault(file.parent, set()).update(_folders_of(file))
        return roots


def _folders_of(config_file: Path) -> list[Path]:
    with suppress(OSError, RuntimeError, ValueError):
        text = config_file.read_text("utf-8", errors="replace")
        names = DEFAULT_FOLDERS | {kind: name.strip() for kind, name in _FOLDER_SETTING.findall(text)}
        media = f"{names['cassettes']}/{DEFAULT_FOLDER}"
        return [(config_file.parent / name).resolve() for name in (*names.values(), media)]
    return []


def _walk(top: Path, depth: int | None = None) -> Iterator[Path]:
    for name, folders, files in os.walk(top):
        parent = Path(name)
        is_environment = parent != top and ("pyvenv.cfg" in files or "conda-meta" in folders)
        if is_environment or (depth is not None and len(parent.parts) - len(top.parts) >= depth):
            folders.clear()
        folders[:] = [folder for folder in folders if not folder.startswith(".") and folder not in _INSTALLED]
        yield from (parent / file for file in files if depth is None or file in CONFIG_NAMES)
