"""An agent on Anthropic's wire that starts at once, since it uses no SDK. Its arguments name its faults."""

import http.client
import json
import os
import subprocess
import sys
import time
from pathlib import Path

FAULTS = sys.argv[1:]


def send(method, url, body=None):
    _, _, host, path = url.split("/", 3)
    connection = http.client.HTTPConnection(host)
    connection.request(method, f"/{path}", body, {"content-type": "application/json", "accept": "*/*"})
    return connection.getresponse()


def post(url, body):
    return json.load(send("POST", url, json.dumps(body)))


def mcp(method, **params):
    return post(os.environ["WIRETEST_MCP_URL"], {"jsonrpc": "2.0", "id": 1, "method": method, "params": params})[
        "result"
    ]


def ask(messages, **more):
    body = {"model": "claude-sonnet-4-6", "max_tokens": 99, "messages": messages, **more}
    return post(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", body)


def hang():
    daemon = subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(60)"], start_new_session=True)
    Path("pids.part").write_text(f"{os.getpid()} {daemon.pid}")
    Path("pids.part").rename("pids")
    time.sleep(60)


def block(part):
    if part["type"] == "text":
        return part
    if "pdf-crashes" in FAULTS and part["type"] == "resource":
        raise TypeError("no resources here")
    file = part.get("resource", part)
    source = {"type": "base64", "media_type": file["mimeType"], "data": file.get("blob") or file["data"]}
    return {"type": "image" if file is part else "document", "source": source}


def answer(call):
    if "unapproved" in FAULTS:
        result = {"content": [{"type": "text", "text": "Permission denied."}], "isError": True}
    else:
        result = mcp("tools/call", name=call["name"].removeprefix("mcp__shop__"), arguments=call["input"])
    blocks = [block(part) for part in result["content"] if part["type"] != "image" or "drops-images" not in FAULTS]
    # Anthropic refuses an image inside a failed result.
    beside = [one for one in blocks if result["isError"] and one["type"] != "text"]
    inside = [one for one in blocks if one not in beside]
    return {"type": "tool_result", "tool_use_id": call["id"], "content": inside, "is_error": result["isError"]}, beside


def main():
    assert sys.stdin.read() == ""
    prompt = os.environ["WIRETEST_PROMPT"]
    listed = [] if "no-mcp" in FAULTS else mcp("tools/list")["tools"]
    if "old-transport" in FAULTS:
        send("GET", os.environ["WIRETEST_MCP_URL"])
    if "hangs-first" in FAULTS:
        hang()
    if "no-proxy" in FAULTS:
        return
    tools = [{"name": f"mcp__shop__{tool['name']}", "input_schema": tool["inputSchema"]} for tool in listed]
    if "hides" in FAULTS:
        tools = [{"name": "tool_search", "input_schema": {"type": "object"}}]
    ask([{"role": "user", "content": f"Give this a title: {prompt}"}])
    messages = [{"role": "user", "content": prompt}]
    while (reply := ask(messages, tools=tools))["stop_reason"] in ("tool_use", "max_tokens"):
        if reply["stop_reason"] == "max_tokens" and "runs-cut-calls" not in FAULTS:
            sys.exit("The reply was cut.")
        answers = [answer(call) for call in reply["content"] if call["type"] == "tool_use"]
        if "forgets" in FAULTS:
            return
        content = [result for result, _ in answers] + [one for _, beside in answers for one in beside]
        messages += [{"role": "assistant", "content": reply["content"]}, {"role": "user", "content": content}]
    if "hangs-on-pdf" in FAULTS and "print_page" in prompt:
        hang()
    sys.exit("Giving up." if "fails-last" in FAULTS else 0)


if __name__ == "__main__":
    main()
