"""Compares what the code under test says happened with what the wire shows."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from wiretest.checks.reported.claims import Claim, read_calls, read_events
from wiretest.checks.reported.matching import Asked, Pairing, asked_calls
from wiretest.conversation.diagnostic import diagnostic, excerpt, unquoted
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.tool_calls import ToolCall
from wiretest.wires.conductor import Execution

_EVENT_ORDER = "emit a tool_call and then a tool_result for each call, and last of all one done or error"


def check_reported(
    calls: Iterable[Any],
    events: Iterable[Any] | None,
    tool_calls: Sequence[ToolCall],
    exchanges: Sequence[Exchange],
    aliases: Mapping[str, str],
) -> list[str]:
    """A diagnostic for each fault in the report. Raises `WiretestError` for an item that cannot be read."""
    reported, happened = read_calls(calls), None if events is None else read_events(events)
    seen = [exchange for exchange in exchanges if exchange.wire and not exchange.superseded]
    if not seen:
        return [
            diagnostic(
                "nothing to check the report against: no request reached a model, and no execution was fetched",
                help="run the agent inside the test, on a real HTTP transport; "
                "for Conductor, `GET /api/workflow/{id}?includeTasks=true` must succeed",
            )
        ]
    called = {call.name for call in tool_calls}
    for claim in [*reported, *(happened or ())]:
        if claim.name and claim.name not in called:
            claim.name = aliases.get(claim.name, claim.name)
    asked = asked_calls(tool_calls, seen)
    faults = list(Pairing(reported, asked).faults(seen[-1], "calls"))
    return faults if happened is None else [*faults, *_Events(happened, asked, seen).faults()]


class _Events:
    def __init__(self, events: list[Claim], asked: list[Asked], exchanges: list[Exchange]) -> None:
        self._events = events
        self._last = exchanges[-1]
        self._executions = _outermost_executions(exchanges)
        self._pairing = Pairing([event for event in events if event.kind == "call"], asked)

    def faults(self) -> Iterator[str]:
        yield from self._pairing.faults(self._last, "events")
        yield from self._result_faults()
        yield from self._ending_faults()

    def _result_faults(self) -> Iterator[str]:
        pairs, waiting = self._pairing.pairs, list[Claim]()
        times_called = Counter(one.call.name for one in pairs.values())
        for event in self._events:
            if event.kind == "call":
                waiting.append(event)
            elif event.kind != "result":
                continue
            elif (call := self._call_of(event, waiting)) is None:
                name = unquoted(self._last, event.name or "a tool")
                fault = f"the result event is extra or repeated: no call event before {event.place} awaits it"
                yield diagnostic(f"{name} ({self._last.wire}): {fault}", help=_EVENT_ORDER)
            else:
                waiting.remove(call)
                if one := pairs.get(call):
                    is_sure = event.id == one.call.id or (event.name is not None and times_called[one.call.name] == 1)
                    yield from _compare_result(event, call, one, is_sure=is_sure)
        ended_badly = any(event.kind == "error" for event in self._events)
        for call in waiting:
            # A run that was stopped, or still goes on, has calls that never got a result.
            if (one := pairs.get(call)) and (one.call.result or not (ended_badly or one.exchange.is_report)):
                yield diagnostic(one.headline(f"the result event is missing after {call.place}"), help=_EVENT_ORDER)

    def _call_of(self, result: Claim, waiting: list[Claim]) -> Claim | None:
        def may_answer(call: Claim) -> bool:
            one = self._pairing.pairs.get(call)
            return None in (result.name, call.name) or result.name in (call.name, one and one.call.name)

        same_id = [call for call in waiting if result.id and call.id == result.id]
        return next(filter(may_answer, same_id or waiting), same_id[0] if same_id else None)

    def _ending_faults(self) -> Iterator[str]:
        endings = [event for event in self._events if event.kind in ("done", "error")]
        wanted = {execution.ending for execution in self._executions}
        statuses = sorted({execution.status for execution in self._executions})
        run = f"the run ({self._last.wire})"
        status = f", and the execution is {' and '.join(statuses)}" if statuses else ""
        if not endings:
            if None not in wanted:
                yield diagnostic(f"{run}: the last event, done or error, is missing{status}", help=_EVENT_ORDER)
            return
        ending = endings[0]
        if ending is not self._events[-1]:
            later = self._events[self._events.index(ending) + 1]
            fault = f"{later.place} comes after the {ending.kind} event at {ending.place}"
            yield diagnostic(f"{run}: {fault}", help=_EVENT_ORDER)
        if wanted and wanted.isdisjoint((None, ending.kind)):
            advice = "end with done if the execution completed, and with error if it did not"
            yield diagnostic(f"{run}: {ending.place} says {ending.kind}{status}", help=advice)


def _compare_result(event: Claim, call: Claim, one: Asked, *, is_sure: bool) -> Iterator[str]:
    """Check a result event's name and flag. `is_sure` is false where it could as well be another call's."""
    if event.name not in (None, call.name, one.call.name):
        fault = f"the result event is misnamed: {event.place} reports it as {excerpt(one.exchange, event.name)}"
        yield diagnostic(one.headline(fault), help="report the name that the model used")
    result = one.call.result
    if not is_sure or result is None or event.is_error in (None, result.is_error):
        return
    # A request without a flag proves no success: the client may have lost it, which `assert_survived` tells.
    if result.is_error or one.exchange.is_report:
        fault = "a success, and the tool failed" if result.is_error else "a failure, and the tool succeeded"
        yield diagnostic(one.headline(f"{event.place} reports {fault}"), help="set `is_error` by the last attempt")


def _outermost_executions(exchanges: list[Exchange]) -> list[Execution]:
    """The executions that no other one started, and that have a status."""
    executions = [exchange.prompt for exchange in exchanges if isinstance(exchange.prompt, Execution)]
    roots = [one for one in executions if not one.is_nested] or executions
    return [one for one in roots if one.status]
