"""Looks things up in a request's whole history without walking it, which each request of a long run would repeat."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Generic, TypeVar

from wiretest.conversation.differences import equal_items
from wiretest.conversation.exchange import Exchange, Step

Entry = TypeVar("Entry")
Found = Mapping[object, Sequence[Entry]]
"""The entries under each key, in the order of the history."""
Read = Callable[[Step, int, Found[Entry]], Iterable[tuple[object, Entry]]]
"""Gives a step's keys and entries, from the step, its position and what the steps before it gave."""


class StepIndex(Generic[Entry]):
    """Holds one history at a time. Requests share the steps that they repeat, so only the others are read."""

    def __init__(self, read: Read[Entry]) -> None:
        self._read = read
        self._steps: list[Step] = []
        self._keys: list[list[object]] = []
        self._found: dict[object, list[Entry]] = defaultdict(list)

    def of(self, exchange: Exchange) -> Found[Entry]:
        if (steps := exchange.steps) is not self._steps:
            kept, self._steps = equal_items(self._steps, steps), steps
            while len(self._keys) > kept:
                for key in self._keys.pop():
                    self._found[key].pop()
                    if not self._found[key]:
                        del self._found[key]
            for position, step in enumerate(steps[kept:], kept):
                entries = [*self._read(step, position, self._found)]
                self._keys.append([key for key, _ in entries])
                for key, entry in entries:
                    self._found[key].append(entry)
        return self._found
