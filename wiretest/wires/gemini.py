"""Gemini's generateContent, also as Vertex serves it.

The server reads JSON as protobuf does: a key is camelCase or snake_case at any depth, null means
absent, and one object can stand for a list. Paths keep the spelling that was sent.
"""

import base64
import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from wiretest.conversation import jsontext, media
from wiretest.conversation.exchange import Exchange, Prompt, Reply
from wiretest.conversation.http import Request, Response
from wiretest.conversation.jsontext import as_list, as_object, as_text
from wiretest.conversation.parts import (
    Data,
    Media,
    Message,
    Part,
    Reasoning,
    Role,
    Text,
    Tool,
    ToolResult,
    ToolUse,
    Unknown,
)
from wiretest.errors import MAX_NESTING
from wiretest.wires import streams
from wiretest.wires.base import Wire, json_response
from wiretest.wires.blocks import SCRIPTED_REASONING, arguments_value
from wiretest.wires.drafts import SCRIPTED_ERROR, Draft, Stops
from wiretest.wires.hosts import gemini_version

_STREAM_VERB = ":streamGenerateContent"
_MODEL = re.compile(r".*(?:^|/)(?:models|tunedModels|endpoints)/(.+):\w+$")
_MODEL_LOOKUP = re.compile(r"/((?:publishers/google/)?models/[^/:]+)$")
_ROLES: dict[str, Role] = {
    "model": "assistant",
    "assistant": "assistant",
    "function": "tool",
    "tool": "tool",
    "system": "system",
}
_ERROR_STATUSES = {
    400: "INVALID_ARGUMENT",
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    503: "UNAVAILABLE",
    504: "DEADLINE_EXCEEDED",
}
_STOPS = Stops("STOP", "STOP", "MAX_TOKENS", "SAFETY")
_JSON_PATH_STEP = re.compile(r"""\.([^.\[]+)|\['([^']*)'\]|\["([^"]*)"\]|\[(\d{1,9})\]""")


