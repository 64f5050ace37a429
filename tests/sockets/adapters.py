"""A user's voice agents for the scenarios. Each is correct unless it is to drop a tool's files."""

import base64
import json

from websockets.sync.client import connect

from tests.support.loopback import NOWHERE
from tests.support.sockets import RESPOND, create, result, send, until

URL = NOWHERE.replace("http", "ws")


def _said(output, vision):
    return output.text if vision or not output.files else f"{output.text} [image omitted]"


def realtime(scenario, drops):
    tools = [{"type": "function", "name": tool.name, "parameters": tool.schema} for tool in scenario.tools]
    with connect(f"{URL}/v1/realtime?model=gpt-realtime") as connection:
        send(connection, {"type": "session.update", "session": {"tools": tools}})
        for turn in scenario.turns:
            frames = [
                create({"type": "message", "role": "user", "content": [{"type": "input_text", "text": turn.prompt}]})
            ]
            while frames:
                send(connection, *frames, RESPOND)
                output = until(connection, "response.done")[-1]["response"]["output"]
                outputs = {
                    one["call_id"]: scenario.call(one["name"], one["arguments"]) for one in output if "call_id" in one
                }
                frames = [result(call_id, _said(one, turn.vision) or "See below.") for call_id, one in outputs.items()]
                images = [
                    {"type": "input_image", "image_url": file.data_url}
                    for one in outputs.values()
                    for file in one.images
                ]
                if images and turn.vision and not drops:
                    frames.append(create({"type": "message", "role": "user", "content": images}))


def live(scenario, drops):
    tools = [
        {"functionDeclarations": [{"name": one.name, "parametersJsonSchema": one.schema} for one in scenario.tools]}
    ]
    with connect(f"{URL}/ws/google.ai.GenerativeService.BidiGenerateContent") as connection:
        send(connection, {"setup": {"model": "models/gemini-3.1-flash-live-preview", "tools": tools}})
        for turn in scenario.turns:
            send(connection, {"realtimeInput": {"text": turn.prompt}})
            while "usageMetadata" not in (event := json.loads(connection.recv(10))):
                for call in event.get("toolCall", {}).get("functionCalls", ()):
                    output = scenario.call(call["name"], call["args"])
                    files = output.files if turn.vision and not drops else ()
                    blobs = [{"mimeType": one.media_type, "data": base64.b64encode(one.data).decode()} for one in files]
                    answer = {"id": call["id"], "name": call["name"], "parts": [{"inlineData": one} for one in blobs]}
                    answer["response"] = {"error" if output.failed else "output": _said(output, turn.vision)}
                    send(connection, {"toolResponse": {"functionResponses": [answer]}})
