"""Decides, for a file that a whole run did not use, whether its owner is proven to be gone.

A default name leads to one test. It is proof if that test ran to its end, if its module was collected and
cannot define it, or if no such module exists. A snapshot with a chosen name needs every test to have had
its turn. A cassette with a chosen name has no proof, since `wiretest run` or any script may use it.
"""

import re
from collections import defaultdict
from enum import Enum, auto
from fnmatch import fnmatch
from functools import cache, cached_property
from pathlib import Path

import pytest

from wiretest.cassettes.paths import as_imported, cassette_path, may_start_with, portable_name, without_hash
from wiretest.plugin.definitions import ANY_NAME, Definitions
from wiretest.plugin.evidence import Evidence
from wiretest.plugin.surroundings import Surroundings

_SNAPSHOT_ENDING = re.compile(r"(\.\d+)?\.[^.]+\.json$")
# Older xdist appends this to an id under --dist loadgroup.
_GROUP = re.compile(r"@[^\]:]*$")
_USES_FIXTURE = re.compile("wiretest|assert_snapshot")
_SCRIPT = re.compile(r"\.(py|sh|yml)$|^(Makefile|justfile|package\.json)$")

Place = tuple[str, ...]
"""The folders, from the cassette or snapshot folder, that hold a module's files."""


class OwnerState(Enum):
    GONE = auto()
    """It no longer exists, or ran to its end without the file."""
    ABSENT = auto()
    """Its function ran, but not with this parameter, which another machine may have."""
    IDLE = auto()
    """It exists, and did not run to its end here."""
    UNKNOWN = auto()


