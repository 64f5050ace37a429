"""Clients of Gemini's two wires: generateContent and Interactions."""

from collections.abc import Sequence
from urllib.parse import quote

from wiretest.conversation.http import Response
from wiretest.conversation.parts import Call, Text
from wiretest.wires.blocks import arguments_value
from wiretest.wires.clients.base import NO_TEXT, Client, File, Json, Result, text_blocks
from wiretest.wires.gemini import Gemini
from wiretest.wires.gemini_interactions import GeminiInteractions
from wiretest.wires.hosts import gemini_version

NO_SIGNATURE = "skip_thought_signature_validator"
"""Google's stand-in for the signature of a call that Gemini did not make."""


class _GoogleClient(Client):
    version = "/v1beta"

    def holds_files(self, *, failed: bool) -> bool:
        return (gemini_version(self.model) or (3, 0)) >= (3, 0)

    def _key_header(self, key: str) -> dict[str, str]:
        return {"x-goog-api-key": key}


class GeminiClient(_GoogleClient):
    wire = Gemini()
    needs_ids = False
    token_keys = ("promptTokenCount",)

    def say(self, text: str, files: Sequence[File] = ()) -> None:
        self.history.append({"role": "user", "parts": [*([{"text": text}] if text else []), *map(_inline, files)]})

    def repeat(self, response: Response) -> None:
        # A signed text is read as two parts at one path, the second of which has all of it.
        parts = {part.path: part for part in self.wire.read_reply(response).parts}.values()
        said = [{"text": part.text} if isinstance(part, Text) else getattr(part, "raw", {}) for part in parts]
        self.history.append({"role": "model", "parts": said})

    def invent(self, call: Call, call_id: str) -> None:
        made = {"functionCall": {"name": call.name, "args": arguments_value(call)}, "thoughtSignature": NO_SIGNATURE}
        self.history.append({"role": "model", "parts": [made]})

    def _add_results(self, results: Sequence[Result]) -> None:
        parts = []
        for call, text, files, failed in results:
            response = {"error": text or NO_TEXT} if failed else {"output": text}
            fields = {"id": call.id, "name": call.name, "response": response, "parts": list(map(_inline, files))}
            parts.append({"functionResponse": _given(fields)})
        self.history.append({"role": "user", "parts": parts})

    def _path(self) -> str:
        verb = "streamGenerateContent?alt=sse" if self.stream else "generateContent"
        return f"/models/{quote(self.model.removeprefix('models/'))}:{verb}"

    def _body(self) -> Json:
        # Gemini refuses an object that has no properties.
        declared = [
            {"name": name, "description": about, **({"parameters": schema} if schema.get("properties") else {})}
            for name, about, schema in self.tools
        ]
        config = {"maxOutputTokens": self.max_tokens, "thinkingConfig": self.thinks and {"includeThoughts": True}}
        return {
            "generationConfig": _given(config) or None,
            "tools": [{"functionDeclarations": declared}] if declared else None,
            "contents": self.history,
        }


class InteractionsClient(_GoogleClient):
    wire = GeminiInteractions()
    token_keys = ("total_input_tokens",)
    stops_for_calls = rb'"status"\s*:\s*"requires_action"'

    def say(self, text: str, files: Sequence[File] = ()) -> None:
        self.history.append({"type": "user_input", "content": _blocks(text, files)})

    def repeat(self, response: Response) -> None:
        for part in self.wire.read_reply(response).parts:
            if isinstance(part, Text):
                self.history.append({"type": "model_output", "content": _blocks(part.text)})
            else:
                self.history.append(getattr(part, "raw", {}))

    def invent(self, call: Call, call_id: str) -> None:
        made = {"type": "function_call", "id": call_id, "name": call.name, "arguments": arguments_value(call)}
        self.history += [{"type": "thought", "signature": NO_SIGNATURE}, made]

    def _add_results(self, results: Sequence[Result]) -> None:
        for call, text, files, failed in results:
            result = {"call_id": call.id, "name": call.name, "result": _blocks(text, files) or NO_TEXT}
            self.history.append({"type": "function_result", **result, **({"is_error": True} if failed else {})})

    def _path(self) -> str:
        return "/interactions"

    def _body(self) -> Json:
        config = {"max_output_tokens": self.max_tokens, "thinking_summaries": self.thinks and "auto"}
        return {
            "model": self.model,
            "store": False,
            "stream": self.stream or None,
            "generation_config": _given(config) or None,
            "tools": [{"type": "function", **tool.declared()} for tool in self.tools] or None,
            "input": self.history,
        }


def _given(fields: Json) -> Json:
    return {key: value for key, value in fields.items() if value}


def _inline(file: File) -> Json:
    return {"inlineData": {"mimeType": file.media_type, "data": file.base64}}


def _blocks(text: str, files: Sequence[File] = ()) -> list[Json]:
    return [
        *text_blocks(text),
        *({"type": file.kind, "mime_type": file.media_type, "data": file.base64} for file in files),
    ]
