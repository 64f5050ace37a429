"""Faults of a request as a whole: its limits, its settings, its values and who speaks where."""

import pytest

from tests.rules import providers as at
from tests.rules.judging import cases, verdicts, with_body
from wiretest.rules import examples as ex

OVER, CONFLICT, CHOICE = "over-limit", "conflicting-settings", "invalid-tool-choice"
VALUE, FIELD, ORDER, ENDS = "invalid-value", "unknown-field", "role-out-of-order", "history-ends-with-model"
SAID, REMINDER = {"role": "assistant", "content": "Which page?"}, {"role": "system", "content": "Be brief."}
THINKING = {"type": "enabled", "budget_tokens": 1024}
SEARCH = {"googleSearch": {}}
FUNCTIONS = {"functionDeclarations": [{"name": ex.TOOL}]}
FORCED = {"functionCallingConfig": {"mode": "ANY"}}


def error(rule):
    return f"{rule} error rejected"


def warning(rule):
    return f"{rule} warning rejected"


def claude(*messages, model="claude-sonnet-4-5", **fields):
    return with_body(ex.anthropic(model=model, **fields), messages=list(messages) or [ex.user()])


def chat_tools(count):
    return ex.chat(ex.user(), tools=[ex.chat_tool(f"tool_{number}") for number in range(count)])


def gemini_tools(count):
    return ex.gemini(tools=[{"functionDeclarations": [{"name": f"tool_{number}"} for number in range(count)]}])


def parallel_calls(count):
    ids = [f"call_{number}" for number in range(count)]
    return ex.chat(ex.chat_turn(*map(ex.chat_call, ids)), *(ex.tool_message(id=one) for one in ids))


def strict_tools(count, parameters=0, kind="string", *, required=False):
    properties = {f"p{number}": {"type": kind} for number in range(parameters)}
    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    schema["required"] = list(properties) if required else []
    return claude(tools=[{"name": f"tool_{number}", "input_schema": schema, "strict": True} for number in range(count)])


def converse_choice(choice, model=at.NOVA):
    example = ex.converse(model=model)
    return with_body(example, toolConfig={**example.body["toolConfig"], "toolChoice": choice})


