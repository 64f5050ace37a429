"""Scripted Chat Completions replies, with the ids and the reasoning that each host would give."""

from collections.abc import Iterator
from typing import Any

from wiretest.conversation.exchange import Exchange
from wiretest.conversation.http import Response
from wiretest.conversation.jsontext import as_object
from wiretest.wires import blocks, streams
from wiretest.wires.base import Draft, json_response
from wiretest.wires.hosts import gemini_version
from wiretest.wires.openai_chat.mistral import is_for_mistral, is_from_mistrals_sdk
from wiretest.wires.openai_service import CREATED

_ID_STYLES = {"deepseek": ("call_00_", 24), "groq": ("", 9), "mistral": ("", 9), "ollama": ("call_", 8)}
_USAGE = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}


def write_reply(exchange: Exchange, draft: Draft) -> Response:
    message = _write_message(exchange, draft)
    head = {"id": f"chatcmpl-{draft.token('message', 29)}", "created": CREATED, "model": exchange.prompt.model}
    head["system_fingerprint"] = "fp_scripted"
    ending = {"finish_reason": next((key for key in ("tool_calls", "function_call") if key in message), "stop")}
    if exchange.provider == "openrouter":
        head["provider"] = "Scripted"
        ending["native_finish_reason"] = ending["finish_reason"]
    if not exchange.prompt.stream:
        choice = {"index": 0, "message": message, "logprobs": None, **ending}
        return json_response({**head, "object": "chat.completion", "choices": [choice], "usage": _USAGE})
    head["object"] = "chat.completion.chunk"
    chunks = [{**head, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in _deltas(message)]
    chunks.append({**head, "choices": [{"index": 0, "delta": {}, **ending}]})
    if as_object(exchange.prompt.raw.get("stream_options")).get("include_usage"):
        chunks.append({**head, "choices": [], "usage": _USAGE})
    elif exchange.provider in ("deepseek", "mistral", "openrouter"):
        chunks[-1]["usage"] = _USAGE
    return streams.write_sse(chunks, done=True)


def _write_message(exchange: Exchange, draft: Draft) -> dict[str, Any]:
    prompt = exchange.prompt
    message: dict[str, Any] = {"role": "assistant", "content": None if draft.calls else draft.text}
    if exchange.provider == "deepseek" and _deepseek_thinks(exchange):
        message["reasoning_content"] = blocks.SCRIPTED_REASONING
    calls = _write_calls(exchange, draft)
    if len(calls) == 1 and prompt.raw.get("functions") and not prompt.raw.get("tools"):
        message["function_call"] = calls[0]["function"]
    elif calls:
        message["tool_calls"] = calls
        if (gemini_version(prompt.model) or (0, 0)) >= (3, 0):
            _sign(message, exchange.provider, draft.token("signature", 64))
    return message


def _deepseek_thinks(exchange: Exchange) -> bool:
    default = "disabled" if exchange.prompt.model == "deepseek-chat" else "enabled"
    return bool(as_object(exchange.prompt.raw.get("thinking")).get("type", default) != "disabled")


def _write_calls(exchange: Exchange, draft: Draft) -> list[dict[str, Any]]:
    # Mistral's tokenizer refuses other ids wherever it runs.
    host = "mistral" if is_for_mistral(exchange) or is_from_mistrals_sdk(exchange) else exchange.provider
    prefix, length = _ID_STYLES.get(host, ("call_", 24))
    custom = {tool.name for tool in exchange.prompt.tools if tool.kind == "custom"}
    calls = []
    for index, call in enumerate(draft.calls):
        kind, key = ("custom", "input") if call.name in custom else ("function", "arguments")
        payload = {"name": call.name, key: blocks.arguments_text(call)}
        calls.append({"id": prefix + draft.token(index, length), "type": kind, kind: payload})
    return calls


def _sign(message: dict[str, Any], host: str, signature: str) -> None:
    """Sign the first call, as Gemini 3 does."""
    first = message["tool_calls"][0]
    if host in ("gemini", "vertex"):
        first["extra_content"] = {"google": {"thought_signature": signature}}
    elif host == "openrouter":
        message["reasoning_details"] = [
            {
                "type": "reasoning.encrypted",
                "data": signature,
                "id": first["id"],
                "format": "google-gemini-v1",
                "index": 0,
            }
        ]


def _deltas(message: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield {"role": "assistant", "content": message["content"] and ""}
    for key in ("reasoning_content", "content"):
        yield from ({key: piece} for piece in streams.in_pieces(message.get(key) or ""))
    if "reasoning_details" in message:
        yield {"reasoning_details": message["reasoning_details"]}
    if "function_call" in message:
        yield from ({"function_call": piece} for piece in _payload_pieces(message["function_call"]))
    for index, call in enumerate(message.get("tool_calls", [])):
        kind = call["type"]
        if len(call["id"]) == _ID_STYLES["mistral"][1]:
            # Hosts with these ids send each call whole, and their SDKs demand a name in every delta.
            yield {"tool_calls": [{"index": index, **call}]}
            continue
        opening, *pieces = _payload_pieces(call[kind])
        yield {"tool_calls": [{"index": index, **call, kind: opening}]}
        yield from ({"tool_calls": [{"index": index, kind: piece}]} for piece in pieces)


def _payload_pieces(payload: dict[str, str]) -> list[dict[str, str]]:
    key = "input" if "input" in payload else "arguments"
    return [{**payload, key: ""}, *({key: piece} for piece in streams.in_pieces(payload[key]))]
