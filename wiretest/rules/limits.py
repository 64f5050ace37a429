"""How much of a thing one request may hold, and the settings that exclude each other."""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from wiretest.conversation.exchange import Exchange, Prompt, Step
from wiretest.conversation.jsontext import as_list, as_object, as_text
from wiretest.conversation.parts import Media, Message
from wiretest.rules import examples as ex
from wiretest.rules import targets as on
from wiretest.rules.native import claude_fields, declaration_of, media_in
from wiretest.rules.rule import Check, Fault, Place, Scope, rule
from wiretest.rules.schema_flaws import Schema, optional_in, read_schema
from wiretest.rules.where import Where
from wiretest.wires.gemini.fields import field as gemini_field


class _Limit(NamedTuple):
    things: str
    measure: Callable[[Any, Place], int]
    most: int
    subject: type = Prompt
    unsure: bool = False


def _strict_schemas(exchange: Exchange) -> list[Schema]:
    prompt = exchange.prompt
    return [read_schema(tool.schema) for tool in prompt.tools if declaration_of(tool, prompt).get("strict") is True]


def _optional(_: Prompt, at: Place) -> int:
    return sum(len(optional_in(node)) for schema in at.index(_strict_schemas) for node in schema.nodes)


def _unions(_: Prompt, at: Place) -> int:
    nodes = (node for schema in at.index(_strict_schemas) for node in schema.nodes)
    values = (as_object(value) for node in nodes for value in as_object(node.get("properties")).values())
    return sum("anyOf" in value or type(value.get("type")) is list for value in values)


def _tools(most: int, *, unsure: bool = False) -> _Limit:
    return _Limit("tools", lambda prompt, _: len(prompt.tools), most, unsure=unsure)


def _media_by_kind(step: Step, *_: object) -> list[tuple[str, Media]]:
    return [(part.kind, part) for part in media_in(step.said + step.answer)]


def _media(kind: str, most: int, *, unsure: bool = False) -> _Limit:
    def measure(part: Media, at: Place) -> int:
        # Only the first that is too many is reported.
        return most + 1 if part in at.history(_media_by_kind).get(kind, ())[most : most + 1] else 0

    return _Limit(f"{kind}s", measure, most, Media, unsure)


def _calls(message: Message, _: Place) -> int:
    return len(as_list(as_object(message.raw).get("tool_calls")))


def _characters(message: Message, _: Place) -> int:
    raw = as_object(message.raw)
    return len(as_text(raw.get("output") or raw.get("content")))


_CLAUDE = (
    _Limit("strict tools", lambda _, at: len(at.index(_strict_schemas)), 20),
    _Limit("optional parameters in strict tools", _optional, 24),
    _Limit("parameters of several types in strict tools", _unions, 16),
    _Limit("MB", lambda _, at: math.ceil(at.exchange.request.size / 2**20), 32),
    _media("image", 600),
    _media("image", 100, unsure=True),
)
_LONGEST_TEXT = _Limit("characters in one message", _characters, 10 * 2**20, Message)
_CHAT = (_tools(128), _Limit("calls in one message", _calls, 128, Message), _LONGEST_TEXT)
_FIFTY_IMAGES = _media("image", 50, unsure=True)
_DOCUMENTS = [ex.converse_document(f"page {number}") for number in range(6)]


