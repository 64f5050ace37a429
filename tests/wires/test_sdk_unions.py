"""Each member of the SDKs' unions is read, or left out for a reason. After an upgrade this shows what is new."""

import json
import re

import botocore.session
import cohere
import ollama
import pytest
from anthropic.types import beta, shared
from anthropic.types.beta import beta_tool_result_block_param
from google.genai import interactions
from google.genai import types as genai
from openai.types import chat, responses
from openai.types.chat.chat_completion import Choice
from openai.types.responses.response_function_call_output_item_param import ResponseFunctionCallOutputItemParam

from tests.rules.judging import judge
from tests.support.bodies import read
from tests.wires.sdk_walk import assert_accounted_for, words_in
from wiretest.conversation.http import Response
from wiretest.conversation.parts import Unknown
from wiretest.rules import examples as ex
from wiretest.wires import WIRES
from wiretest.wires.labels import labels_in

URL = "https://files.test/a"
RUN = "the provider runs it"
CHANGES_TOOLS = "it is read as a change of tools"
ANSWER = "the model has answered, so the reply is read like any other"
CONVERSE = botocore.session.get_session().get_service_model("bedrock-runtime")

TYPED = {
    **dict.fromkeys(("text", "title", "name", "tool_name", "thinking", "refusal", "file_id", "call_id"), "a"),
    "tabs": ["a"],
    "uri": URL,
    "source": {"type": "url", "url": URL},
    "content": [{"type": "text", "text": "a"}],
    "image_url": {"url": URL},
    "file": {"file_id": "f"},
    "input_audio": {"data": ex.PNG, "format": "wav"},
    "document": {"data": "a"},
}
"""The fields of all blocks that have a `type`, so that any of them is whole."""


def is_read(wire, message):
    parts = WIRES[wire].read_message(message, "m").parts
    parts = [inner for part in parts for inner in getattr(part, "content", None) or [part]]
    return bool(parts) and not any(isinstance(part, Unknown) for part in parts)


def in_content(wire, role="user", **fields):
    return lambda kind: is_read(wire, {"role": role, "content": [{**TYPED, **fields, "type": kind}]})


def in_claudes_result(kind):
    result = {"type": "tool_result", "content": [{**TYPED, "type": kind}]}
    return is_read("anthropic", {"content": [result]}) or "a" in labels_in("anthropic", result)


def converse_block(kind):
    whole = {"format": "png", "source": {"bytes": ex.PNG}, "content": [{"text": "a"}], "text": {"text": "a"}}
    return {kind: "a" if kind == "text" else whole}


def converse_source(block):
    sources = {"bytes": ex.PNG, "s3Location": {"uri": "s3://a/b"}, "text": "a", "content": [{"text": "a"}]}
    return lambda kind: is_read(
        "bedrock-converse", {"content": [{block: {"format": "png", "source": {kind: sources.get(kind, {})}}}]}
    )


def gemini_part(key):
    return {key: {"text": "a", "thought": True, "thought_signature": "a"}.get(key, GEMINI_MEDIA)}


GEMINI_MEDIA = {"name": "a", "mime_type": "image/png", "data": ex.PNG, "file_uri": URL}
ABOUT_MEDIA = "media_processing media_resolution video_metadata document_metadata spreadsheet_metadata audio_metadata"
OLLAMA_FIELDS = {"images": [ex.PNG], "tool_calls": [{"function": {"name": "a"}}]}


def members(shape):
    return set(CONVERSE.shape_for(shape).members)


