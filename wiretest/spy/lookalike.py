"""A wrapper that a framework cannot tell from the function, so that it builds the same schema."""

import functools
import inspect
import typing
from collections.abc import AsyncGenerator, Callable
from contextlib import suppress
from types import FunctionType
from typing import Any


def lookalike(function: Callable[..., Any], run: Callable[..., Any]) -> Callable[..., Any]:
    """A function with the name, signature, docstring and nature of `function`, which calls `run`."""
    owner = _unbound(function)
    body = owner if inspect.isroutine(owner) or inspect.isclass(owner) else type(owner).__call__
    shell = _shell(run, function, body)
    # Some frameworks resolve annotations in `__globals__` without following `__wrapped__`.
    namespace = getattr(inspect.unwrap(body), "__globals__", shell.__globals__)
    wrapper = FunctionType(shell.__code__, namespace, closure=shell.__closure__)
    if body is not function:
        wrapper.__name__ = wrapper.__qualname__ = getattr(owner, "__name__", type(owner).__name__)
    functools.update_wrapper(wrapper, function)
    if body is not function:
        wrapper.__module__ = body.__module__
        wrapper.__doc__ = getattr(function, "__dict__", {}).get("__doc__") or owner.__doc__ or body.__doc__
        wrapper.__annotations__ = _annotations(body)
    return wrapper


def _unbound(function: Any) -> Any:
    return _unbound(function.func) if isinstance(function, functools.partial) else function


def _annotations(body: Any) -> dict[str, Any]:
    """Resolve the annotations now, since `typing` finds no namespace behind a partial or an object."""
    with suppress(NameError, TypeError):
        return typing.get_type_hints(body, include_extras=True)
    return dict(getattr(body, "__annotations__", {}))


def _shell(run: Callable[..., Any], *models: Any) -> Any:
    """A function of the models' nature that calls `run`. It gets another namespace, so it uses no global name."""
    forward = _forward

    async def coroutine(*args: Any, **kwargs: Any) -> Any:
        return await run(*args, **kwargs)

    def generator(*args: Any, **kwargs: Any) -> Any:
        return (yield from run(*args, **kwargs))

    async def async_generator(*args: Any, **kwargs: Any) -> Any:
        items = run(*args, **kwargs)
        try:
            sent = None
            while step := await forward(items, sent):
                sent = yield step[0]
        finally:
            await items.aclose()

    def plain(*args: Any, **kwargs: Any) -> Any:
        return run(*args, **kwargs)

    natures = (
        (inspect.iscoroutinefunction, coroutine),
        (inspect.isgeneratorfunction, generator),
        (inspect.isasyncgenfunction, async_generator),
    )
    return next((shell for has_nature, shell in natures if any(map(has_nature, models))), plain)


async def _forward(items: AsyncGenerator[Any, Any], sent: Any) -> list[Any]:
    """The next item in a list, which is empty at the end."""
    try:
        return [await items.asend(sent)]
    except StopAsyncIteration:
        return []
