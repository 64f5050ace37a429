from __future__ import annotations

import asyncio
import inspect
from functools import partial
from typing import Annotated, get_type_hints

import pytest
from anthropic import beta_tool
from pydantic import BaseModel, TypeAdapter

from wiretest import Session, WiretestError


class Area(BaseModel):
    width: int


def plain(page: Annotated[str, "a path"], area: Area | None = None) -> str:
    """Take a screenshot."""
    return page


async def coroutine(page: Annotated[str, "a path"], area: Area | None = None) -> str:
    """Take a screenshot."""
    return page


def generator(page: Annotated[str, "a path"], area: Area | None = None):
    """Take a screenshot."""
    yield (yield page)


async def async_generator(page: Annotated[str, "a path"], area: Area | None = None):
    """Take a screenshot."""
    yield (yield page)


class Camera:
    """Take a screenshot."""

    async def __call__(self, page: Annotated[str, "a path"], area: Area | None = None) -> str:
        return page

    def method(self, page: Annotated[str, "a path"], area: Area | None = None) -> str:
        """Take a screenshot."""
        return page


NATURES = (inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction)


@pytest.mark.parametrize(
    ("function", "name", "like"),
    [
        *((function, function.__name__, function) for function in (plain, coroutine, generator, async_generator)),
        (Camera().method, "method", plain),
        (partial(coroutine, area=None), "coroutine", coroutine),
        (partial(Camera.method, Camera()), "method", plain),
        (Camera(), "Camera", coroutine),
    ],
)
def test_looks_like_the_function(function, name, like):
    spied = Session().spy(function)
    assert (spied.__name__, spied.__doc__) == (name, "Take a screenshot.")
    assert inspect.signature(spied) == inspect.signature(function)
    assert get_type_hints(spied, include_extras=True) == get_type_hints(like, include_extras=True)
    assert [has(spied) for has in NATURES] == [has(like) for has in NATURES]
    assert spied.__globals__["Area"] is Area


def test_schemas_are_the_same():
    spied = Session().spy(plain)
    assert beta_tool(spied).to_dict() == beta_tool(plain).to_dict()
    assert TypeAdapter(spied).json_schema() == TypeAdapter(plain).json_schema()


def test_values_pass_through_in_both_directions():
    spy = Session().spy

    async def drive():
        items = spy(async_generator)("cart")
        return [await spy(Camera())("cart"), await anext(items), await items.asend("sent"), await anext(items, "end")]

    items = spy(generator)("cart")
    assert [next(items), items.send("sent"), next(items, "end")] == ["cart", "sent", "end"]
    assert asyncio.run(drive()) == ["cart", "cart", "sent", "end"]


def test_a_method_spied_on_its_class_still_binds(monkeypatch):
    monkeypatch.setattr(Camera, "method", Session().spy(Camera.method))
    assert Camera().method("cart") == "cart"


def test_a_value_that_is_no_function():
    with pytest.raises(WiretestError, match="takes a function, not a value of type dict"):
        Session().spy({})
