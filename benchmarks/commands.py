"""The CPU time and memory of whole programs, start-up included."""

import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

ROOT = Path(__file__).parent.parent
# A process's peak starts from its parent's, so a small one goes between.
_LAUNCHER = """
import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.executable, [sys.executable, *sys.argv[1:]], os.environ), 0)
print("", usage.ru_maxrss, file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Command(NamedTuple):
    arguments: list[str | Path]
    """For Python."""
    folder: Path
    says: str = ""
    """Its output must hold this, so that a run which did nothing cannot pass for a quick one."""
    status: int = 0

    def cpu(self, **variables):
        return self._run([], variables)[0]

    def usage(self):
        """The CPU seconds, and the peak memory in bytes of the largest process."""
        seconds, output = self._run(["-I", "-S", "-c", _LAUNCHER], {})
        return seconds, int(output.split()[-1]) * 1024

    def _run(self, launcher, variables):
        # Each run names its pytest plugins, so that the others in the environment cost it nothing.
        environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONPATH": str(ROOT)} | variables
        command = [sys.executable, *launcher, *self.arguments]
        before = _children_cpu()
        done = subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, text=True)
        output = done.stdout + done.stderr
        if done.returncode != self.status or self.says not in output:
            raise SystemExit(f"{self.arguments} ended with {done.returncode} and said:\n{output[-3000:]}")
        return _children_cpu() - before, output


def _children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cpu_seconds():
    """Of this process and its children."""
    return time.process_time() + _children_cpu()


def interleave(measures, rounds):
    """For each function that gives seconds, those of each round. A first round fills caches and is not counted."""
    measured = [[measure() for measure in measures] for _ in range(rounds + 1)]
    return list(zip(*measured[1:], strict=True))


def medians(measures, rounds):
    return [median(seconds) for seconds in interleave(measures, rounds)]
