"""Valid Chat Completions conversations, with the replies that a stand-in provider gives them."""

import json
import random
import string

from benchmarks.load import Answer, Chat, Load
from tests.support.pictures import picture
from tests.support.sdks.loop import chat_tools, data_url

MODEL = "gpt-4o"
TOOL = "screenshot"
FULL_SIZE, SMALL_SIZE = (258, 258), (16, 16)
"""As PNGs of noise, 200 KB and 0.8 KB."""
_WORDS = ["the", "page", "cart", "shows", "a", "total", "of", "button", "timed", "out", "while", "loading", "and"]


def prose(seed, words):
    return " ".join(random.Random(seed).choices(_WORDS, k=words))


def tool_loops(count=1, *, turns=1, size=None, words=8, first=0):
    """`count` conversations. Each has `turns` tool calls, and then a text reply; every request resends the history."""
    load = Load()
    for number in range(first, first + count):
        messages = [{"role": "user", "content": f"Check page {number}."}]
        for turn in range(turns):
            seed = f"{number} {turn}"
            function = {"name": TOOL, "arguments": json.dumps({"page": seed})}
            call = {"id": _token("call_", seed), "type": "function", "function": function}
            said = {"role": "assistant", "content": None, "tool_calls": [call]}
            _ask(load, messages, said, seed)
            messages = [*messages, said, {"role": "tool", "tool_call_id": call["id"], "content": prose(seed, words)}]
            if size:
                load.media.append(picture(seed, size))
                block = {"type": "image_url", "image_url": {"url": data_url(load.media[-1])}}
                messages.append({"role": "user", "content": [block]})
        _ask(load, messages, {"role": "assistant", "content": prose(number, 12)}, number)
    return load


def questions(count):
    """Requests with no tools and no history."""
    load = Load()
    for number in range(count):
        messages = [{"role": "user", "content": f"Question {number}: {prose(number, 8)}?"}]
        _ask(load, messages, {"role": "assistant", "content": prose(-number, 12)}, number, tools=False)
    return load


def event_stream(events, *, chunked=False):
    """`chunked` sends each event as an HTTP chunk of its own."""
    words = [f" {word}" for word in prose(events, events).split()]
    head = {"id": _token("chatcmpl-", events), "object": "chat.completion.chunk", "created": 1, "model": MODEL}
    choices = [{"index": 0, "delta": {"content": word}, "finish_reason": None} for word in words]
    choices[0]["delta"]["role"], choices[-1]["finish_reason"] = "assistant", "stop"
    chunks = [b"data: %s\n\n" % _dump(head | {"choices": [choice]}) for choice in choices]
    chunks.append(b"data: [DONE]\n\n")
    load = Load()
    call = Chat({"model": MODEL, "messages": [{"role": "user", "content": "Describe the page."}], "stream": True})
    load.add(call, Answer("text/event-stream", chunks if chunked else [b"".join(chunks)]), "".join(words))
    return load


def _ask(load, messages, said, seed, *, tools=True):
    reply = {
        "id": _token("chatcmpl-", seed),
        "object": "chat.completion",
        "created": 1_790_000_000 + len(load.calls),
        "model": MODEL,
        "choices": [{"index": 0, "message": said, "finish_reason": "tool_calls" if "tool_calls" in said else "stop"}],
        "usage": {"prompt_tokens": 60, "completion_tokens": 15, "total_tokens": 75},
    }
    call = Chat({"model": MODEL, "messages": messages, **({"tools": chat_tools([TOOL])} if tools else {})})
    load.add(call, Answer("application/json", [_dump(reply)]), reply["id"])


def _token(prefix, seed):
    return prefix + "".join(random.Random(f"{prefix}{seed}").choices(string.ascii_letters + string.digits, k=24))


def _dump(value):
    return json.dumps(value, separators=(",", ":")).encode()
