"""Blocks and roles that belong to another wire, or to none."""

from collections.abc import Iterator

from wiretest.conversation.jsontext import as_list, as_object
from wiretest.conversation.parts import Media, Message, Reasoning, ToolResult, ToolUse, Unknown
from wiretest.rules import examples as ex
from wiretest.rules import targets as on
from wiretest.rules.media_bytes import bare_base64_in
from wiretest.rules.rule import Fault, Place, Scope, rule
from wiretest.rules.where import Where

# A reader leaves a block unknown if it is new, provider-run, foreign or malformed. These tell the last two.
_HOME_OF_TYPE = {
    **dict.fromkeys(("tool_use", "tool_result", "thinking", "redacted_thinking"), "Anthropic's"),
    **dict.fromkeys(("image_url", "function"), "Chat Completions'"),
    **dict.fromkeys(("input_text", "output_text", "input_image", "input_file", "function_call_output"), "Responses'"),
    **dict.fromkeys(("resource", "resource_link", "audio"), "MCP's"),
    **dict.fromkeys(
        (
            *("text", "image", "document", "file", "video", "input_audio", "function_call", "reasoning", "json"),
            *("media", "binary", "image-data", "image-url", "file-data", "tool-call", "tool-result", "tool_call"),
        ),
        "",
    ),
}
_HOME_OF_KEY = {
    **dict.fromkeys(("inlineData", "inline_data", "fileData", "file_data"), "Gemini's"),
    **dict.fromkeys(("functionCall", "function_call", "functionResponse", "function_response"), "Gemini's"),
    **dict.fromkeys(("toolUse", "toolResult"), "Converse's"),
    **dict.fromkeys(("text", "json", "image", "image_url", "document", "video", "content"), ""),
}
_OWN_SHAPE = {
    "anthropic": "Anthropic's",
    "openai-chat": "Chat Completions'",
    "openai-responses": "Responses'",
    "gemini": "Gemini's",
    "bedrock-converse": "Converse's",
}
_KEYED_WIRES = ("gemini", "bedrock-converse")


def _home_of(part: Unknown, at: Place) -> str | None:
    """Whose shape a block has: empty if that is unclear, and `None` if it may be a sound block of this wire."""
    block, wire = part.raw, at.target.wire
    if not isinstance(block, dict) or not block or wire == "ollama" or part.path.endswith(".content"):
        return ""
    kind = block.get("type")
    if isinstance(kind, str):
        # OpenAI's results take so few types that any other is a tool's own value.
        closed = wire in _KEYED_WIRES or (at.result is not None and at.scope.where is on.OPENAI and "_" not in kind)
        return _HOME_OF_TYPE.get(kind, "" if closed else None)
    if at.result is not None and "cachePoint" in block:
        return "Converse's"
    known = next((_HOME_OF_KEY[key] for key, value in block.items() if key in _HOME_OF_KEY and value is not None), None)
    return known if wire in _KEYED_WIRES else known or ""


def _is_sound(part: Unknown, at: Place) -> bool:
    """Whether the block is valid though unknown: a provider-run Converse call, or a Responses reference."""
    block, wire = as_object(part.raw), at.target.wire
    if wire == "bedrock-converse":
        return at.message.role == "assistant" and ("toolUse" in block or "toolResult" in block)
    # An item with a foreign role is for `wrong-role`.
    whole_item = wire == "openai-responses" and part.path == at.message.path
    return whole_item and not block.get("type") and ("role" in block or "id" in block)


@rule(
    "foreign-block",
    Unknown,
    help="convert the block to this wire's own shape",
    scopes=[
        Scope(on.CLAUDE, "A", on.ANTHROPIC_SDK),
        Scope(on.OPENAI, "A", on.OPENAI_SDK),
        Scope(Where("gemini gemini-interactions"), "A", on.GEMINI_SDK),
        Scope(on.CONVERSE, "A", on.BOTOCORE),
        Scope(on.COHERE, "A", "a recording in langchain-ai/langchain-cohere", "is not a valid field"),
        Scope(on.OLLAMA, "A", on.OLLAMA_SOURCE),
        Scope(on.MISTRAL, "A", on.MISTRAL_COMMON, repairable=True),
        Scope(on.EVERYWHERE, "C", on.INFERRED),
    ],
    bad=ex.anthropic(ex.tool_result([ex.image_url()])),
    good=ex.anthropic(ex.tool_result([ex.image()])),
)
def foreign_block(part: Unknown, at: Place) -> Iterator[Fault]:
    """A block has the shape of another wire or of MCP, lacks a field that it needs, or is no block at all.

    Frameworks keep history in one provider's form and convert it for the others, and results are where they miss
    a case. A tool's own object or list in place of a string counts too. Types that wiretest does not know, such as
    those of provider-run tools, are left alone.
    """
    wire = at.target.wire
    home = _home_of(part, at)
    if home is None or _is_sound(part, at) or bare_base64_in(part, wire):
        return
    message = f"the block has {home} shape, not this wire's" if home else "this is not a block that the wire takes"
    if home and home == _OWN_SHAPE.get(wire):
        message = "the block is malformed, or cannot stand here"
    # A list of a tool's own values is a valid Interactions result in the SDK's types.
    untyped = wire == "gemini-interactions" and at.result is not None and "type" not in as_object(part.raw)
    yield Fault(part.path, message, part.raw if part.raw is not None else "null", unsure=untyped)


