"""WebSocket frames as the body of a response: a tape.

A tape is server-sent events. One with no name, or with a name that is not listed here, is a text frame of the server.
Audio and binary frames are in the response's `track`, so that they are neither held nor stored as text.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import pybase64

from wiretest.conversation import jsontext
from wiretest.conversation.http import Response

RECEIVED = "received"
SENT = "sent"
"""A frame of the client that is kept but is no part of a request, such as audio."""
AFTER = "after"
"""What follows came once the client had sent so many of the request's frames."""
REPLY = "reply"
"""The request is complete here. It has the `id` that the next request on the connection names."""
OPEN, CLOSE = "open", "close"
NO_CODE = 1005
"""The close code of a close frame that has none."""
DROPPED = 1006
"""The close code of a connection that ended with no close frame."""

_KINDS = (SENT, AFTER, REPLY, OPEN, CLOSE)
_EVENT = re.compile(rb"(?:event: ([^\r\n]*)\r?\n)?(?:id: ([^\r\n]*)\n)?((?:data: [^\r\n]*\r?\n)++)\r?\n")
_SIZE = re.compile(r"\b(raw|audio|audio-url|times)=(\d{1,7})\b")
_AUDIO = re.compile(rb'"(?:audio|delta|data)": ?"([\w+/=-]*+)"')
_EVENT_ID = re.compile(rb'"event_id": ?"([\w-]*+)"')
_CONTROL = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_CHUNK_BYTES = 2**20
_LONGEST_RUN = 500
_LARGEST_NUMBER = 10**7 - 1


class Frame(NamedTuple):
    data: bytes
    is_binary: bool = False

    @classmethod
    def of(cls, message: str | bytes | bytearray | memoryview) -> "Frame":
        return cls(message.encode(errors="replace")) if isinstance(message, str) else cls(bytes(message), True)

    @property
    def event(self) -> dict[str, Any]:
        """Empty unless it holds a JSON object."""
        return jsontext.as_object(jsontext.parse(self.data)) if self.data.lstrip()[:1] == b"{" else {}

    @property
    def is_raw(self) -> bool:
        """Whether it holds no text. Google sends its JSON in binary frames."""
        if not self.is_binary:
            return False
        try:
            return not self.data.decode() or bool(_CONTROL.search(self.data))
        except UnicodeDecodeError:
            return True


class Line(NamedTuple):
    kind: str
    frame: Frame
    audio: int = 0
    """How many bytes of sound the frame has."""


def audio_size(frame: Frame) -> int:
    found = _AUDIO.search(frame.data)
    return len(found[1].rstrip(b"=")) * 3 // 4 if found else 0


class Tape:
    def __init__(self) -> None:
        self._text = bytearray()
        self._track: list[bytes] = []
        self._sound = bytearray()
        self._last: tuple[list[str], bytes, bool] = [], b"", False
        self._run: list[bytes] = []
        """The event ids of the frames in a row that differ in nothing else but their sound."""

    def add(self, frame: Frame, kind: str = RECEIVED, *, has_audio: bool = False) -> None:
        words, data = [kind] * (kind != RECEIVED) + ["binary"] * frame.is_binary, frame.data
        if frame.is_raw and len(data) <= _LARGEST_NUMBER:
            words, data = [*words, f"raw={len(data)}"], b""
            self._sound += frame.data
        elif frame.is_raw:
            words, data = [*words, "base64"], pybase64.b64encode(data)
        elif has_audio and (lifted := _without_audio(data)):
            word, data, sound = lifted
            words.append(f"{word}={len(sound)}")
            self._sound += sound
        if b"\r" in data or b"\0" in data:
            words, data = [*words, "quoted"], jsontext.dump(data.decode(errors="replace"))
        if len(self._sound) >= _CHUNK_BYTES:
            self._end_chunk()
        repeats = bool(words) and words[-1].startswith(("raw=", "audio"))
        event_id = found[1] if repeats and (found := _EVENT_ID.search(data)) else b""
        form = words, _filled(data, _EVENT_ID, b"") if event_id else data, bool(event_id)
        if not (repeats and form == self._last and len(self._run) < _LONGEST_RUN):
            self._end_run()
        self._last = form
        self._run.append(event_id)

    def note(self, kind: str, value: Any) -> None:
        self.add(Frame(jsontext.dump(value)), kind)

    def response(self, status: int = 200) -> Response:
        self._end_run()
        self._end_chunk()
        return Response(status, {"content-type": "text/event-stream"}, bytes(self._text), track=tuple(self._track))

    def _end_run(self) -> None:
        if self._run:
            words, data, has_ids = self._last
            name = " ".join(words + [f"times={len(self._run)}"] * (len(self._run) > 1))
            self._text += b"event: %b\n" % name.encode() if name else b""
            if has_ids and len(self._run) > 1:
                self._text += b"id: %b\n" % b" ".join(self._run)
            elif has_ids:
                data = _filled(data, _EVENT_ID, self._run[0])
            self._text += b"data: %b\n\n" % data.replace(b"\n", b"\ndata: ")
        self._run.clear()

    def _end_chunk(self) -> None:
        if self._sound:
            self._track.append(bytes(self._sound))
            self._sound.clear()


