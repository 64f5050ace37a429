"""Chat Completions, as OpenAI serves it and as the many compatible hosts vary it."""

import re
from collections.abc import Sequence
from typing import Any

from wiretest.conversation.exchange import Exchange, Prompt, Reply
from wiretest.conversation.http import Request, Response
from wiretest.conversation.jsontext import as_list, as_object, as_text
from wiretest.conversation.parts import Message, Part, Reasoning, ToolUse
from wiretest.wires import blocks, openai_service, streams
from wiretest.wires.chat_shape import ChatShapedWire, read_audio, read_file
from wiretest.wires.drafts import Draft
from wiretest.wires.openai_chat import deltas, mistral, replies

_DEPLOYMENT = re.compile(r"/deployments/([^/]+)/chat/completions$")
_URL_BLOCKS = {"image_url": "image", "video_url": "video", "audio_url": "audio", "document_url": "document"}


class OpenAIChat(ChatShapedWire):
    name = "openai-chat"
    last_event = rb'"finish_reason"\s*:\s*"\w|data: ?\[DONE\]'
    id_keys = frozenset({"id", "tool_call_id", "file_id"})
    opaque_keys = frozenset(
        {
            *deltas.REASONING_TEXTS,
            *deltas.REASONING_LISTS,
            "reasoning_opaque",
            "signature",
            "thinking",
            "thought_signature",
        }
    )
    incidental_keys = frozenset({"cache_control", "copilot_cache_control", "prompt_cache_breakpoint"})
    payload_keys = frozenset({"arguments"})

    def recognises(self, request: Request) -> bool:
        return (
            request.method == "POST"
            and request.path.endswith(("/chat/completions", "/agents/completions"))
            and "messages" in as_object(request.json)
        )

    def read_request(self, request: Request, earlier: Sequence[Exchange]) -> Prompt:
        prompt = super().read_request(request, earlier)
        for path, function in blocks.each_object(prompt.raw.get("functions"), "functions"):
            prompt.tools.append(blocks.read_function(function, path))
        if not prompt.model and (deployment := _DEPLOYMENT.search(request.path)):
            prompt.model = deployment[1]
        # A Mistral agent and an OpenRouter preset keep tools on the server.
        prompt.tools_hidden = "agent_id" in prompt.raw or "preset" in prompt.raw or "@preset/" in prompt.model
        return prompt

    def read_block(self, block: dict[str, Any], path: str) -> Part | None:
        match kind := as_text(block.get("type")):
            case "text" | "refusal":
                return blocks.read_text(block.get(kind), path)
            case "file":
                # Mistral puts `file_id` on the block itself.
                return read_file(as_object(block.get("file")) or {"file_id": block.get("file_id")}, block, path)
            case "input_audio":
                return read_audio(block, path)
            case "thinking" if isinstance(block.get("thinking"), list):
                text = "".join(as_text(as_object(chunk).get("text")) for chunk in block["thinking"])
                return Reasoning(path, text, as_text(block.get("signature")), raw=block)
            case _ if kind in _URL_BLOCKS:
                # Mistral takes the URL bare.
                url = block.get(kind)
                url = url.get("url") if isinstance(url, dict) else url
                return blocks.read_media_url(url, _URL_BLOCKS[kind], block, path)
        return None

    def read_for_host(self, exchange: Exchange, new: list[Message]) -> None:
        for message in new if mistral.is_for_mistral(exchange) else ():
            message.parts = [*mistral.with_resources_read(message.parts, self.read_block)]

    def read_reasoning(self, message: dict[str, Any], path: str) -> list[Part]:
        parts: list[Part] = []
        for key in deltas.REASONING_TEXTS:
            # DeepSeek asks only that its key be there, so an empty one counts.
            if isinstance(text := message.get(key), str) and (text or key == "reasoning_content"):
                parts.append(Reasoning(f"{path}.{key}", text, raw=text))
        if opaque := as_text(message.get("reasoning_opaque")):
            parts.append(Reasoning(f"{path}.reasoning_opaque", signature=opaque, raw=opaque))
        for key in deltas.REASONING_LISTS:
            if isinstance(details := message.get(key), list):
                parts += blocks.read_content(details, f"{path}.{key}", _read_detail)
        return parts

    def read_calls(self, message: dict[str, Any], path: str) -> list[Part]:
        calls = super().read_calls(message, path)
        # Some clients mirror their first call in the legacy field.
        if not calls and (legacy := as_object(message.get("function_call"))):
            arguments = blocks.decode_arguments(legacy.get("arguments"))
            calls.append(ToolUse(f"{path}.function_call", "", as_text(legacy.get("name")), arguments, raw=legacy))
        return calls

    def read_call(self, call: dict[str, Any], path: str) -> ToolUse | None:
        if custom := as_object(call.get("custom")):
            name = as_text(custom.get("name"))
            return ToolUse(path, as_text(call.get("id")), name, custom.get("input"), "custom", raw=call)
        use = super().read_call(call, path)
        if use and (extra := as_object(call.get("extra_content"))):
            use.signature = as_text(as_object(extra.get("google") or extra.get("vertex")).get("thought_signature"))
        return use

    def read_reply(self, response: Response) -> Reply:
        events = streams.read_events(response.body)
        # Azure opens a stream with a chunk that has no id.
        reply_id = next((found for event in events if (found := as_text(event.get("id")))), "")
        choices = [
            choice
            for event in events
            for choice in map(as_object, as_list(event.get("choices")))
            if not choice.get("index")
        ]
        if len(choices) == 1 and choices[0].get("message"):
            message = choices[0]["message"]
        else:
            message = deltas.assemble(as_object(choice.get("delta")) for choice in choices)
        return Reply(reply_id, self.read_model_turn(message, "choices[0].message"))

    def error_in(self, event: streams.Event) -> Any:
        # Gateways put the error beside the choices, or within one.
        choices = map(as_object, as_list(event.get("choices")))
        within = (one.get("error") or ("error" if one.get("finish_reason") == "error" else None) for one in choices)
        return super().error_in(event) or next(filter(None, within), None)

    def write_reply(self, exchange: Exchange, draft: Draft) -> Response:
        return replies.write_reply(exchange, draft)

    def write_error(self, exchange: Exchange, status: int, message: str) -> Response:
        return openai_service.write_error(exchange, status, message)

    def answer_side_request(self, request: Request) -> Response | None:
        return openai_service.answer_models(request)


def _read_detail(detail: dict[str, Any], path: str) -> Part:
    """An entry of OpenRouter's `reasoning_details`, or of a LiteLLM gateway's `thinking_blocks`."""
    text = as_text(detail.get("text") or detail.get("summary") or detail.get("thinking"))
    return Reasoning(
        path, text, as_text(detail.get("signature") or detail.get("data")), as_text(detail.get("id")), detail
    )
