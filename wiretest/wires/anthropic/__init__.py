"""Anthropic Messages, also as Vertex, Bedrock and Copilot serve it."""

import re
from collections.abc import Sequence
from typing import Any

from wiretest.conversation import jsontext, media
from wiretest.conversation.exchange import Exchange, Prompt, Reply
from wiretest.conversation.http import Request, Response
from wiretest.conversation.jsontext import as_list, as_object, as_text
from wiretest.conversation.parts import Media, Message, Part, Reasoning, ToolResult, ToolUse, Unknown
from wiretest.wires import blocks, streams
from wiretest.wires.anthropic import replies
from wiretest.wires.anthropic.tools import read_tools, toolset_family
from wiretest.wires.base import Wire, json_response
from wiretest.wires.bedrock_converse import write_bedrock_error
from wiretest.wires.drafts import BYTES_PER_TOKEN, Draft

_HOSTED_PATH = re.compile(
    r"/models/(?P<vertex>[^/]+):(?:rawPredict|streamRawPredict)$|/model/(?P<bedrock>.+)/invoke(?:-with-response-stream)?$"
)
_ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    409: "conflict_error",
    413: "request_too_large",
    429: "rate_limit_error",
    504: "timeout_error",
    529: "overloaded_error",
}
_DELTA_FIELDS = ("text", "thinking", "signature", "partial_json")


