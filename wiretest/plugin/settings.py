"""Turns the command line, the ini file and a test's markers into paths and session options."""

import os
import shlex
from functools import cache
from pathlib import Path
from typing import Any

import pytest

from wiretest.cassettes.media_store import DEFAULT_FOLDER
from wiretest.cassettes.paths import cassette_path
from wiretest.conversation.errors import WiretestError

_LISTS = ("allow", "ignore", "passthrough", "secrets")
_VALUES = ("drift", "error_marker", "max_age")


def cassette_folder(config: pytest.Config) -> Path:
    return _under(config.rootpath, config.getini("wiretest_cassettes"))


def media_folder(config: pytest.Config) -> Path:
    return _under(cassette_folder(config), DEFAULT_FOLDER)


def artifact_folder(config: pytest.Config) -> Path:
    return _under(config.rootpath, config.getini("wiretest_artifacts"))


@cache
def _under(folder: Path, name: str) -> Path:
    """Every test asks, and paths are slow to build."""
    return folder / name


@cache
def _as_typed(path: Path, start: Path) -> str:
    return os.path.relpath(path, start).replace(os.sep, "/")


def cassette_of(item: pytest.Item) -> Path:
    """A marker's `cassette` is a path from the cassette folder; `.json` may be left out."""
    folder = cassette_folder(item.config)
    for marker in item.iter_markers("wiretest"):
        if name := marker.args[0] if marker.args else marker.kwargs.get("cassette"):
            return folder / (name if str(name).endswith(".json") else f"{name}.json")
    return default_path(folder, item)


def default_path(folder: Path, item: pytest.Item) -> Path:
    # Older xdist appends `@group` to the id under --dist loadgroup.
    nodeid = item.nodeid
    return cassette_path(folder, nodeid.rpartition("@")[0] if f"{item.name}@" in nodeid else nodeid)


def options_of(item: pytest.Item) -> dict[str, Any]:
    """Lists add up. For other values the nearest marker wins."""
    config = item.config
    options = {name: config.getini(f"wiretest_{name}") for name in _LISTS + _VALUES} | {"record_errors": False}
    for marker in reversed(list(item.iter_markers("wiretest"))):
        for name, value in marker.kwargs.items():
            if name in _LISTS:
                options[name] = [*options[name], *(value if isinstance(value, list | tuple | set) else [value])]
            elif name in options:
                options[name] = value
            elif name != "cassette":
                raise WiretestError(f"the wiretest marker has no `{name}`; it takes cassette, {', '.join(options)}")
    if options["drift"] not in ("fail", "report"):
        raise WiretestError(f"wiretest_drift is `fail` or `report`, not {options['drift']!r}")
    if config.getoption("update_snapshots", False) and options["drift"] == "fail":
        options["drift"] = "accept"
    file = _as_typed(item.path, config.invocation_params.dir)
    selector = f"{file}::{item.nodeid.partition('::')[2]}"
    return options | {
        "mode": config.getoption("wiretest"),
        "media_folder": media_folder(config),
        "record_command": f"pytest --wiretest={{mode}} {shlex.quote(selector)}",
    }
