"""The names of tools and the ids of calls."""

import re
from collections.abc import Iterator

from wiretest.conversation.exchange import Exchange, Step
from wiretest.conversation.jsontext import as_object, as_text
from wiretest.conversation.outcomes import Item
from wiretest.conversation.parts import Message, Tool, ToolResult, ToolUse
from wiretest.rules import examples as ex
from wiretest.rules import targets as on
from wiretest.rules.native import is_legacy, is_scrubbed, items_given
from wiretest.rules.rule import Fault, Place, Scope, rule
from wiretest.rules.where import Where
from wiretest.wires.openai_responses.items import is_reference

_REFUSAL = re.compile(
    r"error|unknown|invalid|unavailable|unrecogni[sz]ed|unsupported|fail|\bno\b|\bnot\b|n't\b", re.IGNORECASE
)
_OLLAMA = "http://localhost:11434/api/chat"
_OLLAMA_TURN = {"role": "assistant", "tool_calls": [{"function": {"name": ex.TOOL, "arguments": {}}}]}
_FORMER_CHAT_ID_LENGTH = 40
_LONGEST_PAST = 200
_GEMINI_NAME = r"[a-zA-Z_][a-zA-Z0-9_.:-]{0,127}"
_NINE = r"[a-zA-Z0-9]{9}"
_NAMED_BY_CLIENT = ("function", "custom")
_ITEM_ID = re.compile(r"[a-zA-Z0-9_-]{1,64}")
_ITEM_PREFIXES = {
    "function_call": "fc",
    "function_call_output": "fc",
    "custom_tool_call": "ctc",
    "tool_search_call": "tsc",
    "web_search_call": "ws",
    "message": "msg",
    "reasoning": "rs",
}


def _was_run(call: ToolUse, at: Place) -> bool:
    results = [result for result, answered in at.step.call_of.items() if answered is call]
    return any(not result.is_error and not _REFUSAL.search(result.text, 0, 200) for result in results)


def _near(name: str, offered: str) -> bool:
    """Whether two names are the same but for case, punctuation, a namespace or repetition."""
    plain, wanted = (re.sub(r"[\W_]", "", one).lower() for one in (name, offered))
    return bool(wanted) and (not plain.replace(wanted, "") or re.split(r"[.:/]|__", name)[-1] == offered)


@rule(
    "tool-not-offered",
    (Step, "not offered"),
    item=Item.NAME,
    help="use one name for the tool in the declaration, the call and the result",
    scopes=[Scope(on.EVERYWHERE, "B", f"{on.EVIDENT}; NousResearch/hermes-agent#12230", effect="lost")],
    bad=ex.chat(ex.chat_turn(ex.chat_call(name=ex.TOOL * 2)), ex.tool_message()).after(ex.chat_reply()),
    good=ex.chat().after(ex.chat_reply()),
)
def tool_not_offered(step: Step, at: Place) -> Iterator[Fault]:
    """A call names a tool that no request of the run offered.

    Either the client changed the name that the model used, or it ran a tool that it declares under another name
    or not at all. These are fine: a tool that was withdrawn later, a name that the model made up and the client
    refused, and history from before the run. In such history, a near miss of an offered name warns.
    """
    for call in step.calls:
        if call.name in at.offered or call.kind not in _NAMED_BY_CLIENT:
            continue
        # A call that the server holds has no place in this body, but its result has.
        held = (result.path for result, answered in step.call_of.items() if answered is call and not step.said)
        path = next(held, call.path)
        if call.origin and call.origin.name != call.name:
            message = f"the call is repeated under the name {at.shown(call.name)}, which was never offered"
            yield Fault(path, message, call.raw, call)
        elif step.source and (call.origin or not step.said):
            if not step.source.prompt.tools_hidden and _was_run(call, at):
                yield Fault(path, "the tool was run, but no request offered it", call.raw, call)
        elif at.in_last_step and call.name and not at.exchange.prompt.tools_hidden:
            meant = next((name for name in sorted(at.offered) if _near(call.name, name)), None)
            if meant:
                yield Fault(path, f"the tool was never offered, but {at.shown(meant)} was", call.raw, call, unsure=True)


