"""Reading, walking and writing the JSON that clients really send."""

import json
from collections.abc import Callable, Iterator
from typing import Any

import orjson

from wiretest.errors import MAX_NESTING, LimitError


def parse(text: bytes | str) -> Any:
    """The value of a JSON text, or `None` if it is not JSON."""
    try:
        value = orjson.loads(text)
    except orjson.JSONDecodeError:
        # Clients do send what orjson refuses: half a surrogate pair, NaN, a byte-order mark.
        return parse_exactly(text)
    if len(text) > 2 * MAX_NESTING:
        _check_nesting(value)
    return value


def parse_exactly(text: bytes | str) -> Any:
    """Like `parse`, but slower, and integers beyond 64 bits keep every digit."""
    try:
        value = json.loads(text)
    except ValueError:
        return None
    except RecursionError:
        raise _too_deep() from None
    _check_nesting(value)
    return value


def dump(value: Any) -> bytes:
    """Compact JSON. ASCII only, so that any string can be written."""
    return json.dumps(value, separators=(",", ":")).encode()


def child_path(path: str, key: str | int) -> str:
    if isinstance(key, int):
        return f"{path}[{key}]"
    if not key.isidentifier():
        return f"{path}[{json.dumps(key)}]"
    return f"{path}.{key}" if path else key


def is_within(location: str, path: str) -> bool:
    return not path or location == path or location.startswith((f"{path}.", f"{path}["))


def strings_in(value: Any, path: str = "") -> Iterator[tuple[str, str]]:
    """Each string within a JSON value, with its path, in document order."""
    pending = [(path, value)]
    while pending:
        path, value = pending.pop()
        if isinstance(value, str):
            yield path, value
        elif isinstance(value, dict):
            pending.extend((child_path(path, key), item) for key, item in reversed(value.items()))
        elif isinstance(value, list):
            pending.extend((f"{path}[{index}]", value[index]) for index in reversed(range(len(value))))


def map_strings(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of a JSON value with each string changed, keys too."""
    root = [value]
    pending: list[Any] = [root]
    while pending:
        container = pending.pop()
        for key, item in container.items() if isinstance(container, dict) else enumerate(container):
            if isinstance(item, str):
                container[key] = change(item)
            elif isinstance(item, dict | list):
                container[key] = {change(k): v for k, v in item.items()} if isinstance(item, dict) else list(item)
                pending.append(container[key])
    return root[0]


def as_object(value: Any) -> dict[str, Any]:
    """The value if it is an object, else an empty one. Readers thus pass over a field that a rule then reports."""
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def _check_nesting(value: Any) -> None:
    try:
        # orjson writes only values far shallower than the limit, and says so faster than a walk.
        orjson.dumps(value)
    except orjson.JSONEncodeError:
        level = [value]
        for _ in range(MAX_NESTING):
            members = (item.values() if isinstance(item, dict) else as_list(item) for item in level)
            level = [member for group in members for member in group if isinstance(member, dict | list)]
        if level:
            raise _too_deep() from None


def _too_deep() -> LimitError:
    return LimitError(f"JSON is nested deeper than the limit of {MAX_NESTING} levels; flatten the value")
