"""Blocks, keys and roles that belong to another wire, or to none."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from wiretest.checks.media_support import Where
from wiretest.checks.rules import examples as ex
from wiretest.checks.rules import targets as on
from wiretest.checks.rules.media_bytes import bare_base64_in
from wiretest.checks.rules.rule import Fault, Place, Scope, rule
from wiretest.conversation.jsontext import as_list, as_object, child_path
from wiretest.conversation.parts import Media, Message, ToolResult, ToolUse, Unknown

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
_KEYED_WIRES = ("gemini", "bedrock-converse")


def _home_of(block: Any, wire: str) -> str | None:
    """Whose shape a block has: empty if that is unclear, and `None` if it may be a sound block of this wire."""
    if not isinstance(block, dict) or not block or wire == "ollama":
        return ""
    kind = block.get("type")
    if isinstance(kind, str):
        return _HOME_OF_TYPE.get(kind, "" if wire in _KEYED_WIRES else None)
    known = next((_HOME_OF_KEY[key] for key in block if key in _HOME_OF_KEY), None)
    return known if wire in _KEYED_WIRES else known or ""


def _is_sound(part: Unknown, at: Place) -> bool:
    """Blocks of the wire's own that the neutral view has no part for."""
    block, wire = as_object(part.raw), at.target.wire
    if wire == "bedrock-converse":
        return at.message.role == "assistant" and any(
            isinstance(block.get(key), dict) for key in ("toolUse", "toolResult")
        )
    return (
        wire == "openai-responses"
        and part.path == at.message.path
        and ("role" in block or "id" in block)
        and not block.get("type")
    )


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
    home = _home_of(part.raw, wire)
    if home is None or _is_sound(part, at) or bare_base64_in(part, wire):
        return
    message = f"the block has {home} shape, not this wire's" if home else "this is not a block that the wire takes"
    if home and home == _OWN_SHAPE.get(wire):
        message = "the block is malformed, or cannot stand here"
    # A list of a tool's own values is a valid Interactions result in the SDK's types.
    untyped = wire == "gemini-interactions" and at.result is not None and "type" not in as_object(part.raw)
    yield Fault(part.path, message, part.raw if part.raw is not None else "null", unsure=untyped)


_OWN_SHAPE = {
    "anthropic": "Anthropic's",
    "openai-chat": "Chat Completions'",
    "openai-responses": "Responses'",
    "gemini": "Gemini's",
    "bedrock-converse": "Converse's",
}
_USUAL_ROLES = ("user", "assistant", "system")


