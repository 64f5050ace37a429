from google import genai
from google.genai import types

from tests.support.sdks import PROMPT, SCHEMA, TOOLS
from tests.support.sdks.loop import as_sent, name_as_sent
from wiretest.conversation.media import sniff

WIRE = "gemini"
MODEL = "gemini-3.5-flash"
HAS_FLAG = True


def connect(url):
    return genai.Client(api_key="dummy", http_options={"base_url": url}) if url else genai.Client()


def run(tools=TOOLS, *, url=None, model=MODEL, stream=False, fault=None, prompt=PROMPT):
    chat = _Chat(tools, model, fault, prompt)
    with connect(url) as client:
        while chat.text is None:
            if stream:
                chat.hear(list(client.models.generate_content_stream(**chat.request)))
            else:
                chat.hear([client.models.generate_content(**chat.request)])
    return chat.text


async def arun(tools=TOOLS, *, url=None, model=MODEL, stream=False, fault=None, prompt=PROMPT):
    chat = _Chat(tools, model, fault, prompt)
    with connect(url) as client:
        async with client.aio as aio:
            while chat.text is None:
                if stream:
                    chat.hear([chunk async for chunk in await aio.models.generate_content_stream(**chat.request)])
                else:
                    chat.hear([await aio.models.generate_content(**chat.request)])
    return chat.text


class _Chat:
    def __init__(self, tools, model, fault, prompt):
        self.tools, self.fault, self.text = tools, fault, None
        # Before Gemini 3 a function response cannot hold media, which then follows in a content of its own.
        self.nests_media = not model.startswith(("gemini-1", "gemini-2"))
        self.contents = [types.UserContent(prompt)]
        declarations = [types.FunctionDeclaration(name=name, parameters_json_schema=SCHEMA) for name in tools]
        config = types.GenerateContentConfig(tools=[types.Tool(function_declarations=declarations)] if tools else None)
        self.request = {"model": model, "contents": self.contents, "config": config}

    def hear(self, chunks):
        parts = [part for chunk in chunks for part in chunk.parts or []]
        calls = [part.function_call for part in parts if part.function_call]
        if not calls:
            self.text = "".join(part.text or "" for part in parts if not part.thought)
            return
        moved = []
        results = [types.Part(function_response=self._answer(call, moved)) for call in calls]
        self.contents += [types.Content(role="model", parts=parts), types.Content(role="user", parts=results)]
        if moved:
            self.contents.append(types.Content(role="user", parts=moved))

    def _answer(self, call, moved):
        outcome = self.tools[call.name]
        text, image = as_sent(outcome, self.fault)
        call.name = name_as_sent(call.name, self.fault)
        # An empty `error` is no flag.
        response = {"error": text or "failed"} if outcome.failed and self.fault != "drop-flag" else {"output": text}
        result = types.FunctionResponse(id=call.id, name=call.name, response=response)
        if image and self.nests_media:
            result.parts = [types.FunctionResponsePart.from_bytes(data=image, mime_type=sniff(image))]
        elif image:
            moved.append(types.Part.from_bytes(data=image, mime_type=sniff(image)))
        return result
