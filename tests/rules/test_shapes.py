from tests.rules import providers as at
from tests.rules.judging import cases, verdicts, with_body
from tests.rules.providers import chat_result, claude_result, responses_result
from wiretest.rules import examples as ex

FOREIGN = "foreign-block error rejected"
MALFORMED = "malformed-result error rejected"
UNKNOWN = "unknown-field error rejected"
ROLE = "wrong-role error rejected"
MCP_IMAGE = {"type": "image", "data": ex.PNG, "mimeType": "image/png"}


def then(example, *messages):
    key = list(example.body)[-1]
    return with_body(example, **{key: [*example.body[key], *messages]})


@cases(
    whitespace_alone=(then(ex.anthropic(), ex.user(ex.text(" "))), "empty-text error rejected"),
    whitespace_beside_a_call=(ex.anthropic(said=[ex.text("\n\n"), ex.tool_use()]), "empty-text warning rejected"),
    blank_on_converse=(ex.converse(ex.converse_result(), {"text": " "}), "empty-text error rejected"),
    blank_converse_result=ex.converse(ex.converse_result({"text": ""})),
    empty_block_in_a_result=(claude_result([ex.text(""), ex.text("Done.")]), "empty-text warning rejected"),
    empty_gemini_part=(then(ex.gemini(), {"role": "user", "parts": [{"text": ""}]}), "empty-text warning rejected"),
    empty_prefill=then(ex.anthropic(), {"role": "assistant", "content": ""}),
    empty_success=claude_result(""),
    success_without_content=ex.anthropic({"type": "tool_result", "tool_use_id": "toolu_1"}),
    no_blocks=(then(ex.anthropic(), {"role": "user", "content": []}), "empty-message error rejected"),
    no_parts=(then(ex.gemini(), {"role": "user", "parts": []}), "empty-message error rejected"),
    null_assistant=(ex.chat({"role": "assistant", "content": None}, ex.user()), "empty-message error rejected"),
    empty_failure_on_converse=(
        ex.converse({"toolResult": {"toolUseId": "tooluse_1", "content": [], "status": "error"}}),
        "empty-error-result warning rejected",
    ),
    null_content=(chat_result(None), MALFORMED),
    null_output=(responses_result(None), MALFORMED),
    string_for_gemini=(ex.gemini([ex.gemini_response(response="Done.")]), MALFORMED),
    list_for_converse=(ex.converse(ex.converse_result({"json": [1]})), MALFORMED),
    empty_object_beside_parts=ex.gemini([ex.gemini_response(response={}, parts=[ex.inline_data()])]),
    whole_emoji=claude_result("Done \U0001f600"),
    half_an_emoji_in_json=(
        ex.gemini([ex.gemini_response(response={"a": "\udc80"})]),
        "lone-surrogate warning rejected",
    ),
    ref_to_a_part=ex.gemini(
        [
            ex.gemini_response(
                response={"image": {"$ref": "a.png"}},
                parts=[{"inlineData": {**ex.inline_data()["inlineData"], "displayName": "a.png"}}],
            )
        ]
    ),
)
def test_content(example, expected):
    assert verdicts(example) == expected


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


SCHEMA = "invalid-tool-schema error rejected"
OPEN_OBJECT = {"type": "object", "properties": {"const": {"type": "string"}}}
CLOSED_OBJECT = {**OPEN_OBJECT, "additionalProperties": False}


def gemini_tool(**fields):
    return ex.gemini(tools=[{"functionDeclarations": [{"name": ex.TOOL, **fields}]}])


def strict(schema):
    return ex.chat(tools=[ex.chat_tool(parameters=schema, strict=True)])


@cases(
    union_for_claude=(
        ex.anthropic(tools=[{"name": ex.TOOL, "input_schema": {"type": "object", "anyOf": [{}]}}]),
        SCHEMA,
    ),
    typed_tool_for_claude=ex.anthropic(tools=[{"type": "bash_20250124", "name": "bash"}]),
    strict_but_open=(strict(OPEN_OBJECT), SCHEMA),
    strict_but_optional=(strict(CLOSED_OBJECT), SCHEMA),
    strict=strict({**CLOSED_OBJECT, "required": ["const"]}),
    keyword_for_gemini=(gemini_tool(parameters=CLOSED_OBJECT), SCHEMA),
    property_named_like_a_keyword=gemini_tool(parameters=OPEN_OBJECT),
    json_schema_for_gemini=gemini_tool(parametersJsonSchema=CLOSED_OBJECT),
    choice_without_tools=(ex.chat(tools=None, tool_choice="required"), "invalid-tool-choice error rejected"),
    forced_while_thinking=(
        with_body(ex.anthropic(tool_choice={"type": "any"}, thinking={"type": "enabled"}), messages=[ex.user()]),
        "invalid-tool-choice error rejected",
    ),
    codex_storing=(
        ex.responses().to("https://chatgpt.com/backend-api/codex/responses"),
        "conflicting-state error rejected",
    ),
    spaced_parameter_on_claude=(
        ex.anthropic(tools=[{"name": ex.TOOL, "input_schema": {"type": "object", "properties": {"the page": {}}}}]),
        "invalid-tool-schema error rejected",
    ),
    list_of_types_on_gemini=(
        gemini_tool(parameters={"type": ["object", "null"]}),
        "invalid-tool-schema error rejected",
    ),
    untyped_array_on_gemini=(
        gemini_tool(parameters={"type": "object", "properties": {"pages": {"type": "array"}}}),
        "invalid-tool-schema error rejected",
    ),
)
def test_declarations_and_state(example, expected):
    assert verdicts(example) == expected
