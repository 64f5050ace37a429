"""Scripted Responses replies, whole and as events."""

import re
from collections.abc import Iterator
from typing import Any

from wiretest.conversation.exchange import Prompt
from wiretest.conversation.http import Response
from wiretest.conversation.jsontext import as_list, as_object, as_text
from wiretest.wires import blocks, streams
from wiretest.wires.base import json_response
from wiretest.wires.drafts import BYTES_PER_TOKEN, SCRIPTED_ERROR, Draft, Stops
from wiretest.wires.openai_responses.items import SHAPES
from wiretest.wires.openai_responses.tools import Tools
from wiretest.wires.openai_service import CREATED

# gpt-5.1 to 5.4 reason only when asked to.
_REASONS_UNASKED = re.compile(r"\bo[134]\b|gpt-[5-9](?!\.[1-4]|[.\d]*-chat)|gpt-oss|codex")
_REASONS_SINCE_0_1 = re.compile(r"\bo[1-9]\d?\b|gpt-(?!35)(?:[6-9]|[1-9]\d|5\.\d\d|daybreak|rosalind)(?![.\d]*-chat)")
"""Any newer model counts as the newest. Azure spells 3.5 as `gpt-35`."""
_LATER_ID = "rs_scripted"
_STREAMED_PAYLOADS = {
    "function_call": ("arguments", "response.function_call_arguments"),
    "custom_tool_call": ("input", "response.custom_tool_call_input"),
}
_STOPS = Stops("", "", "max_output_tokens", "content_filter")
_ERROR = {"code": "server_error", "message": SCRIPTED_ERROR}


def write_reply(prompt: Prompt, draft: Draft) -> Response:
    body, unfinished = prompt.raw, draft.stop_among(_STOPS)
    output = [] if body.get("generate") is False else [*_write_reasoning(prompt, draft), *_write_items(prompt, draft)]
    if unfinished and draft.parts:
        output[-1]["status"] = "incomplete"
    conversation = body.get("conversation")
    response = {
        "id": f"resp_{draft.token('response', 48)}",
        "object": "response",
        "created_at": CREATED,
        "status": "incomplete" if unfinished else "completed",
        "model": prompt.model,
        "output": output,
        "error": None,
        "incomplete_details": {"reason": unfinished} if unfinished else None,
        "parallel_tool_calls": body.get("parallel_tool_calls") is not False,
        "previous_response_id": prompt.continues or None,
        "conversation": {"id": conversation} if isinstance(conversation, str) else conversation,
        "store": body.get("store") is not False,
        "text": {"format": {"type": "text"}},
        "tool_choice": body.get("tool_choice") or "auto",
        "tools": as_list(body.get("tools")),
        "usage": _write_usage(draft),
    }
    if body.get("background"):
        response["background"] = True
    if not prompt.stream:
        return json_response(response)
    failed = {**response, "status": "failed", "output": [], "error": _ERROR, "usage": None}
    events = draft.sent(
        _write_events(response, draft),
        lambda event: event["type"].endswith((".delta", ".added")),
        {"type": "error", **_ERROR, "param": None},
        {"type": "response.failed", "response": failed},
    )
    numbered = ({**event, "sequence_number": number} for number, event in enumerate(events))
    if "no-event-names" in draft.quirks:
        return streams.write_sse(numbered, done=not draft.breaks_off)
    return streams.write_sse(numbered, name_key="type")


