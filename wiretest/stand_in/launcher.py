"""Writes the stand-in program, and takes its calls.

The channel is a loopback port, which every platform has. A caller must open with a random key that
is written only into the program, in a folder that no other user can read. Nothing else is parsed first.
"""

import marshal
import os
import secrets
import shlex
import shutil
import socket
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from wiretest.stand_in.program import receive, send, take

FOLDER_PREFIX = "wiretest-cli-"
_SECONDS_FOR_KEY = 5


class Printed(NamedTuple):
    stdout: bytes
    stderr: bytes
    exit_code: int


class Caller:
    """One run of the stand-in, which waits to be told what to print."""

    def __init__(self, channel: socket.socket) -> None:
        self._channel = channel
        self.argv: list[str]
        self.cwd: str
        self.environment: dict[str, str]
        self.argv, self.cwd, self.environment = marshal.loads(receive(channel))

    def read_stdin(self, first_wait: float | None, line_wait: float | None) -> bytes:
        send(self._channel, (first_wait, line_wait))
        stdin: bytes = marshal.loads(receive(self._channel))
        return stdin

    def wait_until_gone(self) -> None:
        with suppress(OSError):
            self._channel.recv(1)


class Launcher:
    def __init__(self, program: str, serve: Callable[[Caller], Printed]) -> None:
        self._serve = serve
        self._key = secrets.token_bytes(32)
        self._root = Path(tempfile.mkdtemp(prefix=FOLDER_PREFIX))
        self._server = socket.create_server(("127.0.0.1", 0), backlog=socket.SOMAXCONN)
        self._calls: dict[socket.socket, threading.Thread] = {}
        self._closing = False
        self.path = self._write(program)
        self._acceptor = threading.Thread(target=self._accept, name="wiretest-cli", daemon=True)
        self._acceptor.start()

    def close(self) -> None:
        """Remove the stand-in and cut off its calls, which also stops any real program that they started."""
        if self._closing:
            return
        self._closing = True
        shutil.rmtree(self._root, ignore_errors=True)
        # Closing a socket does not wake `accept` on every platform, but a caller does.
        with socket.socket() as waker:
            waker.connect(self._server.getsockname())
            self._acceptor.join()
        self._server.close()
        for channel, thread in self._calls.copy().items():
            _hang_up(channel)
            thread.join()

    def _write(self, program: str) -> Path:
        script = self._root / "stand_in.py"
        source = Path(__file__).with_name("program.py").read_text(encoding="utf-8")
        script.write_text(f"{source}\n\nmain({self._server.getsockname()[1]}, {self._key!r})\n", encoding="utf-8")
        name, text = launcher(program, script, windows=os.name == "nt")
        path = self._root / "bin" / name
        path.parent.mkdir()
        path.write_bytes(os.fsencode(text))
        path.chmod(0o700)
        return path

    def _accept(self) -> None:
        while not self._closing:
            with suppress(ConnectionError):
                channel, _ = self._server.accept()
                self._calls[channel] = thread = threading.Thread(target=self._take_call, args=[channel], daemon=True)
                thread.start()

    def _take_call(self, channel: socket.socket) -> None:
        with channel, suppress(OSError):
            channel.settimeout(_SECONDS_FOR_KEY)
            if secrets.compare_digest(take(channel, len(self._key)), self._key):
                channel.settimeout(None)
                send(channel, tuple(self._serve(Caller(channel))))
                _hang_up(channel)
        del self._calls[channel]


def launcher(program: str, script: Path, *, windows: bool) -> tuple[str, str]:
    """Give the name and text of the file on `PATH`. It needs nothing from the environment, which may be empty."""
    command = [sys.executable, "-I", "-S", str(script)]
    if windows:
        quoted = " ".join(f'"{word}"'.replace("%", "%%") for word in command)
        return f"{program}.cmd", f"@{quoted} %*\r\n"
    # A `#!` line cannot name an interpreter whose path is long or has a space.
    return program, f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n'


def _hang_up(channel: socket.socket) -> None:
    with suppress(OSError):
        channel.shutdown(socket.SHUT_RDWR)
