"""Cohere's Chat v2. Version 1 is another shape, and is left alone."""

import uuid
from collections.abc import Iterator
from typing import Any

from wiretest.conversation.exchange import Exchange, Prompt, Reply
from wiretest.conversation.http import Request, Response
from wiretest.conversation.jsontext import as_object, as_text
from wiretest.conversation.parts import Data, Part, Reasoning
from wiretest.wires import blocks, streams
from wiretest.wires.base import json_response
from wiretest.wires.chat_shape import ChatShapedWire
from wiretest.wires.drafts import SCRIPTED_ERROR, Draft, Stops
from wiretest.wires.hosts import provider_of

_STOPS = Stops("COMPLETE", "TOOL_CALL", "MAX_TOKENS", "ERROR")
_STREAM_ERROR = {"type": "message-end", "delta": {"finish_reason": "ERROR", "error": SCRIPTED_ERROR}}


class Cohere(ChatShapedWire):
    name = "cohere"
    last_event = rb'"finish_reason"\s*:\s*"'
    id_keys = frozenset({"id", "tool_call_id"})
    opaque_keys = frozenset({"citations", "thinking", "tool_plan"})
    payload_keys = frozenset({"arguments", "data"})

    def recognises(self, request: Request) -> bool:
        if request.method != "POST" or not request.path.endswith("/v2/chat"):
            return False
        return as_object(request.json).keys() >= {"model", "messages"}

    def read_block(self, block: dict[str, Any], path: str) -> Part | None:
        match block.get("type"):
            case "text":
                return blocks.read_text(block.get("text"), path)
            case "image_url":
                return blocks.read_media_url(as_object(block.get("image_url")).get("url"), "image", block, path)
            case "document" if "data" in as_object(block.get("document")):
                return Data(f"{path}.document.data", block["document"]["data"])
            case "thinking":
                return Reasoning(path, as_text(block.get("thinking")), raw=block)
        return None

    def read_reasoning(self, message: dict[str, Any], path: str) -> list[Part]:
        plan = as_text(message.get("tool_plan"))
        return [Reasoning(f"{path}.tool_plan", plan, raw=plan)] if plan else []

    def read_reply(self, response: Response) -> Reply:
        events = streams.read_events(response.body)
        first = events[0] if events else {}
        message = first["message"] if "message" in first else _assemble(events)
        return Reply(as_text(first.get("id")), self.read_model_turn(message, "message"))

    def error_in(self, event: streams.Event) -> Any:
        end = as_object(event.get("delta")) or event
        reason = end.get("finish_reason")
        return reason if reason in ("ERROR", "TIMEOUT") else super().error_in(end)

    def write_reply(self, exchange: Exchange, draft: Draft) -> Response:
        tokens = {"input_tokens": draft.input_tokens, "output_tokens": draft.output_tokens}
        reply = {
            "id": _reply_id(draft),
            "message": _write_message(exchange.prompt, draft),
            "finish_reason": draft.stop_among(_STOPS),
            "usage": {"billed_units": tokens, "tokens": tokens},
        }
        if not exchange.prompt.stream:
            return json_response(reply)
        sent = draft.sent(_write_events(reply), lambda event: event["type"].endswith("-delta"), _STREAM_ERROR)
        # A client that accepts only JSON, as LiteLLM does, expects the events as JSON lines.
        if exchange.request.headers.get("accept") == "application/json":
            return streams.write_json_lines(sent)
        return streams.write_sse(sent, name_key="type", done=not draft.breaks_off)

    def write_error(self, exchange: Exchange, status: int, message: str) -> Response:
        return json_response({"id": _reply_id(Draft(exchange.index)), "message": message}, status)

    def answer_side_request(self, request: Request) -> Response | None:
        if request.headers.get("x-fern-sdk-name") != "cohere" and provider_of(request) != "cohere":
            return None
        if request.method == "POST" and request.path.endswith("/v1/tokenize"):
            words = as_text(as_object(request.json).get("text")).split()
            return json_response({"tokens": list(range(len(words))), "token_strings": words})
        if request.method == "GET" and (asked := blocks.MODELS_PATH.search(request.path)):
            model = {"name": asked["model"] or "scripted", "endpoints": ["chat"], "context_length": 128000}
            return json_response(model if asked["model"] else {"models": [model]})
        return None


