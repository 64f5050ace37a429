"""Each feature through the pytest fixture: in many small tests, and in one long one. Each is a whole pytest run."""

import tempfile
from functools import partial
from pathlib import Path

from benchmarks import long, suites, talker
from benchmarks.report import heading, ratio, row

_TASKS = {
    **{task: long.TASKS[task] for task in ("script", "replay", "spy", "cache", "when", "side", "quirks")},
    "snapshot": "a script and a snapshot",
    "watch": "`--wiretest=watch`, on a mock transport",
}
_IN_A_QUICK_RUN = ("replay",)
_SUITE = """
import httpx
import pytest
from benchmarks import talker

URL, CLIENT = {url!r}, httpx.Client(trust_env=False)


@pytest.mark.parametrize("number", range({tests}))
def test_talk(number{fixture}):
    {body}
"""
_ALONE = "talker.talk(talker.in_memory({turns}), URL, {turns})"
_IN_FIXTURE = "talker.talk_in(wiretest, {task!r}, CLIENT, URL, {turns})"
# It replays the cassette that the fixture recorded.
_IN_SESSION = """from wiretest import Session
    cassette = f"cassettes/test_suite/test_talk[{{number}}].json" if {task!r} == "replay" else None
    with Session(cassette, "watch" if {task!r} == "watch" else "replay") as session:
        talker.talk_in(session, {task!r}, talker.in_memory({turns}) if {task!r} == "watch" else CLIENT, URL, {turns})
"""
_STORING = {"replay": "--wiretest=record", "snapshot": "--snapshot-update"}


def run(bench):
    tests, turns = bench.size(300), bench.size(400)
    shapes = {f"{tests} tests of one turn": (tests, 1), f"one test of {turns} turns": (1, turns)}
    shapes = dict([*shapes.items()][: 1 if bench.quick else None])
    columns = (f"{shape}: ÷ {base}" for shape in shapes for base in ("no wiretest", "`Session`"))
    heading("The pytest fixture, in CPU", "task", *columns)
    with tempfile.TemporaryDirectory() as name:
        make = partial(_Runs, Path(name), bench.provider)
        runs = [make(*shape) for shape in shapes.values()]
        floors = [one.alone() for one in runs]
        row("no wiretest", *(cell for floor in floors for cell in (f"{floor:.2f} s", "")))
        for task in _IN_A_QUICK_RUN if bench.quick else _TASKS:
            cells = []
            for one, floor in zip(runs, floors, strict=True):
                own = one.in_fixture(task)
                cells += [ratio(own, floor), "" if task == "snapshot" else ratio(own, one.in_session(task))]
            row(_TASKS[task], *cells)
        if not bench.quick:
            one, few, many = (make(size, 1).in_fixture("snapshot") for size in (1, 200, 2000))
            heading("What one more test costs", "task", "up to 2,000 tests ÷ up to 200")
            row(_TASKS["snapshot"], ratio((many - one) / 1999, (few - one) / 199))


class _Runs:
    """The CPU seconds of one suite, written in each way."""

    def __init__(self, root, provider, tests, turns):
        self._root, self._provider, self._tests, self._turns = root, provider, tests, turns

    def alone(self):
        return self._suite("alone", _ALONE, "none").cpu()

    def in_session(self, task):
        return self._suite(task, _IN_SESSION, "none").cpu()

    def in_fixture(self, task):
        if task == "watch":
            watched = self._suite(task, _ALONE, "wiretest", "--wiretest=watch")
            return watched._replace(says=f"{self._tests * (self._turns + 1)} model requests").cpu()
        if task in _STORING:
            self._provider.expect(talker.answers(self._turns) * self._tests)
            self._suite(task, _IN_FIXTURE, "wiretest", _STORING[task]).cpu()
        return self._suite(task, _IN_FIXTURE, "wiretest").cpu()

    def _suite(self, task, body, plugins, *arguments):
        (folder := self._root / f"{task}-{self._tests}-{self._turns}").mkdir(exist_ok=True)
        (folder / "pytest.ini").write_text("[pytest]\n")
        fixture = ", wiretest" if body is _IN_FIXTURE else ""
        body = body.format(task=task, turns=self._turns)
        source = _SUITE.format(url=self._provider.url, tests=self._tests, fixture=fixture, body=body)
        (folder / "test_suite.py").write_text(source)
        return suites.pytest_run(folder, plugins, self._tests, *arguments)
