"""OpenAI's Realtime API, also as Azure and xAI serve it. Its items are those of the Responses API."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from wiretest.conversation import jsontext
from wiretest.conversation.exchange import Exchange, Prompt
from wiretest.conversation.http import Request, Response
from wiretest.conversation.jsontext import as_list, as_object, as_text
from wiretest.conversation.parts import Call, Media, Message, Part, Text, Tool, ToolUse, Unknown
from wiretest.wires import blocks, frames, openai_service, streams
from wiretest.wires.drafts import SCRIPTED_ERROR, Draft, Stops
from wiretest.wires.duplex import SCRIPTED_SOUND, DuplexWire
from wiretest.wires.openai_responses.items import read_item

_PATH = re.compile(r"/(?:(?P<known>v1|openai|voice-live)/)?realtime/?$")
_NAMES_A_MODEL = re.compile(r"(?:^|&)(?:model|deployment)=")
_STOPS = Stops("", "", "max_output_tokens", "content_filter")


class OpenAIRealtime(DuplexWire):
    name = "openai-realtime"
    last_event = rb'"response\.done"'
    id_keys = frozenset(
        {"id", "call_id", "event_id", "client_event_id", "item_id", "previous_item_id", "previous_response_id"}
    )
    incidental_keys = frozenset({"event_id"})
    payload_keys = frozenset({"arguments", "parameters"})

    def is_at(self, request: Request) -> bool:
        # Chat rooms and dashboards are `realtime` too.
        if not (path := _PATH.search(request.path)):
            return False
        if _NAMES_A_MODEL.search(request.query) or openai_service.is_for_openai_api(request):
            return True
        is_signed_in = not request.headers.keys().isdisjoint(("authorization", "api-key"))
        # A stored turn has lost its headers.
        return bool(path["known"] and is_signed_in) or "model" in as_object(request.json)

    def read_tools(self, body: dict[str, Any]) -> list[Tool]:
        return [
            blocks.read_function(tool, path)
            for path, tool in blocks.each_object(body.get("tools"), "tools")
            if tool.get("type", "function") == "function"
        ]

    def read_message(self, item: Any, path: str) -> Message:
        frame = as_object(item)
        if "item" in frame:
            return _read_item(frame["item"], f"{path}.item")
        if frame.get("type") in ("message", "function_call", "function_call_output"):  # As a snapshot has it.
            return _read_item(frame, path)
        if frame.get("type") == "input_audio_buffer.commit":
            return Message(path, "user", [Media(path, "audio", reference="the input buffer", raw=item)], item)
        key = "session" if "session" in frame else "response"
        said = blocks.read_text(as_object(frame.get(key)).get("instructions") or None, f"{path}.{key}.instructions")
        return Message(path, "system", [said] if said else [], item)

    def messages_in(self, message: Message) -> list[Message]:
        given = as_list(as_object(as_object(message.raw).get("response")).get("input"))
        items = (_read_item(item, f"{message.path}.response.input[{index}]") for index, item in enumerate(given))
        return [message, *items]

    def results_in(self, frame: Any) -> list[Any]:
        item = as_object(as_object(frame).get("item"))
        return [item] if item.get("type") == "function_call_output" else []

    def may_wait(self, prompt: Prompt, call: ToolUse) -> bool:
        """Clients also ask for a reply to each of several results as it comes, or for one outside the conversation."""
        asked = _asked_in(prompt)
        has_result = any(message.role == "tool" for message in prompt.messages)
        is_apart = asked.get("conversation") == "none" or bool(asked.get("instructions"))
        return has_result or is_apart or not self.asks_for_reply(prompt) or super().may_wait(prompt, call)

    def read_events(self, events: Iterable[streams.Event]) -> list[Part]:
        items: dict[str, Any] = {}
        ending: list[Part] = []
        for event in events:
            kind, whole = event.get("type"), as_object(event.get("response"))
            done = as_list(whole.get("output")) if kind == "response.done" else []
            if kind == "response.function_call_arguments.done" and event.get("name"):
                call = {key: event.get(key) for key in ("call_id", "name", "arguments")}
                done = [{"type": "function_call", **call}]
            for item in map(as_object, [event.get("item")] if kind == "response.output_item.done" else done):
                items[as_text(item.get("call_id") or item.get("id"))] = item
            if kind == "response.done" and whole.get("status") in ("cancelled", "failed"):
                ending = [Unknown("response.status", {whole["status"]: whole.get("status_details")})]
        # No result is owed for a call that an interruption cut short.
        kept = (one for one in items.values() if not (ending and one.get("status") == "incomplete" and "name" in one))
        return [part for at, item in enumerate(kept) for part in _read_item(item, f"output[{at}]").parts] + ending

    def error_in(self, event: streams.Event) -> Any:
        # An `error` frame is about one of the client's frames, such as a late cancel, and the session goes on.
        whole = as_object(event.get("response"))
        return whole.get("status") == "failed" and (as_object(whole.get("status_details")).get("error") or "failed")

    def write_reply(self, exchange: Exchange, draft: Draft) -> Response:
        unfinished, speaks = draft.stop_among(_STOPS), exchange.prompt.raw.get("speaks") is True
        output = [_write_item(draft, index, part, speaks) for index, part in draft.numbered]
        if unfinished and output:
            output[-1]["status"] = "incomplete"
        started: dict[str, Any] = {"id": f"resp_{draft.token('response', 21)}", "object": "realtime.response"}
        started |= {"status": "in_progress", "output": [], "metadata": _asked_in(exchange.prompt).get("metadata")}
        counts = {"input_tokens": draft.input_tokens, "output_tokens": draft.output_tokens}
        ended = {
            **started,
            "status": "incomplete" if unfinished else "completed",
            "status_details": {"type": "incomplete", "reason": unfinished} if unfinished else None,
            "output": output,
            "usage": {**counts, "total_tokens": draft.total_tokens},
        }
        error = {"type": "server_error", "code": None, "message": SCRIPTED_ERROR}
        failed = {**started, "status": "failed", "status_details": {"type": "failed", "error": error}}
        events = draft.sent(
            [
                {"type": "response.created", "response": started},
                *(one for index, item in enumerate(output) for one in _item_events(started["id"], index, item)),
                {"type": "response.done", "response": ended},
            ],
            lambda event: str(event["type"]).endswith((".delta", ".added")),
            {"type": "response.done", "response": failed},
        )
        named = ({**event, "event_id": f"event_{draft.token(number, 21)}"} for number, event in enumerate(events))
        return frames.write_tape([(frames.REPLY, {"id": started["id"]}), *named])

    def write_error(self, exchange: Exchange, status: int, message: str) -> Response:
        # With no provider, since the hosts' own shapes are those of HTTP.
        plain = openai_service.write_error(Exchange(0, exchange.request), status, message)
        return frames.write_tape([{"type": "error", "event_id": "event_error", **jsontext.parse(plain.body)}], status)


def _asked_in(prompt: Prompt) -> dict[str, Any]:
    """The settings of the `response.create` that ends the request."""
    sent = as_list(prompt.raw.get("frames"))
    return as_object(as_object(sent[-1]).get("response")) if sent else {}


def _read_item(item: Any, path: str) -> Message:
    message = read_item(item, path)
    if message.role != "tool":
        message.parts = [*map(_read_part, message.parts)]
    return message


def _read_part(part: Part) -> Part:
    """Read the blocks that Responses lacks."""
    block = as_object(part.raw) if type(part) is Unknown else {}
    if block.get("type") == "input_audio" and isinstance(block.get("audio"), str):
        return Media(part.path, "audio", "audio/pcm", encoded=block["audio"], raw=block)
    if block.get("type") in ("text", "audio", "input_audio", "output_audio"):
        return Text(part.path, as_text(block.get("text") or block.get("transcript")))
    return part


def _write_item(draft: Draft, index: int, part: str | Call, speaks: bool) -> dict[str, Any]:
    item: dict[str, Any] = {"id": f"item_{draft.token(f'{type(part).__name__} {index}', 21)}", "status": "completed"}
    if isinstance(part, Call):
        call = {"call_id": f"call_{draft.token(f'call {index}', 16)}", "arguments": blocks.arguments_text(part)}
        return {**item, "type": "function_call", "name": part.name, **call}
    block = {"type": "output_audio", "transcript": part} if speaks else {"type": "output_text", "text": part}
    return {**item, "type": "message", "role": "assistant", "content": [block]}


def _item_events(response_id: str, index: int, item: dict[str, Any]) -> Iterator[streams.Event]:
    place = {"response_id": response_id, "output_index": index}
    at, is_call = {**place, "item_id": item["id"]}, item["type"] == "function_call"
    empty: dict[str, Any] = {"arguments": ""} if is_call else {"content": []}
    opening = {**item, "status": "in_progress", **empty}
    yield {"type": "response.output_item.added", **place, "item": opening}
    yield {"type": "conversation.item.added", "item": opening}
    if is_call:
        at["call_id"], name = item["call_id"], "response.function_call_arguments"
        yield from ({"type": f"{name}.delta", **at, "delta": piece} for piece in streams.in_pieces(item["arguments"]))
        yield {"type": f"{name}.done", **at, "name": item["name"], "arguments": item["arguments"]}
    else:
        yield from _content_events(item["content"][0], {**at, "content_index": 0})
    yield {"type": "conversation.item.done", "item": item}
    yield {"type": "response.output_item.done", **place, "item": item}


def _content_events(block: dict[str, Any], at: dict[str, Any]) -> Iterator[streams.Event]:
    speaks = "transcript" in block
    kind, key, name = ("audio", "transcript", "audio_transcript") if speaks else ("text", "text", "text")
    yield {"type": "response.content_part.added", **at, "part": {"type": kind, key: ""}}
    for piece in streams.in_pieces(block[key]):
        yield {"type": f"response.output_{name}.delta", **at, "delta": piece}
        if speaks:
            yield {"type": "response.output_audio.delta", **at, "delta": SCRIPTED_SOUND}
    if speaks:
        yield {"type": "response.output_audio.done", **at}
    yield {"type": f"response.output_{name}.done", **at, key: block[key]}
    yield {"type": "response.content_part.done", **at, "part": {"type": kind, key: block[key]}}
