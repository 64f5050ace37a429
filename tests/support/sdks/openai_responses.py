import openai

from tests.support.sdks import PROMPT, SCHEMA, TOOLS
from tests.support.sdks.loop import adrive, as_sent, data_url, drive, name_as_sent
from tests.support.sdks.openai_chat import client_options

WIRE = "openai-responses"
MODEL = "gpt-5-mini"
HAS_FLAG = False


def run(tools=TOOLS, *, url=None, model=MODEL, stream=False, fault=None, prompt=PROMPT):
    def send(request):
        if not stream:
            return client.responses.create(**request)
        with client.responses.stream(**request) as events:
            return events.get_final_response()

    with openai.OpenAI(**client_options(url)) as client:
        return drive(_conversation(tools, model, fault, prompt), send)


async def arun(tools=TOOLS, *, url=None, model=MODEL, stream=False, fault=None, prompt=PROMPT):
    async def send(request):
        if not stream:
            return await client.responses.create(**request)
        async with client.responses.stream(**request) as events:
            return await events.get_final_response()

    async with openai.AsyncOpenAI(**client_options(url)) as client:
        return await adrive(_conversation(tools, model, fault, prompt), send)


def _conversation(tools, model, fault, prompt):
    offered = [{"type": "function", "name": name, "parameters": SCHEMA, "strict": False} for name in tools]
    items = [{"role": "user", "content": prompt}]
    while True:
        reply = yield {"model": model, "tools": offered, "input": items}
        calls = [item for item in reply.output if item.type == "function_call"]
        if not calls:
            return reply.output_text
        items += [_repeat(item, fault) for item in reply.output]
        items += [_answer(call, tools[call.name], fault) for call in calls]


def _repeat(item, fault):
    # The stream helper adds fields of its own, which the API refuses.
    fields = item.model_dump(exclude={"parsed_arguments"}, exclude_none=True, by_alias=True)
    return {**fields, "name": name_as_sent(item.name, fault)} if item.type == "function_call" else fields


def _answer(call, outcome, fault):
    output, image = as_sent(outcome, fault)
    if image:
        text = [{"type": "input_text", "text": output}] if output else []
        output = [*text, {"type": "input_image", "image_url": data_url(image)}]
    return {"type": "function_call_output", "call_id": call.call_id, "output": output}
