"""Hand-built Chat Completions traffic over httpx, for tests in which the SDK does not matter."""

import httpx2

from wiretest.conversation.http import Response
from wiretest.wires.base import json_response


def body(text="Hello.", **fields):
    return {"model": "gpt-4.1", "messages": [{"role": "user", "content": text}], **fields}


def ask(url, text="Hello.", **fields):
    return post(url, json=body(text, **fields))


def post(url, path="/v1/chat/completions", **request):
    with httpx2.Client(verify=False) as client:
        return client.post(url + path, **request)


def said(response):
    return response.json()["choices"][0]["message"]["content"]


def echo(request):
    """For `Server`: a model that repeats the last message."""
    message = {"role": "assistant", "content": request.json["messages"][-1]["content"]}
    return json_response({"id": "chatcmpl-1", "choices": [{"index": 0, "message": message}]})


def failing(status):
    return lambda request: Response(status, {"content-type": "application/json"}, b'{"error": {"message": "No."}}')
