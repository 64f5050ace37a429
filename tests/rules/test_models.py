"""Faults that depend on a model's family or version."""

import pytest

from tests.rules import providers as at
from tests.rules.judging import cases, encoded, then, verdicts, with_body
from tests.support.pictures import PNG
from wiretest.rules import examples as ex

SAID = {"role": "assistant", "content": "The cart is"}
PREFILL = "history-ends-with-model error rejected"
VERTEX = "https://aiplatform.googleapis.com/v1beta1/publishers/google/models/gemini-2.5-flash:generateContent"
BEDROCK = "https://bedrock-runtime.us-east-1.amazonaws.com/model/us.anthropic.claude-sonnet-4-6/invoke"
SEARCH = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {}}
SPLIT = ex.gemini([ex.gemini_response()], [ex.gemini_response()], said=[ex.gemini_call(), ex.gemini_call("")])
LARGE = encoded(PNG + bytes(4_000_000))


@pytest.mark.parametrize("model", ["opus-4-6", "sonnet-4-10", "opus-4-8-20261001", "fable-5", "sonnet-12", "4.6-opus"])
def test_newer_claude_takes_no_prefill(model):
    assert verdicts(then(ex.anthropic(model=f"claude-{model}"), SAID)) == [PREFILL]


@pytest.mark.parametrize("model", ["sonnet-4-5", "sonnet-4-20250514", "3-7-sonnet-20250219", "opus-4-1", "2.1"])
def test_older_claude_takes_a_prefill(model):
    assert verdicts(then(ex.anthropic(model=f"claude-{model}"), SAID)) == []


def thought(*details, model="anthropic/claude-opus-4.8"):
    entries = [{"type": "reasoning.text", "index": 0, **detail} for detail in details]
    return ex.chat({**SAID, "reasoning_details": entries}, ex.user(), model=model).to(at.OPENROUTER)


@cases(
    prefill_on_converse=(then(ex.converse(), {"role": "assistant", "content": [{"text": "The"}]}), PREFILL),
    prefill_on_chat=(
        ex.chat(SAID, model="anthropic/claude-opus-4.8").to(at.OPENROUTER),
        "history-ends-with-model warning rejected",
    ),
    paused_turn=then(ex.anthropic(), {"role": "assistant", "content": [ex.text("Searching."), SEARCH]}),
    thinking_in_pieces=(thought({"text": "Look."}, {"signature": "c2ln"}), "unsigned-thinking error rejected"),
    two_thoughts=thought({"text": "Look.", "signature": "c2ln"}, {"text": "Pay.", "signature": "c2lo"}),
    unsigned_pieces_of_another_model=thought({"text": "Lo"}, {"text": "ok."}, model="qwen/qwen3"),
    wrong_type_for_claude_3=(
        ex.anthropic(ex.tool_result([ex.image(media_type="image/jpeg")]), model="claude-3-5-haiku-latest"),
        "wrong-media-type warning rejected",
    ),
    blank_beside_text=(
        ex.converse(ex.converse_result(), {"text": "\n"}, {"text": "Go on."}),
        "empty-text warning rejected",
    ),
    large_image=(ex.anthropic(ex.tool_result([ex.image(LARGE)])), "image-too-large warning rejected"),
    large_image_on_bedrock=(
        ex.anthropic(ex.tool_result([ex.image(LARGE)]), anthropic_version="bedrock-2023-05-31").to(BEDROCK),
        "image-too-large error rejected",
    ),
    large_image_on_converse=(
        ex.converse(ex.converse_result(ex.converse_image(LARGE))),
        "image-too-large error rejected",
    ),
)
def test_claude(example, expected):
    assert verdicts(example) == expected


def unsigned(model, **answered):
    example = ex.gemini(said=[ex.gemini_call("")], model=model)
    return example.after({"candidates": [{"content": {"role": "model", "parts": [ex.gemini_call()]}}], **answered})


