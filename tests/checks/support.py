"""Requests that carry a result of the tool `shot`, and what `assert_survived` makes of them."""

import json

from tests.support.pictures import PNG, picture
from tests.support.sdks.loop import data_url, encode
from wiretest import Traffic
from wiretest.conversation.http import Request

OTHER = picture(1)
PDF = b"%PDF-1.4\n" + b"1 0 obj << >> endobj\n" * 3 + b"%%EOF\n"
CHAT_IMAGE = {"type": "image_url", "image_url": {"url": data_url(PNG)}}


def text(value):
    return {"type": "text", "text": value}


def image(data, kind="image", media_type="image/png"):
    return {"type": kind, "source": {"type": "base64", "media_type": media_type, "data": encode(data)}}


def result(*content, id="a", **fields):
    return {"type": "tool_result", "tool_use_id": id, "content": list(content), **fields}


def send(traffic, url, messages, model):
    traffic._log.add(Request("POST", url, {}, json.dumps({"model": model, "messages": messages}).encode()))
    return traffic


def anthropic(*blocks, calls=(("a", "shot"),), then=(), traffic=None):
    uses = [{"type": "tool_use", "id": id, "name": name, "input": {"id": id}} for id, name in calls]
    messages = [{"role": "user", "content": "Go."}, {"role": "assistant", "content": uses}]
    messages += [{"role": "user", "content": list(blocks)}, *then]
    return send(traffic or Traffic(), "https://api.anthropic.com/v1/messages", messages, "claude-sonnet-4-6")


def chat(content, *then, host="api.openai.com", model="gpt-4.1", traffic=None):
    call = {"id": "a", "type": "function", "function": {"name": "shot", "arguments": "{}"}}
    messages = [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": "a", "content": content}]
    return send(traffic or Traffic(), f"https://{host}/v1/chat/completions", [*messages, *then], model)


def outcome(traffic, **wanted):
    """The last verdict's outcome, in capitals if the assertion failed."""
    try:
        traffic.assert_survived("shot", **wanted)
    except AssertionError as error:
        assert encode(PNG)[30:60] not in str(error)  # noqa: PT017
        return next(verdict for verdict in traffic._log.verdicts if verdict.failure).outcome.upper()
    return traffic._log.verdicts[-1].outcome
