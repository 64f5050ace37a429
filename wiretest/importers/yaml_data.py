"""YAML as plain data: mappings with text keys, lists, text, bytes, numbers, booleans and null.

This builds on the parser's events, not on a loader. No tag can construct an object, nesting cannot
overflow the C stack, and what aliases would expand to is counted before anything walks it.
"""

import re
from collections.abc import Callable
from typing import Any

import pybase64
import yaml

from wiretest.errors import MAX_BODY_BYTES, MAX_NESTING, LimitError, WiretestError

# Only what YAML 1.1 and 1.2 writers both mean as other than text. Each leaves unquoted some strings
# that the other would read as a date or a number: `2024-01-01`, `1:30`, `1e3`, `089`.
_CONSTANTS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    ".inf": float("inf"),
    "-.inf": float("-inf"),
    ".nan": float("nan"),
}
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,999})(\.[0-9]+(?:[eE][-+][0-9]+)?)?")
_TYPED_TAGS = (":int", ":float", ":bool", ":null", "/long")
# What a node weighs beside its text, so that a flood of empty lists meets the limit too.
_NODE_BYTES = 64
_Parser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def parse(text: str) -> Any:
    """The first document of the text."""
    try:
        try:
            return _build(_Parser(text).get_event)
        except yaml.scanner.ScannerError as error:
            if "Unicode character escape" not in str(error.problem):
                raise
            # libyaml refuses half a surrogate pair, which is a fault that recordings are checked for.
            return _build(yaml.BaseLoader(text).get_event)
    except yaml.MarkedYAMLError as error:
        # The error's own text quotes the file, which can hold a secret.
        line = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise WiretestError(f"its YAML is damaged{line} ({error.problem})") from None
    except yaml.reader.ReaderError as error:
        raise WiretestError(f"its YAML is damaged at position {error.position} ({error.reason})") from None
    except (ValueError, OverflowError):
        raise WiretestError("its YAML holds an escape that is no Unicode character") from None


def _build(next_event: Callable[[], Any]) -> Any:
    anchors: dict[str, tuple[Any, int]] = {}
    open_nodes: list[tuple[list[Any], bool, str | None, int]] = []
    items: list[Any] = []
    in_mapping = False
    size = aliased = 0
    while True:
        event = next_event()
        kind = type(event)
        if kind is yaml.ScalarEvent:
            anchor, start = event.anchor, size
            size += _NODE_BYTES + len(event.value)
            is_key = in_mapping and not len(items) % 2
            value = event.value if is_key and event.tag is None else _scalar(event)
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            if len(open_nodes) > MAX_NESTING:
                raise LimitError(f"its YAML is nested deeper than the limit of {MAX_NESTING} levels")
            open_nodes.append((items, in_mapping, event.anchor, size))
            items, in_mapping = [], kind is yaml.MappingStartEvent
            size += _NODE_BYTES
            continue
        elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
            value = _mapping(items) if in_mapping else items
            items, in_mapping, anchor, start = open_nodes.pop()
        elif kind is yaml.AliasEvent:
            if event.anchor not in anchors:
                raise WiretestError(f"the YAML alias at line {event.start_mark.line + 1} names no finished value")
            anchor, (value, weight) = None, anchors[event.anchor]
            size += weight
            aliased += weight
            if aliased > MAX_BODY_BYTES:
                raise LimitError(f"its YAML aliases expand past the limit of {MAX_BODY_BYTES // 2**20} MB")
        elif kind is yaml.DocumentEndEvent or kind is yaml.StreamEndEvent:
            return items[0] if items else None
        else:
            continue
        if anchor:
            anchors[anchor] = value, size - start
        items.append(value)


def _scalar(event: Any) -> Any:
    text, tag = event.value, event.tag
    if tag is None:
        if event.style:
            return text
    elif tag.endswith(("binary", "python/bytes")):
        try:
            return pybase64.b64decode("".join(text.split()), validate=True)
        except ValueError:
            raise WiretestError(f"the binary value at line {event.start_mark.line + 1} is not base64") from None
    elif not tag.endswith(_TYPED_TAGS):
        return text
    if number := _NUMBER.fullmatch(text):
        return float(text) if number[1] else int(text)
    return _CONSTANTS.get(text, text)


def _mapping(items: list[Any]) -> dict[str, Any]:
    mapping = {key if type(key) is str else _key(key): value for key, value in zip(items[::2], items[1::2])}  # noqa: B905
    merged = mapping.get("<<")
    sources = merged if isinstance(merged, list) else [merged]
    if merged and all(isinstance(source, dict) for source in sources):
        del mapping["<<"]
        return {key: value for source in (*reversed(sources), mapping) for key, value in source.items()}
    return mapping


def _key(key: Any) -> str:
    """Header names come as bytes, or from aiohttp as a tagged list that holds the name."""
    if isinstance(key, dict):
        key = key.get("args")
    if isinstance(key, list):
        key = key[0] if key else ""
    if isinstance(key, bytes):
        return key.decode(errors="replace")
    return "" if isinstance(key, dict | list) else str(key)
