"""One conversation of text turns, short and long, through each feature. Each is a whole process, start-up included."""

import json
import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks import talker
from benchmarks.commands import Command
from benchmarks.report import heading, row

TASKS = {
    "script": "a script",
    "record": "recording",
    "replay": "replay",
    "variables": "replay, with a variable that has moved",
    "drift": "replay, in which every request drifts",
    "when": "a script with `when`",
    "side": "a script, with a side request after each turn",
    "quirks": "a script with the quirk `split-bytes`",
    "cache": "a script and `assert_cache_stable`",
    "spy": "a script, and `assert_survived` with a spy",
    "proxy": "a script through the proxy",
    "watch": "watching",
    "run": "`wiretest run` with a script",
    "check": "`wiretest check`",
    "show": "`wiretest show`",
    "diff": "`wiretest diff`",
}
_IN_A_QUICK_RUN = ("record", "drift", "run", "diff")


def run(bench):
    sizes = [bench.size(1000)] if bench.quick else [10, 1000]
    heading("One conversation", "task", *(f"{turns:,} turns: {what}" for turns in sizes for what in ("CPU", "memory")))
    tasks = _IN_A_QUICK_RUN if bench.quick else TASKS
    rounds = [[_round(tasks, turns, bench.provider) for _ in range(bench.rounds(3))] for turns in sizes]
    for task in ("alone", *tasks):
        cells = []
        for of_size in rounds:
            cpu, peak = map(median, zip(*(one[task] for one in of_size), strict=True))
            cells += [f"{cpu:.2f} {'s' if task == 'alone' else 'times'}", f"{peak / 1e6:.0f} MB"]
        row(TASKS.get(task, "the client alone"), *cells)


def _round(tasks, turns, provider):
    """The floor is timed anew beside each task, since a machine's speed drifts within a minute."""
    measured = {}
    with tempfile.TemporaryDirectory() as folder:
        for task in tasks:
            provider.expect(talker.answers(turns))
            floor, floor_peak = _command("alone", turns, Path(folder), provider.url).usage()
            cpu, peak = _command(task, turns, Path(folder), provider.url).usage()
            measured |= {"alone": (floor, floor_peak), task: (cpu / floor, peak)}
    return measured


def _command(task, turns, folder, url):
    def talk(task):
        return Command(["-m", "benchmarks.talker", task, str(turns), url], folder)

    match task:
        case "check" | "show":
            return Command(["-m", "wiretest", task, talker.CASSETTE], folder, says=f"{turns + 1} ")
        case "diff":
            text = (folder / talker.CASSETTE).read_text()
            for side, word in (("before", "each"), ("after", "every")):
                (folder / side).mkdir()
                (folder / side / talker.CASSETTE).write_text(text.replace("Read each", f"Read {word}"))
            return Command(["-m", "wiretest", "diff", "before", "after"], folder, says="every")
        case "run":
            steps = [{"name": "read", "arguments": {"page": turn}} for turn in range(turns)]
            (folder / "script.json").write_text(json.dumps([*steps, "Done."]))
            child = [sys.executable, *talk("child").arguments]
            return Command(["-m", "wiretest", "run", "--script", "script.json", "--", *child], folder)
    return talk(task)
