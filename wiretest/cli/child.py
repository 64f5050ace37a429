"""Runs a command so that signals reach it, and nothing that it started outlives it."""

import ctypes
import os
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

import psutil

from wiretest.errors import WiretestError

GRACE_SECONDS = 5.0
"""How long a process has to end by itself after it was told to."""
_STOPPING = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGBREAK")
_PASSED_ON = (*_STOPPING, "SIGUSR1", "SIGUSR2", "SIGWINCH")
_PR_SET_CHILD_SUBREAPER = 36


class Exit(NamedTuple):
    status: int
    """Negative if a signal ended the command."""
    stopped_by: int
    """The signal that told wiretest itself to stop, or 0."""


def run_child(command: Sequence[str], environment: Mapping[str, str]) -> Exit:
    # Windows needs this look-up to find `npm.cmd` for `npm`.
    program = shutil.which(command[0], path=environment.get("PATH")) or command[0]
    family = _Family()
    with _adopting_orphans(), family.passing_signals():
        try:
            child = subprocess.Popen(command, executable=program, env=environment, start_new_session=True)
        except OSError as error:
            missing = isinstance(error, FileNotFoundError) and not os.path.lexists(program)
            cause = "no such program; install it, or check PATH" if missing else error.strerror
            raise WiretestError(f"cannot run `{command[0]}`: {cause}") from None
        try:
            family.lead(child.pid)
            status = child.wait()
        finally:
            family.end()
    return Exit(status, family.stopped_by)


class _Family:
    """Signals and ends the command's process group, and those of its descendants that have left the group."""

    def __init__(self) -> None:
        self.stopped_by = 0
        self._leader = 0
        self._strangers = set(psutil.Process().children(recursive=True))
        self._deadline = threading.Timer(GRACE_SECONDS, self._kill)

    def lead(self, pid: int) -> None:
        self._leader = pid
        if self.stopped_by:  # It came while the command was starting.
            self._signal_group(self.stopped_by)

    @contextmanager
    def passing_signals(self) -> Iterator[None]:
        numbers = [getattr(signal, name) for name in _PASSED_ON if hasattr(signal, name)]
        # Under `nohup` a hang-up is ignored, and the command inherits that.
        heard = [n for n in numbers if signal.Signals(n).name != "SIGHUP" or signal.getsignal(n) != signal.SIG_IGN]
        previous = {number: signal.signal(number, self._pass_on) for number in heard}
        try:
            yield
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)
            self._deadline.cancel()

    def end(self) -> None:
        self._signal_group(signal.SIGTERM)
        psutil.wait_procs(self._tell_members(psutil.Process.terminate), GRACE_SECONDS)
        psutil.wait_procs(self._kill(), GRACE_SECONDS)

    def _pass_on(self, number: int, _frame: object) -> None:
        self._signal_group(number)
        if signal.Signals(number).name in _STOPPING and not self.stopped_by:
            self.stopped_by = number
            self._deadline.start()

    def _kill(self) -> list[psutil.Process]:
        if sys.platform != "win32":
            self._signal_group(signal.SIGKILL)
        return self._tell_members(psutil.Process.kill)

    def _signal_group(self, number: int) -> None:
        # On Windows the console has sent Ctrl-C to the command already.
        if sys.platform != "win32" and self._leader:
            with suppress(OSError):
                os.killpg(self._leader, number)

    def _tell_members(self, order: Callable[[psutil.Process], None]) -> list[psutil.Process]:
        members = [process for process in psutil.Process().children(recursive=True) if process not in self._strangers]
        for member in members:
            with suppress(psutil.Error):
                order(member)
        return members


@contextmanager
def _adopting_orphans() -> Iterator[None]:
    """On Linux, adopt each daemon whose parent has ended, so that it can still be found."""

    def adopt(wanted: bool) -> None:
        if sys.platform == "linux":
            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (wanted, 0, 0, 0)))

    adopt(True)
    try:
        yield
    finally:
        adopt(False)
