"""Keys that a provider does not define."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from wiretest.conversation.jsontext import as_object, child_path
from wiretest.conversation.parts import Message, ToolResult, Unknown
from wiretest.rules import examples as ex
from wiretest.rules import targets as on
from wiretest.rules.native import contents_of, fields_of
from wiretest.rules.rule import Fault, Place, Scope, rule
from wiretest.rules.where import Where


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
_STRICT_CHAT_STRAYS = (
    f"{_ERROR_FLAGS} id name status timestamp metadata annotations cache_control provider_specific_fields"
    " reasoning_content reasoning_details"
)
_GROQ_KEYS = _keys(
    _STRICT_CHAT_STRAYS,
    user="content name",
    assistant="content name tool_calls function_call reasoning",
    tool="content tool_call_id name",
)
_MISTRAL_KEYS = _keys(
    _STRICT_CHAT_STRAYS,
    user="content",
    assistant="content tool_calls prefix",
    tool="content tool_call_id name",
    function="id function index",
)
_COHERE_KEYS = _keys(
    f"{_STRICT_CHAT_STRAYS} index",
    user="content",
    assistant="content tool_calls tool_plan citations",
    tool="content tool_call_id",
    function="id function",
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
        Scope(on.COHERE, "B", "BerriAI/litellm#24031, #41290", "is not a valid field", terms=_COHERE_KEYS),
        Scope(on.GEMINI, "B", "gera2ld/ai.nvim#13; vercel/ai#15664", "Cannot find field", terms=_GEMINI_KEYS),
    ],
    bad=ex.anthropic(said=[ex.tool_use(index=0)]),
    good=ex.anthropic(),
)
def unknown_field(message: Message, at: Place) -> Iterator[Fault]:
    """A message or block has a key that the provider does not define, and this provider refuses such keys.

    Stream bookkeeping (`index`), MCP's `annotations`, another host's `reasoning_content` and an invented error flag
    are errors. Any other key may be newer than wiretest, and warns.
    """
    raw = message.raw
    if type(raw) is not dict or (len(raw) == 2 and type(raw.get("content")) is str):
        return
    keys: _Keys = at.scope.terms
    for path, kind, fields in _objects_in(raw, message.path):
        known = keys.known.get(kind) if type(kind) is str else None
        # A block that could not be read at all is for `foreign-block`.
        if known is None or known.issuperset(fields) or _is_unknown_block(fields, message):
            continue
        for key in sorted(fields.keys() - known):
            # A dump of the openai SDK's reasoning item has a null `status`.
            unsure = key not in keys.strays and (kind, key, fields[key]) != ("reasoning", "status", None)
            yield Fault(child_path(path, key), f"{at.shown(key)} is not a field of `{kind}`", unsure=unsure)


def _is_unknown_block(fields: dict[str, Any], message: Message) -> bool:
    return any(type(part) is Unknown and part.raw is fields for part in contents_of([message]))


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
    """A result carries its error flag or its images in a key that the wire lacks, so the model never gets them."""
    block = fields_of(result)
    for key in at.scope.terms:
        if block.get(key) and (key, at.target.wire) != ("images", "ollama"):
            yield Fault(result.path, f"the wire has no `{key}` on a result")
