"""A streaming agent on Chat Completions, with no SDK. It is sound unless it is given one of `BUGS`.

As a program: `streaming_agent.py [BUG]`.
"""

import codecs
import http.client
import json
import os
import sys
import urllib.request

BUGS = ("appends-to-last", "needs-index", "trusts-finish", "decodes-each-read", "runs-cut-call")


def run(tools, call, prompt="Go.", bug=""):
    """`tools` are names, and `call(name, arguments)` gives a result's text."""
    messages = [{"role": "user", "content": prompt}]
    while True:
        text, calls, finish = _read(_ask(tools, messages), bug)
        if finish in (None, "length", "error") and bug != "runs-cut-call":
            continue
        if not calls or (bug == "trusts-finish" and finish != "tool_calls"):
            return text
        messages.append({"role": "assistant", "content": text or None, "tool_calls": calls})
        for one in calls:
            try:
                arguments = json.loads(one["function"]["arguments"] or "{}")
            except ValueError:
                arguments = {}
            one["function"]["arguments"] = json.dumps(arguments)
            content = call(one["function"]["name"], arguments)
            messages.append({"role": "tool", "tool_call_id": one["id"], "content": content})


def _ask(tools, messages):
    offered = [{"type": "function", "function": {"name": name, "parameters": {"type": "object"}}} for name in tools]
    body = json.dumps({"model": "gpt-4.1", "stream": True, "tools": offered, "messages": messages}).encode()
    url = f"{os.environ['OPENAI_BASE_URL']}/chat/completions"
    with urllib.request.urlopen(urllib.request.Request(url, body, {"content-type": "application/json"})) as response:
        try:
            yield from iter(response.read1, b"")
        except http.client.IncompleteRead:
            return


def _read(reads, bug):
    if bug == "decodes-each-read":
        stream = "".join(read.decode(errors="replace") for read in reads)
    else:
        stream = "".join(codecs.iterdecode(reads, "utf-8"))
    text, calls, finish = "", {}, None
    for line in stream.split("\n"):
        for choice in json.loads(line[5:]).get("choices", []) if line.startswith("data: {") else []:
            text, finish = text + (choice["delta"].get("content") or ""), choice["finish_reason"] or finish
            for piece in choice["delta"].get("tool_calls") or []:
                _add(calls, piece, bug)
    return text, list(calls.values()), finish


def _add(calls, piece, bug):
    if bug == "needs-index":
        key = piece.get("index", 0)
    elif piece.get("id"):
        key = piece.get("index"), piece["id"]
    else:
        key = [key for key in calls if bug == "appends-to-last" or key[0] == piece.get("index")][-1]
    call = calls.setdefault(key, {"id": piece.get("id"), "type": "function", "function": {"arguments": ""}})
    call["function"].setdefault("name", piece["function"].get("name"))
    call["function"]["arguments"] += piece["function"].get("arguments") or ""


if __name__ == "__main__":
    print(run(["f", "g"], lambda name, arguments: f"{name} is done", bug="".join(sys.argv[1:])))