BLOCKS = {
    "anthropic": (
        words_in(beta.BetaContentBlockParam) | words_in(beta.BetaContentBlock),
        in_content("anthropic"),
        {
            RUN: "advisor_tool_result bash_code_execution_tool_result code_execution_tool_result mcp_tool_listing "
            "mcp_tool_result mcp_tool_use server_tool_use text_editor_code_execution_tool_result "
            "tool_search_tool_result web_fetch_tool_result web_search_tool_result",
            CHANGES_TOOLS: "tool_addition tool_removal",
            "it stands for history that the server holds": "compaction",
            "the model does not read it": "container_upload fallback",
        },
    ),
    "anthropic result": (words_in(beta_tool_result_block_param.Content), in_claudes_result),
    "chat": (words_in(chat.ChatCompletionContentPartParam), in_content("openai-chat")),
    "chat call": (
        words_in(chat.ChatCompletionMessageToolCallUnionParam),
        lambda kind: is_read("openai-chat", {"role": "assistant", "tool_calls": [{"type": kind, kind: {"name": "a"}}]}),
    ),
    "responses": (words_in(responses.ResponseInputContentParam), in_content("openai-responses", image_url=URL)),
    "responses output": (
        words_in(ResponseFunctionCallOutputItemParam),
        lambda kind: is_read("openai-responses", ex.function_output([{"type": kind, "text": "a", "file_id": "f"}])),
    ),
    "responses item": (
        words_in(responses.ResponseInputItemParam) | words_in(responses.ResponseOutputItem),
        lambda kind: is_read("openai-responses", {"type": kind, "role": "user", "content": "a", "call_id": "c"}),
        {
            RUN: "clock_call clock_call_output code_interpreter_call file_search_call image_generation_call "
            "mcp_call mcp_list_tools program program_output web_search_call",
            CHANGES_TOOLS: "additional_tools configuration_update",
            "it stands for history that the server holds": "compaction item_reference",
            "it steers the model and holds no result": "compaction_trigger current_time_reminder reasoning_deadline",
        },
    ),
    "gemini": (
        set(genai.Part.model_fields),
        lambda key: is_read("gemini", {"parts": [gemini_part(key)]}),
        {
            RUN: "code_execution_result executable_code tool_call tool_response",
            "it describes the part that it is on": f"{ABOUT_MEDIA} image_metadata part_metadata speech_metadata "
            "audio_transcription",
        },
    ),
    "gemini result": (
        set(genai.FunctionResponsePart.model_fields),
        lambda key: is_read("gemini", {"parts": [ex.gemini_response(parts=[gemini_part(key)])]}),
        {"it describes the part that it is on": ABOUT_MEDIA},
    ),
    "interactions step": (
        words_in(interactions.StepParam),
        lambda kind: is_read("gemini-interactions", {**TYPED, "type": kind}),
        {
            RUN: " ".join(
                f"{tool}_call {tool}_result"
                for tool in [
                    "code_execution",
                    "file_search",
                    "google_maps",
                    "google_search",
                    "mcp_server_tool",
                    "processing",
                    "retrieval",
                    "tool_search",
                    "url_context",
                ]
            )
        },
    ),
    "interactions": (words_in(interactions.ContentParam), in_content("gemini-interactions")),
    "interactions result": (
        words_in(interactions.FunctionResultSubcontentParam),
        lambda kind: is_read("gemini-interactions", {"type": "function_result", "result": [{**TYPED, "type": kind}]}),
    ),
    "converse": (
        members("ContentBlock"),
        lambda kind: is_read("bedrock-converse", {"content": [converse_block(kind)]}),
        {CHANGES_TOOLS: "toolAddition toolRemoval", "it is read as a cache mark": "cachePoint"},
    ),
    "converse result": (
        members("ToolResultContentBlock"),
        lambda kind: is_read("bedrock-converse", {"content": [ex.converse_result(converse_block(kind))]}),
    ),
    **{
        f"converse {block}": (members(f"{block.title()}Source"), converse_source(block))
        for block in ("image", "document", "video")
    },
    "cohere": (words_in(cohere.Content), in_content("cohere")),
    "cohere answer": (words_in(cohere.AssistantMessageV2ContentOneItem), in_content("cohere", "assistant")),
    "cohere result": (words_in(cohere.ToolContent), in_content("cohere", "tool")),
    "ollama": (
        set(ollama.Message.model_fields) - {"role"},
        lambda key: is_read("ollama", {"role": "assistant", key: OLLAMA_FIELDS.get(key, "a")}),
        {"it is read as a result's name": "tool_name"},
    ),
}


@pytest.mark.parametrize("union", BLOCKS)
def test_blocks_and_items(union):
    assert_accounted_for(*BLOCKS[union])


def offers(url, body):
    prompt = read(url, {"model": "m", "messages": [ex.user()], "input": [], "contents": [], **body}).prompt
    return bool(prompt.tools) or prompt.tools_hidden


