"""What a replayed test costs, against the faster of the two other recorders, and a whole suite against vcrpy."""

import tempfile
from dataclasses import replace
from pathlib import Path

from benchmarks import suites
from benchmarks.race import race
from benchmarks.report import heading, milliseconds, ratio, row
from benchmarks.targets import LOADS, MANY, RIVAL, ROUNDS, SCREENSHOTS, TURN


def run(bench):
    heading("Replay", "load", "floor", "overhead", "÷ that of cassetter, body")
    loads = [(f"{TURN}, on a new client", TURN, True), *((name, name, False) for name in (TURN, MANY, SCREENSHOTS))]
    for title, name, builds_client in loads[:1] if bench.quick else loads:
        load = replace(LOADS[name](bench, 1), builds_client=builds_client)
        done = race(load, [RIVAL], bench.provider, bench.rounds(ROUNDS[name]), record_rounds=0)
        own, rival = map(done.overhead, ("wiretest", RIVAL))
        row(title, milliseconds(done.cpu("floor")), milliseconds(own), ratio(own, rival))

    heading("A pytest run whose tests each build a client", "tests", "CPU ÷ that under vcrpy")
    with tempfile.TemporaryDirectory() as folder:
        seconds = suites.own_client_seconds(Path(folder), tests := bench.size(100), bench.provider, bench.rounds(3))
    row(str(tests), ratio(*seconds))
