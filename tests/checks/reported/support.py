import json

import pytest

from wiretest import Call, Session
from wiretest.conversation.http import Request

SHOT, CART = Call("screenshot", {"page": "checkout"}), Call("cart", {"items": [1, 2], "gift": True})
ASK = {"role": "user", "content": "Check the page."}


def send(session, *messages):
    """Gives the model's message, on the Anthropic wire."""
    tools = [{"name": name, "input_schema": {"type": "object"}} for name in ("screenshot", "cart")]
    body = {"model": "claude-sonnet-4-6", "max_tokens": 9, "tools": tools, "messages": messages}
    request = Request("POST", "https://api.anthropic.com/v1/messages", {}, json.dumps(body).encode())
    return {"role": "assistant", "content": json.loads(session._log.answer(request).body)["content"]}


def results(said, **flag):
    blocks = [{"type": "tool_result", "tool_use_id": use["id"], "content": "Ok.", **flag} for use in said["content"]]
    return {"role": "user", "content": blocks}


def run(*calls, **flag):
    """A finished run in which the model made these calls at once."""
    with Session() as session:
        session.script(list(calls), "Done.")
        said = send(session, ASK)
        send(session, ASK, said, results(said, **flag))
    return session


def faults(traffic, calls, events=None):
    """The headlines, without the wire and the request."""
    with pytest.raises(AssertionError) as failure:
        traffic.assert_reported(calls, events)
    lines = (diagnostic.splitlines()[0] for diagnostic in str(failure.value).split("\n\n"))
    return [f"{line.partition(' (')[0]}:{line.partition('):')[2]}" for line in lines]
