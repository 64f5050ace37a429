"""Finds the snapshots, cassettes and media that no test uses, and removes them on request.

A file counts as unused only if every test that could own it ran and passed. A file with a default
name can belong only to the test that it is named for; a file with a chosen name can belong to any.
"""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path

import pytest

from wiretest import cassettes
from wiretest.cassettes.paths import cassette_path
from wiretest.checks.diagnostic import counted, printable
from wiretest.conversation.errors import WiretestError
from wiretest.plugin import settings
from wiretest.plugin.run_log import RunLog

_NAMED = 5
_COLLECTION_SETTINGS = ("python_", "norecursedirs", "testpaths")
_MEDIA_NAME = re.compile(r"[0-9a-f]{64}\.\w+")
_MEDIA_LINE = re.compile(rb'"media"\s*:\s*"([0-9a-f]{64}\.\w+)"')


def keep_up(log: RunLog) -> tuple[list[str], bool]:
    """Lines for the summary, and whether stale snapshots should fail the run, as syrupy's own do."""
    config, option, run = log.config, log.config.getoption, _Run(log)
    if reason := run.why_partial():
        return [f"nothing was pruned, since {reason}"] if option("wiretest_prune") else [], False
    snapshots = []
    if not option("disable_unused_snapshots", False):
        snapshots = run.unused(settings.artifact_folder(config), set(log.claims), _is_snapshot)
    recordings: list[Path] = []
    media: list[Path] = []
    missing: list[str] = []
    if option("wiretest") != "live" and (log.summaries or log.facts["opened"] or option("wiretest_prune")):
        opened = [*log.facts["opened"], *(cassette for _, cassette in log.facts["unfinished"])]
        recordings = run.unused(settings.cassette_folder(config), {*map(_key, opened)}, _is_cassette)
        media, missing = _review_media(config, log.facts["opened"], recordings)
    if not (snapshots or recordings or media):
        return missing, False
    updating, pruning = option("update_snapshots", False), option("wiretest_prune")
    deleting = updating and not option("no_cleanup", False)
    if run.left_out and config.args_source == pytest.Config.ArgsSource.ARGS:
        return ["nothing was pruned, since some test files were left out"] if pruning else [], False
    lines = [
        *missing,
        *_settle(config, snapshots, "snapshot", deleting, "--snapshot-update"),
        *_settle(config, recordings, "cassette", pruning, "--wiretest-prune"),
        *_settle(config, media, "media file", pruning, "--wiretest-prune"),
    ]
    return lines, bool(snapshots) and not updating and not option("warn_unused_snapshots", False)


