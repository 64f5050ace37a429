"""Works out which run of a spied function answered which of the model's calls.

A function is not told which call it serves. So this goes by the call's id if the framework passed it
in, then by arguments and by when the function ran, and only then by order.
"""

import re
from bisect import bisect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from math import inf
from operator import attrgetter
from typing import Any

from wiretest.conversation import jsontext
from wiretest.conversation.tool_calls import ToolCall, names_meant
from wiretest.spy.returns import Returned, fields_of

_NAME_PARAMETERS = ("name", "tool_name", "tool")
_ARGUMENT_PARAMETERS = ("arguments", "args", "tool_args", "tool_input", "input")
_WHEN = attrgetter("requests_before")
_EVIDENCE = ({"id", "time"}, {"arguments", "time"}, {"arguments"}, {"time"})
"""The strongest first. A result may have been computed ahead, and a framework may change the arguments."""


@dataclass(eq=False)
class ToolRun:
    """One run of a spied function."""

    tool: str
    given: dict[str, Any]
    """What was passed, by parameter, less values that equal the default."""
    defaults: Mapping[str, Any]
    call_ids: set[str]
    requests_before: int
    thread: int
    is_nested: bool
    """Another spied function called it, so its result need not be for the model."""
    returned: Returned | None = None

    def dispatched(self) -> "ToolRun":
        """For a function such as MCP's `call_tool(name, arguments)`, the run of the tool that it names."""
        known = {**self.defaults, **self.given}
        name = next((known[key] for key in _NAME_PARAMETERS if isinstance(known.get(key), str)), None)
        arguments = next((known[key] or {} for key in _ARGUMENT_PARAMETERS if key in known), None)
        if name is None or not isinstance(arguments, Mapping):
            return self
        return replace(self, tool=name, given=dict(arguments), defaults={})


Misfit = Callable[[ToolCall, ToolRun], tuple[int, int]]
"""How badly a run's return fits a call's result. It settles only what nothing else can."""


def as_called(runs: Sequence[ToolRun], calls: Sequence[ToolCall]) -> list[ToolRun]:
    """Replace each run of a dispatcher, which the model never calls, with a run of the tool that it names."""
    called = set(_owners({run.tool for run in runs}, {call.name for call in calls}).values())
    return [run if run.tool in called else run.dispatched() for run in runs]


def pair_runs(runs: Sequence[ToolRun], calls: Sequence[ToolCall], misfit: Misfit) -> dict[ToolCall, ToolRun]:
    owners = _owners({run.tool for run in runs}, {call.name for call in calls})
    free: dict[str | None, list[ToolRun]] = {}
    for run in in_time(runs):
        # A function that was registered under quite another name can answer any call that no spy claims.
        free.setdefault(run.tool if run.tool in owners.values() else None, []).append(run)
    pairs: dict[ToolCall, ToolRun] = {}
    for evidence in _EVIDENCE:
        by_id, by_arguments, by_time = "id" in evidence, "arguments" in evidence, "time" in evidence
        for twins in _twins([call for call in calls if call not in pairs], evidence):
            call, owner = twins[0], owners.get(twins[0].name)
            if owner is None and not (by_id or (by_arguments and by_time)):
                continue
            left = free.get(owner, [])
            fitting = [
                run
                for run in (ran_for(twins, left) if by_time else left)
                if (not by_id or call.id in run.call_ids) and (not by_arguments or takes(run, call.arguments))
            ]
            if by_arguments and isinstance(call.arguments, Mapping):
                # A call that leaves an argument out also agrees with a run that was given it.
                surplus = {run: len(run.given.keys() - call.arguments.keys()) for run in fitting}
                least = min(surplus.values(), default=0)
                fitting = [run for run in fitting if surplus[run] == least]
            for twin, run in _assign(twins, fitting, misfit):
                pairs[twin] = run
                left.remove(run)
    return pairs


def takes(run: ToolRun, arguments: Any) -> bool:
    """Whether the function got the model's arguments: one by one, or as a single dict, object or JSON text."""
    return _agrees(arguments, {**run.defaults, **run.given}) or any(
        _agrees(arguments, value) for value in run.given.values()
    )


def _owners(spied: set[str], called: set[str]) -> dict[str, str]:
    """The spied tool that is most likely behind each name on the wire."""
    owners = {name: name for name in called & spied}
    for name in called - spied:
        if within := [tool for tool in spied - called if _is_part_of(tool, name)]:
            owners[name] = max(within, key=lambda tool: (len(tool), tool))
    return owners


def _is_part_of(tool: str, name: str) -> bool:
    """Hosts may also change a name's case, or put a server or a hash after it.

    A script must not guess so much, as it would call the wrong tool. Here a run must still fit the call.
    """
    starts = [name[: end.start()].lower() for end in re.finditer(r"[\W_]|\Z", name)]
    return bool(names_meant(tool.strip("_").lower(), starts))


def _twins(calls: Sequence[ToolCall], evidence: set[str]) -> list[list[ToolCall]]:
    """Calls of one turn that this evidence does not tell apart, which leaves their order."""
    groups: dict[object, list[ToolCall]] = {}
    for call in calls:
        arguments = repr(call.arguments) if "arguments" in evidence else None
        groups.setdefault(call if "id" in evidence else (call.made_in, call.name, arguments), []).append(call)
    return list(groups.values())


def in_time(runs: Iterable[ToolRun]) -> list[ToolRun]:
    """Threads can note their runs out of order."""
    return sorted(runs, key=_WHEN)


def ran_for(calls: Sequence[ToolCall], runs: list[ToolRun]) -> list[ToolRun]:
    """The runs between the calls of one turn and the last of their results. `runs` are `in_time`."""
    made_in = calls[0].made_in
    last = max(call.deliveries[0].exchange.index if call.deliveries else inf for call in calls)
    return runs[bisect(runs, made_in.index if made_in else -1, key=_WHEN) : bisect(runs, last, key=_WHEN)]


def _assign(calls: list[ToolCall], runs: list[ToolRun], misfit: Misfit) -> Iterator[tuple[ToolCall, ToolRun]]:
    if len(runs) == len(calls) and len({run.thread for run in runs}) == 1:
        yield from zip(calls, runs, strict=True)
        return
    # Threads start in any order, and a retry runs a tool more often than it was called.
    taken: set[ToolCall | ToolRun] = set()
    for call, run in sorted(((call, run) for call in calls for run in reversed(runs)), key=lambda pair: misfit(*pair)):
        if call not in taken and run not in taken:
            taken |= {call, run}
            yield call, run


def _agrees(sent: Any, got: Any) -> bool:
    """Whether a function got this JSON value, which frameworks turn into models, enums, paths and numbers."""
    if isinstance(sent, Mapping):
        members = fields_of(jsontext.parse(got) if isinstance(got, str) else got)
        return members is not None and all(
            _agrees(item, members[key]) if key in members else item is None for key, item in sent.items()
        )
    if isinstance(sent, list):
        return isinstance(got, list | tuple) and len(sent) == len(got) and all(map(_agrees, sent, got))
    got = got.value if isinstance(got, Enum) else got
    if isinstance(got, str | int | float | None) and sent == got:
        return True
    return fields_of(got) is None and str(sent) == str(got)
