"""The dialects of JSON Schema that providers take for a tool's parameters."""

import re
from collections.abc import Iterator
from typing import Any

from wiretest.conversation.jsontext import as_list, as_object, as_text
from wiretest.conversation.parts import Tool
from wiretest.rules import examples as ex
from wiretest.rules import targets as on
from wiretest.rules.native import declaration_of
from wiretest.rules.rule import Fault, Place, Scope, rule
from wiretest.rules.where import Where

_ARRAY = {"type": "object", "properties": {"pages": {"type": "array"}}}
_TYPED_ARRAY = {"type": "object", "properties": {"pages": {"type": "array", "items": {"type": "string"}}}}
_WITH_OPTION = {"type": "function", "name": ex.TOOL, "parameters": _TYPED_ARRAY}
# google-genai writes a schema's keys in snake case, and the server reads both.
_NOT_IN_GEMINI = re.compile(
    r"\$(schema|ref|defs|id)|definitions|const|examples|(additional|pattern)(P|_p)roperties"
    r"|exclusive(M|_m)(inimum|aximum)|multiple(Of|_of)|property(N|_n)ames|unique(I|_i)tems"
)
_STRICT_FORMATS = ("date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid")
_PROPERTY_NAME = re.compile(r"[a-zA-Z0-9_.-]{1,64}")
_NO_ITEMS = "an array in the schema has no `items`"
_CLAUDE_REPORTS = "anthropics/claude-code#5319; kenn-io/kata#365; PrefectHQ/fastmcp#839; decocms/studio#6874"


def _subschemas(schema: Any) -> Iterator[dict[str, Any]]:
    pending = [schema]
    while pending:
        if type(schema := pending.pop()) is dict:
            yield schema
            for key, value in schema.items():
                if key in ("properties", "$defs", "defs", "definitions"):
                    pending += as_object(value).values()
                elif key in ("items", "prefixItems", "anyOf", "any_of", "oneOf", "allOf"):
                    pending += value if type(value) is list else [value]


def _has_type(schema: dict[str, Any], name: str) -> bool:
    kind = schema.get("type")
    return kind in (name, name.upper()) or name in as_list(kind)


def _optional_in(schema: dict[str, Any]) -> dict[str, Any]:
    required = as_list(schema.get("required"))
    return {name: value for name, value in as_object(schema.get("properties")).items() if name not in required}


def _root_flaws(tool: Tool, *, typed: bool) -> Iterator[Fault]:
    schema = tool.schema
    if not isinstance(schema, dict) or schema.get("type") != "object":
        unsure = not typed and "type" not in as_object(schema)
        yield Fault(tool.path, 'the schema does not have `"type": "object"`', unsure=unsure)
    elif combinator := next((key for key in ("anyOf", "oneOf", "allOf") if key in schema), None):
        yield Fault(tool.path, f"the schema has `{combinator}` at its top level", unsure=not typed)


def _claude_flaws(tool: Tool, at: Place) -> Iterator[Fault]:
    yield from _root_flaws(tool, typed=True)
    for name in as_object(as_object(tool.schema).get("properties")):
        if not _PROPERTY_NAME.fullmatch(name):
            yield Fault(tool.path, f"the parameter {at.shown(name)} does not match {_PROPERTY_NAME.pattern}")


def _openai_flaws(tool: Tool, at: Place) -> Iterator[Fault]:
    strict = declaration_of(tool, at.exchange.prompt).get("strict") is True
    if tool.schema:
        yield from _root_flaws(tool, typed=False)
    for schema in _subschemas(tool.schema):
        if _has_type(schema, "array") and "items" not in schema and "prefixItems" not in schema:
            yield Fault(tool.path, _NO_ITEMS, unsure=not strict and at.target.wire != "openai-chat")
        elif isinstance(schema.get("properties"), list):
            yield Fault(tool.path, "`properties` is a list, not an object")
        elif strict:
            yield from _strict_flaws(schema, tool, at)


def _strict_flaws(schema: dict[str, Any], tool: Tool, at: Place) -> Iterator[Fault]:
    if _has_type(schema, "object") or (schema is tool.schema and not schema):
        if (others := schema.get("additionalProperties")) is not False:
            # The reports are of objects that are left open, not of maps with typed values.
            is_map = isinstance(others, dict) and not schema.get("properties")
            yield Fault(tool.path, "an object of a strict tool lacks `additionalProperties: false`", unsure=is_map)
        elif _optional_in(schema):
            yield Fault(tool.path, "an object of a strict tool does not require all its properties")
    elif _has_type(schema, "string") and (form := as_text(schema.get("format"))) and form not in _STRICT_FORMATS:
        yield Fault(tool.path, f"a strict tool cannot have the format {at.shown(form)}")


