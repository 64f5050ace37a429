"""What a recording or a snapshot says of each call, in one form, so that `losses` can compare either."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

from wiretest.checks.snapshot import NamedCall, named_calls
from wiretest.checks.text_blocks import SentText
from wiretest.checks.turn import call_rank, parts_beside
from wiretest.checks.verdict_lines import Observation, parse_lines, tool_of
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.jsontext import as_list, as_object, strings_in
from wiretest.conversation.outcomes import Item
from wiretest.conversation.parts import Part, Text, ToolResult
from wiretest.conversation.tool_calls import gather_tool_calls
from wiretest.wires import WIRES, wire_of_dialect

_STRUCTURE = re.compile(r"(?:type|Type|role|format|status|detail|name)\Z")
_BETWEEN_PHRASES = re.compile(r"(<\w+/[^<>]*>)|<[^<>]*>|\n|data:[\w/+.-]+;base64,")


@dataclass(eq=False)
class CallState:
    name: str
    """As the verdict lines have it, such as `screenshot #2`."""
    lines: list[Observation] = field(default_factory=list)
    # `None` where the file does not tell.
    arguments: Hashable = None
    opening: Hashable = None
    text: str | None = None
    sent: SentText | None = None
    number: str = ""
    """What a snapshot's messages call it, such as `<call 1>`, if it is of the last turn."""

    @property
    def tool(self) -> str:
        return tool_of(self.name)

    @property
    def is_answered(self) -> bool:
        return any(line.item != Item.RESULT for line in self.lines)

    @property
    def outcomes(self) -> Hashable:
        return tuple(line[1:] for line in self.lines)

    @property
    def files(self) -> Hashable:
        return frozenset(line.label for line in self.lines if "/" in line.label) or None


@dataclass
class State:
    calls: dict[str, list[CallState]]
    """By dialect."""
    offered: set[str] = field(default_factory=set)
    last_turn: Sequence[str] = ()
    """In a snapshot, the tools of the calls that the last request repeats."""

    @classmethod
    def of_exchanges(cls, exchanges: Sequence[Exchange]) -> "State":
        named = named_calls(gather_tool_calls(exchanges))
        calls = {dialect: [*map(_recorded, found)] for dialect, found in named.items()}
        return cls(calls, {tool.name for exchange in exchanges for tool in exchange.prompt.tools})

    @classmethod
    def of_snapshot(cls, content: dict[str, Any], dialect: str) -> "State":
        by_name: dict[str, CallState] = {}
        for line in parse_lines(as_list(content.get("verdicts"))):
            by_name.setdefault(line.call, CallState(line.call)).lines.append(line)
        calls = [*by_name.values()]
        numbered = {number: str(tool) for number, tool in as_object(content.get("calls")).items()}
        tools = [*numbered.values()]
        results, beside = _last_results(content, dialect)
        last = _last_turn(calls, tools, len(results))
        for call, number in zip(last, numbered, strict=False):
            call.number = number
        _set_text_and_rank(last, tools, content)
        _set_sent(last, results, beside)
        return cls({dialect: calls}, last_turn=tools)


def opening_of(exchange: Exchange) -> Hashable:
    """The text with which a request's conversation begins."""
    parts = (part for step in exchange.steps[:1] for message in step.answer for part in message.parts)
    return tuple(part.text for part in parts if isinstance(part, Text))


def phrases_in(texts: Iterable[str]) -> Iterator[str]:
    """The lines of text and the media labels."""
    return (phrase.strip() for text in texts for phrase in _BETWEEN_PHRASES.split(text) if phrase)


def texts_of_snapshot(content: dict[str, Any]) -> Iterator[str]:
    return (text for path, text in strings_in(as_list(content.get("messages"))) if not _STRUCTURE.search(path))


def _recorded(named: NamedCall) -> CallState:
    name, call, delivery = named
    state = CallState(name, [*named.lines()], arguments=call_rank(call)[1])
    if delivery:
        state.text, state.sent = delivery.result.text, SentText.of(delivery.result, parts_beside(delivery))
    if exchange := delivery.exchange if delivery else call.made_in:
        state.opening = opening_of(exchange)
    return state


def _last_results(content: dict[str, Any], dialect: str) -> tuple[list[ToolResult], list[Part]]:
    """The results that a snapshot holds, which are those of its last turn, and the parts beside them."""
    messages = [message for message in as_list(content.get("messages")) if isinstance(message, dict)]
    # A copy under another name does not say its wire.
    for wire in [WIRES[name]] if (name := wire_of_dialect(dialect)) else WIRES.values():
        parts = [part for message in messages for part in wire.read_message(message, "").parts]
        if results := [part for part in parts if isinstance(part, ToolResult)]:
            return results, [part for part in parts if not isinstance(part, ToolResult)]
    return [], []


def _last_turn(calls: list[CallState], tools: list[str], results: int) -> list[CallState]:
    """The calls to these tools that the last request repeats. A run can end on later ones, which get no result."""

    def fit(turn: list[CallState]) -> tuple[bool, bool]:
        return [call.tool for call in turn] == tools, sum(call.is_answered for call in turn) == results

    first = max((end for end, call in enumerate(calls, 1) if call.is_answered), default=min(len(tools), len(calls)))
    return max((calls[max(end - len(tools), 0) : end] for end in range(first, len(calls) + 1)), key=fit)


def _set_text_and_rank(calls: list[CallState], tools: list[str], content: dict[str, Any]) -> None:
    """A snapshot holds no arguments, but lists parallel calls in their order."""
    phrases = phrases_in(texts_of_snapshot(content))
    text = next((phrase for phrase in phrases if phrase and not phrase.startswith("<")), "")
    counts, ranks = Counter(tools), Counter[str]()
    for call in calls:
        call.text = text
        ranks[call.tool] += 1
        if counts[call.tool] > 1:
            call.arguments = (ranks[call.tool], counts[call.tool])


def _set_sent(calls: list[CallState], results: list[ToolResult], beside: list[Part]) -> None:
    numbered = {call.number: call for call in calls}
    # Where results have no ids, they are in the order of the calls.
    in_order = calls if len(calls) == len(results) else []
    for result, in_place in zip_longest(results, in_order):
        if call := numbered.get(result.id, in_place):
            call.sent = SentText.of(result, beside)
