"""Small gateways, which share no code with wiretest's wires. As a program it relays, on the port that it is given."""

import json
import os
import sys

import httpx

from wiretest.conversation.http import Response

_HTTP = httpx.Client(trust_env=False, verify=False)


def relay(proxy, outward=bytes, back=bytes):
    """Passes everything on, through two functions of the body."""

    def respond(request):
        url = f"{proxy}/{request.url.split('/', 3)[3]}"
        headers = {name: value for name, value in request.headers.items() if name not in ("host", "content-length")}
        body, ending = b"", "complete"
        with _HTTP.stream(request.method, url, headers=headers, content=outward(request.body)) as reply:
            try:
                for piece in reply.iter_bytes():
                    body += piece
            except httpx.RemoteProtocolError:
                ending = "cut"
        return Response(reply.status_code, {"content-type": reply.headers["content-type"]}, back(body), ending)

    return respond


def chat_to_messages(proxy):
    """Serves Chat Completions from Anthropic. It gives calls ids of its own, and puts the provider's back."""

    def respond(request):
        asked = request.json
        tools = [
            {"name": tool["function"]["name"], "input_schema": tool["function"]["parameters"]}
            for tool in asked["tools"]
        ]
        body = {"model": "claude-sonnet-4-6", "max_tokens": 99, "tools": tools, "messages": _messages(asked)}
        content = _HTTP.post(f"{proxy}/v1/messages", json=body).json()["content"]
        calls = [
            {
                "index": index,
                "id": f"own-{use['id'][::-1]}",
                "type": "function",
                "function": {"name": use["name"], "arguments": json.dumps(use["input"])},
            }
            for index, use in enumerate(block for block in content if block["type"] == "tool_use")
        ]
        message = {"role": "assistant", "content": "".join(one.get("text", "") for one in content), "tool_calls": calls}
        choice = {
            "delta" if asked.get("stream") else "message": message,
            "finish_reason": "tool_calls" if calls else "stop",
        }
        reply = json.dumps({"choices": [choice]})
        return Response(200, {}, (f"data: {reply}\n\ndata: [DONE]\n\n" if asked.get("stream") else reply).encode())

    return respond


def _messages(asked):
    messages = []
    for message in asked["messages"]:
        content = message["content"] or []
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else list(map(_block, content))
        for call in message.get("tool_calls", []):
            name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
            blocks.append({"type": "tool_use", "id": call["id"][:3:-1], "name": name, "input": arguments})
        if message["role"] == "tool":
            blocks = [{"type": "tool_result", "tool_use_id": message["tool_call_id"][:3:-1], "content": blocks}]
        role = "assistant" if message["role"] == "assistant" else "user"
        if messages and messages[-1]["role"] == role:
            messages[-1]["content"] += blocks
        else:
            messages.append({"role": role, "content": blocks})
    return messages


def _block(block):
    is_image = block["type"] == "image_url"
    head, data = (block["image_url"]["url"] if is_image else block["file"]["file_data"]).split(";base64,")
    return {
        "type": "image" if is_image else "document",
        "source": {"type": "base64", "media_type": head[5:], "data": data},
    }


if __name__ == "__main__":
    from http.server import ThreadingHTTPServer

    from tests.support.server import _Handler

    listed = _HTTP.get(f"{os.environ['OPENAI_BASE_URL']}/models").raise_for_status().json()["data"]
    passing_on, left = relay(os.environ["WIRETEST_URL"]), int(sys.argv[2])

    def respond(request):
        global left
        if (left := left - 1) < 0:
            print("out of luck, with", os.environ["WIRETEST_GATEWAY_KEY"], flush=True)
            os._exit(7)
        if request.headers["authorization"] != f"Bearer {os.environ['WIRETEST_GATEWAY_KEY']}":
            return Response(401)
        return passing_on(request) if request.json["model"] in [one["id"] for one in listed] else Response(404)

    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), _Handler)
    vars(server).update(respond=respond, received=[], url="http://gateway")
    server.serve_forever()
