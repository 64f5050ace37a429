"""Text and results that are empty, of the wrong type, or cannot be encoded."""

import re
from collections.abc import Iterator

from wiretest.conversation.exchange import Prompt
from wiretest.conversation.jsontext import as_list, as_object, as_text, strings_in
from wiretest.conversation.outcomes import MEDIA, Item
from wiretest.conversation.parts import Data, Media, Message, Text, ToolResult, ToolUse, Unknown
from wiretest.rules import examples as ex
from wiretest.rules import targets as on
from wiretest.rules.native import fields_of, holds, is_content
from wiretest.rules.rule import Fault, Place, Scope, rule
from wiretest.rules.where import Where

_SURROGATE = re.compile("[\ud800-\udfff]")
_MCP_FAILURE = re.compile(r"""["']is_?[eE]rror\\*["']: ?(?:true|True)|isError=True""")
# Letters from Greek to Hangul, two or more in a row. Accents, punctuation and emoji are too few to matter.
_ESCAPED_WORD = re.compile(r"(?:\\{1,2}u(?:0[3-9a-f]|[13-9a-c][0-9a-f]|d[0-7])[0-9a-f]{2}){2,}", re.IGNORECASE)
_FEW_ESCAPES, _MANY_ESCAPES = 4 * len(r"\u0000"), 200 * len(r"\u0000")
_COHERE = "https://api.cohere.com/v2/chat"
_PLAN = "I will look at the page."


def _is_prefill(at: Place) -> bool:
    return at.message.role == "assistant" and at.message is at.exchange.prompt.messages[-1]


def _is_blank(result: ToolResult) -> bool:
    return all(type(part) is Text and not part.text.strip() for part in result.content)


@rule(
    "empty-text",
    (Text, "blank"),
    (Prompt, "new system prompt"),
    item=(Item.TEXT, *MEDIA),
    help="leave the block out",
    scopes=[
        Scope(on.CLAUDE, "B", "vercel/ai#5576; anthropics/claude-code#23369", "text content blocks must be non-empty"),
        Scope(on.CONVERSE_CLAUDE, "B", "boto/botocore#3525; anomalyco/opencode#46335", "is blank"),
        Scope(Where(providers="moonshot"), "B", on.QUOTED, "text content is empty"),
        Scope(Where("anthropic bedrock-converse"), "C", on.INFERRED),
        Scope(on.GEMINI, "C", "54xzh/FLIT#69", "must have one initialized field"),
        Scope(Where("openai-chat openai-responses", models="claude|gemini|grok|kimi"), "C", on.INFERRED),
    ],
    bad=ex.anthropic(said=[ex.text(""), ex.tool_use()]),
    good=ex.anthropic(),
)
def empty_text(part: Text | Prompt, at: Place) -> Iterator[Fault]:
    """A text block is empty.

    Adapters make one from the empty `content` that Chat Completions has beside a call. Whitespace counts as empty,
    but only warns if the message has other blocks; on Converse, one of them must be text or media. Inside a
    successful result, Converse takes an empty block, and on Anthropic it warns.
    """
    if isinstance(part, Prompt):
        for index, block in enumerate(as_list(part.raw.get("system"))):
            if isinstance(text := as_object(block).get("text"), str) and not text.strip():
                yield Fault(f"system[{index}]", "the system prompt has an empty block", unsure=bool(text))
        return
    if part.text and not part.text.isspace():
        return
    wire, in_block = at.target.wire, part.path.endswith("]")
    if at.result:
        if wire == "anthropic" and in_block and not part.text and not at.result.is_error:
            yield Fault(part.path, "the result has an empty text block", unsure=True)
    elif wire.startswith("openai"):
        # A gateway leaves an empty string beside calls out, but passes a block on.
        if in_block or len(at.message.parts) == 1 or at.target.other_host == "moonshot":
            yield Fault(part.path, "the text is empty", unsure=bool(part.text) or not in_block)
    elif wire == "gemini":
        if not part.text and at.message.role != "assistant":
            yield Fault(part.path, "the text part is empty")
    elif not _is_prefill(at):
        accompanied = any(
            one.text.strip() if type(one) is Text else wire == "anthropic" or type(one) is Media
            for one in at.message.parts
        )
        message = "the text holds only whitespace" if part.text else "the text is empty"
        yield Fault(part.path, message, unsure=bool(part.text) and accompanied)


