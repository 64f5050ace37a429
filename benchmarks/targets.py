"""The loads for which wiretest has a target, against the floor, vcrpy and cassetter."""

import tempfile
from pathlib import Path

from benchmarks import chats, suites
from benchmarks.race import MODES, race
from benchmarks.report import heading, milliseconds, ratio, row
from benchmarks.worker import CONTENDERS

PEERS = [name for name in CONTENDERS if name not in ("floor", "wiretest")]
RIVAL = "cassetter, body"
TURN, QUESTIONS, MANY = "2 small requests: a tool turn", "2 small requests: no tools", "300 small requests"
SCREENSHOTS, EVENTS, CHUNKS = "21 screenshot turns", "2,000 SSE events", "2,000 SSE events, a chunk each"
# Each gives the load at some number of times its bytes. Those of a loop grow with the square of its turns.
LOADS = {
    TURN: lambda bench, times: chats.tool_loops(times),
    QUESTIONS: lambda bench, times: chats.questions(2 * times),
    MANY: lambda bench, times: chats.tool_loops(bench.size(150 * times)),
    SCREENSHOTS: lambda bench, times: chats.tool_loops(turns=bench.size(round(21 * times**0.5)), size=chats.FULL_SIZE),
    EVENTS: lambda bench, times: chats.event_stream(bench.size(2000 * times)),
    CHUNKS: lambda bench, times: chats.event_stream(bench.size(2000 * times), chunked=True),
}
ROUNDS = {TURN: 41, QUESTIONS: 41, MANY: 11, SCREENSHOTS: 11, EVENTS: 41, CHUNKS: 41}


def run(bench):
    races = {}
    heading("CPU time, as a multiple of the floor's", "load", "floor", *PEERS, "wiretest")
    for name, load in LOADS.items():
        peers = [RIVAL] if bench.quick and name != SCREENSHOTS else PEERS
        races[name] = done = race(load(bench, 1), peers, bench.provider, bench.rounds(ROUNDS[name]))
        for mode in reversed(MODES):
            floor = done.cpu("floor", mode)
            multiples = [
                ratio(done.cpu(one, mode), floor) if one in done.results else "" for one in (*PEERS, "wiretest")
            ]
            row(f"{mode}, {name}", milliseconds(floor), *multiples)
    for name, done in races.items():
        for peer, result in done.results.items():
            if result.error:
                print(f"\n{peer} on {name} {result.error[:200]}")

    heading("Targets", "load", "measure", "figure", "target", "")
    for load, measure, value, base, target in _measures(bench, races):
        verdict = "" if bench.quick or not base else "met" if value / base <= target else "**missed**"
        row(load, measure, ratio(value, base), f"{target:.3g}", verdict)


def _measures(bench, races):
    disks = {name: result.disk for name, result in races[SCREENSHOTS].results.items()}
    yield SCREENSHOTS, "disk ÷ the smaller peer's", disks["wiretest"], min(map(disks.get, PEERS)), 1 / 12
    floor = races[EVENTS].cpu("floor")
    yield f"replay, {EVENTS}", "CPU ÷ the floor's", floor + races[EVENTS].overhead("wiretest"), floor, 1.1
    for name, done in races.items():
        fastest = min(filter(None, (done.cpu(peer, "record") for peer in PEERS)))
        yield f"record, {name}", "CPU ÷ the faster peer's", done.cpu("wiretest", "record"), fastest, 1
    yield from _long_loop(bench)
    for name in (TURN,) if bench.quick else (TURN, MANY, SCREENSHOTS, EVENTS):
        larger = race(LOADS[name](bench, 10), [], bench.provider, bench.rounds(7), record_rounds=0)
        per_byte = (done.overhead("wiretest") / done.bytes_moved for done in (larger, races[name]))
        yield f"replay, ten times {name}", "overhead per byte ÷ that at one time", *per_byte, 1
    yield from _pytest_runs(bench)


def _long_loop(bench):
    """No peer runs this: cassetter cannot read its own file past 21 turns, and vcrpy takes minutes."""
    name, load = "100 screenshot turns", chats.tool_loops(turns=bench.size(100), size=chats.FULL_SIZE)
    results = race(load, [], bench.provider, 0).results
    text = len(str(chats.tool_loops(turns=bench.size(100)).calls[-1])) + sum(len(one.chunks[0]) for one in load.answers)
    yield name, "disk ÷ distinct media plus text", results["wiretest"].disk, sum(map(len, load.media)) + text, 1.1
    for mode in reversed(MODES):
        peaks = (results[one].memory[mode] for one in ("wiretest", "floor"))
        yield f"{mode}, {name}", "peak memory ÷ the floor's", *peaks, 2


def _pytest_runs(bench):
    with tempfile.TemporaryDirectory() as name:
        folder, tests = Path(name), bench.size(1000)
        for title, count, rounds in (("1 test", 1, 41), ("1,000 tests", tests, 21)):
            added = suites.added_seconds(folder / str(count), count, bench.rounds(rounds))
            yield f"pytest, {title} without wiretest", "ms that the plugin adds", added, 0.001, 10
        rival, *own = suites.suite_seconds(folder, tests, bench.provider, bench.rounds(5))
        for title, seconds in zip(("`assert_survived`", "that and a snapshot"), own, strict=True):
            yield f"pytest, 1,000 tool turns with {title}", "CPU ÷ the same suite's under cassetter", seconds, rival, 1
        alone, watched = suites.watch_seconds(folder, tests, bench.provider, bench.rounds(5))
        yield "pytest, 1,000 tool turns under vcrpy, watched", "CPU ÷ that of vcrpy alone", watched, alone, 1.05
