"""How two JSON values differ, by path."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import compress, count
from operator import is_not, ne
from typing import Any, NamedTuple

from wiretest.conversation.jsontext import child_path

ABSENT = object()
_WORDS = re.compile(r"<[^<>]*>|\w+|.", re.DOTALL)


class Difference(NamedTuple):
    path: str
    before: Any
    """`ABSENT` if the value was added."""
    after: Any
    """`ABSENT` if the value was removed."""


def differences(before: Any, after: Any, path: str = "", *, has_bools: bool = True) -> Iterator[Difference]:
    """`True == 1`, so only values without bools can be passed over for being equal."""
    pending = [Difference(path, before, after)]
    while pending:
        path, before, after = difference = pending.pop()
        if isinstance(before, dict) and isinstance(after, dict):
            keys = reversed({**before, **after})
            pending += [Difference(child_path(path, k), before.get(k, ABSENT), after.get(k, ABSENT)) for k in keys]
        elif isinstance(before, list) and isinstance(after, list):
            pending += reversed(list(align(path, before, after, skips_equal=not has_bools)))
        elif before != after or isinstance(before, bool) != isinstance(after, bool):
            yield difference


def align(path: str, before: list[Any], after: list[Any], *, skips_equal: bool = False) -> Iterator[Difference]:
    """Pair the items of two lists, so that one removed item does not read as a change to all that follow."""
    spans = [(0, len(before), 0, len(after))]
    if len(before) != len(after):
        matcher = SequenceMatcher(None, [*map(_likeness, before)], [*map(_likeness, after)])
        spans = [opcode[1:] for opcode in matcher.get_opcodes()]
    for old, old_end, new, new_end in spans:
        both, most = sorted((old_end - old, new_end - new))
        paired = compress(count(), map(ne, before[old:old_end], after[new:new_end])) if skips_equal else range(both)
        for offset in (*paired, *range(both, most)):
            if new + offset >= new_end:
                yield Difference(f"{path}[{old + offset}]", before[old + offset], ABSENT)
            else:
                was = before[old + offset] if old + offset < old_end else ABSENT
                yield Difference(f"{path}[{new + offset}]", was, after[new + offset])


def same_objects(old: Sequence[Any], new: Sequence[Any]) -> int:
    """How many items at the start are the very same objects, as those of a resent history are."""
    return next(compress(count(), map(is_not, old, new)), min(len(old), len(new)))


def equal_items(old: Sequence[Any], new: Sequence[Any]) -> int:
    """How many items or characters at the start are equal."""
    if old == new[: len(old)]:  # The usual case, and by far the quickest to tell.
        return len(old)
    same = same_objects(old, new)
    return next(compress(count(same), map(ne, old[same:], new[same:])), min(len(old), len(new)))


def _likeness(item: Any) -> int:
    return hash(repr(sorted(item.items()) if isinstance(item, dict) else item))


def split_edit(before: str, after: str) -> tuple[str, str, str, str]:
    """The common start, what went, what came, and the common end, cut between words."""
    old, new = _WORDS.findall(before), _WORDS.findall(after)
    start = equal_items(old, new)
    end = equal_items(old[start:][::-1], new[start:][::-1])
    pieces = old[:start], old[start : len(old) - end], new[start : len(new) - end], old[len(old) - end :]
    opening, went, came, ending = map("".join, pieces)
    return opening, went, came, ending
