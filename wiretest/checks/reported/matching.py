"""Pairs reported calls with those on the wire, and names what does not pair."""

from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any

from wiretest.checks.reported.claims import Claim, frozen
from wiretest.conversation.diagnostic import diagnostic, excerpt, subject, unquoted
from wiretest.conversation.differences import ABSENT, differences
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.jsontext import as_object, as_text
from wiretest.conversation.parts import ToolUse, Unknown
from wiretest.conversation.tool_calls import INFERRED, ToolCall
from wiretest.wires.blocks import decode_arguments
from wiretest.wires.conductor.tools import task_type_of

_SHOWN_DIFFERENCES = 4
_PROVIDER_RUN = ("_tool_use", "_call")
"""How the types end of blocks for tools that the provider runs, such as `server_tool_use` or `web_search_call`."""


@dataclass(eq=False)
class Asked:
    """A call on the wire."""

    call: ToolCall
    exchange: Exchange
    required: bool
    """False if a report may as well leave it out."""

    @cached_property
    def arguments(self) -> Any:
        """The call's arguments, or `None` if the wire does not show them."""
        given = decode_arguments(self.call.arguments)
        return None if self.call.kind == INFERRED else {} if given is None else given

    def headline(self, fault: str) -> str:
        name = unquoted(self.exchange, self.call.name)
        return f"{subject(name, self.exchange.wire, self.exchange.index)}: {fault}"


def asked_calls(calls: Sequence[ToolCall], exchanges: Sequence[Exchange]) -> list[Asked]:
    """Every call that a report may hold. `exchanges` are those on a wire, and not empty."""
    retries = _retries(calls, exchanges)
    by_model = {(call.id, call.name) for call in calls if call.made_in and not call.made_in.is_report}
    any_made = any(call.made_in for call in calls)

    def is_required(call: ToolCall) -> bool:
        if call.made_in is None:
            # History from before the run, unless the recording starts in the middle of it.
            return not any_made and _is_in_open_turn(call)
        # A Conductor server's own requests to the model can be in the run too.
        return (call.id, call.name) not in by_model if call.made_in.is_report else call.made_in not in retries

    def is_double(call: ToolCall) -> bool:
        again = retries.get(call.made_in) if call.made_in else None
        return any((use.name, use.arguments) == (call.name, call.arguments) for use in again or ())

    asked = [Asked(call, _seen_in(call) or exchanges[0], is_required(call)) for call in calls if not is_double(call)]
    asked += [Asked(call, exchange, False) for exchange in exchanges for call in _provider_run(exchange)]
    return sorted(asked, key=lambda one: not one.required)


def _retries(calls: Sequence[ToolCall], exchanges: Sequence[Exchange]) -> dict[Exchange, list[ToolUse]]:
    """Each request that was sent again while nothing came of its reply, with the calls that replace that reply's.

    There are none if both replies were whole and neither was taken up: that can as well be two runs.
    """
    steps = [step for exchange in exchanges for step in exchange.new_steps]
    taken_up = {call.made_in for call in calls if call.deliveries} | {step.source for step in steps}
    last_sent = {(exchange.request.url, exchange.request.digest): exchange for exchange in exchanges}
    return {
        exchange: last.reply.calls if last in taken_up or exchange.response.ending != "complete" else []
        for exchange in exchanges
        if exchange not in taken_up
        and (last := last_sent[exchange.request.url, exchange.request.digest]) is not exchange
    }


def _seen_in(call: ToolCall) -> Exchange | None:
    return call.made_in or (call.deliveries[0].exchange if call.deliveries else None)


def _is_in_open_turn(call: ToolCall) -> bool:
    """Whether the user has not spoken since, in the first request that carries the call's result."""
    if not call.deliveries:
        return False
    exchange, step = call.deliveries[0][:2]
    later = exchange.steps[exchange.steps.index(step) + 1 :]
    return all(one.results or not one.answer for one in later)


def _provider_run(exchange: Exchange) -> Iterator[ToolCall]:
    for block in (as_object(part.raw) for part in exchange.reply.parts if isinstance(part, Unknown)):
        if (kind := as_text(block.get("type"))).endswith(_PROVIDER_RUN):
            name = as_text(block.get("name")) or kind.removesuffix("_call")
            yield ToolCall(as_text(block.get("id")), name, None, exchange, kind=INFERRED)


_Key = Callable[[str | None, Hashable, str | None], tuple[Any, ...]]
"""Given a name, frozen arguments and an id, the evidence to pair by. With a `None` in it, it pairs with nothing."""


