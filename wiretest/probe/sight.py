"""What the model sees: the same small conversation, with and without a file in each place where one can sit.

A weak model's wrong answer proves nothing, so what it does not read back is judged by the prompt's token count.
"""

import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import get_args

from wiretest.conversation.http import Request
from wiretest.conversation.measurement import Fate, Position
from wiretest.conversation.parts import Call, ToolUse
from wiretest.probe.asker import Answer, Asker, Stop
from wiretest.probe.destination import Destination
from wiretest.probe.samples import PADDING, showing
from wiretest.wires.clients.base import File, Offer, Result

_TOOL = Offer("open_page", "Open a page of the shop.", {"type": "object", "properties": {"page": {"type": "string"}}})
_CALL = Call(_TOOL.name, {"page": "receipt"})
_CALL_ID = "call4page"
"""Mistral takes nine letters and digits, and nothing else."""
_QUESTION = "Open the receipt. What number does it show? Answer with the number only, and call no tool again."
_RESULT, _FAILURE = "The receipt is attached.", "The page did not finish loading. What there was of it is attached."
_MORE_WORDS = " It was opened in a new window, which was then closed again." * 5
_NOTHING = 16
"""A message of its own, or a placeholder, takes up to so many tokens."""
_SOMETHING = 32


@dataclass(frozen=True)
class Sight:
    kind: str
    place: Position
    outcome: Fate = "unknown"
    evidence: str = "it was not asked"


@dataclass(frozen=True)
class _Trial:
    kind: str
    place: Position
    answer: Answer
    is_read: bool = False
    gained: int | None = None
    """Tokens, against the conversation without the file."""
    counts_bytes: bool | None = None
    """Whether a longer file that looks the same takes more. `None` if that was not found out."""


def _places_on(destination: Destination) -> list[Sight]:
    """A failed result is a place of its own only where the wire has a flag."""
    client = destination.client
    places = [place for place in get_args(Position) if client.has_flag or place != "in-failed-result"]
    return [Sight(kind, place) for kind in client.kinds for place in places]


class SightProbe:
    def __init__(self, destination: Destination, max_tokens: int) -> None:
        self._destination, self._max_tokens = destination, max_tokens
        self._places = _places_on(destination)
        self._trials: list[_Trial] = []

    def most_requests(self) -> Iterator[Request]:
        """As many as `run` can send, and as large."""
        yield self.request(more=_MORE_WORDS)
        yield self.request()
        if self._destination.client.has_flag:
            yield self.request("in-failed-result")
        for one in self._places:
            yield from (self.request(one.place, _file(one, padded=padded)) for padded in (False, True))

    def request(self, place: Position = "in-result", file: File | None = None, more: str = "") -> Request:
        destination, failed = self._destination, place == "in-failed-result"
        client = destination.client(destination.model, [_TOOL], max_tokens=self._max_tokens)
        client.say(_QUESTION)
        client.invent(_CALL, _CALL_ID)
        # A made-up call on Gemini has no id.
        call = ToolUse("", "" if destination.wire == "gemini" else _CALL_ID, _CALL.name, _CALL.arguments)
        result = Result(call, (_FAILURE if failed else _RESULT) + more, [file] if file else [], failed)
        client.answer([result], in_result=place != "after-results")
        return client.request(destination.url, destination.key)

    def require_sound(self, asker: Asker) -> Answer:
        """A failure tells something about a request only while the server takes the plainest one."""
        if (answer := asker.ask(self.request())).outcome != "accepted":
            raise Stop(f"a small conversation with one call and its result got {answer.said}")
        return answer

    def run(self, asker: Asker) -> None:
        plain = self.require_sound(asker)
        longer = asker.ask(self.request(more=_MORE_WORDS))
        # Some servers report a count that never changes.
        counts = bool(plain.tokens and longer.tokens and longer.tokens - plain.tokens >= _SOMETHING)
        failed = asker.ask(self.request("in-failed-result")) if self._destination.client.has_flag else plain
        for one in self._places:
            control = failed if one.place == "in-failed-result" else plain
            if control.outcome == "accepted":
                self._trials.append(self._try(asker, one, control if counts else control._replace(tokens=None)))
            else:
                unasked = Answer("unknown", f"a failed result with no file got {control.said}")
                self._trials.append(_Trial(one.kind, one.place, unasked))

    def _try(self, asker: Asker, one: Sight, control: Answer) -> _Trial:
        answer = asker.ask(self.request(one.place, _file(one)))
        trial = _Trial(one.kind, one.place, answer)
        if answer.outcome != "accepted":
            self.require_sound(asker)
            return trial
        is_read = _number(one) in re.sub(r"(?<=\d)[ ,.](?=\d)", "", answer.text)
        if not (answer.tokens and control.tokens):
            return replace(trial, is_read=is_read)
        trial = replace(trial, is_read=is_read, gained=answer.tokens - control.tokens)
        if is_read or answer.tokens - control.tokens < _SOMETHING:
            return trial
        padded = asker.ask(self.request(one.place, _file(one, padded=True))).tokens
        return replace(trial, counts_bytes=padded - answer.tokens > PADDING // 10) if padded else trial

    def sights(self) -> list[Sight]:
        """One for each place, however far the run got."""
        judged = {(one.kind, one.place): Sight(one.kind, one.place, *self._judge(one)) for one in self._trials}
        return [judged.get((one.kind, one.place), one) for one in self._places]

    def _judge(self, trial: _Trial) -> tuple[Fate, str]:
        answer, gained = trial.answer, trial.gained
        others = [one for one in self._trials if one.kind == trial.kind and one is not trial]
        if answer.outcome != "accepted":
            return answer.outcome, answer.said
        tokens = "" if gained is None else f"{gained:+} tokens"
        if trial.is_read:
            return "seen", ", and ".join(filter(None, [tokens, "the model read the number"]))
        if gained is None:
            return "unknown", "the model did not read the number, and the server gives no token count to go by"
        if trial.counts_bytes:
            if any(one.is_read or one.counts_bytes is False for one in others):
                return "ignored", f"{tokens}, and more for a longer file that looks the same, so it goes as text"
            return "unknown", f"{tokens}, and more for a longer file that looks the same, so it may go as text"
        if trial.counts_bytes is False:
            return "seen", f"{tokens}, though the model did not read the number"
        if any(one.is_read and one.gained is not None and one.gained <= _NOTHING for one in others):
            return "unknown", "the model did not read the number, and the server's token count leaves files out"
        return "ignored" if abs(gained) <= _NOTHING else "unknown", f"{tokens}, and the model did not read the number"


def _number(one: Sight) -> str:
    """Another in each place, so that no cache can supply it."""
    return str(2100 + zlib.crc32(f"{one.kind} {one.place}".encode()) % 7800)


def _file(one: Sight, *, padded: bool = False) -> File:
    return showing(one.kind, _number(one), padded=padded)
