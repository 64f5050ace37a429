import datetime
import enum
import json
from collections import namedtuple
from types import SimpleNamespace

import pydantic
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.checks.reported.support import ASK, CART, SHOT, faults, results, run, send
from tests.stand_in import bridges
from tests.support.loopback import NOWHERE
from tests.support.pictures import PNG
from tests.support.project import AGENTS
from tests.support.sdks import cohere, gemini_interactions, ollama
from tests.support.sdks.loop import encode
from wiretest import Call, Session, WiretestError
from wiretest.conversation.http import Request
from wiretest.session.traffic import Traffic
from wiretest.wires.base import json_response

PAGE = SHOT.arguments
OTHER_PAGE = Call("screenshot", {"page": "home"})


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("agent", [*AGENTS.values(), cohere, gemini_interactions, ollama], ids=lambda one: one.WIRE)
def test_on_each_wire_through_its_sdk(agent, stream):
    with Session() as session:
        session.script([SHOT, OTHER_PAGE], SHOT, "Done.")
        agent.run(stream=stream, url=NOWHERE)
    session.assert_reported([OTHER_PAGE, SHOT, SHOT])
    assert faults(session, [SHOT, OTHER_PAGE]) == ["screenshot: the call is missing from the reported calls"]


@pytest.mark.parametrize("layout", bridges.LAYOUTS.values(), ids=bridges.LAYOUTS)
def test_on_the_text_wire(layout):
    paris, oslo = (Call("get_weather", {"city": city}) for city in ("Paris", "Oslo"))
    with Session() as session:
        session.script(paris, oslo, "Done.")
        bridges.run(session, layout, ["Warm.", "Cold."])
    session.assert_reported([paris, oslo])
    assert faults(session, [oslo]) == ["get_weather: the call is missing from the reported calls"]


SPELLINGS = {
    "Call": Call,
    "pair": lambda name, given: (name, given),
    "named tuple": namedtuple("Used", "tool_name tool_args"),
    "args": lambda name, given: {"name": name, "args": given, "id": "made-up", "result": {"input": 1}},
    "input": lambda name, given: SimpleNamespace(type="tool_use", name=name, input=given),
    "parameters": lambda name, given: {"tool": name, "parameters": given},
    "camel case": lambda name, given: {"toolName": name, "input": given},
    "function": lambda name, given: {"id": "1", "function": {"name": name, "arguments": json.dumps(given)}},
    "function as a name": lambda name, given: {"function": name, "arguments": given},
    "part": lambda name, given: SimpleNamespace(text=None, function_call=SimpleNamespace(name=name, args=given)),
    "tool as an object": lambda name, given: {"tool": SimpleNamespace(name=name), "input": given},
    "item": lambda name, given: SimpleNamespace(tool_name=name, raw_item={"name": name, "arguments": given}),
    "step": lambda name, given: (SimpleNamespace(tool=name, tool_input=given), "an observation"),
}


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
def test_each_spelling_gives_both_name_and_arguments(spell):
    session = run(SHOT)
    session.assert_reported(iter([spell("screenshot", PAGE)]))
    assert faults(session, [spell("screenshot", {})]) == ["screenshot: the arguments are changed in calls[0]"]
    assert faults(session, [spell("HTTP", PAGE)]) == ["screenshot: the call is misnamed: calls[0] reports it as 'HTTP'"]


def test_arguments_in_a_frameworks_own_types():
    class Booking(pydantic.BaseModel):
        seats: float
        note: str = "unset"

    size = enum.Enum("Size", {"LARGE": "large"}).LARGE
    session = run(Call("cart", {"day": "2026-05-01", "size": "large", "booking": {"seats": 2}, "ids": [1]}))
    typed = {"ids": (1,), "day": datetime.date(2026, 5, 1), "size": size, "booking": Booking(seats=2)}
    session.assert_reported([("cart", typed)])


@pytest.mark.parametrize("calls", [["cart", "screenshot"], [Call("cart"), {"name": "screenshot", "args": None}]])
def test_a_report_without_arguments_is_judged_on_names(calls):
    run(SHOT, CART).assert_reported(calls)


MISSING = "the call is missing from the reported calls"


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        ([], [f"screenshot: {MISSING}", f"cart: {MISSING}"]),
        ([SHOT, CART, SHOT], ["screenshot: the call is repeated: calls[2] reports calls[0] again"]),
        (["cart", "cart"], ["cart: the call is repeated: calls[1] reports calls[0] again", f"screenshot: {MISSING}"]),
        ([SHOT, CART, OTHER_PAGE], ["screenshot: the call is extra: calls[2] reports it, and the model never made it"]),
        (
            [SHOT, Call("pay", {"cents": 1})],
            ["pay: the call is extra: calls[1] reports it, and the model never made it", f"cart: {MISSING}"],
        ),
        ([SHOT, "SIMPLE"], ["cart: the call is misnamed: calls[1] reports it as 'SIMPLE'"]),
        ([SHOT, ("cart", {"items": [1, 2], "gift": 1})], ["cart: the arguments are changed in calls[1]"]),
        ([SHOT, ("cart", {"items": [2, 1], "gift": True})], ["cart: the arguments are changed in calls[1]"]),
        (
            [CART, ("http", {**PAGE, "_marker": 1})],
            [
                "screenshot: the call is misnamed: calls[1] reports it as 'http'",
                "screenshot: the arguments are changed in calls[1]",
            ],
        ),
    ],
)
def test_each_fault_is_named(calls, expected):
    assert faults(run(SHOT, CART), calls) == expected


