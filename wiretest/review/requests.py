"""Lines up the requests of two recordings, with all that a new recording changes by itself masked.

A message is compared once, however many later requests repeat it.
"""

import json
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from wiretest.checks.states import opening_of
from wiretest.conversation import media
from wiretest.conversation.diagnostic import address, concealed
from wiretest.conversation.differences import ABSENT, Difference, align
from wiretest.conversation.exchange import Exchange, Step
from wiretest.conversation.http import Request
from wiretest.conversation.noise import mask_by_key, number_calls, with_calls_numbered, without_region
from wiretest.conversation.pairs import pair_up
from wiretest.conversation.parts import Data, Media, Message, Reasoning, Text, ToolUse
from wiretest.conversation.volatile import OMIT, Ignored, Volatile
from wiretest.secrets.scrubbing import Scrubber
from wiretest.session.normal_forms import Comparer
from wiretest.wires import WIRES
from wiretest.wires.conductor import Execution

HEADERS, RESPONSE = "headers", "response"
_Messages = list[tuple[str, Any]]
"""Each with its path."""


class RequestPair(NamedTuple):
    before: Exchange | None
    after: Exchange | None
    pieces: list[Difference]
    """Both states of the headers, the settings and each message, whether or not they differ."""


def compare_requests(before: Sequence[Exchange], after: Sequence[Exchange], ignore: Ignored) -> list[RequestPair]:
    # How often a run was polled is chance, and its last report holds all the others.
    before, after = ([one for one in side if not one.superseded] for side in (before, after))
    pairs = _pair(before, after)
    # If the model answered otherwise, the turns that repeat its answers differ through no doing of the client's.
    is_reworded = any(old and new and _wording(old) != _wording(new) for old, new in pairs)
    comparison = _Comparison(_Masker(before, ignore, is_reworded), _Masker(after, ignore, is_reworded), is_reworded)
    return [RequestPair(old, new, list(comparison.pieces(old, new))) for old, new in pairs]


class _Comparison:
    def __init__(self, before: "_Masker", after: "_Masker", is_reworded: bool) -> None:
        self._before, self._after = before, after
        self._is_reworded = is_reworded
        self._compared: set[tuple[Step | None, Step | None]] = set()

    def pieces(self, old: Exchange | None, new: Exchange | None) -> Iterator[Difference]:
        if old and new:
            yield Difference(HEADERS, self._before.headers(old), self._after.headers(new))
            yield Difference("", self._before.settings(old), self._after.settings(new))
            if not new.wire:
                yield Difference(RESPONSE, self._before.response(old), self._after.response(new))
            yield from self._histories(old, new)
        elif new:
            yield Difference("", ABSENT, self._after.settings(new))
            for step in new.new_steps:
                for turn in self._after.turns(new, step):
                    yield from _pair_messages([], turn)

    def _histories(self, old: Exchange, new: Exchange) -> Iterator[Difference]:
        before, after = self._before, self._after
        for was, now in zip_longest(old.steps, new.steps):
            if (was, now) in self._compared:
                continue
            self._compared.add((was, now))
            fold = self._is_reworded and before.is_echo(was) and after.is_echo(now) and not _echo_alike(was, now)
            for turn in zip(before.turns(old, was, fold), after.turns(new, now, fold), strict=True):
                yield from _pair_messages(*turn)


def _point(exchange: Exchange) -> Hashable:
    return (exchange.wire, len(exchange.tool_results)) if exchange.wire else without_region(address(exchange))


# Concurrent conversations can be recorded in any order, and a retry can come or go.
_PAIRINGS: tuple[Callable[[Exchange], Hashable], ...] = (
    lambda exchange: (exchange.request.digest, _point(exchange), exchange.response.status),
    lambda exchange: (opening_of(exchange), _point(exchange), exchange.response.status),
    lambda exchange: (_point(exchange), exchange.response.status),
    _point,
    lambda exchange: exchange.wire or exchange,
)


def _pair(before: Sequence[Exchange], after: Sequence[Exchange]) -> list[tuple[Exchange | None, Exchange | None]]:
    pairs, free, _ = pair_up(before, after, _PAIRINGS)
    earlier = {now: was for was, now in pairs}
    return [*((earlier.get(exchange), exchange) for exchange in after), *((exchange, None) for exchange in free)]


def _wording(exchange: Exchange) -> list[Any]:
    return [
        (type(part), part.arguments if isinstance(part, ToolUse) else part.text)
        for part in exchange.reply.parts
        if isinstance(part, Text | Data | Reasoning | ToolUse)
    ]


def _echo_alike(was: Step | None, now: Step | None) -> bool:
    return bool(was and now and was.source and now.source and _wording(was.source) == _wording(now.source))


