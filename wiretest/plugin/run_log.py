"""What a whole run did with wiretest. Under xdist, workers send their share to the controller.

Every pytest run has one of these, so it imports the rest of wiretest only if a test used it.
"""

import os
import sys
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from wiretest.plugin.evidence import Evidence


class RunLog:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.summaries: list[dict[str, Any]] = []
        self._watched: list[dict[str, Any]] = []
        """The summaries of tests that are only watched, and so have no files of wiretest's."""
        self.claims: dict[str, str] = {}
        """The test that wrote or read each snapshot, by its path in lower case."""
        self.evidence = Evidence()
        self._outgoing: dict[str, list[Any]] = {}
        self._upkeep_lines: list[str] = []
        self._process = os.getpid()

    def claim(self, path: Path, nodeid: str) -> str:
        """Why the test may not use this snapshot file, or nothing if it may."""
        self._outgoing.setdefault("claims", []).append(str(path))
        return self._claim(str(path), nodeid)

    def add_summary(self, summary: dict[str, Any], *, uses_files: bool) -> None:
        self._outgoing.setdefault("summaries" if uses_files else "watched", []).append(summary)

    def add_late_problem(self, nodeid: str, problem: str) -> None:
        self.evidence.late_problems.append((nodeid, problem))

    def attach(self, item: pytest.Item, report: pytest.TestReport) -> None:
        """A report's extra attributes reach this log from a worker, or from a forked process that then ends."""
        if report.when == "teardown" and os.getpid() != self._process:
            self._outgoing["opened"] = list(_opened_files() - self.evidence.opened)
        if self._outgoing:
            report.wiretest, self._outgoing = self._outgoing, {}  # type: ignore[attr-defined]

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if hasattr(self.config, "workerinput"):
            return
        if sent := getattr(report, "wiretest", None):
            self._receive(sent, report)
        self.evidence.note_report(report)

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        self.evidence.note_collector(collector)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self.evidence.uncollected.add(report.nodeid)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None, None, None]:
        # Counted, since a hook that shards a suite may drop tests without calling `pytest_deselected`.
        collected = len(items)
        yield
        if len(items) < collected:
            self.evidence.gaps.append("some tests were deselected")

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any, error: object) -> None:
        self.evidence.add(getattr(node, "workeroutput", {}).get("wiretest", {"gaps": ["a worker crashed"]}))

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        evidence = self.evidence
        evidence.opened |= _opened_files()
        if hasattr(self.config, "workerinput"):
            evidence.note_items(session.items)
            self.config.workeroutput["wiretest"] = vars(evidence)  # type: ignore[attr-defined]
            return
        stopped = session.shouldfail or session.shouldstop or session.exitstatus > pytest.ExitCode.TESTS_FAILED
        if stopped or not evidence.started or len(evidence.started) < session.testscollected:
            evidence.gaps.append("not every test ran")
        for nodeid, problem in evidence.late_problems:
            location = (nodeid.partition("::")[0], None, nodeid.partition("::")[2])
            report = pytest.TestReport(nodeid, location, {}, "failed", problem, "call")
            self.config.hook.pytest_runtest_logreport(report=report)
        failed = bool(evidence.late_problems)
        if self._has_upkeep():
            from wiretest.plugin.upkeep import keep_up

            evidence.note_items(session.items)
            self._upkeep_lines, has_stale_snapshots = keep_up(self)
            failed |= has_stale_snapshots
        if failed and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self.summaries or self._watched or self._upkeep_lines:
            from wiretest.reports.summary import summary_lines

            summaries, in_full = self.summaries + self._watched, self.config.option.verbose > 0
            if lines := [*summary_lines(summaries, in_full=in_full), *self._upkeep_lines]:
                terminalreporter.write_sep("-", "wiretest")
                terminalreporter.write_line("\n".join(lines))

    def _receive(self, sent: dict[str, list[Any]], report: pytest.TestReport) -> None:
        self.evidence.opened.update(sent.get("opened", ()))
        self.summaries += [summary | {"test": report.nodeid} for summary in sent.get("summaries", ())]
        self._watched += [summary | {"test": report.nodeid} for summary in sent.get("watched", ())]
        for path in sent.get("claims", ()):
            # Only the controller sees that tests on two workers claim one file.
            if (conflict := self._claim(path, report.nodeid)) and report.passed:
                report.outcome, report.longrepr = "failed", conflict

    def _has_upkeep(self) -> bool:
        config = self.config
        if self.summaries or self.evidence.opened or config.option.wiretest_prune:
            return True
        # The last test that took a snapshot may just have been deleted.
        whole_suite = config.args_source != pytest.Config.ArgsSource.ARGS and not self.evidence.gaps
        return whole_suite and (config.rootpath / str(config.getini("wiretest_artifacts"))).is_dir()

    def _claim(self, path: str, nodeid: str) -> str:
        first = self.claims.setdefault(os.path.normpath(path).lower(), nodeid)
        if first == nodeid:
            return ""
        return (
            f"two tests claim the snapshot {Path(path).name}: {first} and {nodeid}\n"
            "  help  give each its own name, or leave the name out"
        )


def _opened_files() -> set[str]:
    return getattr(sys.modules.get("wiretest.session.exchange_log"), "OPENED_FILES", set())
