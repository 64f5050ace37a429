"""Small readings of the neutral view that several families of rules share."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from wiretest.conversation.exchange import Exchange, Prompt
from wiretest.conversation.jsontext import as_list, as_object
from wiretest.conversation.parts import Message, Part, Reasoning, Tool, ToolResult, ToolUse, Unknown

_SCRUBBED = re.compile(r"[<\[{(][^\n]{0,80}[>\]})]|.{0,40}(redacted|filtered|scrubbed|omitted).{0,40}", re.IGNORECASE)
_PATH_STEP = re.compile(r"(\w+)|\[(\d+)\]")


def declaration_of(tool: Tool, prompt: Prompt) -> dict[str, Any]:
    """A tool's own keys, which Chat Completions keeps one level down."""
    value: Any = prompt.raw
    for key, index in _PATH_STEP.findall(tool.path):
        value = as_object(value).get(key) if key else next(iter(as_list(value)[int(index) :]), None)
    return as_object(as_object(value).get("function", value))


def deepseek_thinks(prompt: Prompt) -> bool:
    """DeepSeek's models think unless they are told not to, apart from `deepseek-chat`."""
    asked = as_object(prompt.raw.get("thinking")).get("type")
    effort = prompt.raw.get("reasoning_effort") or as_object(prompt.raw.get("reasoning")).get("effort")
    return asked == "enabled" or (asked != "disabled" and effort != "none" and "chat" not in prompt.model.lower())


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
    return any(type(part) is kind for part in message.parts)


def contents_of(messages: Iterable[Message]) -> Iterator[Part]:
    """Every part, with each result replaced by what it holds."""
    for message in messages:
        for part in message.parts:
            yield from part.content if type(part) is ToolResult else (part,)
