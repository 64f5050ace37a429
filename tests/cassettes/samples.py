"""Small exchanges, and the way from them to a cassette and back."""

import base64
import json
from datetime import date

from tests.support.pictures import picture
from wiretest.cassettes import Entry, read_cassette, write_cassette
from wiretest.conversation.http import Request, Response
from wiretest.secrets.scrubbing import Scrubber
from wiretest.wires.reader import Reader

URL = "https://api.anthropic.com/v1/messages"
OTHER = "https://service.example/api"
JSON = {"content-type": "application/json"}
OK = Response(200, JSON, b'{"ok":true}')
DAY = date(2027, 1, 2)


def b64(data):
    return base64.b64encode(data).decode()


def as_bytes(body):
    return body if isinstance(body, bytes) else (body if isinstance(body, str) else json.dumps(body)).encode()


def post(body=b"", url=OTHER, headers=None):
    return Request("POST", url, headers, as_bytes(body))


def answer(body=b"", status=200, headers=None):
    return Response(status, headers or {}, as_bytes(body))


def ask(content="Hello.", headers=None, url=URL, **fields):
    return post({"model": "claude-x", "messages": [{"role": "user", "content": content}], **fields}, url, headers)


def entries_of(pairs, secrets=()):
    reader, scrubber = Reader(), Scrubber(secrets)
    exchanges = [reader.add(*pair) for pair in pairs]
    for exchange in exchanges:
        scrubber.learn(exchange.request, exchange.response)
    return [Entry.of(exchange, scrubber, recorded_at=DAY) for exchange in exchanges]


def record(folder, *pairs, secrets=()):
    """Save the pairs as `folder/cassette.json` and read them back."""
    write_cassette(folder / "cassette.json", entries_of(pairs, secrets))
    return read_cassette(folder / "cassette.json")


def on_disk(folder):
    return b"\n".join(path.read_bytes() for path in sorted(folder.rglob("*")) if path.is_file())


def image_block(data):
    return {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": b64(data)}}


def screenshot_turns(count, size=(40, 40), **fields):
    """Each request resends all earlier screenshots."""
    messages = [{"role": "user", "content": "Check every page."}]
    for turn in range(count):
        call = {"type": "tool_use", "id": f"toolu_{turn:020}", "name": "screenshot", "input": {"page": turn}}
        result = {"type": "tool_result", "tool_use_id": call["id"], "content": [image_block(picture(turn, size))]}
        messages += [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]
        yield post({"model": "claude-x", "messages": messages, **fields}, URL, JSON), OK


def sse(*events):
    return b"".join(b"data: %s\n\n" % json.dumps(event).encode() for event in events)
