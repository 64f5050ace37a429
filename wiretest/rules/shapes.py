"""Blocks and roles that belong to another wire, or to none."""

import re
from collections.abc import Iterator
from typing import Any

from wiretest.conversation.exchange import Prompt
from wiretest.conversation.jsontext import as_list, as_object
from wiretest.conversation.parts import Media, Reasoning, ToolUse, Unknown
from wiretest.rules import examples as ex
from wiretest.rules import targets as on
from wiretest.rules.media_bytes import bare_base64_in
from wiretest.rules.native import is_scrubbed
from wiretest.rules.rule import Fault, Place, Scope, rule
from wiretest.rules.where import Where
from wiretest.wires.gemini.fields import field as gemini_field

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


def _has_sound_system(prompt: Prompt, wire: str) -> bool:
    system = gemini_field(prompt.raw, "systemInstruction") if wire == "gemini" else prompt.raw.get("system")
    blocks = [as_object(block) for block in as_list(system)]
    match wire, system:
        case "anthropic", list():
            return all(one.get("type") not in (None, "text") or (one.get("type") and _has_text(one)) for one in blocks)
        case "bedrock-converse", list():
            return all(one and ("text" not in one or _has_text(one)) for one in blocks)
        case ("bedrock-converse" | "gemini", str()) | ("anthropic" | "bedrock-converse", dict()):
            return False
    return True


def _has_text(block: dict[str, Any]) -> bool:
    return isinstance(block.get("text"), str)


@rule(
    "foreign-block",
    Unknown,
    (ToolUse, "not as made"),
    (Prompt, "new system prompt"),
    help="convert the block to this wire's own shape",
    scopes=[
        Scope(on.CLAUDE, "A", on.ANTHROPIC_SDK),
        Scope(on.OPENAI, "A", on.OPENAI_SDK),
        Scope(on.GEMINI_WIRES, "A", on.GEMINI_SDK),
        Scope(on.CONVERSE, "A", on.BOTOCORE),
        Scope(on.COHERE, "A", "a recording in langchain-ai/langchain-cohere", "is not a valid field"),
        Scope(on.OLLAMA, "A", on.OLLAMA_SOURCE),
        Scope(on.MISTRAL, "A", on.MISTRAL_COMMON, repairable=True),
        Scope(on.OTHER_RESPONSES, "C", "router-for-me/CLIProxyAPI#3704", "did not match any variant"),
        Scope(on.EVERYWHERE, "C", on.INFERRED),
    ],
    bad=ex.anthropic(ex.tool_result([ex.image_url()])),
    good=ex.anthropic(ex.tool_result([ex.image()])),
)
def foreign_block(part: Unknown | ToolUse | Prompt, at: Place) -> Iterator[Fault]:
    """A block has the shape of another wire or of MCP, lacks a field that it needs, or is no block at all.

    Frameworks keep history in one provider's form and convert it for the others, and results are where they miss
    a case. A tool's own object or list in place of a string counts too, as does the system prompt. Types that
    wiretest does not know, such as those of provider-run tools, are left alone. Other hosts of Responses lack
    OpenAI's own kinds of call.
    """
    wire = at.target.wire
    if isinstance(part, Prompt):
        if not _has_sound_system(part, wire):
            yield Fault("system", "the system prompt is not in this wire's shape")
        return
    if isinstance(part, ToolUse):
        if at.scope.where is on.OTHER_RESPONSES and part.kind != "function" and part.origin is None:
            yield Fault(part.path, "this host takes only calls to functions", part.raw)
        return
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
        Scope(on.CLAUDE, "A", on.ANTHROPIC_SDK, "Field required", repairable=True),
        Scope(on.CONVERSE, "A", on.BOTOCORE),
        Scope(on.GEMINI, "A", on.GEMINI_SDK),
        Scope(Where("openai-chat openai-responses"), "C", on.INFERRED),
    ],
    bad=ex.chat(ex.user({"type": "image_url", "image_url": ex.PNG_URL})),
    good=ex.chat(ex.user(ex.image_url())),
)
def incomplete_block(part: Media | ToolUse | Reasoning, at: Place) -> Iterator[Fault]:
    """A block of the right type lacks something that its provider requires.

    On Chat Completions `image_url` is an object, and a call has a `type`. A Responses reasoning item has a
    `summary`, and Claude's thinking has its text, if only an empty one. Gemini's signatures are base64. OpenAI has
    refused an inline file without a `filename`, which warns.
    """
    block = as_object(part.raw)
    match at.target.wire, part:
        case "openai-chat", Media() if isinstance(block.get("image_url"), str) and at.target.provider != "mistral":
            yield Fault(part.path, "`image_url` is a string, not an object with a `url`", block)
        case "openai-chat", ToolUse() if "function" in block and block.get("type") != "function":
            if block.get("type") or at.target.provider != "mistral":
                yield Fault(part.path, "the call's `type` is not `function`", block)
        case "openai-chat" | "openai-responses", Media(kind="document", encoded=str(), name="") if (
            at.scope.where is on.OPENAI
        ):
            yield Fault(part.path, "the file has no `filename`", block, unsure=True)
        case "openai-responses", Reasoning() if block.get("summary") is None:
            yield Fault(part.path, "the reasoning item has no `summary`")
        case "anthropic", Reasoning() if block.get("type") == "thinking" and type(block.get("thinking")) is not str:
            yield Fault(part.path, "the thinking block has no `thinking`")
        case "bedrock-converse", Reasoning() if "reasoningText" in (content := as_object(block["reasoningContent"])):
            if type(as_object(content["reasoningText"]).get("text")) is not str:
                yield Fault(part.path, "the reasoning has no `text`")
            elif content["reasoningText"].get("signature") == "" and "claude" not in at.target.model:
                yield Fault(part.path, "the signature is empty, and not left out", unsure=True)
        case "gemini", ToolUse() | Reasoning() if part.signature and not is_scrubbed(part.signature):
            if not re.fullmatch(r"[\w+/-]+={0,2}", part.signature, re.ASCII):
                yield Fault(part.path, "the thought signature is not base64", part.signature)
        case "gemini", Reasoning() if block.keys() <= {"thought"}:
            yield Fault(part.path, "the thought has no text", block)
