"""Gemini's Interactions API.

History is a flat list of steps. Earlier versions of the API grouped content into turns with a role,
answered with `outputs` and streamed `content.*` events; recordings of those are read too.
"""

from collections.abc import Iterator, Sequence
from http import HTTPStatus
from typing import Any, ClassVar

from wiretest.conversation.exchange import Exchange, Prompt, Reply
from wiretest.conversation.http import Request, Response
from wiretest.conversation.jsontext import as_list, as_object, as_text
from wiretest.conversation.parts import Data, Media, Message, Part, Reasoning, Role, Text, ToolResult, ToolUse, Unknown
from wiretest.wires import blocks, streams
from wiretest.wires.base import Wire, json_response
from wiretest.wires.drafts import SCRIPTED_ERROR, Draft, Stops
from wiretest.wires.gemini.replies import write_signature

_ROLES: dict[str, Role] = {
    "model": "assistant",
    "model_output": "assistant",
    "thought": "assistant",
    "function_result": "tool",
    "system_input": "system",
}
_STEPS_WITH_CONTENT = ("user_input", "model_output", "system_input")
_BRING_FUNCTIONS = ("computer_use", "tool_search")
_STOPS = Stops("completed", "requires_action", "incomplete", "incomplete")
_STREAM_ERROR = {"event_type": "error", "error": {"code": "api_error", "message": SCRIPTED_ERROR}}
_ERROR_CODES = {status.value: status.name.lower() for status in HTTPStatus} | {400: "invalid_request"}


class GeminiInteractions(Wire):
    name = "gemini-interactions"
    last_event = rb'"interaction\.completed?"'
    arguments_as_text = "streamed"
    unfinished: ClassVar = {"status": "in_progress", "steps": []}
    how_to_flag = "set `is_error: true` on the function_result"
    history_key = "input"
    id_keys = frozenset({"id", "call_id", "previous_interaction_id", "uri", "cached_content"})
    opaque_keys = frozenset({"signature", "summary"})
    # A list-valued `result` holds blocks, but none of the keys above matters in those.
    payload_keys = frozenset({"arguments", "result"})

    def recognises(self, request: Request) -> bool:
        if request.method != "POST" or not request.path.endswith("/interactions"):
            return False
        body = as_object(request.json)
        return "previous_interaction_id" in body or ("input" in body and ("model" in body or "agent" in body))

    def read_request(self, request: Request, earlier: Sequence[Exchange]) -> Prompt:
        body = request.json
        history = body.get("input", [])
        if isinstance(history, list):
            messages = self.read_history(history, earlier)
        else:
            messages = [self.read_message(history, "input")]
        declared = dict(blocks.each_object(body.get("tools"), "tools"))
        continues = as_text(body.get("previous_interaction_id"))
        has_stored_tools = bool(body.get("agent") or body.get("cached_content") or (continues and not declared))
        return Prompt(
            model=as_text(body.get("model") or body.get("agent")).removeprefix("models/"),
            messages=messages,
            tools=[
                blocks.read_function(tool, path) for path, tool in declared.items() if tool.get("type") == "function"
            ],
            tools_hidden=has_stored_tools or any(tool.get("type") in _BRING_FUNCTIONS for tool in declared.values()),
            stream=body.get("stream") is True,
            stateful=bool(continues),
            continues=continues,
            raw=body,
        )

    def read_message(self, item: Any, path: str) -> Message:
        step = as_object(item)
        kind = as_text(step.get("type") or step.get("role"))
        # Besides the model's own calls, these are the steps of tools that the provider runs.
        role = _ROLES.get(kind, "assistant" if kind.endswith(("_call", "_result")) else "user")
        return Message(path, role, _read_step(item, path), item)

    def read_reply(self, response: Response) -> Reply:
        events = streams.read_events(response.body)
        interaction = events[0] if events and "event_type" not in events[0] else _assemble(events)
        key = "steps" if interaction.get("steps") else "outputs"
        steps = [self.read_message(step, f"{key}[{index}]") for index, step in enumerate(as_list(interaction.get(key)))]
        # A stored interaction lists the client's input too.
        said = (step for step in steps if step.role == "assistant" or key == "outputs")
        return Reply(as_text(interaction.get("id")), [part for step in said for part in step.parts])

    def retrieved_id(self, request: Request) -> str:
        return blocks.id_after("interactions", request)

    def error_in(self, event: streams.Event) -> Any:
        interaction = as_object(event.get("interaction")) or event
        has_failed = interaction.get("status") == "failed" or event.get("event_type") == "error"
        return super().error_in(event) or ("failed" if has_failed else None)

    def write_reply(self, exchange: Exchange, draft: Draft) -> Response:
        interaction = _write_interaction(exchange.prompt, draft)
        if exchange.prompt.stream:
            events = draft.sent(_write_events(interaction, draft), lambda event: "delta" in event, _STREAM_ERROR)
            return streams.write_sse(events, name_key="event_type", done=not draft.breaks_off)
        return json_response(interaction)

    def forces_call(self, prompt: Prompt) -> bool:
        choice = as_object(prompt.raw.get("generation_config")).get("tool_choice")
        return "any" in (choice, as_object(as_object(choice).get("allowed_tools")).get("mode"))

    def answer_schema(self, prompt: Prompt) -> Any:
        given = prompt.raw.get("response_format")
        # Earlier versions of the API took the bare schema.
        if as_object(given).get("type") in ("object", "array"):
            return given
        return next((found for found in map(blocks.schema_in, as_list(given) or [given]) if found is not None), None)

    def write_error(self, exchange: Exchange, status: int, message: str) -> Response:
        return json_response({"error": {"code": _ERROR_CODES.get(status, "api_error"), "message": message}}, status)


