"""The dialects of JSON Schema that providers take for a tool's parameters."""

from collections.abc import Iterator
from typing import Any

from wiretest.conversation.jsontext import as_list, as_object
from wiretest.conversation.parts import Tool
from wiretest.rules import examples as ex
from wiretest.rules import schema_flaws as flaws
from wiretest.rules import targets as on
from wiretest.rules.native import declaration_of
from wiretest.rules.rule import Fault, Place, Scope, rule
from wiretest.rules.schema_flaws import Finder, doubted, has_type, optional_in, read_schema
from wiretest.rules.where import Where

_ARRAY = {"type": "object", "properties": {"pages": {"type": "array"}}}
_TYPED_ARRAY = {"type": "object", "properties": {"pages": {"type": "array", "items": {"type": "string"}}}}
_WITH_OPTION = {"type": "function", "name": ex.TOOL, "parameters": _TYPED_ARRAY}
_CLAUDE_REPORTS = f"anthropics/claude-code#5319, #7365; PrefectHQ/fastmcp#839; {on.CLAUDE_GUIDE}; {on.RIG}"
_OPENAI_REPORTS = "sigoden/aichat#1049; bytedance/trae-agent#175; softwaremill/sttp-ai#521; cyanheads/git-mcp-server#47"
_GEMINI_REPORTS = f"{on.GEMINI_SDK}; zed-industries/zed#44875; agno-agi/agno#3298; {on.QUOTED}"
_MOONSHOT_REPORTS = "MoonshotAI/walle; MoonshotAI/kimi-cli#1903; openclaw/openclaw#113130"
_INVALID, _NO_FIELD, _NOT_MOONSHOT = "Invalid schema for function", "Cannot find field", "moonshot flavored json schema"

_ANY = (flaws.malformed, flaws.dangling_refs, flaws.stated_root)
_STRICT = (flaws.closed_if_strict, flaws.required_if_strict)
_CLAUDE_BUT_ROOT = (flaws.malformed, flaws.dangling_refs, flaws.plain_root, flaws.closed_if_strict, flaws.claude)
_CLAUDE = (flaws.object_root, *_CLAUDE_BUT_ROOT)
_OPENAI = (*_ANY, *_STRICT, flaws.plain_root, flaws.openai, flaws.bare_arrays)
_GEMINI = (flaws.gemini_keys, flaws.gemini_values, flaws.bare_arrays)
_VERTEX = (flaws.vertex, flaws.gemini_values, flaws.bare_arrays)
_GEMINI_ON_CHAT = (flaws.bare_arrays, doubted(*_ANY, flaws.gemini_values))
_OLLAMA = (flaws.ollama, doubted(*_ANY, flaws.boolean_schemas))
_MOONSHOT = (*_ANY, flaws.moonshot, flaws.untyped, doubted(flaws.undefined_required, flaws.boolean_schemas))