class Gemini(Wire):
    name = "gemini"
    last_event = rb'"finish_?[Rr]eason"\s*:\s*"'
    arguments_as_text = "never"
    how_to_flag = "put the failure under the `error` key of `response`"
    history_key = "contents"
    id_keys = frozenset({"id", "fileUri", "file_uri", "cachedContent", "cached_content"})
    opaque_keys = frozenset({"thoughtSignature", "thought_signature"})
    payload_keys = frozenset({"args", "response"})

    def recognises(self, request: Request) -> bool:
        return (
            request.method == "POST"
            and request.path.endswith((":generateContent", _STREAM_VERB))
            and "contents" in as_object(request.json)
        )

    def read_request(self, request: Request, earlier: Sequence[Exchange]) -> Prompt:
        body = request.json
        if isinstance(body["contents"], list):
            messages = self.read_history(body["contents"], earlier)
        else:
            messages = [self.read_message(item, path) for path, item in each(body, "contents", "")]
        toolsets = list(each(body, "tools", ""))
        cached = bool(field(body, "cachedContent"))
        model = _MODEL.match(request.path)
        return Prompt(
            model=model[1] if model else as_text(body.get("model")),
            messages=messages,
            tools=read_declarations(body),
            # Computer use brings functions of its own, such as `click_at`.
            tools_hidden=cached or any(field(toolset, "computerUse") is not None for _, toolset in toolsets),
            stream=request.path.endswith(_STREAM_VERB),
            stateful=cached and _opens_mid_turn(messages),
            raw=body,
        )

    def read_message(self, item: Any, path: str) -> Message:
        parts = _read_parts(item, path)
        declared = as_text(field(item, "role")).lower()
        role = _ROLES.get(declared, "user")
        if not declared and any(type(part) is ToolUse for part in parts):
            role = "assistant"
        elif role == "assistant" and parts and all(type(part) is ToolResult for part in parts):
            # Some clients send results under the model's role. They still end the model's turn.
            role = "tool"
        return Message(path, role, parts, item)

    def read_reply(self, response: Response) -> Reply:
        chunks = streams.read_events(response.body)
        parts = [
            part
            for chunk in chunks
            for candidate in as_list(chunk.get("candidates"))[:1]
            # Each chunk of a stream can belong to any of several candidates. Clients follow the first.
            if not field(candidate, "index")
            for _, part in each(field(candidate, "content"), "parts", "")
        ]
        reply_id = as_text(field(chunks[0], "responseId")) if chunks else ""
        return Reply(reply_id, _read_parts({"parts": _assemble(parts)}, "candidates[0].content"))

    def write_reply(self, exchange: Exchange, draft: Draft) -> Response:
        prompt, parts = exchange.prompt, _write_parts(exchange, draft)
        if not prompt.stream:
            return json_response(_write_chunk(prompt, draft, parts, last=True))
        groups = _in_chunks(parts, draft.quirks) or [[]]
        is_whole = not draft.breaks_off
        chunks = [_write_chunk(prompt, draft, group, last=is_whole and group is groups[-1]) for group in groups]
        if draft.breaks_off == "error":
            chunks.append(_write_error(503, SCRIPTED_ERROR))
        if "alt=sse" in exchange.request.query:
            return streams.write_sse(chunks)
        array = json_response(chunks)
        return replace(array, body=array.body[:-1]) if draft.breaks_off in ("connection", "end") else array

    def write_error(self, exchange: Exchange, status: int, message: str) -> Response:
        return json_response(_write_error(status, message), status)

    def forces_call(self, prompt: Prompt) -> bool:
        return str(field(field(field(prompt.raw, "toolConfig"), "functionCallingConfig"), "mode")).upper() == "ANY"

    def answer_schema(self, prompt: Prompt) -> Any:
        config = field(prompt.raw, "generationConfig")
        schema = field(config, "responseJsonSchema") or field(config, "responseSchema")
        return (schema or {}) if field(config, "responseMimeType") == "application/json" else None

    def answer_side_request(self, request: Request) -> Response | None:
        if request.path.endswith(":countTokens"):
            return json_response({"totalTokens": request.size // 4})
        if request.method == "GET" and _is_for_google(request) and (found := _MODEL_LOOKUP.search(request.path)):
            limits = {"inputTokenLimit": 1_048_576, "outputTokenLimit": 65_536}
            methods = ["generateContent", "countTokens"]
            return json_response({"name": found[1], **limits, "supportedGenerationMethods": methods})
        return None


def read_declarations(body: Any) -> list[Tool]:
    return [
        Tool(path, as_text(field(tool, "name")), field(tool, "parametersJsonSchema") or field(tool, "parameters"))
        for toolset_path, toolset in each(body, "tools", "")
        for path, tool in each(toolset, "functionDeclarations", toolset_path)
    ]


def write_signature(draft: Draft) -> str:
    """Make up a signature in the standard alphabet, as the server does, so that clients re-encode it."""
    return base64.b64encode(hashlib.sha512(draft.token("signature", 16).encode()).digest()).decode()


@cache
def _snake_case(key: str) -> str:
    return re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", key)


def spelling(owner: dict[str, Any], key: str) -> str:
    return key if owner.get(key) is not None else _snake_case(key)


def field(owner: Any, key: str) -> Any:
    return owner.get(spelling(owner, key)) if isinstance(owner, dict) else None


def each(owner: Any, key: str, path: str) -> Iterator[tuple[str, Any]]:
    """The path and the value of each member of a repeated field."""
    value = field(owner, key)
    if value is None:
        return
    path = jsontext.child_path(path, spelling(owner, key))
    if isinstance(value, list):
        yield from ((f"{path}[{index}]", member) for index, member in enumerate(value))
    else:
        yield path, value


def _opens_mid_turn(messages: list[Message]) -> bool:
    """Whether the history's start is missing, as when a client has moved it into a cache."""
    return any(
        first.role == "assistant" or any(type(part) is ToolResult for part in first.parts) for first in messages[:1]
    )


def _is_for_google(request: Request) -> bool:
    """Whether a look-up is meant for Google. Other providers have `/v1/models/` too."""
    return (
        request.host.endswith(".googleapis.com")
        or "x-goog-api-key" in request.headers
        or "/v1beta/models/" in request.path
        or "/publishers/google/" in request.path
    ) and "/openai/" not in request.path


def _read_parts(content: Any, path: str) -> list[Part]:
    if field(content, "parts") is None:
        # More than a role, yet no parts: a message in another wire's shape.
        return [] if isinstance(content, dict) and content.keys() <= {"role", "parts"} else [Unknown(path, content)]
    return [part for part_path, raw in each(content, "parts", path) for part in _read_part(raw, part_path)]


def _read_part(raw: Any, path: str) -> list[Part]:
    signature = as_text(field(raw, "thoughtSignature"))
    call = field(raw, "functionCall")
    if isinstance(call, dict) and not _continues_call(call):
        arguments = {} if call.get("args") is None else call["args"]
        call_id, name = as_text(call.get("id")), as_text(call.get("name"))
        return [ToolUse(path, call_id, name, arguments, signature=signature, raw=raw)]
    text = field(raw, "text")
    part: Part
    if isinstance(field(raw, "functionResponse"), dict):
        key = spelling(raw, "functionResponse")
        part = read_result(raw[key], f"{path}.{key}", path, raw)
    elif field(raw, "thought") is True:
        return [Reasoning(path, as_text(text), signature, raw=raw)]
    elif isinstance(text, str):
        part = Text(path, text)
    elif signature and len(raw) == 1:
        return [Reasoning(path, signature=signature, raw=raw)]
    else:
        part = _read_media(raw, path)
    return [part, Reasoning(path, signature=signature, raw=raw)] if signature else [part]


def read_result(result: dict[str, Any], inner_path: str, path: str, raw: Any) -> ToolResult:
    """Read a function's response. `raw` is the part at `path` that holds it."""
    response = result.get("response")
    content: list[Part] = [] if response is None else [Data(f"{inner_path}.response", response)]
    content += [_read_media(part, part_path) for part_path, part in each(result, "parts", inner_path)]
    return ToolResult(
        path,
        as_text(result.get("id")),
        as_text(result.get("name")),
        content,
        # Tools often return `"error": null` or `false` beside a good result.
        is_error=bool(as_object(response).get("error")),
        can_flag=True,
        raw=raw,
    )


def _read_media(raw: Any, path: str) -> Part:
    inline = field(raw, "inlineData")
    source = inline or field(raw, "fileData")
    media_type, name = as_text(field(source, "mimeType")), as_text(field(source, "displayName"))
    if media_type and isinstance(encoded := field(inline, "data"), str):
        return Media(path, media.kind_of(media_type), media_type, encoded=encoded, name=name, raw=raw)
    if not inline and (uri := as_text(field(source, "fileUri"))):
        return Media(path, media.kind_of(media_type), media_type, reference=uri, name=name, raw=raw)
    return Unknown(path, raw)


def _continues_call(call: dict[str, Any]) -> bool:
    """Whether this is a later piece of a call. Vertex streams the name, then arguments, then an empty call."""
    return not call.get("name") and call.get("args") is None


def _assemble(pieces: list[Any]) -> list[Any]:
    """The parts that a stream adds up to: runs of text joined, and each call whole."""
    parts: list[Any] = []
    runs: dict[int, list[str]] = {}
    call_part: dict[str, Any] = {}
    open_paths: set[str] = set()
    for piece in pieces:
        call = field(piece, "functionCall")
        if isinstance(call, dict):
            if not _continues_call(call):
                parts.append(call_part := piece)
                open_paths = set()
            elif signature := field(piece, "thoughtSignature"):
                call_part["thoughtSignature"] = signature
            for partial in as_list(field(call, "partialArgs")):
                _add_argument(as_object(field(call_part, "functionCall")), as_object(partial), open_paths)
        elif not isinstance(text := field(piece, "text"), str):
            parts.append(piece)
        elif len(parts) - 1 in runs and _continues_text(parts[-1], piece):
            runs[len(parts) - 1].append(text)
            parts[-1] |= piece
        elif text or field(piece, "thoughtSignature"):
            runs[len(parts)] = [text]
            parts.append(piece)
    for index, run in runs.items():
        parts[index]["text"] = "".join(run)
    return parts


def _continues_text(part: dict[str, Any], piece: dict[str, Any]) -> bool:
    return bool(part.get("thought")) == bool(piece.get("thought")) and not field(part, "thoughtSignature")


def _add_argument(call: dict[str, Any], partial: dict[str, Any], open_paths: set[str]) -> None:
    """Set the value at a JSON path, or extend the string that an earlier piece left open there."""
    json_path = as_text(field(partial, "jsonPath"))
    steps = _JSON_PATH_STEP.findall(json_path)
    if not 0 < len(steps) < MAX_NESTING:
        return
    owner: Any = call
    key: str | int = "args"
    for *names, index in steps:
        shape = list if index else dict
        if not isinstance(_member(owner, key), shape):
            owner[key] = shape()
        owner = owner[key]
        # Elements arrive in order, so an index is never past the next free one.
        key = min(int(index), len(owner)) if index else "".join(names)
        if key == len(owner):
            owner.append(None)
    values = (field(partial, name) for name in ("stringValue", "numberValue", "boolValue"))
    value = next((value for value in values if value is not None), None)
    if json_path in open_paths:
        value = as_text(_member(owner, key)) + as_text(value)
    owner[key] = value
    (open_paths.add if field(partial, "willContinue") else open_paths.discard)(json_path)


def _member(owner: Any, key: str | int) -> Any:
    return owner.get(key) if isinstance(owner, dict) else owner[key]


def _write_parts(exchange: Exchange, draft: Draft) -> list[dict[str, Any]]:
    prompt, path = exchange.prompt, exchange.request.path
    # An alias such as `gemini-flash-latest` stands for a current model.
    version = gemini_version(prompt.model) or (3, 0)
    thinking = field(field(prompt.raw, "generationConfig"), "thinkingConfig")
    # Gemini 2.5 signs while it thinks, which all but Flash-Lite do unasked.
    budget = field(thinking, "thinkingBudget")
    signs = version >= (3, 0) or (version >= (2, 5) and ("-lite" not in prompt.model if budget is None else budget))
    # Vertex's stable API has refused ids, so a client must not be handed one to repeat there.
    gives_ids = version >= (3, 0) and not ("/v1/" in path and "/publishers/" in path)
    parts: list[dict[str, Any]] = []
    if field(thinking, "includeThoughts"):
        parts.append({"text": SCRIPTED_REASONING, "thought": True})
    for index, part in draft.numbered:
        if isinstance(part, str):
            parts.append({"text": part})
            continue
        call_id = {"id": draft.token(index, 8).lower()} if gives_ids and "empty-id" not in draft.quirks else {}
        signature = {"thoughtSignature": write_signature(draft)} if signs and not index else {}
        parts.append({"functionCall": {"name": part.name, "args": arguments_value(part), **call_id}, **signature})
    return parts


def _in_chunks(parts: list[dict[str, Any]], quirks: frozenset[str]) -> list[list[dict[str, Any]]]:
    groups: list[list[dict[str, Any]]] = []
    for part in parts:
        if part.keys() == {"text"}:
            groups += [[{"text": piece}] for piece in streams.in_pieces(part["text"]) or [""]]
        elif "calls-together" in quirks and groups and "functionCall" in groups[-1][-1]:
            groups[-1].append(part)
        else:
            groups.append([part])
    return groups + [[{"text": ""}]] * ("empty-text" in quirks) + [[]] * ("empty-last-chunk" in quirks)


def _write_chunk(prompt: Prompt, draft: Draft, parts: list[dict[str, Any]], *, last: bool) -> dict[str, Any]:
    ending = {"finishReason": draft.stop_among(_STOPS)} if last else {}
    counts = {"promptTokenCount": draft.input_tokens, "candidatesTokenCount": draft.output_tokens}
    return {
        "candidates": [{"content": {**({"parts": parts} if parts else {}), "role": "model"}, **ending, "index": 0}],
        "usageMetadata": {**counts, "totalTokenCount": draft.total_tokens},
        "modelVersion": prompt.model,
        "responseId": draft.token("response", 22),
    }


def _write_error(status: int, message: str) -> dict[str, Any]:
    return {"error": {"code": status, "message": message, "status": _ERROR_STATUSES.get(status, "INTERNAL")}}
