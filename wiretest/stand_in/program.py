"""The program that stands on `PATH`. It hands its arguments to the test process, and prints what comes back.

It is copied out with its settings, and run with no `site`. It imports only what is built in or
compiled, since `socket`, `json` and `threading` would double its start-up time.
"""

import _queue
import _socket
import _thread
import marshal
import os
import sys

_CHUNK = 1 << 16


def send(channel: _socket.socket, message: object) -> None:
    data = marshal.dumps(message)  # type: ignore[arg-type]
    channel.sendall(len(data).to_bytes(8) + data)


def receive(channel: _socket.socket) -> bytes:
    return take(channel, int.from_bytes(take(channel, 8)))


def take(channel: _socket.socket, size: int) -> bytes:
    data = bytearray()
    while len(data) < size:
        if not (chunk := channel.recv(min(size - len(data), _CHUNK))):
            raise ConnectionError("the other side has gone")
        data += chunk
    return bytes(data)


def _read_stdin(first_wait: float | None, line_wait: float | None) -> bytes:
    """Read to the end, or until nothing has come for so many seconds: at the start, or after a whole line."""
    if sys.stdin is None or first_wait == 0 or os.isatty(0):
        return b""
    arrived: _queue.SimpleQueue[bytes] = _queue.SimpleQueue()

    def pump() -> None:
        try:
            while chunk := os.read(0, _CHUNK):
                arrived.put(chunk)
        except OSError:
            pass  # An input that cannot be read is an empty one.
        arrived.put(b"")

    # A thread, since Windows cannot `select` on a pipe.
    _thread.start_new_thread(pump, ())
    chunks, wait = [], first_wait
    try:
        while chunk := arrived.get(timeout=wait):
            chunks.append(chunk)
            wait = line_wait if chunk.endswith(b"\n") else None
    except _queue.Empty:
        pass
    return b"".join(chunks)


def main(port: int, key: bytes) -> None:
    try:
        channel = _socket.socket()
        channel.connect(("127.0.0.1", port))
        channel.setsockopt(_socket.IPPROTO_TCP, _socket.TCP_NODELAY, 1)
        channel.sendall(key)
        send(channel, (sys.argv[1:], os.getcwd(), dict(os.environ)))  # noqa: PTH109 - pathlib is slow to import.
        send(channel, _read_stdin(*marshal.loads(receive(channel))))
        stdout, stderr, code = marshal.loads(receive(channel))
    except OSError as error:
        stdout, stderr, code = b"", f"wiretest: the test that this stand-in served has ended ({error})\n".encode(), 1
    for stream, data in ((sys.stderr, stderr), (sys.stdout, stdout)):
        try:
            if stream is not None:
                stream.buffer.write(data)
                stream.buffer.flush()
        except OSError:
            pass  # The reader has seen enough, as `head` does.
    if code < 0:
        os.kill(os.getpid(), -code)
    os._exit(code if code >= 0 else 128 - code)
