"""A result with fewer text blocks is no loss if a spy saw the tool return just that."""

import json

import pytest
from mcp import types

from tests.spy.agent import converse
from wiretest import Call, Session
from wiretest.checks.losses import refused_losses
from wiretest.checks.states import State

ONE, TWO = "Page loaded.", "The cart is empty."
LAMP, DESK = ({"item": item, "state": "in stock", "count": 2} for item in ("lamp", "desk"))
OTHER_LAMP = {**LAMP, "count": 3}


def blocks(items):
    return [{"type": "text", "text": item if isinstance(item, str) else json.dumps(item)} for item in items]


def talk(session, returned, sent, spied="screenshot"):
    tool = session.spy(lambda: returned, name=spied)

    def answer(calls):
        if spied == "screenshot":
            tool()
        return [{"content": blocks(sent)}]

    converse(answer)


def losses(stored, returned, sent, **options):
    states = []
    for items in (stored, sent):
        with Session() as session:
            session.script(Call("screenshot"), "Done.")
            talk(session, returned, items, **options)
        states.append(State.of_exchanges(session.exchanges))
    return [loss.step for loss in refused_losses(*states, "a.json", session.options, session._log.unsent_words)]


@pytest.mark.parametrize(
    ("stored", "returned"),
    [
        ([ONE, TWO], ONE),
        ([ONE, TWO], blocks([ONE])),
        ([ONE, "Row 3"], types.CallToolResult(content=blocks([ONE]), structured_content={"result": ONE})),
        ([LAMP, DESK], [LAMP]),
        (["Row 1 of 2", "Row 2 of 2"], ["Row 1 of 2"]),
    ],
)
def test_a_tool_that_returns_less_is_no_loss(stored, returned):
    assert losses(stored, returned, stored[:1]) == []
    assert losses(stored, returned, stored[:1], spied="another") == ["text sent → partly lost"]


@pytest.mark.parametrize(
    ("stored", "returned"),
    [
        ([ONE, TWO], [ONE, TWO]),
        ([ONE, TWO], [ONE, "Nothing to buy."]),
        ([ONE, TWO], [ONE, object()]),
        (["Row 10", "Row 1"], ["Row 10", "Row 1"]),
        ([ONE, 42], [ONE, 43]),
        ([ONE, 42], {"text": ONE, "count": 42}),
        ([ONE, {"id": "b"}], [ONE, {"id": "b"}]),
        ([LAMP, OTHER_LAMP], [LAMP, OTHER_LAMP]),
    ],
)
def test_a_block_that_the_tool_may_have_returned_stays_a_loss(stored, returned):
    assert losses(stored, returned, stored[:1]) == ["text sent → partly lost"]
