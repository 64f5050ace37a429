"""What Cohere, Ollama and Responses share with Chat Completions."""

from collections.abc import Sequence
from typing import Any

from wiretest.conversation.exchange import Exchange, Prompt
from wiretest.conversation.http import Request
from wiretest.conversation.jsontext import as_list, as_object, as_text
from wiretest.conversation.parts import Media, Message, Part, Role, Tool, ToolResult, ToolUse, Unknown
from wiretest.wires import blocks
from wiretest.wires.base import Wire

ROLES: dict[str, Role] = {
    "assistant": "assistant",
    "developer": "system",
    "function": "tool",
    "system": "system",
    "tool": "tool",
    "user": "user",
}


class ChatShapedWire(Wire):
    """A list of `messages`, with calls in `tool_calls` and each result in a message of the role `tool`."""

    result_name_key = "name"

    def read_request(self, request: Request, earlier: Sequence[Exchange]) -> Prompt:
        body = as_object(request.json)
        tools = (_read_tool(tool, path) for path, tool in blocks.each_object(body.get("tools"), "tools"))
        return Prompt(
            model=as_text(body.get("model")),
            messages=self.read_history(as_list(body.get("messages")), earlier),
            tools=[tool for tool in tools if tool.name],
            stream=body.get("stream") is True,
            raw=body,
        )

    def read_message(self, item: Any, path: str) -> Message:
        if not isinstance(item, dict):
            return Message(path, "user", [Unknown(path, item)], item)
        role = ROLES.get(as_text(item.get("role")), "user")
        content = self.read_content(item, path)
        if role == "tool":
            call_id, name = as_text(item.get("tool_call_id")), as_text(item.get(self.result_name_key))
            return Message(path, role, [ToolResult(path, call_id, name, content, raw=item)], item)
        if role == "assistant":
            content = [*self.read_reasoning(item, path), *content, *self.read_calls(item, path)]
        return Message(path, role, content, item)

    def answer_schema(self, prompt: Prompt) -> Any:
        return blocks.schema_in(prompt.raw.get("response_format"))

    def read_model_turn(self, message: Any, path: str) -> list[Part]:
        """The parts of a reply's message, from which streams and some hosts omit the role."""
        return self.read_message({**as_object(message), "role": "assistant"}, path).parts

    def read_content(self, message: dict[str, Any], path: str) -> list[Part]:
        return blocks.read_content(message.get("content"), f"{path}.content", self.read_block)

    def read_block(self, block: dict[str, Any], path: str) -> Part | None:
        return None

    def read_reasoning(self, message: dict[str, Any], path: str) -> list[Part]:
        return []

    def read_calls(self, message: dict[str, Any], path: str) -> list[Part]:
        calls = message.get("tool_calls")
        if calls and not isinstance(calls, list):
            return [Unknown(f"{path}.tool_calls", calls)]
        return blocks.read_content(calls or None, f"{path}.tool_calls", self.read_call)

    def read_call(self, call: dict[str, Any], path: str) -> ToolUse | None:
        function = call.get("function")
        if not isinstance(function, dict):
            return None
        arguments = blocks.decode_arguments(function.get("arguments"))
        return ToolUse(path, as_text(call.get("id")), as_text(function.get("name")), arguments, raw=call)


def _read_tool(tool: dict[str, Any], path: str) -> Tool:
    kind = "custom" if tool.get("type") == "custom" else "function"
    declared = as_object(tool.get(kind))
    return Tool(path, as_text(declared.get("name")), declared.get("parameters"), kind)


def read_file(file: dict[str, Any], block: dict[str, Any], path: str) -> Media | None:
    """OpenAI's file fields. The block makes it a document, whatever type its bytes have."""
    data = file.get("file_data")
    found = blocks.read_media_url(data or file.get("file_url"), "document", block, path)
    if found is None and data and isinstance(data, str):
        found = Media(path, "document", encoded=data, raw=block)
    found = found or blocks.read_media_id(file.get("file_id"), "document", block, path)
    if found:
        found.name = as_text(file.get("filename"))
    return found


def read_audio(block: dict[str, Any], path: str) -> Media | None:
    """OpenAI's `input_audio`. Mistral puts the base64 or a URL in place of the object."""
    audio = block.get("input_audio")
    data = audio.get("data") if isinstance(audio, dict) else audio
    if not isinstance(data, str):
        return None
    declared = as_text(as_object(audio).get("format"))
    media_type = declared and f"audio/{'mpeg' if declared == 'mp3' else declared}"
    return blocks.read_media_url(data, "audio", block, path) or Media(path, "audio", media_type, data, raw=block)
