"""Faults that depend on which host gets the request, or on what it has stored."""

import json

from tests.rules import providers as at
from tests.rules.judging import cases, then, verdicts, with_body
from tests.rules.providers import claude_result, responses_result
from wiretest.conversation.http import Request, Response
from wiretest.rules import Judge
from wiretest.rules import examples as ex
from wiretest.wires.reader import Reader

ROLE, UNKNOWN = "wrong-role error rejected", "unknown-field error rejected"
TWO_CALLS = ex.chat_turn(ex.chat_call(), ex.chat_call("call_2"))
NO_IDS = ex.chat(ex.chat_turn(ex.chat_call("")), ex.tool_message(id=""), model="kimi-k2")
ANSWER = {"role": "assistant", "content": "A cart."}
THOUGHT_OUT = ex.chat_reply(reasoning_content="Look first.")
LOST_REASONING = "reasoning-dropped warning rejected"
UNTIED = "reasoning-dropped error rejected"
OLLAMA_CHAT = "http://localhost:11434/v1/chat/completions"


def called(arguments, **fields):
    return ex.chat(ex.chat_turn(ex.chat_call(arguments=arguments)), ex.tool_message(), **fields)


def deepseek(*messages):
    return ex.chat(*messages, model="deepseek-chat").to(at.DEEPSEEK)


def cohere(call=None, **result):
    return ex.chat(ex.chat_turn(call or ex.chat_call()), ex.tool_message(**result), model="command-a").to(at.COHERE)


@cases(
    between_results_on_deepseek=(
        deepseek(TWO_CALLS, ex.tool_message(), ex.user(), ex.tool_message(id="call_2")),
        "result-not-adjacent error rejected",
    ),
    unanswered_on_deepseek=(deepseek(TWO_CALLS, ex.tool_message()), "call-without-result error rejected"),
    orphan_on_deepseek=(deepseek(ex.tool_message()), "result-without-call error rejected"),
    unanswered_legacy_call=(
        ex.chat({"role": "assistant", "function_call": ex.chat_call()["function"]}, ex.user()),
        "call-without-result warning rejected",
    ),
    name_for_cohere=(cohere(name=ex.TOOL), UNKNOWN),
    index_for_cohere=(cohere({**ex.chat_call(), "index": 0}), UNKNOWN),
    object_arguments_behind_a_gateway=(called({}).to(at.GATEWAY), "malformed-arguments warning rejected"),
    object_arguments_for_ollama=(called({}, model="qwen3").to(OLLAMA_CHAT), "malformed-arguments error rejected"),
    no_arguments_for_openai=called(""),
    no_arguments_elsewhere=(called("", model="qwen3").to(at.GATEWAY), "malformed-arguments warning rejected"),
    the_models_broken_arguments_elsewhere=(
        called("{", model="qwen3").to(at.GATEWAY).after(ex.chat_reply(ex.chat_call(arguments="{"))),
        "malformed-arguments warning rejected",
    ),
    image_from_the_system=(ex.chat({"role": "developer", "content": [ex.image_url()]}, ex.user()), ROLE),
    flat_declaration=(
        ex.chat(ex.user(), tools=[{"type": "function", "name": ex.TOOL}]),
        "foreign-declaration error rejected",
    ),
    empty_ids_elsewhere=(NO_IDS.to(at.GATEWAY), "invalid-call-id warning rejected"),
    empty_ids_for_gemini=NO_IDS.to(at.GEMINI_CHAT),
    moved_image_on_deepseek=(deepseek(ex.user(ex.image_url())), "unsupported-media-type warning rejected"),
    older_reasoning_on_deepseek=(
        then(with_body(deepseek(), model="deepseek-v4-flash"), ANSWER, ex.user()).after(THOUGHT_OUT),
        LOST_REASONING,
    ),
    older_reasoning_elsewhere=then(ex.chat(), ANSWER, ex.user()).after(THOUGHT_OUT),
    provider_run_tool=ex.chat(ex.user(), tools=[{"type": "web_search"}]).to(at.GROQ),
)
def test_chat_hosts(example, expected):
    assert verdicts(example) == expected


ITEM = {"type": "reasoning", "id": "rs_1", "summary": []}
CALL = ex.function_call(id="fc_1")
MADE = {"id": "resp_1", "output": [CALL]}
REFERENCE = {"type": "item_reference", "id": "fc_1"}
PDF_FILE = {"type": "input_file", "file_data": f"data:application/pdf;base64,{ex.PDF}"}
REUSED = "invalid-item-id error rejected"


def reasoned(*items):
    return ex.responses(*items).after({"output": [ITEM, CALL]})


def continued(*items, **fields):
    return ex.responses(*items, ex.function_output(), **fields).after(MADE)


