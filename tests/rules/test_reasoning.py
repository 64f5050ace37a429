from tests.rules import providers as at
from tests.rules.judging import cases, encoded, verdicts
from wiretest.rules import examples as ex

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
