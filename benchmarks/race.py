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

MODES = ("record", "replay")
_ROUND_SECONDS = 0.03
"""A short load is repeated within a round until it has taken about this long."""
_PATIENCE_SECONDS = 4
"""A peer gets no further round of a load once its rounds have taken this long."""


@dataclass
class Result:
    seconds: dict[str, list[float]] = field(default_factory=lambda: {mode: [] for mode in MODES})
    """For each mode, the CPU time of each round."""
    memory: dict[str, int] = field(default_factory=dict)
    """For each mode, the peak of a new process after one run."""
    disk: int = 0
    error: str = ""


@dataclass
class Race:
    results: dict[str, Result]
    bytes_moved: int = 0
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
    def __init__(self, name, result, mode, answers, load_file, provider):
        self._name, self._result, self._mode = name, result, mode
        self._answers, self._provider = answers if mode == "record" else [], provider
        self._folder = load_file.with_name(name)
        self._times = 1
        command = [sys.executable, "-m", "benchmarks.worker", name, mode, load_file, self._folder, provider.url]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def warm_up(self):
        """The first run imports and compiles, which matters only in a short load."""
        if (seconds := self._run()) is None:
            return
        self._result.disk = sum(path.stat().st_size for path in self._folder.rglob("*") if path.is_file())
        if seconds > _PATIENCE_SECONDS and self._is_peer:
            self._result.seconds[self._mode].append(seconds)
        elif seconds < 1:
            self._times = max(1, round(_ROUND_SECONDS / self._run()))

    def round(self):
        rounds = self._result.seconds[self._mode]
        if not (self._is_peer and sum(rounds) > _PATIENCE_SECONDS) and (seconds := self._run()) is not None:
            rounds.append(seconds)

    @property
    def _is_peer(self):
        return self._name not in ("floor", "wiretest")

    def _run(self):
        if self._result.error:
            return None
        self._provider.expect(self._answers * self._times)
        print(self._times, file=self.process.stdin, flush=True)
        outcome = json.loads(self.process.stdout.readline())
        if error := outcome.get("error"):
            if not self._is_peer:
                raise SystemExit(f"{self._name} failed to {self._mode}: {error}")
            self._result.error = f"fails to {self._mode}: {error}"
            return None
        self._result.memory.setdefault(self._mode, outcome["memory"])
        return outcome["seconds"]


def race(load, peers, provider, rounds, *, record_rounds=None):
    """Record the load, then replay it. A peer that fails has an `error` and no further figures."""
    done = Race({name: Result() for name in ("floor", *peers, "wiretest")})
    with tempfile.TemporaryDirectory() as folder:
        load_file = Path(folder, "load.pickle")
        load_file.write_bytes(pickle.dumps(load))
        for mode, count in zip(MODES, (rounds if record_rounds is None else record_rounds, rounds), strict=True):
            workers = [_Worker(*entry, mode, load.answers, load_file, provider) for entry in done.results.items()]
            with ExitStack() as stack:
                for worker in workers:
                    stack.enter_context(worker.process)
                for worker in workers:
                    worker.warm_up()
                done.bytes_moved = done.bytes_moved or provider.bytes_moved
                for _ in range(count):
                    for worker in workers:
                        worker.round()
    return done
