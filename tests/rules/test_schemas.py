"""Each provider's dialect of JSON Schema."""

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
