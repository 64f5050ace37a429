"""Checks what real tools returned against the requests."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from wiretest.checks.moved_media import Siblings
from wiretest.checks.survival import Expectation, deliveries_in, examine, first_deliveries, no_result, picked
from wiretest.checks.text_blocks import SentText, words_beyond
from wiretest.checks.turn import parts_beside, steps_of_turn
from wiretest.checks.verdicts import Examination, File, Verdict
from wiretest.conversation.diagnostic import diagnostic
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.outcomes import Item, Outcome
from wiretest.conversation.parts import Media
from wiretest.conversation.tool_calls import Delivery, ToolCall, gather_tool_calls, names_meant
from wiretest.errors import WiretestError
from wiretest.spy.matching_runs import ToolRun, as_called, in_time, pair_runs, ran_for, takes
from wiretest.spy.observing import observed
from wiretest.spy.returns import Pixels, Returned

Function = TypeVar("Function", bound=Callable[..., Any])

_LOST_TEXTS_SHOWN = 3
_STATE_THE_VALUES = "state the values, as in `assert_survived(tool, text=..., image=..., error=...)`"
_USE_THE_SPY = f"give the agent the function that `spy` returns, not the original; or {_STATE_THE_VALUES}"


class Spies:
    def __init__(self, exchanges: Sequence[Exchange]) -> None:
        """`exchanges` is the session's growing list, which serves as a clock."""
        self._exchanges = exchanges
        self._tools: set[str] = set()
        self._runs: list[ToolRun] = []

    def wrap(self, function: Function, name: str | None = None) -> Function:
        if not callable(function):
            raise WiretestError(
                f"`spy` takes a function, not a value of type {type(function).__name__}; "
                "wrap the function first, and make the framework's tool from what `spy` returns"
            )

        wrapper, tool = observed(function, name, self._exchanges, self._runs.append)
        self._tools.add(tool)
        return cast(Function, wrapper)

    def check(
        self,
        calls: Sequence[ToolCall],
        tool: str | None,
        *,
        allow_altered: bool,
        request: int | None,
        index: int | None,
        marker: str,
    ) -> list[Verdict]:
        """Verdicts on every return, or on those of one tool. Empty if that tool has no spy."""
        exchanges = self._exchanges
        copies = _copies(calls, None if request is None else exchanges[request])
        judge = _Judge(calls, exchanges, copies, allow_altered, marker)
        runs = self._finished(calls)
        pairs = pair_runs(runs, calls, judge.misfit)
        strays = [run for run in _strays(runs, pairs) if tool in (None, run.tool)]
        chosen = {
            call: pairs[call]
            for call in calls
            if call in pairs
            and tool in (None, call.name, pairs[call].tool)
            and (request is None or _was_due(call, exchanges[request]))
        }
        if tool is not None and index is not None and chosen:
            called = next(iter(chosen)).name
            chosen, strays = {call: chosen[call] for call in picked(calls, called, index) if call in chosen}, []
        if not (chosen or strays):
            if tool is None or tool in self._tools:
                names = tool or ", ".join(sorted(self._tools))
                return [_nothing_to_check(names, "no spied run has a result here", _USE_THE_SPY)]
            return []
        returned = {call: cast(Returned, run.returned) for call, run in pairs.items() if call in copies}
        siblings = Siblings({copy.result: len(returned[call].files) for call in returned for copy in copies[call]})
        verdicts = [verdict for call, run in chosen.items() for verdict in judge.verdicts(call, run, siblings)]
        verdicts += [_never_asked_for(run, calls, exchanges) for run in strays if request is None]
        return verdicts + list(_unchecked([*chosen.values(), *strays]))

    def unsent_words(self, name: str) -> Counter[str] | None:
        """The words that this tool returned beside its texts, such as numbers and ids, and that were not sent.

        `None` unless a spy has read the return behind each of its results, and all its texts arrived.
        """
        calls = gather_tool_calls(self._exchanges)
        copies = _copies(calls, None)
        pairs = pair_runs(self._finished(calls), calls, _Judge(calls, self._exchanges, copies).misfit)
        unsent: Counter[str] = Counter()
        for call in (call for call in copies if call.name == name):
            returned = pairs[call].returned if call in pairs else None
            if returned is None or returned.unread:
                return None
            for delivery in copies[call]:
                examination = Examination(call, delivery, explain=False)
                if any(examination.text(text).failure for text in returned.texts):
                    return None
                unsent |= words_beyond(map(str, returned.scalars), SentText.of(delivery.result, parts_beside(delivery)))
        return unsent

    def knows(self, name: str) -> bool:
        """Whether a spy would see a run of the tool that the model calls by this name."""
        return bool(self._tools_behind(name))

    def run_for_no_call(self, name: str, after: int, calls: Sequence[ToolCall]) -> dict[str, Any] | None:
        """What the tool was given in a run since that exchange which served none of the model's whole calls."""
        tools = self._tools_behind(name)
        named = (run if run.tool in tools else run.dispatched() for run in self._runs)
        runs = in_time(run for run in named if run.tool in tools)
        served: set[ToolRun] = set()
        for call in calls:
            if call.made_in and call.name == name:
                due = [run for run in ran_for([call], runs) if not run.is_nested]
                # A framework can change the arguments, so a call that no run fits is taken for any one's.
                served.update([run for run in due if takes(run, call.arguments)] or due)
        late = (run for run in runs if run.requests_before > after)
        return next((run.given for run in late if not (run.is_nested or run in served)), None)

    def _tools_behind(self, name: str) -> set[str]:
        """The spied tools that are surely this one. Only the name can tell, since a cut call has no arguments."""
        spied = self._tools | {run.dispatched().tool for run in self._runs}
        alike = {tool for tool in spied if names_meant(tool, [name])}
        # `search` is not `web_search` if the model has both.
        beside = (tool for exchange in self._exchanges if name in (tools := exchange.tools) for tool in tools)
        return alike if alike <= {name} else alike - {tool for tool in beside if tool != name}

    def _finished(self, calls: Sequence[ToolCall]) -> list[ToolRun]:
        return as_called([run for run in self._runs if run.returned and run.returned.is_final], calls)