@rule(
    "over-limit",
    (Prompt, "new fields"),
    (Prompt, "large"),
    (Message, "large"),
    Media,
    help="offer fewer tools at a time, or drop older media and output from the history",
    scopes=[
        Scope(on.CLAUDE, "A", f"{on.RIG}; {on.VISION_GUIDE}", "Too many strict tools", terms=_CLAUDE),
        Scope(on.CONVERSE, "A", on.BOTOCORE, terms=(_media("document", 5), _media("image", 20, unsure=True))),
        Scope(Where("openai-chat", "azure"), "B", on.QUOTED, "array too long", terms=(*_CHAT, _FIFTY_IMAGES)),
        Scope(on.OPENAI_CHAT, "B", on.QUOTED, "array too long", repairable=True, terms=_CHAT),
        Scope(on.OPENAI_RESPONSES, "A", on.OPENAI_SDK, "string too long", repairable=True, terms=(_LONGEST_TEXT,)),
        Scope(
            Where(providers="gemini vertex"),
            "B",
            "google-gemini/gemini-cli#19083, #25440",
            "At most 512 function declarations",
            terms=(_tools(512),),
        ),
        Scope(
            Where(providers="xai"),
            "B",
            on.QUOTED,
            "Maximum tools limit reached",
            terms=(_tools(350), _tools(200, unsure=True)),
        ),
        Scope(
            Where(providers="groq"), "A", "the groq SDK's types", terms=(_tools(128), _media("image", 5, unsure=True))
        ),
        Scope(on.MISTRAL, "C", on.INFERRED, terms=(_tools(128), _media("image", 8))),
        Scope(Where("openai-chat", "copilot deepseek moonshot openrouter"), "C", on.INFERRED, terms=(_tools(128),)),
    ],
    bad=ex.converse(ex.converse_result(*_DOCUMENTS)),
    good=ex.converse(ex.converse_result(*_DOCUMENTS[:5])),
)
def over_limit(subject: Prompt | Message | Media, at: Place) -> Iterator[Fault]:
    """A request holds more tools, media or text than the provider takes.

    Chat Completions takes 128 tools, xAI 350 and Gemini 512. Claude takes 20 strict tools, with 24 optional
    parameters and 16 unions among them, and 32 MB in all. Converse takes five documents, and OpenAI 10 MiB of text
    in one result. Limits on images vary by model, and warn.
    """
    limits: tuple[_Limit, ...] = at.scope.terms
    passed = set()
    for limit in limits:
        if type(subject) is limit.subject and limit.things not in passed and limit.measure(subject, at) > limit.most:
            passed.add(limit.things)
            location = "$" if isinstance(subject, Prompt) else subject.path
            yield Fault(location, f"the request has more than {limit.most} {limit.things}", unsure=limit.unsure)


_BUILT_IN = re.compile(r"(google_?search(_?retrieval)?|url_?context|code_?execution|google_?maps|file_?search)", re.I)
_CACHE_POINT_REPORTS = "danny-avila/LibreChat#13838; NousResearch/hermes-agent#97281"
_MIXING = "includeServerSideToolInvocations"
_ADAPTIVE_ONLY = re.compile(r"claude-([a-z]+-)?(4[-.]([7-9]|\d\d)|[5-9]|\d\d)(?!\d)")
_THINKS_UNASKED = re.compile(r"gpt-(5\.([5-9]|\d\d)|[6-9])")


def _claude(prompt: Prompt, at: Place) -> Iterator[Fault]:
    fields = claude_fields(prompt)
    thinking, sampling = as_object(fields.get("thinking")), as_object(prompt.raw.get("inferenceConfig", fields))
    budget, most = thinking.get("budget_tokens"), sampling.get("max_tokens") or sampling.get("maxTokens")
    if thinking.get("type") in ("enabled", "adaptive") and sampling.get("temperature") not in (None, 1):
        yield Fault("temperature", "the temperature must be 1 while thinking is on", unsure=True)
    if thinking.get("type") == "enabled" and _ADAPTIVE_ONLY.search(at.target.model):
        yield Fault("thinking", "this model thinks only adaptively, with no budget", unsure=True)
    elif type(budget) is int and type(most) is int and not 1024 <= budget < most:
        # Thinking between calls may have a budget over `max_tokens`.
        unsure = budget >= 1024 and bool(prompt.tools)
        yield Fault("thinking", "the thinking budget must be from 1024 to below `max_tokens`", unsure=unsure)
    tools = as_list(prompt.raw.get("tools"))
    if tools and all(as_object(tool).get("defer_loading") is True for tool in tools) and not prompt.switched:
        yield Fault("tools", "every tool has `defer_loading`")
    elif any(tool.get("defer_loading") and tool.get("cache_control") for tool in map(as_object, tools)):
        yield Fault("tools", "a deferred tool cannot have a cache mark")


def _converse(prompt: Prompt, at: Place) -> Iterator[Fault]:
    tools, model = as_list(as_object(prompt.raw.get("toolConfig")).get("tools")), at.target.model
    cannot_cache = re.search("llama|mistral|deepseek|qwen|writer|cohere", model)
    if any("cachePoint" in as_object(tool) for tool in tools) and (cannot_cache or "nova" in model):
        yield Fault("toolConfig", "this model takes no cache point among its tools")
    elif cannot_cache and any(b'"cachePoint"' in piece for piece in at.exchange.request.outline):
        yield Fault("$", "this model takes no cache points", unsure=True)


