"""Builders for the odd batches, by wire: `c` Chat, `r` Responses, `a` Anthropic, `g` Gemini, `b` Converse."""

import base64

from tests.rules.reported.cases import (
    PNG_BASE64,
    Post,
    anthropic,
    chat,
    converse,
    gemini,
    responses,
)

ASK = "How is the fern in bed 4 doing?"
RESULT = "Bed 4: soil moisture 41 percent."
RESULT_2 = "Bed 5: soil moisture 18 percent."
THOUGHT = "The probe in that bed will tell me."
ANSWER = "The soil is damp enough."
NAME = "read_probe"
ABOUT = "Reads the probe in a greenhouse bed."
ARGS = {"bed": "4"}
ARGS_2 = {"bed": "5"}
SCHEMA = {"type": "object", "properties": {"bed": {"type": "string"}}, "required": ["bed"]}
CALL = "call_Qm7Ty2LkP0aZx9Vb3NcR5sWd"
TOOLU = "toolu_01Hq7VnB3kTz8RwYc5LmD2xP"
TOOLU_2 = "toolu_01Ws4GdK9pMa6ZeXu2JtF7bN"
TOOLUSE = "tooluse_Zr5Kq8WnT2yLb7XcVd3MfA"
SIGNATURE = base64.b64encode(bytes(range(18, 210))).decode()
MARK = {"cache_control": {"type": "ephemeral"}}
USER = {"role": "user", "content": ASK}
G_USER = {"role": "user", "parts": [{"text": ASK}]}
B_USER = {"role": "user", "content": [{"text": ASK}]}
A_IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PNG_BASE64}}
R_THOUGHT = {"type": "reasoning", "id": "rs_" + "0a1b2" * 10, "summary": [], "encrypted_content": "gAAAAAB" + SIGNATURE}
FC = "fc_" + "0c3d4" * 10
MSG = "msg_" + "0e5f6" * 10
MISTRAL = {"url": "https://api.mistral.ai/v1", "model": "mistral-large-latest"}
KIMI = {"url": "https://api.moonshot.ai/v1", "model": "kimi-k2.5"}
GROQ = "https://api.groq.com/openai/v1"
DEEPSEEK = "https://api.deepseek.com"
OPENROUTER = "https://openrouter.ai/api/v1"
QWEN = "https://dashscope.aliyuncs.com/compatible-mode/v1"
PLAIN_THOUGHT = {"type": "reasoning", "summary": [], "content": [{"type": "reasoning_text", "text": THOUGHT}]}
THINKING = {"type": "enabled", "budget_tokens": 2048}
NEXT = {"role": "user", "content": "And bed 5?"}
A_THOUGHT = {"type": "thinking", "thinking": THOUGHT, "signature": SIGNATURE}


def schema(**properties):
    return {**SCHEMA, "properties": {**SCHEMA["properties"], **properties}}


def turn(role, *content):
    return {"role": role, "content": list(content)}


def text(words, **fields):
    return {"type": "text", "text": words, **fields}


def c_tool(parameters=SCHEMA, name=NAME, **fields):
    return {"type": "function", "function": {"name": name, "description": ABOUT, "parameters": parameters, **fields}}


def c_call(id=CALL, arguments='{"bed": "4"}', name=NAME, **fields):
    return {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}, **fields}


def c_calls(*calls, **fields):
    return {"role": "assistant", "content": None, "tool_calls": list(calls or [c_call()]), **fields}


def c_result(id=CALL, content=RESULT, **fields):
    return {"role": "tool", "tool_call_id": id, "content": content, **fields}


def c_reply(message):
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls"}
    return {"id": "chatcmpl-7Hq2", "object": "chat.completion", "choices": [choice]}


def c(*history, **fields):
    return chat([USER, *history], **{"tools": [c_tool()], **fields})


def r_tool(parameters=SCHEMA, name=NAME, strict=False):
    return {"type": "function", "name": name, "description": ABOUT, "parameters": parameters, "strict": strict}


def r_call(call_id=CALL, arguments='{"bed": "4"}', name=NAME, **fields):
    return {"type": "function_call", "call_id": call_id, "name": name, "arguments": arguments, **fields}


def r_result(call_id=CALL, output=RESULT, **fields):
    return {"type": "function_call_output", "call_id": call_id, "output": output, **fields}


def r_said(words, **fields):
    content = [{"type": "output_text", "text": words, "annotations": []}]
    return {"type": "message", "role": "assistant", "content": content, **fields}


def r_reply(*output):
    return {"id": "resp_" + "07a8b" * 10, "object": "response", "status": "completed", "output": list(output)}


def r(*history, **fields):
    return responses([USER, *history], **{"tools": [r_tool()], **fields})


def a_tool(input_schema=SCHEMA, name=NAME, **fields):
    return {"name": name, "description": ABOUT, "input_schema": input_schema, **fields}


def a_call(id=TOOLU, input=ARGS, name=NAME, **fields):
    return {"type": "tool_use", "id": id, "name": name, "input": input, **fields}


def a_result(id=TOOLU, content=RESULT, **fields):
    return {"type": "tool_result", "tool_use_id": id, "content": content, **fields}


def a_round(id=TOOLU, content=RESULT, **fields):
    return [turn("assistant", a_call(id)), turn("user", a_result(id, content, **fields))]


def a(*history, **fields):
    return anthropic([USER, *history], **{"tools": [a_tool()], **fields})


def g_tools(parameters=SCHEMA, name=NAME):
    return [{"functionDeclarations": [{"name": name, "description": ABOUT, "parameters": parameters}]}]


def g_turn(role, *parts):
    return {"role": role, "parts": list(parts)}


def g_call(args=ARGS, **fields):
    return {"functionCall": {"name": NAME, "args": args}, **fields}


def g_result(output=RESULT, **fields):
    return {"functionResponse": {"name": NAME, "response": {"output": output}, **fields}}


def g(*history, **fields):
    return gemini([G_USER, *history], **{"tools": g_tools(), **fields})


def b_tools(parameters=SCHEMA, name=NAME, description=ABOUT):
    return {"tools": [{"toolSpec": {"name": name, "description": description, "inputSchema": {"json": parameters}}}]}


def b_call(id=TOOLUSE, input=ARGS, name=NAME):
    return {"toolUse": {"toolUseId": id, "name": name, "input": input}}


def b_result(id=TOOLUSE, content=({"text": RESULT},), **fields):
    return {"toolResult": {"toolUseId": id, "content": list(content), **fields}}


def b_round(id=TOOLUSE, **fields):
    return [turn("assistant", b_call(id)), turn("user", b_result(id, **fields))]


def b(*history, **fields):
    return converse([B_USER, *history], **{"toolConfig": b_tools(), **fields})


def ollama(*history, model, **fields):
    body = {"model": model, "messages": [USER, *history], "tools": [c_tool()], "stream": False, **fields}
    return Post("http://localhost:11434/api/chat", body)


def a_reply(*content):
    return {"id": "msg_01Tk4Rv8", "type": "message", **turn("assistant", *content), "stop_reason": "tool_use"}
