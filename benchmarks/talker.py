"""One long conversation in a process of its own, from a client that does nothing but send it.

Usage: TASK TURNS URL. The task `alone` is the floor, on an in-memory transport, and `child` is for `wiretest run`.
"""

import json
import os
import sys

import httpx

CASSETTE = "talk.json"
_TOOLS = [{"type": "function", "function": {"name": "read", "parameters": {"type": "object", "properties": {}}}}]
_PAGE = "The cart shows a total, and the button timed out while the page was loading. " * 4
_SCRIPTS = {
    **{task: {} for task in ("script", "cache", "spy", "snapshot", "proxy")},
    "when": {"when": "each page"},
    "side": {"side": "A title"},
    "quirks": {"quirks": ["split-bytes"]},
}
"""The tasks that a script answers, each with its options."""


def reply(turn, turns):
    call = {
        "id": f"call_{turn:024}",
        "type": "function",
        "function": {"name": "read", "arguments": f'{{"page":{turn}}}'},
    }
    said = {"role": "assistant"} | ({"content": None, "tool_calls": [call]} if turn < turns else {"content": "Done."})
    choice = {"index": 0, "message": said, "finish_reason": "tool_calls" if turn < turns else "stop"}
    return {"id": f"chatcmpl-{turn}", "object": "chat.completion", "created": 1, "model": "gpt-4o", "choices": [choice]}


def in_memory(turns):
    """A client that needs no one to answer it."""
    replies = (httpx.Response(200, content=json.dumps(reply(turn, turns))) for turn in range(turns + 1))
    return httpx.Client(transport=httpx.MockTransport(lambda _: next(replies)))


def answers(turns):
    """The same replies, for the stand-in provider."""
    return [("application/json", [json.dumps(reply(turn, turns)).encode()]) for turn in range(turns + 1)]


def read(page):
    return f"{page}: {_PAGE}"


def talk(client, url, turns, *, opening="Read each page.", tool=read, asides=False):
    def ask(messages, **more):
        body = {"model": "gpt-4o", "messages": messages, **more}
        return client.post(f"{url}/v1/chat/completions", json=body).raise_for_status().json()["choices"][0]["message"]

    messages = [{"role": "user", "content": opening}]
    while calls := (said := ask(messages, tools=_TOOLS)).get("tool_calls"):
        result = tool(**json.loads(calls[0]["function"]["arguments"]))
        messages += [said, {"role": "tool", "tool_call_id": calls[0]["id"], "content": result}]
        if asides:
            ask([{"role": "user", "content": f"Give a title to page {len(messages)}."}])
    if len(messages) != 2 * turns + 1:
        raise SystemExit("the conversation ended early")


def talk_in(session, task, client, url, turns, **options):
    """The conversation within an open session or the fixture, with the feature that `task` names."""
    from wiretest import Call

    if task in _SCRIPTS:
        session.script(*(Call("read", {"page": turn}) for turn in range(turns)), "Done.", **_SCRIPTS[task])
    url = session.serve().url if task == "proxy" else url
    talk(client, url, turns, tool=session.spy(read) if task == "spy" else read, asides=task == "side", **options)
    if task == "cache":
        session.assert_cache_stable()
    elif task == "spy":
        session.assert_survived()
    elif task == "snapshot":
        session.assert_snapshot()


def main(task, turns, url):
    turns = int(turns)
    if task == "child":
        return talk(httpx.Client(trust_env=False), os.environ["WIRETEST_URL"], turns)
    if task == "alone":
        return talk(in_memory(turns), url, turns)
    import wiretest

    variables = {"shop": "/srv/shop/second" if task == "variables" else "/srv/shop/first"}
    opening = f"Read {'every' if task == 'drift' else 'each'} page in {variables['shop']}."
    if task in ("record", "replay", "drift", "variables"):
        mode, drift = "record" if task == "record" else "replay", "report" if task == "drift" else "fail"
        session = wiretest.Session(CASSETTE, mode, drift=drift, variables=variables)
    else:
        session = wiretest.Session(mode="watch" if task == "watch" else "replay")
    with session:
        return talk_in(session, task, httpx.Client(trust_env=False), url, turns, opening=opening)


if __name__ == "__main__":
    main(*sys.argv[1:])