def test_a_repeat_is_not_taken_for_another_call_whose_arguments_it_holds():
    leaky = ("screenshot", {**PAGE, "_marker": 1})
    assert faults(run(SHOT, Call("cart", PAGE)), [leaky, leaky]) == [
        "screenshot: the arguments are changed in calls[0]",
        "screenshot: the call is repeated: calls[1] reports calls[0] again",
        f"cart: {MISSING}",
    ]


CALLS = st.lists(st.sampled_from([SHOT, OTHER_PAGE, CART, Call("cart", {})]), min_size=1, max_size=4)


@given(CALLS, CALLS, st.randoms())
def test_a_report_passes_exactly_if_it_holds_the_same_calls(made, other, random):
    session = run(*made)
    session.assert_reported(random.sample(made, len(made)))
    if sorted(map(repr, made)) != sorted(map(repr, other)):
        assert faults(session, other)


def test_ids_help_to_pair_and_are_never_judged():
    session = run(SHOT, OTHER_PAGE)
    first, second = (call.id for call in session.tool_calls)
    session.assert_reported([{"id": second, **vars(SHOT)}, {"id": first, **vars(OTHER_PAGE)}])
    with pytest.raises(AssertionError, match=r'changed in calls\[0\]\n  at    page\n  asked {"page": "home"}'):
        session.assert_reported([{"id": one, "name": "screenshot", "args": {}} for one in (second, first)])


def test_no_calls_pass_only_if_a_model_was_asked():
    with Session() as session:
        with pytest.raises(AssertionError, match="nothing to check the report against"):
            session.assert_reported([])
        session.script("Hello.")
        send(session, ASK)
        session.assert_reported([])


def test_a_retried_request_does_not_double_its_call():
    with Session() as session:
        session.script(SHOT, SHOT, "Done.")
        send(session, ASK)
        said = send(session, ASK)
        send(session, ASK, said, results(said))
    session.assert_reported([SHOT])
    assert faults(session, []) == [f"screenshot: {MISSING}"]
    assert faults(session, [SHOT, SHOT]) == ["screenshot: the call is repeated: calls[1] reports calls[0] again"]


def test_a_request_that_is_sent_twice_and_never_followed_up_can_be_one_run_or_two():
    with Session() as session:
        session.script(SHOT, SHOT)
        send(session, ASK)
        send(session, ASK)
    session.assert_reported([SHOT])
    session.assert_reported([SHOT, SHOT])


def test_two_whole_runs_from_one_prompt_are_two_calls():
    with Session() as session:
        for _ in range(2):
            session.script(SHOT, "Done.")
            said = send(session, ASK)
            send(session, ASK, said, results(said))
    assert faults(session, [SHOT]) == [f"screenshot: {MISSING}"]


def test_history_counts_only_if_the_run_is_in_the_middle_of_it():
    said = {"role": "assistant", "content": [{"type": "tool_use", "id": "toolu_1", "name": "cart", "input": {}}]}
    with Session() as resumed:
        resumed.script("Hello again.")
        send(resumed, ASK, said, results(said), {"role": "assistant", "content": "Done."}, ASK)
    resumed.assert_reported([])
    resumed.assert_reported(["cart"])
    with Session() as midway:
        midway.script("Done.")
        send(midway, ASK, said, results(said))
    assert faults(midway, []) == [f"cart: {MISSING}"]


def test_a_tool_that_the_provider_runs_may_be_reported():
    traffic, search = Traffic(), {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {}}
    request = Request("POST", "https://api.anthropic.com/v1/messages", {}, json.dumps({"messages": [ASK]}).encode())
    traffic._log.add(request, json_response({"content": [search]}))
    traffic.assert_reported([])
    traffic.assert_reported([("web_search", {"query": "a"})])
    assert "extra" in faults(traffic, ["web_fetch"])[0]


@pytest.mark.parametrize(
    ("calls", "message"),
    [
        (None, "`calls` must be a list, not None"),
        (SHOT, "`calls` must be a list, not of type Call"),
        ({"name": "screenshot"}, "must be a list"),
        ([SHOT, 3], r"calls\[1\] \(of type int\) has no tool name"),
        ([{"label": "secret"}], r"with the keys \['label'\]\) has no tool name"),
        ([()], "has no tool name"),
    ],
)
def test_an_unreadable_report_is_an_error(calls, message):
    with pytest.raises(WiretestError, match=message):
        run(SHOT).assert_reported(calls)


def test_a_failure_holds_no_base64_and_no_control_codes():
    with pytest.raises(AssertionError) as failure:
        run(SHOT).assert_reported([("\x1b[2J", {"image": encode(PNG)})])
    assert "<image/png 16x16" in str(failure.value)
    assert "\x1b" not in str(failure.value)
