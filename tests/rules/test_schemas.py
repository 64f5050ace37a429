"""Each provider's dialect of JSON Schema."""

import pytest

from tests.rules import providers as at
from tests.rules.judging import cases, verdicts
from wiretest.rules import examples as ex

REFUSED = "invalid-tool-schema error rejected"
DOUBTED = "invalid-tool-schema warning rejected"
FORCED = "strict-by-default warning lost"
TEXT, BARE_LIST = {"type": "string"}, {"type": "array"}


def closed(**properties):
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def optional(**properties):
    return {"type": "object", "properties": properties}


def chat(schema, model="gpt-5", **fields):
    return ex.chat(ex.user(), model=model, tools=[ex.chat_tool(parameters=schema, **fields)])


def responses(schema, **fields):
    return ex.responses(ex.user(), tools=[{"type": "function", "name": ex.TOOL, "parameters": schema, **fields}])


def gemini(**declared):
    return ex.gemini(tools=[{"function_declarations": [{"name": ex.TOOL, **declared}]}])


@cases(
    empty=(chat({}, strict=True), REFUSED),
    empty_and_not_strict=chat({}),
    without_parameters=chat(None, strict=True),
    open=(chat(optional(const=TEXT), strict=True), REFUSED),
    optional=(chat({**closed(const=TEXT), "required": []}, strict=True), REFUSED),
    closed=chat(closed(const=TEXT), strict=True),
    empty_and_closed=chat(closed(), strict=True),
    open_inner_object=(responses(closed(options={"type": ["object", "null"]}), strict=True), REFUSED),
    map=(chat(closed(sizes={"type": "object", "additionalProperties": TEXT}), strict=True), DOUBTED),
    any_value=(chat(closed(value={}), strict=True), DOUBTED),
    uri=(chat(closed(page={**TEXT, "format": "uri"}), strict=True), REFUSED),
    uri_and_not_strict=chat(closed(page={**TEXT, "format": "uri"})),
    date=chat(closed(day={**TEXT, "format": "date"}), strict=True),
    parameter_named_format=chat(closed(format=TEXT), strict=True),
    unsaid=(responses(optional(page=TEXT)), FORCED),
    unsaid_and_nested=(responses(closed(options=optional(page=TEXT))), FORCED),
    unsaid_and_required=responses(closed(page=TEXT)),
    unsaid_and_nullable=responses(optional(page={"anyOf": [TEXT, {"type": "null"}]})),
    unsaid_and_open=responses({**optional(page=TEXT), "additionalProperties": True}),
    unsaid_on_chat=chat(optional(page=TEXT)),
)
def test_strict_mode(example, expected):
    assert verdicts(example) == expected


@cases(
    list_of_bare_lists=(gemini(parameters=optional(rows={"type": "ARRAY", "items": {"type": "ARRAY"}})), REFUSED),
    bare_list_in_a_union=(gemini(parameters=optional(rows={"any_of": [TEXT, BARE_LIST]})), REFUSED),
    list_of_anything=(gemini(parameters=optional(rows={**BARE_LIST, "items": {}})), DOUBTED),
    bare_list_in_json_schema=gemini(parameters_json_schema=optional(rows=BARE_LIST)),
    snake_case=(gemini(parameters={**optional(page=TEXT), "additional_properties": False}), REFUSED),
    own_snake_case=gemini(parameters={**optional(const=TEXT), "property_ordering": ["const"], "min_properties": 1}),
    bare_list_on_chat=(chat(optional(rows=BARE_LIST), "gemini-2.5-pro").to(at.GEMINI_CHAT), REFUSED),
    bare_list_behind_a_gateway=(chat(optional(rows=BARE_LIST), "gemini-2.5-pro").to(at.GATEWAY), DOUBTED),
    closed_on_chat=chat(closed(page=TEXT), "gemini-2.5-pro").to(at.GEMINI_CHAT),
    typed_union_for_kimi=(chat(optional(page={**TEXT, "anyOf": [TEXT]}), "kimi-k2.6").to(at.GATEWAY), DOUBTED),
    union_for_kimi=chat(optional(page={"anyOf": [TEXT]}), "kimi-k2.6").to(at.GATEWAY),
)
def test_other_dialects(example, expected):
    assert verdicts(example) == expected


def claude(schema, **fields):
    return ex.anthropic(tools=[{"name": ex.TOOL, "input_schema": schema, **fields}])


def kimi(schema):
    return chat(schema, "kimi-k2-0905-preview").to(at.MOONSHOT)


def defining(schema, **definitions):
    return {**schema, "$defs": definitions}


PAGE = {"$ref": "#/$defs/Page"}


