"""Scripted Chat Completions replies, with the ids and the reasoning that each host would give."""

from typing import Any

from wiretest.conversation.exchange import Exchange
from wiretest.conversation.http import Response
from wiretest.conversation.jsontext import as_object
from wiretest.wires import blocks
from wiretest.wires.base import json_response
from wiretest.wires.drafts import Draft, Stops
from wiretest.wires.hosts import gemini_version
from wiretest.wires.openai_chat.chunks import write_stream
from wiretest.wires.openai_chat.mistral import is_for_mistral, is_from_mistrals_sdk
from wiretest.wires.openai_service import CREATED

_ID_STYLES = {"deepseek": ("call_00_", 24), "groq": ("", 9), "mistral": ("", 9), "ollama": ("call_", 8)}
_STOPS = Stops("stop", "tool_calls", "length", "content_filter")


def write_reply(exchange: Exchange, draft: Draft) -> Response:
    message = _write_message(exchange, draft)
    head = {"id": f"chatcmpl-{draft.token('message', 29)}", "created": CREATED, "model": exchange.prompt.model}
    head["system_fingerprint"] = "fp_scripted"
    stops = _STOPS._replace(calls="function_call") if "function_call" in message else _STOPS
    ending = {"finish_reason": draft.stop_among(stops)}
    if exchange.provider == "openrouter":
        head["provider"] = "Scripted"
        ending["native_finish_reason"] = ending["finish_reason"]
    usage = {
        "prompt_tokens": draft.input_tokens,
        "completion_tokens": draft.output_tokens,
        "total_tokens": draft.total_tokens,
    }
    if exchange.prompt.stream:
        return write_stream(exchange, draft, {**head, "object": "chat.completion.chunk"}, message, ending, usage)
    choice = {"index": 0, "message": message, "logprobs": None, **ending}
    return json_response({**head, "object": "chat.completion", "choices": [choice], "usage": usage})


def _write_message(exchange: Exchange, draft: Draft) -> dict[str, Any]:
    prompt = exchange.prompt
    message: dict[str, Any] = {"role": "assistant", "content": (draft.text or None) if draft.calls else draft.text}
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
        call_id = "" if "empty-id" in draft.quirks else prefix + draft.token(index, length)
        calls.append({"id": call_id, "type": kind, kind: payload})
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