NAMED = {"name": "a"}
TOOLS = {
    # A typed tool has a name, so one of a new version needs nothing. A toolset has none.
    "anthropic": (
        {re.sub(r"_\d{8}$", "", kind) for kind in words_in(beta.BetaToolUnionParam)},
        lambda kind: offers("/v1/messages", {"tools": [{"type": kind, **({} if "toolset" in kind else NAMED)}]}),
        {RUN: "mcp_toolset"},
    ),
    "chat": (
        words_in(chat.ChatCompletionToolUnionParam),
        lambda kind: offers("/v1/chat/completions", {"tools": [{"type": kind, kind: NAMED}]}),
    ),
    "responses": (
        words_in(responses.ToolParam),
        lambda kind: offers(
            "/v1/responses",
            {"tools": [{"type": kind, **NAMED, "execution": "client", "tools": [{"type": "function", **NAMED}]}]},
        ),
        {
            RUN: "clock code_interpreter file_search image_generation programmatic_tool_calling web_search "
            "web_search_2025_08_26 web_search_preview web_search_preview_2025_03_11"
        },
    ),
    "gemini": (
        set(genai.Tool.model_fields),
        lambda key: offers("/v1beta/models/m:generateContent", {"tools": [{key: NAMED}]}),
        {
            RUN: "code_execution enterprise_web_search exa_ai_search file_search google_maps google_search "
            "google_search_retrieval mcp_servers parallel_ai_search retrieval url_context"
        },
    ),
    "interactions": (
        words_in(interactions.ToolParam),
        lambda kind: offers("/v1beta/interactions", {"tools": [{"type": kind, **NAMED}]}),
        {RUN: "code_execution file_search google_maps google_search mcp_server retrieval url_context"},
    ),
    "converse": (
        members("Tool"),
        lambda key: offers("/model/m/converse", {"toolConfig": {"tools": [{key: NAMED}]}}),
        {RUN: "systemTool", "it is read as a cache mark": "cachePoint"},
    ),
    "cohere": (words_in(cohere.ToolV2), lambda kind: offers("/v2/chat", {"tools": [{"type": kind, kind: NAMED}]})),
    "ollama": (
        {ollama.Tool().type},
        lambda kind: offers("/api/chat", {"tools": [{"type": kind, kind: NAMED}]}),
    ),
}


@pytest.mark.parametrize("wire", TOOLS)
def test_kinds_of_tool(wire):
    assert_accounted_for(*TOOLS[wire])


def fails(wire, reply):
    return lambda word: bool(WIRES[wire].read_error(Response(200, {}, json.dumps(reply(word)).encode())))


STOPS = {
    "anthropic": (
        words_in(beta.BetaStopReason),
        fails("anthropic", lambda word: {"stop_reason": word}),
        {
            ANSWER: "compaction end_turn max_tokens model_context_window_exceeded pause_turn refusal "
            "schema_enforcement_failed server_timeout stop_sequence tool_use"
        },
    ),
    "chat": (
        words_in(Choice, "finish_reason"),
        fails("openai-chat", lambda word: {"choices": [{"finish_reason": word}]}),
        {ANSWER: "content_filter function_call length stop tool_calls"},
    ),
    "responses": (
        words_in(responses.ResponseStatus),
        fails("openai-responses", lambda word: {"status": word}),
        {ANSWER: "completed incomplete", "the client asked for it, or asks again": "cancelled in_progress queued"},
    ),
    "gemini": (
        {reason.value for reason in genai.FinishReason},
        fails("gemini", lambda word: {"candidates": [{"finishReason": word}]}),
        {
            ANSWER: "FINISH_REASON_UNSPECIFIED STOP MAX_TOKENS LANGUAGE OTHER CONTINUATION NO_IMAGE IMAGE_OTHER "
            "MALFORMED_FUNCTION_CALL MALFORMED_RESPONSE UNEXPECTED_TOOL_CALL TOO_MANY_TOOL_CALLS",
            "it is a verdict on the request": "SAFETY RECITATION BLOCKLIST PROHIBITED_CONTENT SPII "
            "IMAGE_SAFETY IMAGE_PROHIBITED_CONTENT IMAGE_RECITATION MISSING_THOUGHT_SIGNATURE ESCALATION "
            "PUP_LIMITED_DISABLED MODEL_ARMOR",
        },
    ),
    "interactions": (
        words_in(interactions.InteractionStatus),
        fails("gemini-interactions", lambda word: {"status": word}),
        {
            ANSWER: "budget_exceeded completed idle incomplete requires_action requires_continuation",
            "the client asked for it, or asks again": "cancelled in_progress queued",
        },
    ),
    "converse": (
        set(CONVERSE.shape_for("StopReason").enum),
        fails("bedrock-converse", lambda word: {"stopReason": word}),
        {
            ANSWER: "end_turn tool_use max_tokens stop_sequence guardrail_intervened content_filtered "
            "malformed_model_output malformed_tool_use model_context_window_exceeded"
        },
    ),
    "cohere": (
        words_in(cohere.ChatFinishReason),
        fails("cohere", lambda word: {"finish_reason": word}),
        {ANSWER: "COMPLETE MAX_TOKENS STOP_SEQUENCE TOOL_CALL"},
    ),
}


