"""Reads and writes HTTP/1.1 framing. A played response goes through the client's own parser, for its own errors."""

from collections import deque
from collections.abc import Iterable
from http import HTTPStatus
from typing import Any

from wiretest.capture.relay import Playback

_REASONS = {status.value: status.phrase for status in HTTPStatus}


def join_headers(pairs: Iterable[tuple[Any, Any]]) -> dict[str, str]:
    """Give headers as text under lower-case names, with the values of a repeated name joined."""
    headers: dict[str, str] = {}
    for pair in pairs:
        name, value = (part.decode("latin-1") if isinstance(part, bytes) else str(part) for part in pair)
        name = name.lower()
        headers[name] = f"{headers[name]}, {value}" if name in headers else value
    return headers


def write_head(playback: Playback) -> list[str]:
    """Give the status line, the header lines and the empty line, each with its line break."""
    lines = [f"HTTP/1.1 {playback.status} {_REASONS.get(playback.status, '')}"]
    lines += [f"{name}: {' '.join(value.splitlines())}" for name, value in playback.headers.items()]
    return [f"{line}\r\n" for line in [*lines, ""]]


def write_response(playback: Playback) -> deque[tuple[float, bytes]]:
    """Give a response's reads. One that did not end lacks its last chunk, or the last byte of its length."""
    head = "".join(write_head(playback)).encode()
    if "transfer-encoding" not in playback.headers:
        return deque([(0.0, head + playback.body)])
    reads = deque([(0.0, head)])
    reads += ((pause, b"%x\r\n%b\r\n" % (len(piece), piece)) for pause, piece in playback.reads)
    if playback.ending == "complete":
        reads.append((0.0, b"0\r\n\r\n"))
    return reads


class Unchunker:
    """Decodes a chunked body that comes in pieces of any size, as far as it got.

    h11 would reject lines that `http.client` reads, such as one with no carriage return.
    """

    def __init__(self) -> None:
        self.done = False
        self._line = b""
        self._left = 0

    def feed(self, data: bytes) -> bytes:
        pieces, position = [], 0
        while position < len(data) and not self.done:
            if self._left:
                pieces.append(data[position : position + self._left])
                position += len(pieces[-1])
                self._left -= len(pieces[-1])
                continue
            end = data.find(b"\n", position) + 1 or len(data)
            self._line += data[position:end]
            position = end
            if self._line.endswith(b"\n"):
                size, self._line = self._line.partition(b";")[0].strip(), b""
                if size:  # Else it is the line break after a chunk.
                    self._left = int(size, 16)
                    self.done = not self._left
        return b"".join(pieces)
