"""Which steps a request may have: a lane is the steps of one conversation, and what was played of them."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from wiretest.conversation import jsontext
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.narration import narrated_result, sent_instead_of_calls
from wiretest.conversation.parts import Call, Message, Text, ToolResult, ToolUse
from wiretest.session.script.steps import Step
from wiretest.wires import WIRES

_MOST_OPEN = 64
"""Calls for structured output are never answered, and must not make a long run slow."""


class Planned(NamedTuple):
    number: int
    step: Step
    quirks: Sequence[str]


@dataclass(eq=False)
class Played:
    """A reply that was given."""

    exchange: Exchange
    quirks: frozenset[str]
    is_cut: bool = False
    cut_call: Call | None = None
    """The call in whose arguments it stopped."""
    answered_by: Exchange | None = None


@dataclass(eq=False)
class Lane:
    when: str
    steps: deque[Planned] = field(default_factory=deque)
    last: Played | None = None
    open: deque[Played] = field(default_factory=lambda: deque(maxlen=_MOST_OPEN))
    """The replies with calls that no whole reply has followed yet."""
    passed_over: list[Exchange] = field(default_factory=list)
    """The requests that came since the last step was played, and did not fit the next."""
    _members: set[Exchange] = field(default_factory=set)

    def note(self, played: Played, answered: Played | None, *, has_calls: bool) -> None:
        self.last, self.passed_over = played, []
        self._members.add(played.exchange)
        if answered and answered in self.open and not played.is_cut:
            self.open.remove(answered)
        if has_calls or played.is_cut:
            self.open.append(played)

    @property
    def awaited(self) -> Played | None:
        """The last reply, if the next step is for the request that answers its calls."""
        last = self.last
        if last is None or last not in self.open:
            return None
        return None if WIRES[last.exchange.wire or ""].forces_call(last.exchange.prompt) else last

    def is_for(self, exchange: Exchange) -> bool:
        """Whether the request's prompt holds the lane's text. That of a stateful request lies in an earlier one."""
        return exchange.steps[0].source in self._members or any(self.when in text for text in _prompt_texts(exchange))

    def admits(self, exchange: Exchange, *, has_side: bool) -> bool:
        """Whether a request that answers no call may have the next step.

        Agents drop calls at a handoff or when they start anew, so with no `side` to go to, a request that resembles
        the last one may have it.
        """
        if self.last is None:
            return True
        last = self.last.exchange
        same_tools, same_opening = last.tools == exchange.tools, _opening(last) == _opening(exchange)
        if last.conversation == exchange.conversation or (same_tools and same_opening):
            return True
        if not self.awaited:
            return same_tools or not has_side or starts_with_call(self.steps[0].step)
        is_alike = same_tools or same_opening or starts_with_call(self.steps[0].step)
        return is_alike and has_tools(exchange) and not has_side


def has_tools(exchange: Exchange) -> bool:
    return bool(exchange.prompt.tools or exchange.prompt.tools_hidden)


def starts_with_call(step: Step) -> bool:
    return bool(getattr(step, "calls", None))


def lanes_for(exchange: Exchange, lanes: Sequence[Lane]) -> list[Lane]:
    """The lanes to try, in order. A prompt that holds the texts of several is their parent's more likely."""
    named = sorted((lane for lane in lanes if lane.when and lane.is_for(exchange)), key=lambda lane: -len(lane.when))
    rest = [lane for lane in lanes if not lane.when]
    return [*named, *rest] if all(lane.when in named[0].when for lane in named) else [*rest, *named]


def answered_reply(exchange: Exchange, lanes: Sequence[Lane]) -> tuple[Lane, Played] | None:
    """The reply whose calls the request answers, however badly: a client that garbled them must still be judged."""
    waiting = [(lane, played) for lane in lanes for played in reversed(lane.open)]
    if not waiting:
        return None
    steps = exchange.new_steps
    sources = [step.source for step in reversed(steps) if step.source]
    for source in sources:
        if found := next((pair for pair in waiting if pair[1].exchange is source), None):
            return found
    parts = (part for step in steps if not step.source for one in step.said + step.answer for part in one.parts)
    ids = " ".join(part.id for part in parts if isinstance(part, ToolUse | ToolResult))
    for lane, played in waiting if ids else ():
        reply = played.exchange.reply
        if any(call.id and call.id in ids for call in [*reply.calls, *filter(None, [reply.cut_call])]):
            return lane, played
    return next((pair for pair in waiting if _goes_on_from(pair[1].exchange, exchange)), None)


def _goes_on_from(asked: Exchange, then: Exchange) -> bool:
    if told := sent_instead_of_calls(asked, then):
        # A request for a title can add its question to the same history.
        return asked.tools == then.tools or any(narrated_result(call, told) for call in asked.reply.calls)
    added = then.steps[len(asked.steps) :]
    if not added or any(step.source for step in added) or _opening(asked) != _opening(then):
        return False
    return asked.tools == then.tools or any(step.calls or step.results for step in added)


def _opening(exchange: Exchange) -> list[str]:
    """The user's first message."""
    first = next((message for message in exchange.prompt.messages if message.role == "user"), None)
    return list(_texts(first)) if first else []


def _prompt_texts(exchange: Exchange) -> Iterator[str]:
    yield from (text for _, text in jsontext.strings_in(exchange.prompt.instructions))
    for message in exchange.prompt.messages:
        if message.role in ("system", "user"):
            yield from _texts(message)


def _texts(message: Message) -> Iterator[str]:
    return (part.text for part in message.parts if type(part) is Text)
