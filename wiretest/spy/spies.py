"""Notes what real tools return, and checks that against the requests."""

import inspect
import threading
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from copy import copy
from typing import Any, TypeVar, cast

from wiretest.checks.moved_media import Siblings
from wiretest.checks.survival import Expectation, deliveries_in, examine, first_deliveries, no_result, picked
from wiretest.checks.turn import parts_beside, steps_of_turn
from wiretest.checks.verdicts import Examination, File, Verdict
from wiretest.conversation.diagnostic import diagnostic
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.outcomes import Item, Outcome
from wiretest.conversation.parts import Media
from wiretest.conversation.tool_calls import Delivery, ToolCall, names_meant
from wiretest.errors import WiretestError
from wiretest.spy.lookalike import lookalike
from wiretest.spy.matching_runs import ToolRun, as_called, pair_runs, ran_for, takes
from wiretest.spy.returns import Pixels, Returned, read_return

Function = TypeVar("Function", bound=Callable[..., Any])

_CALL_IDS = ("tool_call_id", "function_call_id", "tool_use_id", "call_id")
_LOST_TEXTS_SHOWN = 3
_STATE_THE_VALUES = "state the values, as in `assert_survived(tool, text=..., image=..., error=...)`"
_USE_THE_SPY = f"give the agent the function that `spy` returns, not the original; or {_STATE_THE_VALUES}"
_inside_a_spy: ContextVar[bool] = ContextVar("inside_a_spy", default=False)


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

        def observed(*args: Any, **kwargs: Any) -> Any:
            self._runs.append(run := self._start(tool, signature, args, kwargs))
            with _running(run):
                value = function(*args, **kwargs)
            return _watch(run, value)

        try:
            signature = inspect.signature(function)
        except ValueError:  # Some built-in functions have none.
            signature = inspect.signature(observed)
        wrapper = lookalike(function, observed)
        own_name = getattr(function, "name", None)
        tool = name or (own_name if isinstance(own_name, str) else wrapper.__name__)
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
        runs = as_called([run for run in self._runs if run.returned and run.returned.is_final], calls)
        copies = _copies(calls, None if request is None else exchanges[request])

        def judge(call: ToolCall, run: ToolRun, siblings: Siblings | None = None) -> list[Verdict]:
            if call not in copies:
                return [no_result(call.name, call.made_in.dialect if call.made_in else "", calls, exchanges)]
            verdicts = []
            for delivery in copies[call]:
                texts, files, error = _expected_in(cast(Returned, run.returned), call, delivery, exchanges)
                wanted = Expectation(call.name, texts, files, error, None, allow_altered, marker)
                verdicts += _briefly(
                    examine(call, delivery, wanted, exchanges, explain=bool(siblings), siblings=siblings)
                )
            return verdicts

        def misfit(call: ToolCall, run: ToolRun) -> tuple[int, int]:
            verdicts = judge(call, run)
            return sum(bool(verdict.failure) for verdict in verdicts), -len(verdicts)

        pairs = pair_runs(runs, calls, misfit)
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
        verdicts = [verdict for call, run in chosen.items() for verdict in judge(call, run, siblings)]
        verdicts += [_never_asked_for(run, calls, exchanges) for run in strays if request is None]
        return verdicts + list(_unchecked([*chosen.values(), *strays]))

    def knows(self, name: str) -> bool:
        """Whether a spy would see a run of the tool that the model calls by this name."""
        tools = self._tools | {run.dispatched().tool for run in self._runs}
        return any(names_meant(tool, [name]) for tool in tools)

    def run_for_no_call(self, name: str, after: int, calls: Sequence[ToolCall]) -> dict[str, Any] | None:
        """What the tool was given in a run since that exchange which served none of the model's whole calls."""
        whole = [call for call in calls if call.made_in]
        runs = [run if names_meant(run.tool, [name]) else run.dispatched() for run in self._runs if not run.is_nested]
        for run in runs:
            if run.requests_before > after and names_meant(run.tool, [name]):
                due = [call for call in whole if call.name == name and ran_for(call, run)]
                # A framework can change the arguments, so a call that no other run fits is taken for this one's.
                if not any(takes(run, call.arguments) or not _has_own_run(call, runs) for call in due):
                    return run.given
        return None

    def _start(self, tool: str, signature: inspect.Signature, args: tuple[Any, ...], kwargs: dict[str, Any]) -> ToolRun:
        parameters = signature.parameters
        defaults = {name: item.default for name, item in parameters.items() if item.default is not item.empty}
        passed = dict(kwargs)
        with suppress(TypeError):  # The function itself will raise it.
            for name, value in signature.bind(*args, **kwargs).arguments.items():
                if parameters[name].kind is not inspect.Parameter.VAR_KEYWORD:
                    passed[name] = value
        given = {
            name: copy(value) if type(value) in (dict, list) else value
            for name, value in passed.items()
            if not (name in defaults and isinstance(value, str | int | float | None) and value == defaults[name])
        }
        ids = [passed.get(key) for key in _CALL_IDS]
        with suppress(Exception):  # A proxy for a context that is not there can raise anything.
            ids += [getattr(value, key, None) for value in passed.values() for key in _CALL_IDS]
        call_ids = {value for value in ids if isinstance(value, str) and value}
        return ToolRun(
            tool, given, defaults, call_ids, len(self._exchanges), threading.get_ident(), _inside_a_spy.get()
        )


@contextmanager
def _running(run: ToolRun) -> Iterator[None]:
    outside = _inside_a_spy.get()
    _inside_a_spy.set(True)
    try:
        yield
    except (StopIteration, StopAsyncIteration):
        raise
    except Exception as error:
        run.returned = read_return(error)
        raise
    finally:
        _inside_a_spy.set(outside)


def _watch(run: ToolRun, value: Any) -> Any:
    if inspect.iscoroutine(value):
        return _watch_coroutine(run, value)
    if inspect.isgenerator(value):
        return _watch_generator(run, value)
    if inspect.isasyncgen(value):
        return _watch_async_generator(run, value)
    returned = read_return(value)
    run.returned = run.returned.followed_by(returned) if run.returned else returned
    return value


async def _watch_coroutine(run: ToolRun, pending: Awaitable[Any]) -> Any:
    with _running(run):
        value = await pending
    return _watch(run, value)


def _watch_generator(run: ToolRun, items: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
    sent = None
    try:
        while True:
            with _running(run):
                item = items.send(sent)
            sent = yield _watch(run, item)
    except StopIteration as end:
        return _watch(run, end.value)
    finally:
        items.close()


async def _watch_async_generator(run: ToolRun, items: AsyncGenerator[Any, Any]) -> AsyncGenerator[Any, Any]:
    sent = None
    try:
        while True:
            with _running(run):
                item = await items.asend(sent)
            sent = yield _watch(run, item)
    except StopAsyncIteration:
        _watch(run, None)
    finally:
        await items.aclose()


def _copies(calls: Sequence[ToolCall], only: Exchange | None) -> dict[ToolCall, list[Delivery]]:
    copies: dict[ToolCall, list[Delivery]] = {}
    for deliveries in [deliveries_in(only, calls)] if only else first_deliveries(calls).values():
        for call, delivery in deliveries:
            copies.setdefault(call, []).append(delivery)
    return copies


def _has_own_run(call: ToolCall, runs: Sequence[ToolRun]) -> bool:
    return any(ran_for(call, run) and takes(run, call.arguments) for run in runs)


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
    examination = Examination(call, delivery, exchanges)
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
