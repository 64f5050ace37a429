"""Finds the objects that prose holds, written as JSON or as Python prints them.

The time is linear in the text. A parser that fails is never started again from its next brace, as
`raw_decode` in a loop would be: the search goes on from where it failed.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

_DEEPEST = 100
_OPENING = re.compile(r"""\{\s*+["'}]""")
_TOKEN = re.compile(
    r"""\s*+(?:(?P<mark>[{}\[\]:,])|(?P<string>"(?:[^"\\]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+')"""
    r"|(?P<word>true|false|null|True|False|None)|(?P<number>-?\d{1,400}+(?:\.\d++)?(?:[eE][+-]?\d++)?))",
    re.DOTALL | re.ASCII,
)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}|.)", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f"}
_WORDS = {"true": True, "false": False, "null": None, "none": None}
_CLOSERS: dict[type, str] = {dict: "}", list: "]"}


class FoundValue(NamedTuple):
    start: int
    end: int
    value: dict[str, Any]


def objects_in(text: str) -> Iterator[FoundValue]:
    """Each outermost object that is whole."""
    position = 0
    while opening := _OPENING.search(text, position):
        value, position = _read(text, opening.start())
        if value is not None:
            yield FoundValue(opening.start(), position, value)


def object_at(text: str, start: int) -> FoundValue | None:
    value, end = _read(text, start) if _OPENING.match(text, start) else (None, start)
    return None if value is None else FoundValue(start, end, value)


def nested_objects(value: Any) -> Iterator[dict[str, Any]]:
    """Every object within a value, outer ones first."""
    if isinstance(value, dict):
        yield value
    for member in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from nested_objects(member)


def _read(text: str, position: int) -> tuple[dict[str, Any] | None, int]:
    """The object and its end, or `None` and the place from which to search on."""
    stack: list[Any] = []
    key, expected, resume = "", "value", position + 1
    while token := _TOKEN.match(text, position):
        kind, position = token.lastgroup or "", token.end()
        piece = token[kind]
        if stack and piece == _CLOSERS[type(stack[-1])] and expected in (",", "key", "item"):
            closed, expected = stack.pop(), ","
            if not stack:
                return closed, position
        elif expected == "key" and kind == "string":
            key, expected = _unquote(piece), ":"
        elif piece == expected:
            expected = "value" if piece == ":" else "key" if type(stack[-1]) is dict else "item"
        elif expected in ("value", "item") and (kind != "mark" or piece in "{[") and len(stack) < _DEEPEST:
            value = _value(kind, piece)
            if expected == "item":
                stack[-1].append(value)
            elif stack:
                stack[-1][key] = value
            expected = "key" if piece == "{" else "item" if piece == "[" else ","
            if kind == "mark":
                stack.append(value)
        else:
            break
        # A stray quote in prose can swallow the brace that opens a real object.
        resume = token.start(kind) + 1
    return None, resume


def _value(kind: str, piece: str) -> Any:
    if kind == "string":
        return _unquote(piece)
    if kind == "word":
        return _WORDS[piece.lower()]
    if kind == "number":
        return int(piece) if piece.lstrip("-").isdigit() else float(piece)
    return {} if piece == "{" else []


def _unquote(piece: str) -> str:
    if "\\" not in piece:
        return piece[1:-1]
    text = _ESCAPE.sub(lambda m: chr(int(m[1][1:], 16)) if m[1][1:] else _ESCAPED.get(m[1], m[1]), piece[1:-1])
    # JSON writes a character beyond 16 bits as two halves.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
