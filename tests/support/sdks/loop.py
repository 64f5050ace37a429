"""What the agent loops share. A conversation is a generator that yields requests and is sent replies."""

import base64

from tests.support.sdks import SCHEMA, WRONG_NAME
from wiretest.conversation.media import sniff


def drive(conversation, send):
    reply = None
    while True:
        try:
            request = conversation.send(reply)
        except StopIteration as end:
            return end.value
        reply = send(request)


async def adrive(conversation, send):
    reply = None
    while True:
        try:
            request = conversation.send(reply)
        except StopIteration as end:
            return end.value
        reply = await send(request)


def encode(image):
    return base64.b64encode(image).decode()


def data_url(image):
    return f"data:{sniff(image)};base64,{encode(image)}"


def as_sent(outcome, fault):
    """The text and the image that an adapter with this fault makes of a tool's outcome."""
    if outcome.image and fault == "image-as-text":
        return f"{outcome.text}\n{data_url(outcome.image)}".lstrip(), None
    return outcome.text, None if fault == "drop-image" else outcome.image


def name_as_sent(name, fault):
    return WRONG_NAME if fault == "misname" else name


def chat_tools(tools):
    return [{"type": "function", "function": {"name": name, "parameters": SCHEMA}} for name in tools]


def chat_turn(calls, tools, fault, **fields):
    """The model's calls and their results in the Chat shape, where images must follow the last result."""
    repeated, results, images = [], [], []
    for call in calls:
        name = call["function"]["name"]
        text, image = as_sent(tools[name], fault)
        repeated.append({**call, "function": {**call["function"], "name": name_as_sent(name, fault)}})
        results.append({"role": "tool", "tool_call_id": call["id"], "content": text})
        if image:
            images.append({"type": "image_url", "image_url": {"url": data_url(image)}})
    moved = [{"role": "user", "content": images}] if images else []
    return [{"role": "assistant", **fields, "tool_calls": repeated}, *results, *moved]
