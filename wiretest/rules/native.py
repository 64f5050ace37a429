"""Small readings of the neutral view that several families of rules share."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from wiretest.conversation.exchange import Exchange, Prompt
from wiretest.conversation.jsontext import as_object
from wiretest.conversation.parts import Media, Message, Part, Reasoning, Text, Tool, ToolResult, ToolUse, Unknown

_SCRUBBED = re.compile(r"[<\[{(][^\n]{0,80}[>\]})]|.{0,40}(redacted|filtered|scrubbed|omitted).{0,40}", re.IGNORECASE)
_THINKS_UNASKED = re.compile(
    r"^deepseek-(reasoner|flash|pro|v[4-9])|^kimi-(k2\.[5-9]|k[3-9]|.*thinking)|^k[3-9]\b|^mimo-v2\.[5-9]"
)
_PATH_STEP = re.compile(r"(\w+)|\[(\d+)\]")


def declaration_of(tool: Tool, prompt: Prompt) -> dict[str, Any]:
    """A tool's own keys, which Chat Completions keeps one level down."""
    value: Any = prompt.raw
    try:
        for key in _keys_in(tool.path):
            value = value[key]
        declared = value.get("function", value)
    except (LookupError, TypeError, AttributeError):
        return {}  # On some wires a tool's path names no place in the body.
    return as_object(declared)


@lru_cache(maxsize=1024)
def _keys_in(path: str) -> list[str | int]:
    return [key or int(index) for key, index in _PATH_STEP.findall(path)]


def claude_fields(prompt: Prompt) -> dict[str, Any]:
    """Claude's own settings, which Converse keeps one level down."""
    return as_object(prompt.raw.get("additionalModelRequestFields", prompt.raw))


def thinks(prompt: Prompt) -> bool:
    """Whether thinking is on in the way that binds a request: Claude's with a budget, or others' by default."""
    fields, model = claude_fields(prompt), prompt.model.lower()
    asked = as_object(fields.get("thinking")).get("type")
    effort = fields.get("reasoning_effort") or as_object(fields.get("reasoning")).get("effort")
    if asked == "enabled" or fields.get("enable_thinking") is True:
        return True
    return asked != "disabled" and effort != "none" and bool(_THINKS_UNASKED.search(model))


def is_content(part: Part) -> bool:
    """Whether the model reads the part. Cache points and signatures do not count."""
    return type(part) in (Text, Media) or (type(part) is Unknown and "cachePoint" not in as_object(part.raw))


def fields_of(result: ToolResult) -> dict[str, Any]:
    """A result's own keys, which Converse keeps one level down."""
    block = as_object(result.raw)
    return as_object(block.get("toolResult", block))


def is_legacy(call: ToolUse) -> bool:
    """Whether the call is Chat's `function_call`, which has no id."""
    return call.path.endswith(".function_call")


def is_scrubbed(value: str) -> bool:
    """Whether this is what a recorder leaves where it took a value out."""
    return bool(_SCRUBBED.fullmatch(value))


def items_given(exchange: Exchange) -> set[str]:
    """The ids of the calls, reasoning and provider-run items in a Responses reply."""
    items = (part.raw for part in exchange.reply.parts if isinstance(part, ToolUse | Reasoning | Unknown))
    return {item_id for item in items if isinstance(item_id := as_object(item).get("id"), str)}


def holds(message: Message, kind: type) -> bool:
    return kind in map(type, message.parts)


def contents_of(messages: Iterable[Message]) -> list[Part]:
    """Every part, with each result replaced by what it holds."""
    parts: list[Part] = []
    for message in messages:
        for part in message.parts:
            parts += part.content if type(part) is ToolResult else (part,)
    return parts


def media_in(messages: Iterable[Message], kind: str = "") -> list[Media]:
    """The media blocks, within results or beside them."""
    return [part for part in contents_of(messages) if type(part) is Media and kind in ("", part.kind)]
