from tests.rules import providers as at
from tests.rules.judging import cases, verdicts, with_body
from tests.rules.test_shapes import then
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