def _gemini(prompt: Prompt, at: Place) -> Iterator[Fault]:
    body, version = prompt.raw, at.target.gemini or 0
    config, tools = gemini_field(body, "toolConfig"), as_list(body.get("tools"))
    if gemini_field(body, "cachedContent") and (tools or config or gemini_field(body, "systemInstruction")):
        yield Fault("cachedContent", "tools and the system instruction belong in the cache, and not beside it")
    built_in = any(_BUILT_IN.fullmatch(key) and on_ is not None for one in tools for key, on_ in as_object(one).items())
    groups = sum(bool(gemini_field(one, "functionDeclarations")) for one in tools)
    if groups > 1 and at.target.provider == "vertex":
        yield Fault("tools", "the functions are spread over several tools", unsure=True)
    if built_in and prompt.tools and 0 < version < 3:
        yield Fault("tools", "this model cannot combine functions with built-in tools")
    elif built_in and prompt.tools and at.target.provider == "gemini" and not gemini_field(config, _MIXING):
        yield Fault("toolConfig", f"functions beside built-in tools need `{_MIXING}`", unsure=not version)


def _chat(prompt: Prompt, at: Place) -> Iterator[Fault]:
    body, provider, model = prompt.raw, at.target.provider, at.target.model
    effort = body.get("reasoning_effort")
    reasons = effort != "none" and (_THINKS_UNASKED.match(model) or (effort and model.startswith("gpt-5.4")))
    if body.get("tools") == []:
        yield Fault("tools", "the list of tools is empty, and not left out", unsure=True)
    elif not prompt.tools:
        if body.get("parallel_tool_calls") is not None and provider in ("openai", "azure"):
            yield Fault("parallel_tool_calls", "`parallel_tool_calls` is set without tools")
    elif at.target.other_host == "cerebras" and 0 < len(at.index(_strict_schemas)) < len(prompt.tools):
        yield Fault("tools", "this host takes tools only if all are strict, or none is")
    elif provider == "groq" and as_object(body.get("response_format")).get("type") in ("json_object", "json_schema"):
        yield Fault("response_format", "this host cannot combine tools with JSON mode", unsure=True)
    elif provider in ("openai", "azure") and reasons:
        message = 'this model takes tools on Chat Completions only with `reasoning_effort: "none"`'
        yield Fault("reasoning_effort", message, unsure=not effort)


_BUDGET = {"type": "enabled", "budget_tokens": 1024}


@rule(
    "conflicting-settings",
    (Prompt, "new fields"),
    help="change one of the two settings; a model that reasons takes tools best on its provider's newest wire",
    scopes=[
        Scope(on.CLAUDE, "A", f"{on.ANTHROPIC_SDK}; {on.CLAUDE_GUIDE}", repairable=True, terms=_claude),
        Scope(on.CONVERSE_CLAUDE, "A", on.CLAUDE_GUIDE, terms=_claude),
        Scope(
            on.CONVERSE, "B", _CACHE_POINT_REPORTS, "extraneous key [cachePoint]", terms=_converse, subjects=[Prompt]
        ),
        Scope(on.GEMINI, "B", on.QUOTED, "to use Built-in tools with Function calling", terms=_gemini),
        Scope(on.OPENAI_CHAT, "B", on.QUOTED, "with reasoning_effort are not supported", repairable=True, terms=_chat),
        Scope(Where("openai-chat", "cerebras"), "B", on.QUOTED, "Tools with mixed values for 'strict'", terms=_chat),
        Scope(on.CHAT, "C", on.INFERRED, terms=_chat),
    ],
    bad=ex.anthropic(said=[ex.THINKING, ex.tool_use()], thinking={**_BUDGET, "budget_tokens": 512}),
    good=ex.anthropic(said=[ex.THINKING, ex.tool_use()], thinking=_BUDGET),
)
def conflicting_settings(prompt: Prompt, at: Place) -> Iterable[Fault]:
    """A request's settings for tools or for thinking exclude each other.

    Claude's thinking needs a budget within bounds and the default temperature. One of its tools must not be
    deferred, and a deferred one has no cache mark. Gemini mixes functions with built-in tools only from version 3
    and on request, and takes no tools beside a cache. From GPT-5.4, Chat Completions takes tools only with reasoning
    off. Nova takes no cache point among its tools, and open models on Converse none at all. Cerebras does not mix
    strict tools with others, and some hosts refuse an empty list of tools.
    """
    find: Check = at.scope.terms
    return find(prompt, at)
