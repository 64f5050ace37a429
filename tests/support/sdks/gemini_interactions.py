"""The loop resends its history. With `stateful` it names the previous interaction instead."""

import json

from tests.support.sdks import PROMPT, SCHEMA, TOOLS
from tests.support.sdks.gemini import connect
from tests.support.sdks.loop import as_sent, encode, name_as_sent
from wiretest.conversation.media import sniff

WIRE = "gemini-interactions"
MODEL = "gemini-3.5-flash"
HAS_FLAG = True


def run(tools=TOOLS, *, url=None, model=MODEL, stream=False, fault=None, prompt=PROMPT, stateful=False):
    chat = _Chat(tools, model, fault, prompt, stateful)
    with connect(url) as client:
        while chat.text is None:
            reply = client.interactions.create(**chat.request, stream=stream)
            chat.hear(_gather(list(reply)) if stream else _as_json(reply))
    return chat.text


async def arun(tools=TOOLS, *, url=None, model=MODEL, stream=False, fault=None, prompt=PROMPT, stateful=False):
    chat = _Chat(tools, model, fault, prompt, stateful)
    with connect(url) as client:
        async with client.aio as aio:
            while chat.text is None:
                reply = await aio.interactions.create(**chat.request, stream=stream)
                chat.hear(_gather([event async for event in reply]) if stream else _as_json(reply))
    return chat.text


def _as_json(value):
    return value.model_dump(mode="json", exclude_none=True)


def _gather(events):
    steps, arguments = {}, {}
    for event in events:
        if event.event_type == "step.start":
            steps[event.index] = _as_json(event.step)
        elif event.event_type == "step.delta" and event.delta.type == "arguments_delta":
            arguments[event.index] = arguments.get(event.index, "") + event.delta.arguments
        elif event.event_type == "step.delta" and event.delta.type == "thought_signature":
            steps[event.index]["signature"] = event.delta.signature
        elif event.event_type == "step.delta" and event.delta.type == "text":
            steps[event.index].setdefault("content", []).append(_as_json(event.delta))
    for index, text in arguments.items():
        steps[index]["arguments"] = json.loads(text)
    return {"id": events[0].interaction.id, "steps": list(steps.values())}


class _Chat:
    def __init__(self, tools, model, fault, prompt, stateful):
        self.tools, self.fault, self.text = tools, fault, None
        self.request = {
            "model": model,
            "input": [{"type": "user_input", "content": [{"type": "text", "text": prompt}]}],
            "tools": [{"type": "function", "name": name, "parameters": SCHEMA} for name in tools],
            "store": stateful,
        }

    def hear(self, interaction):
        steps = interaction["steps"]
        results = [self._answer(step) for step in steps if step["type"] == "function_call"]
        if not results:
            self.text = "".join(block["text"] for step in steps for block in step.get("content", []))
        elif self.request["store"]:
            self.request |= {"input": results, "previous_interaction_id": interaction["id"]}
        else:
            self.request["input"] += steps + results

    def _answer(self, call):
        outcome = self.tools[call["name"]]
        text, image = as_sent(outcome, self.fault)
        call["name"] = name_as_sent(call["name"], self.fault)
        blocks = [{"type": "text", "text": text}] if text else []
        if image:
            blocks.append({"type": "image", "mime_type": sniff(image), "data": encode(image)})
        flag = {"is_error": True} if outcome.failed and self.fault != "drop-flag" else {}
        return {"type": "function_result", "call_id": call["id"], "name": call["name"], "result": blocks or "", **flag}
