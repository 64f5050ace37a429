"""Amazon Bedrock's Converse and ConverseStream. A block is an object whose one key says what it is."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from wiretest.conversation import jsontext
from wiretest.conversation.exchange import Exchange, Prompt, Reply
from wiretest.conversation.http import Request, Response
from wiretest.conversation.jsontext import as_list, as_object, as_text
from wiretest.conversation.parts import (
    Data,
    Media,
    Message,
    Part,
    Reasoning,
    Text,
    Tool,
    ToolResult,
    ToolUse,
    Unknown,
    unusual,
)
from wiretest.wires import blocks, streams
from wiretest.wires.base import Wire, json_response
from wiretest.wires.drafts import BYTES_PER_TOKEN, SCRIPTED_ERROR, Draft, Stops
from wiretest.wires.hosts import claude_thinks

# A model's ARN holds slashes once the path is decoded.
_PATH = re.compile(r"(?:^|/)model/(?P<model>.+)/(?P<action>converse|converse-stream|count-tokens)$")
_MEDIA_KINDS = ("image", "document", "video", "audio")
_OFFICE = "application/vnd.openxmlformats-officedocument"
# Any other format is read as it stands, so that `jpg`, which Bedrock refuses, stays visible as `image/jpg`.
_MEDIA_TYPES = {
    "audio/m4a": "audio/mp4",
    "audio/mka": "audio/x-matroska",
    "audio/mkv": "audio/x-matroska",
    "audio/mp3": "audio/mpeg",
    "audio/mpga": "audio/mpeg",
    "document/csv": "text/csv",
    "document/doc": "application/msword",
    "document/docx": f"{_OFFICE}.wordprocessingml.document",
    "document/html": "text/html",
    "document/md": "text/markdown",
    "document/pdf": "application/pdf",
    "document/txt": "text/plain",
    "document/xls": "application/vnd.ms-excel",
    "document/xlsx": f"{_OFFICE}.spreadsheetml.sheet",
    "video/flv": "video/x-flv",
    "video/mkv": "video/x-matroska",
    "video/mov": "video/quicktime",
    "video/mpg": "video/mpeg",
    "video/three_gp": "video/3gpp",
    "video/wmv": "video/x-ms-wmv",
}
_ERROR_TYPES = {
    400: "ValidationException",
    401: "UnrecognizedClientException",
    403: "AccessDeniedException",
    404: "ResourceNotFoundException",
    408: "ModelTimeoutException",
    424: "ModelErrorException",
    429: "ThrottlingException",
    503: "ServiceUnavailableException",
}
_STOPS = Stops("end_turn", "tool_use", "max_tokens", "content_filtered")
STREAM_ERROR = ("modelStreamErrorException", {"message": SCRIPTED_ERROR})


class BedrockConverse(Wire):
    name = "bedrock-converse"
    last_event = rb'"stopReason"'
    arguments_as_text = "streamed"
    how_to_flag = 'set `status: "error"` on the toolResult'
    id_keys = frozenset({"toolUseId"})
    opaque_keys = frozenset({"reasoningContent"})
    incidental_keys = frozenset({"cachePoint"})
    payload_keys = frozenset({"input", "json"})

    def recognises(self, request: Request) -> bool:
        return (
            request.method == "POST"
            and request.path.endswith(("/converse", "/converse-stream"))
            and bool(_PATH.search(request.path))
            and isinstance(request.json, dict)
        )

    def read_request(self, request: Request, earlier: Sequence[Exchange]) -> Prompt:
        body = request.json
        model = found["model"] if (found := _PATH.search(request.path)) else ""
        messages = self.read_history(as_list(body.get("messages")), earlier)
        return Prompt(
            model=model,
            messages=messages,
            tools=list(_read_tools(body)),
            # A managed prompt stands in for the model, and holds the tools.
            tools_hidden=":prompt/" in model,
            stream=request.path.endswith("-stream"),
            raw=body,
            switched=dict(_switches(messages)),
        )

    def read_message(self, item: Any, path: str) -> Message:
        message = as_object(item)
        role = blocks.read_role(message)
        content = _blocks_in(message.get("content"), f"{path}.content")
        calls = (as_object(as_object(raw).get("toolUse")) for _, raw in content)
        served = {as_text(call.get("toolUseId")) for call in calls if call.get("type") == "server_tool_use"}
        return Message(path, role, [part for at, raw in content for part in _read_block(raw, at, served)], item)

    def read_reply(self, response: Response) -> Reply:
        if streams.is_aws_stream(response.body):
            message = {"content": _assemble(streams.read_aws_events(response.body))}
        else:
            output = as_object(jsontext.parse(response.body)).get("output")
            message = as_object(as_object(output).get("message"))
        return Reply(parts=self.read_message(message, "output.message").parts)

    def write_reply(self, exchange: Exchange, draft: Draft) -> Response:
        content = _write_content(exchange.prompt, draft, self.forces_call(exchange.prompt))
        usage = {"inputTokens": draft.input_tokens, "outputTokens": draft.output_tokens}
        costs = {"usage": {**usage, "totalTokens": draft.total_tokens}, "metrics": {"latencyMs": 1}}
        ending = {"stopReason": draft.stop_among(_STOPS)}
        if exchange.prompt.stream:
            events = [*_write_blocks(content, draft), ("messageStop", ending), ("metadata", costs)]
            events = draft.sent(events, lambda event: event[0] == "contentBlockDelta", STREAM_ERROR)
            padding = {"p": "abcdefgh"} if "padding" in draft.quirks else {}
            response = streams.write_aws_events((kind, event | padding) for kind, event in events)
        else:
            response = json_response(
                {"output": {"message": {"role": "assistant", "content": content}}, **ending, **costs}
            )
        response.headers["x-amzn-requestid"] = draft.token("request", 32).lower()
        return response

    def write_error(self, exchange: Exchange, status: int, message: str) -> Response:
        return write_bedrock_error(status, message)

    def forces_call(self, prompt: Prompt) -> bool:
        return bool(as_object(as_object(prompt.raw.get("toolConfig")).get("toolChoice")).keys() & {"any", "tool"})

    def answer_schema(self, prompt: Prompt) -> Any:
        match prompt.raw:
            case {"outputConfig": {"textFormat": {"structure": {"jsonSchema": {"schema": str(schema)}}}}}:
                return jsontext.parse(schema)
        return None

    def refuses_flag(self, model: str) -> bool:
        return "writer." in model

    def answer_side_request(self, request: Request) -> Response | None:
        if (found := _PATH.search(request.path)) and found["action"] == "count-tokens":
            return json_response({"inputTokens": request.size // BYTES_PER_TOKEN})
        return None


def write_bedrock_error(status: int, message: str) -> Response:
    response = json_response({"message": message}, status)
    # AWS SDKs choose the exception's class by this header.
    fallback = "ValidationException" if status < 500 else "InternalServerException"
    response.headers["x-amzn-errortype"] = _ERROR_TYPES.get(status, fallback)
    return response


def _read_tools(body: dict[str, Any]) -> Iterator[Tool]:
    for path, tool in _tools_under(body, "toolConfig"):
        if spec := as_object(tool.get("toolSpec")):
            schema = as_object(spec.get("inputSchema")).get("json")
            yield Tool(f"{path}.toolSpec", as_text(spec.get("name")), schema)
    # Claude's typed tools, such as computer use, are declared in Anthropic's own shape.
    for path, tool in _tools_under(body, "additionalModelRequestFields"):
        if name := as_text(tool.get("name")):
            yield Tool(path, name, tool.get("input_schema"), as_text(tool.get("type")) or "function")


def _tools_under(body: dict[str, Any], key: str) -> Iterator[tuple[str, dict[str, Any]]]:
    return blocks.each_object(as_object(body.get(key)).get("tools"), f"{key}.tools")


def _switches(messages: list[Message]) -> Iterator[tuple[str, bool]]:
    """The declared tools that system messages turn on or off."""
    for part in (part for message in unusual(messages) if message.role == "system" for part in message.parts):
        match part:
            case Unknown(raw={"toolAddition": {"tool": {"name": str(name)}}}):
                yield name, True
            case Unknown(raw={"toolRemoval": {"tool": {"name": str(name)}}}):
                yield name, False


def _blocks_in(content: Any, path: str) -> list[tuple[str, Any]]:
    if isinstance(content, list):
        return [(f"{path}[{index}]", block) for index, block in enumerate(content)]
    return [] if content is None else [(path, content)]


def _read_block(raw: Any, path: str, served: set[str]) -> list[Part]:
    """Read one block. `served` holds the ids of the message's calls that Bedrock runs itself."""
    match raw:
        case {"toolUse": dict(block)} | {"toolResult": dict(block)} if as_text(block.get("toolUseId")) in served:
            return [Unknown(path, raw)]
        case {"toolUse": dict(call)}:
            call_id, name = as_text(call.get("toolUseId")), as_text(call.get("name"))
            return [ToolUse(path, call_id, name, call.get("input"), raw=raw)]
        case {"toolResult": dict(result)}:
            content = _read_contents(result.get("content"), f"{path}.toolResult.content")
            call_id, is_error = as_text(result.get("toolUseId")), result.get("status") == "error"
            return [ToolResult(path, call_id, content=content, is_error=is_error, can_flag=True, raw=raw)]
        case {"reasoningContent": dict(reasoning)}:
            written = as_object(reasoning.get("reasoningText"))
            signature = as_text(written.get("signature") or reasoning.get("redactedContent"))
            return [Reasoning(path, as_text(written.get("text")), signature, raw=raw)]
    return _read_content(raw, path)