class Owners:
    def __init__(self, config: pytest.Config, evidence: Evidence, around: Surroundings) -> None:
        self._config = config
        self._root = config.rootpath.resolve()
        self._evidence = evidence
        self._around = around
        self._source = Definitions(config)
        self._finished = {_GROUP.sub("", nodeid) for nodeid in evidence.passed - evidence.troubled}
        broken = {nodeid.partition("::")[0] for nodeid in evidence.uncollected}
        self._modules = {name: Path(path).resolve() for name, path in evidence.modules.items() if name not in broken}
        self._module_at = {_place_of(module): module for module in self._modules}
        # A rename can leave thousands of files unused, and each asks these.
        self._dormant_in = cache(self._find_dormant)
        self._functions_in = cache(self._index_functions)
        self._has_other_tests = cache(self._find_other_tests)
        self._scripts_naming = cache(self._find_scripts_naming)
        self._exists = cache(_exists)
        self._python_files = cache(self._index_python_files)

    def of_cassette(self, folder: Path, path: Path, *, is_fixtures: bool) -> OwnerState:
        """Judge a cassette. `is_fixtures` is false for one that this project's fixture cannot have written."""
        owner = self._of_default_name(folder, path, path.stem, may_be_chosen=True)
        if owner in (OwnerState.IDLE, OwnerState.UNKNOWN):
            return owner
        # A name that looks like a default one can still have been chosen.
        named = f"{path.parent.name}/{path.stem}"
        mentions = (file for file in self._scripts_naming(path.parent.name) if named in self._source.text(file))
        return owner if is_fixtures and all(file in self._settled_modules for file in mentions) else OwnerState.UNKNOWN

    def of_snapshot(self, folder: Path, path: Path, starts: tuple[str, ...]) -> OwnerState:
        """Judge a snapshot. `starts` is what `parametrised_names` gives."""
        name = _SNAPSHOT_ENDING.sub("", path.name)
        if path.parent != folder:
            return self._of_default_name(folder, path, name, may_be_chosen=False)
        if self._has_idle_claimant:
            return OwnerState.IDLE
        if not self._around.can_survey(folder) or self._has_other_tests(folder):
            return OwnerState.UNKNOWN
        return OwnerState.ABSENT if name.lower().startswith(starts) else OwnerState.GONE

    def has_left_out_files(self) -> bool:
        """Whether a run of the whole root directory would have come upon more test files."""
        skipped = self._config.getini("norecursedirs")
        seen = {Path(path).resolve() for path in self._evidence.modules.values()}
        return any(
            self._source.is_test_file(file.name)
            and file.resolve() not in seen
            and not any(fnmatch(part, one) for part in file.relative_to(self._root).parts[:-1] for one in skipped)
            for file in self._around.files_under(self._root)
        )

    def _of_default_name(self, folder: Path, path: Path, name: str, *, may_be_chosen: bool) -> OwnerState:
        place = path.parent.relative_to(folder).parts
        if module := self._module_at.get(place):
            owner = self._in_module(module, name)
        elif self._exists(self._root, place):
            return OwnerState.IDLE
        else:
            was_module = place and (not may_be_chosen or self._source.is_test_file(f"{without_hash(place[-1])}.py"))
            owner = OwnerState.GONE if was_module and self._is_test_name(name) else OwnerState.UNKNOWN
        if owner in (OwnerState.IDLE, OwnerState.UNKNOWN):
            return owner
        if not self._around.can_survey(folder):
            return OwnerState.UNKNOWN
        return OwnerState.IDLE if self._may_be_another_roots(folder, path, name) else owner

    def _in_module(self, module: str, name: str) -> OwnerState:
        if test := self._tests[module].get(name):
            return OwnerState.GONE if f"{module}::{test}" in self._finished else OwnerState.IDLE
        alike = self._functions_in(module).get(_head(name), {})
        if have_run := [has_run for function, has_run in alike.items() if _is_other_parameter(name, function)]:
            # An empty list of parameters leaves one skipped test.
            return OwnerState.ABSENT if any(have_run) else OwnerState.IDLE
        if _is_among(name, self._dormant_in(module)):
            return OwnerState.IDLE
        return OwnerState.GONE if self._is_test_name(name) else OwnerState.UNKNOWN

    def _index_functions(self, module: str) -> dict[str, dict[str, bool]]:
        """Say of each function, with a `[` if it has parameters, whether it ran to its end. `_head` groups them."""
        index: dict[str, dict[str, bool]] = defaultdict(lambda: defaultdict(bool))
        for test in self._tests[module].values():
            function = "".join(test.partition("[")[:2])
            index[_head(portable_name(function))][function] |= f"{module}::{test}" in self._finished
        return index

    def _is_test_name(self, name: str) -> bool:
        function = without_hash(name).partition("[")[0].split(".")
        return self._source.is_test_function(function[-1]) or self._source.is_test_class(function[0])

    def _may_be_another_roots(self, folder: Path, path: Path, name: str) -> bool:
        """Whether the same default name leads to a module under another root directory."""
        for root, theirs in self._around.roots_sharing(folder):
            if path.is_relative_to(theirs) and self._exists(root, path.parent.relative_to(theirs).parts):
                return True
        # `--rootdir` leaves no trace, so any module whose path ends alike counts.
        place = path.parent.relative_to(folder).parts
        own = self._modules.get(self._module_at.get(place, ""))
        return any(
            file != own
            and _place_of(file.as_posix())[-len(place) :] == place
            and not self._has_moved(file, place)
            and self._may_define(file, name)
            for file in self._python_files(folder).get(place[-1], ())
        )

    def _has_moved(self, file: Path, place: Place) -> bool:
        """Whether a module that once had its files at this place now runs from a folder that is no root."""
        if any(Path(self._config.getini(name)).is_absolute() for name in ("wiretest_cassettes", "wiretest_artifacts")):
            return False  # Any `--rootdir` leads to the same folder.
        return file in self._settled_modules and not self._around.is_root(file.parents[len(place) - 1])

    def _may_define(self, file: Path, name: str) -> bool:
        first, text = re.split(r"[.\[]", without_hash(name))[0], self._source.text(file)
        return first in text or "import *" in text or _is_among(name, self._source.in_module(file))

    def _index_python_files(self, folder: Path) -> dict[str, list[Path]]:
        """Group the modules near a folder by the name of the folder for their files."""
        index = defaultdict(list)
        for file in self._around.files_near(folder):
            if file.suffix == ".py":
                index[portable_name(file.stem)].append(file)
        return index

    def _find_other_tests(self, folder: Path) -> bool:
        """Whether a file that was not collected here, or is another root's too, may take named snapshots."""
        if any(theirs == folder for _, theirs in self._around.roots_sharing(folder)):
            return True
        used = {*self._modules.values(), *self._bases}
        return any(
            self._source.is_test_file(file.name)
            or (_USES_FIXTURE.search(self._source.text(file)) and self._source.in_module(file) - {ANY_NAME})
            for files in self._python_files(folder).values()
            for file in files
            if file not in used
        )

    @cached_property
    def _has_idle_claimant(self) -> bool:
        """Whether a test that did not run to its end may take named snapshots."""
        evidence = self._evidence
        on_fixture = {_GROUP.sub("", nodeid) for nodeid in evidence.on_fixture}
        if evidence.uncollected or on_fixture - self._finished:
            return True
        modules_on_fixture = {nodeid.partition("::")[0] for nodeid in on_fixture}
        for module, file in self._modules.items():
            text = self._source.text(file)
            if "getfixturevalue" in text and file not in self._settled_modules:
                return True
            has_fixture = _USES_FIXTURE.search(text) or not self._tests[module]
            if (has_fixture or module in modules_on_fixture) and self._dormant_in(module):
                return True
        return False

    def _find_dormant(self, module: str) -> set[str]:
        """Name the functions and classes that a collected module can define, and this run did not meet."""
        file = self._modules[module]
        defined = self._source.in_module(file)
        for name in self._source.star_imports(file):
            lent = (one for one in self._around.files_under(self._root) if one.name == f"{name}.py")
            defined.update(*map(self._source.in_module, lent))
        met = {test.partition("[")[0] for test in self._tests[module].values()}
        for owner, bases in self._classes[module].items():
            met.add(owner)
            for base_file, base in bases:
                defined |= {f"{owner}::{test}" for test in self._source.in_class(Path(base_file), base)}
        # A base that only lends its tests to other classes is not one itself.
        return defined - met - {name for name in self._bases.get(file, ()) if not self._source.is_test_class(name)}

    def _find_scripts_naming(self, folder: str) -> list[Path]:
        return [file for file in self._scripts if f"{folder}/" in self._source.text(file)]

    @cached_property
    def _scripts(self) -> list[Path]:
        return [file for file in self._around.files_under(self._root) if _SCRIPT.search(file.name)]

    @cached_property
    def _classes(self) -> dict[str, dict[str, list[tuple[str, str]]]]:
        """Index the collected classes, each with its bases, by module."""
        classes: dict[str, dict[str, list[tuple[str, str]]]] = defaultdict(dict)
        for nodeid, bases in self._evidence.classes.items():
            module, _, name = nodeid.partition("::")
            classes[module][name] = bases
        return classes

    @cached_property
    def _bases(self) -> dict[Path, set[str]]:
        """Index the collected classes and their bases by the file that defines them."""
        names = defaultdict(set)
        for file, name in {base for bases in self._evidence.classes.values() for base in bases}:
            names[Path(file).resolve()].add(name)
        return names

    @cached_property
    def _settled_modules(self) -> set[Path]:
        """Find the modules whose every test ran to its end, so that all they use is known."""
        return {
            file
            for module, file in self._modules.items()
            if all(f"{module}::{test}" in self._finished for test in self._tests[module].values())
            and not self._dormant_in(module)
        }

    @cached_property
    def _tests(self) -> dict[str, dict[str, str]]:
        """Index the tests of each module by the name of their files."""
        tests: dict[str, dict[str, str]] = defaultdict(dict)
        for nodeid in self._evidence.started:
            module, _, test = _GROUP.sub("", nodeid).partition("::")
            tests[module][portable_name(test)] = test
            tests[module].setdefault(portable_name(as_imported(f"::{test}").removeprefix("::")), test)
        return tests


