"""Keys that a provider does not define."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from wiretest.conversation.exchange import Prompt
from wiretest.conversation.jsontext import as_list, as_object, child_path
from wiretest.conversation.noise import PER_RUN_MARK
from wiretest.conversation.parts import Message, Tool, ToolResult, Unknown
from wiretest.rules import examples as ex
from wiretest.rules import targets as on
from wiretest.rules.native import contents_of, declaration_of, fields_of
from wiretest.rules.rule import Fault, Place, Scope, rule
from wiretest.rules.where import Where
from wiretest.wires.gemini.fields import snake_case


class _Keys(NamedTuple):
    """The keys that each kind of object may have, by its type or else its role, or `request` or `declaration`."""

    known: dict[str, frozenset[str]]
    strays: frozenset[str]
    """Keys that are known to leak in from elsewhere. Any other unknown key may be new, and only warns."""


def _keys(strays: str, **known: str) -> _Keys:
    keys = {kind: frozenset([*names.split(), "role" if kind in _ROLES else "type"]) for kind, names in known.items()}
    return _Keys(keys, frozenset(f"{strays} {_STRAYS}".split()))


def _gemini_keys(strays: str, **known: str) -> _Keys:
    """Each key in both spellings. Nothing here has a `type`."""
    keys = {kind: frozenset(f"{names} {snake_case(names)}".split()) for kind, names in known.items()}
    return _Keys(keys, frozenset(f"{strays} {_STRAYS}".split()))


_ROLES = ("user", "assistant", "system", "developer", "tool", "message")
_ERROR_FLAGS = "is_error isError error"
_STRAYS = (
    "role type tool_calls tool_call_id inputSchema outputSchema extra_body extra_content provider_specific_fields"
    " thinking_blocks"
)
_CHAT_REQUEST = (
    "model messages tools tool_choice parallel_tool_calls temperature top_p max_tokens stop stream stream_options n"
    " frequency_penalty presence_penalty response_format reasoning_effort"
)
_OPENAI_REQUEST = (
    "metadata moderation prompt_cache_key prompt_cache_options prompt_cache_retention safety_identifier service_tier"
    " store top_logprobs user"
)
_CLAUDE_KEYS = _keys(
    f"{_ERROR_FLAGS} id index name text content input arguments partial_json tool_calls tool_call_id tool_name"
    " annotations meta _meta mimeType detail cache_control reasoning_content parsed_output output toolUseId title"
    " parameters stream_options response_format reasoning_effort max_completion_tokens parallel_tool_calls stop",
    request="model messages system tools tool_choice max_tokens temperature top_k top_p stop_sequences stream thinking"
    " metadata billing_policy cache_control compaction container context_management diagnostics fallback_credit_token"
    " fallbacks inference_geo mcp_servers output_config output_format resumption server_timeout_minutes service_tier"
    " speed thread anthropic_version anthropic_beta",
    declaration="name description input_schema input_examples strict cache_control defer_loading allowed_callers"
    " eager_input_streaming",
    user="content",
    assistant="content",
    text="text cache_control citations",
    image="source cache_control transformations",
    document="source cache_control citations context title",
    tool_use="id name input cache_control caller toolset_name",
    tool_result="tool_use_id content is_error status cache_control toolset_name",
    thinking="thinking signature",
    redacted_thinking="data",
    base64="media_type data",
    url="url",
    server_tool_use="id name input cache_control caller",
)
_STRICT_CHAT_STRAYS = (
    f"{_ERROR_FLAGS} id name status timestamp metadata annotations cache_control provider_specific_fields"
    " reasoning_content reasoning_details"
)
_OPENAI_CHAT_KEYS = _keys(
    "thinking reasoning system input max_output_tokens top_k cache_control",
    request=f"{_CHAT_REQUEST} {_OPENAI_REQUEST} audio function_call functions logit_bias logprobs modalities seed"
    " max_completion_tokens prediction verbosity web_search_options data_sources user_security_context",
)
_GROQ_KEYS = _keys(
    _STRICT_CHAT_STRAYS,
    system="content name",
    text="text",
    function="id function index",
    user="content name",
    assistant="content name tool_calls function_call reasoning",
    tool="content tool_call_id name",
)
_FIREWORKS_KEYS = _GROQ_KEYS._replace(
    known={**_GROQ_KEYS.known, "assistant": _GROQ_KEYS.known["assistant"] ^ {"reasoning", "reasoning_content"}}
)
_MISTRAL_KEYS = _keys(
    f"{_STRICT_CHAT_STRAYS} reasoning store user seed max_completion_tokens",
    request=f"{_CHAT_REQUEST} random_seed metadata prediction prompt_mode guardrails prompt_cache_key safe_prompt"
    " agent_id service_tier",
    system="content",
    text="text",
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
_ITEM = f"id {PER_RUN_MARK}"
"""On each item of Responses. OpenAI's own Codex sends the mark."""
_RESPONSES_KEYS = _keys(
    f"{_ERROR_FLAGS} tool_call_id content parsed_arguments tool_calls cache_control reasoning_content messages"
    " max_tokens max_completion_tokens response_format reasoning_effort",
    request=f"{_OPENAI_REQUEST} model input instructions tools tool_choice parallel_tool_calls max_tool_calls include"
    " access_programs background background_options client_metadata context_management conversation generate image"
    " max_output_tokens previous_response_id prompt reasoning storage_routing stream stream_id stream_options"
    " temperature text top_p truncation",
    **dict.fromkeys(("message", "user", "assistant", "system", "developer"), f"{_ITEM} type content status phase"),
    input_text="text prompt_cache_breakpoint",
    output_text="text annotations logprobs",
    input_image="detail file_id image_url prompt_cache_breakpoint",
    function_call=f"{_ITEM} call_id name namespace arguments status async caller created_by",
    function_call_output=f"{_ITEM} call_id output name namespace status caller created_by",
    reasoning=f"{_ITEM} summary content encrypted_content",
)
_NOT_IN_CODEX = frozenset({"max_output_tokens", "temperature", "top_p", "truncation"})
_CODEX_KEYS = _Keys(
    {**_RESPONSES_KEYS.known, "request": _RESPONSES_KEYS.known["request"] - _NOT_IN_CODEX},
    _RESPONSES_KEYS.strays | _NOT_IN_CODEX,
)
_GEMINI_CHAT_KEYS = _keys(
    "store",
    request=f"{_CHAT_REQUEST} max_completion_tokens extra_body google user modalities service_tier web_search_options",
)
_CONVERSE_KEYS = _keys(
    "",
    request="messages system toolConfig inferenceConfig guardrailConfig outputConfig performanceConfig serviceTier"
    " additionalModelRequestFields additionalModelResponseFieldPaths promptVariables requestMetadata modelId",
    user="content",
    assistant="content",
)
_GEMINI_KEYS = _gemini_keys(
    f"{_ERROR_FLAGS} content output result arguments thoughtSignature thought_signature call_id tool_call_id status"
    " type id strict input_schema annotations cache_control messages stream temperature max_tokens tool_choice",
    request="model contents systemInstruction tools toolConfig generationConfig safetySettings cachedContent labels"
    " modelArmorConfig serviceTier store",
    declaration="name description parameters parametersJsonSchema response responseJsonSchema behavior",
    turn="role parts",
    part="text thought thoughtSignature functionCall functionResponse inlineData fileData executableCode toolCall"
    " codeExecutionResult toolResponse mediaResolution mediaProcessing audioTranscription partMetadata videoMetadata"
    " speechMetadata documentMetadata spreadsheetMetadata audioMetadata imageMetadata",
    functionCall="id name args partialArgs willContinue",
    functionResponse="id name response parts scheduling willContinue",
)
_GEMINI_KINDS = {
    "functionCall": "functionCall",
    "function_call": "functionCall",
    "functionResponse": "functionResponse",
    "function_response": "functionResponse",
}


