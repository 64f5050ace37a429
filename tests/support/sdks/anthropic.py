import anthropic

from tests.support.sdks import PROMPT, SCHEMA, TOOLS
from tests.support.sdks.loop import adrive, as_sent, drive, encode, name_as_sent
from wiretest.conversation.media import sniff

WIRE = "anthropic"
MODEL = "claude-sonnet-4-6"
HAS_FLAG = True


def run(tools=TOOLS, *, url=None, model=MODEL, stream=False, fault=None, prompt=PROMPT):
    def send(request):
        if not stream:
            return client.messages.create(**request)
        with client.messages.stream(**request) as events:
            return events.get_final_message()

    with anthropic.Anthropic(**_options(url)) as client:
        return drive(_conversation(tools, model, fault, prompt), send)


async def arun(tools=TOOLS, *, url=None, model=MODEL, stream=False, fault=None, prompt=PROMPT):
    async def send(request):
        if not stream:
            return await client.messages.create(**request)
        async with client.messages.stream(**request) as events:
            return await events.get_final_message()

    async with anthropic.AsyncAnthropic(**_options(url)) as client:
        return await adrive(_conversation(tools, model, fault, prompt), send)


def _options(url):
    return {"base_url": url, "api_key": "dummy"} if url else {}


def _conversation(tools, model, fault, prompt):
    offered = [{"name": name, "input_schema": SCHEMA} for name in tools]
    messages = [{"role": "user", "content": prompt}]
    while True:
        reply = yield {"model": model, "max_tokens": 1024, "tools": offered, "messages": messages}
        calls = [block for block in reply.content if block.type == "tool_use"]
        if not calls:
            return "".join(block.text for block in reply.content if block.type == "text")
        messages.append({"role": "assistant", "content": [_repeat(block, fault) for block in reply.content]})
        messages.append({"role": "user", "content": _answer(calls, tools, fault)})


def _repeat(block, fault):
    if block.type != "tool_use":
        return block
    return {"type": "tool_use", "id": block.id, "name": name_as_sent(block.name, fault), "input": block.input}


def _answer(calls, tools, fault):
    results, moved = [], []
    for call in calls:
        text, image = as_sent(tools[call.name], fault)
        flagged = tools[call.name].failed and fault != "drop-flag"
        # A failed result must hold text, and nothing but text.
        content = [{"type": "text", "text": text or "failed"}] if text or flagged else []
        if image:
            source = {"type": "base64", "media_type": sniff(image), "data": encode(image)}
            (moved if flagged else content).append({"type": "image", "source": source})
        flag = {"is_error": True} if flagged else {}
        results.append({"type": "tool_result", "tool_use_id": call.id, "content": content, **flag})
    return results + moved
