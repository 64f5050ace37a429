"""Builds each rule's bad and good request. The manual prints them, and the tests run them."""

import base64
import json
import struct
import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

from wiretest.conversation.exchange import Exchange
from wiretest.conversation.http import Request
from wiretest.wires.reader import Reader

Json = dict[str, Any]

PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC"
PNG_URL = f"data:image/png;base64,{PNG}"
PDF = "JVBERi0xLjQKMSAwIG9iago8PC9UeXBlL0NhdGFsb2c+PgplbmRvYmoKdHJhaWxlcgo8PC9Sb290IDEgMCBSPj4KJSVFT0YK"
TOOL = "screenshot"
SIGNATURE = "c2lnbmVk"
REASONING = {"type": "reasoning", "id": "rs_1", "summary": []}
THINKING = {"type": "thinking", "thinking": "Look first.", "signature": SIGNATURE}
_ASK = "Check the page."
_SCHEMA = {"type": "object", "properties": {}}


class Example(NamedTuple):
    url: str
    body: Json
    earlier_reply: Json | None = None
    """The response to the request before, whose history was this one's first message alone."""
    headers: dict[str, str] | None = None
    fetched: bool = False
    """The body is the response to a GET, and no request's."""
    earlier_fields: Json | None = None
    """What else the request before had that this one has changed."""

    def after(self, reply: Json, **fields: Any) -> "Example":
        return self._replace(earlier_reply=reply, earlier_fields=fields)

    def read(self) -> Exchange:
        """The request by itself, without the one before."""
        return Reader().add(Request("POST", self.url, self.headers, json.dumps(self.body).encode()))

    def to(self, url: str) -> "Example":
        return self._replace(url=url)


def blank_png(width: int) -> str:
    """The base64 of a black image that is one pixel high."""
    header = struct.pack(">IIBBBBB", width, 1, 1, 0, 0, 0, 0)
    # Stored and not compressed, since builds of zlib differ in their output and the manual holds its hash.
    chunks = (b"IHDR" + header, b"IDAT" + zlib.compress(bytes(1 + (width + 7) // 8), 0), b"IEND")
    framed = b"".join((len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4) for chunk in chunks)
    return base64.b64encode(b"\x89PNG\r\n\x1a\n" + framed).decode()


def text(words: str) -> Json:
    return {"type": "text", "text": words}


def user(*content: Json) -> Json:
    return {"role": "user", "content": list(content) or _ASK}


def tool_use(**fields: Any) -> Json:
    return {"type": "tool_use", "id": "toolu_1", "name": TOOL, "input": {}, **fields}


THOUGHT_OUT = {"content": [THINKING, tool_use()]}
"""A reply of Claude's."""


def tool_result(content: Any = "Done.", **fields: Any) -> Json:
    return {"type": "tool_result", "tool_use_id": "toolu_1", "content": content, **fields}


def image(data: str = PNG, media_type: str = "image/png", block: str = "image") -> Json:
    return {"type": block, "source": {"type": "base64", "media_type": media_type, "data": data}}


def anthropic_tool() -> Json:
    return {"name": TOOL, "input_schema": _SCHEMA}


def anthropic(*answer: Json, said: Sequence[Json] = (), **fields: Any) -> Example:
    turn = {"role": "assistant", "content": list(said) or [tool_use()]}
    body = {"model": "claude-sonnet-4-6", "max_tokens": 2048, "tools": [anthropic_tool()]}
    messages = [user(), turn, user(*answer or [tool_result()])]
    return Example("https://api.anthropic.com/v1/messages", {**body, **fields, "messages": messages})


def chat_call(id: str = "call_1", name: str = TOOL, arguments: Any = "{}") -> Json:
    return {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}


def chat_turn(*calls: Json, **fields: Any) -> Json:
    return {"role": "assistant", "tool_calls": list(calls) or [chat_call()], **fields}


def tool_message(content: Any = "Done.", id: str = "call_1", **fields: Any) -> Json:
    return {"role": "tool", "tool_call_id": id, "content": content, **fields}


def image_url(url: str = PNG_URL) -> Json:
    return {"type": "image_url", "image_url": {"url": url}}


def chat_tool(name: str = TOOL, parameters: Json = _SCHEMA, **fields: Any) -> Json:
    return {"type": "function", "function": {"name": name, "parameters": parameters, **fields}}


def chat(*messages: Json, **fields: Any) -> Example:
    history = [user(), *(messages or [chat_turn(), tool_message()])]
    body = {"model": "gpt-5", "tools": [chat_tool()], **fields, "messages": history}
    return Example("https://api.openai.com/v1/chat/completions", body)


def chat_reply(*calls: Json, **fields: Any) -> Json:
    return {"choices": [{"index": 0, "message": chat_turn(*calls, **fields)}]}


def function_call(**fields: Any) -> Json:
    return {"type": "function_call", "call_id": "call_1", "name": TOOL, "arguments": "{}", **fields}


def function_output(output: Any = "Done.", **fields: Any) -> Json:
    return {"type": "function_call_output", "call_id": "call_1", "output": output, **fields}


def responses(*items: Json, **fields: Any) -> Example:
    tools = [{"type": "function", "name": TOOL, "parameters": _SCHEMA}]
    history = [user(), *(items or [function_call(), function_output()])]
    body = {"model": "gpt-5", "tools": tools, **fields, "input": history}
    return Example("https://api.openai.com/v1/responses", body)


def gemini_call(signature: str = SIGNATURE, **fields: Any) -> Json:
    call = {"functionCall": {"name": TOOL, "args": {}, **fields}}
    return {**call, "thoughtSignature": signature} if signature else call


def gemini_response(**fields: Any) -> Json:
    return {"functionResponse": {"name": TOOL, "response": {"output": "Done."}, **fields}}


def inline_data(data: str = PNG, media_type: str = "image/png") -> Json:
    return {"inlineData": {"mimeType": media_type, "data": data}}


def gemini(*answers: list[Json], said: Sequence[Json] = (), model: str = "gemini-3.6-flash", **fields: Any) -> Example:
    contents = [
        {"role": "user", "parts": [{"text": _ASK}]},
        {"role": "model", "parts": list(said) or [gemini_call()]},
        *({"role": "user", "parts": parts} for parts in answers or [[gemini_response()]]),
    ]
    return Example(
        f"https://generativelanguage.googleapis.com/v1beta/models/{model}:generateContent",
        {"tools": [{"functionDeclarations": [{"name": TOOL}]}], **fields, "contents": contents},
    )


def converse_result(*content: Json, **fields: Any) -> Json:
    return {"toolResult": {"toolUseId": "tooluse_1", "content": list(content) or [{"text": "Done."}], **fields}}


def converse_image(data: str = PNG) -> Json:
    return {"image": {"format": "png", "source": {"bytes": data}}}


def converse_document(name: str) -> Json:
    return {"document": {"format": "pdf", "name": name, "source": {"bytes": PDF}}}


def converse(*answer: Json, model: str = "us.anthropic.claude-sonnet-4-6", tools: bool = True) -> Example:
    turn = {"role": "assistant", "content": [{"toolUse": {"toolUseId": "tooluse_1", "name": TOOL, "input": {}}}]}
    config = {"toolConfig": {"tools": [{"toolSpec": {"name": TOOL, "inputSchema": {"json": _SCHEMA}}}]}}
    return Example(
        f"https://bedrock-runtime.us-east-1.amazonaws.com/model/{model}/converse",
        {**(config if tools else {}), "messages": [user({"text": _ASK}), turn, user(*answer or [converse_result()])]},
    )
