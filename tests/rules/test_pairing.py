from tests.rules import providers as at
from tests.rules.judging import cases, verdicts, with_body
from tests.rules.providers import claude_result, responses_result
from wiretest.rules import examples as ex

UNANSWERED = "call-without-result error rejected"
ORPHAN = "result-without-call error rejected"
APART = "result-not-adjacent error rejected"
TWO_USES = [ex.tool_use(), ex.tool_use(id="toolu_2")]
SECOND_RESULT = ex.tool_result(tool_use_id="toolu_2")
TWO_GEMINI_CALLS = [ex.gemini_call(), ex.gemini_call("")]
REMARK = {"role": "assistant", "content": "One moment."}
WITH_ID = {"candidates": [{"content": {"role": "model", "parts": [ex.gemini_call(id="a")]}}]}
CHAINED = {"id": "resp_1", "output": [ex.function_call()]}


def chained(*items):
    return with_body(ex.responses(previous_response_id="resp_1"), input=list(items))


def claude(*messages, **fields):
    return with_body(ex.anthropic(**fields), messages=[ex.user(), *messages])


def turn(*blocks):
    return {"role": "assistant", "content": list(blocks)}


def converse_pair(*answers, model=at.NOVA):
    example = ex.converse(model=model)
    calls = [{"toolUse": {"toolUseId": call_id, "name": ex.TOOL, "input": {}}} for call_id in "ab"]
    return with_body(example, messages=[example.body["messages"][0], turn(*calls), *(ex.user(*one) for one in answers)])


A, B = ex.converse_result(toolUseId="a"), ex.converse_result(toolUseId="b")


