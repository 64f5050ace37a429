"""What a run shows about its tests and their files. Every pytest run gathers this, so it imports nothing heavy."""

import os
import sys
from dataclasses import dataclass, field
from typing import Any

import pytest


@dataclass
class Evidence:
    """Of plain types only, since xdist's workers send theirs to the controller."""

    modules: dict[str, str] = field(default_factory=dict)
    """The path of each test module whose collection began, by its node id."""
    classes: dict[str, list[tuple[str, str]]] = field(default_factory=dict)
    """The file and the name of each collected class and of its bases, by its node id."""
    uncollected: set[str] = field(default_factory=set)
    """Folders, modules and classes that were skipped, or failed, in collection."""
    started: set[str] = field(default_factory=set)
    passed: set[str] = field(default_factory=set)
    """Tests whose body passed."""
    troubled: set[str] = field(default_factory=set)
    """Tests that failed or were skipped at any stage, in any try."""
    on_fixture: dict[str, str] = field(default_factory=dict)
    """The tests that use the fixture, each with its cassette if it has a marker."""
    opened: set[str] = field(default_factory=set)
    """Recordings that were read or written."""
    late_problems: list[tuple[str, str]] = field(default_factory=list)
    """Each with the test that had ended before it came."""
    gaps: list[str] = field(default_factory=list)
    """Reasons why not every test ran."""

    def add(self, share: dict[str, Any]) -> None:
        """Take in the `vars` of a worker's evidence."""
        for name, values in share.items():
            held = getattr(self, name)
            (held.extend if isinstance(held, list) else held.update)(values)

    def note_collector(self, collector: pytest.Collector) -> None:
        if isinstance(collector, pytest.Module):
            self.modules[collector.nodeid] = str(collector.path)
        elif isinstance(collector, pytest.Class):
            self.classes[collector.nodeid] = [
                (os.fspath(file), base.__name__)
                for base in getattr(collector.obj, "__mro__", ())
                if (file := getattr(sys.modules.get(base.__module__), "__file__", None))
            ]

    def note_report(self, report: pytest.TestReport) -> None:
        self.started.add(report.nodeid)
        if not report.passed:
            self.troubled.add(report.nodeid)
        elif report.when == "call":
            self.passed.add(report.nodeid)

    def note_items(self, items: list[pytest.Item]) -> None:
        for item in items:
            if "wiretest" in getattr(item, "fixturenames", ()):
                self.on_fixture[item.nodeid] = _marked_cassette(item)


def _marked_cassette(item: pytest.Item) -> str:
    if not item.get_closest_marker("wiretest"):
        return ""
    from wiretest.plugin.markers import cassette_of

    return str(cassette_of(item))
