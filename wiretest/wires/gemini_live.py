"""Gemini's Live API, also as Vertex serves it. Its contents are those of generateContent, in either case of keys."""

from collections.abc import Iterable
from typing import Any

from wiretest.conversation.exchange import Exchange, Prompt
from wiretest.conversation.http import Request, Response
from wiretest.conversation.jsontext import as_list, as_object, as_text
from wiretest.conversation.parts import Call, Media, Message, Part, Text, Tool, ToolUse, Unknown
from wiretest.wires import frames, streams
from wiretest.wires.blocks import arguments_value
from wiretest.wires.drafts import SCRIPTED_ERROR, Draft
from wiretest.wires.duplex import PREVIOUS, SCRIPTED_SOUND, DuplexWire
from wiretest.wires.gemini import Gemini
from wiretest.wires.gemini.contents import declarations, read_content, read_declarations, read_parts, read_result
from wiretest.wires.gemini.fields import each, field, spelling


class GeminiLive(DuplexWire):
    name = "gemini-live"
    last_event = rb'"(?:turnComplete|toolCall)"'
    arguments_as_text = "never"
    how_to_flag = Gemini.how_to_flag
    id_keys = Gemini.id_keys | {PREVIOUS}
    opaque_keys = Gemini.opaque_keys
    payload_keys = Gemini.payload_keys

    def is_at(self, request: Request) -> bool:
        return request.path.endswith(("BidiGenerateContent", "BidiGenerateContentConstrained"))

    def read_tools(self, body: dict[str, Any]) -> list[Tool]:
        return read_declarations(body)

    def read_message(self, item: Any, path: str) -> Message:
        if field(item, "parts") is not None:  # As a snapshot has it.
            return read_content(item, path)
        for at, response in each(item, "toolResponse", path):
            results = [read_result(result, where, where, result) for where, result in _results(response, at)]
            return Message(path, "tool", [*results], item)
        for at, given in each(item, "realtimeInput", path):
            if isinstance(text := field(given, "text"), str):
                return Message(path, "user", [Text(f"{at}.text", text)], item)
            if ends_speech(given):
                return Message(path, "user", [Media(at, "audio", reference="the input stream", raw=given)], item)
        for at, instruction in each(field(item, "setup"), "systemInstruction", f"{path}.setup"):
            return Message(at, "system", read_parts(instruction, at), instruction)
        return Message(path, "system", [], item)

    def messages_in(self, message: Message) -> list[Message]:
        path = f"{message.path}.{spelling(as_object(message.raw), 'clientContent')}"
        turns = each(field(message.raw, "clientContent"), "turns", path)
        return [message, *(read_content(turn, at) for at, turn in turns)]

    def results_in(self, frame: Any) -> list[Any]:
        return [result for _, result in _results(field(frame, "toolResponse"), "")]

    def may_wait(self, prompt: Prompt, call: ToolUse) -> bool:
        is_excused = call.id in as_list(prompt.raw.get("cancelled")) or call.name in non_blocking(prompt.raw)
        return is_excused or super().may_wait(prompt, call)

    def read_as_sequel(self, exchange: Exchange, continued: Exchange) -> None:
        """A result starts the reply at once, so a file that goes beside it can only be in a turn of its own."""
        sent = exchange.prompt.messages
        has_file = any(type(part) is Media and part.kind != "audio" for message in sent for part in message.parts)
        is_the_users = all(message.role == "user" for message in sent) and self.asks_for_reply(exchange.prompt)
        if continued.tool_results and has_file and is_the_users:
            continued.steps[-1].answer += sent

    def read_events(self, events: Iterable[streams.Event]) -> list[Part]:
        written: list[str] = []
        spoken: list[str] = []
        others: list[Part] = []
        for event in events:
            content = field(event, "serverContent")
            turn = read_parts(field(content, "modelTurn") or {}, "serverContent.modelTurn")
            written += [part.text for part in turn if type(part) is Text]
            spoken.append(as_text(field(content, "outputTranscription", "text")))
            calls = [{"functionCall": call} for _, call in each(field(event, "toolCall"), "functionCalls")]
            others += read_parts({"parts": calls}, "toolCall")
            if field(event, "toolCallCancellation") or field(content, "interrupted"):
                others.append(Unknown("cancellation", event))
        text = "".join(written) or "".join(spoken)
        return [Text("serverContent", text), *others] if text else others

    def write_reply(self, exchange: Exchange, draft: Draft) -> Response:
        speaks, lines = exchange.prompt.raw.get("speaks") is True, list[Any]()
        for piece in (piece for part in draft.parts if isinstance(part, str) for piece in streams.in_pieces(part)):
            sound = {"inlineData": {"mimeType": "audio/pcm;rate=24000", "data": SCRIPTED_SOUND}}
            lines.append({"serverContent": {"modelTurn": {"parts": [sound if speaks else {"text": piece}]}}})
            lines += [{"serverContent": {"outputTranscription": {"text": piece}}}] * speaks
        if calls := [_write_call(draft, index, part) for index, part in draft.numbered if isinstance(part, Call)]:
            lines.append({"toolCall": {"functionCalls": calls}})
        elif not draft.breaks_off:
            usage = {"promptTokenCount": draft.input_tokens, "responseTokenCount": draft.output_tokens}
            usage["totalTokenCount"] = draft.total_tokens
            lines.append({"serverContent": {"generationComplete": True}})
            lines.append({"serverContent": {"turnComplete": True}, "usageMetadata": usage})
        if draft.breaks_off == "error":
            lines.append(_write_close(500, SCRIPTED_ERROR))
        return frames.write_tape([(frames.REPLY, {"id": f"turn_{draft.token('turn', 12)}"}), *lines])

    def write_error(self, exchange: Exchange, status: int, message: str) -> Response:
        return frames.write_tape([_write_close(status, message)], status)


def ends_speech(realtime_input: Any) -> bool:
    return bool(field(realtime_input, "audioStreamEnd")) or field(realtime_input, "activityEnd") is not None


def non_blocking(setup: Any) -> set[str]:
    """The tools whose results the model does not wait for."""
    return {as_text(field(one, "name")) for _, one in declarations(setup) if field(one, "behavior") == "NON_BLOCKING"}


def _results(response: Any, path: str) -> list[tuple[str, dict[str, Any]]]:
    return [(at, one) for at, one in each(response, "functionResponses", path) if isinstance(one, dict)]


def _write_call(draft: Draft, index: int, call: Call) -> dict[str, Any]:
    return {"id": f"fc_{draft.token(index, 19).lower()}", "name": call.name, "args": arguments_value(call)}


def _write_close(status: int, message: str) -> tuple[str, Any]:
    code = 1007 if status == 400 else 1011 if status == 429 or status >= 500 else 1008
    return frames.CLOSE, {"code": code, "reason": message}
