"""How a played response reaches the client: its framing, where its reads end, and how long each takes."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from wiretest.conversation.http import Response
from wiretest.wires import streams

# Each escape is matched, so that the second backslash of a pair never opens one.
_ESCAPES = re.compile(rb"(?:\\u(?!00[0-7])[0-9a-f]{4})+|\\.")
_EVENT = re.compile(rb".*?(?:\r?\n\r?\n|\Z)", re.DOTALL)
_LATER_BYTE = re.compile(rb"[\x80-\xbf]")


def with_framing_quirks(response: Response, quirks: frozenset[str]) -> Response:
    body = response.body
    if "split-bytes" in quirks and not streams.is_aws_stream(body):
        body = _ESCAPES.sub(_as_utf_8, body)
    if response.headers.get("content-type") == "text/event-stream":
        if "padding" in quirks:
            body = body.replace(b"}\n\n", b"   }  \n\n")
        if "comments" in quirks:
            body = b": processing\n\n" + body.replace(b"\n\n", b"\n\n: processing\n\n", body.count(b"\n\n") - 1)
        if "crlf" in quirks:
            body = body.replace(b"\n", b"\r\n")
    return replace(response, body=body)


def paced(response: Response, delay: float = 0, *, splits_bytes: bool = False) -> Response:
    """The response with `delay` seconds between its events, or before a body that is no stream."""
    if not (delay or splits_bytes):
        return response
    events = _events(response)
    reads = [
        (delay if not place and (number or len(events) == 1) else 0, piece)
        for number, event in enumerate(events)
        for place, piece in enumerate(_awkward_pieces(event) if splits_bytes else [event])
    ]
    return replace(response, reads=reads)


def _as_utf_8(escapes: re.Match[bytes]) -> bytes:
    """Real servers escape nothing that they need not, and only then can a read end inside a character."""
    if len(escapes[0]) == 2:
        return escapes[0]
    return str(json.loads(b'"%s"' % escapes[0])).encode(errors="backslashreplace")


def _events(response: Response) -> list[bytes]:
    body, kind = response.body, response.headers.get("content-type", "")
    if streams.is_aws_stream(body):
        frames = [streams.join_aws_frame(*frame) for frame in streams.split_aws_frames(body)]
        return frames if b"".join(frames) == body else [body]
    if "event-stream" in kind:
        return list(filter(None, _EVENT.findall(body)))
    return body.splitlines(keepends=True) if "ndjson" in kind else [body]


def _awkward_pieces(event: bytes) -> Iterator[bytes]:
    """Cut an event inside its first word, in its middle, inside its first wide character and before its last byte."""
    wide = _LATER_BYTE.search(event)
    cuts = {0, 2, len(event) // 2, wide.start() if wide else 0, len(event) - 1, len(event)}
    for start, end in pairwise(sorted(cut for cut in cuts if 0 <= cut <= len(event))):
        yield event[start:end]