@rule(
    "empty-message",
    (Message, "may be empty"),
    item=(Item.TEXT, *MEDIA),
    help="leave the message or the empty list out",
    scopes=[
        Scope(on.CLAUDE, "B", on.QUOTED, "all messages must have non-empty content"),
        Scope(on.OPENAI_CHAT, "B", "openai/openai-node#1341; docker/docker-agent#63", "expected a string, got null"),
        Scope(on.MISTRAL, "A", on.MISTRAL_COMMON),
        Scope(on.GEMINI, "B", on.QUOTED, "contents.parts must not be empty"),
        Scope(on.CONVERSE, "B", on.QUOTED, "The content field in the Message object"),
        Scope(on.COHERE, "C", on.INFERRED),
        Scope(on.DEEPSEEK, "B", on.QUOTED, "content or tool_calls must be set"),
        Scope(on.MOONSHOT, "B", on.QUOTED, "with role 'assistant' must not be empty"),
        Scope(Where("anthropic openai-chat"), "C", on.INFERRED),
    ],
    bad=ex.chat({"role": "assistant", "content": "Which page?", "tool_calls": []}, ex.user()),
    good=ex.chat({"role": "assistant", "content": "Which page?"}, ex.user()),
)
def empty_message(message: Message, at: Place) -> Iterator[Fault]:
    """A message has no content at all, or on OpenAI an empty `tool_calls` list.

    It is what remains when a filter removes a message's only call or block. Reasoning alone is no content on
    Chat Completions, nor is an empty string on Mistral and Moonshot. A final assistant message may be empty.
    """
    parts, host = message.parts, at.target.provider or at.target.other_host
    if message.role == "assistant" and at.target.wire in ("openai-chat", "cohere"):
        # Reasoning does not count as content, nor on some hosts does an empty string.
        no_blanks = host in ("mistral", "moonshot", "cohere")
        parts = [one for one in parts if not one.path.rpartition(".")[2].startswith("reasoning")]
        parts = [one for one in parts if not (no_blanks and type(one) is Text and not one.text)]
    elif at.target.wire == "bedrock-converse":
        parts = [one for one in parts if type(one) is not Unknown or is_content(one)]
    elif parts:
        return
    raw = as_object(message.raw)
    if raw.get("tool_calls") == [] and at.target.wire == "openai-chat" and host != "mistral":
        yield Fault(f"{message.path}.tool_calls", "the list of calls is empty", unsure=host == "moonshot")
    elif not (parts or _is_prefill(at) or message.role == "system" or raw.get("audio") or raw.get("refusal")):
        # Gemini is not known to check the model's own turns as closely as the user's.
        unsure = at.target.wire == "gemini" and message.role == "assistant"
        yield Fault(message.path, "the message has no content", message.raw, unsure=unsure)


@rule(
    "empty-error-result",
    (ToolResult, "failed"),
    item=(Item.TEXT, *MEDIA),
    help="say what failed, if only the exception's type",
    scopes=[
        Scope(on.CLAUDE, "A", "anthropic SDK, _sanitize.py", "content cannot be empty if `is_error` is true"),
        Scope(
            on.CONVERSE,
            "C",
            "aws-samples/sample-multi-agent-orchestration-chat-on-agentcore#15",
            "cannot be empty when status value is error",
        ),
        Scope(on.EVERYWHERE, "C", on.INFERRED, effect="lost"),
    ],
    bad=ex.anthropic(ex.tool_result("", is_error=True)),
    good=ex.anthropic(ex.tool_result("TimeoutError", is_error=True)),
)
def empty_error_result(result: ToolResult, at: Place) -> Iterator[Fault]:
    """A failed result has no content.

    Many exceptions, such as `TimeoutError()`, turn into an empty string.
    """
    if result.is_error and _is_blank(result):
        yield Fault(result.path, "the failed result is empty", result.raw, unsure=bool(result.text))