@rule(
    "result-name-mismatch",
    (ToolResult, "named"),
    item=Item.NAME,
    help="name the result after the tool that the model called",
    scopes=[
        Scope(on.GEMINI_WIRES, "B", f"aaif-goose/goose#6293; {on.GEMINI_GUIDE}", effect="lost"),
        Scope(on.EVERYWHERE, "A", on.EVIDENT, effect="lost"),
    ],
    bad=ex.gemini([ex.gemini_response(name="call_1")]),
    good=ex.gemini(),
)
def result_name_mismatch(result: ToolResult, at: Place) -> Iterator[Fault]:
    """A result carries another name than the call that it answers.

    Adapters that keep only the call's id put that, or a fixed word, in its place. Gemini and Ollama tell the model
    which tool answered by this name, and Gemini 3 then tends to answer with nothing. Where the wire pairs by id and
    the name is an extra, the rule warns.
    """
    call = at.step.call_of.get(result)
    if call and result.name and call.name and result.name != call.name:
        extra = (
            bool(result.id) and at.target.wire.startswith("openai") and at.target.provider not in ("gemini", "vertex")
        )
        yield Fault(result.path, f"the result is named {at.shown(result.name)}", result.raw, unsure=extra)


@rule(
    "result-not-named",
    ToolResult,
    help="set the tool's name on the result: `name` for Gemini, `tool_name` for Ollama",
    scopes=[
        Scope(on.GEMINI, "A", on.GEMINI_SDK),
        Scope(on.OLLAMA, "C", "langchain4j/langchain4j#4742", effect="lost"),
        Scope(Where("openai-chat", "ollama"), "A", on.OLLAMA_V1_SOURCE, effect="lost", unsettled=True),
    ],
    bad=ex.chat(_OLLAMA_TURN, {"role": "tool", "content": "Done."}, model="qwen3").to(_OLLAMA),
    good=ex.chat(_OLLAMA_TURN, {"role": "tool", "content": "Done.", "tool_name": ex.TOOL}, model="qwen3").to(_OLLAMA),
)
def result_not_named(result: ToolResult, at: Place) -> Iterator[Fault]:
    """Nothing on a result tells the model which tool it is from.

    Gemini requires the name. Ollama falls back on order: its Python client removes `tool_call_id` and `name` and
    keeps only `tool_name`. Its `/v1` endpoint drops both id and name from a result whose content is a list.
    """
    wire = at.target.wire
    if wire == "openai-chat":
        if isinstance(as_object(result.raw).get("content"), list):
            yield Fault(result.path, "Ollama drops the id of a result whose content is a list")
    elif not (result.name or (wire == "ollama" and result.id)):
        yield Fault(result.path, "the result does not name its tool", result.raw)


@rule(
    "invalid-tool-name",
    Tool,
    (ToolUse, "not declared"),
    help="map the name to one that fits, and map it back when the model calls it",
    scopes=[
        Scope(on.CLAUDE, "A", "Anthropic's guide to defining tools", terms=r"[a-zA-Z0-9_-]{1,128}"),
        Scope(on.OPENAI_CHAT, "A", on.OPENAI_SDK, terms=r"[a-zA-Z0-9_-]{1,64}"),
        Scope(on.OPENAI_RESPONSES, "A", on.OPENAI_SDK, terms=r"[a-zA-Z0-9_-]{1,128}"),
        Scope(on.MISTRAL, "A", on.MISTRAL_COMMON, repairable=True, terms=r"[a-zA-Z0-9_-]{1,64}"),
        Scope(on.DEEPSEEK, "B", on.QUOTED, "does not match pattern", repairable=True, terms=r"[a-zA-Z0-9_-]{1,128}"),
        Scope(Where(providers="moonshot"), "C", on.INFERRED, terms=r"[a-zA-Z_$][a-zA-Z0-9_-]{0,63}"),
        Scope(
            Where("openai-chat openai-responses", models=f"claude|{on.GPT}"),
            "C",
            on.INFERRED,
            terms=r"[a-zA-Z0-9_-]{1,64}",
        ),
        Scope(on.COHERE, "C", on.INFERRED, terms=r"[a-zA-Z_][a-zA-Z0-9_]*"),
        Scope(on.GEMINI, "A", on.GEMINI_SDK, terms=_GEMINI_NAME),
        Scope(Where(models="gemini"), "C", "inferred from Gemini's own API", terms=_GEMINI_NAME),
        Scope(on.CONVERSE, "A", on.BOTOCORE, terms=r"[a-zA-Z0-9_-]{1,64}"),
        Scope(Where("openai-chat openai-responses"), "C", "QwenLM/Qwen3-VL#2069", terms=r"[a-zA-Z0-9_.:-]{1,64}"),
        Scope(on.EVERYWHERE, "C", on.INFERRED, terms=r".+"),
    ],
    bad=ex.chat(ex.user(), tools=[ex.chat_tool("browser.screenshot")]),
    good=ex.chat(ex.user(), tools=[ex.chat_tool("browser_screenshot")]),
)
def invalid_tool_name(tool: Tool | ToolUse, at: Place) -> Iterator[Fault]:
    """A tool's name is empty, too long, or has a character that the provider refuses.

    Names take letters, digits, `_` and `-`; Gemini also takes `.` and `:`. OpenAI's Chat Completions, Mistral and
    Converse take 64 characters, and the others 128. MCP allows more, so prefixed MCP names are the usual cause. In
    the history, Claude and Gemini are only known to refuse a name that is empty, or over 200 characters.
    """
    name, wire = tool.name, at.target.wire
    if tool.kind not in _NAMED_BY_CLIENT or re.fullmatch(at.scope.terms, name):
        return
    # A declared name is reported at its declaration.
    if isinstance(tool, Tool) or all(one.name != name for one in at.exchange.prompt.tools):
        unsure = isinstance(tool, ToolUse) and 0 < len(name) <= _LONGEST_PAST and wire in ("anthropic", "gemini")
        yield Fault(tool.path, f"the name {at.shown(name)} does not match {at.scope.terms}", unsure=unsure)


