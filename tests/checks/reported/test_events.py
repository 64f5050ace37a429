import enum
from dataclasses import replace
from types import SimpleNamespace

import pytest

from tests.checks.reported.support import CART, SHOT, faults, run
from tests.wires.conductor.support import CLOSE, EXHAUSTED, read
from wiretest import WiretestError

Kind = enum.Enum("Kind", "ToolCall ToolResult Thinking Done")
NAMES = ["screenshot", "cart"]


def call(name, **fields):
    return {"type": "tool_call", "name": name, **fields}


def result(name, **fields):
    return {"type": "tool_result", "name": name, **fields}


def pair(name, **fields):
    return [call(name), result(name, **fields)]


@pytest.mark.parametrize(
    "events",
    [
        [*pair("screenshot"), *pair("cart"), {"type": "done"}],
        [call("cart"), call("screenshot"), result("screenshot"), "thinking", result("cart"), "error", "message"],
        ["tool_call", "tool_result", "tool-call", "TOOL_RESULT", "handoff", "EventType.DONE"],
        [*((kind, name) for name in NAMES for kind in ("call", "result")), "done"],
        [*pair("screenshot"), *pair("cart"), {"type": "result"}, "done"],
        [Kind.ToolCall, Kind.ToolCall, Kind.Thinking, Kind.ToolResult, Kind.ToolResult, Kind.Done],
        [*((kind, name) for name in NAMES for kind in ("tool_call", "tool_result")), ("done", None)],
        [
            *(
                SimpleNamespace(type=kind, tool_name=name)
                for name in NAMES
                for kind in (Kind.ToolCall, Kind.ToolResult)
            ),
            SimpleNamespace(type=Kind.Done, tool_name=None),
        ],
        [
            *(call(name, id=name.upper()) for name in NAMES),
            *({"event": "tool_result", "id": name.upper(), "result": {"name": "Ada"}} for name in NAMES),
            "done",
        ],
    ],
)
def test_sound_events_pass(events):
    run(SHOT, CART).assert_reported([SHOT, CART], events)


STRAY = "the result event is extra or repeated: no call event before events[{}] awaits it"
NO_ENDING = "the run: the last event, done or error, is missing"


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([], ["cart: the call is missing from the reported events", NO_ENDING]),
        (pair("cart"), [NO_ENDING]),
        ([call("cart"), "done"], ["cart: the result event is missing after events[0]"]),
        ([*pair("cart"), result("cart"), "done"], [f"cart: {STRAY.format(2)}"]),
        (
            [result("cart"), call("cart"), "done"],
            [f"cart: {STRAY.format(0)}", "cart: the result event is missing after events[1]"],
        ),
        ([*pair("cart"), *pair("cart"), "done"], ["cart: the call is repeated: events[2] reports events[0] again"]),
        ([*pair("HTTP"), "done"], ["cart: the call is misnamed: events[0] reports it as 'HTTP'"]),
        (
            [call("cart", id="1"), result("HTTP", id="1"), "done"],
            ["cart: the result event is misnamed: events[1] reports it as 'HTTP'"],
        ),
        ([call("cart", args={}), result("cart"), "done"], ["cart: the arguments are changed in events[0]"]),
        (["done", *pair("cart")], ["the run: events[1] comes after the done event at events[0]"]),
        ([*pair("cart"), "error", "done"], ["the run: events[3] comes after the error event at events[2]"]),
        (
            ["tool_call", "tool_result"] * 2 + ["done"],
            ["a call with no name: the call is extra: events[2] reports it, and the model never made it"],
        ),
    ],
)
def test_each_fault_is_named(events, expected):
    assert faults(run(CART), [CART], events) == expected


def test_a_failure_must_not_be_reported_as_a_success():
    events = [*pair("cart", is_error=False), "done"]
    assert faults(run(CART, is_error=True), [CART], events) == [
        "cart: events[1] reports a success, and the tool failed"
    ]
    run(CART).assert_reported([CART], [*pair("cart", is_error=True), "done"])


def test_an_execution_knows_which_call_failed(tmp_path):
    uses = [CLOSE, replace(CLOSE, id="second", attempts=EXHAUSTED)]
    traffic = read(tmp_path, uses)
    traffic.assert_reported(uses, [*pair(CLOSE.name, is_error=True), *pair(CLOSE.name, is_error=False), "done"])
    events = [event(use.name, id=use.id, is_error=True) for use in uses for event in (call, result)]
    assert faults(traffic, uses, [*events, "done"]) == [
        "close_ticket: events[1] reports a failure, and the tool succeeded"
    ]


@pytest.mark.parametrize(
    ("status", "right", "wrong"),
    [("COMPLETED", "done", "error"), ("FAILED", "error", "done"), ("TIMED_OUT", "error", "done")],
)
def test_the_ending_agrees_with_the_executions_status(tmp_path, status, right, wrong):
    traffic = read(tmp_path, [CLOSE], status=status)
    traffic.assert_reported([CLOSE], [*pair(CLOSE.name), right])
    assert faults(traffic, [CLOSE], [*pair(CLOSE.name), wrong]) == [
        f"the run: events[2] says {wrong}, and the execution is {status}"
    ]


def test_a_running_execution_needs_no_ending_and_no_result_yet(tmp_path):
    traffic = read(tmp_path, [replace(CLOSE, attempts=("IN_PROGRESS",))], status="RUNNING")
    traffic.assert_reported([CLOSE], [call(CLOSE.name)])


@pytest.mark.parametrize("events", [[{"name": "cart"}], [None], [3], "done"])
def test_unreadable_events_are_an_error(events):
    with pytest.raises(WiretestError, match=r"events\[0\] .* has no event type|`events` must be a list"):
        run(CART).assert_reported([CART], events)
