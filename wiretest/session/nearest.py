"""Ranks recorded requests by how near they are to one that was sent.

A request is a set of features, held as the bits of an integer, so that comparing two takes microseconds.
"""

import re
from collections.abc import Hashable, Iterable
from heapq import nsmallest
from itertools import pairwise
from typing import Any, NamedTuple

from wiretest.conversation.long_strings import is_encoded

_WORD = re.compile(r"\w+")
_RANKED = 8
_LAST_KEPT = 3
# To be taken out of turn, a recorded request must have this share of what sets it apart in the sent one.
_ENOUGH = 0.3


class _Features(NamedTuple):
    values: int
    everything: int
    """The values, and the words in them."""

    def plus(self, other: "_Features") -> "_Features":
        return _Features(self.values | other.values, self.everything | other.everything)


class Nearest:
    def __init__(self) -> None:
        self._bits: dict[Hashable, int] = {}
        self._words: dict[str, int] = {}
        self._features: dict[int, _Features] = {}
        self._up_to: dict[tuple[int, int], tuple[Any, _Features]] = {}
        """By a history's place and an item's `id`: the item, and the features of all up to it."""

    def rank(self, sent: Any, recorded: dict[int, Any], call_id: str) -> list[int]:
        """The indexes of the nearest few, best first. `call_id` is that of the last call that `sent` answers."""
        indexes = list(recorded)
        if len(indexes) == 1:
            return indexes
        for index in indexes:
            if index not in self._features:
                self._features[index] = self._features_of(recorded[index])
        mine, call = self._features_of(sent), self._mask([call_id] if call_id else [])

        def distance(index: int) -> tuple[bool, int, int]:
            other = self._features[index]
            shared = (mine.values & other.values).bit_count()
            # Among concurrent conversations, the right one is the one whose call this request answers.
            return not call & other.values, -shared, (mine.everything ^ other.everything).bit_count()

        ranked = nsmallest(_RANKED, indexes, key=distance)
        best, first = ranked[0], indexes[0]
        if distance(best)[:2] == distance(first)[:2] and not self._is_clearly_nearer(mine, best, first):
            return [first, *(index for index in ranked if index != first)]
        return ranked

    def _is_clearly_nearer(self, sent: _Features, best: int, first: int) -> bool:
        """A request that was reworded altogether is near to nothing, and its turn is then the better guide."""

        def support(index: int, rival: int) -> float:
            one, other = self._features[index], self._features[rival]
            own = one.everything & ~other.everything & ~one.values
            return (sent.everything & own).bit_count() / own.bit_count() if own else _ENOUGH

        return support(best, first) >= _ENOUGH and support(best, first) > support(first, best)

    def _features_of(self, request: Any) -> _Features:
        if not isinstance(request, dict):
            return self._walk(0, request)
        whole = _Features(0, 0)
        for key, value in request.items():
            place = self._bit((0, "/", key))
            whole = whole.plus(self._of_list(place, value) if isinstance(value, list) else self._walk(place, value))
        return whole

    def _of_list(self, place: int, items: list[Any]) -> _Features:
        """A normalised history has the very object of an earlier one only where all before it is the same too."""
        known = len(items)
        while known and (place, id(items[known - 1])) not in self._up_to:
            known -= 1
        features = self._up_to[place, id(items[known - 1])][1] if known else _Features(0, 0)
        for index in range(known, len(items)):
            features = features.plus(self._walk(self._bit((place, "/", index)), items[index]))
            # The last may be another one next time, as when a cache mark moves on.
            if index >= len(items) - _LAST_KEPT and isinstance(items[index], dict):
                self._up_to[place, id(items[index])] = items[index], features
        return features

    def _walk(self, start: int, whole: Any) -> _Features:
        values: list[Hashable] = []
        words = 0
        pending: list[tuple[int, Any]] = [(start, whole)]
        while pending:
            place, value = pending.pop()
            if isinstance(value, dict | list):
                members = value.items() if isinstance(value, dict) else enumerate(value)
                pending += [(self._bit((place, "/", key)), member) for key, member in members]
            else:
                # With its place and without, since an added message moves all that follow.
                values += [(place, value), value]
                words |= self._words_in(value) if isinstance(value, str) else 0
        mask = self._mask(values)
        return _Features(mask, mask | words)

    def _words_in(self, text: str) -> int:
        if text not in self._words:
            words = [] if is_encoded(text) else _WORD.findall(text)
            self._words[text] = self._mask([*zip(words), *pairwise(words)])
        return self._words[text]

    def _bit(self, feature: Hashable) -> int:
        return self._bits.setdefault(feature, len(self._bits))

    def _mask(self, features: Iterable[Hashable]) -> int:
        bits = list(map(self._bit, features))
        mask = bytearray(max(bits, default=0) // 8 + 1)
        for bit in bits:
            mask[bit >> 3] |= 1 << (bit & 7)
        return int.from_bytes(mask, "little")
