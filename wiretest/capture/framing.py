"""HTTP/1.1 as bytes, so that a client's own parser reads a played response and raises its own errors."""

from http import HTTPStatus

from wiretest.capture.relay import Playback

_REASONS = {status.value: status.phrase for status in HTTPStatus}


def write_head(playback: Playback) -> list[str]:
    """Give the status line, the header lines and the empty line, each with its line break."""
    lines = [f"HTTP/1.1 {playback.status} {_REASONS.get(playback.status, '')}"]
    lines += [f"{name}: {' '.join(value.splitlines())}" for name, value in playback.headers.items()]
    return [f"{line}\r\n" for line in [*lines, ""]]


def write_response(playback: Playback) -> bytes:
    """Give the bytes of a response. One that did not end lacks its last chunk, or the last byte of its length."""
    head, body = "".join(write_head(playback)).encode(), playback.body
    return head + (b"%x\r\n%b\r\n" % (len(body), body) if body and "transfer-encoding" in playback.headers else body)


class Unchunker:
    """Takes a chunked body in pieces of any size. Unlike `http.client`, it gives up a chunk that was cut short."""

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
