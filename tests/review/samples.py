"""Recordings with what makes a page hard to read: long addresses, parallel calls, moved and large images."""

import json

from tests.review.test_other_wires import record
from tests.support.pictures import picture
from tests.support.sdks.loop import chat_tools, data_url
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
