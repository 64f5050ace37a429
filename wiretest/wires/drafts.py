"""A scripted reply that is not yet in any wire's shape."""

import random
import string
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeVar

from wiretest.conversation.parts import Call
from wiretest.wires.blocks import arguments_text
from wiretest.wires.streams import in_pieces

BYTES_PER_TOKEN = 4
SCRIPTED_ERROR = "A scripted error."

CutBy = Literal["connection", "end", "max_tokens", "error"]
Event = TypeVar("Event")


class Stops(NamedTuple):
    """A wire's words for why a reply ended."""

    end: str
    calls: str
    max_tokens: str
    refusal: str


_SYNONYMS = Stops(
    "stop end end_turn complete completed",
    "tool_calls tool_call tool_use requires_action",
    "length max_tokens max_output_tokens",
    "refusal content_filter content_filtered safety",
)


@dataclass(frozen=True)
class Draft:
    number: int
    """Tells a session's scripted replies apart, so that ids differ within a run and repeat between runs."""
    parts: Sequence[str | Call] = ()
    stop: str = ""
    input_tokens: int = 1
    quirks: frozenset[str] = frozenset()
    breaks_off: CutBy | None = None
    """How the stream goes on after the last part, which is then only half of itself."""

    @property
    def text(self) -> str:
        return "".join(part for part in self.parts if isinstance(part, str))

    @property
    def calls(self) -> list[Call]:
        return [part for part in self.parts if isinstance(part, Call)]

    @property
    def numbered(self) -> list[tuple[int, str | Call]]:
        """Each part, with how many of its kind came before it."""
        kinds = [isinstance(part, str) for part in self.parts]
        return [(kinds[:place].count(kinds[place]), part) for place, part in enumerate(self.parts)]

    @property
    def output_tokens(self) -> int:
        written = len(self.text) + sum(len(call.name) + len(arguments_text(call)) for call in self.calls)
        return max(1, written // BYTES_PER_TOKEN)

    @property
    def total_tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def stop_among(self, words: Stops) -> str:
        """Why the reply ends, in a wire's words. A reason that the wires do not share goes out as it is."""
        if not self.stop:
            return words.calls if self.calls and "finish-stop" not in self.quirks else words.end
        meant = (word for word, synonyms in zip(words, _SYNONYMS, strict=True) if self.stop.lower() in synonyms.split())
        return next(meant, self.stop)

    def argument_pieces(self, arguments: str) -> list[str]:
        """A call's arguments as the deltas of a stream."""
        if "done-only" in self.quirks:
            return []
        pieces = [arguments] if "whole-call" in self.quirks else in_pieces(arguments)
        return ["", *pieces] if "empty-arguments" in self.quirks else pieces

    def sent(self, events: Iterable[Event], is_delta: Callable[[Event], object], *error: Event) -> list[Event]:
        """The events that go out: all of them, or those up to the last delta and then, if so scripted, the `error`."""
        events = list(events)
        if self.breaks_off is None:
            return events
        last = max((index for index, event in enumerate(events) if is_delta(event)), default=0)
        return [*events[: last + 1], *(error if self.breaks_off == "error" else ())]

    def token(self, purpose: str | int, length: int) -> str:
        """Letters and digits for an id or a signature."""
        return "".join(
            random.Random(f"{self.number} {purpose}").choices(string.ascii_letters + string.digits, k=length)
        )
