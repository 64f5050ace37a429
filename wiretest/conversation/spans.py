"""Finds and replaces stretches of a text."""

import string
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import AnyStr


class Runs:
    """Finds long unbroken runs of characters, such as base64 and keys, many times faster than a pattern does."""

    def __init__(self, punctuation: str, shortest: int) -> None:
        members = (string.ascii_letters + string.digits + punctuation).encode()
        self._classes = bytes(ord("a") if byte in members else ord(" ") for byte in range(256))
        self._shortest = b"a" * shortest

    def spans(self, data: bytes) -> Iterator[tuple[int, int]]:
        classes = data.translate(self._classes) + b" "
        end = 0
        while (start := classes.find(self._shortest, end)) >= 0:
            end = classes.find(b" ", start)
            yield start, end


def spliced(text: AnyStr, spans: Iterable[tuple[int, int, AnyStr]]) -> AnyStr:
    """The text with each span replaced, or the same object if there is none. One that overlaps the last is left out."""
    pieces: list[AnyStr] = []
    taken = 0
    for start, end, replacement in spans:
        if start >= taken:
            pieces.extend((text[taken:start], replacement))
            taken = end
    pieces.append(text[taken:])
    return text[:0].join(pieces) if len(pieces) > 1 else text


def splice_across(pieces: list[AnyStr], spans: Sequence[tuple[int, int, AnyStr]]) -> set[int]:
    """Replace spans of the joined pieces in place, and give the indexes of those that changed.

    A replacement goes where its span starts, and the pieces after that lose their share of the span.
    """
    starts, changed = [0, *accumulate(map(len, pieces))], set()
    for start, end, replacement in reversed(spans):
        index = bisect_right(starts, start) - 1
        while starts[index] < end:
            piece, offset = pieces[index], starts[index]
            pieces[index] = piece[: max(start - offset, 0)] + replacement + piece[end - offset :]
            changed.add(index)
            index, replacement = index + 1, replacement[:0]
    return changed
