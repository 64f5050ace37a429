"""Scripted Messages replies, whole and as events."""

import base64
from collections.abc import Iterator
from typing import Any

from wiretest.conversation import jsontext
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.http import Response
from wiretest.wires import blocks, streams
from wiretest.wires.anthropic.tools import read_tools, toolset_family
from wiretest.wires.base import json_response
from wiretest.wires.bedrock_converse import STREAM_ERROR
from wiretest.wires.drafts import SCRIPTED_ERROR, Draft, Stops
from wiretest.wires.hosts import claude_thinks

_ID_MARKS = {"bedrock": "bdrk_", "vertex": "vrtx_"}
_STOPS = Stops("end_turn", "tool_use", "max_tokens", "refusal")
_ERROR = {"type": "error", "error": {"type": "overloaded_error", "message": SCRIPTED_ERROR}}


def write_reply(exchange: Exchange, draft: Draft, *, is_forced: bool) -> Response:
    message = _write_message(exchange, draft, is_forced)
    if not exchange.prompt.stream:
        return json_response(message)
    events = draft.sent(_write_events(message, draft), lambda event: event["type"] == "content_block_delta", _ERROR)
    if not exchange.request.path.endswith("/invoke-with-response-stream"):
        return streams.write_sse(events, name_key="type")
    return streams.write_aws_events(
        STREAM_ERROR if event is _ERROR else ("chunk", {"bytes": base64.b64encode(jsontext.dump(event)).decode()})
        for event in events
    )


def _write_message(exchange: Exchange, draft: Draft, is_forced: bool) -> dict[str, Any]:
    prompt, mark = exchange.prompt, _ID_MARKS.get(exchange.provider, "")
    content: list[dict[str, Any]] = []
    if claude_thinks(prompt.model, prompt.raw.get("thinking"), chooses_calls=bool(draft.calls) and not is_forced):
        content.append(
            {"type": "thinking", "thinking": blocks.SCRIPTED_REASONING, "signature": draft.token("think", 64)}
        )
    for index, part in draft.numbered:
        if isinstance(part, str):
            content.append({"type": "text", "text": part})
            continue
        use = {"type": "tool_use", "id": f"toolu_{mark}01{draft.token(index, 22)}", "name": part.name}
        toolset = _toolset_for(part.name, exchange)
        content.append(
            {**use, "input": blocks.arguments_so_far(part), **({"toolset_name": toolset} if toolset else {})}
        )
    stop_reason = draft.stop_among(_STOPS)
    if prompt.raw.get("compaction") and draft.text and not draft.calls:
        content = [{"type": "compaction", "content": draft.text, "signature": draft.token("summary", 64)}]
        stop_reason = "compaction"
    return {
        "id": f"msg_{mark}01{draft.token('message', 22)}",
        "type": "message",
        "role": "assistant",
        "model": prompt.model,
        "content": content,
        "stop_reason": stop_reason,
        "stop_sequence": None,
        "usage": {"input_tokens": draft.input_tokens, "output_tokens": draft.output_tokens},
    }


def _toolset_for(name: str, exchange: Exchange) -> str:
    """The toolset that a scripted call belongs to: the first, if no tool has its name."""
    tools = read_tools(_declaring_tools(exchange).prompt.raw)[0]
    if any(tool.name == name for tool in [*tools, *exchange.prompt.tools]):
        return ""
    return next(filter(None, map(toolset_family, tools)), "")


def _declaring_tools(exchange: Exchange) -> Exchange:
    """The last request of the thread that declared tools, which the server keeps."""
    while "tools" not in exchange.prompt.raw and exchange.steps and (source := exchange.steps[0].source):
        exchange = source
    return exchange


def _write_events(message: dict[str, Any], draft: Draft) -> Iterator[streams.Event]:
    started: dict[str, Any] = {"content": [], "stop_reason": None, "usage": {**message["usage"], "output_tokens": 1}}
    yield {"type": "message_start", "message": {**message, **started}}
    arguments = map(blocks.arguments_streamed, draft.calls)
    for index, block in enumerate(message["content"]):
        empty, deltas = _in_deltas(block, next(arguments) if block["type"] == "tool_use" else "", draft)
        yield {"type": "content_block_start", "index": index, "content_block": {**block, **empty}}
        if "keepalive" in draft.quirks:
            yield {"type": "ping"}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": ending, "usage": {"output_tokens": draft.output_tokens}}
    yield {"type": "message_stop"}


def _in_deltas(block: dict[str, Any], arguments: str, draft: Draft) -> tuple[dict[str, Any], list[dict[str, str]]]:
    """The fields that a block opens with, and the deltas that fill them."""
    if block["type"] == "compaction":
        return {"content": None}, [{"type": "compaction_delta", "content": block["content"]}]
    if block["type"] == "tool_use":
        if "call-in-start" in draft.quirks:
            return {}, []
        pieces = draft.argument_pieces(arguments)
        return {"input": {}}, [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
    empty: dict[str, Any] = {field: "" for field in ("text", "thinking", "signature") if field in block}
    return empty, [
        {"type": f"{field}_delta", field: piece}
        for field in empty
        # SDKs replace a signature with each delta, and append to anything else.
        for piece in ([block[field]] if field == "signature" else streams.in_pieces(block[field]))
    ]
