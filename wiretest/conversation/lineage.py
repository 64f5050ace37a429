"""Finds the earlier request that a request carries on, among interleaved conversations and side requests.

Call ids decide. Without them the model's own words do, so that a change in what the client wrote breaks no link.
"""

import json
import re
from collections.abc import Hashable, Iterable

from wiretest.conversation.exchange import Exchange, Step
from wiretest.conversation.jsontext import as_object, as_text
from wiretest.conversation.parts import Part, Text, ToolResult, ToolUse

_PUNCTUATION = re.compile(r"\W+")
_TURNS_BACK = 8
"""How many turns of its own making a client may add at once."""
_CANDIDATES = 32
"""How far back to look among equal keys, which keeps a long run of identical requests linear."""


class Lineage:
    def __init__(self) -> None:
        self._by_ending: dict[Hashable, list[Exchange]] = {}
        self._by_reply: dict[Hashable, list[Exchange]] = {}
        self._by_stored_id: dict[str, Exchange] = {}
        self._unread: list[Exchange] = []

    def add(self, exchange: Exchange) -> Exchange | None:
        """Take the run's next request, and give the one that it follows."""
        if not exchange.wire or exchange.is_report:
            return None
        if exchange.wire == "text":
            return getattr(exchange.prompt, "follows", None)
        stored = exchange.prompt.raw.get("conversation")
        stored_id = as_text(as_object(stored).get("id", stored))
        before = self._by_history(exchange) or exchange.steps[0].source or self._by_stored_id.get(stored_id)
        if stored_id:
            self._by_stored_id[stored_id] = exchange
        self._by_ending.setdefault(_ending(exchange.steps[-1]), []).append(exchange)
        self._unread.append(exchange)
        return before

    def _by_history(self, exchange: Exchange) -> Exchange | None:
        steps = exchange.steps
        # A client may leave out the model's last answer, and go on from the results before it.
        for other in reversed(self._ending_like(steps[-1]) if _ids(steps[-1]) else []):
            is_same_turn = other.steps[-1].source is steps[-1].source and len(other.steps) == len(steps)
            if is_same_turn and len(_answer(other.steps[-1])) < len(_answer(steps[-1])) and _opens_alike(other, steps):
                return other
        for position in range(len(steps) - 1, max(len(steps) - 1 - _TURNS_BACK, 0), -1):
            if found := steps[position].source or self._answered_with(exchange, position):
                return found
        return None

    def _answered_with(self, exchange: Exchange, position: int) -> Exchange | None:
        """The request that the model answered with the turn at this position."""
        self._index_replies()
        steps = exchange.steps
        said = _saying(part for message in steps[position].said for part in message.parts)
        same_ending = self._ending_like(steps[position - 1])
        same_reply = self._by_reply.get(said, [])[-_CANDIDATES:] if any(said) else []
        has_ids = bool(_ids(steps[position - 1]))
        fitting = [one for one in same_ending if has_ids or _may_be_from(said, one, exchange)]
        # Equal words alone prove little, since scripts repeat themselves.
        fitting += [one for one in same_reply if len(one.steps) == position and not _ids(one.steps[-1])]
        # Had a reply held these ids, it would be the turn's source.
        with_ids = any(call.id for call in steps[position].calls)
        return max(
            (one for one in fitting if not (with_ids and any(call.id for call in one.reply.calls))),
            key=lambda one: (
                (one in same_ending) + (one in same_reply),
                one.steps[-1].source is steps[position - 1].source,
                _opens_alike(one, steps),
                len(_answer(one.steps[-1])) == len(_answer(steps[position - 1])),
                _setting(one) == _setting(exchange),
                one.index,
            ),
            default=None,
        )

    def _ending_like(self, step: Step) -> list[Exchange]:
        alike = self._by_ending.get(_ending(step), [])[-_CANDIDATES:]
        return [one for one in alike if one.response.status < 400]

    def _index_replies(self) -> None:
        unread, self._unread = self._unread, []
        for exchange in unread:
            if exchange.response.status:
                self._by_reply.setdefault(_saying(exchange.reply.parts), []).append(exchange)
            else:
                self._unread.append(exchange)


def is_aside(before: Exchange, exchange: Exchange) -> bool:
    """Whether the request only shows the history to a model, as for a summary: it has new words, and no tools."""
    prompt = exchange.prompt
    return bool(before.prompt.tools) and not (prompt.tools or prompt.tools_hidden) and ends_in_words(exchange)


def ends_in_words(exchange: Exchange) -> bool:
    return any(type(part) is Text for part in _answer(exchange.steps[-1])[-1:])


def _answer(step: Step) -> list[Part]:
    return [part for message in step.answer if message.role != "system" for part in message.parts]


def _ids(step: Step) -> tuple[str, ...]:
    return tuple(sorted(result.id for result in step.results if result.id))


def _ending(step: Step) -> Hashable:
    """What a request that ends with this step is known by."""
    return _ids(step) or _words(step)


def _words(step: Step) -> tuple[str, ...]:
    return tuple(part.text for part in _answer(step) if isinstance(part, Text | ToolResult))


def _opens_alike(other: Exchange, steps: list[Step]) -> bool:
    return _words(other.steps[0]) == _words(steps[0])


def _setting(exchange: Exchange) -> object:
    """What tells apart agents that were asked the same and answered alike."""
    prompt = exchange.prompt
    return prompt.model, prompt.tools, prompt.instructions, [message.raw for message in prompt.messages[:1]]


def _saying(turn: Iterable[Part]) -> tuple[str, tuple[tuple[str, str], ...]]:
    """The model's words without spaces and punctuation, and its calls."""
    parts = [*turn]
    words = _PUNCTUATION.sub("", "".join(part.text for part in parts if type(part) is Text))
    return words, tuple((part.name, _sorted_json(part.arguments)) for part in parts if type(part) is ToolUse)


def _sorted_json(value: object) -> str:
    return json.dumps(value, sort_keys=True, default=repr)


def _may_be_from(said: tuple[str, tuple[tuple[str, str], ...]], exchange: Exchange, later: Exchange) -> bool:
    """Whether nothing in the reply speaks against it. Clients trim the model's words, and add to them."""
    words, calls = _saying(exchange.reply.parts)
    if calls and not said[1]:
        # Some clients repeat a call as text.
        return _setting(exchange) == _setting(later)
    if said[1]:
        return not (words or calls) or [name for name, _ in calls] == [name for name, _ in said[1]]
    return words in said[0] or said[0] in words
