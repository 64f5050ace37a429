"""Reads where a request to Claude or to Converse asks for its prefix to be cached."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from wiretest.conversation.exchange import Exchange, Step
from wiretest.conversation.jsontext import as_list, as_object, as_text, child_path
from wiretest.rules.step_index import Found, StepIndex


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
    return joined_marks(exchange, marks_before_history(exchange), StepIndex(marks_in).of(exchange))


def joined_marks(exchange: Exchange, before: list[Mark], history: Found[Mark]) -> Marks:
    own = next(_own_mark(exchange.prompt.raw, "", _end_of(history)), None)
    return Marks([*before, *history.get("marks", ())], own)


def marks_before_history(exchange: Exchange) -> list[Mark]:
    body, placed = exchange.prompt.raw, []
    tools = "toolConfig.tools" if "toolConfig" in body else "tools"
    for path, blocks in (tools, as_object(body.get("toolConfig", body)).get("tools")), ("system", body.get("system")):
        placed += [mark for at, block in enumerate(as_list(blocks)) for mark in _marks_on(block, f"{path}[{at}]", 0)]
    return placed


def marks_in(step: Step, _: int, before: Found[Mark]) -> Iterator[tuple[str, Mark]]:
    """The step's marks, and where it ends."""
    position = _end_of(before)
    for message in step.said + step.answer:
        item = as_object(message.raw) if message.path.startswith("messages") else {}
        position += isinstance(item.get("content"), str)
        for at, block in enumerate(as_list(item.get("content"))):
            position += "cachePoint" not in as_object(block)
            yield from (("marks", mark) for mark in _marks_on(block, f"{message.path}.content[{at}]", position))
        yield from (("marks", mark) for mark in _own_mark(item, message.path, position))
    yield "ends", Mark("", "", position)


def _end_of(history: Found[Mark]) -> int:
    return history["ends"][-1].position if "ends" in history else 0


def _marks_on(block: Any, path: str, position: int) -> Iterator[Mark]:
    for at, inner in enumerate(as_list(as_object(block).get("content"))):
        yield from _marks_on(inner, f"{path}.content[{at}]", position)
    yield from _own_mark(as_object(block), path, position)


def _own_mark(block: dict[str, Any], path: str, position: int) -> Iterator[Mark]:
    for key in ("cache_control", "cachePoint"):
        if mark := block.get(key):
            yield Mark(child_path(path, key), as_text(as_object(mark).get("ttl")) or "5m", position)
