"""Anthropic Messages, also as Vertex, Bedrock and Copilot serve it."""

import base64
import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from wiretest.conversation import jsontext, media
from wiretest.conversation.exchange import Exchange, Prompt, Reply
from wiretest.conversation.http import Request, Response
from wiretest.conversation.jsontext import as_list, as_object, as_text
from wiretest.conversation.parts import Media, Message, Part, Reasoning, Role, Text, Tool, ToolResult, ToolUse, Unknown
from wiretest.wires import streams
from wiretest.wires.base import Draft, Wire, json_response

_HOSTED_PATH = re.compile(
    r"/models/(?P<vertex>[^/]+):(?:rawPredict|streamRawPredict)$|/model/(?P<bedrock>.+)/invoke(?:-with-response-stream)?$"
)
_ROLES: dict[str, Role] = {"assistant": "assistant", "system": "system"}
_ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}
_DELTA_FIELDS = ("text", "thinking", "signature", "partial_json")


class Anthropic(Wire):
    name = "anthropic"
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
        body = request.json
        hosted = _HOSTED_PATH.search(request.path)
        tools = [
            Tool(f"tools[{index}]", as_text(tool.get("name")), tool.get("input_schema"), _tool_kind(tool))
            for index, tool in enumerate(map(as_object, as_list(body.get("tools"))))
        ]
        continues = as_text(as_object(body.get("thread")).get("previous_message_id"))
        return Prompt(
            model=(hosted["vertex"] or hosted["bedrock"]) if hosted else as_text(body.get("model")),
            messages=self.read_history(as_list(body.get("messages")), earlier),
            # A toolset has no name of its own, and stands for tools that the body does not list.
            tools=[tool for tool in tools if tool.name],
            tools_hidden=bool(continues) or not all(tool.name for tool in tools),
            stream=body.get("stream") is True or request.path.endswith("-stream"),
            stateful=bool(continues),
            continues=continues,
            raw=body,
        )

    def read_message(self, item: Any, path: str) -> Message:
        message = as_object(item)
        role = _ROLES.get(as_text(message.get("role")), "user")
        return Message(path, role, _read_content(message.get("content"), f"{path}.content"), item)

    def read_reply(self, response: Response) -> Reply:
        if streams.is_aws_stream(response.body):
            chunks = (as_text(event.get("bytes")) for _, event in streams.read_aws_events(response.body))
            events = [as_object(jsontext.parse(media.decode_base64(chunk) or b"")) for chunk in chunks]
        else:
            events = streams.read_events(response.body)
        message = events[0] if events and "content" in events[0] else _assemble(events)
        return Reply(as_text(message.get("id")), _read_content(message.get("content"), "content"))

    def write_reply(self, exchange: Exchange, draft: Draft) -> Response:
        message = _write_message(exchange.prompt, draft)
        if not exchange.prompt.stream:
            return json_response(message)
        events = _write_events(message)
        if not exchange.request.path.endswith("/invoke-with-response-stream"):
            return streams.write_sse(events, name_key="type")
        return streams.write_aws_events(
            ("chunk", {"bytes": base64.b64encode(jsontext.dump(event)).decode()}) for event in events
        )

    def write_error(self, exchange: Exchange, status: int, message: str) -> Response:
        error = {"type": _ERROR_TYPES.get(status, "api_error"), "message": message}
        return json_response({"type": "error", "error": error}, status)

    def answer_side_request(self, request: Request) -> Response | None:
        if request.path.endswith(("/messages/count_tokens", "/count-tokens:rawPredict")):
            return json_response({"input_tokens": request.size // 4})
        return None


def _tool_kind(tool: dict[str, Any]) -> str:
    declared = as_text(tool.get("type"))
    return "function" if declared in ("", "custom") else declared


def _read_content(content: Any, path: str) -> list[Part]:
    if isinstance(content, str):
        return [Text(path, content)]
    if isinstance(content, list):
        return [_read_block(block, f"{path}[{index}]") for index, block in enumerate(content)]
    return [] if content is None else [Unknown(path, content)]


def _read_block(raw: Any, path: str) -> Part:
    block = as_object(raw)
    match block.get("type"):
        case "text":
            return Text(path, as_text(block.get("text")))
        case "tool_use":
            return ToolUse(path, as_text(block.get("id")), as_text(block.get("name")), block.get("input"), raw=raw)
        case "tool_result":
            return ToolResult(
                path,
                as_text(block.get("tool_use_id")),
                content=_read_content(block.get("content"), f"{path}.content"),
                is_error=block.get("is_error") is True or block.get("status") == "failed",
                can_flag=True,
                raw=raw,
            )
        case "image" | "document" if isinstance(block.get("source"), dict):
            return _read_media(block, path)
        case "thinking":
            return Reasoning(path, as_text(block.get("thinking")), as_text(block.get("signature")), raw=raw)
        case "redacted_thinking":
            return Reasoning(path, signature=as_text(block.get("data")), raw=raw)
    return Unknown(path, raw)


def _read_media(block: dict[str, Any], path: str) -> Part:
    source = block["source"]
    if source.get("type") == "text":
        return Text(f"{path}.source.data", as_text(source.get("data")))
    return Media(
        path,
        block["type"],
        as_text(source.get("media_type")),
        encoded=as_text(source.get("data")) if source.get("type") == "base64" else None,
        reference=as_text(source.get("url") or source.get("file_id")) or None,
        raw=block,
    )


def _assemble(events: list[streams.Event]) -> dict[str, Any]:
    """The message that a stream adds up to."""
    message: dict[str, Any] = {}
    blocks: dict[str, dict[str, Any]] = {}
    deltas: dict[tuple[str, str], list[str]] = {}
    for event in events:
        index = str(event.get("index"))
        match event.get("type"):
            case "message_start":
                message = as_object(event.get("message"))
            case "content_block_start":
                blocks[index] = as_object(event.get("content_block"))
            case "content_block_delta" if index in blocks:
                for field, piece in as_object(event.get("delta")).items():
                    if field in _DELTA_FIELDS:
                        deltas.setdefault((index, field), []).append(as_text(piece))
    for (index, field), pieces in deltas.items():
        text = "".join(pieces)
        if field != "partial_json":
            blocks[index][field] = as_text(blocks[index].get(field)) + text
        elif text:
            arguments = jsontext.parse(text)
            blocks[index]["input"] = text if arguments is None else arguments
    return {**message, "content": [*as_list(message.get("content")), *blocks.values()]}


def _write_message(prompt: Prompt, draft: Draft) -> dict[str, Any]:
    content: list[dict[str, Any]] = []
    if as_object(prompt.raw.get("thinking")).get("type") in ("enabled", "adaptive"):
        content.append({"type": "thinking", "thinking": "Scripted reasoning.", "signature": draft.token("think", 64)})
    for index, call in enumerate(draft.calls):
        call_id = f"toolu_01{draft.token(index, 22)}"
        content.append({"type": "tool_use", "id": call_id, "name": call.name, "input": call.arguments or {}})
    if not draft.calls:
        content.append({"type": "text", "text": draft.text})
    return {
        "id": f"msg_01{draft.token('message', 22)}",
        "type": "message",
        "role": "assistant",
        "model": prompt.model,
        "content": content,
        "stop_reason": "tool_use" if draft.calls else "end_turn",
        "stop_sequence": None,
        "usage": {"input_tokens": 1, "output_tokens": 1},
    }


def _write_events(message: dict[str, Any]) -> Iterator[streams.Event]:
    yield {"type": "message_start", "message": {**message, "content": [], "stop_reason": None}}
    for index, block in enumerate(message["content"]):
        if block["type"] == "tool_use":
            empty: dict[str, Any] = {"input": {}}
            pieces = streams.in_pieces(json.dumps(block["input"]))
            deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
        else:
            empty = {field: "" for field in _DELTA_FIELDS if field in block}
            deltas = [
                {"type": f"{field}_delta", field: piece}
                for field in empty
                # SDKs replace a signature with each delta, and append to anything else.
                for piece in ([block[field]] if field == "signature" else streams.in_pieces(block[field]))
            ]
        yield {"type": "content_block_start", "index": index, "content_block": {**block, **empty}}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": ending, "usage": {"output_tokens": 1}}
    yield {"type": "message_stop"}
