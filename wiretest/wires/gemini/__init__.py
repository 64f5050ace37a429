"""Gemini's generateContent, also as Vertex serves it."""

import re
from collections.abc import Sequence
from typing import Any

from wiretest.conversation.exchange import Exchange, Prompt, Reply
from wiretest.conversation.http import Request, Response
from wiretest.conversation.jsontext import as_list, as_object, as_text
from wiretest.conversation.parts import Message, ToolResult
from wiretest.wires import streams
from wiretest.wires.base import Wire, json_response
from wiretest.wires.drafts import BYTES_PER_TOKEN, Draft
from wiretest.wires.gemini import deltas, replies
from wiretest.wires.gemini.contents import read_content, read_declarations, read_parts
from wiretest.wires.gemini.fields import each, field

_STREAM_VERB = ":streamGenerateContent"
_MODEL = re.compile(r".*(?:^|/)(?:models|tunedModels|endpoints)/(.+):\w+$")
_MODEL_LOOKUP = re.compile(r"/((?:publishers/google/)?models/[^/:]+)$")


class Gemini(Wire):
    name = "gemini"
    last_event = rb'"finish_?[Rr]eason"\s*:\s*"'
    arguments_as_text = "never"
    how_to_flag = "put the failure under the `error` key of `response`"
    history_key = "contents"
    id_keys = frozenset({"id", "fileUri", "file_uri", "cachedContent", "cached_content"})
    opaque_keys = frozenset({"thoughtSignature", "thought_signature"})
    payload_keys = frozenset({"args", "response"})

    def recognises(self, request: Request) -> bool:
        return (
            request.method == "POST"
            and request.path.endswith((":generateContent", _STREAM_VERB))
            and "contents" in as_object(request.json)
        )

    def read_request(self, request: Request, earlier: Sequence[Exchange]) -> Prompt:
        body = request.json
        if isinstance(body["contents"], list):
            messages = self.read_history(body["contents"], earlier)
        else:
            messages = [self.read_message(item, path) for path, item in each(body, "contents")]
        cached = bool(field(body, "cachedContent"))
        model = _MODEL.match(request.path)
        return Prompt(
            model=model[1] if model else as_text(body.get("model")),
            messages=messages,
            tools=read_declarations(body),
            # Computer use brings functions of its own, such as `click_at`.
            tools_hidden=cached or any(field(toolset, "computerUse") is not None for _, toolset in each(body, "tools")),
            stream=request.path.endswith(_STREAM_VERB),
            stateful=cached and _opens_mid_turn(messages),
            raw=body,
        )

    def read_message(self, item: Any, path: str) -> Message:
        return read_content(item, path)

    def read_reply(self, response: Response) -> Reply:
        chunks = streams.read_events(response.body)
        parts = [
            part
            for chunk in chunks
            for candidate in as_list(chunk.get("candidates"))[:1]
            # Each chunk of a stream can belong to any of several candidates. Clients follow the first.
            if not field(candidate, "index")
            for _, part in each(field(candidate, "content"), "parts")
        ]
        reply_id = as_text(field(chunks[0], "responseId")) if chunks else ""
        return Reply(reply_id, read_parts({"parts": deltas.assemble(parts)}, "candidates[0].content"))

    def write_reply(self, exchange: Exchange, draft: Draft) -> Response:
        return replies.write_reply(exchange, draft)

    def write_error(self, exchange: Exchange, status: int, message: str) -> Response:
        return replies.write_error(status, message)

    def forces_call(self, prompt: Prompt) -> bool:
        return str(field(prompt.raw, "toolConfig", "functionCallingConfig", "mode")).upper() == "ANY"

    def answer_schema(self, prompt: Prompt) -> Any:
        config = field(prompt.raw, "generationConfig")
        schema = field(config, "responseJsonSchema") or field(config, "responseSchema")
        return (schema or {}) if field(config, "responseMimeType") == "application/json" else None

    def answer_side_request(self, request: Request) -> Response | None:
        if request.path.endswith(":countTokens"):
            return json_response({"totalTokens": request.size // BYTES_PER_TOKEN})
        if request.method == "GET" and _is_for_google(request) and (found := _MODEL_LOOKUP.search(request.path)):
            limits = {"inputTokenLimit": 1_048_576, "outputTokenLimit": 65_536}
            methods = ["generateContent", "countTokens"]
            return json_response({"name": found[1], **limits, "supportedGenerationMethods": methods})
        return None


def _opens_mid_turn(messages: list[Message]) -> bool:
    """Whether the history's start is missing, as when a client has moved it into a cache."""
    return any(
        first.role == "assistant" or any(type(part) is ToolResult for part in first.parts) for first in messages[:1]
    )


def _is_for_google(request: Request) -> bool:
    """Whether a look-up is meant for Google. Other providers have `/v1/models/` too."""
    return (
        request.host.endswith(".googleapis.com")
        or "x-goog-api-key" in request.headers
        or "/v1beta/models/" in request.path
        or "/publishers/google/" in request.path
    ) and "/openai/" not in request.path
