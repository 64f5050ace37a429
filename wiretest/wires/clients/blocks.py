"""Clients of the two wires whose results are blocks in the user's message: Messages and Converse."""

from abc import abstractmethod
from collections.abc import Sequence
from urllib.parse import quote

from wiretest.conversation.http import Response
from wiretest.conversation.parts import Call, Text
from wiretest.wires import streams
from wiretest.wires.anthropic import Anthropic
from wiretest.wires.bedrock_converse import BedrockConverse
from wiretest.wires.blocks import arguments_value
from wiretest.wires.clients.base import NO_TEXT, THINKING_BUDGET, Client, File, Json, Result, text_blocks

_THINKING = {"type": "enabled", "budget_tokens": THINKING_BUDGET}
_MAX_TOKENS = 4 * THINKING_BUDGET


class _BlockClient(Client):
    def holds_files(self, *, failed: bool) -> bool:
        return not failed  # Claude takes only text in a failed result.

    def say(self, text: str, files: Sequence[File] = ()) -> None:
        self.history.append({"role": "user", "content": self._blocks(text, files)})

    def repeat(self, response: Response) -> None:
        parts = self.wire.read_reply(response).parts
        blocks = [self._blocks(part.text) if isinstance(part, Text) else [getattr(part, "raw", {})] for part in parts]
        self.history.append({"role": "assistant", "content": [block for some in blocks for block in some]})

    def _add_results(self, results: Sequence[Result]) -> None:
        self.history.append({"role": "user", "content": [*map(self._result, results)]})

    def _add_after_results(self, files: Sequence[File]) -> None:
        self.history[-1]["content"] += self._blocks("", files)

    @abstractmethod
    def _blocks(self, text: str, files: Sequence[File] = ()) -> list[Json]: ...

    @abstractmethod
    def _result(self, result: Result) -> Json: ...


class AnthropicClient(_BlockClient):
    wire = Anthropic()
    token_keys = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
    stops_for_calls = rb'"stop_reason"\s*:\s*"tool_use"'

    def invent(self, call: Call, call_id: str) -> None:
        use = {"type": "tool_use", "id": call_id, "name": call.name, "input": arguments_value(call)}
        self.history.append({"role": "assistant", "content": [use]})

    def _blocks(self, text: str, files: Sequence[File] = ()) -> list[Json]:
        sources = (
            (file.kind, {"type": "base64", "media_type": file.media_type, "data": file.base64}) for file in files
        )
        return [*text_blocks(text), *({"type": kind, "source": source} for kind, source in sources)]

    def _result(self, result: Result) -> Json:
        text = result.text or NO_TEXT * result.failed
        content = self._blocks(text, result.files) if result.files else text
        flag = {"is_error": True} if result.failed else {}
        return {"type": "tool_result", "tool_use_id": result.call.id, "content": content, **flag}

    def _path(self) -> str:
        return "/messages"

    def headers(self, key: str) -> dict[str, str]:
        return super().headers(key) | {"anthropic-version": "2023-06-01"}

    def _key_header(self, key: str) -> dict[str, str]:
        return {"x-api-key": key}

    def _body(self) -> Json:
        return {
            "model": self.model,
            "max_tokens": self.max_tokens or _MAX_TOKENS,
            "stream": self.stream or None,
            "thinking": _THINKING if self.thinks else None,
            "tools": [tool.declared("input_schema") for tool in self.tools] or None,
            "messages": self.history,
        }

    def _stream_flaw(self, events: list[streams.Event]) -> str:
        """SDKs append each block that starts to a list, and look a delta's block up there."""
        if not any(event.get("type") == "message_start" for event in events):
            return "the stream has no `message_start`"
        started = 0
        for event in events:
            kind, index = event.get("type"), event.get("index")
            if kind == "content_block_start":
                if index != started:
                    return f"block {started} of the stream starts with the index {index}"
                started += 1
            elif kind == "content_block_delta" and index not in range(started):
                return f"a delta is for block {index}, which has not started"
        return ""


class ConverseClient(_BlockClient):
    wire = BedrockConverse()
    version = ""
    token_keys = ("inputTokens", "cacheReadInputTokens", "cacheWriteInputTokens")
    stops_for_calls = rb'"stopReason"\s*:\s*"tool_use"'

    def invent(self, call: Call, call_id: str) -> None:
        use = {"toolUseId": call_id, "name": call.name, "input": arguments_value(call)}
        self.history.append({"role": "assistant", "content": [{"toolUse": use}]})

    def _blocks(self, text: str, files: Sequence[File] = ()) -> list[Json]:
        blocks: list[Json] = [{"text": text}] if text else []
        for file in files:
            name = {"name": file.name} if file.kind == "document" else {}
            blocks.append({file.kind: {"format": file.format, **name, "source": {"bytes": file.base64}}})
        return blocks

    def _result(self, result: Result) -> Json:
        content = self._blocks(result.text, result.files) or self._blocks(NO_TEXT)
        flag = {"status": "error"} if result.failed else {}
        return {"toolResult": {"toolUseId": result.call.id, "content": content, **flag}}

    def _path(self) -> str:
        return f"/model/{quote(self.model, safe='')}/converse{'-stream' * self.stream}"

    def _body(self) -> Json:
        specs = [
            {"toolSpec": {"name": name, "description": about, "inputSchema": {"json": schema}}}
            for name, about, schema in self.tools
        ]
        limit = self.max_tokens or (_MAX_TOKENS if self.thinks else None)
        return {
            "inferenceConfig": limit and {"maxTokens": limit},
            "additionalModelRequestFields": {"thinking": _THINKING} if self.thinks else None,
            "toolConfig": {"tools": specs} if specs else None,
            "messages": self.history,
        }
