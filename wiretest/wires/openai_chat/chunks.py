"""A scripted Chat Completions message as a stream, in OpenAI's way or with other hosts' quirks."""

from collections.abc import Iterator
from typing import Any

from wiretest.conversation.exchange import Exchange
from wiretest.conversation.http import Response
from wiretest.conversation.jsontext import as_object
from wiretest.wires import streams
from wiretest.wires.drafts import SCRIPTED_ERROR, Draft
from wiretest.wires.streams import Event

_SHORT_ID = 9
"""Hosts with such ids send each call whole, and their SDKs demand a name in every delta."""
_WHOLE = {"no-index", "index-zero", "calls-together"}
"""The hosts with these quirks send each call whole too."""
_IN_PIECES = {"interleaved", "repeated-id", "blank-repeats", "new-ids", "split-name", "late-name"}
_IN_PIECES |= {"early-arguments", "no-first-arguments"}


def write_stream(
    exchange: Exchange, draft: Draft, head: dict[str, Any], message: Event, ending: dict[str, str], usage: Event
) -> Response:
    def chunk(delta: Event, **fields: Any) -> Event:
        delta = {"tool_calls": None, **delta} if "null-calls" in quirks else delta
        return {**head, "choices": [{"index": 0, "delta": delta, "finish_reason": None, **fields}]}

    quirks = draft.quirks
    chunks = [{**head, "choices": []}] if "empty-choices" in quirks else []
    chunks += map(chunk, _deltas(message, quirks))
    if draft.breaks_off == "error":
        error = {"message": SCRIPTED_ERROR, "type": "server_error", "param": None, "code": None}
        beside = chunk({"content": ""}, finish_reason="error") if exchange.provider == "openrouter" else {}
        chunks.append({**beside, "error": error | ({"code": 502} if beside else {})})
    if draft.breaks_off:
        return streams.write_sse(chunks)
    if "finish-with-call" in quirks:
        chunks[-1]["choices"][0] |= ending
    elif "no-finish" not in quirks:
        chunks.append(chunk({}, **ending))
    if "finish-twice" in quirks:
        chunks.append(chunk({}, **ending))
    if "empty-choices" in quirks or as_object(exchange.prompt.raw.get("stream_options")).get("include_usage"):
        chunks.append({**head, "choices": [], "usage": usage})
    elif exchange.provider in ("deepseek", "mistral", "openrouter"):
        chunks[-1]["usage"] = usage
    return streams.write_sse(chunks, done="no-done" not in quirks)


def _deltas(message: Event, quirks: frozenset[str]) -> Iterator[Event]:
    yield {"role": "assistant", "content": message["content"] and ""}
    for key in ("reasoning_content", "content"):
        yield from ({key: piece} for piece in streams.in_pieces(message.get(key) or ""))
    if "reasoning_details" in message:
        yield {"reasoning_details": message["reasoning_details"]}
    if legacy := message.get("function_call"):
        pieces = _call_deltas({"id": "", "type": "function", "function": legacy}, quirks)
        yield from ({"function_call": piece["function"]} for piece in pieces)
    runs = [
        [_index(index, quirks) | piece for piece in _call_deltas(call, quirks)]
        for index, call in enumerate(message.get("tool_calls", []))
    ]
    pieces = streams.taking_turns(runs) if "interleaved" in quirks else [piece for run in runs for piece in run]
    if pieces and "calls-together" in quirks:
        yield {"tool_calls": [{key: value for key, value in piece.items() if key != "type"} for piece in pieces]}
    else:
        yield from ({"tool_calls": [piece]} for piece in pieces)


def _index(index: int, quirks: frozenset[str]) -> Event:
    return {} if "no-index" in quirks else {"index": 0 if "index-zero" in quirks else index}


def _call_deltas(call: Event, quirks: frozenset[str]) -> list[Event]:
    if "whole-call" in quirks or ((len(call["id"]) == _SHORT_ID or quirks & _WHOLE) and not quirks & _IN_PIECES):
        return [call]
    kind = call["type"]
    key = "input" if kind == "custom" else "arguments"
    name, pieces = call[kind]["name"], streams.in_pieces(call[kind][key])
    opening = {"name": name}
    if pieces and quirks & {"early-arguments", "new-ids"}:
        opening[key] = pieces.pop(0)
    elif "no-first-arguments" not in quirks:
        opening[key] = ""
    deltas = [{**call, kind: opening}]
    if quirks & {"split-name", "late-name"}:
        known = len(name) // 2 if "split-name" in quirks else 0
        deltas = [{**call, kind: {"name": name[:known]} if known else {}}, {kind: {**opening, "name": name[known:]}}]
    for number, piece in enumerate(pieces):
        if quirks & {"repeated-id", "new-ids"}:
            call_id = f"{call['id']}{number}" if "new-ids" in quirks else call["id"]
            deltas.append({"id": call_id, "type": kind, kind: {"name": name, key: piece}})
        elif "blank-repeats" in quirks:
            deltas.append({"id": "", kind: {"name": "", key: piece}})
        else:
            deltas.append({kind: {key: piece}})
    return deltas
