"""Removes secrets from streamed replies, where one can be split among events or sit inside a checksummed frame."""

import base64
import re

from wiretest.conversation.media import decode_base64
from wiretest.conversation.spans import splice_across, spliced
from wiretest.secrets.known_secrets import KnownSecrets
from wiretest.wires.streams import after_aws_frames, is_aws_stream, join_aws_frame, split_aws_frames

_DELTA = rb'("(?:%s)": ?")([^"\\]*+(?:\\.[^"\\]*+)*+)'
_ANY_DELTA = re.compile(
    _DELTA % b"text|content|delta|partial_json|arguments|input|thinking|reasoning(?:_content)?|response"
)
# The Responses API repeats each finished text under the other keys.
_RESPONSES_DELTA = re.compile(_DELTA % b"delta")
_BLOCK_ENDS = re.compile(rb'"(?:content_block_stop|response\.[\w.]+\.done|toolUseId)"')
_CHUNK = re.compile(rb'(\{"bytes": ?")([A-Za-z0-9+/=]+)(".*)', re.DOTALL)


def scrub_reply(body: bytes, secrets: KnownSecrets) -> bytes:
    if is_aws_stream(body):
        return _scrub_frames(body, secrets)
    if (body.startswith(b"{") and b"}\n{" not in body) or (body.startswith(b"[") and b'"candidates"' not in body):
        return secrets.remove_from(body)
    return _scrub_events(body, secrets)


def joined_deltas(body: bytes) -> bytes:
    """Give the texts of a stream run together, for a quick look at what may be split among its events."""
    return b"".join(_ANY_DELTA.split(body)[2::3])


def _scrub_events(body: bytes, secrets: KnownSecrets) -> bytes:
    parts = (_RESPONSES_DELTA if b'"response.' in body[:200] else _ANY_DELTA).split(body)
    # Each text is joined apart, or a secret that ends one would take the first word of the next.
    texts: dict[tuple[int, bytes], list[int]] = {}
    block = 0
    for at in range(2, len(parts), 3):
        block += bool(_BLOCK_ENDS.search(parts[at - 2]))
        texts.setdefault((block, parts[at - 1]), []).append(at)
    changed = [_scrub_text(parts, places, secrets) for places in texts.values() if len(places) > 1]
    return secrets.remove_from(b"".join(parts) if any(changed) else body)


def _scrub_text(parts: list[bytes], places: list[int], secrets: KnownSecrets) -> bool:
    """Scrub one streamed text in place, and say if it changed."""
    deltas = [parts[at] for at in places]
    changed = splice_across(deltas, secrets.spans(b"".join(deltas)))
    for index in changed:
        parts[places[index]] = deltas[index]
    return bool(changed)


def _scrub_frames(body: bytes, secrets: KnownSecrets) -> bytes:
    frames = list(split_aws_frames(body))
    rest = after_aws_frames(body, frames)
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
        clean_headers = blanked(headers, secrets)
        changed |= clean != event or clean_headers != headers
        if chunk and event is not payload:
            clean = chunk[1] + base64.b64encode(clean) + chunk[3]
        rebuilt.append(join_aws_frame(clean_headers, clean))
    # Untouched frames keep even a wrong checksum.
    return (b"".join(rebuilt) if changed else body[: len(body) - len(rest)]) + blanked(rest, secrets)


def blanked(data: bytes, secrets: KnownSecrets) -> bytes:
    """Overwrite secrets and keep the length, which is written down elsewhere."""
    return spliced(data, ((start, end, b"x" * (end - start)) for start, end, _ in secrets.spans(data)))