@rule(
    "empty-result",
    (ToolResult, "empty or JSON"),
    item=(Item.TEXT, *MEDIA),
    help="convert every kind of block that the tool can return, and say so when it returned nothing",
    scopes=[Scope(on.EVERYWHERE, "C", "patriceckhart/zot#40", effect="lost")],
    bad=ex.anthropic(ex.tool_result([])),
    good=ex.anthropic(ex.tool_result([ex.image()])),
)
def empty_result(result: ToolResult, at: Place) -> Iterator[Fault]:
    """The newest result has an empty list of blocks, or on Gemini an empty `response`, and no media follows it.

    Providers accept it. It is what an adapter sends after it filtered out a result's only image. An empty string,
    or a result with no `content` key, is how a tool says that it has nothing to report, and is fine.
    """
    if result.is_error or not at.in_last_step:
        return
    match result.content:
        case []:
            block = fields_of(result)
            empty = [] in (block.get("content"), block.get("output"), block.get("result"))
        case [Data(value=value)]:
            empty = value == {} and at.target.wire == "gemini"
        case _:
            return
    if empty and not any(holds(message, Media) for message in at.step.answer):
        yield Fault(result.path, "the result holds nothing", result.raw)


@rule(
    "malformed-result",
    (ToolResult, "empty or JSON"),
    help="wrap the tool's value: in an object for Gemini and Converse's `json`, and as a string elsewhere",
    scopes=[
        Scope(on.GEMINI, "A", f"{on.GEMINI_SDK}; symfony/ai#2040"),
        Scope(
            on.CONVERSE, "B", "deepset-ai/haystack-core-integrations#3766; sigoden/aichat#1550", "Provide a json object"
        ),
        Scope(on.OPENAI, "A", f"{on.OPENAI_SDK}; docker/docker-agent#63", "expected a string, got null"),
        Scope(Where("openai-chat openai-responses cohere"), "C", on.INFERRED),
    ],
    bad=ex.gemini([ex.gemini_response(response=["a.png", "b.png"])]),
    good=ex.gemini([ex.gemini_response(response={"output": ["a.png", "b.png"]})]),
)
def malformed_result(result: ToolResult, at: Place) -> Iterator[Fault]:
    """A result's value has a JSON type that its field does not take, or is missing.

    It shows once a tool returns a list, a number or `None`. Gemini's `response` and Converse's `json` are objects,
    and OpenAI's `content` and `output` are never null.
    """
    wire, raw = at.target.wire, as_object(result.raw)
    if wire in ("gemini", "bedrock-converse"):
        for part in result.content:
            if type(part) is Data and not isinstance(part.value, dict):
                yield Fault(part.path, "the value is not a JSON object", part.value)
    if result.content:
        return
    if wire == "gemini":
        yield Fault(result.path, "the result has no `response`", result.raw, unsure=True)
    elif wire == "bedrock-converse":
        if as_object(raw.get("toolResult")).get("content") is None:
            yield Fault(result.path, "the result has no `content`", result.raw)
    elif raw.get("role") == "tool" or raw.get("type") in ("function_call_output", "custom_tool_call_output"):
        key = "content" if "role" in raw else "output"
        if raw.get(key) is None:
            yield Fault(result.path, f"the result's `{key}` is null or missing", result.raw)


@rule(
    "error-flag-missing",
    (ToolResult, "speaks of an error"),
    item=Item.ERROR_FLAG,
    help="turn the MCP result's `isError` into this wire's own flag",
    scopes=[Scope(on.EVERYWHERE, "C", "langchain4j/langchain4j#4481", effect="lost")],
    bad=ex.anthropic(ex.tool_result('{"content": "Timed out.", "isError": true}')),
    good=ex.anthropic(ex.tool_result("Timed out.", is_error=True)),
)
def error_flag_missing(result: ToolResult, at: Place) -> Iterator[Fault]:
    """A result's text holds a failed MCP result, but the result is not marked as failed.

    Only `assert_survived(error=True)` can tell that any other failure lost its flag.
    """
    text = at.text
    if result.can_flag and not result.is_error and _MCP_FAILURE.search(f"{text[:200]} {text[-200:]}"):
        yield Fault(result.path, "the tool failed, but the result is not flagged", text)


@rule(
    "lone-surrogate",
    (Text, "not ASCII"),
    (Data, "not ASCII"),
    (ToolUse, "not as made"),
    help="cut text between characters, not between the halves of one, and replace undecodable bytes",
    scopes=[
        Scope(on.CLAUDE, "B", "anthropics/claude-code#8108; BYK/loreai#68"),
        Scope(on.EVERYWHERE, "C", on.INFERRED),
    ],
    bad=ex.anthropic(ex.tool_result("Done \ud83d... [truncated]")),
    good=ex.anthropic(ex.tool_result("Done... [truncated]")),
)
def lone_surrogate(part: Text | Data | ToolUse, at: Place) -> Iterator[Fault]:
    """Text holds half of a UTF-16 surrogate pair, so the body is not valid Unicode.

    JavaScript makes one by cutting a string in the middle of an emoji, and Python by `surrogateescape`.
    """
    if type(part) is ToolUse:
        changed = part.origin is None or part.origin.arguments != part.arguments
        text = "".join(text for _, text in strings_in(part.arguments)) if changed else ""
    else:
        text = at.text
    if not text.isascii() and _SURROGATE.search(text):
        yield Fault(part.path, "the text holds half of a surrogate pair", text)