def write_compaction(body: dict[str, Any], size: int) -> Response:
    """Answer `/responses/compact`: the user's messages stay, and one opaque item stands for the rest."""
    draft, given = Draft(size, input_tokens=size // BYTES_PER_TOKEN), body.get("input")
    items = [{"role": "user", "content": given}] if isinstance(given, str) else map(as_object, as_list(given))
    output = [
        {
            "id": f"msg_{draft.token(index, 48)}",
            "type": "message",
            "status": "completed",
            "role": "user",
            "content": [{"type": "input_text", "text": content}] if isinstance(content, str) else content,
        }
        for index, content in enumerate(item.get("content") for item in items if item.get("role") == "user")
    ]
    summary = {"type": "compaction", "encrypted_content": f"gAAAAA{draft.token('encrypted', 58)}"}
    output.append({"id": f"cmp_{draft.token('summary', 48)}", **summary})
    head = {"id": f"resp_{draft.token('compaction', 48)}", "object": "response.compaction", "created_at": CREATED}
    return json_response({**head, "output": output, "usage": _write_usage(draft)})


def _write_usage(draft: Draft) -> dict[str, Any]:
    return {
        "input_tokens": draft.input_tokens,
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens": draft.output_tokens,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": draft.total_tokens,
    }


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


def _write_items(prompt: Prompt, draft: Draft) -> Iterator[dict[str, Any]]:
    offered = {tool.name: (tool.kind, namespace) for tool, namespace in Tools(prompt.raw, prompt.messages).declared}
    for index, call in draft.numbered:
        if isinstance(call, str):
            text = {"type": "output_text", "text": call, "annotations": [], "logprobs": []}
            message = {"id": f"msg_{draft.token(f'message {index}', 48)}", "type": "message", "role": "assistant"}
            yield {**message, "status": "completed", "content": [text]}
            continue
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
            item |= _built_in_fields(kind, blocks.arguments_so_far(call))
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


def _write_events(response: dict[str, Any], draft: Draft) -> Iterator[streams.Event]:
    quirks = draft.quirks
    started: dict[str, Any] = {**response, "status": "in_progress", "output": [], "usage": None}
    started["incomplete_details"] = None
    yield {"type": "response.created", "response": started}
    yield {"type": "response.in_progress", "response": started}
    runs = [_item_events(item, index, draft) for index, item in enumerate(response["output"])]
    calls = [run for run in runs if "interleaved" in quirks and "call_id" in run[0]["item"]]
    for run in runs:
        if "keepalive" in quirks:
            yield {"type": "keepalive"}
        if run not in calls:
            yield from run
        elif run is calls[0]:
            yield from streams.taking_turns(calls)
    yield {
        "type": f"response.{response['status']}",
        "response": {**response, "output": []} if "empty-output" in quirks else response,
    }


def _item_events(item: dict[str, Any], index: int, draft: Draft) -> list[streams.Event]:
    at = {"item_id": item["id"], "output_index": index}
    opening, events = item, []
    if item["type"] == "message":
        opening = {**item, "status": "in_progress", "content": []}
        events = _text_events(item["content"][0], {**at, "content_index": 0})
    elif item["type"] in _STREAMED_PAYLOADS:
        key, prefix = _STREAMED_PAYLOADS[item["type"]]
        opening = {**item, "status": "in_progress", key: ""}
        pieces = draft.argument_pieces(item[key])
        events = [{"type": f"{prefix}.delta", **at, "delta": piece} for piece in pieces]
        events.append({"type": f"{prefix}.done", **at, "name": item["name"], key: item[key]})
    if "changing-ids" in draft.quirks:
        opening = {**opening, "id": f"{item['id']}a"}
        events = [{**event, "item_id": f"{item['id']}{number}"} for number, event in enumerate(events)]
    added = {"type": "response.output_item.added", "output_index": index, "item": opening}
    return [added, *events, {"type": "response.output_item.done", "output_index": index, "item": item}]


def _text_events(part: dict[str, Any], at: dict[str, Any]) -> list[streams.Event]:
    pieces = streams.in_pieces(part["text"])
    return [
        {"type": "response.content_part.added", **at, "part": {**part, "text": ""}},
        *({"type": "response.output_text.delta", **at, "delta": piece, "logprobs": []} for piece in pieces),
        {"type": "response.output_text.done", **at, "text": part["text"], "logprobs": []},
        {"type": "response.content_part.done", **at, "part": part},
    ]
