"""boto3 has no async client, so there is no `arun`.

Claude refuses an image inside a failed result, so that image follows the turn's results.
"""

import json
from contextlib import closing
from functools import cache

import boto3
import botocore.session
from botocore.loaders import create_loader

from tests.support.sdks import PROMPT, SCHEMA, TOOLS
from tests.support.sdks.loop import as_sent, name_as_sent
from wiretest.conversation.media import sniff

WIRE = "bedrock-converse"
MODEL = "us.anthropic.claude-sonnet-4-5-20250929-v1:0"
HAS_FLAG = True

_shared_loader = cache(create_loader)


def connect(url, **options):
    # A session keeps the first credentials that it finds, so runs share only the service models.
    core = botocore.session.get_session()
    core.register_component("data_loader", _shared_loader())
    if url:
        options |= {"endpoint_url": url, "aws_access_key_id": "dummy", "aws_secret_access_key": "dummy"}
    return closing(boto3.Session(botocore_session=core).client("bedrock-runtime", "us-east-1", **options))


def run(tools=TOOLS, *, url=None, model=MODEL, stream=False, fault=None, prompt=PROMPT):
    messages = [{"role": "user", "content": [{"text": prompt}]}]
    request = {"modelId": model, "messages": messages}
    if tools:
        specs = [{"toolSpec": {"name": name, "inputSchema": {"json": SCHEMA}}} for name in tools]
        request["toolConfig"] = {"tools": specs}
    with connect(url) as client:
        while True:
            if stream:
                content = _gather(client.converse_stream(**request)["stream"])
            else:
                content = client.converse(**request)["output"]["message"]["content"]
            calls = [block["toolUse"] for block in content if "toolUse" in block]
            if not calls:
                return "".join(block.get("text", "") for block in content)
            moved = []
            results = [_answer(call, tools[call["name"]], fault, moved) for call in calls]
            messages += [{"role": "assistant", "content": content}, {"role": "user", "content": results + moved}]


def _gather(events):
    calls, texts = {}, {}
    for event in events:
        if start := event.get("contentBlockStart"):
            calls[start["contentBlockIndex"]] = start["start"]["toolUse"]
        elif piece := event.get("contentBlockDelta"):
            index, delta = piece["contentBlockIndex"], piece["delta"]
            texts[index] = texts.get(index, "") + (delta["toolUse"]["input"] if index in calls else delta["text"])
    return [
        {"toolUse": {**calls[index], "input": json.loads(text or "{}")}} if index in calls else {"text": text}
        for index, text in texts.items()
    ]


def _answer(call, outcome, fault, moved):
    text, image = as_sent(outcome, fault)
    call["name"] = name_as_sent(call["name"], fault)
    # A failed result cannot be empty.
    content = [{"text": text or "failed"}] if text or outcome.failed else []
    if image:
        block = {"image": {"format": sniff(image).removeprefix("image/"), "source": {"bytes": image}}}
        (moved if outcome.failed else content).append(block)
    flag = {"status": "error"} if outcome.failed and fault != "drop-flag" else {}
    return {"toolResult": {"toolUseId": call["toolUseId"], "content": content or [{"text": ""}], **flag}}
