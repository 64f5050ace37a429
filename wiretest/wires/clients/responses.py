"""A client of the Responses API that resends its history, since few gateways and servers keep one."""

from collections import defaultdict
from collections.abc import Sequence

from wiretest.conversation.http import Response
from wiretest.conversation.jsontext import as_list, as_object, as_text
from wiretest.conversation.parts import Call
from wiretest.wires import streams
from wiretest.wires.blocks import arguments_text, decode_arguments
from wiretest.wires.clients.base import File, Json, OpenAIStyle, Result, text_blocks
from wiretest.wires.openai_responses import OpenAIResponses, whole_response


class ResponsesClient(OpenAIStyle):
    wire = OpenAIResponses()
    token_keys = ("input_tokens",)

    def say(self, text: str, files: Sequence[File] = ()) -> None:
        self.history.append({"type": "message", "role": "user", "content": _content(text, files)})

    def repeat(self, response: Response) -> None:
        self.history += as_list(whole_response(streams.read_events(response.body)).get("output"))

    def invent(self, call: Call, call_id: str) -> None:
        made = {"type": "function_call", "call_id": call_id, "name": call.name, "arguments": arguments_text(call)}
        self.history.append(made)

    def _add_results(self, results: Sequence[Result]) -> None:
        for call, text, files, _ in results:
            self.history.append({"type": "function_call_output", "call_id": call.id, "output": _content(text, files)})

    def _path(self) -> str:
        return "/responses"

    def _body(self) -> Json:
        reasoning = {"effort": "low", "summary": "auto"}
        thinking = {"reasoning": reasoning, "store": False, "include": ["reasoning.encrypted_content"]}
        return {
            "model": self.model,
            "max_output_tokens": self.max_tokens,
            "stream": self.stream or None,
            **(thinking if self.thinks else {}),
            "tools": [{"type": "function", **tool.declared(), "strict": False} for tool in self.tools] or None,
            "input": self.history,
        }

    def _stream_flaw(self, events: list[streams.Event]) -> str:
        """Some clients go by the deltas and others by the last event, so the two must agree."""
        texts: list[str] = []
        arguments: dict[str, list[str]] = defaultdict(list)
        for event in events:
            if event.get("type") == "response.output_text.delta":
                texts.append(as_text(event.get("delta")))
            elif event.get("type") == "response.function_call_arguments.delta":
                arguments[str(event.get("output_index", event.get("item_id")))].append(as_text(event.get("delta")))
        items = list(map(as_object, as_list(whole_response(events).get("output"))))
        made = [decode_arguments(item.get("arguments")) for item in items if item.get("type") == "function_call"]
        if any(decode_arguments("".join(pieces)) not in made for pieces in arguments.values() if any(pieces)):
            return "the deltas of a call's arguments do not add up to the finished call"
        messages = (item.get("content") for item in items if item.get("type") == "message")
        said = "".join(as_text(as_object(block).get("text")) for blocks in messages for block in as_list(blocks))
        if said and texts and "".join(texts).split() != said.split():
            return "the deltas of the text do not add up to the finished message"
        return ""


def _content(text: str, files: Sequence[File]) -> str | list[Json]:
    blocks = text_blocks(text, "input_text")
    for file in files:
        if file.kind == "image":
            blocks.append({"type": "input_image", "image_url": file.url, "detail": "auto"})
        else:
            blocks.append({"type": "input_file", "filename": file.filename, "file_data": file.url})
    return blocks if files else text
