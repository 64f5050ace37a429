"""Tells a text block that was dropped from blocks that were joined, moved or reworded.

Stored files do not say what the tool returned. So a block counts as dropped only if there are fewer
blocks, and all the text that is left can be traced to the others. Only a spy can clear the client of that.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Any, NamedTuple

from wiretest.conversation import jsontext
from wiretest.conversation.parts import Data, Part, Text, ToolResult
from wiretest.conversation.words import words_of
from wiretest.errors import WiretestError

TWO_CAUSES = "either the client dropped text, or the tool itself now returns less"
_WORD = re.compile(r"\w+")
_WITH_DIGIT = re.compile(r"\w*\d\w*")
_MASKED = "<ignored>"
_HOLDERS = ("output", "error", "content")
"""Where adapters list a result's texts on a wire that takes JSON and has no text blocks."""


class SentText(NamedTuple):
    blocks: tuple[str, ...]
    around: tuple[Part, ...]
    """All parts in and beside the result, where a block may have gone."""

    @classmethod
    def of(cls, result: ToolResult, beside: Iterable[Part]) -> "SentText":
        return cls(tuple(block for part in result.content for block in _blocks(part)), (*result.content, *beside))


def _blocks(part: Part) -> list[str]:
    if not isinstance(part, Text | Data):
        return []
    value = part.value if isinstance(part, Data) else part.text
    if isinstance(value, str) and value.startswith(("[", "{")) and '"text"' in value:
        with suppress(WiretestError):
            value = jsontext.parse_exactly(value)
    return [*_listed(value, takes_strings=isinstance(part, Data))] or [" ".join(words_of(part))]


def _listed(value: Any, *, takes_strings: bool) -> Iterator[str]:
    """The text blocks that an adapter wrote out as JSON. Other lists are the tool's data, which may shrink."""
    pending = [value]
    while pending:
        match pending.pop():
            case {"type": "text", "text": str(text)}:
                yield text
            case dict(members):
                pending += [members[key] for key in _HOLDERS if key in members]
            case list(items) if takes_strings and all(isinstance(item, str) for item in items):
                yield from items
            case list(items):
                pending += reversed(items)


def wording(text: str) -> str:
    """Its words between spaces, so that `in` finds whole words whatever separated them."""
    return f" {' '.join(_WORD.findall(text.replace(_MASKED, ' ').casefold()))} "


def dropped_blocks(before: SentText, after: SentText, mask: Callable[[str], str]) -> list[int]:
    """The indexes of the earlier blocks of which nothing is sent now. `mask` blanks what the user ignores."""
    if before.blocks == after.blocks:
        return []
    old, new = (
        {index: words for index, block in enumerate(side.blocks) if (words := wording(mask(block))).strip()}
        for side in (before, after)
    )
    if not 0 < len(new) < len(old):
        return []
    kept, known = set(new.values()), set(old.values())
    untraced = "|".join(words for words in new.values() if words not in known)
    around = "|".join(wording(mask(text)) for part in after.around for text in words_of(part))
    missing = {}
    # The longest first, since a short block can be a phrase of a long one.
    for index, words in sorted(old.items(), key=lambda block: -len(block[1])):
        if words not in kept and words in untraced:
            untraced = untraced.replace(words, " | ", 1)
        elif words not in kept and words not in around:
            missing[index] = words
    # Blocks that are joined with nothing between them run into one word.
    glued = untraced.replace(" ", "")
    if any(both.replace(" ", "") in glued for both in _neighbours(old, missing)):
        return []
    counts = {index: _counted(words) for index, words in missing.items()}
    return _not_reworded(counts, [_counted(words) for words in untraced.split("|") if words.strip()])


def words_beyond(returned: Iterable[str], sent: SentText) -> Counter[str]:
    """The words that a tool returned more often than they were sent."""
    said = (text for part in sent.around for text in words_of(part))
    return _counted(wording(" ".join(returned))) - _counted(wording(" ".join(said)))


def is_made_of(block: str, words: Counter[str]) -> bool:
    own = _counted(wording(block))
    return 2 * (own & words).total() > own.total()


def _neighbours(blocks: dict[int, str], missing: dict[int, str]) -> Iterator[str]:
    return (blocks[one] + blocks[other] for one, other in pairwise(blocks) if one in missing or other in missing)


def _counted(words: str) -> Counter[str]:
    """Numbers and ids count as one word, since they differ between runs."""
    return Counter(_WITH_DIGIT.sub("0", words).split())


def _not_reworded(missing: dict[int, Counter[str]], untraced: list[Counter[str]]) -> list[int]:
    """The missing blocks for which no new text can stand."""
    added: Counter[str] = Counter()
    growth = 0
    for words in untraced:
        origin = next((index for index in sorted(missing) if _is_light_edit(missing[index], words)), None)
        if origin is None:
            return []
        was = missing.pop(origin)
        added += words - was
        growth += words.total() - was.total()
    return sorted(index for index, words in missing.items() if not words & added and 2 * growth < words.total())


def _is_light_edit(was: Counter[str], now: Counter[str]) -> bool:
    return 3 * (was & now).total() >= 2 * max(was.total(), now.total())