@rule(
    "wrong-role",
    Message,
    help="send calls under the model's role and results in this wire's own way",
    scopes=[
        Scope(on.CLAUDE, "A", on.ANTHROPIC_SDK, terms=_USUAL_ROLES),
        Scope(on.OPENAI_CHAT, "A", on.OPENAI_SDK, terms=(*_USUAL_ROLES, "developer", "tool", "function")),
        Scope(on.OPENAI_RESPONSES, "A", on.OPENAI_SDK, terms=(*_USUAL_ROLES, "developer")),
        Scope(on.CONVERSE, "A", on.BOTOCORE, terms=_USUAL_ROLES),
        Scope(on.COHERE, "A", "the cohere SDK's types", terms=(*_USUAL_ROLES, "tool")),
        Scope(on.MISTRAL, "A", on.MISTRAL_COMMON, unsettled=True, terms=(*_USUAL_ROLES, "tool")),
        Scope(
            on.GEMINI,
            "C",
            "songquanpeng/one-api#1385",
            "Please use a valid role",
            terms=("user", "model", "function", "USER", "MODEL"),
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
    in an assistant message, and on Responses `input_text` from the assistant.
    """
    raw, wire, by_model = as_object(message.raw), at.target.wire, message.role == "assistant"
    role = raw.get("role")
    if role is not None and role not in at.scope.terms:
        yield Fault(f"{message.path}.role", f"the wire has no role {at.shown(role)}")
    elif wire == "gemini" and role == "model" and message.role == "tool":
        yield Fault(f"{message.path}.role", "results are sent under the model's role")
    for part in message.parts:
        if type(part) is (ToolResult if by_model else ToolUse):
            yield Fault(part.path, f"a message of the {message.role} cannot hold this", about=part)
        elif type(part) is Media and message.role in ("assistant", "system") and wire not in ("gemini", "ollama"):
            yield Fault(part.path, f"a message of the {message.role} cannot hold media", part.raw)
    if by_model and wire == "openai-responses":
        for index, block in enumerate(as_list(raw.get("content")) if role else ()):
            if as_object(block).get("type") == "input_text":
                yield Fault(
                    f"{message.path}.content[{index}]", "the assistant's text is `output_text`, not `input_text`"
                )


class _Keys(NamedTuple):
    """The keys that each kind of object may have, by its type or else its role."""

    known: dict[str, frozenset[str]]
    strays: frozenset[str]
    """Keys that are known to leak in from elsewhere. Any other unknown key may be new, and only warns."""


def _keys(strays: str, **known: str) -> _Keys:
    return _Keys(
        {kind: frozenset(f"type role {keys}".split()) for kind, keys in known.items()}, frozenset(strays.split())
    )


_ERROR_FLAGS = "is_error isError error"
_CLAUDE_KEYS = _keys(
    f"{_ERROR_FLAGS} id index name text content input arguments partial_json tool_calls tool_call_id tool_name"
    " annotations meta _meta mimeType detail cache_control reasoning_content parsed_output output toolUseId title",
    user="content",
    assistant="content",
    text="text cache_control citations",
    image="source cache_control transformations",
    document="source cache_control citations context title",
    tool_use="id name input cache_control caller toolset_name",
    tool_result="tool_use_id content is_error status cache_control toolset_name",
    thinking="thinking signature",
)
_STRICT_CHAT_STRAYS = f"{_ERROR_FLAGS} id name status timestamp metadata annotations cache_control provider_specific_fields reasoning_content reasoning_details extra_content"
_GROQ_KEYS = _keys(
    _STRICT_CHAT_STRAYS,
    user="content name",
    assistant="content name tool_calls function_call reasoning",
    tool="content tool_call_id name",
)
_MISTRAL_KEYS = _keys(
    _STRICT_CHAT_STRAYS.removesuffix(" extra_content"),
    user="content",
    assistant="content tool_calls prefix",
    tool="content tool_call_id name",
    function="id function index",
)
_RESPONSES_KEYS = _keys(
    f"{_ERROR_FLAGS} tool_call_id content parsed_arguments",
    function_call="id call_id name namespace arguments status async caller created_by",
    function_call_output="id call_id output name namespace status caller created_by",
    reasoning="id summary content encrypted_content",
)
_GEMINI_KEYS = _keys(
    f"{_ERROR_FLAGS} content output result arguments thoughtSignature thought_signature call_id tool_call_id status",
    functionCall="id name args partialArgs partial_args willContinue will_continue",
    functionResponse="id name response parts scheduling willContinue will_continue",
)
_GEMINI_KINDS = {
    "functionCall": "functionCall",
    "function_call": "functionCall",
    "functionResponse": "functionResponse",
    "function_response": "functionResponse",
}


def _objects_in(raw: dict[str, Any], path: str) -> Iterator[tuple[str, Any, dict[str, Any]]]:
    """The path, the kind and the fields of a message and of the blocks in it."""
    yield path, raw.get("type") or raw.get("role"), raw
    for key in ("content", "tool_calls", "parts"):
        blocks = raw.get(key)
        for index, block in enumerate(blocks if type(blocks) is list else ()):
            if type(block) is not dict:
                continue
            if key != "parts":
                yield from _objects_in(block, f"{path}.{key}[{index}]")
            for name in block.keys() & _GEMINI_KINDS.keys() if key == "parts" else ():
                yield f"{path}.parts[{index}].{name}", _GEMINI_KINDS[name], as_object(block[name])


@rule(
    "unknown-field",
    Message,
    help="build the request from the fields that the provider defines, not from a dump of another object",
    scopes=[
        Scope(
            on.CLAUDE,
            "B",
            "langchain-ai/langchain#31208; anthropics/claude-code#4378",
            "Extra inputs are not permitted",
            repairable=True,
            terms=_CLAUDE_KEYS,
        ),
        Scope(Where("openai-chat", "groq"), "B", "ServiceStack/llms#17", "is unsupported", terms=_GROQ_KEYS),
        Scope(
            on.MISTRAL,
            "B",
            "charmbracelet/crush#1590; zeroclaw-labs/zeroclaw#3572",
            "Extra inputs are not permitted",
            repairable=True,
            terms=_MISTRAL_KEYS,
        ),
        Scope(
            on.OPENAI_RESPONSES,
            "B",
            "BerriAI/litellm#13420; 1jehuang/jcode#1028",
            "Unknown parameter",
            repairable=True,
            terms=_RESPONSES_KEYS,
        ),
        Scope(on.GEMINI, "B", "gera2ld/ai.nvim#13; vercel/ai#15664", "Cannot find field", terms=_GEMINI_KEYS),
    ],
    bad=ex.anthropic(said=[ex.tool_use(index=0)]),
    good=ex.anthropic(),
)
def unknown_field(message: Message, at: Place) -> Iterator[Fault]:
    """A message or block has a key that the provider does not define, and this provider refuses such keys.

    Stream bookkeeping (`index`), MCP's `annotations`, another host's `reasoning_content` and an invented error flag
    are errors. Any other key may be newer than wiretest, and warns, as does a key whose value is null.
    """
    raw = message.raw
    if type(raw) is not dict or (len(raw) == 2 and type(raw.get("content")) is str):
        return
    keys: _Keys = at.scope.terms
    for path, kind, fields in _objects_in(raw, message.path):
        known = keys.known.get(kind) if type(kind) is str else None
        # A block with none of its own keys is in another wire's shape, which is a rule of its own.
        if known is None or known.issuperset(fields) or _is_unknown_block(fields, message):
            continue
        for key in sorted(fields.keys() - known):
            unsure = key not in keys.strays or fields[key] is None
            yield Fault(child_path(path, key), f"{at.shown(key)} is not a field of `{kind}`", unsure=unsure)


def _is_unknown_block(fields: dict[str, Any], message: Message) -> bool:
    parts = (inner for part in message.parts for inner in (part.content if type(part) is ToolResult else [part]))
    return any(type(part) is Unknown and part.raw is fields for part in parts)


@rule(
    "ignored-field",
    ToolResult,
    help="say in the result's text that the tool failed, and send images in this wire's own way",
    scopes=[
        Scope(on.CONVERSE, "C", on.BOTOCORE, effect="lost", terms=("is_error", "isError")),
        Scope(
            Where("openai-chat ollama cohere"),
            "C",
            f"{on.OPENAI_SDK}; {on.OLLAMA_SOURCE}",
            effect="lost",
            terms=("is_error", "isError", "images", "image_url", "attachments"),
        ),
    ],
    bad=ex.chat(ex.chat_turn(), ex.tool_message("30 seconds", is_error=True)),
    good=ex.chat(ex.chat_turn(), ex.tool_message("Error: timed out after 30 seconds")),
)
def ignored_field(result: ToolResult, at: Place) -> Iterator[Fault]:
    """A result carries its error flag or its images in a key that the wire does not have, so the model never learns of it."""
    block = as_object(result.raw)
    block = as_object(block.get("toolResult", block))
    for key in at.scope.terms:
        if block.get(key) and (key, at.target.wire) != ("images", "ollama"):
            yield Fault(result.path, f"the wire has no `{key}` on a result")
