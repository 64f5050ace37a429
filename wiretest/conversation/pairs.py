"""Pairs the items of two lists, from the surest evidence to the weakest."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

_Item = TypeVar("_Item")


def pair_up(
    old: Sequence[_Item], new: Sequence[_Item], keys: Iterable[Callable[[_Item], Hashable]]
) -> tuple[list[tuple[_Item, _Item]], list[_Item], list[_Item]]:
    """The pairs that are equal under one of the keys, then what is left of each side, in its order."""
    gone, came = dict(enumerate(old)), dict(enumerate(new))
    pairs = []
    for key in keys:
        waiting: dict[Hashable, deque[int]] = {}
        for index, item in came.items():
            waiting.setdefault(key(item), deque()).append(index)
        for index, item in list(gone.items()):
            if same := waiting.get(key(item)):
                pairs.append((gone.pop(index), came.pop(same.popleft())))
    return pairs, list(gone.values()), list(came.values())