@cases(
    claude=(ex.anthropic(said=TWO_USES), UNANSWERED),
    responses=(ex.responses(ex.function_call(), ex.user()), UNANSWERED),
    gemini=(ex.gemini(said=TWO_GEMINI_CALLS), UNANSWERED),
    interactions=(at.interactions(at.STEP_CALL, {"type": "user_input", "content": "Well?"}), UNANSWERED),
    converse=(converse_pair([A]), UNANSWERED),
    open_model=(ex.chat(ex.chat_turn(), ex.user(), model="qwen3").to(at.LOOPBACK), "call-without-result error lost"),
    chained=(chained(ex.user()).after(CHAINED), UNANSWERED),
    asynchronous=ex.responses(ex.function_call(**{"async": True}), ex.user()),
    provider_run=claude(turn({"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {}})),
    prefill=(
        claude(turn(ex.tool_use()), ex.user(ex.tool_result()), turn(ex.text("The page"))),
        "history-ends-with-model error rejected",
    ),
    wrong_id=(ex.anthropic(SECOND_RESULT), ORPHAN, UNANSWERED),
    trimmed_for_claude=(claude(ex.user(ex.tool_result())), ORPHAN),
    unseen_chain=chained(ex.function_output()),
    unseen_thread=with_body(
        ex.anthropic(thread={"type": "continue", "previous_message_id": "msg_1"}), messages=[ex.user(ex.tool_result())]
    ),
    wrong_id_in_a_chain=(
        chained(ex.user(), ex.function_output(), ex.function_output(call_id="call_2")).after(CHAINED),
        ORPHAN,
    ),
    no_call_id=(ex.responses(ex.function_output(call_id=None)), "result-without-call warning rejected"),
    id_reused_in_a_later_turn=ex.chat(ex.chat_turn(), ex.tool_message(), ex.chat_turn(), ex.tool_message()),
    turn_appended_twice=(
        claude(*[turn(ex.tool_use()), ex.user(ex.tool_result())] * 2),
        "duplicate-call-id error rejected",
    ),
    two_results_on_converse=(converse_pair([A, B, B]), "duplicate-result error rejected"),
    open_call=claude(
        turn(ex.tool_use()),
        ex.user(ex.tool_result(status="running")),
        turn(ex.text("Waiting.")),
        ex.user(ex.tool_result(status="completed")),
        tools=[ex.anthropic_tool(), {"type": "wait_20261101", "name": "wait"}],
    ),
    running_without_wait=(claude_result("Started.", status="running"), "invalid-result-status error rejected"),
    converse_status=(ex.converse(ex.converse_result(status="failed")), "invalid-result-status error rejected"),
    responses_status=(responses_result("No.", status="error"), "invalid-result-status error rejected"),
    gemini_id_left_out=(ex.gemini(said=[ex.gemini_call(id="a")]), "result-id-mismatch warning lost"),
    gemini_ids_not_echoed=ex.gemini(model="gemini-3-flash-preview").after(WITH_ID),
    gemini_3_5_ids_not_echoed=(ex.gemini(model="gemini-3.5-flash").after(WITH_ID), "result-id-mismatch warning lost"),
    id_under_a_foreign_key=(
        ex.anthropic({"type": "tool_result", "tool_call_id": "toolu_1", "content": "Done."}),
        "unknown-field error rejected",
        "result-without-id error rejected",
    ),
    legacy_function_message=ex.chat(
        {"role": "assistant", "function_call": {"name": ex.TOOL, "arguments": "{}"}},
        {"role": "function", "name": ex.TOOL, "content": "Done."},
    ),
    gemini_id_invented=ex.gemini([ex.gemini_response(id="mine")]),
)
def test_pairing(example, expected):
    assert verdicts(example) == expected


@cases(
    text_first=(ex.anthropic(ex.text("Here:"), ex.tool_result()), APART),
    image_between=(ex.anthropic(ex.tool_result(), ex.image(), SECOND_RESULT, said=TWO_USES), APART),
    image_last=ex.anthropic(ex.tool_result(), SECOND_RESULT, ex.image(), said=TWO_USES),
    merged_messages=claude(turn(*TWO_USES), ex.user(ex.tool_result()), ex.user(SECOND_RESULT)),
    system_between=claude(turn(ex.tool_use()), {"role": "system", "content": "Be brief."}, ex.user(ex.tool_result())),
    answered_a_turn_late=(ex.chat(ex.chat_turn(), ex.user(), REMARK, ex.tool_message()), APART),
    remark_after_the_call=(ex.chat(ex.chat_turn(), REMARK, ex.tool_message()), APART),
    user_after_the_results=ex.chat(ex.chat_turn(), ex.tool_message(), ex.user()),
    responses_items_between=ex.responses(ex.function_call(), ex.user(), REMARK, ex.function_output()),
    deepseek_items_between=(
        ex.responses(
            ex.function_call(),
            REMARK,
            ex.function_call(call_id="call_2"),
            ex.function_output(),
            ex.function_output(call_id="call_2"),
        ).to("https://api.deepseek.com/responses"),
        APART,
    ),
    gemini_text_between=(ex.gemini([{"text": "Hurry."}], [ex.gemini_response()]), APART),
    gemini_image_first=ex.gemini([ex.inline_data()], [ex.gemini_response()]),
    converse_split=(converse_pair([A], [B]), "results-split error rejected"),
    converse_cache_point=converse_pair([A, {"cachePoint": {"type": "default"}}, B]),
    mistral_user_next=(at.mistral(ex.user()), "content-after-result warning rejected"),
    llama_shared_message=(
        converse_pair([A, B, {"text": "Go on."}], model="us.meta.llama4-maverick"),
        "content-after-result error rejected",
    ),
    gemini_3_5=(
        ex.gemini([ex.gemini_response(), {"text": "Go on."}], model="gemini-3.5-flash"),
        "content-after-result warning rejected",
    ),
    gemini_ends_on_its_own_result=(
        with_body(ex.gemini(), contents=ex.gemini(said=[ex.gemini_call(), ex.gemini_response()]).body["contents"][:2]),
        "wrong-role warning rejected",
    ),
    gemini_2=ex.gemini([ex.gemini_response(), ex.inline_data()], model="gemini-2.5-flash"),
)
def test_order(example, expected):
    assert verdicts(example) == expected
