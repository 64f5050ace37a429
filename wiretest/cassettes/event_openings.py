"""Most of a long stream is one opening, repeated in every event. Setting it aside leaves little to search or store."""

from wiretest.conversation.differences import equal_items

_LONG_STREAM = 8192
_SHORTEST, _LONGEST = 40, 400


def usual_opening(body: bytes) -> bytes:
    """How the events in the middle of a long stream start, up to the first key that differs. Empty if there is none."""
    if len(body) < _LONG_STREAM:
        return b""
    middle = len(body) // 2
    sample = body[middle : middle + _LONG_STREAM // 2]
    events = sample.split(b"\n\n" if b"\n\n" in sample else b"\n")[1:-1]
    if len(events) < 3:
        return b""
    first = min(events)[:_LONGEST]
    shared = first[: equal_items(first, max(events))]
    opening = shared[: max(shared.rfind(b'{"'), shared.rfind(b',"'), shared.rfind(b', "')) + 1]
    return opening if len(opening) >= _SHORTEST and b"~" not in opening else b""
