"""A conversation as the blocks that a page draws."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

from wiretest.conversation import media
from wiretest.conversation.exchange import Exchange, Step
from wiretest.conversation.jsontext import map_strings
from wiretest.conversation.outcomes import Outcome
from wiretest.conversation.parts import Data, Media, Part, Reasoning, Text, ToolResult, ToolUse, Unknown
from wiretest.reports.pages.document import LABEL, Pictures
from wiretest.reports.transcript import Shown, new_parts
from wiretest.rules.media_support import UNSEEN, fate_in_result
from wiretest.rules.written_media import files_as_text


@dataclass
class Block:
    kind: str
    """`text`, `media`, `call`, `result`, `reasoning` or `other`."""
    text: str = ""
    """For media, its label."""
    name: str = ""
    note: str = ""
    is_bad: bool = False
    content: "list[Block]" = field(default_factory=list)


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

    def blocks(self, part: Part, name: str = "", *, in_result: bool = False) -> list[Block]:
        """Draw one part. `name` is that of the call which a result answers."""
        match part:
            case Text() | Data():
                return self._text(part.text) if part.text else []
            case Media():
                fate = fate_in_result(self._exchange, part) if self._exchange and in_result else ""
                is_bad = fate in UNSEEN
                return [Block("media", self._label(part), note=f"{fate} by this host" * is_bad, is_bad=is_bad)]
            case ToolUse():
                return [Block("call", self._json(part.arguments), self.safe(part.name))]
            case ToolResult():
                content = [block for inner in part.content for block in self.blocks(inner, in_result=True)]
                flag = "error flag set" if part.is_error else "" if part.can_flag else Outcome.NO_FLAG
                return [Block("result", "", self.safe(name or part.name), flag, part.is_error, content)]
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
        if part.encoded is not None:
            return part.encoded if LABEL.fullmatch(part.encoded) else f"{part.kind} that is not base64"
        return f"{part.kind} at {self.safe((part.reference or 'no address').partition('?')[0])}"

    def _json(self, value: Any) -> str:
        shown = map_strings(value, self.safe)
        return shown if isinstance(shown, str) else json.dumps(shown, ensure_ascii=False, default=repr)


def exchange_turns(exchange: Exchange, shown: Shown, pictures: Pictures) -> list[DrawnTurn]:
    """What is new in the request, then the reply."""
    drawer = Drawer(pictures, exchange)
    drawn = []
    for role, part, step in new_parts(exchange, shown):
        call = step.call_of.get(part) if isinstance(part, ToolResult) else None
        drawn += [(role, block) for block in drawer.blocks(part, call.name if call else "")]
    if exchange.wire and exchange.response.status >= 400:
        drawn.append(("provider", Block("other", drawer.safe(exchange.response.body.decode(errors="replace")))))
    return in_turns(drawn)


def in_turns(drawn: list[tuple[str, Block]]) -> list[DrawnTurn]:
    groups = groupby(drawn, lambda one: "tool" if one[1].kind == "result" else one[0])
    return [DrawnTurn(role, [block for _, block in group]) for role, group in groups]