@pytest.mark.parametrize("wire", STOPS)
def test_stop_reasons_that_mean_an_outage(wire):
    assert_accounted_for(*STOPS[wire])


def scripted_errors(url, statuses=range(400, 600)):
    exchange = read(url, {"model": "m", "messages": []})
    errors = (WIRES[exchange.wire].write_error(exchange, status, "No.") for status in statuses)
    return " ".join(f"{error.headers} {error.body}" for error in errors)


def test_a_script_can_raise_each_of_anthropics_errors():
    assert_accounted_for(
        words_in(shared.ErrorType),
        scripted_errors("/v1/messages").__contains__,
        {"only the memory API gives it": "memory_path_conflict_error memory_precondition_failed_error"},
    )


def test_a_script_can_raise_each_of_bedrocks_errors():
    errors = CONVERSE.operation_model("Converse").error_shapes
    statuses = {error.name: error.metadata["error"]["httpStatusCode"] for error in errors}
    assert_accounted_for(
        set(statuses),
        lambda name: name in scripted_errors("/model/m/converse", [statuses[name]]),
        {"its status is throttling's": "ModelNotReadyException"},
    )


def keys_of(model):
    return {field.alias or name for name, field in model.model_fields.items()}


def cohere_example(message):
    return ex.chat(message, model="command-a").to("https://api.cohere.com/v2/chat")


@pytest.mark.parametrize(
    ("keys", "example"),
    [
        (beta.BetaTextBlockParam.__annotations__, lambda key: ex.anthropic(key | ex.text("a"))),
        (beta.BetaImageBlockParam.__annotations__, lambda key: ex.anthropic(key | ex.image())),
        (
            beta.BetaRequestDocumentBlockParam.__annotations__,
            lambda key: ex.anthropic(key | ex.image(block="document")),
        ),
        (beta.BetaToolResultBlockParam.__annotations__, lambda key: ex.anthropic(key | ex.tool_result())),
        (beta.BetaToolUseBlockParam.__annotations__, lambda key: ex.anthropic(said=[key | ex.tool_use()])),
        (responses.ResponseFunctionToolCallParam.__annotations__, lambda key: ex.responses(key | ex.function_call())),
        (
            responses.response_input_item_param.FunctionCallOutput.__annotations__,
            lambda key: ex.responses(key | ex.function_output()),
        ),
        (keys_of(genai.FunctionCall), lambda key: ex.gemini(said=[ex.gemini_call(**key)])),
        (keys_of(genai.FunctionResponse), lambda key: ex.gemini([ex.gemini_response(**key)])),
        (keys_of(cohere.AssistantChatMessageV2), lambda key: cohere_example(key | ex.chat_turn())),
        (keys_of(cohere.ToolChatMessageV2), lambda key: cohere_example(key | ex.tool_message())),
    ],
)
def test_no_key_of_the_sdks_is_called_unknown(keys, example):
    def is_known(key):
        return all(finding.rule != "unknown-field" for finding in judge(example({key: "a"})))

    assert not is_known("made_up")
    assert_accounted_for(set(keys), is_known)