@pytest.mark.parametrize(
    "part",
    [
        {"type": "str"},
        {"type": None},
        {"type": "STRING"},
        {**TEXT, "required": True},
        {**TEXT, "description": None},
        {"type": "array", "items": [TEXT, TEXT]},
        {"type": "number", "exclusiveMinimum": True},
        {"anyOf": []},
        {**optional(a=TEXT), "required": ["a", "a"]},
        "string",
    ],
    ids=str,
)
def test_what_is_no_json_schema(part):
    schema = optional(page=part)
    assert verdicts(claude(schema)) == verdicts(chat(schema)) == [REFUSED]
    assert verdicts(chat(schema, "qwen3").to(at.GATEWAY)) == [DOUBTED]


@cases(
    union_at_the_top=(claude({"type": "object", "anyOf": [{}]}), REFUSED),
    spaced_parameter=(claude(optional(**{"the page": {}})), REFUSED),
    typed_tool=ex.anthropic(tools=[{"type": "bash_20250124", "name": "bash"}]),
    bounded=(claude(closed(size={"type": "integer", "minimum": 1}), strict=True), REFUSED),
    bounded_and_not_strict=claude(closed(size={"type": "integer", "minimum": 1})),
    two_items=(claude(closed(rows={**BARE_LIST, "items": TEXT, "minItems": 2}), strict=True), REFUSED),
    uri_and_optional=claude({**closed(page={**TEXT, "format": "uri"}), "required": []}, strict=True),
    recursive=(claude(defining(closed(page=PAGE), Page=closed(parent=PAGE)), strict=True), REFUSED),
    used_twice=claude(defining(closed(page=PAGE, other=PAGE), Page=closed(title=TEXT)), strict=True),
    behind_a_gateway=(chat(optional(**{"a[]": TEXT}), "anthropic/claude-sonnet-4.6").to(at.OPENROUTER), DOUBTED),
    one_of=(chat(closed(page={"oneOf": [TEXT]}), strict=True), REFUSED),
    described_ref=(chat(defining(closed(page={**PAGE, "description": "A page."}), Page=TEXT), strict=True), REFUSED),
    lookahead=(chat(closed(page={**TEXT, "pattern": "^(?!a)"}), strict=True), REFUSED),
    lookahead_and_not_strict=(chat(closed(page={**TEXT, "pattern": "^(?!a)"})), DOUBTED),
    plain_group=chat(closed(page={**TEXT, "pattern": "^(?:a|b)$"}), strict=True),
    dangling=(chat(closed(page=PAGE)), DOUBTED),
    escaped_pointer=chat(defining(closed(page={"$ref": "#/$defs/a~1b%20c/anyOf/0"}), **{"a/b c": {"anyOf": [TEXT]}})),
    no_properties=(chat({"type": "object"}), DOUBTED),
    no_properties_on_responses=responses({"type": "object"}),
)
def test_claude_and_openai(example, expected):
    assert verdicts(example) == expected


@cases(
    closed=(gemini(parameters=closed(page=TEXT)), REFUSED),
    closed_json_schema=gemini(parametersJsonSchema=closed(page=TEXT)),
    property_named_like_a_keyword=gemini(parameters=optional(const=TEXT)),
    list_of_types=(gemini(parameters={"type": ["object", "null"]}), REFUSED),
    bare_list=(gemini(parameters=optional(rows=BARE_LIST)), REFUSED),
    numbers=(gemini(parameters=optional(size={"type": "integer", "enum": [1, 2]})), REFUSED),
    numbers_as_text=gemini(parameters=optional(size={"type": "integer", "format": "enum", "enum": ["1", "2"]})),
    empty_choice=(gemini(parameters=optional(page={**TEXT, "enum": ["", "cart"]})), REFUSED),
    required_alone=(gemini(parameters={**optional(page=TEXT), "required": ["size"]}), REFUSED),
    extension=(gemini(parameters=optional(page={**TEXT, "x-order": 1})), REFUSED),
    newer_keyword=(gemini(parameters=optional(page={**TEXT, "unit": "px"})), DOUBTED),
    text_at_the_top=(gemini(parameters=TEXT), REFUSED),
    both_forms=(gemini(parameters=optional(page=TEXT), parametersJsonSchema=closed(page=TEXT)), REFUSED),
    closed_on_vertex=(gemini(parameters=closed(page=TEXT)).to(at.VERTEX), DOUBTED),
    described_union_on_vertex=(gemini(parameters=optional(a={"anyOf": [TEXT], "title": "A"})).to(at.VERTEX), DOUBTED),
    untyped_for_kimi=(kimi(optional(page={"enum": ["cart"]})), REFUSED),
    defined_for_kimi=kimi(defining(optional(page=PAGE), Page=TEXT)),
    groq=(chat(closed(), "openai/gpt-oss-20b").to(at.GROQ), DOUBTED),
    llama_on_groq=chat(closed(), "llama-3.3-70b-versatile").to(at.GROQ),
)
def test_gemini_and_other_hosts(example, expected):
    assert verdicts(example) == expected
