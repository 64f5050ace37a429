from tests.rules import providers as at
from tests.rules.judging import cases, then, verdicts, with_body
from tests.rules.providers import chat_result, claude_result, responses_result
from wiretest.rules import examples as ex

FOREIGN = "foreign-block error rejected"
UNKNOWN = "unknown-field error rejected"
ROLE = "wrong-role error rejected"
MCP_IMAGE = {"type": "image", "data": ex.PNG, "mimeType": "image/png"}


@cases(
    mcp_image_for_claude=(claude_result([MCP_IMAGE]), FOREIGN),
    mcp_resource_for_claude=(claude_result([{"type": "resource", "resource": {"uri": "a://b", "text": "c"}}]), FOREIGN),
    object_for_claude=(claude_result({"type": "page", "title": "Cart"}), FOREIGN),
    strings_for_claude=(claude_result(["Done."]), FOREIGN),
    records_on_chat=(chat_result([{"type": "page", "title": "Cart"}]), FOREIGN),
    claude_image_on_chat=(ex.chat(ex.user(ex.image())), FOREIGN),
    chat_text_on_responses=(responses_result([ex.text("Done.")]), FOREIGN),
    url_object_on_responses=(responses_result([{**ex.image_url(), "type": "input_image"}]), FOREIGN),
    number_on_responses=(responses_result(4), FOREIGN),
    chat_image_for_gemini=(ex.gemini([ex.gemini_response()], [ex.image_url()]), FOREIGN),
    empty_part_for_gemini=(ex.gemini([ex.gemini_response()], [{}]), FOREIGN),
    claude_image_on_converse=(ex.converse(ex.converse_result(ex.image())), FOREIGN),
    mcp_image_on_interactions=(at.interactions(at.STEP_CALL, {**at.STEP_RESULT, "result": [MCP_IMAGE]}), FOREIGN),
    blocks_for_ollama=(at.ollama(content=[ex.text("Done.")]), FOREIGN),
    open_model=(ex.chat(ex.user(ex.image()), model="qwen3").to(at.LOOPBACK), "foreign-block warning rejected"),
    future_block=claude_result([{"type": "hologram", "source": {}}]),
    future_part=ex.gemini([ex.gemini_response()], [{"hologram": {}, "text": None}]),
    reference=ex.responses({"id": "msg_1"}, ex.user()),
    untyped_call=(
        ex.chat(ex.chat_turn({**ex.chat_call(), "type": None}), ex.tool_message()),
        "incomplete-block error rejected",
    ),
    tool_role_for_claude=(then(ex.anthropic(), {"role": "tool", "content": "Done."}), ROLE),
    tool_role_on_responses=(ex.responses(ex.tool_message()), ROLE),
    result_in_the_models_turn=(
        with_body(
            ex.anthropic(), messages=[ex.user(), {"role": "assistant", "content": [ex.tool_use(), ex.tool_result()]}]
        ),
        ROLE,
    ),
    image_from_the_assistant=(ex.chat({"role": "assistant", "content": [ex.image_url()]}, ex.user()), ROLE),
    mcp_annotations=(claude_result([{**ex.text("Done."), "annotations": None}]), UNKNOWN),
    camel_case_flag=(claude_result("No.", isError=True), UNKNOWN),
    future_field=(claude_result("Done.", priority=1), "unknown-field warning rejected"),
    reasoning_for_groq=(ex.chat(ex.chat_turn(reasoning_content="Hm."), ex.tool_message()).to(at.GROQ), UNKNOWN),
    reasoning_for_mistral=(at.mistral(reasoning_content="Hm."), UNKNOWN),
    extra_keys_for_openai=ex.chat(ex.chat_turn(reasoning_content="Hm.", timestamp=1), ex.tool_message()),
    flag_on_responses=(responses_result("No.", is_error=True), UNKNOWN),
    flag_for_gemini=(ex.gemini([ex.gemini_response(isError=True)]), UNKNOWN),
    image_source_of_no_type=(claude_result([{"type": "image", "source": {"data": ex.PNG}}]), FOREIGN),
    reasoning_without_summary=(
        ex.responses({"type": "reasoning", "encrypted_content": "Z0FB"}, ex.function_call(), ex.function_output()),
        "incomplete-block error rejected",
    ),
)
def test_shapes(example, expected):
    assert verdicts(example) == expected
