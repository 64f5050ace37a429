"""How a fault from a public bug report is written down: a bad run, its good twin, and what should tell them apart.

The cases are composed from the reports and model-labelled. None is a provider's own traffic.
"""

import base64
import io
from typing import Any, NamedTuple

from PIL import Image

from tests.support.pictures import PNG

PNG_BASE64 = base64.b64encode(PNG).decode()
PNG_URL = f"data:image/png;base64,{PNG_BASE64}"


class Post(NamedTuple):
    """One request. Without a `reply` it is answered 200 with nothing, so that no status gives the fault away."""

    url: str
    body: Any
    reply: Any = None
    """JSON, or the text of a stream."""
    headers: dict | None = None


class Case(NamedTuple):
    name: str
    source: str
    """`owner/repo#number` on GitHub."""
    what: str
    bad: Post | list[Post]
    good: Post | list[Post]
    expect: str | dict = "error"
    """`error`, `any` for a finding of either severity, or the arguments of an `assert_survived` that must fail."""


def twin(name, source, what, run, bad, good, expect="error"):
    """A case whose two runs differ only in the value given to `run`."""
    return Case(name, source, what, run(bad), run(good), expect)


def blank_picture(width, height):
    """An Anthropic image block that holds a black PNG."""
    file = io.BytesIO()
    Image.new("1", (width, height)).save(file, "PNG")
    data = base64.b64encode(file.getvalue()).decode()
    return {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}


def chat(messages, model="gpt-4.1", url="https://api.openai.com/v1", reply=None, headers=None, **fields):
    return Post(f"{url}/chat/completions", {"model": model, "messages": messages, **fields}, reply, headers)


def responses(input, model="gpt-5", url="https://api.openai.com/v1", reply=None, headers=None, **fields):
    return Post(f"{url}/responses", {"model": model, "input": input, **fields}, reply, headers)


def anthropic(messages, model="claude-sonnet-4-5", url="https://api.anthropic.com", reply=None, headers=None, **fields):
    return Post(
        f"{url}/v1/messages", {"model": model, "max_tokens": 4096, "messages": messages, **fields}, reply, headers
    )


def gemini(
    contents, model="gemini-2.5-flash", url="https://generativelanguage.googleapis.com/v1beta", reply=None, **fields
):
    return Post(f"{url}/models/{model}:generateContent", {"contents": contents, **fields}, reply)


def converse(messages, model="us.anthropic.claude-sonnet-4-5-20250929-v1:0", reply=None, **fields):
    url = f"https://bedrock-runtime.us-east-1.amazonaws.com/model/{model}/converse"
    return Post(url, {"messages": messages, **fields}, reply)