@cases(
    chained=continued(previous_response_id="resp_1"),
    chained_and_repeated=(continued(CALL, previous_response_id="resp_1"), REUSED),
    repeated_in_a_conversation=(continued(CALL, conversation="conv_1"), REUSED),
    reference=continued(REFERENCE),
    reference_twice=(continued(REFERENCE, REFERENCE), REUSED),
    reference_to_nothing=(continued(REFERENCE, store=False), "item-not-stored error rejected"),
    reference_from_before_the_run=(ex.responses(REFERENCE, ex.user(), store=False), "item-not-stored warning rejected"),
    chained_to_nothing=(continued(previous_response_id="resp_1", store=False), "conflicting-state error rejected"),
    stored_on_codex=(ex.responses().to(at.CODEX), "conflicting-state error rejected"),
    chained_over_a_socket=continued(previous_response_id="resp_1", store=False, type="response.create"),
    older_call_without_its_reasoning=(reasoned(CALL, ex.function_output(), ANSWER, ex.user()), UNTIED),
    older_call_without_its_id=reasoned(ex.function_call(), ex.function_output(), ANSWER, ex.user()),
    reasoning_without_its_id=(reasoned({**ITEM, "id": None}, CALL, ex.function_output()), UNTIED),
    call_id_on_the_output=(responses_result("Done.", id="call_1"), "invalid-item-id warning rejected"),
    dumped_reasoning=(ex.responses({**ITEM, "status": None}, CALL, ex.function_output()), UNKNOWN),
    output_text_in_a_result=(responses_result([{"type": "output_text", "text": "Done."}]), ROLE),
    nameless_file=(responses_result([PDF_FILE]), "incomplete-block warning rejected"),
    bare_file=(
        responses_result([{**PDF_FILE, "file_data": ex.PDF, "filename": "a.pdf"}]),
        "data-url-prefix error rejected",
    ),
)
def test_responses(example, expected):
    assert verdicts(example) == expected


SEARCH = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {}}
FOUND = {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": []}
UNPAIRED = "server-tool-unpaired error rejected"
OPEN_SEARCH = ex.anthropic(said=[SEARCH, ex.tool_use()])
CONVERSE_TURN = ex.converse().body["messages"][1:]


@cases(
    search_waits_for_a_client_tool=OPEN_SEARCH,
    search_ends_in_the_next_turn=then(OPEN_SEARCH, {"role": "assistant", "content": [FOUND]}, ex.user()),
    search_in_a_paused_turn=with_body(OPEN_SEARCH, messages=[ex.user(), {"role": "assistant", "content": [SEARCH]}]),
    image_moved_past_a_search=(ex.anthropic(ex.tool_result(), ex.image(), said=[SEARCH, ex.tool_use()]), UNPAIRED),
    search_result_dropped=(ex.anthropic(ex.text("Go on."), said=[SEARCH, ex.text("Found it.")]), UNPAIRED),
    image_without_a_type=(claude_result([ex.image(media_type="")]), "unsupported-media-type error rejected"),
    id_scrubbed_by_a_recorder=(
        ex.anthropic(ex.tool_result(tool_use_id="<ID>"), said=[ex.tool_use(id="<ID>")]),
        "invalid-call-id warning rejected",
    ),
    chat_declaration=(
        with_body(ex.anthropic(tools=[ex.chat_tool()]), messages=[ex.user()]),
        "foreign-declaration error rejected",
    ),
    turn_twice_on_converse=(then(ex.converse(), *CONVERSE_TURN), "duplicate-call-id error rejected"),
    cache_point_inside_a_result=(
        ex.converse(ex.converse_result({"text": "Done."}, {"cachePoint": {"type": "default"}})),
        "foreign-block error rejected",
    ),
)
def test_claude(example, expected):
    assert verdicts(example) == expected


SIGNED_TEXT = [{"text": "Looking.", "thoughtSignature": "c2lnbmVk"}, ex.gemini_call(signature="")]


@cases(
    empty_response=(ex.gemini([ex.gemini_response(response={})]), "empty-result warning lost"),
    gemini_signed_its_text=(
        ex.gemini(said=SIGNED_TEXT).after({"candidates": [{"content": {"role": "model", "parts": SIGNED_TEXT}}]}),
        "signature-missing warning rejected",
    ),
    structured_output=ex.chat(ex.user(), tool_choice=ex.chat_tool()).after(ex.chat_reply()),
)
def test_the_models_turn(example, expected):
    assert verdicts(example) == expected


def test_an_agent_with_other_tools_is_owed_no_calls():
    def rules_after_a_call(tool):
        reader, judge = Reader(), Judge()
        told = ex.chat({"role": "user", "content": "screenshot: Done."}, tools=[ex.chat_tool(tool)]).body
        for body in ({**ex.chat().body, "messages": [ex.user()]}, told):
            request = Request("POST", at.GATEWAY, {}, json.dumps(body).encode())
            findings = judge.judge(reader.add(request, Response(200, {}, json.dumps(ex.chat_reply()).encode())))
        return [finding.rule for finding in findings]

    assert rules_after_a_call(ex.TOOL) == ["turn-dropped"]
    assert rules_after_a_call("click") == []
