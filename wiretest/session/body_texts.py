"""Edits the texts in a body: JSON, events in any framing, or plain text. A stream's deltas are read as one text."""

import base64
import re
from collections.abc import Callable, Hashable, Iterator
from typing import Any, NamedTuple

from wiretest.conversation import jsontext
from wiretest.conversation.media import decode_base64
from wiretest.conversation.spans import splice_across, spliced
from wiretest.conversation.variables import Span
from wiretest.wires.streams import after_aws_frames, is_aws_stream, join_aws_frame, split_aws_frames

Edit = Callable[[str], list[Span]]
"""Says which stretches of a text to replace, and with what."""

_EVENT = re.compile(rb"^((?:data: ?)?)(\{.*\})(?=\r?$)", re.MULTILINE)
_DELTAS = {"text", "content", "delta", "partial_json", "arguments", "input", "stringValue", "response", "refusal"}
_DELTAS |= {"thinking", "reasoning", "reasoning_content", "tool_plan"}
# These say which of a reply's texts a delta belongs to.
_MARKS = ("index", "output_index", "content_index", "summary_index", "contentBlockIndex", "thought", "jsonPath")
_ARGUMENTS = ("args", "arguments", "input", "json")
_STRUCTURE = re.compile(r"(?:type|role|object|model|^name|status|id|reason|signature|encrypted_content)\Z", re.I)


class _Place(NamedTuple):
    event: int
    holder: Any
    key: str | int


def with_texts_edited(body: bytes, edit: Edit, *, is_model: bool) -> bytes:
    """Give the edited body, in which each event that needed no edit keeps its bytes.

    With `is_model`, deltas are joined, and what gives the body its structure is left alone.
    """
    if is_aws_stream(body):
        return _edit_frames(body, edit)
    if isinstance(whole := jsontext.parse_exactly(body), dict | list):
        events = whole if is_model and isinstance(whole, list) else [whole]
        return jsontext.dump(whole) if _edit_events(events, edit, is_model) else body
    if len(parts := _EVENT.split(body)) > 1:
        events = [*map(jsontext.parse_exactly, parts[2::3])]
        for number in _edit_events(events, edit, is_model):
            parts[2 + 3 * number] = jsontext.dump(events[number])
        return b"".join(parts)
    try:
        text = body.decode()
    except UnicodeDecodeError:
        return body
    return spliced(text, edit(text)).encode()


def _edit_frames(body: bytes, edit: Edit) -> bytes:
    frames = list(split_aws_frames(body))
    outer = [jsontext.as_object(jsontext.parse_exactly(payload)) for _, payload in frames]
    # InvokeModel wraps each of the model's own events in base64.
    wrapped = [decode_base64(jsontext.as_text(one.get("bytes"))) for one in outer]
    events = [jsontext.parse_exactly(inner) if inner else one for one, inner in zip(outer, wrapped, strict=True)]
    rest = after_aws_frames(body, frames)
    changed = _edit_events(events, edit, is_model=True)
    for number in changed:
        if wrapped[number]:
            outer[number]["bytes"] = base64.b64encode(jsontext.dump(events[number])).decode()
        frames[number] = frames[number][0], jsontext.dump(outer[number])
    return b"".join(join_aws_frame(*frame) for frame in frames) + rest if changed else body


def _edit_events(events: list[Any], edit: Edit, is_model: bool) -> set[int]:
    """Edit them in place, and give the numbers of those that changed."""
    texts: dict[Hashable, list[_Place]] = {}
    changed = set()
    for number, event in enumerate(events):
        for holder, trail, is_data in _containers(event, is_data=not is_model):
            if is_data and isinstance(holder, dict) and _edit_keys(holder, edit):
                changed.add(number)
            for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
                if isinstance(value, str) and (is_data or not _STRUCTURE.search(str(key))):
                    text = (trail, key) if key in _DELTAS and not is_data else object()
                    texts.setdefault(text, []).append(_Place(number, holder, key))
    for places in texts.values():
        deltas = [place.holder[place.key] for place in places]
        for index in splice_across(deltas, edit("".join(deltas))):
            number, holder, key = places[index]
            holder[key] = deltas[index]
            changed.add(number)
    return changed


def _containers(event: Any, *, is_data: bool) -> Iterator[tuple[Any, Hashable, bool]]:
    """Give each object and list, with the way to it and whether it is part of a tool's own JSON."""
    kind = str(jsontext.as_object(event).get("type"))
    pending: list[tuple[Any, Hashable, bool]] = [(event, kind, is_data)] if isinstance(event, dict | list) else []
    while pending:
        holder, trail, is_data = pending.pop()
        if isinstance(holder, dict):
            trail = hash((trail, *(str(holder.get(mark)) for mark in _MARKS)))
        yield holder, trail, is_data
        members = holder.items() if isinstance(holder, dict) else enumerate(holder)
        pending += [
            (
                value,
                # An item that gives its index can stand anywhere in its list.
                trail if isinstance(key, int) and "index" in jsontext.as_object(value) else (trail, key),
                is_data or (key in _ARGUMENTS and isinstance(value, dict)),
            )
            for key, value in members
            if isinstance(value, dict | list)
        ]


def _edit_keys(holder: dict[str, Any], edit: Edit) -> bool:
    """Only a path is looked for in a key, since any other key is a name from a schema."""
    keys = [spliced(key, edit(key)) if "/" in key or "\\" in key else key for key in holder]
    if keys == [*holder]:
        return False
    renamed = dict(zip(keys, holder.values(), strict=True))
    holder.clear()
    holder.update(renamed)
    return True
