"""Recordings and snapshots to review: long addresses, parallel calls, moved and large images."""

import json

from tests.review.repository import record
from tests.support.pictures import picture
from tests.support.sdks.loop import chat_tools, data_url, encode
from wiretest.conversation.http import Request, Response

LONG_URLS = (
    "https://us-central1-aiplatform.googleapis.com/v1/projects/a-project-of-the-shop/locations/us-central1"
    "/publishers/google/models/gemini-2.5-flash:generateContent",
    "https://bedrock-runtime.us-east-1.amazonaws.com/model/us.anthropic.claude-sonnet-4-5-20250929-v1%3A0/converse",
)


def long_address(repo, url):
    turn = {"role": "user", "parts" if "google" in url else "content": [{"text": "Check the page."}]}
    body = {"contents" if "google" in url else "messages": [turn]}
    record(repo, "long.json", [(Request("POST", url, {}, json.dumps(body).encode()), Response(200, {}, b"{}"))])
    return "long.json"


def parallel(pages=("cart", "help"), size=(48, 30)):
    """Calls to one tool on the Chat wire, answered in the other order, with their images moved after the results."""
    calls = [
        {
            "id": f"call_{number}",
            "type": "function",
            "function": {"name": "shot", "arguments": json.dumps({"page": page})},
        }
        for number, page in enumerate(pages)
    ]
    said = {"role": "assistant", "tool_calls": calls}
    results = [{"role": "tool", "tool_call_id": call["id"], "content": "Loaded."} for call in reversed(calls)]
    images = [{"type": "image_url", "image_url": {"url": data_url(picture(n, size=size))}} for n in range(len(pages))]
    prompt = {"role": "user", "content": "Look at the shop."}
    turns = [
        ([prompt], said),
        ([prompt, said, *results, {"role": "user", "content": images}], {"role": "assistant", "content": "Fine."}),
    ]
    fixed = {"model": "gpt-5", "tools": chat_tools(["shot"])}
    url = "https://api.openai.com/v1/chat/completions"
    return [
        (
            Request("POST", url, {}, json.dumps({**fixed, "messages": messages}).encode()),
            Response(200, {}, json.dumps({"choices": [{"message": reply}]}).encode()),
        )
        for messages, reply in turns
    ]


def every_section(repo):
    """A review with each kind of loss, in file names that sort the mildest first, and with every link of the bar."""
    for is_after in (False, True):
        runs = {
            "a": ({"image": picture(1)}, {"image": picture(2)}),
            "b": ({"wire": "openai-responses"}, {"fault": "misname"}),
            "c": ({"failed": True}, {"fault": "drop-flag"}),
            "d": ({"wire": "gemini"}, {"fault": "image-as-text"}),
            "e": ({"wire": "openai-chat"}, {"fault": "drop-image", "offline": True}),
            "f": ({"wire": "bedrock-converse", "fault": "drop-image"}, {"fault": None}),
            "g": ({}, {"text": "Ready."}),
        }
        for name, (before, after) in runs.items():
            repo.cassette(name, **(before | after if is_after else before))
        repo.snapshot("d", "gemini", fault="image-as-text" if is_after else None)
        if not is_after:
            repo.commit()
    repo.write("__artifacts__/broken.anthropic.json", '{"wiretest_snapshot": 1,')


def content(text, image):
    source = {"type": "base64", "media_type": "image/png", "data": encode(image or b"")}
    return [{"type": "text", "text": text}, *([{"type": "image", "source": source}] if image else [])]


def talk(*turns, tool="shot", prompt="Go.", offered=(), arrange=list):
    messages, pairs = [{"role": "user", "content": prompt}], []
    tools = [{"name": name, "input_schema": {"type": "object"}} for name in (tool, *offered)]
    for number, turn in enumerate([*turns, []]):
        ids = [f"toolu_{number}_{place}" for place in range(len(turn))]
        calls = dict(zip(ids, turn, strict=True))
        uses = [{"type": "tool_use", "id": id, "name": tool, "input": {"page": one[0]}} for id, one in calls.items()]
        body = {"model": "claude-sonnet-4-6", "max_tokens": 9, "tools": tools, "messages": messages}
        request = Request("POST", "https://api.anthropic.com/v1/messages", {}, json.dumps(body).encode())
        pairs.append((request, Response(200, {}, json.dumps({"role": "assistant", "content": uses}).encode())))
        results = [
            {"type": "tool_result", "tool_use_id": id, "content": content(*one[1:])} for id, one in calls.items()
        ]
        messages += [{"role": "assistant", "content": uses}, {"role": "user", "content": arrange(results)}]
    return pairs


def snapshot(tool, text, *verdicts):
    result = {"type": "tool_result", "tool_use_id": "<call 1>", "content": text}
    lines = [f"{tool}: {verdict}" for verdict in ("name kept", *verdicts)]
    messages = [{"role": "user", "content": [result]}]
    return json.dumps({"verdicts": lines, "calls": {"<call 1>": tool}, "messages": messages, "wiretest_snapshot": 1})
