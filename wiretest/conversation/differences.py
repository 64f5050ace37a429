"""How two JSON values differ, by path."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from os.path import commonprefix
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


def differences(before: Any, after: Any, path: str = "") -> Iterator[Difference]:
    pending = [Difference(path, before, after)]
    while pending:
        path, before, after = difference = pending.pop()
        if isinstance(before, dict) and isinstance(after, dict):
            keys = reversed({**before, **after})
            pending += [Difference(child_path(path, k), before.get(k, ABSENT), after.get(k, ABSENT)) for k in keys]
        elif isinstance(before, list) and isinstance(after, list):
            pending += reversed(list(align(path, before, after)))
        elif before != after or isinstance(before, bool) != isinstance(after, bool):
            yield difference


def align(path: str, before: list[Any], after: list[Any]) -> Iterator[Difference]:
    """Pair the items of two lists, so that one removed item does not read as a change to all that follow."""
    spans = [(0, len(before), 0, len(after))]
    if len(before) != len(after):
        matcher = SequenceMatcher(None, [*map(_likeness, before)], [*map(_likeness, after)])
        spans = [opcode[1:] for opcode in matcher.get_opcodes()]
    for old, old_end, new, new_end in spans:
        for offset in range(max(old_end - old, new_end - new)):
            if new + offset >= new_end:
                yield Difference(f"{path}[{old + offset}]", before[old + offset], ABSENT)
            else:
                was = before[old + offset] if old + offset < old_end else ABSENT
                yield Difference(f"{path}[{new + offset}]", was, after[new + offset])


def _likeness(item: Any) -> int:
    return hash(repr(sorted(item.items()) if isinstance(item, dict) else item))


def split_edit(before: str, after: str) -> tuple[str, str, str, str]:
    """The common start, what went, what came, and the common end, cut between words."""
    old, new = _WORDS.findall(before), _WORDS.findall(after)
    start = len(commonprefix([old, new]))  # noqa: RUF071 - these are not paths.
    end = len(commonprefix([old[start:][::-1], new[start:][::-1]]))  # noqa: RUF071
    pieces = old[:start], old[start : len(old) - end], new[start : len(new) - end], old[len(old) - end :]
    opening, went, came, ending = map("".join, pieces)
    return opening, went, came, ending
