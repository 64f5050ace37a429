"""Turns the command line, the ini file and a test's markers into paths and session options."""

import os
import shlex
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest

from wiretest.cassettes.media_store import DEFAULT_FOLDER
from wiretest.cassettes.paths import FOREIGN_SUFFIXES, as_imported, cassette_path
from wiretest.conversation.variables import ROOT
from wiretest.errors import WiretestError
from wiretest.settings.options import LISTS, Options
from wiretest.settings.project import project_of

_MARKER_OPTIONS = (*LISTS, "variables", "drift", "error_marker", "max_age", "socket_wait", "record_errors")
_IMPORTERS = pytest.StashKey[dict[str, str]]()


def media_folder(config: pytest.Config) -> Path:
    return project_of(config).cassettes / DEFAULT_FOLDER


@cache
def _as_typed(path: Path, start: Path) -> str:
    return os.path.relpath(path, start).replace(os.sep, "/")


def cassette_of(item: pytest.Item) -> Path:
    """A marker's `cassette` is a path from the cassette folder; `.json` may be left out."""
    folder = project_of(item.config).cassettes
    for marker in item.iter_markers("wiretest"):
        if name := marker.args[0] if marker.args else marker.kwargs.get("cassette"):
            return _named_cassette(item, folder, str(name))
    return _imported_cassette(item, folder) or default_path(folder, item)


def _named_cassette(item: pytest.Item, folder: Path, name: str) -> Path:
    """A whole file name may also start at the test's folder, at pytest-recording's for it, or at the root."""
    if not name.endswith((".json", *FOREIGN_SUFFIXES)) or (folder / f"{name}.json").is_file():
        return folder / f"{name}.json"
    starts = folder, item.path.parent, item.path.parent / "cassettes" / item.path.stem, item.config.rootpath
    return next((start / name for start in starts if (start / name).is_file()), folder / name)


def _imported_cassette(item: pytest.Item, folder: Path) -> Path | None:
    """Where `wiretest import` put the cassette of a test whose id the old recorder rewrote, if it has no other."""
    nodeid = _id_of(item)
    imported = as_imported(nodeid)
    if imported == nodeid or default_path(folder, item).exists() or not cassette_path(folder, imported).exists():
        return None
    is_first = _importers(item.session).get(imported, nodeid) == nodeid
    return cassette_path(folder, imported) if is_first else None


def _importers(session: pytest.Session) -> dict[str, str]:
    """Give each imported id to one test: `a-b` and `a:b` come to one name, and must not share a cassette."""
    if _IMPORTERS not in session.stash:
        ids = sorted(map(_id_of, session.items), reverse=True)
        session.stash[_IMPORTERS] = {as_imported(one): one for one in ids} | {one: one for one in ids}
    return session.stash[_IMPORTERS]


def default_path(folder: Path, item: pytest.Item) -> Path:
    return cassette_path(folder, _id_of(item))


def _id_of(item: pytest.Item) -> str:
    # Older xdist appends `@group` to the id under --dist loadgroup.
    return item.nodeid.rpartition("@")[0] if f"{item.name}@" in item.nodeid else item.nodeid


def options_of(item: pytest.Item) -> Options:
    """Lists add up. For other values the nearest marker wins."""
    config = item.config
    options = project_of(config).options
    for marker in reversed(list(item.iter_markers("wiretest"))):
        values = {name: value for name, value in marker.kwargs.items() if name != "cassette"}
        for name in values.keys() - set(_MARKER_OPTIONS):
            raise WiretestError(f"the wiretest marker has no `{name}`; it takes cassette, {', '.join(_MARKER_OPTIONS)}")
        options = options.stored(values)
    file = _as_typed(item.path, config.invocation_params.dir)
    selector = f"{file}::{item.nodeid.partition('::')[2]}"
    updates = config.getoption("update_snapshots", False)
    only_new = config.getoption("update_new_snapshots_only", False)
    variables = dict(options.variables)
    variables.setdefault(ROOT, str(config.rootpath))
    return replace(
        options.about(item.nodeid),
        mode=config.getoption("wiretest"),
        variables=tuple(variables.items()),
        drift="accept" if updates else options.drift,
        update_snapshots="new" if only_new else "all" if updates else "none",
        accept_loss=config.getoption("wiretest_accept_loss"),
        media_folder=media_folder(config),
        record_command=f"pytest --wiretest={{mode}} {shlex.quote(selector)}",
        accept_flags="--snapshot-update --wiretest-accept-loss",
    )
