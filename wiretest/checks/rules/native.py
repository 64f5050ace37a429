"""Small readings of the neutral view that several families of rules share."""

from collections.abc import Iterable, Iterator
from typing import Any

from wiretest.conversation.jsontext import as_object
from wiretest.conversation.parts import Message, Part, ToolResult


def fields_of(result: ToolResult) -> dict[str, Any]:
    """A result's own keys, which Converse keeps one level down."""
    block = as_object(result.raw)
    return as_object(block.get("toolResult", block))


def holds(message: Message, kind: type) -> bool:
    return any(type(part) is kind for part in message.parts)


def contents_of(messages: Iterable[Message]) -> Iterator[Part]:
    """Every part, with each result replaced by what it holds."""
    for message in messages:
        for part in message.parts:
            yield from part.content if type(part) is ToolResult else (part,)
