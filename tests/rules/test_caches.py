from itertools import permutations

import pytest

from tests.rules import providers as at
from tests.rules.judging import cases, then, verdicts, with_body
from wiretest.rules import examples as ex

MARK = {"cache_control": {"type": "ephemeral"}}
MARKED = {**ex.text("Be brief."), **MARK}
POINT = {"cachePoint": {"type": "default"}}
TOO_MANY = "too-many-cache-marks error rejected"
REORDERED = "tools-reordered warning lost"
SHOT, CLICK = ex.anthropic_tool(), {**ex.anthropic_tool(), "name": "click"}
CALLED = {"content": [ex.tool_use()]}


@cases(
    four=ex.anthropic(system=[MARKED] * 4),
    five_outside_the_history=(ex.anthropic(system=[MARKED] * 4, tools=[{**SHOT, **MARK}]), TOO_MANY),
    three_and_automatic=ex.anthropic(system=[MARKED] * 3, **MARK),
    four_and_automatic=(ex.anthropic(system=[MARKED] * 4, **MARK), TOO_MANY),
    automatic_on_a_marked_block=(
        ex.anthropic(ex.tool_result(**MARK), system=[MARKED] * 3, **MARK),
        "too-many-cache-marks warning rejected",
    ),
    null_marks=ex.anthropic(system=[{**MARKED, "cache_control": None}] * 5),
    an_argument_is_no_mark=ex.anthropic(said=[ex.tool_use(input=MARK)], system=[MARKED] * 4),
    four_points=with_body(ex.converse(), system=[{"text": "Be brief."}, POINT] * 4),
    five_points=(
        with_body(ex.converse(ex.converse_result(), POINT), system=[{"text": "Be brief."}, POINT] * 4),
        TOO_MANY,
    ),
)
def test_marks(example, expected):
    assert verdicts(example) == expected


def claude(before, now, **fields):
    return ex.anthropic(tools=now, **fields).after(CALLED, tools=before)


@cases(
    swapped=(claude([SHOT, CLICK], [CLICK, SHOT], system=[MARKED]), REORDERED),
    nothing_cached=claude([SHOT, CLICK], [CLICK, SHOT]),
    added=claude([SHOT], [CLICK, SHOT], **MARK),
    mark_moved=claude([{**SHOT, **MARK}, CLICK], [SHOT, {**CLICK, **MARK}]),
    deferred=claude([SHOT, {**CLICK, "defer_loading": True}], [{**CLICK, "defer_loading": True}, SHOT], **MARK),
    another_model=ex.anthropic(tools=[CLICK, SHOT], **MARK).after(CALLED, tools=[SHOT, CLICK], model="claude-opus-5"),
)
def test_order(example, expected):
    assert verdicts(example) == expected


def test_order_counts_within_a_conversation_only():
    tools = [ex.chat_tool(), ex.chat_tool("click")]
    first = ex.chat(ex.user(), tools=tools).to(at.GATEWAY)
    other = ex.chat({"role": "user", "content": "Pay."}, tools=tools[::-1]).to(at.GATEWAY)
    later = with_body(then(first, {"role": "assistant", "content": "A cart."}, ex.user()), tools=tools[::-1])
    assert verdicts(first, other) == []
    assert verdicts(first, later) == [REORDERED]


HOUR = {"cache_control": {"type": "ephemeral", "ttl": "1h"}}
HOUR_POINT = {"cachePoint": {"type": "default", "ttl": "1h"}}
CONFLICT = "cache-lifetime-conflict error rejected"


@cases(
    falling=ex.anthropic(ex.tool_result(**MARK), system=[{**MARKED, **HOUR}], tools=[{**SHOT, **HOUR}]),
    tools_before_system=(ex.anthropic(system=[{**MARKED, **HOUR}], tools=[{**SHOT, **MARK}]), CONFLICT),
    within_a_result=(ex.anthropic(ex.tool_result([MARKED], **HOUR)), CONFLICT, "invalid-value warning rejected"),
    automatic_comes_last=(ex.anthropic(system=[MARKED], **HOUR), CONFLICT),
    automatic_after_an_hour=ex.anthropic(system=[{**MARKED, **HOUR}], **MARK),
    last_block_differs=(ex.anthropic(ex.tool_result(**HOUR), **MARK), CONFLICT),
    last_block_agrees=ex.anthropic(ex.tool_result(**HOUR), **HOUR),
    earlier_block_differs=ex.anthropic(ex.tool_result(**HOUR), ex.text("Go on."), **MARK),
    points_falling=with_body(ex.converse(ex.converse_result(), POINT), system=[{"text": "Be brief."}, HOUR_POINT]),
    points_rising=(
        with_body(ex.converse(ex.converse_result(), HOUR_POINT), system=[{"text": "Be brief."}, POINT]),
        CONFLICT,
    ),
)
def test_lifetimes(example, expected):
    assert verdicts(example) == expected


