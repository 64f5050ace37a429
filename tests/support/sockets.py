"""Agents on each SDK's WebSocket, and a loopback server, apart from wiretest's own, that plays their provider."""

import asyncio
import base64
import functools
import json
import socket
import ssl
import tempfile
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import aiohttp
import openai
from google import genai
from google.genai import types
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from tests.support.pictures import picture
from tests.support.tls import server_context

PNG = picture()
DATA_URL = f"data:image/png;base64,{base64.b64encode(PNG).decode()}"
TOOL = {"type": "function", "name": "screenshot", "parameters": {"type": "object", "properties": {}}}
IMAGE = {"type": "input_image", "image_url": DATA_URL}
TEXT = "The checkout page."
ASK = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Look."}]}


def _responses_turn(event, fault):
    """The next request's fields, or the final text."""
    output = event["response"]["output"]
    if not (calls := [item for item in output if item["type"] == "function_call"]):
        return output[-1]["content"][0]["text"]
    blocks = [{"type": "input_text", "text": TEXT}, *([] if fault == "dropped" else [IMAGE])]
    given = json.dumps(blocks) if fault == "stringified" else blocks
    results = [{"type": "function_call_output", "call_id": call["call_id"], "output": given} for call in calls]
    return {"input": results, "previous_response_id": event["response"]["id"]}


_RESPONSES = {"model": "gpt-5", "tools": [TOOL], "input": [ASK]}


def responses_sync(url, fault=None):
    with openai.OpenAI(base_url=f"{url}/v1", api_key="dummy").responses.connect() as connection:
        connection.response.create(**_RESPONSES)
        for event in connection:
            if event.type == "response.completed":
                if isinstance(turn := _responses_turn(event.to_dict(), fault), str):
                    return turn
                connection.response.create(**_RESPONSES | turn)
    return None


async def _responses_async(url, fault):
    async with openai.AsyncOpenAI(base_url=f"{url}/v1", api_key="dummy").responses.connect() as connection:
        await connection.response.create(**_RESPONSES)
        async for event in connection:
            if event.type == "response.completed":
                if isinstance(turn := _responses_turn(event.to_dict(), fault), str):
                    return turn
                await connection.response.create(**_RESPONSES | turn)
    return None


async def _responses_aiohttp(url, fault):
    async with aiohttp.ClientSession() as session, session.ws_connect(f"{url}/v1/responses") as connection:
        await connection.send_json({"type": "response.create", **_RESPONSES})
        async for message in connection:
            if (event := message.json())["type"] == "response.completed":
                if isinstance(turn := _responses_turn(event, fault), str):
                    return turn
                await connection.send_json({"type": "response.create", **_RESPONSES, **turn})
    return None


def create(item):
    return {"type": "conversation.item.create", "item": item}


def result(call_id, output=TEXT):
    return create({"type": "function_call_output", "call_id": call_id, "output": output})


RESPOND = {"type": "response.create"}
SET_UP = {"type": "session.update", "session": {"type": "realtime", "tools": [TOOL], "output_modalities": ["text"]}}


def _realtime_turn(event, fault):
    output = event["response"]["output"]
    if not (calls := [item for item in output if item["type"] == "function_call"]):
        return output[-1]["content"][0]["text"]
    text = json.dumps([TEXT, IMAGE]) if fault == "stringified" else TEXT
    beside = [] if fault else [create({"type": "message", "role": "user", "content": [IMAGE]})]
    return [*(result(call["call_id"], text) for call in calls), *beside, RESPOND]


def realtime_sync(url, fault=None):
    with openai.OpenAI(base_url=f"{url}/v1", api_key="dummy").realtime.connect(model="gpt-realtime") as connection:
        turn = [SET_UP, create(ASK), RESPOND]
        while not isinstance(turn, str):
            for frame in turn:
                connection.send(frame)
            turn = _realtime_turn(next(one for one in connection if one.type == "response.done").to_dict(), fault)
        return turn


async def _realtime_async(url, fault):
    client = openai.AsyncOpenAI(base_url=f"{url}/v1", api_key="dummy")
    async with client.realtime.connect(model="gpt-realtime") as connection:
        turn = [SET_UP, create(ASK), RESPOND]
        while not isinstance(turn, str):
            for frame in turn:
                await connection.send(frame)
            while (event := await connection.recv()).type != "response.done":
                pass
            turn = _realtime_turn(event.to_dict(), fault)
        return turn