def _read_step(raw: Any, path: str) -> list[Part]:
    if isinstance(raw, str):
        return [Text(path, raw)]
    step = as_object(raw)
    if step.get("type") not in _STEPS_WITH_CONTENT and ("type" in step or "role" not in step):
        return [_read_block(raw, path)]
    content = step.get("content")
    path = f"{path}.content"
    return (
        [_read_block(content, path)] if isinstance(content, dict) else blocks.read_content(content, path, _read_block)
    )


def _read_block(raw: Any, path: str) -> Part:
    block = as_object(raw)
    name, signature = as_text(block.get("name")), as_text(block.get("signature"))
    match block.get("type"):
        case "function_call":
            return ToolUse(path, as_text(block.get("id")), name, block.get("arguments"), signature=signature, raw=raw)
        case "function_result":
            content = _read_result(block.get("result"), f"{path}.result")
            is_error = block.get("is_error") is True
            return ToolResult(path, as_text(block.get("call_id")), name, content, is_error, can_flag=True, raw=raw)
        case "thought":
            summary = "".join(as_text(as_object(item).get("text")) for item in as_list(block.get("summary")))
            return Reasoning(path, summary, signature, raw=raw)
    return _read_content(raw, path)


def _read_result(result: Any, path: str) -> list[Part]:
    return (
        blocks.read_content(result, path, _read_output)
        if isinstance(result, str | list | None)
        else [Data(path, result)]
    )


def _read_output(raw: Any, path: str) -> Part:
    """The client's search for tools answers with their definitions."""
    match raw:
        case {"type": "function", "name": str()}:
            return Data(path, raw)
    return _read_content(raw, path)


def _read_content(raw: Any, path: str) -> Part:
    match raw:
        case {"type": "text", "text": str(text)}:
            return Text(path, text)
        case {"type": "image" | "document" | "audio" | "video" as kind} if "mimeType" not in raw:
            media_type = as_text(raw.get("mime_type"))
            if isinstance(raw.get("data"), str):
                return Media(path, kind, media_type, encoded=raw["data"], raw=raw)
            if uri := as_text(raw.get("uri")):
                return Media(path, kind, media_type, reference=uri, raw=raw)
    return Unknown(path, raw)