def _assemble(events: list[streams.Event]) -> dict[str, Any]:
    """The message that a stream adds up to."""
    plan: list[str] = []
    content: dict[str, dict[str, list[str]]] = {}
    calls: dict[str, tuple[dict[str, Any], list[str]]] = {}
    for event in events:
        index, delta = str(event.get("index")), as_object(as_object(event.get("delta")).get("message"))
        plan.append(as_text(delta.get("tool_plan")))
        for kind, piece in as_object(delta.get("content")).items():
            if kind in ("text", "thinking") and piece:
                content.setdefault(index, {}).setdefault(kind, []).append(as_text(piece))
        if call := as_object(delta.get("tool_calls")):
            calls.setdefault(index, (call, []))[1].append(as_text(as_object(call.get("function")).get("arguments")))
    return {
        "tool_plan": "".join(plan),
        "content": [{"type": kind, kind: "".join(pieces)} for one in content.values() for kind, pieces in one.items()],
        "tool_calls": [
            {**call, "function": {**as_object(call.get("function")), "arguments": "".join(pieces)}}
            for call, pieces in calls.values()
        ],
    }


def _reply_id(draft: Draft) -> str:
    return str(uuid.UUID(bytes=draft.token("message", 16).encode(), version=4))


def _write_message(prompt: Prompt, draft: Draft) -> dict[str, Any]:
    thinks = as_object(prompt.raw.get("thinking")).get("type") == "enabled"
    content = [{"type": "thinking", "thinking": blocks.SCRIPTED_REASONING}] if thinks else []
    if not draft.calls:
        return {"role": "assistant", "content": [*content, {"type": "text", "text": draft.text}]}
    calls = [
        {
            "id": f"{call.name}_{draft.token(index, 12).lower()}",
            "type": "function",
            "function": {"name": call.name, "arguments": blocks.arguments_text(call)},
        }
        for index, call in enumerate(draft.calls)
    ]
    # What the model says beside its calls is their plan, unless it thinks.
    said = [{"type": "text", "text": draft.text}] if draft.text else []
    reasoning = {"content": [*content, *said]} if thinks else {"tool_plan": draft.text or blocks.SCRIPTED_REASONING}
    return {"role": "assistant", **reasoning, "tool_calls": calls}


def _write_events(reply: dict[str, Any]) -> Iterator[streams.Event]:
    message = reply["message"]
    empty = {"role": "assistant", "content": [], "tool_plan": "", "tool_calls": [], "citations": []}
    yield {"id": reply["id"], "type": "message-start", "delta": {"message": empty}}
    for piece in streams.in_pieces(message.get("tool_plan", "")):
        yield {"type": "tool-plan-delta", "delta": {"message": {"tool_plan": piece}}}
    for index, block in enumerate(message.get("content", [])):
        kind = block["type"]
        deltas = [{kind: piece} for piece in streams.in_pieces(block[kind])]
        yield from _block_events("content", "content", index, {**block, kind: ""}, deltas)
    for index, call in enumerate(message.get("tool_calls", [])):
        opening = {**call, "function": {**call["function"], "arguments": ""}}
        pieces = [{"function": {"arguments": piece}} for piece in streams.in_pieces(call["function"]["arguments"])]
        yield from _block_events("tool-call", "tool_calls", index, opening, pieces)
    yield {"type": "message-end", "delta": {"finish_reason": reply["finish_reason"], "usage": reply["usage"]}}


def _block_events(name: str, key: str, index: int, opening: Any, deltas: list[Any]) -> Iterator[streams.Event]:
    yield {"type": f"{name}-start", "index": index, "delta": {"message": {key: opening}}}
    yield from ({"type": f"{name}-delta", "index": index, "delta": {"message": {key: delta}}} for delta in deltas)
    yield {"type": f"{name}-end", "index": index}