def wide_turn(count, first=None):
    calls = [ex.tool_use(id=f"toolu_{number}") for number in range(count)]
    example = ex.anthropic(*(ex.tool_result(tool_use_id=call["id"]) for call in calls), said=calls, **MARK)
    example.body["messages"][0] = ex.user(first or ex.text("Look."))
    return example.after({"content": calls})


@cases(
    within_reach=wide_turn(10),
    too_far=(wide_turn(11), "cache-mark-too-far warning lost"),
    a_mark_stays_behind=wide_turn(11, MARKED),
)
def test_look_back(example, expected):
    assert verdicts(example) == expected


THOUGHT = {"type": "thinking", "thinking": "Look.", "signature": "c2lnbmVk"}
BOUND = "thinking-prefix-changed error rejected"
MAYBE_BOUND = "thinking-prefix-changed warning rejected"


def thinking(model="fable-5-2", now=(), **before):
    said = [THOUGHT, ex.tool_use()]
    return ex.anthropic(said=said, model=f"claude-{model}", **dict(now)).after({"content": said}, **before)


@pytest.mark.parametrize(
    ("models", "expected"),
    [
        ("fable-5-2 mythos-5-1 mythos-5-2 fable-5-10 fable-6 mythos-12-1", [BOUND]),
        ("fable-5-1 opus-5-5 sonnet-5-6 haiku-5-5 opus-7", [MAYBE_BOUND]),
        ("fable-5 mythos-5 opus-5 opus-5-20260601 sonnet-4-6 3-5-sonnet", []),
    ],
)
def test_models_that_bind_thinking(models, expected):
    for model in models.split():
        assert verdicts(thinking(model, system="Be brief.")) == expected, model


def second_round(old_result, *said):
    first = thinking()
    turn = [{**THOUGHT, "signature": "c2Vjb25k"}, ex.tool_use(id="toolu_2")]
    later = ex.anthropic(ex.tool_result(old_result), said=said or [THOUGHT, ex.tool_use()], model="claude-fable-5-2")
    later = then(later, {"role": "assistant", "content": turn}, ex.user(ex.tool_result(tool_use_id="toolu_2")))
    return later.after({"content": turn}, messages=first.body["messages"])


DROPS = {"thinking": {"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "drop_block"}}}
SCHEMAS = [{**SHOT, "input_schema": dict(keys)} for keys in permutations([("type", "object"), ("title", "Shot")])]


@cases(
    tool_added=(thinking(now={"tools": [SHOT, CLICK]}, tools=[SHOT]), BOUND),
    first_message_edited=(thinking(messages=[ex.user(ex.text("Look."))]), BOUND),
    old_result_shortened=(second_round("D"), BOUND, "result-changed warning lost"),
    only_appended=second_round("Done."),
    old_thinking_dropped=second_round("Done.", ex.tool_use()),
    block_is_dropped=(thinking(now=DROPS, system="Be brief."), "thinking-prefix-changed warning lost"),
    tools_reordered=(thinking(now={"tools": [SHOT, CLICK]}, tools=[CLICK, SHOT]), MAYBE_BOUND),
    key_order=thinking(now={"tools": SCHEMAS[:1]}, tools=SCHEMAS[1:]),
    settings_and_marks=thinking(tool_choice={"type": "auto"}, output_config={"effort": "low"}, **MARK),
    no_thinking=ex.anthropic(model="claude-fable-5-2").after(CALLED, system="Be brief."),
)
def test_bound_thinking(example, expected):
    assert verdicts(example) == expected
