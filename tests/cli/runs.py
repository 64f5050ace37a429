"""Small runs on the Anthropic wire, as `(url, request body, response body)` triples."""

import base64
import json

from tests.support import layouts
from tests.support.pictures import PNG

URL = "https://api.anthropic.com/v1/messages"
ENCODED = base64.b64encode(PNG).decode()
IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": ENCODED}}


def run(content, *, beside=(), url=URL, model="claude-sonnet-4-6", **flag):
    """A call, its result, and one more turn that repeats both."""
    call = {"type": "tool_use", "id": "toolu_1", "name": "screenshot", "input": {"page": "checkout"}}
    history = [
        {"role": "user", "content": "Check the page."},
        {"role": "assistant", "content": [call]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "toolu_1", "content": content, **flag}]},
        {"role": "assistant", "content": [{"type": "text", "text": "A red circle."}]},
        {"role": "user", "content": "Thanks."},
        {"role": "assistant", "content": [{"type": "text", "text": "Welcome."}]},
    ]
    history[2]["content"] += beside
    fixed = {"model": model, "max_tokens": 9, "tools": [{"name": "screenshot", "input_schema": {"type": "object"}}]}
    return [
        (url, json.dumps({**fixed, "messages": history[:turn]}).encode(), json.dumps(history[turn]).encode())
        for turn in (1, 3, 5)
    ]


GOOD = layouts.vcrpy(run([IMAGE]))
BAD = layouts.vcrpy(run(json.dumps([IMAGE])))
