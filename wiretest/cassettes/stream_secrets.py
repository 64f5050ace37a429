"""Removes secrets from streamed replies, where one can be split among events or sit inside a checksummed frame."""

import base64
import re
from bisect import bisect_right
from itertools import accumulate

from wiretest.cassettes.event_openings import usual_opening
from wiretest.cassettes.known_secrets import KnownSecrets
from wiretest.conversation.media import decode_base64
from wiretest.wires.streams import is_aws_stream, join_aws_frame, split_aws_frames

_DELTA = rb'("(?:%s)": ?")([^"\\]*+(?:\\.[^"\\]*+)*+)'
_ANY_DELTA = re.compile(
    _DELTA % b"text|content|delta|partial_json|arguments|input|thinking|reasoning(?:_content)?|response"
)
# The Responses API repeats each finished text under the other keys.
_RESPONSES_DELTA = re.compile(_DELTA % b"delta")
_CHUNK = re.compile(rb'(\{"bytes": ?")([A-Za-z0-9+/=]+)(".*)', re.DOTALL)
_FRAME_OVERHEAD = 16


def scrub_reply(body: bytes, secrets: KnownSecrets) -> bytes:
    if is_aws_stream(body):
        return _scrub_frames(body, secrets)
    if body.startswith(b"{") and b"}\n{" not in body:
        return secrets.remove_from(body)
    if (opening := usual_opening(body)) and not _ANY_DELTA.search(opening):
        outline = opening + b"\n" + body.replace(opening, b" ")
        if _scrub_events(outline, secrets) is outline:
            return body
    return _scrub_events(body, secrets)


def _scrub_events(body: bytes, secrets: KnownSecrets) -> bytes:
    return secrets.remove_from(_scrub_deltas(body, secrets))


def _scrub_deltas(body: bytes, secrets: KnownSecrets) -> bytes:
    """The replacement goes into the delta where a secret starts, and later deltas lose their share of it."""
    parts = (_RESPONSES_DELTA if b'"response.' in body[:200] else _ANY_DELTA).split(body)
    deltas = parts[2::3]
    spans = secrets.spans(b"".join(deltas)) if len(deltas) > 1 else []
    if not spans:
        return body
    starts = [0, *accumulate(map(len, deltas))]
    for start, end, replacement in reversed(spans):
        index = bisect_right(starts, start) - 1
        while starts[index] < end:
            delta, offset = deltas[index], starts[index]
            deltas[index] = delta[: max(start - offset, 0)] + replacement + delta[end - offset :]
            index, replacement = index + 1, b""
    parts[2::3] = deltas
    return b"".join(parts)


def _scrub_frames(body: bytes, secrets: KnownSecrets) -> bytes:
    frames = list(split_aws_frames(body))
    rest = body[sum(len(headers) + len(payload) + _FRAME_OVERHEAD for headers, payload in frames) :]
    # InvokeModel wraps each of the model's own events in base64.
    chunks = [_CHUNK.fullmatch(payload) for _, payload in frames]
    events = [
        (chunk and decode_base64(chunk[2].decode())) or frame[1] for chunk, frame in zip(chunks, frames, strict=True)
    ]
    if any(b"\0" in event for event in events):
        scrubbed = [secrets.remove_from(event) for event in events]
    else:
        scrubbed = _scrub_events(b"\0".join(events), secrets).split(b"\0")
    rebuilt, changed = [], False
    for (headers, payload), chunk, event, clean in zip(frames, chunks, events, scrubbed, strict=False):
        clean_headers = _blank(headers, secrets)
        changed |= clean != event or clean_headers != headers
        if chunk and event is not payload:
            clean = chunk[1] + base64.b64encode(clean) + chunk[3]
        rebuilt.append(join_aws_frame(clean_headers, clean))
    # Untouched frames keep even a wrong checksum.
    return (b"".join(rebuilt) if changed else body[: len(body) - len(rest)]) + _blank(rest, secrets)


def _blank(data: bytes, secrets: KnownSecrets) -> bytes:
    """For bytes whose length is written down elsewhere."""
    for start, end, _ in secrets.spans(data):
        data = data[:start] + b"x" * (end - start) + data[end:]
    return data
