"""Reports the snapshots, cassettes and media that no test uses, and removes them on request.

Only a whole run does so, and only on proof that a file's owner is gone; see owners.py.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

import pytest

from wiretest import cassettes
from wiretest.cassettes.media_store import LFS_POINTER
from wiretest.conversation import jsontext
from wiretest.conversation.diagnostic import counted, printable
from wiretest.errors import WiretestError
from wiretest.plugin import markers
from wiretest.plugin.evidence import Evidence
from wiretest.plugin.owners import Owners, OwnerState, parametrised_names
from wiretest.plugin.surroundings import Surroundings
from wiretest.settings.project import project_of

_NAMED = 5
_NARROWING_OPTIONS = ("keyword", "markexpr", "ignore", "ignore_glob", "lf", "stepwise", "setuponly", "setupplan")
_COLLECTION_SETTINGS = ("python_", "norecursedirs", "testpaths")
_MEDIA_NAME = re.compile(r"[0-9a-f]{64}\.\w+")
_MEDIA_LINE = re.compile(rb'"media"\s*:\s*"([0-9a-f]{64}\.\w+)"')
_MEDIA_FOLDER = re.compile(rb'"media_folder"\s*:\s*("(?:[^"\\]|\\.)*")')
_UPDATE, _PRUNE = "--snapshot-update", "--wiretest-prune"

_ByOwner = dict[OwnerState, list[Path]]


class Run(Protocol):
    config: pytest.Config
    evidence: Evidence
    claims: dict[str, str]
    summaries: list[dict[str, Any]]


def keep_up(log: Run) -> tuple[list[str], bool]:
    """Report or delete unused files. Gives the summary's lines, and whether stale snapshots fail the run."""
    # syrupy's options come with defaults here, since older versions lack some and the plugin can be off.
    option = log.config.getoption
    pruning, updating = option("wiretest_prune"), option("update_snapshots", False)
    if reason := _why_partial(log):
        return [f"nothing was pruned, since {reason}"] if pruning else [], False
    survey = _Survey(log)
    snapshots: _ByOwner = defaultdict(list) if option("disable_unused_snapshots", False) else survey.snapshots()
    recordings: _ByOwner = defaultdict(list)
    media: list[Path] = []
    report = _Report(log.config)
    if log.summaries or log.evidence.opened or pruning:
        recordings = survey.cassettes()
        media, missing = survey.media(leaving={*recordings[OwnerState.GONE], *recordings[OwnerState.ABSENT]})
        report.lines += [f"the media file {report.shown(one)} is missing; restore it, or rerecord" for one in missing]
    removable = [files[owner] for files in (snapshots, recordings) for owner in (OwnerState.GONE, OwnerState.ABSENT)]
    chose_paths = log.config.args_source == pytest.Config.ArgsSource.ARGS
    if (media or any(removable)) and chose_paths and survey.owners.has_left_out_files():
        return ["nothing was pruned, since some test files were left out"] if pruning else [], False
    cleaning = not option("no_cleanup", False)
    absent = " of parameters that this run lacks"
    report.settle(snapshots[OwnerState.GONE], "snapshot", _UPDATE, delete=updating and cleaning)
    report.settle(snapshots[OwnerState.ABSENT], "snapshot", _PRUNE, delete=pruning and cleaning, detail=absent)
    report.settle(recordings[OwnerState.GONE], "cassette", _PRUNE, delete=pruning)
    report.settle(recordings[OwnerState.ABSENT], "cassette", _PRUNE, delete=pruning, detail=absent)
    report.settle(media, "media file", _PRUNE, delete=pruning)
    if pruning and (kept := [*snapshots[OwnerState.UNKNOWN], *recordings[OwnerState.UNKNOWN]]):
        amount = counted(len(kept), "file")
        report.name(f"kept {amount} that something else may use; delete by hand if nothing does:", kept)
    is_tolerated = updating or option("warn_unused_snapshots", False)
    return report.lines, bool(snapshots[OwnerState.GONE]) and not is_tolerated


def _why_partial(log: Run) -> str:
    config = log.config
    if log.evidence.gaps:
        return log.evidence.gaps[0]
    if any(config.getoption(name, None) for name in _NARROWING_OPTIONS) or any("::" in arg for arg in config.args):
        return "only some tests were chosen"
    if any(override.startswith(_COLLECTION_SETTINGS) for override in config.getoption("override_ini") or ()):
        return "-o changed which tests are collected"
    if config.args_source != pytest.Config.ArgsSource.ARGS and config.invocation_params.dir != config.rootpath:
        return "pytest ran outside its root directory"
    if not all(Path(module).is_relative_to(config.rootpath) for module in log.evidence.modules.values()):
        return "some tests lie outside the root directory"
    if config.getoption("wiretest") == "live":
        return "a live run opens no cassette"
    return ""


