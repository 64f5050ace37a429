"""Pairs removed files with added ones, so that renaming a test hides no loss.

git's own measure will not do: most lines of any two snapshots are equal, and a loss can change half of one.
"""

import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple

from wiretest.checks.states import phrases_in, texts_of_snapshot
from wiretest.checks.verdict_lines import tool_of
from wiretest.conversation.pairs import pair_up
from wiretest.conversation.parts import Data, Text, ToolResult
from wiretest.review.versions import SnapshotVersion, Version

_WORD = re.compile(r"[^\W_]+")
_ALIKE = 0.5
_ALIKE_BY_NAME = 0.75


class _Traits(NamedTuple):
    version: Version
    family: Hashable
    """Files of different families are never one file."""
    base_name: str
    name_words: frozenset[str]
    tools: frozenset[str]
    content: frozenset[str]
    """What is particular to its test: tools, phrases and media."""
    words: frozenset[str]
    """Those of `content`, which outlast an edit to a phrase."""
    verdicts: Hashable


# From the surest evidence to the weakest.
_SAME: tuple[Callable[[_Traits], Hashable], ...] = (
    lambda traits: (traits.family, traits.base_name, traits.content),
    lambda traits: (traits.family, traits.content, traits.verdicts),
)


def find_renames(removed: Sequence[Version], added: Sequence[Version]) -> dict[Version, Version]:
    """For each added file that was there under another name, that earlier file."""
    if not (removed and added):
        return {}
    pairs, gone, new = pair_up([*map(_traits, removed)], [*map(_traits, added)], _SAME)
    renames = {after.version: before.version for before, after in pairs}
    scored = [(score, one.version, other.version) for one in gone for other in new if (score := _likeness(one, other))]
    taken = set()
    for _, before, after in sorted(scored, key=lambda candidate: -candidate[0]):
        if before not in taken and after not in renames:
            renames[after] = before
            taken.add(before)
    return renames


def _likeness(old: _Traits, new: _Traits) -> float:
    """Score how alike two files are. Zero if they are different tests."""
    if old.family != new.family or (old.tools.isdisjoint(new.tools) and old.tools | new.tools):
        return 0
    by_content = max(_overlap(old.content, new.content), _overlap(old.words, new.words))
    by_name = _overlap(old.name_words, new.name_words)
    is_moved = old.base_name == new.base_name
    return by_content + by_name + is_moved if is_moved or by_content >= _ALIKE or by_name >= _ALIKE_BY_NAME else 0


def _overlap(one: frozenset[str], other: frozenset[str]) -> float:
    return 2 * len(one & other) / (len(one) + len(other) or 1)


def _traits(version: Version) -> _Traits:
    lines = [line for lines in version.observations.values() for line in lines]
    tools = frozenset(tool_of(line.call) for line in lines)
    base_name = version.name.rpartition("/")[2]
    if isinstance(version, SnapshotVersion):
        family: Hashable = version.wire
    else:
        family = frozenset(exchange.wire for exchange in version.traffic.exchanges if exchange.wire)
    common = {"test", "json", *_WORD.findall(" ".join(version.observations))}
    content = frozenset({*tools, *phrases_in(_texts(version)), *(line.label for line in lines)} - {""})
    return _Traits(
        version,
        family,
        base_name,
        frozenset(_WORD.findall(base_name)) - common,
        tools,
        content,
        frozenset(word for phrase in content for word in ([phrase] if phrase[0] == "<" else _WORD.findall(phrase))),
        tuple(lines),
    )


def _texts(version: Version) -> Iterator[str]:
    if isinstance(version, SnapshotVersion):
        yield from texts_of_snapshot(version.content)
        return
    for exchange in version.traffic.exchanges:
        if not exchange.wire:
            yield exchange.request.path
        # All the tests of an agent share its system prompt.
        messages = (message for step in exchange.new_steps for message in step.answer if message.role != "system")
        parts = (part for message in messages for part in message.parts)
        yield from (part.text for part in parts if isinstance(part, Text | Data | ToolResult))
