"""The Responses API, also as Azure, xAI, OpenRouter, DeepSeek and the Codex backend serve it."""

from collections.abc import Sequence
from typing import Any, ClassVar

from wiretest.conversation.exchange import Exchange, Prompt, Reply
from wiretest.conversation.http import Request, Response
from wiretest.conversation.jsontext import as_list, as_object, as_text
from wiretest.conversation.parts import Message, Text, Unknown, unusual
from wiretest.wires import blocks, openai_service, streams
from wiretest.wires.base import LOOK_BACK, Wire, json_response
from wiretest.wires.drafts import BYTES_PER_TOKEN, Draft
from wiretest.wires.openai_responses import replies
from wiretest.wires.openai_responses.items import is_provider_run, is_reference, read_item
from wiretest.wires.openai_responses.tools import Tools

_INPUT_KEYS = ("input", "prompt", "previous_response_id", "conversation")
_STORED_SETUP_KEYS = ("prompt", "agent", "agent_reference")
_ENDINGS = ("completed", "incomplete", "failed", "done", "error")
_DELTA_FIELDS = {
    "response.function_call_arguments.delta": "arguments",
    "response.custom_tool_call_input.delta": "input",
    "response.output_text.delta": "content",
}


class OpenAIResponses(Wire):
    name = "openai-responses"
    last_event = rb'"response\.(?:completed|incomplete|done)"'
    history_key = "input"
    unfinished: ClassVar = {"status": "queued", "output": [], "usage": None, "incomplete_details": None}
    id_keys = frozenset(
        {"id", "call_id", "file_id", "approval_request_id", "caller_id", "container_id", "previous_response_id"}
    )
    opaque_keys = frozenset({"encrypted_content", "fingerprint", "summary"})
    incidental_keys = frozenset({"cache_control", "prompt_cache_breakpoint", "prompt_cache_key", "stream_id"})
    payload_keys = frozenset({"arguments", "action", "actions", "operation", "parameters"})

    def recognises(self, request: Request) -> bool:
        if request.method != "POST" or not request.path.endswith("/responses"):
            return False
        # Surveys and forms have `responses` too.
        body = as_object(request.json)
        if request.is_on_socket:
            return body.get("type") == "response.create"
        for_model = "model" in body or openai_service.is_for_openai_api(request)
        return (for_model or request.path.endswith("/v1/responses")) and any(key in body for key in _INPUT_KEYS)

    def read_request(self, request: Request, earlier: Sequence[Exchange]) -> Prompt:
        body = as_object(request.json)
        given = body.get("input")
        if isinstance(given, str):
            messages = [Message("input", "user", [Text("input", given)], given)]
        else:
            messages = _leave_hosted_shell(self.read_history(as_list(given), earlier))
        continues, odd = as_text(body.get("previous_response_id")), [*unusual(messages)]
        stateful = bool(continues or body.get("conversation")) or any(
            message.role == "system" and is_reference(as_object(message.raw)) for message in odd
        )
        tools = Tools(body, odd)
        return Prompt(
            model=as_text(body.get("model")),
            messages=messages,
            tools=[tool for tool, _ in tools.declared if tool.name],
            switched=tools.switched,
            tools_hidden=_hides_tools(body) or (stateful and _may_have_loaded_tools(body, earlier)),
            # A WebSocket frame is always answered with events.
            stream=body.get("stream") is True or body.get("type") == "response.create",
            stateful=stateful,
            continues=continues,
            raw=body,
        )

    def read_message(self, item: Any, path: str) -> Message:
        return read_item(item, path)

    def read_reply(self, response: Response) -> Reply:
        whole = whole_response(streams.read_events(response.body))
        items = [read_item(item, f"output[{index}]") for index, item in enumerate(as_list(whole.get("output")))]
        return Reply(as_text(whole.get("id")), [part for item in _leave_hosted_shell(items) for part in item.parts])

    def retrieved_id(self, request: Request) -> str:
        return blocks.id_after("responses", request)

    def error_in(self, event: streams.Event) -> Any:
        # An item can fail too, such as a call to an MCP server, and the reply goes on.
        whole = as_object(event.get("response")) or ({} if "type" in event else event)
        has_failed = event.get("type") == "response.failed" or whole.get("status") == "failed"
        own = super().error_in(event) if event.get("type") in ("error", "response.error") else None
        return own or whole.get("error") or ("failed" if has_failed else None)

    def write_reply(self, exchange: Exchange, draft: Draft) -> Response:
        return replies.write_reply(exchange.prompt, draft)

    def write_error(self, exchange: Exchange, status: int, message: str) -> Response:
        return openai_service.write_error(exchange, status, message)

    def asks_for_reply(self, prompt: Prompt) -> bool:
        return prompt.raw.get("generate") is not False

    def answer_schema(self, prompt: Prompt) -> Any:
        return blocks.schema_in(as_object(prompt.raw.get("text")).get("format"))

    def answer_side_request(self, request: Request) -> Response | None:
        if request.method != "POST":
            return None
        if request.path.endswith("/responses/compact"):
            return replies.write_compaction(as_object(request.json), request.size)
        if request.path.endswith("/responses/input_tokens"):
            return json_response({"object": "response.input_tokens", "input_tokens": request.size // BYTES_PER_TOKEN})
        if request.path.endswith("/v1/conversations") and openai_service.is_for_openai_api(request):
            created = openai_service.CREATED
            return json_response(
                {"id": "conv_scripted", "object": "conversation", "created_at": created, "metadata": {}}
            )
        return None


def is_responses_socket(handshake: Request) -> bool:
    path = handshake.path
    is_known = path.endswith(("/v1/responses", "/codex/responses")) or "openai-beta" in handshake.headers
    return path.endswith("/responses") and (is_known or openai_service.is_for_openai_api(handshake))


def ends_response(event: streams.Event) -> bool:
    """Whether no more events of this response follow on a socket, which itself stays open."""
    return as_text(event.get("type")).removeprefix("response.") in _ENDINGS


def _hides_tools(body: dict[str, Any]) -> bool:
    """Whether there are unlisted tools: a stored prompt's or agent's, or an MCP server's that need approval."""
    return any(body.get(key) for key in _STORED_SETUP_KEYS) or any(
        tool.get("type") == "mcp" and tool.get("require_approval") != "never"
        for tool in map(as_object, as_list(body.get("tools")))
    )


def _may_have_loaded_tools(body: dict[str, Any], earlier: Sequence[Exchange]) -> bool:
    """Whether tools may have come in as items. Unlike `tools`, those stay in the server's history."""
    if any(as_object(tool).get("type") == "tool_search" for tool in as_list(body.get("tools"))):
        return True
    if not earlier:
        return False
    # Side requests and other agents come in between.
    last = next((one for one in reversed(earlier[-LOOK_BACK:]) if _follows(body, one)), earlier[-1]).prompt
    return last.tools_hidden or any(tool.path.startswith("input") for tool in last.tools)


def _follows(body: dict[str, Any], other: Exchange) -> bool:
    if previous := body.get("previous_response_id"):
        return bool(previous == other.reply.id)
    ours, theirs = (fields.get("conversation") for fields in (body, other.prompt.raw))
    return bool(ours and as_object(ours).get("id", ours) == as_object(theirs).get("id", theirs))


def _leave_hosted_shell(messages: list[Message]) -> list[Message]:
    """Read a hosted shell's output as the model's. Only its call tells that the client did not send it."""
    calls = (item for message in unusual(messages) if (item := as_object(message.raw)).get("type") == "shell_call")
    hosted = {as_text(call.get("call_id")) for call in calls if is_provider_run(call)}
    for index, message in enumerate(messages) if hosted else ():
        if message.role == "tool" and as_text(as_object(message.raw).get("call_id")) in hosted:
            messages[index] = Message(message.path, "assistant", [Unknown(message.path, message.raw)], message.raw)
    return messages


def whole_response(events: list[streams.Event]) -> dict[str, Any]:
    """The response that a plain body holds, or that a stream adds up to."""
    if events and "output" in events[0]:
        return events[0]
    response: dict[str, Any] = {}
    items: dict[str, dict[str, Any]] = {}
    deltas: dict[str, tuple[str, list[str]]] = {}
    for event in events:
        item, event_type = as_object(event.get("item")), as_text(event.get("type"))
        # Copilot changes an item's id from one event to the next, so the index comes first.
        key = str(event.get("output_index", event.get("item_id") or item.get("id") or item.get("call_id")))
        if isinstance(event.get("response"), dict):
            response = event["response"]
        elif event_type in ("response.output_item.added", "response.output_item.done"):
            items[key] = item
            deltas.pop(key, None)
        elif event_type in _DELTA_FIELDS and key in items:
            deltas.setdefault(key, (_DELTA_FIELDS[event_type], []))[1].append(as_text(event.get("delta")))
    for key, (field, pieces) in deltas.items():
        items[key][field] = "".join(pieces)
    # The Codex backend leaves the output of its last event empty.
    return {**response, "output": response.get("output") or list(items.values())}