@pytest.mark.parametrize(
    ("build", "most"),
    [
        (chat_tools, 128),
        (gemini_tools, 512),
        (parallel_calls, 128),
        (lambda count: at.chat_result("a b" * (count // 3) + "c" * (count % 3)), 10 * 2**20),
        (strict_tools, 20),
        (lambda count: strict_tools(1, count), 24),
        (lambda count: strict_tools(1, count, ["string", "null"], required=True), 16),
    ],
    ids=["chat", "gemini", "calls", "characters", "strict", "optional", "unions"],
)
def test_a_limit_is_exact(build, most):
    assert verdicts(build(most)) == []
    assert verdicts(build(most + 1)) == [error(OVER)]


@cases(
    xai_former_limit=(with_body(chat_tools(201), model="grok-4").to(at.XAI), warning(OVER)),
    xai_limit=(with_body(chat_tools(351), model="grok-4").to(at.XAI), error(OVER)),
    open_model=with_body(chat_tools(129), model="qwen3").to(at.LOOPBACK),
    low_budget=(claude(thinking={**THINKING, "budget_tokens": 100}), error(CONFLICT)),
    budget_between_calls=(claude(thinking={**THINKING, "budget_tokens": 4096}), warning(CONFLICT)),
    cold_thinking=(claude(thinking=THINKING, temperature=0), warning(CONFLICT)),
    budget_for_a_newer_model=(claude(model="claude-opus-5", thinking=THINKING), warning(CONFLICT)),
    all_deferred=(claude(tools=[{**ex.anthropic_tool(), "defer_loading": True}]), error(CONFLICT)),
    search_before_3=(ex.gemini(model="gemini-2.5-flash", tools=[FUNCTIONS, SEARCH]), error(CONFLICT)),
    search_unasked=(ex.gemini(tools=[FUNCTIONS, SEARCH]), error(CONFLICT)),
    search_asked=ex.gemini(tools=[FUNCTIONS, SEARCH], tool_config={"include_server_side_tool_invocations": True}),
    tools_beside_a_cache=(ex.gemini(cachedContent="cachedContents/1"), error(CONFLICT)),
    reasoning_on_chat=(ex.chat(model="gpt-5.4", reasoning_effort="low"), error(CONFLICT)),
    reasoning_off_on_chat=ex.chat(model="gpt-5.6-luna", reasoning_effort="none"),
    parallel_without_tools=(ex.chat(ex.user(), tools=None, parallel_tool_calls=False), error(CONFLICT)),
    no_tools=(ex.chat(ex.user(), tools=[]), warning(CONFLICT)),
    strict_and_not=(
        ex.chat(tools=[ex.chat_tool(), ex.chat_tool("click", None, strict=True)]).to(at.CEREBRAS),
        error(CONFLICT),
    ),
    forced_json=(
        ex.gemini(toolConfig=FORCED, generationConfig={"responseMimeType": "application/json"}),
        error("tools-with-json-mode"),
    ),
    unforced_json=ex.gemini(generationConfig={"responseMimeType": "application/json"}),
)
def test_limits_and_settings(example, expected):
    assert verdicts(example) == expected


@cases(
    word_for_claude=(claude(tool_choice="auto"), error(CHOICE)),
    flat_on_chat=(ex.chat(tool_choice={"type": "function", "name": ex.TOOL}), error(CHOICE)),
    flat_on_responses=ex.responses(tool_choice={"type": "function", "name": ex.TOOL}),
    without_tools=(ex.chat(tools=None, tool_choice="required"), error(CHOICE)),
    forced_while_thinking=(claude(tool_choice={"type": "any"}, thinking={"type": "enabled"}), error(CHOICE)),
    any_for_openai=(ex.chat(tool_choice="any"), error(CHOICE)),
    any_for_mistral=with_body(at.mistral(), tool_choice="any"),
    undeclared_on_converse=(converse_choice({"tool": {"name": "click"}}), error(CHOICE)),
    forced_nova=converse_choice({"any": {}}),
    forced_llama=(converse_choice({"any": {}}, "us.meta.llama3-3-70b-instruct-v1:0"), warning(CHOICE)),
    undeclared_on_gemini=(
        ex.gemini(toolConfig={"functionCallingConfig": {"mode": "ANY", "allowedFunctionNames": ["click"]}}),
        error(CHOICE),
    ),
    thinking_kimi=(ex.chat(ex.user(), model="kimi-k2.6", tool_choice="required").to(at.MOONSHOT), error(CHOICE)),
)
def test_choices(example, expected):
    assert verdicts(example) == expected


@cases(
    null_description=(claude(tools=[{**ex.anthropic_tool(), "description": None}]), error(VALUE)),
    name_with_a_space=(ex.chat({**SAID, "name": "Page Agent"}, ex.user()), error(VALUE)),
    name_in_one_word=ex.chat({**SAID, "name": "page_agent"}, ex.user()),
    null_on_responses=(ex.responses({**SAID, "content": None}, ex.user()), error(VALUE)),
    failed_call=(ex.responses(ex.function_call(status="failed"), ex.function_output()), error(VALUE)),
    chats_setting_for_claude=(claude(stream_options={}), error(FIELD)),
    newer_setting_for_claude=(claude(patience=3), warning(FIELD)),
    mcps_key_on_a_tool=(claude(tools=[{**ex.anthropic_tool(), "outputSchema": {}}]), error(FIELD)),
    reply_as_a_message=(claude(ex.user(), {**SAID, "type": "message"}, ex.user()), error(FIELD)),
    limit_for_codex=(ex.responses(store=False, max_output_tokens=9).to(at.CODEX), error(FIELD)),
    limit_for_openai=ex.responses(store=False, max_output_tokens=9),
    system_as_text_for_gemini=(ex.gemini(systemInstruction="Be brief."), error("foreign-block")),
    untyped_system_block=(claude(system=[{"text": "Be brief."}]), error("foreign-block")),
    empty_system_block=(claude(system=[ex.text("")]), error("empty-text")),
    chats_tool_for_gemini=(ex.gemini(tools=[FUNCTIONS, ex.chat_tool()]), error("foreign-declaration")),
    local_image=(ex.chat(ex.user(ex.image_url("http://localhost:3000/a.png"))), warning("media-by-reference")),
    local_image_and_server=ex.chat(ex.user(ex.image_url("http://localhost:3000/a.png"))).to(at.LOOPBACK),
)
def test_fields_and_values(example, expected):
    assert verdicts(example) == expected


@cases(
    system_first_for_claude=(claude(REMINDER, ex.user()), error(ORDER)),
    reminder_for_an_older_claude=(claude(ex.user(), REMINDER), warning(ORDER)),
    reminder_for_a_newer_claude=claude(ex.user(), REMINDER, model="claude-opus-4-8"),
    reminder_for_mistral=(at.mistral(REMINDER), "content-after-result warning rejected", error(ORDER)),
    reminder_for_qwen=(ex.chat(REMINDER, model="Qwen/Qwen3.5-9B").to(at.LOOPBACK), warning(ORDER)),
    reminder_for_an_older_qwen=ex.chat(REMINDER, model="qwen-7b").to(at.LOOPBACK),
    two_questions_for_gemma=(ex.chat(ex.user(), model="gemma-3-27b").to(at.LOOPBACK), warning(ORDER)),
    developer_for_deepseek=(
        ex.chat({**REMINDER, "role": "developer"}, model="deepseek-chat").to(at.DEEPSEEK),
        error("wrong-role"),
    ),
    prefill=claude(ex.user(), SAID),
    prefill_with_a_space=(claude(ex.user(), {**SAID, "content": "It is "}), error(ENDS)),
    answer_for_mistral=(at.mistral(SAID), error(ENDS)),
    prefix_for_mistral=at.mistral({**SAID, "prefix": True}),
    thinking_last=(
        claude(ex.user(), {"role": "assistant", "content": [ex.THINKING]}),
        error("reasoning-without-successor"),
    ),
)
def test_who_speaks_where(example, expected):
    assert sorted(verdicts(example)) == sorted(expected)


@pytest.mark.parametrize(
    ("maker", "expected"), [("MiniMax-M2", [error("foreign-reasoning")]), ("claude-opus-4-5", [])], ids=str
)
def test_thinking_after_a_change_of_model(maker, expected):
    said = [ex.THINKING, ex.tool_use()]
    assert verdicts(ex.anthropic(said=said).after({"content": said}, model=maker)) == expected
