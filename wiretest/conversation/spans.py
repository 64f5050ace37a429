"""Finds long unbroken runs of characters, such as base64 and keys, many times faster than a pattern does."""

import string
from collections.abc import Iterator


class Runs:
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
