"""Holds and parses once what requests resend, since each request of a conversation repeats the whole history.

A body is cut into the items of its history list and the frame around them. Wherever it is cut, the pieces join to
the same bytes. An item is shared only with those at the same index, so no value is in one request twice.
"""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import accumulate, groupby
from typing import Any, NamedTuple

from xxhash import xxh3_128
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


class _Opening(NamedTuple):
    """A body up to the end of its last full stretch."""

    size: int
    digest: int
    stretches: list[Stretch]
    items: int


class Resent:
    """What the requests of one run have sent so far."""

    def __init__(self) -> None:
        self._strings = LongStrings()
        self._start = Stretch([], 0)
        self._last = _Opening(0, 0, [], 0)
        self._stretches: dict[tuple[int, int], Stretch] = {}
        """By the index of the first item, and the digest."""
        self._frames: dict[tuple[int, int], Frame] = {}

    def hold(self, body: bytes) -> tuple[CutBody | list[Piece], str]:
        """Give the body as shared pieces, and its digest."""
        if len(body) < SHORTEST_CUT or not (start := _HISTORY.search(body)):
            return self._strings.split(body), xxh3_128(body).hexdigest()
        # Most requests extend the last one. One pass over the bytes then both shows that and gives the digest.
        view, last = memoryview(body), self._last
        hashed = last.size if last.size < len(body) else 0
        hasher = xxh3_128(view[:hashed])
        is_sequel = hashed and hasher.intdigest() == last.digest
        opening, rest = self._extended(last if is_sequel else _Opening(start.end(), 0, [], 0), view)
        if opening.size > hashed:
            hasher.update(view[hashed : (hashed := opening.size)])
            self._last = opening._replace(digest=hasher.intdigest())
        hasher.update(view[hashed:])
        if not (count := opening.items + len(rest)):
            return self._strings.split(body), hasher.hexdigest()
        before, after = view[: start.end()], view[opening.size + sum(item.size for item in rest) :]
        if (key := (digest_of(before), digest_of(after))) not in self._frames:
            sides = (self._strings.split(bytes(side)) for side in (before, after))
            self._frames[key] = Frame(start[1].decode(), *sides)
        return CutBody(self._frames[key], opening.stretches + rest, count), hasher.hexdigest()

    def _extended(self, opening: _Opening, view: memoryview) -> tuple[_Opening, list[Stretch]]:
        """The opening with all further full stretches, and the items that follow those."""
        at, count, stretches = opening.size, opening.items, [*opening.stretches]
        scanner, last = _Scanner(view, self._strings), stretches[-1] if stretches else self._start
        while True:
            known = last.next
            if not known or known.digest != digest_of(view[at : at + known.size]):
                known, items = self._read_stretch(scanner, at, count)
                if known is None:
                    return _Opening(at, 0, stretches, count), items
                last.next = known
            stretches.append(last := known)
            at, count = at + known.size, count + (len(known.items) or 1)

    def _read_stretch(self, scanner: "_Scanner", start: int, first: int) -> tuple[Stretch | None, list[Stretch]]:
        """The next stretch and its items. There is no stretch if the list ends before it is full."""
        items: list[Stretch] = []
        at = start
        for index, end in enumerate(scanner.item_ends(start, is_first=not first), first):
            data, at = scanner.view[at:end], end
            if (key := (index, digest_of(data))) not in self._stretches:
                self._stretches[key] = Stretch(self._strings.split(bytes(data)), key[1])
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
    """Finds where the objects of a list end. It reads only from where it is first asked, and skips long strings."""

    def __init__(self, view: memoryview, strings: LongStrings) -> None:
        self.view = view
        self._strings = strings
        self._text = ""
        # Where each stretch of text without a skip starts, in `_text` and in the body.
        self._in_text: list[int] = []
        self._in_body: list[int] = []

    def item_ends(self, start: int, *, is_first: bool) -> Iterator[int]:
        if not self._in_text:
            self._read_from(start)
        gap = (_FIRST_ITEM if is_first else _NEXT_ITEM).match(self._text, _moved(start, self._in_body, self._in_text))
        with suppress(ValueError, RecursionError):
            while gap:
                _, end = _scan(self._text, gap.end())
                yield _moved(end, self._in_text, self._in_body)
                gap = _NEXT_ITEM.match(self._text, end)

    def _read_from(self, start: int) -> None:
        pieces = self._strings.split(bytes(self.view[start:]))
        outline = [piece for piece in pieces if isinstance(piece, bytes)]
        self._text = b"".join(outline).decode("latin-1")  # One character for each byte.
        self._in_text = [*accumulate(map(len, outline[:-1]), initial=0)]
        self._in_body = [*accumulate(map(len, pieces), initial=start)][::2]


def _moved(place: int, old_starts: list[int], new_starts: list[int]) -> int:
    index = bisect_right(old_starts, place) - 1
    return place - old_starts[index] + new_starts[index]


def joined(pieces: list[Piece]) -> list[Piece]:
    """The same pieces, with no two of bytes side by side."""
    runs: Iterator[tuple[type, list[Any]]] = ((kind, [*group]) for kind, group in groupby(pieces, type))
    return [piece for kind, run in runs for piece in ([b"".join(run)] if kind is bytes else run)]
