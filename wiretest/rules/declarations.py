"""What a request declares about its tools."""

import re
from collections.abc import Iterator
from typing import Any

from wiretest.conversation.exchange import Prompt
from wiretest.conversation.jsontext import as_list, as_object, as_text
from wiretest.conversation.parts import Tool
from wiretest.rules import examples as ex
from wiretest.rules import targets as on
from wiretest.rules.rule import Fault, Place, Scope, rule
from wiretest.rules.where import BEFORE_GEMINI_3, Where

_ARRAY = {"type": "object", "properties": {"pages": {"type": "array"}}}
_TYPED_ARRAY = {"type": "object", "properties": {"pages": {"type": "array", "items": {"type": "string"}}}}
_NOT_IN_GEMINI = frozenset(
    [
        "$schema",
        "$ref",
        "$defs",
        "$id",
        "definitions",
        "additionalProperties",
        "const",
        "examples",
        "exclusiveMinimum",
        "exclusiveMaximum",
        "multipleOf",
        "patternProperties",
        "propertyNames",
        "uniqueItems",
    ]
)
_PROPERTY_NAME = re.compile(r"[a-zA-Z0-9_.-]{1,64}")
_PATH_STEP = re.compile(r"(\w+)|\[(\d+)\]")


def _declaration(tool: Tool, at: Place) -> dict[str, Any]:
    value: Any = at.exchange.prompt.raw
    for key, index in _PATH_STEP.findall(tool.path):
        value = as_object(value).get(key) if key else as_list(value)[int(index)]
    return as_object(as_object(value).get("function", value))


def _subschemas(schema: Any) -> Iterator[dict[str, Any]]:
    pending = [schema]
    while pending:
        if type(schema := pending.pop()) is dict:
            yield schema
            for key, value in schema.items():
                if key in ("properties", "$defs", "definitions"):
                    pending += as_object(value).values()
                elif key in ("items", "anyOf", "oneOf", "allOf"):
                    pending += value if type(value) is list else [value]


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
            yield Fault(
                tool.path, f"the parameter {at.shown(name)} does not match {_PROPERTY_NAME.pattern}", unsure=True
            )


def _openai_flaws(tool: Tool, at: Place) -> Iterator[Fault]:
    if not tool.schema:
        return
    yield from _root_flaws(tool, typed=False)
    strict = _declaration(tool, at).get("strict") is True
    for schema in _subschemas(tool.schema):
        kind = schema.get("type")
        if (kind == "array" or "array" in as_list(kind)) and "items" not in schema and "prefixItems" not in schema:
            unsure = not strict and at.target.wire != "openai-chat"
            yield Fault(tool.path, "an array in the schema has no `items`", unsure=unsure)
        elif isinstance(schema.get("properties"), list):
            yield Fault(tool.path, "`properties` is a list, not an object")
        elif strict and kind == "object" and (properties := as_object(schema.get("properties"))):
            if schema.get("additionalProperties") is not False:
                yield Fault(tool.path, "an object of a strict tool lacks `additionalProperties: false`")
            elif not all(name in as_list(schema.get("required")) for name in properties):
                yield Fault(tool.path, "an object of a strict tool does not require all its properties")


def _gemini_flaws(tool: Tool, at: Place) -> Iterator[Fault]:
    if _declaration(tool, at).get("parameters") is not tool.schema:
        return
    for schema in _subschemas(tool.schema):
        kind = schema.get("type")
        if foreign := sorted(schema.keys() & _NOT_IN_GEMINI):
            # Vertex's own Schema has a few more fields.
            yield Fault(tool.path, f"`parameters` cannot have `{foreign[0]}`", unsure=at.target.provider == "vertex")
        elif isinstance(kind, list):
            yield Fault(tool.path, "`parameters` cannot have a list of types")
        elif kind in ("array", "ARRAY") and "items" not in schema:
            yield Fault(tool.path, "an array in the schema has no `items`", unsure=True)


@rule(
    "invalid-tool-schema",
    Tool,
    help="rewrite the schema in the subset that this provider takes; Gemini takes more as `parametersJsonSchema`",
    scopes=[
        Scope(on.CLAUDE, "B", "anthropics/claude-code#5319; kenn-io/kata#365", "at the top level", terms=_claude_flaws),
        Scope(on.CONVERSE_CLAUDE, "B", "anthropics/claude-code#5319", "at the top level", terms=_claude_flaws),
        Scope(
            on.OPENAI,
            "B",
            "sigoden/aichat#1049; bytedance/trae-agent#175",
            "Invalid schema for function",
            repairable=True,
            terms=_openai_flaws,
        ),
        Scope(on.GEMINI, "B", "felinics/Memoh#620; zed-industries/zed#44875", "Cannot find field", terms=_gemini_flaws),
    ],
    bad=ex.chat(ex.user(), tools=[ex.chat_tool(parameters=_ARRAY)]),
    good=ex.chat(ex.user(), tools=[ex.chat_tool(parameters=_TYPED_ARRAY)]),
)
def invalid_tool_schema(tool: Tool, at: Place) -> Iterator[Fault]:
    """A tool's parameters use JSON Schema that the provider refuses.

    Claude and OpenAI want a plain object at the top. OpenAI wants `items` on each array, and for a strict tool
    closed objects whose properties are all required. Gemini's `parameters` is a subset of OpenAPI, without
    `$schema`, `$ref`, `const` or `additionalProperties`. Schemas from MCP servers often break one of these.
    """
    if tool.kind == "function":
        yield from at.scope.terms(tool, at)