def _read_contents(content: Any, path: str) -> list[Part]:
    if not isinstance(content, list):
        return [] if content is None else [Unknown(path, content)]
    return [part for at, raw in _blocks_in(content, path) for part in _read_content(raw, at)]


def _read_content(raw: Any, path: str) -> list[Part]:
    match raw:
        case {"text": str(text)}:
            return [Text(path, text)]
        case {"json": value}:
            return [Data(f"{path}.json", value)]
        case {"guardContent": {"text": {"text": str(text)}}}:
            return [Text(f"{path}.guardContent.text", text)]
        case {"guardContent": {"image": _} as guarded}:
            return [_read_media(guarded, f"{path}.guardContent")]
        case {"document": {"source": {"text": str(text)}}}:
            return [Text(f"{path}.document.source", text)]
        case {"document": {"source": {"content": [_, *_] as passages}}}:
            return _read_passages(passages, f"{path}.document.source.content")
        case {"searchResult": {"content": [_, *_] as passages}}:
            return _read_passages(passages, f"{path}.searchResult.content")
        case {"citationsContent": {"content": [_, *_] as passages}}:
            return _read_passages(passages, f"{path}.citationsContent.content")
    return [_read_media(raw, path)]


def _read_passages(passages: list[Any], path: str) -> list[Part]:
    return [Text(at, as_text(passage.get("text"))) for at, passage in blocks.each_object(passages, path)]