@cases(
    split=(SPLIT, "results-split warning rejected"),
    split_on_vertex=(SPLIT.to(VERTEX), "results-split error rejected"),
    alias_of_3=(unsigned("gemini-pro-latest", modelVersion="gemini-3.1-pro"), "signature-missing error rejected"),
    alias_of_2=(unsigned("gemini-flash-latest", modelVersion="gemini-2.5-flash"), "signature-missing warning lost"),
    alias_that_names_no_version=(unsigned("gemini-flash-latest"), "signature-missing error rejected"),
    alias_that_has_not_answered=(unsigned("gemini-flash-latest").after(None), "signature-missing warning rejected"),
    future_model=(unsigned("gemini-12-pro"), "signature-missing error rejected"),
    tool_role=(then(ex.gemini(), {"role": "tool", "parts": [{"text": "Done."}]}), "wrong-role error rejected"),
    declared_twice=(
        ex.gemini(tools=[{"functionDeclarations": [{"name": ex.TOOL}] * 2}]),
        "duplicate-tool-name error rejected",
    ),
)
def test_gemini(example, expected):
    assert verdicts(example) == expected


def mistral(model, call_id=at.MISTRAL_ID, content="Done."):
    return ex.chat(ex.chat_turn(ex.chat_call(call_id)), ex.tool_message(content, call_id), model=model).to(at.MISTRAL)


def deepseek(choice, model="deepseek-v4-pro", **fields):
    return ex.chat(ex.user(), model=model, tool_choice=choice, **fields).to(at.DEEPSEEK)


def reused(model):
    pair = [ex.function_call(), ex.function_output()]
    return ex.responses(*pair, ex.user(), *pair, model=model).to("https://llm.example.com/v1/responses")


FORCED = "invalid-tool-choice error rejected"
AS_OBJECT = ex.chat_call(arguments={"page": "cart"})
OPEN_MODEL = ex.chat(ex.chat_turn(AS_OBJECT), ex.tool_message(), model="qwen3").to(at.GATEWAY)
SEALED = {**ex.REASONING, "encrypted_content": "Z0FBQUFB"}


@cases(
    long_id_on_old_mistral=(mistral("mistral-large-2411", "call_1"), "invalid-call-id error rejected"),
    long_id_on_an_alias=(mistral("mistral-large-latest", "call_1"), "invalid-call-id warning rejected"),
    long_id_on_new_mistral=mistral("mistral-small-2803", "call_1"),
    image_on_old_mistral=(mistral("mistral-small-2506", content=[ex.image_url()]), "media-in-result warning rejected"),
    image_on_new_mistral=mistral("mistral-small-2803", content=[ex.image_url()]),
    dotted_name_on_mistral=(
        with_body(at.mistral(), tools=[ex.chat_tool(), ex.chat_tool("page.click")]),
        "invalid-tool-name error rejected",
    ),
    required_while_thinking=(deepseek("required"), FORCED),
    named_on_a_future_model=(deepseek(ex.chat_tool(), "deepseek-v7"), FORCED),
    auto_while_thinking=deepseek("auto"),
    required_without_thinking=deepseek("required", thinking={"type": "disabled"}),
    required_without_effort=deepseek("required", reasoning_effort="none"),
    required_on_the_chat_model=deepseek("required", "deepseek-chat"),
    id_reused_on_muse=(reused("muse-spark-2"), "duplicate-call-id error rejected"),
    id_reused_elsewhere=(reused("gpt-5"), "duplicate-call-id warning rejected"),
    object_arguments=(OPEN_MODEL, "malformed-arguments error rejected"),
    the_hosts_own_object=(OPEN_MODEL.after(ex.chat_reply(AS_OBJECT)), "malformed-arguments warning rejected"),
    sealed_reasoning=(ex.responses(SEALED, SAID, ex.user()), "reasoning-without-successor warning rejected"),
    sealed_and_not_stored=ex.responses(SEALED, SAID, ex.user(), store=False),
)
def test_other_families(example, expected):
    assert verdicts(example) == expected
