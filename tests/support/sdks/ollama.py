import ollama

from tests.support.sdks import PROMPT, TOOLS
from tests.support.sdks.loop import adrive, as_sent, chat_tools, drive, name_as_sent

WIRE = "ollama"
MODEL = "qwen3-vl"
HAS_FLAG = False


def run(tools=TOOLS, *, url=None, model=MODEL, stream=False, fault=None, prompt=PROMPT):
    def send(request):
        reply = client.chat(**request, stream=stream)
        return list(reply) if stream else [reply]

    with ollama.Client(url) as client:
        return drive(_conversation(tools, model, fault, prompt), send)


async def arun(tools=TOOLS, *, url=None, model=MODEL, stream=False, fault=None, prompt=PROMPT):
    async def send(request):
        reply = await client.chat(**request, stream=stream)
        return [chunk async for chunk in reply] if stream else [reply]

    async with ollama.AsyncClient(url) as client:
        return await adrive(_conversation(tools, model, fault, prompt), send)


def _conversation(tools, model, fault, prompt):
    messages = [{"role": "user", "content": prompt}]
    while True:
        chunks = yield {"model": model, "tools": chat_tools(tools), "messages": messages}
        calls = [call.function for chunk in chunks for call in chunk.message.tool_calls or []]
        if not calls:
            return "".join(chunk.message.content or "" for chunk in chunks)
        repeated = [
            {"function": {"name": name_as_sent(call.name, fault), "arguments": call.arguments}} for call in calls
        ]
        messages.append({"role": "assistant", "tool_calls": repeated})
        for call in calls:
            text, image = as_sent(tools[call.name], fault)
            images = [image] if image else None
            messages.append(
                {"role": "tool", "tool_name": name_as_sent(call.name, fault), "content": text, "images": images}
            )
