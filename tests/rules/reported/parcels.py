"""Builders for the even batches, which were composed apart from the odd ones."""

import base64
import json

from tests.rules.reported.cases import (
    PNG_BASE64,
    anthropic,
    chat,
    converse,
    gemini,
    responses,
)

ASK = "Where is parcel 41?"
FOUND = "Parcel 41 is at the north depot."
NAME = "find_parcel"
ARGS = {"parcel": "41"}
CALL, CALL_2 = "call_Qm4Tz8Lw2Xc6Vb9Nd3Hs7KpA", "call_Ry5Ua9Mx3Yd7Wc1Pe4Jt8LqB"
TOOLU, TOOLU_2 = "toolu_01Hq7Lm3Xc9Vb2Nd5Ks8TpWz", "toolu_01Jr8Mn4Yd1Wc3Pe6Lt9UqXa"
TOOLUSE = "tooluse_k3Vd8QmZT1aLx7Rw2NcHbg"
SIGNATURE = base64.b64encode(bytes(range(18, 210))).decode()
CACHE = {"cache_control": {"type": "ephemeral"}}
THINKING = {"thinking": {"type": "enabled", "budget_tokens": 2048}}
FC = "fc_" + "0a7c" * 12
IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PNG_BASE64}}
VERTEX = "https://aiplatform.googleapis.com/v1/projects/parcels/locations/global/publishers/google"


def schema(**more):
    return {"type": "object", "properties": {"parcel": {"type": "string"}, **more}, "required": ["parcel"]}


def declared(parameters=None, name=NAME, key="parameters", **more):
    return {"name": name, "description": "Looks up a parcel.", key: parameters or schema(), **more}


def text(words, **more):
    return {"type": "text", "text": words, **more}


def user(content=ASK, **more):
    return {"role": "user", "content": content, **more}


def assistant(content, **more):
    return {"role": "assistant", "content": content, **more}


def calls(*ids, name=NAME, arguments='{"parcel": "41"}', content=None, **more):
    made = [{"id": id, "type": "function", "function": {"name": name, "arguments": arguments}} for id in ids or [CALL]]
    return assistant(content, tool_calls=made, **more)


def tool(content=FOUND, id=CALL, **more):
    return {"role": "tool", "tool_call_id": id, "content": content, **more}


def completion(message):
    return {"object": "chat.completion", "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls"}]}


def on_chat(*turns, function=None, **fields):
    fields.setdefault("tools", [{"type": "function", "function": function or declared()}])
    return chat(list(turns) or [user()], **fields)


def item(id=CALL, /, **more):
    return {"type": "function_call", "call_id": id, "name": NAME, "arguments": json.dumps(ARGS), **more}


def output(content=FOUND, id=CALL):
    return {"type": "function_call_output", "call_id": id, "output": content}


def response(*items):
    return {"id": "resp_" + "6b1f" * 12, "object": "response", "status": "completed", "output": list(items)}


def on_responses(*items, function=None, **fields):
    fields.setdefault("tools", [{"type": "function", **(function or declared())}])
    return responses(list(items) or [user()], **fields)


def use(id=TOOLU, **more):
    return {"type": "tool_use", "id": id, "name": NAME, "input": ARGS, **more}


def result(content=FOUND, id=TOOLU, **more):
    return {"type": "tool_result", "tool_use_id": id, "content": content, **more}


def message(*blocks):
    return {"type": "message", "role": "assistant", "content": list(blocks), "stop_reason": "tool_use"}


def on_anthropic(*turns, **fields):
    fields.setdefault("tools", [declared(key="input_schema")])
    return anthropic(list(turns) or [user()], **fields)


def turn(role, *parts):
    return {"role": role, "parts": [{"text": part} if isinstance(part, str) else part for part in parts]}


def asks(parcel="41", **more):
    return {"functionCall": {"name": NAME, "args": {"parcel": parcel}}, **more}


def answers(words=FOUND, **more):
    return {"functionResponse": {"name": NAME, "response": {"output": words}, **more}}


def candidate(content):
    return {"candidates": [{"content": content, "finishReason": "STOP"}]}


def on_gemini(*turns, function=None, **fields):
    fields.setdefault("tools", [{"functionDeclarations": [function or declared()]}])
    return gemini(list(turns) or [turn("user", ASK)], **fields)


def config(parameters=None, **more):
    return {"tools": [{"toolSpec": declared({"json": parameters or schema()}, key="inputSchema", **more)}]}


def tool_use(id=TOOLUSE, **more):
    return {"toolUse": {"toolUseId": id, "name": NAME, "input": ARGS, **more}}


def tool_result(*blocks, id=TOOLUSE, **more):
    return {"toolResult": {"toolUseId": id, "content": list(blocks) or [{"text": FOUND}], **more}}


def on_converse(*turns, **fields):
    fields.setdefault("toolConfig", config())
    return converse(list(turns) or [user([{"text": ASK}])], **fields)