def _assemble(events: list[streams.Event]) -> dict[str, Any]:
    """The interaction that a stream adds up to."""
    interaction: dict[str, Any] = {}
    started: dict[str, tuple[dict[str, Any], list[dict[str, Any]]]] = {}
    key = "steps"
    for event in events:
        index = str(event.get("index"))
        match event.get("event_type"):
            case "step.start":
                started[index] = as_object(event.get("step")), []
            case "content.start":
                started[index], key = (as_object(event.get("content")), []), "outputs"
            case "step.delta" | "content.delta" if index in started:
                started[index][1].append(as_object(event.get("delta")))
            case _:
                interaction |= as_object(event.get("interaction"))
    if not started:
        return interaction
    return {"id": interaction.get("id"), key: [_finish_step(*step) for step in started.values()]}


def _finish_step(step: dict[str, Any], deltas: list[dict[str, Any]]) -> dict[str, Any]:
    text, arguments, summary = [], [], []
    for delta in deltas:
        match delta.get("type"):
            case "text":
                text.append(as_text(delta.get("text")))
            case "arguments_delta":
                arguments.append(as_text(delta.get("arguments")))
            case "thought_summary":
                summary.append(delta.get("content"))
            case "thought_signature":
                step["signature"] = delta.get("signature")
            case kind if kind == step.get("type"):
                step |= delta
    if summary:
        step["summary"] = [*as_list(step.get("summary")), *summary]
    if written := "".join(arguments):
        step["arguments"] = blocks.decode_arguments(written)
    if step.get("type") == "text":
        step["text"] = as_text(step.get("text")) + "".join(text)
    elif text:
        step["content"] = [*as_list(step.get("content")), {"type": "text", "text": "".join(text)}]
    return step


def _write_interaction(prompt: Prompt, draft: Draft) -> dict[str, Any]:
    thought: dict[str, Any] = {"type": "thought", "signature": write_signature(draft)}
    if as_object(prompt.raw.get("generation_config")).get("thinking_summaries") == "auto":
        thought["summary"] = [{"type": "text", "text": blocks.SCRIPTED_REASONING}]
    steps = [
        {"type": "model_output", "content": [{"type": "text", "text": part}]}
        if isinstance(part, str)
        else {
            "type": "function_call",
            "id": draft.token(index, 8).lower(),
            "name": part.name,
            "arguments": blocks.arguments_so_far(part),
        }
        for index, part in draft.numbered
        # As on generateContent, a plain reply has no unfinished call.
        if prompt.stream or isinstance(part, str) or not isinstance(blocks.arguments_value(part), str)
    ]
    counts = {"total_input_tokens": draft.input_tokens, "total_output_tokens": draft.output_tokens}
    return {
        "id": f"v1_{draft.token('interaction', 40)}",
        "object": "interaction",
        **({"agent": prompt.model} if "agent" in prompt.raw else {"model": prompt.model}),
        "status": draft.stop_among(_STOPS),
        "steps": [thought, *steps],
        "usage": {**counts, "total_tokens": draft.total_tokens},
    }


def _write_events(interaction: dict[str, Any], draft: Draft) -> Iterator[streams.Event]:
    arguments = map(blocks.arguments_streamed, draft.calls)
    outline = {key: value for key, value in interaction.items() if key != "steps"}
    yield {"event_type": "interaction.created", "interaction": {**outline, "status": "in_progress"}}
    for index, step in enumerate(interaction["steps"]):
        opening: dict[str, Any] = {"type": step["type"]}
        if step["type"] == "function_call":
            opening = {**step, "arguments": {}}
            pieces = streams.in_pieces(next(arguments))
            deltas = [{"type": "arguments_delta", "arguments": piece} for piece in pieces]
        elif step["type"] == "thought":
            deltas = [{"type": "thought_summary", "content": content} for content in step.get("summary", [])]
            deltas.append({"type": "thought_signature", "signature": step["signature"]})
        else:
            deltas = [{"type": "text", "text": piece} for piece in streams.in_pieces(step["content"][0]["text"])]
        yield {"event_type": "step.start", "index": index, "step": opening}
        yield from ({"event_type": "step.delta", "index": index, "delta": delta} for delta in deltas)
        yield {"event_type": "step.stop", "index": index}
    yield {"event_type": "interaction.completed", "interaction": outline}