def _place_of(module: str) -> Place:
    return cassette_path(Path(), f"{module}::test").parent.parts


def _exists(folder: Path, place: Place) -> bool:
    """Whether there is a module, or anything else, that has its files at this place."""
    try:
        entries = list(folder.iterdir()) if folder.is_dir() and place else []
    except OSError:
        return True
    if len(place) == 1:
        found = (entry for entry in entries if portable_name(entry.name.removesuffix(".py")) == place[0])
        return any(not entry.is_dir() for entry in found)
    return any(_exists(entry, place[1:]) for entry in entries if portable_name(entry.name) == place[0])


def _head(name: str) -> str:
    """The start that the names of all of a function's files share, even those that were shortened."""
    return without_hash(name).partition("[")[0][:80]


def _is_other_parameter(name: str, test: str) -> bool:
    function, bracket, _ = test.partition("[")
    # A name that was shortened before any bracket says only that it is like this one.
    return name == portable_name(function) or (may_start_with(name, f"{function}[") and bool(bracket or "[" in name))


def _is_among(name: str, tests: set[str]) -> bool:
    """Whether a file's name is that of one of these functions or classes, or of a parameter or a method of one."""
    is_part = any(may_start_with(name, test + end) for test in tests for end in "[.")
    return is_part or ANY_NAME in tests or name in map(portable_name, tests)


def parametrised_names(folder: Path, claims: dict[Path, str]) -> tuple[str, ...]:
    """Give the starts of the names that tests would choose for their snapshots under other parameters."""
    starts = {
        _before_parameter(_SNAPSHOT_ENDING.sub("", claimed.name), nodeid)
        for claimed, nodeid in claims.items()
        if "[" in nodeid and str(claimed.parent).lower() == str(folder).lower()
    }
    return tuple(starts)


def _before_parameter(name: str, nodeid: str) -> str:
    """Empty unless the name shows the test's parameter, since another's could then be anything."""
    words = re.findall(r"[a-z0-9]+", nodeid.partition("[")[2].lower())
    pieces = re.findall(r"[a-z0-9]+|[^a-z0-9]+", without_hash(name))
    return "".join(pieces[: next((index for index, piece in enumerate(pieces) if piece in words), 0)])