class _Survey:
    """Sorts the files that the run did not use. Its paths are resolved, so that a link makes no second file."""

    def __init__(self, log: Run) -> None:
        self._log = log
        self._root = log.config.rootpath.resolve()
        self._cassettes = project_of(log.config).cassettes.resolve()
        self._media = markers.media_folder(log.config).resolve()
        self._around = Surroundings(self._root)
        self.owners = Owners(log.config, log.evidence, self._around)

    def snapshots(self) -> _ByOwner:
        folder = project_of(self._log.config).artifacts
        real = folder.resolve()
        claims = {Path(path.replace(_key(folder), _key(real), 1)): test for path, test in self._log.claims.items()}
        # One that `wiretest run` wrote says so, and is no test's.
        unused = [
            path
            for path in _unused(real, claims)
            if b'"wiretest_snapshot"' in (content := _read(path)) and b'"wiretest_owner"' not in content
        ]
        starts = parametrised_names(real, claims) if unused else ()
        found: _ByOwner = defaultdict(list)
        for path in unused:
            found[self.owners.of_snapshot(real, path, starts)].append(path)
        return found

    def cassettes(self) -> _ByOwner:
        evidence = self._log.evidence
        finished = evidence.passed - evidence.troubled
        marked = [cassette for test, cassette in evidence.on_fixture.items() if cassette and test not in finished]
        found: _ByOwner = defaultdict(list)
        for path in _unused(self._cassettes, map(os.path.realpath, [*evidence.opened, *marked])):
            if cassettes.is_cassette(content := _read(path)):
                is_fixtures = self._uses_our_media(path, content)
                found[self.owners.of_cassette(self._cassettes, path, is_fixtures=is_fixtures)].append(path)
        return found

    def media(self, leaving: set[Path]) -> tuple[list[Path], list[Path]]:
        """Find the files that no remaining cassette needs, and the missing ones, which replay may never notice."""
        stored = {path.name for path in self._media.glob("*") if _MEDIA_NAME.fullmatch(path.name)}
        spare, missing = set(stored), set[Path]()
        ours = {*self._cassettes.rglob("*.json"), *(Path(path).resolve() for path in self._log.evidence.opened)}
        for cassette in ours - leaving:
            content = _read(cassette)
            if cassette.is_file() and (not content or content.startswith(LFS_POINTER)):
                spare.clear()  # It could need any.
            spare -= (names := _media_names(content))
            if not names <= stored and cassette.is_relative_to(self._root):
                with suppress(OSError, WiretestError):
                    missing |= {path for path in cassettes.media_files(cassette) if not path.exists()}
        if not (spare and self._around.can_survey(self._media)):
            return [], sorted(missing)
        for file in self._around.files_near(self._media, whole_repository=True) - ours:
            may_be_cassette = file.suffix == ".json" or (
                file.is_relative_to(self._cassettes) and file.name not in stored
            )
            if may_be_cassette and cassettes.is_cassette(_read(file, 256)):
                content = _read(file)
                spare -= _media_names(content) if self._uses_our_media(file.resolve(), content) else set()
        return [self._media / name for name in sorted(spare)], sorted(missing)

    def _uses_our_media(self, cassette: Path, content: bytes) -> bool:
        """Whether a cassette names this project's media folder, or is damaged and names none."""
        stated = _MEDIA_FOLDER.search(content)
        folder = jsontext.as_text(jsontext.parse(stated[1])) if stated else ""
        return not folder or "\0" in folder or Path(os.path.realpath(cassette.parent / folder)) == self._media


def _unused(folder: Path, used: Iterable[str | Path]) -> list[Path]:
    keys = set(map(_key, used))
    unused = (path for path in folder.rglob("*.json") if _key(path) not in keys)
    # What a link leads to is judged where it lies.
    return sorted(path for path in unused if path.resolve() == path)


def _key(path: str | Path) -> str:
    return os.path.normpath(path).lower()


def _read(path: Path, size: int = -1) -> bytes:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(size)
    return b""


def _media_names(cassette: bytes) -> set[str]:
    """Search for the names. That is quicker than parsing, and spares the media of a damaged cassette too."""
    return {name.decode() for name in _MEDIA_LINE.findall(cassette)}


class _Report:
    def __init__(self, config: pytest.Config) -> None:
        self.lines: list[str] = []
        self._root = config.rootpath.resolve()
        self._names_all = config.getoption("include_snapshot_details", False)

    def settle(self, paths: list[Path], noun: str, flag: str, *, delete: bool, detail: str = "") -> None:
        """Delete the files and name each, or say which flag would."""
        if delete:
            paths = [path for path in paths if self._delete(path)]
        fate = " deleted" if delete else f", which {flag} deletes"
        self.name(f"{counted(len(paths), f'unused {noun}')}{detail}{fate}:", paths, in_full=delete)

    def name(self, heading: str, paths: list[Path], *, in_full: bool = False) -> None:
        shown = paths if in_full or self._names_all else paths[:_NAMED]
        if shown:
            self.lines += [heading, *(f"  {self.shown(path)}" for path in shown)]
        if len(shown) < len(paths):
            self.lines.append("  … --snapshot-details names them all")

    def _delete(self, path: Path) -> bool:
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            self.lines.append(f"{self.shown(path)} could not be deleted: {error.strerror}; delete it by hand")
            return False
        with suppress(OSError):
            path.parent.rmdir()  # Only if it is empty now.
        return True

    def shown(self, path: Path) -> str:
        return printable(os.path.relpath(path, self._root))
