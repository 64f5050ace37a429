"""Gemini's contents and tools, which generateContent and the Live API share."""

from collections.abc import Iterator
from typing import Any

from wiretest.conversation import media
from wiretest.conversation.jsontext import as_object, as_text
from wiretest.conversation.parts import (
    Data,
    Media,
    Message,
    Part,
    Reasoning,
    Role,
    Text,
    Tool,
    ToolResult,
    ToolUse,
    Unknown,
)
from wiretest.wires.gemini.deltas import continues_call
from wiretest.wires.gemini.fields import each, field, spelling

_ROLES: dict[str, Role] = {
    "model": "assistant",
    "assistant": "assistant",
    "function": "tool",
    "tool": "tool",
    "system": "system",
}


def declarations(body: Any) -> Iterator[tuple[str, Any]]:
    for path, toolset in each(body, "tools"):
        yield from each(toolset, "functionDeclarations", path)


def read_declarations(body: Any) -> list[Tool]:
    return [
        Tool(path, as_text(field(tool, "name")), field(tool, "parametersJsonSchema") or field(tool, "parameters"))
        for path, tool in declarations(body)
    ]


def read_content(item: Any, path: str) -> Message:
    parts = read_parts(item, path)
    declared = as_text(field(item, "role")).lower()
    role = _ROLES.get(declared, "user")
    if not declared and any(type(part) is ToolUse for part in parts):
        role = "assistant"
    elif role == "assistant" and parts and all(type(part) is ToolResult for part in parts):
        # Some clients send results under the model's role. They still end the model's turn.
        role = "tool"
    return Message(path, role, parts, item)


def read_parts(content: Any, path: str) -> list[Part]:
    if field(content, "parts") is None:
        # More than a role, yet no parts: a message in another wire's shape.
        return [] if isinstance(content, dict) and content.keys() <= {"role", "parts"} else [Unknown(path, content)]
    return [part for part_path, raw in each(content, "parts", path) for part in _read_part(raw, part_path)]


def _read_part(raw: Any, path: str) -> list[Part]:
    signature = as_text(field(raw, "thoughtSignature"))
    call = field(raw, "functionCall")
    if isinstance(call, dict) and not continues_call(call):
        arguments = {} if call.get("args") is None else call["args"]
        call_id, name = as_text(call.get("id")), as_text(call.get("name"))
        return [ToolUse(path, call_id, name, arguments, signature=signature, raw=raw)]
    text = field(raw, "text")
    part: Part
    if isinstance(field(raw, "functionResponse"), dict):
        key = spelling(raw, "functionResponse")
        part = read_result(raw[key], f"{path}.{key}", path, raw)
    elif field(raw, "thought") is True:
        return [Reasoning(path, as_text(text), signature, raw=raw)]
    elif isinstance(text, str):
        part = Text(path, text)
    elif signature and len(raw) == 1:
        return [Reasoning(path, signature=signature, raw=raw)]
    else:
        part = _read_media(raw, path)
    return [part, Reasoning(path, signature=signature, raw=raw)] if signature else [part]


def read_result(result: dict[str, Any], inner_path: str, path: str, raw: Any) -> ToolResult:
    """Read a function's response. `raw` is the part at `path` that holds it."""
    response = result.get("response")
    content: list[Part] = [] if response is None else [Data(f"{inner_path}.response", response)]
    content += [_read_media(part, part_path) for part_path, part in each(result, "parts", inner_path)]
    return ToolResult(
        path,
        as_text(result.get("id")),
        as_text(result.get("name")),
        content,
        # Tools often return `"error": null` or `false` beside a good result.
        is_error=bool(as_object(response).get("error")),
        can_flag=True,
        raw=raw,
    )


def _read_media(raw: Any, path: str) -> Part:
    inline = field(raw, "inlineData")
    source = inline or field(raw, "fileData")
    media_type, name = as_text(field(source, "mimeType")), as_text(field(source, "displayName"))
    if media_type and isinstance(encoded := field(inline, "data"), str):
        return Media(path, media.kind_of(media_type), media_type, encoded=encoded, name=name, raw=raw)
    if not inline and (uri := as_text(field(source, "fileUri"))):
        return Media(path, media.kind_of(media_type), media_type, reference=uri, name=name, raw=raw)
    return Unknown(path, raw)
