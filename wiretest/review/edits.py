"""Judges one difference between two JSON values: does it show a verdict, and is it like another?"""

import json
import re
from collections.abc import Hashable
from typing import Any

from wiretest.checks.text_blocks import wording
from wiretest.checks.verdict_lines import VerdictChange
from wiretest.conversation.differences import ABSENT, Difference, split_edit
from wiretest.conversation.jsontext import strings_in
from wiretest.conversation.outcomes import Item, Outcome
from wiretest.wires import WIRES

_HISTORY_KEYS = "|".join(wire.history_key for wire in WIRES.values())
_HISTORY_ITEM = re.compile(rf"\A(?:{_HISTORY_KEYS})\[\d+\]")
_TURN_PART = re.compile(rf"(?:{_HISTORY_KEYS}|argv)\[.*\]|stdin")
_LAST_KEY = re.compile(r"\.\w+\Z")
_KEYS_OF_ITEM = {
    Item.ERROR_FLAG: re.compile(r"\.(?:is_error|status|response\.\w+)\Z"),
    Item.NAME: re.compile(r"\.(?:tool_)?name\Z|\Acalls\["),
}


def likeness(difference: Difference) -> Hashable:
    """A key that is equal for one edit wherever in the history it is, and whatever text surrounds it."""
    path, before, after = difference
    shape = re.sub(r"\[\d+\]", "[]", _HISTORY_ITEM.sub("", path))
    if isinstance(before, str) and isinstance(after, str):
        opening, went, came, ending = split_edit(before, after)
        # A tool's text sits under other keys on each wire.
        is_in_text = _HISTORY_ITEM.match(path) and " " in opening + ending
        return "" if is_in_text else shape, went, came
    return shape, (_dump(before), _dump(after))


def showing(verdict: VerdictChange, differences: list[Difference]) -> list[Difference]:
    """The differences that say in JSON what the verdict says in words."""
    if keys := _KEYS_OF_ITEM.get(verdict.item):
        return [one for one in differences if keys.search(one.path)]
    if verdict.item == Item.RESULT:
        return [one for one in differences if _TURN_PART.fullmatch(one.path) and (ABSENT in one[1:] or "" in one[1:])]
    if verdict.texts:
        texts = [*map(wording, verdict.texts)]
        return [one for one in differences if _held(texts, one.before) - _held(texts, one.after)]
    if verdict.item == Item.TEXT:
        emptied = 1 if verdict.before == Outcome.NONE else 2
        return [one for one in differences if one[emptied] in (ABSENT, "", [], None) and "content" in one.path]
    mark = verdict.label or f'"{verdict.item}"'
    holding = [one for one in differences if any(mark in _dump(side) for side in one[1:])]
    # A block that took the place of another differs from it in every key.
    replaced = {one.path.removesuffix(".type") for one in differences if one.path.endswith(".type")}
    blocks = replaced & {_LAST_KEY.sub("", one.path) for one in holding}
    return [one for one in differences if one in holding or _LAST_KEY.sub("", one.path) in blocks]


def _held(texts: list[str], value: Any) -> set[str]:
    words = "|".join(wording(text) for _, text in strings_in(value))
    return {text for text in texts if text in words}


def _dump(value: Any) -> str:
    return "" if value is ABSENT else json.dumps(value, sort_keys=True)
