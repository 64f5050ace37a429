"""Notes what each run of a function is given and returns, whether it is plain, a coroutine or a generator."""

import inspect
import threading
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator, Iterator, Sized
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from copy import copy
from typing import Any

from wiretest.spy.lookalike import lookalike
from wiretest.spy.matching_runs import ToolRun
from wiretest.spy.returns import read_return

_CALL_IDS = ("tool_call_id", "function_call_id", "tool_use_id", "call_id")
_inside_a_spy: ContextVar[bool] = ContextVar("inside_a_spy", default=False)


def observed(
    function: Callable[..., Any], name: str | None, requests: Sized, note: Callable[[ToolRun], None]
) -> tuple[Callable[..., Any], str]:
    """A lookalike of the function, and the tool's name. Each run is noted as it starts, and gets its return later."""

    def run_it(*args: Any, **kwargs: Any) -> Any:
        note(run := _start(tool, signature, args, kwargs, len(requests)))
        with _running(run):
            value = function(*args, **kwargs)
        return _watch(run, value)

    try:
        signature = inspect.signature(function)
    except ValueError:  # Some built-in functions have none.
        signature = inspect.signature(run_it)
    wrapper = lookalike(function, run_it)
    own_name = getattr(function, "name", None)
    tool = name or (own_name if isinstance(own_name, str) else wrapper.__name__)
    return wrapper, tool


def _start(
    tool: str, signature: inspect.Signature, args: tuple[Any, ...], kwargs: dict[str, Any], requests_before: int
) -> ToolRun:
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
    return ToolRun(tool, given, defaults, call_ids, requests_before, threading.get_ident(), _inside_a_spy.get())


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
    if run.returned:
        run.returned.add(read_return(value))
    else:
        run.returned = read_return(value)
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
