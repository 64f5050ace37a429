"""What a rule is: one check over the neutral view, and a table of where it holds and on what evidence."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from wiretest.conversation.diagnostic import excerpt
from wiretest.conversation.exchange import Exchange, Step
from wiretest.conversation.outcomes import Item, Outcome
from wiretest.conversation.parts import Message, Tool, ToolResult, ToolUse
from wiretest.rules.decoded import Decoded
from wiretest.rules.examples import Example
from wiretest.rules.finding import Effect, Severity
from wiretest.rules.prefix_changes import Sequel
from wiretest.rules.step_index import Found, Read, StepIndex
from wiretest.rules.where import Target, Where

_Index = TypeVar("_Index")
Subject = type | tuple[type, str]
"""A type, or a type and a sign from `signs.py` that it must show."""
_NO_FILE = Decoded()
UNDECIDED = "a later step may put an old one at fault"
"""A check adds this to `Place.noted` to have the next request judged whole."""


@dataclass(frozen=True)
class Scope:
    where: Where
    grade: str
    """A: a recording, or the vendor's docs, types or source. B: several public reports. C: one, or inference."""
    source: str
    says: str = ""
    """A fragment of the provider's error."""
    effect: Effect = "rejected"
    unsettled: bool = False
    """The evidence is good, but the provider has also been seen to accept it."""
    repairable: bool = False
    """Gateways are known to repair the fault, so behind one it only warns."""
    terms: Any = None
    """What the check needs to know about this scope, such as a limit."""
    subjects: Sequence[Subject] = ()
    """Set where the terms are about other subjects than the rule's."""

    @property
    def severity(self) -> Severity:
        return "error" if self.grade in ("A", "B") and not self.unsettled else "warning"


class Fault(NamedTuple):
    """What a check reports. The judge adds what follows from the rule and the request."""

    location: str
    message: str
    sent: Any = None
    about: ToolUse | ToolResult | Tool | None = None
    """The call or result at fault, if that is not the part being checked or the result that holds it."""
    unsure: bool = False
    """Only warn, whatever the scope's evidence."""
    effect: Effect | None = None
    """Set where it differs from the scope's."""
    was: str = ""
    """What an earlier request had in place of `sent`."""
    scope: Scope | None = None
    """Set where the fault has other evidence than the scope that holds."""


@dataclass(slots=True)
class Place:
    """Where the subject in hand stands in its request. For a tool or the prompt, `step` and `message` are empty."""

    exchange: Exchange
    previous: Exchange | None
    """The run's last request to a model before this one."""
    sequel: Sequel | None
    """This request against the one that it follows in its conversation."""
    target: Target
    offered: set[str]
    """The name of each tool that this request or an earlier one offered."""
    noted: set[str]
    """Facts that a check keeps for the run's later requests."""
    step_indexes: dict[object, StepIndex[Any]]
    """Those that checks have asked for in this run."""
    step: Step
    message: Message
    has_new_fields: bool = True
    """The request has something outside its history that was not judged before."""
    position: int = 0
    """The index of `step` in the exchange's steps."""
    result: ToolResult | None = None
    """The result that holds the part, if one does."""
    text: str = ""
    """For `Text`, `Data` and `ToolResult`, what the model reads, worked out once for all rules."""
    file: Decoded = _NO_FILE
    """For `Media`, its bytes."""
    _indexes: dict[object, Any] = field(default_factory=dict)
    scope: Scope = field(init=False)
    """The row of the rule in hand that holds for this request."""

    def index(self, build: Callable[[Exchange], _Index], of: Exchange | None = None) -> _Index:
        """What `build` makes of this exchange or another, worked out once however many parts of the request ask."""
        if (key := (build, of)) not in self._indexes:
            self._indexes[key] = build(of or self.exchange)
        index: _Index = self._indexes[key]
        return index

    def history(self, read: Read[_Index], of: Exchange | None = None) -> Found[_Index]:
        """What `read` finds in the steps of this exchange or another. It holds until `read` is next asked for."""
        if read not in self.step_indexes:
            self.step_indexes[read] = StepIndex(read)
        return self.step_indexes[read].of(of or self.exchange)

    def shown(self, value: Any) -> str:
        """A recorded value, fit to go into a message."""
        return excerpt(self.exchange, value)

    def has_model_of(self, other: Exchange) -> bool:
        """Whether the other request went to the same model, on the same wire and host."""
        now = self.exchange
        return (other.wire, other.provider, other.prompt.model) == (now.wire, now.provider, now.prompt.model)

    @property
    def in_last_step(self) -> bool:
        return self.position == len(self.exchange.steps) - 1


Check = Callable[[Any, Place], Iterable[Fault]]


@dataclass(frozen=True)
class Rule:
    name: str
    help: str
    explanation: str
    scopes: Sequence[Scope]
    """The first that holds for a request decides. With none, the rule does not apply."""
    bad: Example
    good: Example
    subjects: Sequence[Subject]
    check: Check = field(repr=False)
    items: tuple[Item, ...] = ()
    """What its fault harms. A review lists a finding under a changed verdict on such an item, and not a second time."""
    excuses: Sequence[tuple[Item, Outcome]] = ()
    """The losses that are accepted in a new call where the rule is waived."""

    @property
    def summary(self) -> str:
        return self.explanation.partition("\n")[0]


def rule(
    name: str,
    *subjects: Subject,
    help: str,
    scopes: Sequence[Scope],
    bad: Example,
    good: Example,
    item: Item | tuple[Item, ...] = (),
    excuses: Sequence[tuple[Item, Outcome]] = (),
) -> Callable[[Check], Rule]:
    """Make a rule of a check, which is called for each new one of its `subjects`. Its docstring is the manual."""
    items = item if isinstance(item, tuple) else (item,)
    return lambda check: Rule(
        name, help, inspect.getdoc(check) or "", scopes, bad, good, subjects, check, items, excuses
    )