def _read_media(raw: Any, path: str) -> Part:
    for kind in _MEDIA_KINDS:
        block = as_object(as_object(raw).get(kind))
        declared = f"{kind}/{block['format']}" if as_text(block.get("format")) else ""
        media_type, name = _MEDIA_TYPES.get(declared, declared), as_text(block.get("name"))
        # Only a document can leave its format out.
        match block.get("source") if declared or kind == "document" else None:
            case {"bytes": str(encoded)}:
                return Media(path, kind, media_type, encoded=encoded, name=name, raw=raw)
            case {"s3Location": {"uri": str(uri)}}:
                return Media(path, kind, media_type, reference=uri, name=name, raw=raw)
    return Unknown(path, raw)


def _assemble(events: list[tuple[str, streams.Event]]) -> list[dict[str, Any]]:
    """The blocks that a stream adds up to. Only some kinds have a start event."""
    started: dict[str, tuple[dict[str, Any], list[dict[str, Any]]]] = {}
    for event_type, event in events:
        index = str(event.get("contentBlockIndex"))
        if event_type == "contentBlockStart":
            started[index] = as_object(event.get("start")), []
        elif event_type == "contentBlockDelta":
            started.setdefault(index, ({}, []))[1].append(as_object(event.get("delta")))
    return [block for start, deltas in started.values() for block in _finish_block(start, deltas)]


def _finish_block(start: dict[str, Any], deltas: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    def joined(kind: str, field: str) -> str:
        return "".join(as_text(as_object(delta.get(kind)).get(field)) for delta in deltas)

    if redacted := joined("reasoningContent", "redactedContent"):
        yield {"reasoningContent": {"redactedContent": redacted}}
    elif any("reasoningContent" in delta for delta in deltas):
        written = {field: joined("reasoningContent", field) for field in ("text", "signature")}
        yield {"reasoningContent": {"reasoningText": written}}
    if text := "".join(as_text(delta.get("text")) for delta in deltas):
        yield {"text": text}
    if "toolUse" in start:
        yield {"toolUse": {**as_object(start["toolUse"]), "input": blocks.decode_arguments(joined("toolUse", "input"))}}
    elif start:
        yield start


def _write_content(prompt: Prompt, draft: Draft, is_forced: bool) -> list[dict[str, Any]]:
    content: list[dict[str, Any]] = []
    options = as_object(prompt.raw.get("additionalModelRequestFields"))
    # Bedrock takes Claude's setting under either name.
    setting = options.get("thinking") or options.get("reasoning_config")
    if claude_thinks(prompt.model, setting, chooses_calls=bool(draft.calls) and not is_forced):
        written = {"text": blocks.SCRIPTED_REASONING, "signature": draft.token("think", 64)}
        content.append({"reasoningContent": {"reasoningText": written}})
    for index, part in draft.numbered:
        if isinstance(part, str):
            content.append({"text": part})
        else:
            call_id = f"tooluse_{draft.token(index, 22)}"
            content.append(
                {"toolUse": {"toolUseId": call_id, "name": part.name, "input": blocks.arguments_so_far(part)}}
            )
    return content


def _write_blocks(content: list[dict[str, Any]], draft: Draft) -> Iterator[tuple[str, streams.Event]]:
    arguments = map(blocks.arguments_streamed, draft.calls)
    yield "messageStart", {"role": "assistant"}
    for index, block in enumerate(content):
        place = {"contentBlockIndex": index}
        deltas: list[dict[str, Any]]
        if call := block.get("toolUse"):
            opening = {"toolUseId": call["toolUseId"], "name": call["name"]}
            yield "contentBlockStart", {**place, "start": {"toolUse": opening}}
            deltas = [{"toolUse": {"input": piece}} for piece in draft.argument_pieces(next(arguments))]
        elif reasoning := block.get("reasoningContent"):
            written = reasoning["reasoningText"]
            deltas = [{"reasoningContent": {"text": piece}} for piece in streams.in_pieces(written["text"])]
            deltas.append({"reasoningContent": {"signature": written["signature"]}})
        else:
            deltas = [{"text": piece} for piece in streams.in_pieces(block["text"])]
        yield from (("contentBlockDelta", {**place, "delta": delta}) for delta in deltas)
        yield "contentBlockStop", place
