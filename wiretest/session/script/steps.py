"""The steps that users write, checked where they are written and not from within an SDK's transport."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import isfinite
from typing import get_args

from wiretest.conversation.exchange import Exchange
from wiretest.conversation.parts import Call
from wiretest.wires.drafts import SCRIPTED_ERROR, CutBy


@dataclass(frozen=True)
class ProviderError:
    """A script step that answers with an HTTP error, in the wire's own shape."""

    status: int
    message: str = SCRIPTED_ERROR

    def __post_init__(self) -> None:
        if not 400 <= self.status <= 599:
            raise ValueError(f"a ProviderError needs a status from 400 to 599, not {self.status}")


@dataclass(init=False)
class Reply:
    """A script step with text and calls in one turn.

    `stop` is the stop reason in any wire's word, such as `max_tokens`. `input_tokens` replaces the count that follows
    the request's size. `delay` is the seconds between a stream's events, or before a plain reply's body.
    """

    parts: list[str | Call]
    stop: str | None
    input_tokens: int | None
    delay: float

    def __init__(
        self,
        *parts: str | Call | Sequence[Call],
        stop: str | None = None,
        input_tokens: int | None = None,
        delay: float = 0,
    ) -> None:
        given = [one for part in parts for one in (part if isinstance(part, list | tuple) else [part])]
        self.parts = list(map(_checked_part, given))
        if not isinstance(stop, str | None):
            raise TypeError(f'`stop` is a stop reason such as "max_tokens", not {stop!r}')
        if input_tokens is not None and not (type(input_tokens) is int and input_tokens >= 0):
            raise ValueError(f"`input_tokens` is a whole number from 0, not {input_tokens!r}")
        if not (isinstance(delay, int | float) and isfinite(delay) and delay >= 0):
            raise ValueError(f"`delay` is a number of seconds from 0, not {delay!r}")
        self.stop, self.input_tokens, self.delay = stop, input_tokens, delay

    @property
    def calls(self) -> list[Call]:
        return [part for part in self.parts if isinstance(part, Call)]

    def __repr__(self) -> str:
        return repr(self.parts[0]) if len(self.parts) == 1 else f"Reply({', '.join(map(repr, self.parts))})"


@dataclass(frozen=True)
class Cut:
    """A script step whose reply stops midway through its last call's arguments, or through its text.

    `by` is `connection` (it drops), `end` (the stream just ends), `max_tokens`, or `error` (an error event after 200).
    """

    step: "ScriptStep"
    by: CutBy = "connection"

    def __post_init__(self) -> None:
        if self.by not in get_args(CutBy):
            raise ValueError(f"a Cut is by {', '.join(get_args(CutBy))}, not {self.by!r}")
        step = checked(self.step)
        if isinstance(step, ProviderError | Cut) or (isinstance(step, Reply) and not any(step.parts)):
            raise TypeError(f"a Cut needs a call or some text to cut, not {self.step!r}")


ScriptStep = Call | Sequence[Call] | str | Reply | Cut | ProviderError | Callable[[Exchange], "ScriptStep"]
Step = Reply | Cut | ProviderError | Callable[[Exchange], "ScriptStep"]


def checked(step: ScriptStep) -> Step:
    if isinstance(step, Reply | Cut | ProviderError) or (callable(step) and not isinstance(step, type)):
        return step
    is_list = isinstance(step, list | tuple) and step and all(isinstance(call, Call) for call in step)
    if isinstance(step, str | Call) or (is_list and isinstance(step, Sequence)):
        return Reply(step)
    forms = "a Call, a list of Calls, a string, a Reply, a Cut, a ProviderError, or a function that returns one"
    raise TypeError(f"a script step is {forms}, not {step!r}")


def _checked_part(part: object) -> str | Call:
    if not isinstance(part, str | Call):
        raise TypeError(f"a Reply is made of strings and Calls, not {part!r}")
    if isinstance(part, str) or part.arguments is None or isinstance(part.arguments, str):
        return part
    if not isinstance(part.arguments, Mapping):
        raise TypeError(f"the arguments of Call({part.name!r}) must be a mapping, not {type(part.arguments).__name__}")
    try:
        return Call(part.name, json.loads(json.dumps(dict(part.arguments))))
    except TypeError as error:
        raise TypeError(f"the arguments of Call({part.name!r}) must be JSON values: {error}") from None
