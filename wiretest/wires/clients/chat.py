"""Clients of the wires that have a message for each result: Chat Completions, Cohere and Ollama."""

import re
from collections.abc import Sequence
from typing import Any

from wiretest.conversation.http import Response
from wiretest.conversation.jsontext import as_list, as_object
from wiretest.conversation.parts import Call, Text
from wiretest.wires import streams
from wiretest.wires.blocks import arguments_text, arguments_value
from wiretest.wires.clients.base import Client, File, Json, OpenAIStyle, Result, text_blocks
from wiretest.wires.cohere import Cohere
from wiretest.wires.ollama import Ollama
from wiretest.wires.openai_chat import OpenAIChat
from wiretest.wires.openai_chat.deltas import assemble

_FIELD = re.compile(r"message\.(\w+)(\[)?")
_WANTS_NEW_LIMIT = re.compile(r"\b(gpt-[4-9]|o\d\b)")


class _ChatShaped(Client):
    has_flag = False

    def holds_files(self, *, failed: bool) -> bool:
        return False

    def say(self, text: str, files: Sequence[File] = ()) -> None:
        self.history.append({"role": "user", **self._content(text, files)})

    def repeat(self, response: Response) -> None:
        """Each part goes back into the field that it came from, since hosts keep reasoning in many."""
        turn: Json = {"role": "assistant"}
        for part in self.wire.read_reply(response).parts:
            if not (found := _FIELD.search(part.path)):
                continue
            key, is_listed = found.groups()
            raw = getattr(part, "raw", None)
            if is_listed:
                turn.setdefault(key, []).append({"type": "text", "text": part.text} if isinstance(part, Text) else raw)
            else:
                turn[key] = part.text if isinstance(part, Text) else raw
        self.history.append(self._turn(turn))

    def invent(self, call: Call, call_id: str) -> None:
        made = {"id": call_id, "type": "function", "function": {"name": call.name, "arguments": self._arguments(call)}}
        self.history.append(self._turn({"role": "assistant", "tool_calls": [made]}))

    def _turn(self, message: Json) -> Json:
        return message

    def _arguments(self, call: Call) -> Any:
        return arguments_text(call)

    def _add_results(self, results: Sequence[Result]) -> None:
        self.history += map(self._result, results)

    def _result(self, result: Result) -> Json:
        return {"role": "tool", "tool_call_id": result.call.id, **self._content(result.text, result.files)}

    def _content(self, text: str, files: Sequence[File]) -> Json:
        blocks = text_blocks(text)
        for file in files:
            if file.kind == "image":
                blocks.append({"type": "image_url", "image_url": {"url": file.url}})
            else:
                blocks.append({"type": "file", "file": {"filename": file.filename, "file_data": file.url}})
        return {"content": blocks if files else text}

    def _body(self) -> Json:
        tools = [{"type": "function", "function": tool.declared()} for tool in self.tools]
        return {"model": self.model, "stream": self.stream or None, "tools": tools or None, "messages": self.history}


class ChatClient(_ChatShaped, OpenAIStyle):
    wire = OpenAIChat()
    has_reasoning = False
    token_keys = ("prompt_tokens",)
    stops_for_calls = rb'"finish_reason"\s*:\s*"tool_calls"'

    def _turn(self, message: Json) -> Json:
        return {"role": "assistant", "content": None} | message

    def _path(self) -> str:
        return "/chat/completions"

    def _body(self) -> Json:
        # OpenAI's reasoning models refuse the old name, and most other servers ignore the new one.
        limit = "max_completion_tokens" if _WANTS_NEW_LIMIT.search(self.model) else "max_tokens"
        return super()._body() | {limit: self.max_tokens, "reasoning_effort": "low" if self.thinks else None}

    def quirks_in(self, response: Response) -> set[str]:
        lacks_index = None in _indexes(_deltas(streams.read_events(response.body)))
        return super().quirks_in(response) | ({"no-index"} if lacks_index else set())

    def _stream_flaw(self, events: list[streams.Event]) -> str:
        """SDKs tell calls apart by their index alone, and join whatever comes under one."""
        indexes = _indexes(deltas := _deltas(events))
        is_shared = None not in indexes and len(indexes) < len(assemble(deltas)["tool_calls"])
        return "two calls are streamed under one `index`" if is_shared else ""


def _deltas(events: list[streams.Event]) -> list[Json]:
    return [as_object(as_object(one).get("delta")) for event in events for one in as_list(event.get("choices"))]


def _indexes(deltas: list[Json]) -> set[int | None]:
    given = (as_object(piece).get("index") for delta in deltas for piece in as_list(delta.get("tool_calls")))
    return {index if isinstance(index, int) else None for index in given}


class CohereClient(_ChatShaped):
    wire = Cohere()
    version = "/v2"
    kinds = ("image",)
    token_keys = ("input_tokens",)
    stops_for_calls = rb'"finish_reason"\s*:\s*"TOOL_CALL"'

    def _path(self) -> str:
        return "/chat"

    def _body(self) -> Json:
        return super()._body() | {
            "max_tokens": self.max_tokens,
            "thinking": {"type": "enabled"} if self.thinks else None,
        }


class OllamaClient(_ChatShaped):
    wire = Ollama()
    version = ""
    kinds = ("image",)
    needs_ids = False
    token_keys = ("prompt_eval_count",)

    def holds_files(self, *, failed: bool) -> bool:
        return True

    def _arguments(self, call: Call) -> Any:
        return arguments_value(call)

    def _result(self, result: Result) -> Json:
        message = super()._result(result) | {"tool_name": result.call.name}
        return {key: value for key, value in message.items() if value or key == "content"}

    def _content(self, text: str, files: Sequence[File]) -> Json:
        return {"content": text, **({"images": [file.base64 for file in files]} if files else {})}

    def _path(self) -> str:
        return "/api/chat"

    def _body(self) -> Json:
        options = self.max_tokens and {"num_predict": self.max_tokens}
        return super()._body() | {"stream": self.stream, "think": self.thinks or None, "options": options}
