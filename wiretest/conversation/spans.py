"""Finds and replaces stretches of a text."""

import string
from collections.abc import Iterable, Iterator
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
