"""Runs a command so that signals reach it, and nothing that it started outlives it."""

import ctypes
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, NamedTuple, Self

import psutil

from wiretest.errors import WiretestError

GRACE_SECONDS = 5.0
"""How long a process has to end by itself after it was told to."""
_STOPPING = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGBREAK")
_PASSED_ON = (*_STOPPING, "SIGUSR1", "SIGUSR2", "SIGWINCH")
_PR_SET_CHILD_SUBREAPER = 36
_KEPT_BYTES = 64 * 1024


class Exit(NamedTuple):
    status: int
    """Negative if a signal ended the command."""
    stopped_by: int
    """The signal that told wiretest itself to stop, or 0."""


def ending_of(status: int) -> str:
    """How a command ended, in words that follow its name."""
    return f"exited with status {status}" if status >= 0 else f"was killed by {signal_name(-status)}"


def signal_name(number: int) -> str:
    return next((known.name for known in signal.Signals if known == number), f"signal {number}")


def run_child(command: Sequence[str], environment: Mapping[str, str]) -> Exit:
    """Run a command in the foreground, with our own streams."""
    family = _Family()
    with _adopting_orphans(), family.passing_signals():
        child = _start(command, environment)
        try:
            family.lead(child.pid)
            status = child.wait()
        finally:
            family.end()
    return Exit(status, family.stopped_by)


@contextmanager
def supervising() -> Iterator[None]:
    """Around `Background` commands: a signal to stop raises `KeyboardInterrupt`, and no daemon outlives the block."""
    family = _Family()
    is_main = threading.current_thread() is threading.main_thread()
    with _adopting_orphans(), _handling(_STOPPING if is_main else (), signal.default_int_handler):
        try:
            yield
        finally:
            with _handling(_STOPPING if is_main else (), signal.SIG_IGN):
                family.end()


class Background:
    """A command with no input, whose output is kept. Several can run at once. Leaving the block ends it."""

    def __init__(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        # A pipe would fill, and stay open for as long as any daemon has it.
        with ExitStack() as unless_started:
            self._output = unless_started.enter_context(tempfile.TemporaryFile("a+b", buffering=0))
            streams = {"stdin": subprocess.DEVNULL, "stdout": self._output, "stderr": subprocess.STDOUT}
            self._process = _start(command, environment, **streams)
            unless_started.pop_all()

    def wait(self, seconds: float) -> int | None:
        """Its exit status, or `None` if it is still running by then."""
        with suppress(subprocess.TimeoutExpired):
            return self._process.wait(seconds)
        return None

    @property
    def output(self) -> str:
        """The end of what it has written to both streams, in whole lines, and not scrubbed."""
        start = self._output.seek(max(0, self._output.seek(0, os.SEEK_END) - _KEPT_BYTES))
        text = self._output.read(_KEPT_BYTES).decode(errors="replace")
        # A secret that is cut in two would not be recognised.
        return text.partition("\n")[2] if start else text

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        members = []
        with suppress(psutil.Error):
            if self._process.poll() is None:
                members = [leader := psutil.Process(self._process.pid), *leader.children(recursive=True)]
        _signal_group(self._process.pid, signal.SIGTERM)
        _tell(members, psutil.Process.terminate)
        self.wait(GRACE_SECONDS)
        if sys.platform != "win32":
            _signal_group(self._process.pid, signal.SIGKILL)
        _tell(members, psutil.Process.kill)
        self.wait(GRACE_SECONDS)
        self._output.close()


def _start(command: Sequence[str], environment: Mapping[str, str], **streams: Any) -> "subprocess.Popen[bytes]":
    # Windows needs this look-up to find `npm.cmd` for `npm`.
    program = shutil.which(command[0], path=environment.get("PATH")) or command[0]
    try:
        return subprocess.Popen(command, executable=program, env=environment, start_new_session=True, **streams)
    except OSError as error:
        missing = isinstance(error, FileNotFoundError) and not os.path.lexists(program)
        cause = "no such program; install it, or check PATH" if missing else error.strerror
        raise WiretestError(f"cannot run `{command[0]}`: {cause}") from None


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
            _signal_group(self._leader, self.stopped_by)

    @contextmanager
    def passing_signals(self) -> Iterator[None]:
        try:
            with _handling(_PASSED_ON, self._pass_on):
                yield
        finally:
            self._deadline.cancel()

    def end(self) -> None:
        _signal_group(self._leader, signal.SIGTERM)
        psutil.wait_procs(self._tell_members(psutil.Process.terminate), GRACE_SECONDS)
        psutil.wait_procs(self._kill(), GRACE_SECONDS)

    def _pass_on(self, number: int, _frame: object) -> None:
        _signal_group(self._leader, number)
        if signal.Signals(number).name in _STOPPING and not self.stopped_by:
            self.stopped_by = number
            self._deadline.start()

    def _kill(self) -> list[psutil.Process]:
        if sys.platform != "win32":
            _signal_group(self._leader, signal.SIGKILL)
        return self._tell_members(psutil.Process.kill)

    def _tell_members(self, order: Callable[[psutil.Process], None]) -> list[psutil.Process]:
        members = [process for process in psutil.Process().children(recursive=True) if process not in self._strangers]
        _tell(members, order)
        return members


def _tell(members: Sequence[psutil.Process], order: Callable[[psutil.Process], None]) -> None:
    for member in members:
        with suppress(psutil.Error):
            order(member)


def _signal_group(leader: int, number: int) -> None:
    # On Windows the console has sent Ctrl-C to the command already.
    if sys.platform != "win32" and leader:
        with suppress(OSError):
            os.killpg(leader, number)


@contextmanager
def _handling(names: Sequence[str], handler: Any) -> Iterator[None]:
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    # Under `nohup` a hang-up is ignored, and the command inherits that.
    heard = [n for n in numbers if signal.Signals(n).name != "SIGHUP" or signal.getsignal(n) != signal.SIG_IGN]
    previous = {number: signal.signal(number, handler) for number in heard}
    try:
        yield
    finally:
        for number, earlier in previous.items():
            signal.signal(number, earlier)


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
