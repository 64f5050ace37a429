import cohere

from tests.support.sdks import PROMPT, TOOLS
from tests.support.sdks.loop import adrive, chat_tools, chat_turn, drive

WIRE = "cohere"
MODEL = "command-a-plus-05-2026"
HAS_FLAG = False


def run(tools=TOOLS, *, url=None, model=MODEL, stream=False, fault=None, prompt=PROMPT):
    def send(request):
        return _add_up(client.chat_stream(**request)) if stream else _unpack(client.chat(**request).message)

    with cohere.ClientV2(**_options(url)) as client:
        return drive(_conversation(tools, model, fault, prompt), send)


async def arun(tools=TOOLS, *, url=None, model=MODEL, stream=False, fault=None, prompt=PROMPT):
    async def send(request):
        if stream:
            return _add_up([event async for event in client.chat_stream(**request)])
        return _unpack((await client.chat(**request)).message)

    async with cohere.AsyncClientV2(**_options(url)) as client:
        return await adrive(_conversation(tools, model, fault, prompt), send)


def _options(url):
    return {"base_url": url, "api_key": "dummy"} if url else {}


def _conversation(tools, model, fault, prompt):
    messages = [{"role": "user", "content": prompt}]
    while True:
        text, plan, calls = yield {"model": model, "tools": chat_tools(tools), "messages": messages}
        if not calls:
            return text
        messages += chat_turn(calls, tools, fault, tool_plan=plan)


def _unpack(message):
    text = "".join(block.text for block in message.content or [] if block.type == "text")
    return text, message.tool_plan or "", [call.dict() for call in message.tool_calls or []]


def _add_up(events):
    text, plan, calls = "", "", []
    for event in events:
        match event.type:
            case "content-delta":
                text += event.delta.message.content.text or ""
            case "tool-plan-delta":
                plan += event.delta.message.tool_plan
            case "tool-call-start":
                calls.append(event.delta.message.tool_calls.dict())
            case "tool-call-delta":
                calls[-1]["function"]["arguments"] += event.delta.message.tool_calls.function.arguments
    return text, plan, calls