def _not_for_claude(tool: dict[str, Any]) -> bool:
    return tool.get("type") == "function"


def _not_for_chat(tool: dict[str, Any]) -> bool:
    return "function" not in tool and "name" in tool and tool.get("type") in (None, "function")


def _not_for_responses(tool: dict[str, Any]) -> bool:
    return "name" not in tool and "function" in tool


@rule(
    "foreign-declaration",
    Prompt,
    help="nest the name and schema under `function` on Chat Completions alone, and keep them flat elsewhere",
    scopes=[
        Scope(on.CLAUDE, "A", on.ANTHROPIC_SDK, repairable=True, terms=_not_for_claude),
        Scope(on.OPENAI_CHAT, "A", on.OPENAI_SDK, repairable=True, terms=_not_for_chat),
        Scope(
            on.OPENAI_RESPONSES,
            "A",
            on.OPENAI_SDK,
            "Missing required parameter: 'tools[0].name'",
            repairable=True,
            terms=_not_for_responses,
        ),
        Scope(on.CHAT, "C", on.INFERRED, terms=_not_for_chat),
        Scope(on.RESPONSES, "C", on.INFERRED, terms=_not_for_responses),
    ],
    bad=ex.responses(ex.user(), tools=[ex.chat_tool()]),
    good=ex.responses(ex.user()),
)
def foreign_declaration(prompt: Prompt, at: Place) -> Iterator[Fault]:
    """A tool is declared in the shape of another wire."""
    tools = as_list(prompt.raw.get("tools"))
    # The reader leaves out a tool whose name it cannot find.
    for index, tool in enumerate(tools if len(tools) != len(prompt.tools) else ()):
        if at.scope.terms(as_object(tool)):
            yield Fault(f"tools[{index}]", "the tool is declared in another wire's shape", tool)
            return


@rule(
    "tool-config-missing",
    Prompt,
    help="keep `toolConfig` in every request whose history has tool blocks, or turn those into text",
    scopes=[Scope(on.CONVERSE, "B", "langgenius/dify#17545", "toolConfig field must be defined")],
    bad=ex.converse(tools=False),
    good=ex.converse(),
)
def tool_config_missing(prompt: Prompt, at: Place) -> Iterator[Fault]:
    """A Converse request has calls or results in its history, but no `toolConfig`.

    Code that removes the tools to force a final answer, or to summarise, does this. Other wires allow it.
    """
    declared = as_object(prompt.raw.get("toolConfig")).get("tools") or prompt.tools_hidden
    if not declared and any(step.calls or step.results for step in at.exchange.steps):
        yield Fault("toolConfig", "the history has tool blocks, but the request declares no tools")


@rule(
    "invalid-tool-choice",
    Prompt,
    help="force only a tool that the request declares, and only while thinking is off",
    scopes=[
        Scope(on.CLAUDE, "B", on.QUOTED, "Thinking may not be enabled when tool_choice forces tool use"),
        Scope(on.OPENAI_CHAT, "B", on.QUOTED, "is only allowed when 'tools' are specified", repairable=True),
        Scope(Where("anthropic openai-chat openai-responses"), "C", on.INFERRED),
    ],
    bad=ex.anthropic(tool_choice={"type": "tool", "name": "click"}),
    good=ex.anthropic(tool_choice={"type": "tool", "name": ex.TOOL}),
)
def invalid_tool_choice(prompt: Prompt, at: Place) -> Iterator[Fault]:
    """`tool_choice` cannot be met.

    It names a tool that the request does not declare, forces a call while Claude's extended thinking is enabled,
    or on Chat Completions comes with no tools at all.
    """
    choice = prompt.raw.get("tool_choice")
    if choice is None or prompt.tools_hidden:
        return
    fields, thinking = as_object(choice), as_object(prompt.raw.get("thinking")).get("type")
    name = as_text(as_object(fields.get("function", fields)).get("name"))
    if name and fields.get("type") in ("tool", "function") and all(tool.name != name for tool in prompt.tools):
        yield Fault("tool_choice", f"{at.shown(name)} is forced, but not declared", unsure=not prompt.tools)
    elif at.scope.where is on.OPENAI_CHAT and not prompt.raw.get("tools"):
        yield Fault("tool_choice", "`tool_choice` is set without tools", unsure=choice in ("auto", "none"))
    elif at.scope.where is on.CLAUDE and fields.get("type") in ("any", "tool") and thinking == "enabled":
        yield Fault("tool_choice", "a call is forced while thinking is enabled")


@rule(
    "tools-with-json-mode",
    Prompt,
    help="get structured output through a tool, or in a request without tools",
    scopes=[
        Scope(
            Where("gemini", "gemini", gemini=BEFORE_GEMINI_3),
            "A",
            "recordings in Mirascope/mirascope",
            "Function calling with a response mime type: 'application/json' is unsupported",
        )
    ],
    bad=ex.gemini(model="gemini-2.5-flash", generationConfig={"responseMimeType": "application/json"}),
    good=ex.gemini(model="gemini-2.5-flash"),
)
def tools_with_json_mode(prompt: Prompt, at: Place) -> Iterator[Fault]:
    """A request to Gemini before version 3 has both functions and a JSON response type."""
    config = as_object(prompt.raw.get("generationConfig") or prompt.raw.get("generation_config"))
    if prompt.tools and (config.get("responseMimeType") or config.get("response_mime_type")) == "application/json":
        yield Fault("generationConfig", "this model cannot combine functions with JSON mode")