async def _live(url, fault):
    """The SDK speaks only TLS."""
    options = {"base_url": url, "async_client_args": {"ssl": _tls()[1]}, "client_args": {"verify": _tls()[1]}}
    client = genai.Client(api_key="dummy", http_options=options)
    config = {"response_modalities": ["TEXT"], "tools": [{"function_declarations": [{"name": "screenshot"}]}]}
    async with client.aio.live.connect(model="gemini-3.1-flash-live-preview", config=config) as session:
        await session.send_client_content(turns={"role": "user", "parts": [{"text": "Look."}]})
        said = ""
        async for message in session.receive():
            said += (message.server_content and message.text) or ""
            for call in message.tool_call.function_calls if message.tool_call else ():
                picture = types.FunctionResponsePart.from_bytes(data=PNG, mime_type="image/png")
                response = {"output": TEXT} | ({"image": DATA_URL} if fault == "stringified" else {})
                answer = {"id": call.id, "name": call.name, "response": response, "parts": None if fault else [picture]}
                await session.send_tool_response(function_responses=types.FunctionResponse(**answer))
        return said


def _run(agent):
    return lambda url, fault=None: asyncio.run(agent(url, fault))


AGENTS = {
    "responses-sync": responses_sync,
    "responses-async": _run(_responses_async),
    "responses-aiohttp": _run(_responses_aiohttp),
    "realtime-sync": realtime_sync,
    "realtime-async": _run(_realtime_async),
    "live": _run(_live),
}
WIRE_OF = {"responses": "openai-responses", "realtime": "openai-realtime", "live": "gemini-live"}
CALL = {"type": "function_call", "id": "fc_1", "call_id": "call_1", "name": "screenshot", "arguments": "{}"}
CALL["status"] = "completed"
DONE = {"type": "message", "id": "msg_1", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}


def reply(number, *items, last="response.done"):
    response = {"id": f"resp_{number}", "status": "completed", "output": items}
    at = {"response_id": response["id"]} if last == "response.done" else {}
    return [
        {"type": "response.created", "response": {**response, "status": "in_progress", "output": []}},
        *({"type": "response.output_item.done", **at, "output_index": n, "item": one} for n, one in enumerate(items)),
        {"type": last, "response": response},
    ]


def model(connection, salt=""):
    """Calls `screenshot`, then says `Done.`, on the wire of the path."""
    path, turns = connection.request.path, iter([CALL, DONE, DONE])
    if "realtime" in path:
        connection.send(json.dumps({"type": "session.created", "event_id": "event_0", "session": {"type": "realtime"}}))
    for number, frame in enumerate(map(json.loads, connection)):
        events = []
        if frame.get("type") == "response.create":
            events = reply(number, next(turns), last="response.done" if "realtime" in path else "response.completed")
        elif frame.get("type") == "session.update":
            events = [{"type": "session.updated", "session": frame["session"]}]
        elif "item" in frame:
            events = [{"type": "conversation.item.added", "item": {"id": f"item_{number}", **frame["item"]}}]
        elif "setup" in frame:
            events = [{"setupComplete": {}}]
        elif "Bidi" in path and next(turns) is CALL:
            events = [{"toolCall": {"functionCalls": [{"id": "fc_1", "name": "screenshot", "args": {}}]}}]
        elif "Bidi" in path:
            events = [
                {"serverContent": one}
                for one in ({"modelTurn": {"parts": [{"text": "Done."}]}}, {"turnComplete": True})
            ]
        for count, event in enumerate(events):
            event |= {"event_id": f"event_{number}_{count}{salt}"} if "realtime" in path else {}
            # Google's are binary, and indented.
            connection.send(f"{json.dumps(event, indent=2)}\n".encode() if "Bidi" in path else json.dumps(event))


@contextmanager
def provider(handler=model, *, secure=False, **options):
    """Give the server's address as HTTP spells it."""

    def handle(connection):
        try:
            handler(connection)
        except ConnectionClosed:
            return

    with serve(handle, "127.0.0.1", 0, ssl=_tls()[0] if secure else None, max_size=None, **options) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http{'s' * secure}://127.0.0.1:{server.socket.getsockname()[1]}"


def as_outside(monkeypatch, url, name="feed.invalid"):
    """Give the server an outside name, since only a model's traffic to loopback is recorded."""
    look_up = socket.getaddrinfo
    monkeypatch.setattr(
        socket,
        "getaddrinfo",
        lambda host, *args, **kwargs: look_up("127.0.0.1" if host == name else host, *args, **kwargs),
    )
    return url.replace("http://127.0.0.1", f"ws://{name}")


@functools.cache
def _tls():
    with tempfile.TemporaryDirectory() as folder:
        server, certificate = server_context(Path(folder))
        return server, ssl.create_default_context(cadata=certificate.read_text())


def until(connection, last):
    """The server's events up to one of this type or with this key, or up to the close."""
    events = []
    with suppress(ConnectionClosed):
        while not events or last is None or last not in (events[-1].get("type"), *events[-1]):
            events.append(json.loads(connection.recv(10)))
    return events


def send(connection, *events):
    for event in events:
        connection.send(json.dumps(event))
