"""One round of tool use on each provider's own SDK. This stands for your code: it knows nothing of wiretest.

The tool fails and returns a screenshot. Each function sends that in the way that its wire can carry.
"""

import base64
import json
from pathlib import Path

import anthropic
import boto3
import openai
from google import genai
from google.genai import types

PROMPT = "Why does the checkout page hang?"
SCHEMA = {"type": "object", "properties": {"page": {"type": "string"}}, "required": ["page"]}
SCREENSHOT = Path(__file__).with_name("checkout.png")


def screenshot(page):
    return f"The {page} page timed out.", SCREENSHOT.read_bytes()


def encode(png):
    return base64.b64encode(png).decode()


def on_anthropic():
    client = anthropic.Anthropic()
    request = {
        "model": "claude-sonnet-4-6",
        "max_tokens": 1024,
        "tools": [{"name": "screenshot", "input_schema": SCHEMA}],
    }
    messages = [{"role": "user", "content": PROMPT}]
    reply = client.messages.create(messages=messages, **request)
    call = next(block for block in reply.content if block.type == "tool_use")
    text, png = screenshot(**call.input)
    # A failed result may hold only text, so the image follows it.
    result = {"type": "tool_result", "tool_use_id": call.id, "content": text, "is_error": True}
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": encode(png)}}
    messages += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": [result, image]}]
    return client.messages.create(messages=messages, **request).content[-1].text


def on_openai_chat():
    client = openai.OpenAI()
    request = {
        "model": "gpt-4.1",
        "tools": [{"type": "function", "function": {"name": "screenshot", "parameters": SCHEMA}}],
    }
    messages = [{"role": "user", "content": PROMPT}]
    message = client.chat.completions.create(messages=messages, **request).choices[0].message
    call = message.tool_calls[0]
    text, png = screenshot(**json.loads(call.function.arguments))
    # The model does not see an image in a tool message, and this wire has no error flag.
    image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{encode(png)}"}}
    messages += [
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call.id, "content": f"Error: {text}"},
        {"role": "user", "content": [image]},
    ]
    return client.chat.completions.create(messages=messages, **request).choices[0].message.content


def on_openai_responses():
    client = openai.OpenAI()
    request = {"model": "gpt-4.1", "tools": [{"type": "function", "name": "screenshot", "parameters": SCHEMA}]}
    reply = client.responses.create(input=PROMPT, **request)
    call = next(item for item in reply.output if item.type == "function_call")
    text, png = screenshot(**json.loads(call.arguments))
    output = [
        {"type": "input_text", "text": f"Error: {text}"},
        {"type": "input_image", "image_url": f"data:image/png;base64,{encode(png)}"},
    ]
    result = {"type": "function_call_output", "call_id": call.call_id, "output": output}
    return client.responses.create(input=[result], previous_response_id=reply.id, **request).output_text


def on_gemini():
    client = genai.Client()
    tool = types.Tool(function_declarations=[{"name": "screenshot", "parameters_json_schema": SCHEMA}])
    chat = client.chats.create(model="gemini-3-flash-preview", config={"tools": [tool]})
    call = chat.send_message(PROMPT).function_calls[0]
    text, png = screenshot(**call.args)
    image = types.FunctionResponsePart.from_bytes(data=png, mime_type="image/png")
    result = types.FunctionResponse(id=call.id, name=call.name, response={"error": text}, parts=[image])
    return chat.send_message(types.Part(function_response=result)).text


def on_bedrock():
    client = boto3.client("bedrock-runtime", region_name="us-east-1")
    tools = [{"toolSpec": {"name": "screenshot", "inputSchema": {"json": SCHEMA}}}]
    request = {"modelId": "us.anthropic.claude-sonnet-4-6", "toolConfig": {"tools": tools}}
    messages = [{"role": "user", "content": [{"text": PROMPT}]}]
    message = client.converse(messages=messages, **request)["output"]["message"]
    call = next(block["toolUse"] for block in message["content"] if "toolUse" in block)
    text, png = screenshot(**call["input"])
    result = {"toolResult": {"toolUseId": call["toolUseId"], "content": [{"text": text}], "status": "error"}}
    image = {"image": {"format": "png", "source": {"bytes": png}}}
    messages += [message, {"role": "user", "content": [result, image]}]
    return client.converse(messages=messages, **request)["output"]["message"]["content"][-1]["text"]


AGENTS = {
    "anthropic": on_anthropic,
    "openai-chat": on_openai_chat,
    "openai-responses": on_openai_responses,
    "gemini": on_gemini,
    "bedrock-converse": on_bedrock,
}