class _Run:
    def __init__(self, log: RunLog) -> None:
        self._config = log.config
        self._facts = log.facts
        self._modules = {Path(module) for module in log.facts["modules"]}

    def why_partial(self) -> str:
        config = self._config
        if self._facts["partial"]:
            return str(self._facts["partial"][0])
        narrowing = ("keyword", "markexpr", "ignore", "ignore_glob", "lf", "stepwise", "setuponly", "setupplan")
        if any(config.getoption(name, None) for name in narrowing) or any("::" in arg for arg in config.args):
            return "only some tests were chosen"
        if any(override.startswith(_COLLECTION_SETTINGS) for override in config.getoption("override_ini") or ()):
            return "-o changed which tests are collected"
        if config.args_source != pytest.Config.ArgsSource.ARGS and config.invocation_params.dir != config.rootpath:
            return "pytest ran outside its root directory"
        return ""

    def unused(self, folder: Path, used: set[str], is_ours: Callable[[Path], bool]) -> list[Path]:
        found = [path for path in sorted(folder.rglob("*.json")) if _key(path) not in used and is_ours(path)]
        if not found:
            return []
        unfinished = self._facts["unfinished"]
        left_out = [path.relative_to(self._config.rootpath).as_posix() for path in self.left_out]
        left_out += [nodeid for nodeid, cassette in unfinished if cassette == "*"]
        spared = [f"{_folder_of(folder, module)}{os.sep}" for module in left_out]
        spared += [f"{cassette_path(folder, nodeid).with_suffix('')}." for nodeid, _ in unfinished]
        # A test that is not on the fixture can still open a cassette of any name by itself.
        may_own_any = any(cassette or is_ours is _is_cassette for _, cassette in unfinished) or left_out
        return [
            path
            for path in found
            if not str(path).startswith(tuple(spared)) and (not may_own_any or self._has_default_name(folder, path))
        ]

    @cached_property
    def left_out(self) -> list[Path]:
        """Test files under the root directory that this run did not collect."""
        skipped = self._config.getini("norecursedirs")
        found = []
        for parent, folders, files in os.walk(self._config.rootpath):
            folders[:] = (
                [] if "pyvenv.cfg" in files else [f for f in folders if not any(fnmatch(f, s) for s in skipped)]
            )
            found += [Path(parent, name) for name in files if self._is_test_file(name)]
        return [path for path in found if path not in self._modules]

    def _has_default_name(self, folder: Path, path: Path) -> bool:
        return path.parent != folder and self._is_test_file(f"{path.parent.name}.py")

    def _is_test_file(self, name: str) -> bool:
        return any(fnmatch(name, Path(pattern).name) for pattern in self._config.getini("python_files"))


def _folder_of(folder: Path, module: str) -> Path:
    """Where the default names of a test file's, or a whole test folder's, tests lie."""
    return cassette_path(folder, f"{module}::test").parent


def _key(path: str | Path) -> str:
    return os.path.normpath(path).lower()


def _is_snapshot(path: Path) -> bool:
    """One that `wiretest run` wrote says who owns it, and is no test's."""
    content = path.read_bytes() if path.is_file() else b""
    return b'"wiretest_snapshot"' in content and b'"wiretest_owner"' not in content


def _is_cassette(path: Path) -> bool:
    return path.is_file() and cassettes.is_cassette(path.read_bytes())


def _review_media(config: pytest.Config, opened: list[str], unused: list[Path]) -> tuple[list[Path], list[str]]:
    """The unused media files, and a line for each missing one, which an unchanged request does not notice."""
    stored = {path.name: path for path in settings.media_folder(config).glob("*") if _MEDIA_NAME.fullmatch(path.name)}
    needed: set[str] = set()
    missing: set[Path] = set()
    kept = {*map(str, settings.cassette_folder(config).rglob("*.json")), *opened} - {*map(str, unused)}
    for cassette in map(Path, kept):
        # Searched and not parsed, which is quicker, and spares the media of a damaged cassette too.
        with suppress(OSError, WiretestError):
            names = {name.decode() for name in _MEDIA_LINE.findall(cassette.read_bytes())}
            needed |= names
            if not names <= stored.keys() and cassette.is_relative_to(config.rootpath):
                missing |= {path for path in cassettes.media_files(cassette) if not path.exists()}
    lines = [f"the media file {_shown(config, path)} is missing; restore it, or rerecord" for path in sorted(missing)]
    return [stored[name] for name in sorted(stored.keys() - needed)], lines


def _shown(config: pytest.Config, path: Path) -> str:
    return printable(os.path.relpath(path, config.rootpath))


def _settle(config: pytest.Config, paths: list[Path], noun: str, delete: bool, flag: str) -> Iterator[str]:
    if not paths:
        return
    count = counted(len(paths), f"unused {noun}")
    yield f"{count} deleted:" if delete else f"{count}, which {flag} deletes:"
    shown = paths if delete or config.getoption("include_snapshot_details", False) else paths[:_NAMED]
    yield from (f"  {_shown(config, path)}" for path in shown)
    if len(shown) < len(paths):
        yield "  … --snapshot-details names them all"
    for path in paths if delete else ():
        path.unlink()
        if not any(path.parent.iterdir()):
            path.parent.rmdir()
