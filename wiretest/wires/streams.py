"""The three framings of streamed replies: server-sent events, JSON lines and AWS event streams.

Readers return the JSON objects that arrived whole, and stop at damage, since a stream can be cut anywhere.
"""

import json
import re
import struct
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import zip_longest
from typing import Any

from wiretest.conversation import jsontext
from wiretest.conversation.http import Response

Event = dict[str, Any]

_PRELUDE = struct.Struct(">III")
_STRING_HEADER = 7
_FIXED_HEADER_SIZES = {0: 0, 1: 0, 2: 1, 3: 2, 4: 4, 5: 8, 8: 8, 9: 16}
_JSON_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*[\[{]")


def read_events(body: bytes) -> list[Event]:
    """The objects of a text body: one for plain JSON, else those of an array, JSON lines or server-sent events."""
    if not _JSON_START.match(body):
        values = [jsontext.parse(data) for data in _sse_data(body)]
    elif (whole := jsontext.parse(body)) is not None:
        values = whole if isinstance(whole, list) else [whole]
    elif body.lstrip().startswith(b"["):
        values = _before_cut(body)
    else:
        values = [jsontext.parse(line) for line in body.splitlines()]
    return [value for value in values if isinstance(value, dict)]


def _before_cut(array: bytes) -> list[Any]:
    """The whole elements of an array that Gemini began to stream."""
    text, end, values = array.decode(errors="replace"), 0, []
    with suppress(ValueError, RecursionError):
        while True:
            value, end = json.JSONDecoder().raw_decode(text, text.index("{", end))
            values.append(value)
    return values


def _sse_data(body: bytes) -> Iterator[bytes]:
    lines: list[bytes] = []
    for line in [*body.removeprefix(b"\xef\xbb\xbf").splitlines(), b""]:
        if line.startswith(b"data:"):
            lines.append(line[5:])
        elif not line and lines:
            yield b"\n".join(lines)
            lines = []


def write_sse(events: Iterable[Event], *, name_key: str | None = None, done: bool = False) -> Response:
    """Write server-sent events. `name_key` is the field that also names each; `done` adds OpenAI's `[DONE]`."""
    frames = [
        (b"event: %s\n" % event[name_key].encode() if name_key else b"") + b"data: %s\n\n" % jsontext.dump(event)
        for event in events
    ]
    return Response(200, {"content-type": "text/event-stream"}, b"".join(frames) + (b"data: [DONE]\n\n" * done))


def write_json_lines(events: Iterable[Event]) -> Response:
    body = b"".join(jsontext.dump(event) + b"\n" for event in events)
    return Response(200, {"content-type": "application/x-ndjson"}, body)


def is_aws_stream(body: bytes) -> bool:
    return len(body) >= _PRELUDE.size and _PRELUDE.unpack_from(body)[2] == zlib.crc32(body[:8])


def split_aws_frames(body: bytes) -> Iterator[tuple[bytes, bytes]]:
    """The header block and the payload of each whole frame."""
    start = 0
    while start + _PRELUDE.size <= len(body):
        size, headers_size, _ = _PRELUDE.unpack_from(body, start)
        if size < headers_size + _PRELUDE.size + 4 or start + size > len(body):
            return
        headers_end = start + _PRELUDE.size + headers_size
        yield body[start + _PRELUDE.size : headers_end], body[headers_end : start + size - 4]
        start += size


def after_aws_frames(body: bytes, frames: Iterable[tuple[bytes, bytes]]) -> bytes:
    """What is left of a body behind its whole frames, such as the start of one that was cut."""
    return body[sum(_PRELUDE.size + len(headers) + len(payload) + 4 for headers, payload in frames) :]


def join_aws_frame(headers: bytes, payload: bytes) -> bytes:
    sizes = struct.pack(">II", _PRELUDE.size + len(headers) + len(payload) + 4, len(headers))
    frame = sizes + zlib.crc32(sizes).to_bytes(4) + headers + payload
    return frame + zlib.crc32(frame).to_bytes(4)


def read_aws_events(body: bytes) -> list[tuple[str, Event]]:
    """The event type and the payload of each frame."""
    return [
        (_aws_header(headers, b":event-type"), jsontext.as_object(jsontext.parse(payload)))
        for headers, payload in split_aws_frames(body)
    ]


def read_aws_exception(body: bytes) -> str:
    """The type of the first frame that is an exception or an error, or nothing."""
    for headers, _ in split_aws_frames(body):
        if _aws_header(headers, b":message-type") in ("exception", "error"):
            return _aws_header(headers, b":exception-type") or _aws_header(headers, b":error-code") or "exception"
    return ""


def _aws_header(headers: bytes, wanted: bytes) -> str:
    start = 0
    while start < len(headers) and (kind_at := start + 1 + headers[start]) < len(headers):
        name, start = headers[start + 1 : kind_at], kind_at + 1
        size = _FIXED_HEADER_SIZES.get(headers[kind_at])
        if size is None:
            size, start = int.from_bytes(headers[start : start + 2]), start + 2
        if name == wanted:
            return headers[start : start + size].decode(errors="replace")
        start += size
    return ""


def write_aws_events(events: Iterable[tuple[str, Event]]) -> Response:
    frames = []
    for event_type, payload in events:
        kind = "exception" if event_type.endswith("Exception") else "event"
        fields = {f":{kind}-type": event_type, ":content-type": "application/json", ":message-type": kind}
        headers = b"".join(
            bytes([len(name)]) + name.encode() + struct.pack(">BH", _STRING_HEADER, len(value)) + value.encode()
            for name, value in fields.items()
        )
        frames.append(join_aws_frame(headers, jsontext.dump(payload)))
    return Response(200, {"content-type": "application/vnd.amazon.eventstream"}, b"".join(frames))


def in_pieces(text: str) -> list[str]:
    """Text as a few deltas, so that a client which keeps only one of them is caught."""
    size = max(1, -(-len(text) // 3))
    return [text[start : start + size] for start in range(0, len(text), size)]


def taking_turns(runs: Iterable[list[Event]]) -> list[Event]:
    """The first event of each run, then the second of each, and so on."""
    return [event for turn in zip_longest(*runs) for event in turn if event is not None]
