"""An agent whose tools are real functions, and whose adapter can be told what to send."""

import anthropic

from tests.support.sdks.loop import encode
from wiretest.conversation.media import sniff


def result(text="", *files, failed=False):
    blocks = [{"type": "text", "text": text}] if text else []
    for file in files:
        source = {"type": "base64", "media_type": sniff(file), "data": encode(file)}
        blocks.append({"type": "image" if sniff(file).startswith("image/") else "document", "source": source})
    return {"content": blocks, "is_error": failed}


def converse(answer, names=("screenshot",)):
    """`answer` takes a turn's calls, and gives a `result` for each."""
    tools = [{"name": name, "input_schema": {"type": "object"}} for name in names]
    messages = [{"role": "user", "content": "Check the shop."}]
    with anthropic.Anthropic(api_key="dummy") as client:
        while True:
            reply = client.messages.create(model="claude-sonnet-4-6", max_tokens=99, tools=tools, messages=messages)
            if not (calls := [block for block in reply.content if block.type == "tool_use"]):
                return
            results = [
                {"type": "tool_result", "tool_use_id": call.id, **sent}
                for call, sent in zip(calls, answer(calls), strict=True)
            ]
            messages += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": results}]