@rule(
    "incomplete-block",
    Media,
    ToolUse,
    Reasoning,
    help="send the block with all the fields that the provider's SDK would send",
    scopes=[
        Scope(on.OPENAI, "A", on.OPENAI_SDK, "expected an object, but got a string", repairable=True),
    ],
    bad=ex.chat(ex.user({"type": "image_url", "image_url": ex.PNG_URL})),
    good=ex.chat(ex.user(ex.image_url())),
)
def incomplete_block(part: Media | ToolUse | Reasoning, at: Place) -> Iterator[Fault]:
    """A block of the right type lacks something that its provider requires.

    On Chat Completions `image_url` is an object, and a call has a `type`. A Responses reasoning item has a
    `summary`. OpenAI has refused an inline file without a `filename`, which warns.
    """
    block = as_object(part.raw)
    match at.target.wire, part:
        case "openai-chat", Media() if isinstance(block.get("image_url"), str):
            yield Fault(part.path, "`image_url` is a string, not an object with a `url`", block)
        case "openai-chat", ToolUse() if "function" in block and not block.get("type"):
            yield Fault(part.path, "the call has no `type`", block)
        case "openai-chat" | "openai-responses", Media(kind="document", encoded=str(), name=""):
            yield Fault(part.path, "the file has no `filename`", block, unsure=True)
        case "openai-responses", Reasoning() if block.get("summary") is None:
            yield Fault(part.path, "the reasoning item has no `summary`")


_USUAL_ROLES = ("user", "assistant", "system")
_GEMINI_ROLES = ("user", "model", "USER", "MODEL")


@rule(
    "wrong-role",
    Message,
    help="send calls under the model's role and results in this wire's own way",
    scopes=[
        Scope(on.CLAUDE, "A", on.ANTHROPIC_SDK, terms=_USUAL_ROLES),
        Scope(on.OPENAI_CHAT, "A", on.OPENAI_SDK, terms=(*_USUAL_ROLES, "developer", "tool", "function")),
        Scope(on.OPENAI_RESPONSES, "A", on.OPENAI_SDK, terms=(*_USUAL_ROLES, "developer")),
        Scope(on.CONVERSE, "A", on.BOTOCORE, terms=_USUAL_ROLES),
        Scope(on.COHERE, "A", on.COHERE_SDK, terms=(*_USUAL_ROLES, "tool")),
        Scope(on.MISTRAL, "A", on.MISTRAL_COMMON, unsettled=True, terms=(*_USUAL_ROLES, "tool")),
        Scope(Where("gemini", gemini=(3.6, 100)), "B", on.QUOTED, "Role 'tool' is not supported", terms=_GEMINI_ROLES),
        Scope(
            on.GEMINI, "C", "songquanpeng/one-api#1385", "Please use a valid role", terms=(*_GEMINI_ROLES, "function")
        ),
        Scope(Where("openai-chat ollama"), "C", on.INFERRED, terms=(*_USUAL_ROLES, "developer", "tool", "function")),
        Scope(Where("anthropic openai-responses"), "C", on.INFERRED, terms=(*_USUAL_ROLES, "developer")),
    ],
    bad=ex.responses(ex.user(), {"role": "assistant", "content": [{"type": "input_text", "text": "Which page?"}]}),
    good=ex.responses(ex.user(), {"role": "assistant", "content": [{"type": "output_text", "text": "Which page?"}]}),
)
def wrong_role(message: Message, at: Place) -> Iterator[Fault]:
    """A message has a role that the wire lacks, or holds what only the other side may send.

    Examples are Chat's `tool` role on another wire, a result in the model's message, a call in the user's, an image
    in an assistant or system message, and on Responses `input_text` from the assistant or `output_text` in a result.
    On Gemini only the role `tool` is an error.
    """
    raw, wire, by_model = as_object(message.raw), at.target.wire, message.role == "assistant"
    role = raw.get("role")
    if role is not None and role not in at.scope.terms:
        yield Fault(
            f"{message.path}.role", f"the wire has no role {at.shown(role)}", unsure=wire == "gemini" and role != "tool"
        )
    elif wire == "gemini" and role == "model" and message.role == "tool":
        yield Fault(f"{message.path}.role", "results are sent under the model's role", unsure=True)
    for part in message.parts:
        if type(part) is (ToolResult if by_model else ToolUse):
            yield Fault(
                part.path, f"a message of the {message.role} cannot hold this", about=part, unsure=wire == "gemini"
            )
        elif type(part) is Media and by_model and wire not in ("gemini", "ollama"):
            # Models that generate images return them in their own turn.
            unsure = at.scope.where not in (on.CLAUDE, on.OPENAI_CHAT, on.OPENAI_RESPONSES)
            yield Fault(part.path, "a message of the assistant cannot hold media", part.raw, unsure=unsure)
        elif type(part) is Media and message.role == "system" and wire != "ollama":
            unsure = at.scope.where is not on.OPENAI_CHAT
            yield Fault(part.path, "a system message cannot hold media", part.raw, unsure=unsure)
    if wire == "openai-responses" and (role or message.role == "tool"):
        yield from _text_of_other_side(message, "content" if role else "output")


def _text_of_other_side(message: Message, key: str) -> Iterator[Fault]:
    wanted, wrong = ("output_text", "input_text") if message.role == "assistant" else ("input_text", "output_text")
    for index, block in enumerate(as_list(as_object(message.raw).get(key))):
        if as_object(block).get("type") == wrong:
            yield Fault(f"{message.path}.{key}[{index}]", f"text in this place is `{wanted}`, not `{wrong}`")