@dataclass
class _Judge:
    """Sets what a run returned against the copies of a call's result."""

    calls: Sequence[ToolCall]
    exchanges: Sequence[Exchange]
    copies: dict[ToolCall, list[Delivery]]
    allow_altered: bool = False
    marker: str = ""

    def verdicts(self, call: ToolCall, run: ToolRun, siblings: Siblings | None = None) -> list[Verdict]:
        """Without `siblings` it is only a trial, and its failures have no message."""
        exchanges = self.exchanges
        if call not in self.copies:
            return [no_result(call.name, call.made_in.dialect if call.made_in else "", self.calls, exchanges)]
        verdicts = []
        for delivery in self.copies[call]:
            texts, files, error = _expected_in(cast(Returned, run.returned), call, delivery, exchanges)
            wanted = Expectation(call.name, texts, files, error, None, self.allow_altered, self.marker)
            verdicts += _briefly(examine(call, delivery, wanted, exchanges, explain=bool(siblings), siblings=siblings))
        return verdicts

    def misfit(self, call: ToolCall, run: ToolRun) -> tuple[int, int]:
        verdicts = self.verdicts(call, run)
        return sum(bool(verdict.failure) for verdict in verdicts), -len(verdicts)


def _copies(calls: Sequence[ToolCall], only: Exchange | None) -> dict[ToolCall, list[Delivery]]:
    copies: dict[ToolCall, list[Delivery]] = {}
    for deliveries in [deliveries_in(only, calls)] if only else first_deliveries(calls).values():
        for call, delivery in deliveries:
            copies.setdefault(call, []).append(delivery)
    return copies


def _was_due(call: ToolCall, exchange: Exchange) -> bool:
    return call.made_in is None or call.made_in.index < exchange.index


def _strays(runs: Sequence[ToolRun], pairs: Mapping[ToolCall, ToolRun]) -> list[ToolRun]:
    """Runs that answered no call, and are not another try at one."""
    paired = set(pairs.values())
    return [
        run
        for run in runs
        if run not in paired
        and not run.is_nested
        and not any(other.tool == run.tool and takes(run, call.arguments) for call, other in pairs.items())
    ]


def _expected_in(
    returned: Returned, call: ToolCall, delivery: Delivery, exchanges: Sequence[Exchange]
) -> tuple[list[str], list[File], bool | None]:
    """Settles what the framework was free to choose: how to encode an image, or whether to fetch a URL."""
    examination = Examination(call, delivery, exchanges, explain=False)
    sends_progress = any(not examination.text(text).failure for text in returned.progress)
    files: list[File] = []
    for file in returned.files:
        if isinstance(file, Pixels):
            file = next(filter(file.matches, _media_sent(examination, delivery)), None) or file.as_png()
        elif isinstance(file, str):
            fetched = {other.response.body for other in exchanges if other.request.url == file}
            file = next((data for data in _media_sent(examination, delivery) if data in fetched), file)
        files.append(file)
    return [*returned.progress, *returned.texts] if sends_progress else returned.texts, files, returned.error


def _media_sent(examination: Examination, delivery: Delivery) -> Iterator[bytes]:
    others = [block for step in steps_of_turn(delivery) for result in step.results for block in result.media]
    for part in [*delivery.result.media, *parts_beside(delivery), *others]:
        if isinstance(part, Media) and part.data:
            yield part.data
    yield from (found.data for _, found in examination.written_files() if found.data)


def _briefly(verdicts: list[Verdict]) -> list[Verdict]:
    """Keep only the first few lost texts. A table has one for each cell, and they tend to be lost together."""
    surplus = set([id(one) for one in verdicts if one.item == Item.TEXT and one.failure][_LOST_TEXTS_SHOWN:])
    return [verdict for verdict in verdicts if id(verdict) not in surplus]


def _never_asked_for(run: ToolRun, calls: Sequence[ToolCall], exchanges: Sequence[Exchange]) -> Verdict:
    if not calls:
        return no_result(run.tool, "", calls, exchanges)
    failure = diagnostic(
        f"{run.tool}: the result was lost; the tool ran, but for none of the model's calls",
        help=f"the calls are named {', '.join(sorted({call.name for call in calls}))}; give `spy(..., name=)` the "
        "model's name for the tool, and use the unwrapped function where the test calls it itself",
    )
    return Verdict("", run.tool, Item.RESULT, Outcome.LOST, failure)


def _unchecked(runs: Sequence[ToolRun]) -> Iterator[Verdict]:
    """Fail the runs that gave nothing to check. A tool may return nothing if something else is checked."""
    empty = [(run.tool, run.returned.unread) for run in runs if run.returned and run.returned.is_empty]
    for tool, unread in dict.fromkeys(empty):
        if unread:
            yield _nothing_to_check(tool, f"it returned {unread}, in which the spy sees no text or media")
        elif len(empty) == len(runs):
            yield _nothing_to_check(tool, "it returned no text, media or failure")


def _nothing_to_check(tool: str, reason: str, advice: str = _STATE_THE_VALUES) -> Verdict:
    failure = diagnostic(f"{tool}: nothing to check: {reason}", help=advice)
    return Verdict("", tool, Item.RESULT, Outcome.UNCHECKED, failure)
