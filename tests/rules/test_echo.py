import json

from tests.rules import providers as at
from tests.rules.judging import cases, encoded, verdicts, with_body
from tests.rules.providers import chat_result
from wiretest.rules import examples as ex


def called(name, result="Done.", **fields):
    return ex.chat(ex.chat_turn(ex.chat_call(name=name)), ex.tool_message(result), **fields)


def with_id(call_id):
    return ex.chat(ex.chat_turn(ex.chat_call(call_id)), ex.tool_message(id=call_id))


CLICK = ex.chat_reply(ex.chat_call(name="click"))
BAD_ID = "invalid-call-id error rejected"


@cases(
    run_but_not_offered=(called("click").after(CLICK), "tool-not-offered error lost"),
    invented_and_refused=called("click", "Error: there is no such tool.").after(CLICK),
    invented_and_corrected=ex.chat().after(CLICK),
    history_from_before=called("click"),
    history_without_tools=called("click", tools=None),
    near_miss=(called("Screen_Shot"), "tool-not-offered warning lost"),
    held_by_the_server=(
        with_body(ex.responses(previous_response_id="resp_1"), input=[ex.user(), ex.function_output()]).after(
            {"id": "resp_1", "output": [ex.function_call(name="click")]}
        ),
        "tool-not-offered error lost",
    ),
    ollama_misnamed=(at.ollama(tool_name="tool"), "result-name-mismatch error lost"),
    chat_misnamed=(ex.chat(ex.chat_turn(), ex.tool_message(name="tool")), "result-name-mismatch warning lost"),
    interactions_misnamed=(
        at.interactions(at.STEP_CALL, {**at.STEP_RESULT, "name": "c1"}),
        "result-name-mismatch error lost",
    ),
    gemini_unnamed=(ex.gemini([ex.gemini_response(name="")]), "result-not-named error rejected"),
    ollama_list=(
        chat_result([ex.text("Done.")]).to("http://localhost:11434/v1/chat/completions"),
        "result-not-named warning lost",
    ),
    empty_name=(called(""), "invalid-tool-name error rejected"),
    long_name=(ex.chat(ex.user(), tools=[ex.chat_tool("a" * 65)]), "invalid-tool-name error rejected"),
    dotted_name_for_gemini=ex.gemini(tools=[{"functionDeclarations": [{"name": "browser.click"}]}]),
    long_id=(with_id("a" * 65), BAD_ID),
    id_over_the_former_limit=(with_id("a" * 41), "invalid-call-id warning rejected"),
    long_id_at_openrouter=with_id("a" * 50).to(at.OPENROUTER),
    too_long_for_openai_at_openrouter=(with_id("a" * 65).to(at.OPENROUTER), "invalid-call-id warning rejected"),
    long_id_for_grok_on_azure=with_body(with_id("a" * 65), model="grok-4").to(at.AZURE),
    empty_id=(with_id(""), BAD_ID),
    foreign_id_for_mistral=(with_id("call_1").to(at.MISTRAL), "invalid-call-id warning rejected"),
    id_that_the_host_issued=with_id("call_1").to(at.MISTRAL).after(ex.chat_reply()),
    id_on_vertex_v1=(
        ex.gemini([ex.gemini_response(id="a")], said=[ex.gemini_call(id="a")]).to(
            "https://aiplatform.googleapis.com/v1/publishers/google/models/gemini-3.6-flash:generateContent"
        ),
        "invalid-call-id warning rejected",
    ),
    item_twice=(
        ex.responses(*[{"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "x"}] * 2, store=False),
        "invalid-item-id error rejected",
    ),
)
def test_names_and_ids(example, expected):
    assert verdicts(example) == expected


def test_a_tool_may_be_withdrawn_after_its_call():
    reply = ex.chat_reply()
    assert verdicts(ex.chat().after(reply), ex.chat(tools=[ex.chat_tool("click")])) == []


def repeated(arguments, made='{"page": "cart", "zoom": null}'):
    example = ex.chat(ex.chat_turn(ex.chat_call(arguments=arguments)), ex.tool_message())
    return example.after(ex.chat_reply(ex.chat_call(arguments=made)))


SECOND = ex.chat_call("call_2", arguments='{"page": "cart"}')
MALFORMED = "malformed-arguments error rejected"


@cases(
    respaced=repeated('{ "zoom":null,"page":"cart" }'),
    defaults_added=repeated('{"page": "cart", "full": true}'),
    edited=(repeated('{"page": "home"}'), "arguments-changed warning lost"),
    emptied=(repeated(""), "arguments-changed error lost"),
    encoded_twice=(repeated(json.dumps('{"page": "cart"}')), "malformed-arguments error lost"),
    python_repr=(repeated("{'page': 'cart'}"), "malformed-arguments error lost"),
    glued=(repeated('{"page": "cart"}{"page": "home"}'), "malformed-arguments error lost"),
    broken_by_the_model=repeated('{"page": ', made='{"page": '),
    repaired_by_the_client=repeated("{}", made='{"page": '),
    object_on_chat=(ex.chat(ex.chat_turn(ex.chat_call(arguments={})), ex.tool_message()), MALFORMED),
    object_on_responses=(ex.responses(ex.function_call(arguments={}), ex.function_output()), MALFORMED),
    list_for_claude=(ex.anthropic(said=[ex.tool_use(input=[])]), MALFORMED),
    string_for_gemini=(ex.gemini(said=[ex.gemini_call(args="{}")]), MALFORMED),
    string_for_ollama=(at.ollama("{}"), MALFORMED),
    parallel_calls_as_turns=ex.chat(
        ex.chat_turn(content="Both."), ex.tool_message(), ex.chat_turn(SECOND), ex.tool_message(id="call_2")
    ).after(ex.chat_reply(ex.chat_call(), SECOND, content="Both.")),
    identical_calls_merged=ex.chat().after(ex.chat_reply(ex.chat_call(), ex.chat_call("call_2"))),
    old_turn_shortened=ex.chat(
        ex.chat_turn(), ex.tool_message(), {"role": "assistant", "content": "Fine."}, ex.user()
    ).after(ex.chat_reply(ex.chat_call(arguments='{"page": "cart"}'), SECOND, content="Both.")),
)
def test_the_models_calls(example, expected):
    assert verdicts(example) == expected


FIRST_THOUGHT = {"type": "thinking", "thinking": "First.", "signature": "Zmlyc3Q="}
REDACTED = {"type": "redacted_thinking", "data": "c2Vjb25k"}
THOUGHTS = {"content": [FIRST_THOUGHT, REDACTED, ex.tool_use()]}
CHANGED = "reasoning-changed error lost"
NO_SIGNATURE = "signature-missing error rejected"
SIGNED = {"candidates": [{"content": {"role": "model", "parts": [ex.gemini_call("+/+/c2ln")]}}]}
PLACEHOLDER = "skip_thought_signature_validator"
THOUGHT_STEP = {"type": "thought", "signature": "c2ln"}


def thought(*blocks):
    return ex.anthropic(said=[*blocks, ex.tool_use()]).after(THOUGHTS)


def deepseek(model="deepseek-v4-flash", **turn):
    return ex.chat(ex.chat_turn(**turn), ex.tool_message(), model=model).to(at.DEEPSEEK)


def gemini_chat(**call):
    return ex.chat(ex.chat_turn({**ex.chat_call(), **call}), ex.tool_message(), model="gemini-3-pro").to(at.GEMINI_CHAT)


@cases(
    whole=thought(FIRST_THOUGHT, REDACTED),
    redacted_block_dropped=(thought(FIRST_THOUGHT), "reasoning-dropped warning lost"),
    reordered=(thought(REDACTED, FIRST_THOUGHT), CHANGED),
    behind_text=(thought(ex.text("Looking."), FIRST_THOUGHT, REDACTED), CHANGED),
    signature_cut=(thought({**FIRST_THOUGHT, "signature": "Zmly"}, REDACTED), CHANGED),
    hand_made_with_thinking_on=(ex.anthropic(thinking={"type": "enabled"}), "reasoning-dropped warning rejected"),
    hand_made_with_adaptive_thinking=ex.anthropic(thinking={"type": "adaptive"}),
    deepseek_dropped=(deepseek().after(ex.chat_reply(reasoning_content="Look.")), "reasoning-dropped error lost"),
    deepseek_empty=deepseek(reasoning_content="").after(ex.chat_reply(reasoning_content="Look.")),
    deepseek_not_thinking=deepseek("deepseek-chat"),
    cohere_plan=ex.chat().to(at.COHERE).after({"message": ex.chat_turn(tool_plan="Look.")}),
    responses_item_dropped=(
        ex.responses().after({"output": [{"type": "reasoning", "id": "rs_1", "summary": []}, ex.function_call()]}),
        "reasoning-dropped warning lost",
    ),
    responses_item_by_reference=ex.responses(
        {"type": "item_reference", "id": "rs_1"}, ex.function_call(), ex.function_output()
    ).after({"output": [{"type": "reasoning", "id": "rs_1", "summary": []}, ex.function_call()]}),
    interactions_thought_dropped=(
        at.interactions(at.STEP_CALL, at.STEP_RESULT).after({"steps": [THOUGHT_STEP, at.STEP_CALL]}),
        "reasoning-dropped warning lost",
    ),
    other_alphabet=ex.gemini(said=[ex.gemini_call("-_-_c2ln")]).after(SIGNED),
    signature_encoded_again=(ex.gemini(said=[ex.gemini_call(encoded(b"+/+/c2ln"))]).after(SIGNED), CHANGED),
    placeholder_for_a_real_one=(
        ex.gemini(said=[ex.gemini_call(encoded(PLACEHOLDER.encode()))]).after(SIGNED),
        "signature-missing warning lost",
    ),
    placeholder=ex.gemini(said=[ex.gemini_call(PLACEHOLDER)]),
    unsigned_earlier_turn=ex.gemini([ex.gemini_response()], [{"text": "Thanks."}], said=[ex.gemini_call("")]),
    unsigned_on_gemini_2=ex.gemini(said=[ex.gemini_call("")], model="gemini-2.5-flash"),
    dropped_on_gemini_2=(
        ex.gemini(said=[ex.gemini_call("")], model="gemini-2.5-flash").after(SIGNED),
        "signature-missing warning lost",
    ),
    unsigned_on_chat=(gemini_chat(), NO_SIGNATURE),
    signed_on_chat=gemini_chat(extra_content={"google": {"thought_signature": "c2ln"}}),
    unsigned_at_openrouter=(gemini_chat().to(at.OPENROUTER), "signature-missing warning rejected"),
)
def test_reasoning(example, expected):
    assert verdicts(example) == expected
