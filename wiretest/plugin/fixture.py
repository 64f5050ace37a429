"""The session of one test, as the `wiretest` fixture gives it."""

from collections import Counter
from functools import partial
from pathlib import Path

import pytest

from wiretest.capture.dummy_keys.variables import DummyCredentials
from wiretest.capture.ownership import current_task
from wiretest.cassettes.files import real_files
from wiretest.errors import WiretestError
from wiretest.plugin import markers
from wiretest.plugin.artifacts import of_another_dialect, tell_syrupy
from wiretest.plugin.run_log import RunLog
from wiretest.reports.summary import summarise
from wiretest.session.core import SessionCore
from wiretest.session.session import Session
from wiretest.session.snapshot_files import named_stem
from wiretest.settings.project import project_of


class ItemSession(SessionCore):
    """A session that lasts for one pytest item."""

    watches_by_itself = True

    def __init__(self, item: pytest.Item, run_log: RunLog, *, is_asked_for: bool) -> None:
        """A test that did not ask for the fixture has no cassette, and is only watched."""
        super().__init__(markers.cassette_of(item) if is_asked_for else None, markers.options_of(item))
        self._is_asked_for = is_asked_for
        self.may_be_scripted = is_asked_for and self.options.mode == "watch"
        self._put_off: list[tuple[str | None, dict[Path, str]]] = []
        self.ledger.on_late_problem = partial(run_log.add_late_problem, item.nodeid)
        self.test_ran = False
        self._item = item
        self._run_log = run_log
        self._snapshot_names: Counter[str | None] = Counter()

    def assert_snapshot(self, name: str | None) -> None:
        __tracebackhide__ = True
        if not hasattr(self._item.config, "_syrupy"):
            raise AssertionError("assert_snapshot needs the syrupy plugin; do not turn it off with `-p no:syrupy`")
        texts = self.snapshots.take(self._snapshot_stem(name), self)
        if current_task():
            self._put_off.append((name, texts))  # Reading the files would block the event loop.
        elif failures := self._compare(name, texts):
            raise AssertionError("\n\n".join(failures))

    def note_leftovers(self, *, more_may_come: bool = False) -> None:
        while self._put_off:
            for failure in self._compare(*self._put_off.pop(0)):
                self.ledger.add(failure)
        super().note_leftovers(more_may_come=more_may_come)

    def _compare(self, name: str | None, texts: dict[Path, str]) -> list[str]:
        failures = []
        for path, text in texts.items():
            # Under a chosen name, another dialect's file can be another test's.
            earlier = None if name else of_another_dialect(self._item.config, path, texts)
            conflict = self._run_log.claim(path, self._item.nodeid)
            failures.append(conflict or self.snapshots.compare(path, text, self._item.config.rootpath, earlier))
        return [failure for failure in failures if failure]

    def finish(self, *, passed: bool) -> None:
        __tracebackhide__ = True
        self.close(passed=passed and self.test_ran, write_snapshot=partial(tell_syrupy, self._item, write=True))
        with real_files():
            for path in self.snapshots.matched:
                tell_syrupy(self._item, path)
            for path, text in (self.snapshots.failed | self.snapshots.to_write).items():
                tell_syrupy(self._item, path, text)
        if self._is_asked_for or self.test_ran:
            summary = summarise(self, observes=bool(self._snapshot_names or self.watch.attempts))
            self._run_log.add_summary(summary, uses_files=self._is_asked_for)
        self.raise_problems()

    def _snapshot_stem(self, name: str | None) -> Path:
        """Give a snapshot's path without its dialect. A test's second one of a name is `<name>.2`, and so on."""
        folder = project_of(self._item.config).artifacts
        stem = named_stem(folder, name) if name else markers.default_path(folder, self._item).with_suffix("")
        self._snapshot_names[name] += 1
        count = self._snapshot_names[name]
        return stem if count == 1 else stem.with_name(f"{stem.name}.{count}")


class FixtureSession(Session):
    """What the `wiretest` fixture gives: the test's open `Session`, with `assert_snapshot`."""

    _log: ItemSession

    def __init__(self, session: ItemSession) -> None:
        self._log = session

    def assert_snapshot(self, name: str | None = None) -> None:
        """Compare the messages after the last tool call with `__artifacts__/<name>.<wire>.json`, for each wire used."""
        __tracebackhide__ = True
        self._log.assert_snapshot(name)


def keys_for_wider_fixtures(config: pytest.Config) -> DummyCredentials:
    """Set dummy keys for a module's or a session's client, which is built before the test's session opens.

    Not when recording: such a client may go on to record, and a dummy would outrank a credentials file.
    """
    credentials = DummyCredentials()
    if config.getoption("wiretest") in ("replay", "watch"):
        credentials.start()
    return credentials


def open_session(item: pytest.Item, run_log: RunLog, *, is_asked_for: bool = True) -> ItemSession:
    __tracebackhide__ = True
    try:
        with real_files():
            session = ItemSession(item, run_log, is_asked_for=is_asked_for)
        session.open()
    except WiretestError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None
    return session