def _gemini_flaws(tool: Tool, at: Place) -> Iterator[Fault]:
    if declaration_of(tool, at.exchange.prompt).get("parameters") is not tool.schema:
        return
    for schema in _subschemas(tool.schema):
        if foreign := min(filter(_NOT_IN_GEMINI.fullmatch, schema), default=None):
            # Vertex's own Schema has a few more fields.
            yield Fault(tool.path, f"`parameters` cannot have `{foreign}`", unsure=at.target.provider == "vertex")
        elif isinstance(schema.get("type"), list):
            yield Fault(tool.path, "`parameters` cannot have a list of types")
    yield from _bare_arrays(tool, at)


def _bare_arrays(tool: Tool, at: Place) -> Iterator[Fault]:
    for schema in _subschemas(tool.schema):
        if _has_type(schema, "array") and schema.get("items") is None:
            yield Fault(tool.path, _NO_ITEMS, unsure="prefixItems" in schema)


def _moonshot_flaws(tool: Tool, at: Place) -> Iterator[Fault]:
    if any("type" in schema and "anyOf" in schema for schema in _subschemas(tool.schema)):
        yield Fault(tool.path, "the schema has `type` beside `anyOf`, and not in its branches alone")


@rule(
    "invalid-tool-schema",
    Tool,
    help="rewrite the schema in the subset that this provider takes; Gemini takes more as `parametersJsonSchema`",
    scopes=[
        Scope(on.CLAUDE, "B", _CLAUDE_REPORTS, "at the top level", terms=_claude_flaws),
        Scope(on.CONVERSE_CLAUDE, "B", _CLAUDE_REPORTS, "at the top level", terms=_claude_flaws),
        Scope(
            on.OPENAI,
            "B",
            "sigoden/aichat#1049; bytedance/trae-agent#175; softwaremill/sttp-ai#521; cyanheads/git-mcp-server#47",
            "Invalid schema for function",
            repairable=True,
            terms=_openai_flaws,
        ),
        Scope(
            on.GEMINI,
            "B",
            "felinics/Memoh#620; zed-industries/zed#44875; NousResearch/hermes-agent#69924",
            "Cannot find field",
            terms=_gemini_flaws,
        ),
        Scope(
            Where("openai-chat", "gemini vertex", "gemini"),
            "B",
            "TokenRhythm/opensquilla#1263; AstrBotDevs/AstrBot#6029",
            "items: missing field",
            repairable=True,
            terms=_bare_arrays,
        ),
        Scope(
            Where("openai-chat anthropic", models=r"kimi|moonshot|^k\d"),
            "B",
            "MoonshotAI/kimi-code#2661; openclaw/openclaw#113130",
            "not a valid moonshot flavored json schema",
            unsettled=True,
            terms=_moonshot_flaws,
        ),
    ],
    bad=ex.chat(ex.user(), tools=[ex.chat_tool(parameters=_ARRAY)]),
    good=ex.chat(ex.user(), tools=[ex.chat_tool(parameters=_TYPED_ARRAY)]),
)
def invalid_tool_schema(tool: Tool, at: Place) -> Iterator[Fault]:
    """A tool's parameters use JSON Schema that the provider refuses.

    Claude and OpenAI want a plain object at the top, and Claude wants plain names for its properties. OpenAI and
    Gemini want `items` on each array. A strict OpenAI tool needs closed objects, even empty ones, whose properties
    are all required, and takes nine string formats, of which `uri` is none. Gemini's `parameters` is a subset of
    OpenAPI, without `$schema`, `$ref`, `const` or `additionalProperties`. Moonshot has refused `type` beside
    `anyOf`. Schemas from MCP servers often break one of these.
    """
    if tool.kind == "function":
        yield from at.scope.terms(tool, at)


def _takes_null(schema: Any) -> bool:
    return any(_has_type(as_object(one), "null") for one in [schema, *as_list(as_object(schema).get("anyOf"))])


@rule(
    "strict-by-default",
    Tool,
    help="set `strict: false` on the tool, or let its optional parameters be null",
    scopes=[
        Scope(on.OPENAI_RESPONSES, "B", "vercel/ai#11869; 0xPlaygrounds/rig#2477", effect="lost", unsettled=True),
    ],
    bad=ex.responses(ex.user(), tools=[_WITH_OPTION]),
    good=ex.responses(ex.user(), tools=[{**_WITH_OPTION, "strict": False}]),
)
def strict_by_default(tool: Tool, at: Place) -> Iterator[Fault]:
    """A Responses tool has optional parameters and does not set `strict`, so OpenAI makes them required.

    The model then fills each with an empty or invented value. Chat Completions has the opposite default, so it shows
    when tools are converted. A schema that allows other properties cannot be made strict, and is fine.
    """
    if tool.kind != "function" or declaration_of(tool, at.exchange.prompt).get("strict") is not None:
        return
    schemas = list(_subschemas(tool.schema))
    forced = [name for schema in schemas for name, value in _optional_in(schema).items() if not _takes_null(value)]
    if forced and not any(schema.get("additionalProperties") for schema in schemas):
        yield Fault(tool.path, f"the optional parameter {at.shown(forced[0])} becomes required")
