"""Reads JSON as protobuf does, and so Gemini's servers.

A key is camelCase or snake_case at any depth, null means absent, and one object can stand for a list.
Paths keep the spelling that was sent.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from wiretest.conversation import jsontext


def field(owner: Any, *keys: str) -> Any:
    """The value at the end of these keys, or `None`."""
    for key in keys:
        if not isinstance(owner, dict):
            return None
        owner = owner.get(spelling(owner, key))
    return owner


def each(owner: Any, key: str, path: str = "") -> Iterator[tuple[str, Any]]:
    """The path and the value of each member of a repeated field."""
    value = field(owner, key)
    if value is None:
        return
    path = jsontext.child_path(path, spelling(owner, key))
    if isinstance(value, list):
        yield from ((f"{path}[{index}]", member) for index, member in enumerate(value))
    else:
        yield path, value


def spelling(owner: dict[str, Any], key: str) -> str:
    return key if owner.get(key) is not None else snake_case(key)


@cache
def snake_case(key: str) -> str:
    return re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", key)