@rule(
    "invalid-tool-schema",
    Tool,
    help="rewrite the schema in the subset that this provider takes; Gemini takes more as `parametersJsonSchema`",
    scopes=[
        Scope(on.CLAUDE, "B", _CLAUDE_REPORTS, "JSON schema is invalid", terms=_CLAUDE),
        Scope(on.CONVERSE_CLAUDE, "B", _CLAUDE_REPORTS, "JSON schema is invalid", terms=_CLAUDE),
        Scope(on.CONVERSE, "A", on.BOTOCORE, terms=(flaws.object_root, doubted(flaws.malformed, flaws.plain_root))),
        Scope(
            on.OPENAI_CHAT, "B", _OPENAI_REPORTS, _INVALID, repairable=True, terms=(*_OPENAI, flaws.stated_properties)
        ),
        Scope(on.OPENAI, "B", _OPENAI_REPORTS, _INVALID, repairable=True, terms=_OPENAI),
        Scope(Where("gemini", "vertex"), "B", _GEMINI_REPORTS, _NO_FIELD, terms=_VERTEX),
        Scope(on.GEMINI, "B", _GEMINI_REPORTS, _NO_FIELD, terms=_GEMINI),
        Scope(
            Where("openai-chat", "gemini vertex", "gemini"),
            "B",
            "TokenRhythm/opensquilla#1263; AstrBotDevs/AstrBot#6029",
            "items: missing field",
            repairable=True,
            terms=_GEMINI_ON_CHAT,
        ),
        Scope(
            Where(providers="ollama"),
            "A",
            f"{on.OLLAMA_SOURCE}; ollama/ollama#10328",
            "cannot unmarshal",
            terms=_OLLAMA,
        ),
        Scope(on.MOONSHOT, "A", _MOONSHOT_REPORTS, _NOT_MOONSHOT, terms=_MOONSHOT),
        Scope(
            Where(providers="xai"), "C", "lidge-jun/opencodex#122; tailcallhq/forgecode#2809", terms=(*_ANY, flaws.xai)
        ),
        Scope(Where(models=r"kimi|moonshot|^k\d"), "C", "inferred from Moonshot's own API", terms=_MOONSHOT),
        Scope(on.CLAUDE_ON_CHAT, "C", on.AS_ANTHROPIC, terms=(flaws.stated_root, *_CLAUDE_BUT_ROOT)),
        Scope(
            Where("openai-chat openai-responses anthropic", models="gemini"), "C", on.INFERRED, terms=_GEMINI_ON_CHAT
        ),
        Scope(Where(models=on.GPT), "C", "inferred from OpenAI's own API", terms=_OPENAI),
        Scope(
            Where(providers="groq", models="gpt-oss"),
            "B",
            on.QUOTED,
            "but 'properties' is missing",
            terms=(flaws.groq, doubted(*_ANY, *_STRICT)),
        ),
        Scope(Where(providers="cerebras deepseek groq"), "C", on.INFERRED, terms=(*_ANY, *_STRICT)),
        Scope(Where("anthropic openai-chat openai-responses cohere ollama"), "C", on.INFERRED, terms=_ANY),
    ],
    bad=ex.chat(ex.user(), tools=[ex.chat_tool(parameters=_ARRAY)]),
    good=ex.chat(ex.user(), tools=[ex.chat_tool(parameters=_TYPED_ARRAY)]),
)
def invalid_tool_schema(tool: Tool, at: Place) -> Iterator[Fault]:
    """A tool's parameters use JSON Schema that the provider refuses.

    Most providers want valid JSON Schema with a plain object at the top. A Python type name, a null or an older
    draft's form in a keyword is not valid. Claude wants plain names for the properties. OpenAI and Gemini want
    `items` on each array.

    A strict tool needs closed objects, even empty ones. On OpenAI all their properties are required, `$ref` stands
    alone, and `oneOf`, `allOf`, lookaround and the format `uri` are refused. On Claude, bounds and recursion are.

    Gemini's `parameters` is a subset of OpenAPI, without `$schema`, `$ref`, `const` or `additionalProperties`. Its
    enums hold strings that are not empty, and `required` names only properties that exist. Moonshot wants a `type`
    everywhere and references into `$defs`. Schemas from MCP servers often break one of these.
    """
    if tool.kind != "function":
        return
    declared = declaration_of(tool, at.exchange.prompt)
    schema = read_schema(tool.schema, strict=declared.get("strict") is True)
    finders: tuple[Finder, ...] = at.scope.terms
    if at.target.wire == "gemini" and declared.get("parameters") is not tool.schema:
        finders = (doubted(*_ANY),)
        if declared.get("parameters"):
            yield Fault(tool.path, "the tool has both `parameters` and `parametersJsonSchema`")
    found = set()
    for find in finders:
        # Without `strict`, Responses has been seen to mend an array.
        lenient = find is flaws.bare_arrays and at.target.wire == "openai-responses" and not schema.strict
        for flaw in find(schema):
            message = flaw.message.replace("{}", at.shown(flaw.value), 1)
            if message not in found:
                found.add(message)
                yield Fault(tool.path, message, unsure=flaw.unsure or lenient)


def _takes_null(schema: Any) -> bool:
    return any(has_type(as_object(one), "null") for one in [schema, *as_list(as_object(schema).get("anyOf"))])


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
    schemas = read_schema(tool.schema).nodes
    forced = [name for schema in schemas for name, value in optional_in(schema).items() if not _takes_null(value)]
    if forced and not any(schema.get("additionalProperties") for schema in schemas):
        yield Fault(tool.path, f"the optional parameter {at.shown(forced[0])} becomes required")
