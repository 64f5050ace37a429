"""The session of one test."""

from collections import Counter
from functools import partial
from pathlib import Path

import pytest

from wiretest.capture.credentials import DummyCredentials
from wiretest.cassettes.files import real_files
from wiretest.checks.snapshot import observe
from wiretest.conversation.errors import WiretestError
from wiretest.plugin import settings
from wiretest.plugin.artifacts import tell_syrupy
from wiretest.plugin.run_log import RunLog
from wiretest.reports.summary import summarise
from wiretest.session.session import Session
from wiretest.session.snapshot_files import SnapshotFiles, Update, named_stem, of_another_dialect


class FixtureSession(Session):
    def __init__(self, request: pytest.FixtureRequest, run_log: RunLog) -> None:
        self._prepare(settings.cassette_of(request.node), settings.options_of(request.node))
        self.ledger.on_late_problem = partial(run_log.add_late_problem, request.node.nodeid)
        self._request = request
        self._run_log = run_log
        self.test_ran = False
        self._snapshot_names: Counter[str | None] = Counter()
        self._snapshots = SnapshotFiles(self, request.config.rootpath, _update_of(request.config))
        self._failed_snapshots: dict[Path, str] = {}

    def assert_snapshot(self, name: str | None = None) -> None:
        """Compare the messages after the last tool call with `__artifacts__/<name>.<wire>.json`, for each wire used."""
        __tracebackhide__ = True
        if not hasattr(self._request.config, "_syrupy"):
            raise AssertionError("assert_snapshot needs the syrupy plugin; do not turn it off with `-p no:syrupy`")
        texts, failures = self._snapshots.take(self._snapshot_stem(name)), []
        for path, text in texts.items():
            # Under a chosen name, another dialect's file can be another test's.
            earlier = None if name else of_another_dialect(path, [*texts])
            conflict = self._run_log.claim(path, self._request.node.nodeid)
            if failure := conflict or self._snapshots.compare(path, text, earlier):
                failures.append(failure)
                self._failed_snapshots[path] = text
        if failures:
            raise AssertionError("\n\n".join(failures))

    def restore_credentials(self) -> None:
        """Suites often have a fixture that clears provider keys, and it takes the dummies too."""
        self._supply_credentials()

    def finish(self, *, passed: bool) -> None:
        __tracebackhide__ = True
        with real_files():
            is_kept = self.close(passed=passed and self.test_ran, may_save=not self._failed_snapshots)
            for path in self._snapshots.matched:
                tell_syrupy(self._request.node, path)
            for path, text in (self._failed_snapshots | self._snapshots.to_write).items():
                tell_syrupy(self._request.node, path, text, write=is_kept)
        observations = observe(self.tool_calls) if self._snapshot_names and not self.verdicts else {}
        self._run_log.add_summary(summarise(self, observations))
        self.raise_problems()

    def _snapshot_stem(self, name: str | None) -> Path:
        """A test's second snapshot under one name is `<name>.2`, and so on."""
        folder = settings.artifact_folder(self._request.config)
        stem = named_stem(folder, name) if name else settings.default_path(folder, self._request.node).with_suffix("")
        self._snapshot_names[name] += 1
        count = self._snapshot_names[name]
        return stem if count == 1 else stem.with_name(f"{stem.name}.{count}")


def _update_of(config: pytest.Config) -> Update:
    if config.getoption("update_new_snapshots_only", False):
        return "new"
    return "all" if config.getoption("update_snapshots", False) else "none"


def keys_for_wider_fixtures(config: pytest.Config) -> DummyCredentials:
    """A module's or a session's client is built before the test's session opens.

    Only in replay: such a client may go on to record, and a dummy would outrank a credentials file.
    """
    credentials = DummyCredentials()
    if config.getoption("wiretest") == "replay":
        credentials.start()
    return credentials


def open_session(request: pytest.FixtureRequest, run_log: RunLog) -> FixtureSession:
    __tracebackhide__ = True
    try:
        with real_files():
            return FixtureSession(request, run_log).__enter__()
    except WiretestError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None
