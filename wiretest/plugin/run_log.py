"""What a whole run did with wiretest. Under xdist, workers send their share to the controller.

Every pytest run has one of these, so it imports the rest of wiretest only if a test used it.
"""

import os
import sys
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest


class RunLog:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.summaries: list[dict[str, Any]] = []
        self.claims: dict[str, str] = {}
        """The test that wrote or read each snapshot, by its path in lower case."""
        self.facts: dict[str, list[Any]] = {
            "modules": [],  # Test files that were collected.
            "unfinished": [],  # Each test or file that did not run to a pass, with its cassette.
            "opened": [],  # Recordings that were used.
            "late": [],  # Problems that came after their test's end.
            "partial": [],  # Reasons why not every test ran.
        }
        self._outgoing: dict[str, list[Any]] = {}
        self._upkeep_lines: list[str] = []
        self._ran: set[str] = set()

    def claim(self, path: Path, nodeid: str) -> str:
        """Why the test may not use this snapshot file, or nothing if it may."""
        self._outgoing.setdefault("claims", []).append(str(path))
        return self._claim(str(path), nodeid)

    def add_summary(self, summary: dict[str, Any]) -> None:
        self._outgoing.setdefault("summaries", []).append(summary)

    def add_late_problem(self, nodeid: str, problem: str) -> None:
        self.facts["late"].append([nodeid, problem])

    def attach(self, item: pytest.Item, report: pytest.TestReport) -> None:
        """xdist carries a report's extra attributes."""
        if self._outgoing:
            report.wiretest, self._outgoing = self._outgoing, {}  # type: ignore[attr-defined]
        if not report.passed:
            self.facts["unfinished"].append([item.nodeid, self._cassette_of(item)])

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._ran.add(report.nodeid)
        if hasattr(self.config, "workerinput") or not (sent := getattr(report, "wiretest", None)):
            return
        self.summaries += [summary | {"test": report.nodeid} for summary in sent.get("summaries", ())]
        for path in sent.get("claims", ()):
            # Only the controller sees that tests on two workers claim one file.
            if (conflict := self._claim(path, report.nodeid)) and report.passed:
                report.outcome, report.longrepr = "failed", conflict

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        if isinstance(collector, pytest.Module):
            self.facts["modules"].append(str(collector.path))

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self.facts["unfinished"].append([report.nodeid, "*"])

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None, None, None]:
        # Counted, since a hook that shards a suite may drop tests without calling `pytest_deselected`.
        collected = len(items)
        yield
        if len(items) < collected:
            self.facts["partial"].append("some tests were deselected")

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any, error: object) -> None:
        facts = getattr(node, "workeroutput", {}).get("wiretest", {"partial": ["a worker crashed"]})
        for name, values in facts.items():
            self.facts[name] += values

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if traffic := sys.modules.get("wiretest.session.traffic"):
            self.facts["opened"] += traffic.OPENED_FILES
        if hasattr(self.config, "workerinput"):
            self.config.workeroutput["wiretest"] = self.facts  # type: ignore[attr-defined]
            return
        if len(self._ran) < session.testscollected or session.shouldfail or session.shouldstop or not self._ran:
            self.facts["partial"].append("not every test ran")
        for nodeid, problem in self.facts["late"]:
            location = (nodeid.partition("::")[0], None, nodeid.partition("::")[2])
            report = pytest.TestReport(nodeid, location, {}, "failed", problem, "call")
            self.config.hook.pytest_runtest_logreport(report=report)
        failed = bool(self.facts["late"])
        if self._has_upkeep():
            from wiretest.plugin.upkeep import keep_up

            self._upkeep_lines, has_stale_snapshots = keep_up(self)
            failed |= has_stale_snapshots
        if failed and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self.summaries or self._upkeep_lines:
            from wiretest.reports.summary import summary_lines

            if lines := [*summary_lines(self.summaries), *self._upkeep_lines]:
                terminalreporter.write_sep("-", "wiretest")
                terminalreporter.write_line("\n".join(lines))

    def _has_upkeep(self) -> bool:
        config = self.config
        if self.summaries or self.facts["opened"] or config.option.wiretest_prune:
            return True
        # The last test that took a snapshot may just have been deleted.
        whole_suite = config.args_source != pytest.Config.ArgsSource.ARGS and not self.facts["partial"]
        return whole_suite and (config.rootpath / str(config.getini("wiretest_artifacts"))).is_dir()

    def _claim(self, path: str, nodeid: str) -> str:
        first = self.claims.setdefault(os.path.normpath(path).lower(), nodeid)
        if first == nodeid:
            return ""
        return (
            f"two tests claim the snapshot {Path(path).name}: {first} and {nodeid}\n"
            "  help  give each its own name, or leave the name out"
        )

    def _cassette_of(self, item: pytest.Item) -> str:
        """Empty for a test that does not use the fixture."""
        if "wiretest" not in getattr(item, "fixturenames", ()):
            return ""
        from wiretest.plugin.settings import cassette_of

        return str(cassette_of(item))
