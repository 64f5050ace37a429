"""A program that knows nothing of wiretest: `agent.py IMAGE [drop|as-text|crash|ask-again]`."""

import base64
import json
import os
import sys
from pathlib import Path
from urllib.request import Request, urlopen

image_file, *faults = sys.argv[1:]
messages = [{"role": "user", "content": "Look again." if "ask-again" in faults else "Look."}]


def ask():
    tools = [{"name": "screenshot", "input_schema": {"type": "object"}}]
    body = json.dumps({"model": "claude-sonnet-4-6", "max_tokens": 9, "tools": tools, "messages": messages})
    headers = {"x-api-key": os.environ["ANTHROPIC_API_KEY"], "content-type": "application/json"}
    with urlopen(Request(f"{os.environ['ANTHROPIC_BASE_URL']}/v1/messages", body.encode(), headers)) as answer:
        messages.append({"role": "assistant", "content": json.load(answer)["content"]})
    return messages[-1]["content"][-1]


source = {"type": "base64", "media_type": "image/png", "data": base64.b64encode(Path(image_file).read_bytes()).decode()}
image = {"type": "image", "source": source}
if "as-text" in faults:
    image = {"type": "text", "text": json.dumps(image)}
result = {"type": "tool_result", "tool_use_id": ask()["id"], "content": "timed out", "is_error": True}
messages.append({"role": "user", "content": [result] if "drop" in faults else [result, image]})
print(ask()["text"])
sys.exit(3 if "crash" in faults else 0)
