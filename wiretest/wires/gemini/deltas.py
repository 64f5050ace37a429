"""Adds up the parts of a generateContent stream."""

import re
from typing import Any

from wiretest.conversation.jsontext import as_list, as_object, as_text
from wiretest.errors import MAX_NESTING
from wiretest.wires.gemini.fields import field

_JSON_PATH_STEP = re.compile(r"""\.([^.\[]+)|\['([^']*)'\]|\["([^"]*)"\]|\[(\d{1,9})\]""")


def assemble(pieces: list[Any]) -> list[Any]:
    """The parts that a stream adds up to: runs of text joined, and each call whole."""
    parts: list[Any] = []
    runs: dict[int, list[str]] = {}
    call_part: dict[str, Any] = {}
    open_paths: set[str] = set()
    for piece in pieces:
        call = field(piece, "functionCall")
        if isinstance(call, dict):
            if not continues_call(call):
                parts.append(call_part := piece)
                open_paths = set()
            elif signature := field(piece, "thoughtSignature"):
                call_part["thoughtSignature"] = signature
            for partial in as_list(field(call, "partialArgs")):
                _add_argument(as_object(field(call_part, "functionCall")), as_object(partial), open_paths)
        elif not isinstance(text := field(piece, "text"), str):
            parts.append(piece)
        elif len(parts) - 1 in runs and _continues_text(parts[-1], piece):
            runs[len(parts) - 1].append(text)
            parts[-1] |= piece
        elif text or field(piece, "thoughtSignature"):
            runs[len(parts)] = [text]
            parts.append(piece)
    for index, run in runs.items():
        parts[index]["text"] = "".join(run)
    return parts


def continues_call(call: dict[str, Any]) -> bool:
    """Whether this is a later piece of a call. Vertex streams the name, then arguments, then an empty call."""
    return not call.get("name") and call.get("args") is None


def _continues_text(part: dict[str, Any], piece: dict[str, Any]) -> bool:
    return bool(part.get("thought")) == bool(piece.get("thought")) and not field(part, "thoughtSignature")


def _add_argument(call: dict[str, Any], partial: dict[str, Any], open_paths: set[str]) -> None:
    """Set the value at a JSON path, or extend the string that an earlier piece left open there."""
    json_path = as_text(field(partial, "jsonPath"))
    steps = _JSON_PATH_STEP.findall(json_path)
    if not 0 < len(steps) < MAX_NESTING:
        return
    owner: Any = call
    key: str | int = "args"
    for *names, index in steps:
        shape = list if index else dict
        if not isinstance(_member(owner, key), shape):
            owner[key] = shape()
        owner = owner[key]
        # Elements arrive in order, so an index is never past the next free one.
        key = min(int(index), len(owner)) if index else "".join(names)
        if key == len(owner):
            owner.append(None)
    values = (field(partial, name) for name in ("stringValue", "numberValue", "boolValue"))
    value = next((value for value in values if value is not None), None)
    if json_path in open_paths:
        value = as_text(_member(owner, key)) + as_text(value)
    owner[key] = value
    (open_paths.add if field(partial, "willContinue") else open_paths.discard)(json_path)


def _member(owner: Any, key: str | int) -> Any:
    return owner.get(key) if isinstance(owner, dict) else owner[key]