def write_tape(lines: Iterable[dict[str, Any] | tuple[str, Any]], status: int = 200) -> Response:
    """Write the server's events, and notes with their kinds."""
    tape = Tape()
    for line in lines:
        tape.note(*(line if isinstance(line, tuple) else (RECEIVED, line)))
    return tape.response(status)


def is_tape(response: Response) -> bool:
    return "event-stream" in response.headers.get("content-type", "")


def read_tape(body: bytes, track: Sequence[bytes] = ()) -> Iterator[Line]:
    """Give the lines that are whole. With no `track`, frames lack their audio."""
    chunks, rest = iter(track), memoryview(b"")
    for match in _EVENT.finditer(body):
        name = (match[1] or b"").decode("latin-1")
        words, sizes = name.split(), {word: int(size) for word, size in _SIZE.findall(name)}
        data = b"\n".join(line[6:] for line in match[3].splitlines())
        if "quoted" in words:
            data = jsontext.as_text(jsontext.parse(data)).encode(errors="replace")
        kind = words[0] if words and words[0] in _KINDS else RECEIVED
        times, ids = min(sizes.pop("times", 1), _LONGEST_RUN), iter((match[2] or b"").split())
        if "base64" in words:
            data = _decoded(data, None)
        word, size = next(iter(sizes.items()), ("", 0))
        for _ in range(times):
            if size and not rest:
                rest = memoryview(next(chunks, b""))
            sound, rest = bytes(rest[:size]), rest[size:]
            named = _filled(data, _EVENT_ID, next(ids, b"")) if match[2] else data
            whole = sound if word == "raw" else _with_audio(named, sound, word) if sound else named
            yield Line(kind, Frame(whole, "binary" in words), 0 if word == "raw" else size)
            if not (size and track):
                break


def notes_in(body: bytes, kind: str) -> list[dict[str, Any]]:
    pattern = rb"^event: %b\ndata: (.*)\n\n" % kind.encode()
    return [Frame(data).event for data in re.findall(pattern, body, re.MULTILINE)]


def _decoded(encoded: bytes, alphabet: bytes | None) -> bytes:
    try:
        return pybase64.b64decode(encoded, alphabet, validate=True)
    except ValueError:
        return b""


def _without_audio(data: bytes) -> tuple[str, bytes, bytes] | None:
    """Take the sound out of a frame, if it can be spelled again exactly."""
    if not (found := _AUDIO.search(data)):
        return None
    is_url_safe = b"-" in found[1] or b"_" in found[1]
    word, sound = "audio-url" if is_url_safe else "audio", _decoded(found[1], b"-_" if is_url_safe else None)
    silent = data[: found.start(1)] + data[found.end(1) :]
    is_exact = 0 < len(sound) <= _LARGEST_NUMBER and _with_audio(silent, sound, word) == data
    return (word, silent, sound) if is_exact else None


def _with_audio(data: bytes, sound: bytes, word: str) -> bytes:
    return _filled(data, _AUDIO, pybase64.b64encode(sound, b"-_" if word == "audio-url" else None))


def _filled(data: bytes, field: re.Pattern[bytes], value: bytes) -> bytes:
    return data[: hole.start(1)] + value + data[hole.end(1) :] if (hole := field.search(data)) else data
