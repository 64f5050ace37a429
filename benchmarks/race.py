"""Runs one load through several contenders, in interleaved rounds, so that a busy machine slows all alike."""

import json
import pickle
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

_ROUND_SECONDS = 0.04
"""A short load is repeated within a round until it has taken about this long."""
_PATIENCE_SECONDS = 4
"""A peer gets no further round of a load once its rounds have taken this long."""


@dataclass
class Result:
    seconds: dict[str, list[float]] = field(default_factory=lambda: {"record": [], "replay": []})
    """For each mode, the CPU time of each round."""
    disk: int = 0
    memory: int = 0
    """The process's peak, over recording and replaying."""
    error: str = ""


@dataclass
class Race:
    results: dict[str, Result]
    bytes_moved: int
    """Those of all request and response bodies."""

    def cpu(self, name, mode="replay"):
        """`None` if the contender failed or was left out."""
        rounds = self.results[name].seconds[mode] if name in self.results else []
        return median(rounds) if rounds else None

    def overhead(self, name, mode="replay"):
        """The median, over the rounds, of the time above the floor's in the same round."""
        if self.cpu(name, mode) is None:
            return None
        own, floor = (self.results[one].seconds[mode] for one in (name, "floor"))
        return median(map(float.__sub__, own, floor))


class _Worker:
    def __init__(self, name, load, load_file, provider):
        self.name, self.result = name, Result()
        self._load, self._provider = load, provider
        self._folder = load_file.with_name(name)
        self._times = {}
        command = [sys.executable, "-m", "benchmarks.worker", name, load_file, self._folder, provider.url]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def warm_up(self, mode):
        """The first run imports and compiles, which would show only in a short load."""
        if (seconds := self._order(mode, 1)) is not None and seconds > _PATIENCE_SECONDS / 2:
            self.result.seconds[mode].append(seconds)
        elif seconds is not None and seconds < 1:
            seconds = self._order(mode, 1)
        self._times[mode] = max(1, round(_ROUND_SECONDS / (seconds or 1)))
        self.result.disk = sum(path.stat().st_size for path in self._folder.rglob("*") if path.is_file())

    def round(self, mode):
        rounds = self.result.seconds[mode]
        is_due = self.name in ("floor", "wiretest") or sum(rounds) < _PATIENCE_SECONDS
        if is_due and (seconds := self._order(mode, self._times[mode])) is not None:
            rounds.append(seconds)

    def _order(self, mode, times):
        if self.result.error:
            return None
        self._provider.expect(self._load.answers * times if mode == "record" else [])
        print(mode, times, file=self.process.stdin, flush=True)
        outcome = json.loads(self.process.stdout.readline())
        if error := outcome.get("error"):
            if self.name in ("floor", "wiretest"):
                raise SystemExit(f"{self.name} failed to {mode}: {error}")
            self.result.error = error
            return None
        self.result.memory = outcome["memory"]
        return outcome["seconds"]


def race(load, peers, provider, rounds):
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        load_file = Path(folder, "load.pickle")
        load_file.write_bytes(pickle.dumps(load))
        workers = [_Worker(name, load, load_file, provider) for name in ("floor", *peers, "wiretest")]
        for worker in workers:
            stack.enter_context(worker.process)
        workers[-1]._order("record", 1)
        moved = provider.bytes_received + sum(len(chunk) for answer in load.answers for chunk in answer.chunks)
        for mode in ("record", "replay"):
            for worker in workers:
                worker.warm_up(mode)
            for _ in range(rounds):
                for worker in workers:
                    worker.round(mode)
    return Race({worker.name: worker.result for worker in workers}, moved)