@dataclass
class Pairing:
    """Pairs by the best evidence first, in any order. Ids only help: frameworks replace them freely."""

    items: Sequence[Claim]
    asked: Sequence[Asked]
    pairs: dict[Claim, Asked] = field(default_factory=dict)
    repeats: dict[Claim, Claim] = field(default_factory=dict)

    def __post_init__(self) -> None:
        both: list[Claim | Asked] = [*self.items, *self.asked]
        self._frozen = {one: frozen(one.arguments) for one in both}
        self._pair_by(lambda name, arguments, id: (name, arguments, id))
        self._pair_by(lambda name, arguments, id: (name, arguments))
        self._pair_by(lambda name, arguments, id: (name, id))
        self._pair_by(lambda name, arguments, id: (id, arguments))
        self._pair_by(lambda name, arguments, id: (name,), blind=True)
        self._find_repeats()
        self._pair_by(lambda name, arguments, id: (name,))
        self._find_repeats()
        self._pair_by(lambda name, arguments, id: (id,))
        self._pair_by(lambda name, arguments, id: (arguments,))
        self._pair_each([item for item in self.unpaired if item.name or item.arguments], _looks_like)
        vague = [item for item in self.unpaired if item.name is None or item.arguments is None]
        self._pair_each(vague, lambda item, one: True)
        self._find_repeats()

    @property
    def unpaired(self) -> list[Claim]:
        return [item for item in self.items if item not in self.pairs and item not in self.repeats]

    @property
    def free(self) -> list[Asked]:
        taken = set(self.pairs.values())
        return [one for one in self.asked if one not in taken]

    def _pair_by(self, key: _Key, *, blind: bool = False) -> None:
        """Pair what is equal under the key. With `blind`, only where one side states no arguments."""
        waiting: dict[Hashable, deque[Asked]] = {}
        for one in self.free:
            waiting.setdefault(key(one.call.name, self._frozen[one], one.call.id or None), deque()).append(one)
        for item in self.unpaired:
            evidence = key(item.name, self._frozen[item], item.id)
            same = () if None in evidence else waiting.get(evidence, ())
            fits = (one for one in same if not blind or item.arguments is None or one.arguments is None)
            # A call that need not be reported explains only a report that agrees with it.
            if found := next((one for one in fits if one.required or _agrees(item, one)), None):
                self.pairs[item] = found
                waiting[evidence].remove(found)

    def _find_repeats(self) -> None:
        first = {(item.name, self._frozen[item]): item for item in reversed(self.pairs)}
        for item in self.unpaired:
            if item.name is not None and (earlier := first.get((item.name, self._frozen[item]))):
                self.repeats[item] = earlier

    def _pair_each(self, items: list[Claim], alike: Callable[[Claim, Asked], bool]) -> None:
        free = self.free
        for item in items:
            fits = (one for one in free if (one.required or item.name is None) and alike(item, one))
            if found := next(fits, None):
                self.pairs[item] = found
                free.remove(found)

    def faults(self, exchange: Exchange, label: str) -> Iterator[str]:
        """Describe what does not pair. `exchange` stands for the run, and `label` is `calls` or `events`."""
        for item, one in self.pairs.items():
            yield from _pair_faults(item, one)
        for item, earlier in self.repeats.items():
            yield diagnostic(
                self.pairs[earlier].headline(f"the call is repeated: {item.place} reports {earlier.place} again"),
                help="report each of the model's calls once, however often its tool is tried",
            )
        names = ", ".join(dict.fromkeys(one.call.name for one in self.asked if one.required))
        for item in self.unpaired:
            name = unquoted(exchange, item.name or "a call with no name")
            yield diagnostic(
                f"{name} ({exchange.wire}): the call is extra: {item.place} reports it, and the model never made it",
                said="" if item.arguments is None else excerpt(exchange, item.arguments),
                asked=unquoted(exchange, names) or "no tool",
                help="report only the calls that the model asked for",
            )
        for one in (one for one in self.free if one.required):
            yield diagnostic(
                one.headline(f"the call is missing from the reported {label}"),
                id=excerpt(one.exchange, one.call.id) if one.call.id else "",
                asked=excerpt(one.exchange, one.call.arguments),
                help="report every call, whatever its id looks like and whichever kind of tool runs it",
            )


def _same_arguments(item: Claim, one: Asked) -> bool:
    return item.arguments is None or one.arguments is None or frozen(item.arguments) == frozen(one.arguments)


def _agrees(item: Claim, one: Asked) -> bool:
    return item.name in (None, one.call.name) and _same_arguments(item, one)


def _looks_like(item: Claim, one: Asked) -> bool:
    """Whether the claim has the name but for its case, the task's type, or the model's arguments among others."""
    task_type = task_type_of(one.call.result) if one.call.result else ""
    if item.name and item.name.casefold() in (one.call.name.casefold(), task_type.casefold()):
        return True
    given, reported = as_object(one.arguments), as_object(item.arguments)
    return bool(given) and all(reported.get(key, ABSENT) == value for key, value in given.items())


def _pair_faults(item: Claim, one: Asked) -> Iterator[str]:
    if item.name not in (None, one.call.name):
        yield diagnostic(
            one.headline(f"the call is misnamed: {item.place} reports it as {excerpt(one.exchange, item.name)}"),
            help="report the name that the model used",
        )
    if not _same_arguments(item, one):
        changes = islice(differences(one.arguments, item.arguments), _SHOWN_DIFFERENCES)
        yield diagnostic(
            one.headline(f"the arguments are changed in {item.place}"),
            at=unquoted(one.exchange, ", ".join(change.path for change in changes)),
            asked=excerpt(one.exchange, one.arguments),
            said=excerpt(one.exchange, item.arguments),
            help="report the arguments as the model gave them, with nothing added or left out",
        )
