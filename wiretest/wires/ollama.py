"""Ollama's own chat endpoint. What it serves under `/v1` is read by the wires that it imitates."""

from collections.abc import Sequence
from typing import Any

from wiretest.conversation.exchange import Exchange, Prompt, Reply
from wiretest.conversation.http import Request, Response
from wiretest.conversation.jsontext import as_list, as_object, as_text
from wiretest.conversation.parts import Media, Part, Reasoning, Text, ToolUse, Unknown
from wiretest.wires import blocks, streams
from wiretest.wires.base import json_response
from wiretest.wires.chat_shape import ChatShapedWire
from wiretest.wires.drafts import SCRIPTED_ERROR, Draft, Stops
from wiretest.wires.hosts import provider_of

_CREATED = "2026-01-01T00:00:00Z"
_DURATIONS = dict.fromkeys(("total_duration", "load_duration", "prompt_eval_duration", "eval_duration"), 1)
_STOPS = Stops("stop", "stop", "length", "stop")
_LOADED = {"done": True, "done_reason": "load"}
_DETAILS = {"format": "gguf", "family": "scripted", "families": ["scripted"], "parameter_size": "8B"}
_SHOWN = {
    # LiteLLM looks for this word in the template before it offers tools natively.
    "template": "{{ .Tools }}{{ .Prompt }}",
    "details": _DETAILS,
    "model_info": {"general.architecture": "scripted", "scripted.context_length": 131072},
    "capabilities": ["completion", "tools", "vision", "thinking"],
    "modified_at": _CREATED,
}
_LISTED = {
    "name": "scripted:latest",
    "model": "scripted:latest",
    "modified_at": _CREATED,
    "size": 1,
    "digest": "0" * 64,
}
_LOOK_UPS = {
    ("POST", "show"): _SHOWN,
    ("GET", "tags"): {"models": [{**_LISTED, "details": _DETAILS}]},
    ("GET", "version"): {"version": "0.13.0"},
}


class Ollama(ChatShapedWire):
    name = "ollama"
    last_event = rb'"done"\s*:\s*true'
    arguments_as_text = "never"
    result_name_key = "tool_name"
    id_keys = frozenset({"id", "tool_call_id"})
    opaque_keys = frozenset({"thinking"})
    payload_keys = frozenset({"arguments"})

    def recognises(self, request: Request) -> bool:
        if request.method != "POST" or not request.path.endswith("/api/chat"):
            return False
        # With no messages the request only loads the model. Web chat apps post `parts` to the same path.
        body = as_object(request.json)
        messages = as_list(body.get("messages"))
        return "model" in body and bool(messages) and "parts" not in as_object(messages[0])

    def read_request(self, request: Request, earlier: Sequence[Exchange]) -> Prompt:
        prompt = super().read_request(request, earlier)
        prompt.stream = prompt.raw.get("stream") is not False
        return prompt

    def read_content(self, message: dict[str, Any], path: str) -> list[Part]:
        parts: list[Part] = []
        content, images = message.get("content"), message.get("images")
        if content not in (None, ""):
            at = f"{path}.content"
            parts.append(Text(at, content) if isinstance(content, str) else Unknown(at, content))
        if images and not isinstance(images, list):
            parts.append(Unknown(f"{path}.images", images))
        for index, image in enumerate(as_list(images)):
            at = f"{path}.images[{index}]"
            parts.append(Media(at, "image", encoded=image, raw=image) if isinstance(image, str) else Unknown(at, image))
        return parts

    def read_reasoning(self, message: dict[str, Any], path: str) -> list[Part]:
        thinking = as_text(message.get("thinking"))
        return [Reasoning(f"{path}.thinking", thinking, raw=thinking)] if thinking else []

    def read_call(self, call: dict[str, Any], path: str) -> ToolUse | None:
        if use := super().read_call(call, path):
            # Arguments are an object here, so JSON text stays text. The Python client omits an empty object.
            arguments = call["function"].get("arguments")
            use.arguments = {} if arguments is None else arguments
        return use

    def read_reply(self, response: Response) -> Reply:
        pieces = [as_object(event.get("message")) for event in streams.read_events(response.body)]
        message: dict[str, Any] = {
            key: "".join(as_text(piece.get(key)) for piece in pieces) for key in ("thinking", "content")
        }
        message["tool_calls"] = [call for piece in pieces for call in as_list(piece.get("tool_calls"))]
        return Reply(parts=self.read_model_turn(message, "message"))

    def write_reply(self, exchange: Exchange, draft: Draft) -> Response:
        prompt = exchange.prompt
        fields: dict[str, Any] = {"thinking": blocks.SCRIPTED_REASONING} if prompt.raw.get("think") else {}
        if draft.calls:
            fields["tool_calls"] = [
                {
                    "id": f"call_{draft.token(index, 8).lower()}",
                    "function": {"index": index, "name": call.name, "arguments": blocks.arguments_value(call)},
                }
                for index, call in enumerate(draft.calls)
            ]
        fields["content"] = draft.text
        counts = {"prompt_eval_count": draft.input_tokens, "eval_count": draft.output_tokens}
        ending = {"done": True, "done_reason": draft.stop_among(_STOPS), **_DURATIONS, **counts}
        if not prompt.stream:
            return json_response(_chunk(prompt.model, fields) | ending)
        deltas = [{key: piece} for key in ("thinking", "content") for piece in streams.in_pieces(fields.get(key, ""))]
        chunks = [_chunk(prompt.model, delta) for delta in deltas]
        chunks += [_chunk(prompt.model, {"tool_calls": [call]}) for call in fields.get("tool_calls", [])]
        if not draft.breaks_off:
            chunks.append(_chunk(prompt.model, {}) | ending)
        elif draft.breaks_off == "error":
            chunks.append({"error": SCRIPTED_ERROR})
        return streams.write_json_lines(chunks)

    def answer_schema(self, prompt: Prompt) -> Any:
        return {} if (schema := prompt.raw.get("format")) == "json" else schema or None

    def write_error(self, exchange: Exchange, status: int, message: str) -> Response:
        return json_response({"error": message}, status)

    def answer_side_request(self, request: Request) -> Response | None:
        # Any service can have an `/api/version`, so the host or the client must show that Ollama is meant.
        client = request.headers.get("user-agent", "")
        _, found, endpoint = request.path.rpartition("/api/")
        if not (found and (client.startswith(("ollama", "litellm")) or provider_of(request) == "ollama")):
            return None
        if (request.method, endpoint) == ("POST", "chat") and not as_object(request.json).get("messages"):
            return json_response(_chunk(as_text(as_object(request.json).get("model")), {}) | _LOADED)
        answer = _LOOK_UPS.get((request.method, endpoint))
        return json_response(answer) if answer else None


def _chunk(model: str, fields: dict[str, Any]) -> streams.Event:
    message = {"role": "assistant", "content": "", **fields}
    return {"model": model, "created_at": _CREATED, "message": message, "done": False}
