"""Scripted Responses replies, whole and as events."""

import re
from collections.abc import Iterator
from typing import Any

from wiretest.conversation.exchange import Prompt
from wiretest.conversation.http import Response
from wiretest.conversation.jsontext import as_list, as_object, as_text
from wiretest.wires import blocks, streams
from wiretest.wires.base import Draft, json_response
from wiretest.wires.openai_responses.items import SHAPES
from wiretest.wires.openai_responses.tools import Tools
from wiretest.wires.openai_service import CREATED

# gpt-5.1 to 5.4 reason only when asked to.
_REASONS_UNASKED = re.compile(r"\bo[134]\b|gpt-[5-9](?!\.[1-4]|[.\d]*-chat)|gpt-oss|codex")
_REASONS_SINCE_0_1 = re.compile(r"\bo[1-9]\d?\b|gpt-(?!35)(?:[6-9]|[1-9]\d|5\.\d\d)(?![.\d]*-chat)")
"""Any newer model counts as the newest. Azure spells 3.5 as `gpt-35`."""
_LATER_ID = "rs_scripted"
_STREAMED_PAYLOADS = {
    "function_call": ("arguments", "response.function_call_arguments"),
    "custom_tool_call": ("input", "response.custom_tool_call_input"),
}
_USAGE = {
    "input_tokens": 1,
    "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
    "output_tokens": 1,
    "output_tokens_details": {"reasoning_tokens": 0},
    "total_tokens": 2,
}


def write_reply(prompt: Prompt, draft: Draft) -> Response:
    body = prompt.raw
    output = [*_write_reasoning(prompt, draft), *_write_calls(prompt, draft)]
    if not draft.calls:
        text = {"type": "output_text", "text": draft.text, "annotations": [], "logprobs": []}
        message = {"id": f"msg_{draft.token('message', 48)}", "type": "message", "role": "assistant"}
        output.append({**message, "status": "completed", "content": [text]})
    conversation = body.get("conversation")
    response = {
        "id": f"resp_{draft.token('response', 48)}",
        "object": "response",
        "created_at": CREATED,
        "status": "completed",
        "model": prompt.model,
        "output": output,
        "error": None,
        "incomplete_details": None,
        "parallel_tool_calls": body.get("parallel_tool_calls") is not False,
        "previous_response_id": prompt.continues or None,
        "conversation": {"id": conversation} if isinstance(conversation, str) else conversation,
        "store": body.get("store") is not False,
        "text": {"format": {"type": "text"}},
        "tool_choice": body.get("tool_choice") or "auto",
        "tools": as_list(body.get("tools")),
        "usage": _USAGE,
    }
    if not prompt.stream:
        return json_response(response)
    events = ({**event, "sequence_number": number} for number, event in enumerate(_write_events(response)))
    return streams.write_sse(events, name_key="type")


def is_later_reasoning(item: Any) -> bool:
    """Whether the item refers to reasoning that 0.1 did not script. Its snapshots lack that, so all leave it out."""
    return as_text(as_object(item).get("id")).startswith(_LATER_ID)


def _write_reasoning(prompt: Prompt, draft: Draft) -> Iterator[dict[str, Any]]:
    effort = as_object(prompt.raw.get("reasoning")).get("effort")
    prefix = "rs_" if effort or _REASONS_UNASKED.search(prompt.model) else _LATER_ID
    if effort == "none" or (prefix == _LATER_ID and not _REASONS_SINCE_0_1.search(prompt.model)):
        return
    item: dict[str, Any] = {"id": prefix + draft.token("reasoning", 48), "type": "reasoning", "summary": []}
    if prompt.raw.get("store") is False or "reasoning.encrypted_content" in as_list(prompt.raw.get("include")):
        item["encrypted_content"] = f"gAAAAA{draft.token('encrypted', 58)}"
    yield item


def _write_calls(prompt: Prompt, draft: Draft) -> Iterator[dict[str, Any]]:
    offered = {tool.name: (tool.kind, namespace) for tool, namespace in Tools(prompt.raw).declared}
    for index, call in enumerate(draft.calls):
        kind, namespace = offered.get(call.name, ("function", ""))
        shape = SHAPES[kind]
        item: dict[str, Any] = {
            "id": f"{shape.id_prefix}_{draft.token(f'item {index}', 48)}",
            "type": shape.call_type,
            "status": "completed",
            "call_id": f"call_{draft.token(index, 24)}",
        }
        if shape.call_type in _STREAMED_PAYLOADS:
            item |= {"name": call.name, shape.payload_key: blocks.arguments_text(call)}
        else:
            item |= _built_in_fields(kind, blocks.arguments_value(call))
        yield {**item, "namespace": namespace} if namespace else item


def _built_in_fields(kind: str, arguments: Any) -> dict[str, Any]:
    key = SHAPES[kind].payload_key
    if kind == "computer" and not arguments:
        arguments = {"type": "screenshot"}  # The SDK's types have no empty action.
    spread = not key or (kind == "computer" and "actions" in as_object(arguments))
    fields = dict(as_object(arguments)) if spread else {key: arguments}
    if kind == "computer":
        fields["pending_safety_checks"] = []
    elif kind == "tool_search" or not key:
        fields["execution"] = "client"
    return fields


def _write_events(response: dict[str, Any]) -> Iterator[streams.Event]:
    started: dict[str, Any] = {**response, "status": "in_progress", "output": [], "usage": None}
    yield {"type": "response.created", "response": started}
    yield {"type": "response.in_progress", "response": started}
    for index, item in enumerate(response["output"]):
        at = {"item_id": item["id"], "output_index": index}
        opening, events = item, []
        if item["type"] == "message":
            opening = {**item, "status": "in_progress", "content": []}
            events = _text_events(item["content"][0], {**at, "content_index": 0})
        elif item["type"] in _STREAMED_PAYLOADS:
            key, prefix = _STREAMED_PAYLOADS[item["type"]]
            opening = {**item, "status": "in_progress", key: ""}
            events = [{"type": f"{prefix}.delta", **at, "delta": piece} for piece in streams.in_pieces(item[key])]
            events.append({"type": f"{prefix}.done", **at, "name": item["name"], key: item[key]})
        yield {"type": "response.output_item.added", "output_index": index, "item": opening}
        yield from events
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": "response.completed", "response": response}


def _text_events(part: dict[str, Any], at: dict[str, Any]) -> list[streams.Event]:
    pieces = streams.in_pieces(part["text"])
    return [
        {"type": "response.content_part.added", **at, "part": {**part, "text": ""}},
        *({"type": "response.output_text.delta", **at, "delta": piece, "logprobs": []} for piece in pieces),
        {"type": "response.output_text.done", **at, "text": part["text"], "logprobs": []},
        {"type": "response.content_part.done", **at, "part": part},
    ]
