"""Scripted generateContent replies, whole and in chunks."""

import base64
import hashlib
from dataclasses import replace
from typing import Any

from wiretest.conversation.exchange import Exchange, Prompt
from wiretest.conversation.http import Response
from wiretest.wires import streams
from wiretest.wires.base import json_response
from wiretest.wires.blocks import SCRIPTED_REASONING, arguments_value
from wiretest.wires.drafts import SCRIPTED_ERROR, Draft, Stops
from wiretest.wires.gemini.fields import field
from wiretest.wires.hosts import gemini_version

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


def write_reply(exchange: Exchange, draft: Draft) -> Response:
    prompt, parts = exchange.prompt, _write_parts(exchange, draft)
    if not prompt.stream:
        return json_response(_write_chunk(prompt, draft, parts, last=True))
    groups = _in_chunks(parts, draft.quirks) or [[]]
    is_whole = not draft.breaks_off
    chunks = [_write_chunk(prompt, draft, group, last=is_whole and group is groups[-1]) for group in groups]
    if draft.breaks_off == "error":
        chunks.append(_error(503, SCRIPTED_ERROR))
    if "alt=sse" in exchange.request.query:
        return streams.write_sse(chunks)
    array = json_response(chunks)
    return replace(array, body=array.body[:-1]) if draft.breaks_off in ("connection", "end") else array


def write_error(status: int, message: str) -> Response:
    return json_response(_error(status, message), status)


def write_signature(draft: Draft) -> str:
    """Make up a signature in the standard alphabet, as the server does, so that clients re-encode it."""
    return base64.b64encode(hashlib.sha512(draft.token("signature", 16).encode()).digest()).decode()


def _write_parts(exchange: Exchange, draft: Draft) -> list[dict[str, Any]]:
    prompt, path = exchange.prompt, exchange.request.path
    # An alias such as `gemini-flash-latest` stands for a current model.
    version = gemini_version(prompt.model) or (3, 0)
    thinking = field(prompt.raw, "generationConfig", "thinkingConfig")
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


def _error(status: int, message: str) -> dict[str, Any]:
    return {"error": {"code": status, "message": message, "status": _ERROR_STATUSES.get(status, "INTERNAL")}}
