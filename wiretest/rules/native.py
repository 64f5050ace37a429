"""Small readings of the neutral view that several families of rules share."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from wiretest.conversation.exchange import Exchange
from wiretest.conversation.jsontext import as_object
from wiretest.conversation.parts import Message, Part, Reasoning, ToolResult, ToolUse, Unknown

_SCRUBBED = re.compile(r"[<\[{(][^\n]{0,80}[>\]})]|.{0,40}(redacted|filtered|scrubbed|omitted).{0,40}", re.IGNORECASE)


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