_REQUEST_ALONE = [(Prompt, "new fields")]
_Found = tuple[str, Any, dict[str, Any]]
"""An object's path, kind and fields."""


def _blocks_in(raw: dict[str, Any], path: str) -> list[_Found]:
    kind, source = raw.get("type"), raw.get("source")
    found = [(path, raw["role"] if "role" in raw and kind in (None, "message") else kind, raw)]
    if type(source) is dict and source.get("type") in ("base64", "url"):
        found.append((f"{path}.source", source["type"], source))
    for key in ("content", "tool_calls", "output"):
        if type(blocks := raw.get(key)) is list:
            for index, block in enumerate(blocks):
                if type(block) is dict:
                    found += _blocks_in(block, f"{path}.{key}[{index}]")
    return found


def _parts_in(raw: dict[str, Any], path: str) -> Iterator[_Found]:
    yield path, "turn", raw
    for index, part in enumerate(map(as_object, as_list(raw.get("parts")))):
        yield f"{path}.parts[{index}]", "part", part
        for name in part.keys() & _GEMINI_KINDS.keys():
            yield f"{path}.parts[{index}].{name}", _GEMINI_KINDS[name], as_object(part[name])


def objects_in(subject: Message | Tool | Prompt, at: Place) -> Iterable[_Found]:
    """A request, a declaration, or a message and the blocks in it."""
    if isinstance(subject, Prompt):
        return [("", "request", subject.raw)]
    if isinstance(subject, Tool):
        is_function = subject.kind == "function"
        return [(subject.path, "declaration", declaration_of(subject, at.exchange.prompt))] if is_function else []
    if type(raw := subject.raw) is not dict or (len(raw) == 2 and type(raw.get("content")) is str):
        return []
    return (_parts_in if at.target.wire == "gemini" else _blocks_in)(raw, subject.path)


