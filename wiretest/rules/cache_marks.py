"""Reads where a request to Claude or to Converse asks for its prefix to be cached."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from wiretest.conversation.exchange import Exchange
from wiretest.conversation.jsontext import as_list, as_object, as_text, child_path


def most_marks(exchange: Exchange) -> int:
    """An upper bound from the bytes, which spares most requests a walk over their whole history."""
    return sum(piece.count(b'"cache_control"') + piece.count(b'"cachePoint"') for piece in exchange.request.outline)


class Mark(NamedTuple):
    path: str
    lifetime: str
    position: int
    """How many blocks of the history end at it or before. 0 in the tools and the system prompt."""


class Marks(NamedTuple):
    placed: list[Mark]
    """Those on blocks, in the order of the prefix."""
    automatic: Mark | None
    """The request's own, which goes to the last block."""

    @property
    def on_last_block(self) -> Mark | None:
        """The mark that is already where the automatic one would go."""
        is_there = self.placed and self.automatic and self.placed[-1].position == self.automatic.position
        return self.placed[-1] if is_there else None

    @property
    def all(self) -> list[Mark]:
        return [*self.placed, *filter(None, [self.automatic])]


def marks_of(exchange: Exchange) -> Marks:
    body, placed, position = exchange.prompt.raw, [], 0
    tools = "toolConfig.tools" if "toolConfig" in body else "tools"
    for path, blocks in (tools, as_object(body.get("toolConfig", body)).get("tools")), ("system", body.get("system")):
        placed += [mark for at, block in enumerate(as_list(blocks)) for mark in _marks_on(block, f"{path}[{at}]", 0)]
    for index, message in enumerate(map(as_object, as_list(body.get("messages")))):
        position += isinstance(message.get("content"), str)
        for at, block in enumerate(as_list(message.get("content"))):
            position += "cachePoint" not in as_object(block)
            placed += _marks_on(block, f"messages[{index}].content[{at}]", position)
        placed += _own_mark(message, f"messages[{index}]", position)
    return Marks(placed, next(_own_mark(body, "", position), None))


def _marks_on(block: Any, path: str, position: int) -> Iterator[Mark]:
    for at, inner in enumerate(as_list(as_object(block).get("content"))):
        yield from _marks_on(inner, f"{path}.content[{at}]", position)
    yield from _own_mark(as_object(block), path, position)


def _own_mark(block: dict[str, Any], path: str, position: int) -> Iterator[Mark]:
    for key in ("cache_control", "cachePoint"):
        if mark := block.get(key):
            yield Mark(child_path(path, key), as_text(as_object(mark).get("ttl")) or "5m", position)
