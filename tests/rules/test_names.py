from tests.rules import providers as at
from tests.rules.judging import cases, verdicts, with_body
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