class Anthropic(Wire):
    name = "anthropic"
    last_event = rb'"message_stop"'
    arguments_as_text = "streamed"
    how_to_flag = "set `is_error: true` on the tool_result"
    id_keys = frozenset({"id", "tool_use_id", "file_id", "previous_message_id"})
    opaque_keys = frozenset({"signature", "thinking", "encrypted_content", "encrypted_index"})
    incidental_keys = frozenset({"cache_control"})
    payload_keys = frozenset({"input"})

    def recognises(self, request: Request) -> bool:
        if request.method != "POST":
            return False
        if request.path.endswith("/messages"):
            body = as_object(request.json)
            return "messages" in body and ("model" in body or request.path.endswith("/v1/messages"))
        # The same verbs serve other vendors' models, embeddings and token counting.
        hosted = _HOSTED_PATH.search(request.path)
        return bool(hosted and hosted["vertex"] != "count-tokens" and "anthropic_version" in as_object(request.json))

    def read_request(self, request: Request, earlier: Sequence[Exchange]) -> Prompt:
        body = as_object(request.json)
        hosted = _HOSTED_PATH.search(request.path)
        messages = self.read_history(as_list(body.get("messages")), earlier)
        tools, switched = read_tools(body, messages)
        thread = as_object(body.get("thread"))
        continues = as_text(thread.get("previous_message_id"))
        stateful = bool(continues) or thread.get("type") == "continue"
        return Prompt(
            model=(hosted["vertex"] or hosted["bedrock"]) if hosted else as_text(body.get("model")),
            messages=messages,
            tools=[tool for tool in tools if tool.name],
            tools_hidden=stateful or any(map(toolset_family, tools)),
            stream=body.get("stream") is True or request.path.endswith("-stream"),
            stateful=stateful,
            continues=continues,
            raw=body,
            switched=switched,
        )

    def read_message(self, item: Any, path: str) -> Message:
        if not isinstance(item, dict):
            return Message(path, "user", [Unknown(path, item)], item)
        return Message(path, blocks.read_role(item), _read_content(item.get("content"), f"{path}.content"), item)

    def read_reply(self, response: Response) -> Reply:
        events = streams.read_events(_unwrapped(response).body)
        message = events[0] if events and "content" in events[0] else _assemble(events)
        return Reply(as_text(message.get("id")), _read_content(message.get("content"), "content"))

    def read_error(self, response: Response) -> str:
        kind = super().read_error(response)
        return kind or (super().read_error(_unwrapped(response)) if streams.is_aws_stream(response.body) else "")

    def is_whole(self, response: Response) -> bool:
        return super().is_whole(_unwrapped(response))

    def write_reply(self, exchange: Exchange, draft: Draft) -> Response:
        return replies.write_reply(exchange, draft, is_forced=self.forces_call(exchange.prompt))

    def answer_schema(self, prompt: Prompt) -> Any:
        return blocks.schema_in(
            as_object(prompt.raw.get("output_config")).get("format") or prompt.raw.get("output_format")
        )

    def write_error(self, exchange: Exchange, status: int, message: str) -> Response:
        if exchange.request.path.endswith(("/invoke", "/invoke-with-response-stream")):
            return write_bedrock_error(status, message)
        error = {"type": _ERROR_TYPES.get(status, "api_error"), "message": message}
        return json_response({"type": "error", "error": error}, status)

    def answer_side_request(self, request: Request) -> Response | None:
        if request.path.endswith(("/messages/count_tokens", "/count-tokens:rawPredict")):
            return json_response({"input_tokens": request.size // BYTES_PER_TOKEN})
        # Other APIs list their models at the same path.
        if request.method == "GET" and "anthropic-version" in request.headers:
            return _answer_models(request.path)
        return None


def _unwrapped(response: Response) -> Response:
    """The stream as server-sent events. Bedrock sends each event as base64 in a frame of its own."""
    if not streams.is_aws_stream(response.body):
        return response
    chunks = (as_text(event.get("bytes")) for _, event in streams.read_aws_events(response.body))
    return streams.write_sse(as_object(jsontext.parse(media.decode_base64(chunk) or b"")) for chunk in chunks)


def _answer_models(path: str) -> Response | None:
    if not (asked := blocks.MODELS_PATH.search(path)):
        return None
    name = asked["model"] or "scripted"
    model = {
        "id": name,
        "type": "model",
        "display_name": name,
        "created_at": "2026-01-01T00:00:00Z",
        "lifecycle": "active",
    }
    listed = {"data": [model], "has_more": False, "first_id": name, "last_id": name}
    return json_response(model if asked["model"] else listed)


def _read_content(content: Any, path: str) -> list[Part]:
    return [inner for part in blocks.read_content(content, path, _read_block) for inner in _unwrap(part)]


def _unwrap(part: Part) -> list[Part]:
    """Read a search result, or a document made of blocks, as the text and images that it holds."""
    match part:
        case Unknown(raw={"type": "search_result", "content": [_, *_] as content}):
            return _read_content(content, f"{part.path}.content")
        case Unknown(raw={"type": "document", "source": {"type": "content", "content": content}}) if content:
            return _read_content(content, f"{part.path}.source.content")
    return [part]


def _read_block(block: dict[str, Any], path: str) -> Part | None:
    match block.get("type"):
        case "text":
            return blocks.read_text(block.get("text"), path)
        case "tool_use":
            return ToolUse(path, as_text(block.get("id")), as_text(block.get("name")), block.get("input"), raw=block)
        case "tool_result":
            return ToolResult(
                path,
                as_text(block.get("tool_use_id")),
                content=_read_content(block.get("content"), f"{path}.content"),
                is_error=block.get("is_error") is True or block.get("status") == "failed",
                can_flag=True,
                raw=block,
            )
        case "image" | "document":
            return _read_media(block, path)
        case "thinking":
            return Reasoning(path, as_text(block.get("thinking")), as_text(block.get("signature")), raw=block)
        case "redacted_thinking":
            return Reasoning(path, signature=as_text(block.get("data")), raw=block)
    return None


def _read_media(block: dict[str, Any], path: str) -> Part | None:
    kind, source = block["type"], as_object(block.get("source"))
    match source:
        case {"type": "base64", "data": str(encoded)}:
            return Media(path, kind, as_text(source.get("media_type")), encoded=encoded, raw=block)
        case {"type": "url", "url": str(url)} if not url.startswith("data:"):
            return blocks.read_media_url(url, kind, block, path)
        case {"type": "file", "file_id": file_id}:
            return blocks.read_media_id(file_id, kind, block, path)
        case {"type": "text", "data": text} if kind == "document":
            return blocks.read_text(text, f"{path}.source.data")
    return None


def _assemble(events: list[streams.Event]) -> dict[str, Any]:
    """The message that a stream adds up to."""
    message: dict[str, Any] = {}
    content: dict[str, dict[str, Any]] = {}
    deltas: dict[tuple[str, str], list[str]] = {}
    for event in events:
        index = str(event.get("index"))
        match event.get("type"):
            case "message_start":
                message = as_object(event.get("message"))
            case "content_block_start":
                content[index] = as_object(event.get("content_block"))
            case "content_block_delta" if index in content:
                for field, piece in as_object(event.get("delta")).items():
                    if field in _DELTA_FIELDS:
                        deltas.setdefault((index, field), []).append(as_text(piece))
    for (index, field), pieces in deltas.items():
        text = "".join(pieces)
        if field != "partial_json":
            content[index][field] = as_text(content[index].get(field)) + text
        elif text:
            content[index]["input"] = blocks.decode_arguments(text)
    return {**message, "content": [*as_list(message.get("content")), *content.values()]}
