"""Tells a text that was cut short from one that was changed, and shows the spot where two texts part."""

import re
from bisect import bisect_left
from typing import NamedTuple

from wiretest.conversation.diagnostic import concealed, counted
from wiretest.conversation.differences import equal_items
from wiretest.conversation.exchange import Exchange

_TELLING = 8
"""A shorter start or end can be the same by chance."""
_PLAINLY_KEPT = 100
_LONGEST_MARKER = 600
_MARKER = re.compile(
    r"(?i)…|\.\.\.|truncat|omit|elid|snip|clip|trimm|shorten|\bcut\b|too (?:long|large)"
    r"|\d (?:more |\w+ )?(?:char|byte|line|token)"
)
_WORD = re.compile(r"[^\W_]")
_LEAD, _WINDOW = 40, 130


class Cut(NamedTuple):
    whole: str
    head: int
    """So many characters of its start are left."""
    tail: int
    """And so many of its end."""
    sent: str
    place: int
    """Where the gap is in `sent`."""

    def __str__(self) -> str:
        where = "in the middle" if self.head and self.tail else "at the end" if self.head else "at the start"
        gone = len(self.whole) - self.head - self.tail
        return f"truncated {where}, by {gone} of {counted(len(self.whole), 'character')}"

    def spots(self, exchange: Exchange) -> tuple[str, str]:
        """The whole text and the sent one around the cut."""
        if self.head:
            return parting(exchange, self.whole, self.sent[self.place - self.head :])
        return parting(exchange, self.whole, self.sent[: self.place + self.tail], from_end=True)


def find_cut(whole: str, sent: str) -> Cut | None:
    """How `sent` is `whole` less its start, its middle or its end. A marker may stand in the gap."""
    head = bisect_left(range(1, len(whole) + 1), True, key=lambda size: whole[:size] not in sent)
    if head == len(whole):
        return None
    head = head if head >= _TELLING else 0
    start = sent.find(whole[:head]) + head
    rest = sent[start:]
    tail = bisect_left(range(1, len(whole) - head + 1), True, key=lambda size: whole[-size:] not in rest)
    tail = tail if tail >= _TELLING else 0
    gap = rest[: rest.rfind(whole[-tail:])] if tail else rest
    gone = whole[head : len(whole) - tail]
    if not (head or tail) or not _WORD.search(gone):
        return None
    is_marked = len(gap) <= _LONGEST_MARKER and _MARKER.search(gap) and not _MARKER.search(gone[: len(gap)])
    is_far_shorter = head + tail >= _PLAINLY_KEPT and len(gone) > max(4 * len(gap), _PLAINLY_KEPT)
    if is_marked or is_far_shorter or not _WORD.search(gap):
        return Cut(whole, head, tail, sent, start if head else len(gap))
    return None


def parting(exchange: Exchange, before: str, after: str, *, from_end: bool = False) -> tuple[str, str]:
    """Both texts around their first difference, or their last, with no secret and no base64."""
    # Conceal first, or half of a secret or of an image would go unrecognised.
    way = -1 if from_end else 1
    old, new = concealed(exchange, before)[::way], concealed(exchange, after)[::way]
    same = equal_items(old, new)
    return _around(old, same)[::way], _around(new, same)[::way]


def _around(text: str, place: int) -> str:
    start = max(place - _LEAD, 0)
    end = start + _WINDOW
    return f"{'…' if start else ''}{text[start:end]}{'…' if end < len(text) else ''}"