@rule(
    "unknown-field",
    (Message, "more than text"),
    Tool,
    (Prompt, "new fields"),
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
        Scope(
            Where("openai-chat", "groq cerebras"),
            "B",
            f"ServiceStack/llms#17; {on.QUOTED}",
            "is unsupported",
            terms=_GROQ_KEYS,
        ),
        Scope(
            Where("openai-chat", "fireworks"),
            "B",
            f"langchain-ai/langchain#37187; {on.QUOTED}",
            "Extra inputs",
            terms=_FIREWORKS_KEYS,
        ),
        Scope(
            on.OPENAI_CHAT,
            "A",
            on.OPENAI_SDK,
            "Unknown parameter",
            repairable=True,
            terms=_OPENAI_CHAT_KEYS,
            subjects=_REQUEST_ALONE,
        ),
        Scope(
            on.MISTRAL,
            "B",
            "charmbracelet/crush#1590; zeroclaw-labs/zeroclaw#3572",
            "Extra inputs are not permitted",
            repairable=True,
            terms=_MISTRAL_KEYS,
        ),
        Scope(on.CODEX, "B", on.QUOTED, "Unsupported parameter", terms=_CODEX_KEYS),
        Scope(
            Where("openai-chat", "gemini"),
            "B",
            on.QUOTED,
            "Cannot find field",
            repairable=True,
            terms=_GEMINI_CHAT_KEYS,
            subjects=_REQUEST_ALONE,
        ),
        Scope(
            on.OPENAI_RESPONSES,
            "B",
            "BerriAI/litellm#13420; 1jehuang/jcode#1028",
            "Unknown parameter",
            repairable=True,
            terms=_RESPONSES_KEYS,
        ),
        Scope(on.CONVERSE, "C", f"{on.BOTOCORE}; cline/cline#12928", effect="lost", terms=_CONVERSE_KEYS),
        Scope(on.COHERE, "B", "BerriAI/litellm#24031, #41290", "is not a valid field", terms=_COHERE_KEYS),
        Scope(on.GEMINI, "B", "gera2ld/ai.nvim#13; vercel/ai#15664", "Cannot find field", terms=_GEMINI_KEYS),
    ],
    bad=ex.anthropic(said=[ex.tool_use(index=0)]),
    good=ex.anthropic(),
)
def unknown_field(subject: Message | Tool | Prompt, at: Place) -> Iterator[Fault]:
    """A request, tool, message or block has a key that this provider does not define, and so refuses or ignores.

    Stream bookkeeping (`index`), MCP's `annotations`, another host's `reasoning_content` and an invented error flag
    are errors, as are another wire's settings. Any other key may be newer than wiretest, and warns.
    """
    keys: _Keys = at.scope.terms
    for path, kind, fields in objects_in(subject, at):
        known = keys.known.get(kind) if type(kind) is str else None
        # A block that could not be read at all is for `foreign-block`.
        if known is None or known.issuperset(fields) or _is_unknown_block(fields, subject):
            continue
        for key in sorted(fields.keys() - known):
            # A dump of the openai SDK's reasoning item has a null `status`.
            unsure = key not in keys.strays and (kind, key, fields[key]) != ("reasoning", "status", None)
            yield Fault(child_path(path, key), f"{at.shown(key)} is not a field of `{kind}`", unsure=unsure)


def _is_unknown_block(fields: dict[str, Any], subject: object) -> bool:
    parts = contents_of([subject]) if isinstance(subject, Message) else ()
    # What a provider-run call holds is judged, since no other rule reads it.
    return fields.get("type") != "server_tool_use" and any(
        type(part) is Unknown and part.raw is fields for part in parts
    )


@rule(
    "ignored-field",
    (ToolResult, "other keys"),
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
