"""A conversation as the blocks that a page draws."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, NamedTuple

from wiretest.checks.turn import moved_media, results_of_turn
from wiretest.conversation import media
from wiretest.conversation.exchange import Exchange, Step
from wiretest.conversation.jsontext import map_strings
from wiretest.conversation.outcomes import Outcome
from wiretest.conversation.parts import Data, Media, Part, Reasoning, Text, ToolResult, ToolUse, Unknown
from wiretest.conversation.tool_calls import Delivery
from wiretest.reports.news import Shown, new_parts, without_bytes
from wiretest.reports.pages.document import LABEL, Pictures
from wiretest.rules.media_support import UNSEEN, fate_in_result
from wiretest.rules.written_media import files_as_text


class Origin(NamedTuple):
    """The call whose tool returned a file that sits outside its result."""

    name: str
    id: str
    is_sure: bool
    """No wire says whose such a file is, so among several results it goes by order."""

    @property
    def note(self) -> str:
        return "returned by" if self.is_sure else "likely returned by"


@dataclass
class Block:
    kind: str
    """`text`, `media`, `call`, `result`, `reasoning` or `other`."""
    text: str = ""
    """For media, its label. For a call or a result, the call's arguments."""
    name: str = ""
    note: str = ""
    is_bad: bool = False
    content: "list[Block]" = field(default_factory=list)
    id: str = ""
    """Of the call."""
    origin: Origin | None = None


class DrawnTurn(NamedTuple):
    role: str
    blocks: list[Block]


class Drawer:
    def __init__(self, pictures: Pictures, exchange: Exchange | None = None) -> None:
        """Without an exchange, parts are a snapshot's, in which labels stand for media."""
        self._pictures = pictures
        self._exchange = exchange
        self._redact: Callable[[str], str] = exchange.redact if exchange else str

    def safe(self, text: str) -> str:
        return media.conceal(self._redact(text))

    def blocks(self, part: Part, call: ToolUse | None = None, *, in_result: bool = False) -> list[Block]:
        """Draw one part. `call` is the one that a result answers."""
        match part:
            case Text() | Data():
                return self._text(part.text) if part.text else []
            case Media():
                fate = fate_in_result(self._exchange, part) if self._exchange and in_result else ""
                is_bad = fate in UNSEEN
                return [Block("media", self._label(part), note=f"{fate} by this host" * is_bad, is_bad=is_bad)]
            case ToolUse():
                return [Block("call", self._json(part.arguments), self.safe(part.name), id=self.safe(part.id))]
            case ToolResult():
                content = [block for inner in part.content for block in self.blocks(inner, in_result=True)]
                flag = "error flag set" if part.is_error else "" if part.can_flag else Outcome.NO_FLAG
                arguments = self._json(call.arguments) if call and call.arguments else ""
                name = self.safe(call.name if call else part.name)
                return [Block("result", arguments, name, flag, part.is_error, content, self.safe(part.id))]
            case Reasoning():
                return [Block("reasoning", self.safe(part.text), note="signed" * bool(part.signature))]
            case Unknown():
                return [Block("other", self._json(part.raw))]

    def _text(self, text: str) -> list[Block]:
        for found in media.embedded_in(text):
            if found.data:
                self._pictures.add(found.data)
        shown = self.safe(text)
        labels = dict.fromkeys(label[0] for label in LABEL.finditer(shown) if "/" in label["type"])
        # A snapshot has only the labels, and so cannot tell an icon from a loss.
        is_bad = self._exchange is None or any(files_as_text(text, Step(), None))
        return [Block("text", shown), *(Block("media", label, note=Outcome.AS_TEXT, is_bad=is_bad) for label in labels)]

    def _label(self, part: Media) -> str:
        if part.data:
            return self._pictures.add(part.data)
        return part.encoded if part.encoded and LABEL.fullmatch(part.encoded) else self.safe(without_bytes(part))

    def _json(self, value: Any) -> str:
        shown = map_strings(value, self.safe)
        return shown if isinstance(shown, str) else json.dumps(shown, ensure_ascii=False, default=repr)


def exchange_turns(exchange: Exchange, shown: Shown, pictures: Pictures) -> list[DrawnTurn]:
    """What is new in the request, then the reply."""
    drawer = Drawer(pictures, exchange)
    drawn = []
    parts = [*new_parts(exchange, shown)]
    origins = dict(_origins(exchange, {step for _, part, step in parts if isinstance(part, Media)}, drawer))
    for role, part, step in parts:
        call = step.call_of.get(part) if isinstance(part, ToolResult) else None
        drawn += [(role, replace(block, origin=origins.get(part))) for block in drawer.blocks(part, call)]
    if exchange.wire and exchange.response.status >= 400:
        drawn.append(("provider", Block("other", drawer.safe(exchange.response.body.decode(errors="replace")))))
    return in_turns(drawn)


def _origins(exchange: Exchange, with_media: set[Step], drawer: Drawer) -> Iterator[tuple[Part, Origin]]:
    """Each moved file of these steps, with the call that the checks count it for."""
    steps = exchange.steps if with_media else []
    # A filler message can put a file one step after the last result.
    for step in (step for index, step in enumerate(steps) if with_media.intersection(steps[index : index + 2])):
        first = next((Delivery(exchange, step, call, result) for result, call in step.call_of.items()), None)
        answered = results_of_turn(first) if first else {}
        for result, call in answered.items():
            origin = Origin(drawer.safe(call.name), drawer.safe(result.id), len(answered) == 1)
            yield from ((moved, origin) for moved in moved_media(Delivery(exchange, step, call, result)))


def in_turns(drawn: list[tuple[str, Block]]) -> list[DrawnTurn]:
    groups = groupby(drawn, lambda one: "tool" if one[1].kind == "result" else one[0])
    return [DrawnTurn(role, [block for _, block in group]) for role, group in groups]