@rule(
    "duplicate-tool-name",
    Tool,
    help="declare each tool once, and prefix tools of the same name from different servers",
    scopes=[
        Scope(on.CLAUDE, "B", "anthropics/claude-code#10687; microsoft/vscode#276110", "Tool names must be unique"),
        Scope(on.CONVERSE, "B", on.QUOTED, "is already defined at toolConfig.tools"),
        Scope(on.GEMINI, "B", on.QUOTED, "Duplicate function declaration found"),
        Scope(Where("anthropic openai-chat cohere ollama"), "C", on.INFERRED),
    ],
    bad=ex.anthropic(tools=[ex.anthropic_tool(), ex.anthropic_tool()]),
    good=ex.anthropic(),
)
def duplicate_tool_name(tool: Tool, at: Place) -> Iterator[Fault]:
    """Two tools of a request have the same name."""
    tools = at.exchange.prompt.tools
    if tool is tools[-1] and len(first := {one.name: one for one in reversed(tools)}) < len(tools):
        second = next(one for one in tools if first[one.name] is not one)
        yield Fault(second.path, f"two tools are named {at.shown(second.name)}", about=second)


def _issued_here(call: ToolUse, at: Place) -> bool:
    """Whether this same host and model issued the id, so that its form is not the client's fault."""
    source = at.step.source
    if not (source and call.origin and call.id and call.origin.id == call.id):
        return False
    return (source.request.url, source.prompt.model) == (at.exchange.request.url, at.exchange.prompt.model)


@rule(
    "invalid-call-id",
    ToolUse,
    help="rewrite ids from another provider, in the call and in its result alike",
    scopes=[
        Scope(
            on.CLAUDE,
            "B",
            "maximhq/bifrost#5097; langchain-ai/langchain#37756",
            "String should match pattern",
            terms=r"[a-zA-Z0-9_-]+",
        ),
        Scope(
            on.OPENAI_CHAT,
            "B",
            "jin-bo/agentao#321; vercel/ai#5171",
            "string too long",
            repairable=True,
            terms=r".{1,64}",
        ),
        Scope(
            on.OPENAI_RESPONSES, "B", "RooCodeInc/Roo-Code#10763; dyad-sh/dyad#4304", repairable=True, terms=r".{1,64}"
        ),
        Scope(on.MISTRAL_TO_MID_2025, "A", on.MISTRAL_COMMON, "with a length of 9", repairable=True, terms=_NINE),
        Scope(on.MISTRAL_FROM_LATE_2025, "A", on.MISTRAL_COMMON, repairable=True, terms=r".+"),
        Scope(on.MISTRAL, "A", on.MISTRAL_COMMON, "with a length of 9", unsettled=True, terms=_NINE),
        Scope(on.CONVERSE, "A", on.BOTOCORE, terms=r"[a-zA-Z0-9_.:-]{1,64}"),
        Scope(Where("gemini", "vertex"), "B", "vercel/ai#15664", 'Unknown name "id"', unsettled=True),
        Scope(on.MISTRAL_ELSEWHERE, "C", "inferred from Mistral's own API", terms=_NINE),
        Scope(on.CLAUDE_ON_CHAT, "C", on.AS_ANTHROPIC, terms=r"[a-zA-Z0-9_-]+"),
        Scope(
            Where("openai-chat openai-responses", models=on.GPT),
            "C",
            "inferred from OpenAI's own API",
            terms=r".{1,64}",
        ),
        Scope(
            Where("anthropic cohere openai-chat openai-responses"), "C", "EvoScientist/EvoScientist#399", terms=r".+"
        ),
    ],
    bad=ex.anthropic(ex.tool_result(tool_use_id="functions.shot:0"), said=[ex.tool_use(id="functions.shot:0")]),
    good=ex.anthropic(ex.tool_result(tool_use_id="functions_shot_0"), said=[ex.tool_use(id="functions_shot_0")]),
)
def invalid_call_id(call: ToolUse, at: Place) -> Iterator[Fault]:
    """A call's id is missing, too long, or has a character that the provider refuses.

    It shows when a conversation moves between providers. Claude takes letters, digits, `_` and `-`. OpenAI and
    Converse take 64 characters; on Chat, over 40, the former limit, warns. Mistral takes exactly nine letters and
    digits before its tokenizer v13, and any id from then on; where the model's name does not tell, the rule warns.
    Vertex's `v1` has refused any id. An id that this host issued itself is fine, and a marker that a recorder left
    in its place warns.
    """
    wire = at.target.wire
    if _issued_here(call, at) or is_legacy(call):
        return
    if wire == "openai-chat" and at.target.provider in ("gemini", "vertex", "ollama"):
        return  # These take an empty id, and Gemini has issued them.
    if wire == "gemini":
        if call.id and "/v1/" in at.exchange.request.path:
            yield Fault(call.path, "the call has an id, which Vertex's v1 has refused")
    elif not re.fullmatch(at.scope.terms, call.id):
        message = f"the id {at.shown(call.id)} does not match {at.scope.terms}"
        yield Fault(call.path, message, unsure=is_scrubbed(call.id))
    elif at.scope.where is on.OPENAI_CHAT and len(call.id) > _FORMER_CHAT_ID_LENGTH:
        yield Fault(call.path, f"the id has {len(call.id)} characters, over {_FORMER_CHAT_ID_LENGTH}", unsure=True)


