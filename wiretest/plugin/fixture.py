"""The session of one test."""

from collections import Counter
from functools import partial
from pathlib import Path

import pytest

from wiretest.capture.credentials import DummyCredentials
from wiretest.checks.snapshot import observe
from wiretest.conversation.errors import WiretestError
from wiretest.plugin import settings
from wiretest.plugin.artifacts import match_snapshot
from wiretest.plugin.run_log import RunLog
from wiretest.reports.summary import summarise
from wiretest.session.session import Session
from wiretest.session.snapshot_files import named_stem, snapshot_texts


class FixtureSession(Session):
    def __init__(self, request: pytest.FixtureRequest, run_log: RunLog) -> None:
        super().__init__(settings.cassette_of(request.node), **settings.options_of(request.node))
        self.ledger.on_late_problem = partial(run_log.add_late_problem, request.node.nodeid)
        self._request = request
        self._run_log = run_log
        self.test_ran = False
        self._snapshot_names: Counter[str | None] = Counter()

    def assert_snapshot(self, name: str | None = None) -> None:
        """Compare the messages after the last tool call with `__artifacts__/<name>.<wire>.json`, for each wire used."""
        __tracebackhide__ = True
        failures = [
            self._run_log.claim(path, self._request.node.nodeid)
            or match_snapshot(self._request, path, text, may_write=not self.ledger.ever_failed)
            for path, text in snapshot_texts(self, self._snapshot_stem(name)).items()
        ]
        if any(failures):
            raise AssertionError("\n\n".join(filter(None, failures)))

    def restore_credentials(self) -> None:
        """Suites often have a fixture that clears provider keys, and it takes the dummies too."""
        self._supply_credentials()

    def finish(self, *, passed: bool) -> None:
        __tracebackhide__ = True
        self.close(passed=passed and self.test_ran)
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
        return FixtureSession(request, run_log).__enter__()
    except WiretestError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None