@rule(
    "escaped-text",
    (ToolResult, "escapes"),
    help="dump the result with `ensure_ascii=False`",
    scopes=[Scope(on.EVERYWHERE, "C", "NousResearch/hermes-agent#10512", effect="lost")],
    bad=ex.anthropic(ex.tool_result(r'{"title": "\u041a\u043e\u0440\u0437\u0438\u043d\u0430"}')),
    good=ex.anthropic(ex.tool_result('{"title": "\u041a\u043e\u0440\u0437\u0438\u043d\u0430"}')),
)
def escaped_text(result: ToolResult, at: Place) -> Iterator[Fault]:
    """A result's words reach the model as JSON escapes, and not in their own script.

    `json.dumps` does this by default. The model has to read each letter as six characters, at several times the
    tokens. A few escapes in a long text are fine, and each tool is reported once.
    """
    text = at.text
    if not text.isascii():
        return
    size = sum(map(len, _ESCAPED_WORD.findall(text)))
    note = f"escapes from {at.step.call_of.get(result, result).name}"
    if size >= min(max(_FEW_ESCAPES, len(text) / 10), _MANY_ESCAPES) and note not in at.noted:
        at.noted.add(note)
        yield Fault(result.path, "the result's words are written as escapes", text)


@rule(
    "dangling-ref",
    Data,
    ToolResult,
    help="for Gemini, send the value as a string of JSON; for Claude, keep the tool declared or drop the reference",
    scopes=[
        Scope(
            on.GEMINI,
            "B",
            "twentyhq/twenty#21712; googleapis/python-genai#2792",
            "does not match to a display_name",
            unsettled=True,
        ),
        Scope(on.CLAUDE, "B", on.QUOTED, "not found in available tools", repairable=True),
    ],
    bad=ex.gemini([ex.gemini_response(response={"schema": {"$ref": "#/$defs/Page"}})]),
    good=ex.gemini([ex.gemini_response(response={"schema": '{"$ref": "#/$defs/Page"}'})]),
)
def dangling_ref(part: Data | ToolResult, at: Place) -> Iterator[Fault]:
    """A result refers to something that the request does not hold.

    Gemini reads `$ref` as a pointer to a part's `displayName`, so a tool that returns JSON Schema trips it. Claude
    wants the tool of each `tool_reference` to be declared, even after its server has gone; one that the run
    never offered warns.
    """
    prompt = at.exchange.prompt
    if isinstance(part, ToolResult):
        for block in map(as_object, as_list(as_object(part.raw).get("content"))):
            name = as_text(block.get("tool_name")) if block.get("type") == "tool_reference" else ""
            if name and not prompt.tools_hidden and all(tool.name != name for tool in prompt.tools):
                yield Fault(
                    part.path,
                    f"the result refers to the tool {at.shown(name)}, which is not declared",
                    unsure=name not in at.offered,
                )
    elif at.result and at.target.wire == "gemini" and '"$ref"' in at.text:
        names = {block.name for block in at.result.media}
        for path, target in strings_in(part.value, part.path):
            if path.endswith('["$ref"]') and target not in names:
                yield Fault(path, "the `$ref` names no part of the response", target)
                return


@rule(
    "content-beside-calls",
    Text,
    help="send the model's plan as `tool_plan`",
    scopes=[Scope(on.COHERE, "C", "vercel/ai#5794")],
    bad=ex.chat(ex.chat_turn(content=_PLAN), ex.tool_message(), model="command-a-03-2025").to(_COHERE),
    good=ex.chat(ex.chat_turn(tool_plan=_PLAN), ex.tool_message(), model="command-a-03-2025").to(_COHERE),
)
def content_beside_calls(part: Text, at: Place) -> Iterator[Fault]:
    """A Cohere assistant message has both calls and text content. Empty text is fine."""
    if part.text and holds(at.message, ToolUse):
        yield Fault(part.path, "the message has text content beside its calls", part.text)
