"""Holds and parses once what requests resend, since each request of a conversation repeats the whole history.

A body is cut into the items of its history list and the frame around them. Wherever it is cut, the pieces join to
the same bytes. An item is shared only with those at the same index, so no value is in one request twice.
"""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import groupby
from typing import Any

from xxhash import xxh3_128_intdigest as digest_of

from wiretest.conversation.long_strings import LONG, LongStrings

Piece = bytes | str
SHORTEST_CUT = 4 * LONG
"""A shorter body is quicker to parse whole."""
_HISTORY = re.compile(rb'"(messages|input|contents)"[ \t\r\n]*:[ \t\r\n]*\[')
_FIRST_ITEM, _NEXT_ITEM = re.compile(r"[ \t\r\n]*(?=\{)"), re.compile(r"[ \t\r\n]*,[ \t\r\n]*(?=\{)")
_MARK, _QUOTED_MARK = "\0history", rb'"\u0000history"'
_ITEMS_IN_A_STRETCH = 16
_scan = json.JSONDecoder().raw_decode


class Stretch:
    """One item of a history with the comma before it, or several that follow each other."""

    def __init__(self, pieces: Sequence[Piece], digest: int, items: Sequence["Stretch"] = ()) -> None:
        self.pieces, self.digest, self.items = pieces, digest, items
        self.size = sum(map(len, pieces))
        self.next: Stretch | None = None
        """What followed it last time, and so most likely does again."""

    @cached_property
    def values(self) -> list[Any]:
        """Empty if it is not valid JSON."""
        if self.items:
            return [value for item in self.items for value in item.values]
        first, *rest = self.pieces
        assert isinstance(first, bytes)
        # Two levels down, as in the body, so that the limit on nesting is the same.
        parsed = LongStrings.parse([b"[[" + first.lstrip(b", \t\r\n"), *rest, b"]]"])
        return parsed[0] if parsed else []


class Frame:
    """What lies before and after the items."""

    def __init__(self, key: str, before: list[Piece], after: list[Piece]) -> None:
        self.key, self.before, self.after = key, before, after

    @cached_property
    def fields(self) -> dict[str, Any] | None:
        """`None` unless the items do open a list at the top of an object."""
        value = LongStrings.parse(joined([*self.before, _QUOTED_MARK, *self.after]))
        is_around = isinstance(value, dict) and isinstance(rest := value.get(self.key), list) and rest[:1] == [_MARK]
        return value if is_around else None


class CutBody:
    def __init__(self, frame: Frame, stretches: list[Stretch], count: int) -> None:
        self.frame, self.stretches, self._count = frame, stretches, count

    def pieces(self) -> list[Piece]:
        within = [piece for stretch in self.stretches for piece in stretch.pieces]
        return joined([*self.frame.before, *within, *self.frame.after])

    def parse(self) -> Any:
        items: list[Any] = []
        for stretch in self.stretches:
            items += stretch.values
        if (fields := self.frame.fields) is None or len(items) != self._count:
            return LongStrings.parse(self.pieces())
        return fields | {self.frame.key: items + fields[self.frame.key][1:]}


class Resent:
    """What the requests of one run have sent so far."""

    def __init__(self) -> None:
        self.strings = LongStrings()
        self._start = Stretch([], 0)
        self._stretches: dict[tuple[int, int], Stretch] = {}
        """By the index of the first item, and the digest."""
        self._frames: dict[tuple[int, int], Frame] = {}

    def cut(self, body: bytes) -> CutBody | None:
        """`None` if the body is short, or has no history."""
        if len(body) < SHORTEST_CUT or not (opening := _HISTORY.search(body)):
            return None
        view, at, count, last = memoryview(body), opening.end(), 0, self._start
        stretches: list[Stretch] = []
        scanner = _Scanner(view)
        while True:
            known = last.next
            if not known or known.digest != digest_of(view[at : at + known.size]):
                known, items = self._read_stretch(scanner, at, count)
                if known is None:
                    break
                last.next = known
            stretches.append(last := known)
            at, count = at + known.size, count + (len(known.items) or 1)
        if not (count := count + len(items)):
            return None
        before, after = view[: opening.end()], view[at + sum(item.size for item in items) :]
        if (key := (digest_of(before), digest_of(after))) not in self._frames:
            sides = (self.strings.split(bytes(side)) for side in (before, after))
            self._frames[key] = Frame(opening[1].decode(), *sides)
        return CutBody(self._frames[key], stretches + items, count)

    def _read_stretch(self, scanner: "_Scanner", start: int, first: int) -> tuple[Stretch | None, list[Stretch]]:
        """The next stretch and its items. There is no stretch if the list ends before it is full."""
        items: list[Stretch] = []
        at = start
        for index, end in enumerate(scanner.item_ends(start, is_first=not first), first):
            data, at = scanner.view[at:end], end
            if (key := (index, digest_of(data))) not in self._stretches:
                self._stretches[key] = Stretch(self.strings.split(bytes(data)), key[1])
            items.append(self._stretches[key])
            # A long item ends one early, or each later request would scan it again.
            if (index + 1) % _ITEMS_IN_A_STRETCH == 0 or len(data) > LONG:
                if (key := (first, digest_of(scanner.view[start:end]))) not in self._stretches:
                    self._stretches[key] = Stretch(
                        joined([one for item in items for one in item.pieces]), key[1], items
                    )
                return self._stretches[key], items
        return None, items


class _Scanner:
    """Finds where the objects of a list end. It decodes only the part of a body from which it is first asked."""

    def __init__(self, view: memoryview) -> None:
        self.view = view
        self._text, self._offset = "", 0

    def item_ends(self, start: int, *, is_first: bool) -> Iterator[int]:
        if not self._text:
            self._text, self._offset = str(self.view[start:], "latin-1"), start  # One character for each byte.
        gap = (_FIRST_ITEM if is_first else _NEXT_ITEM).match(self._text, start - self._offset)
        with suppress(ValueError, RecursionError):
            while gap:
                _, end = _scan(self._text, gap.end())
                yield self._offset + end
                gap = _NEXT_ITEM.match(self._text, end)


def joined(pieces: list[Piece]) -> list[Piece]:
    """The same pieces, with no two of bytes side by side."""
    runs: Iterator[tuple[type, list[Any]]] = ((kind, [*group]) for kind, group in groupby(pieces, type))
    return [piece for kind, run in runs for piece in ([b"".join(run)] if kind is bytes else run)]
