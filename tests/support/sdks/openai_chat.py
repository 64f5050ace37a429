import openai

from tests.support.sdks import PROMPT, TOOLS
from tests.support.sdks.loop import adrive, chat_tools, chat_turn, drive

WIRE = "openai-chat"
MODEL = "gpt-5.4"
HAS_FLAG = False


def run(tools=TOOLS, *, url=None, model=MODEL, stream=False, fault=None, prompt=PROMPT):
    def send(request):
        if not stream:
            return client.chat.completions.create(**request)
        with client.chat.completions.stream(**request) as events:
            return events.get_final_completion()

    with openai.OpenAI(**client_options(url)) as client:
        return drive(_conversation(tools, model, fault, prompt), send)


async def arun(tools=TOOLS, *, url=None, model=MODEL, stream=False, fault=None, prompt=PROMPT):
    async def send(request):
        if not stream:
            return await client.chat.completions.create(**request)
        async with client.chat.completions.stream(**request) as events:
            return await events.get_final_completion()

    async with openai.AsyncOpenAI(**client_options(url)) as client:
        return await adrive(_conversation(tools, model, fault, prompt), send)


def client_options(url):
    return {"base_url": f"{url}/v1", "api_key": "dummy"} if url else {}


def _conversation(tools, model, fault, prompt):
    messages = [{"role": "user", "content": prompt}]
    while True:
        reply = yield {"model": model, "tools": chat_tools(tools), "messages": messages}
        message = reply.choices[0].message
        if not message.tool_calls:
            return message.content or ""
        # The extra fields hold other hosts' reasoning and signatures, which they want back.
        fields = {"content": message.content, **message.model_extra}
        messages += chat_turn(map(_repeat, message.tool_calls), tools, fault, **fields)


def _repeat(call):
    return call.model_dump(exclude={"index": True, "function": {"parsed_arguments"}}, exclude_none=True)