def _pair_messages(old: _Messages, new: _Messages) -> Iterator[Difference]:
    for place, before, after in align("", [value for _, value in old], [value for _, value in new]):
        path = (old if after is ABSENT else new)[int(place[1:-1])][0]
        if isinstance(before, dict) and isinstance(after, dict) and before.get("role") != after.get("role"):
            yield from (Difference(path, before, ABSENT), Difference(path, ABSENT, after))
        else:
            yield Difference(path, before, after)


class _Masker:
    """Gives one recording's values in a form that is safe to show, and equal if only ids and wording differ."""

    def __init__(self, exchanges: Sequence[Exchange], ignore: Ignored, is_reworded: bool) -> None:
        self._ignore = ignore
        self._volatile = Volatile(ignore)
        self._scrubber = Scrubber()
        self._concealed: dict[str, str] = {}
        replies = (part for exchange in exchanges for part in exchange.reply.parts)
        self._models_words = {part.text for part in replies if isinstance(part, Text) and part.text and is_reworded}

    def headers(self, exchange: Exchange) -> dict[str, str]:
        headers = self._scrubber.request(exchange.request).headers
        return {name: value.partition("; boundary=")[0] for name, value in headers.items()}

    def response(self, exchange: Exchange) -> Any:
        """The masked response to other traffic, such as a page that a tool fetched."""
        return self._opaque(
            exchange, Request("GET", "", body=self._scrubber.response(exchange.response, exchange.request).body)
        )

    def settings(self, exchange: Exchange) -> Any:
        """The body without its messages."""
        request = self._scrubber.request(exchange.request)
        if not exchange.wire:
            return self._opaque(exchange, request)
        if isinstance(run := exchange.prompt, Execution):
            return {
                "status": self._text(exchange, run.status),
                "handoffs": [self._text(exchange, to) for to in run.handoffs],
            }
        history = WIRES[exchange.wire].history_key
        paths = {message.path for message in exchange.prompt.messages if not message.path.startswith(history)}
        volatile = Volatile([*self._ignore, history, *paths])
        body = self._rewrite(exchange, request.json, "", {}, volatile)
        # Some wires name the model in the URL.
        return {**body, "model": without_region(exchange.prompt.model)} if isinstance(body, dict) else body

    def is_echo(self, step: Step | None) -> bool:
        """Whether the model's turn repeats a reply of this recording, and is not history that the test wrote."""
        if step is None or step.calls:
            return step is None or step.source is not None
        texts = [part.text for message in step.said for part in message.parts if isinstance(part, Text)]
        return not texts or not self._models_words.isdisjoint(texts)

    def turns(self, exchange: Exchange, step: Step | None, fold: bool = False) -> tuple[_Messages, _Messages]:
        """The model's turn and the client's. `fold` keeps of the model's only the names that it called."""
        if step is None:
            return [], []
        names = number_calls(step.calls)
        parts = [part for message in step.answer for part in message.parts]
        parts += [part for result in step.results for part in result.content]
        for part in parts:
            if isinstance(part, Media) and part.encoded and part.data:
                self._concealed.setdefault(part.encoded, media.label(part.data))

        def masked(messages: list[Message]) -> _Messages:
            values = ((one.path, self._rewrite(exchange, one.raw, one.path, names, self._volatile)) for one in messages)
            return [(path, value) for path, value in values if value is not OMIT]

        if not (fold and step.said):
            return masked(step.said), masked(step.answer)
        calls = ", ".join(sorted(self._text(exchange, call.name) for call in step.calls))
        return [(step.said[0].path, f"<the model's turn{calls and ': '}{calls}>")], masked(step.answer)

    def _opaque(self, exchange: Exchange, request: Request) -> Any:
        normalised = json.dumps(
            Comparer(self._volatile, set).normalised(request, None), default=lambda truth: truth.value
        )
        return self._rewrite(exchange, json.loads(normalised), "", {}, Volatile())

    def _rewrite(self, exchange: Exchange, value: Any, path: str, ids: dict[str, str], volatile: Volatile) -> Any:
        wire = WIRES.get(exchange.wire or "")

        def mask(key: str, value: Any) -> Any:
            masked = wire and mask_by_key(wire, key, value, lambda one: ids.get(one, "<id>"), in_history=bool(path))
            if masked or not isinstance(value, str):
                return masked or value
            if value in self._models_words:
                return "<the model's words>"
            text = with_calls_numbered(self._text(exchange, value), ids)
            return volatile.mask(wire.mask_ids(text) if wire else text)

        return volatile.rewrite(value, path, mask, wire.payload_keys if wire else frozenset())

    def _text(self, exchange: Exchange, text: str) -> str:
        if text not in self._concealed:
            self._concealed[text] = concealed(exchange, text)
        return self._concealed[text]
