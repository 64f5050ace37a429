"""Judges one difference between two JSON values: is it noise, does it show a verdict, and is it like another?"""

import json
import re
from collections.abc import Hashable
from typing import Any

from wiretest.checks.verdict_lines import VerdictChange
from wiretest.conversation.differences import ABSENT, Difference, split_edit
from wiretest.wires import WIRES

_ID = re.compile(
    r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
    r"|\b[a-z]{2,10}[_-](?=[A-Za-z]*\d)[A-Za-z0-9]{16,}\b"
    r"|(?<=//localhost:)\d+|(?<=//127\.0\.0\.1:)\d+"
)
_ID_OR_DATE = re.compile(
    # A date or a time, but not the one that ends the name of a model or of a version.
    r"(?<![\w-])\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?)?(?![\w-])"
    rf"|{_ID.pattern}"
)
_CLOCK_KEY = re.compile(r"(?:created|_at|timestamp)\Z")
_HISTORY_KEYS = "|".join(wire.history_key for wire in WIRES.values())
_HISTORY_ITEM = re.compile(rf"\A(?:{_HISTORY_KEYS})\[\d+\]")
_TURN_PART = re.compile(rf"(?:{_HISTORY_KEYS}|argv)\[.*\]|stdin")
_LAST_KEY = re.compile(r"\.\w+\Z")
_KEYS_OF_ITEM = {
    "error flag": re.compile(r"\.(?:is_error|status|response\.\w+)\Z"),
    "name": re.compile(r"\.(?:tool_)?name\Z|\Acalls\["),
}


def is_noise(difference: Difference, *, dates: bool) -> bool:
    """Whether only an id or a port is new, or with `dates` also a date."""
    path, before, after = difference
    if isinstance(before, str) and isinstance(after, str):
        noise = _ID_OR_DATE if dates else _ID
        return noise.sub("\0", before) == noise.sub("\0", after)
    return dates and bool(_CLOCK_KEY.search(path)) and type(before) is type(after) is int


def likeness(difference: Difference) -> Hashable:
    """Equal for one edit wherever in the history it is, and whatever text surrounds it."""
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
    if verdict.item == "result":
        return [one for one in differences if _TURN_PART.fullmatch(one.path) and (ABSENT in one[1:] or "" in one[1:])]
    if verdict.item == "text":
        emptied = 1 if verdict.before == "none" else 2
        return [one for one in differences if one[emptied] in (ABSENT, "", [], None) and "content" in one.path]
    mark = verdict.label or f'"{verdict.item}"'
    holding = [one for one in differences if any(mark in _dump(side) for side in one[1:])]
    # A block that took the place of another differs from it in every key.
    replaced = {one.path.removesuffix(".type") for one in differences if one.path.endswith(".type")}
    blocks = replaced & {_LAST_KEY.sub("", one.path) for one in holding}
    return [one for one in differences if one in holding or _LAST_KEY.sub("", one.path) in blocks]


def _dump(value: Any) -> str:
    return "" if value is ABSENT else json.dumps(value, sort_keys=True)