@rule(
    "invalid-item-id",
    (Message, "has an id"),
    help="send each item once, with the `id` that OpenAI gave it or with none; a call's own id goes in `call_id`",
    scopes=[
        Scope(
            on.OPENAI_RESPONSES,
            "B",
            "nodetool-ai/nodetool#4252; openai/openai-agents-python#1789; mastra-ai/mastra#21409; " + on.QUOTED,
            "Duplicate item found with id",
            repairable=True,
        ),
        Scope(Where("openai-responses", models=on.GPT), "C", "can1357/oh-my-pi#457"),
    ],
    bad=ex.responses(ex.function_call(id="call_1"), ex.function_output()),
    good=ex.responses(ex.function_call(id="fc_1"), ex.function_output()),
)
def invalid_item_id(message: Message, at: Place) -> Iterator[Fault]:
    """A Responses item has an `id` that is used twice, is over 64 characters, or is not of its kind.

    A function call's starts with `fc`, a message's with `msg` and a reasoning item's with `rs`. Another provider's
    ids seldom do. With `previous_response_id` or `conversation` the server already holds the
    model's items, so repeating one uses its id twice.
    """
    item = as_object(message.raw)
    if not isinstance(item_id := item.get("id"), str):
        return
    prefix = _ITEM_PREFIXES.get(as_text(item.get("type", "message" if "role" in item else "")), "")
    if not item_id.startswith(prefix) or not _ITEM_ID.fullmatch(item_id):
        if not _item_issued_here(item_id, at):
            fault = f"the item's id {at.shown(item_id)} should start with {prefix!r} and match {_ITEM_ID.pattern}"
            yield Fault(f"{message.path}.id", fault, unsure=is_scrubbed(item_id) or message.role != "assistant")
    elif not is_scrubbed(item_id) and (prefix or is_reference(item)):
        if at.history(_paths_by_id)[item_id][0] != message.path:
            yield Fault(f"{message.path}.id", f"two items have the id {at.shown(item_id)}")
        elif (held_by := _response_held(at)) and item_id in at.index(items_given, held_by):
            yield Fault(f"{message.path}.id", "the item is sent again, although the server's history holds it")


def _item_issued_here(item_id: str, at: Place) -> bool:
    """Whether this same host gave the item its id, as gateways do in forms of their own."""
    source = at.step.source or at.previous
    quoted = f'"{item_id}"'.encode(errors="replace")
    same_host = source is not None and source.request.url == at.exchange.request.url
    # A call's own id is in the response too, under `call_id`.
    return bool(source and same_host and re.search(rb'"id": ?' + re.escape(quoted), source.response.body))


def _paths_by_id(step: Step, *_: object) -> list[tuple[str, str]]:
    return [(as_text(as_object(one.raw).get("id")), one.path) for one in step.said + step.answer]


def _response_held(at: Place) -> Exchange | None:
    """The latest response in the history that the server keeps for this request."""
    conversation = at.exchange.prompt.raw.get("conversation")
    if conversation and at.previous and at.previous.prompt.raw.get("conversation") == conversation:
        return at.previous
    return at.exchange.steps[0].source if at.exchange.prompt.continues else None
