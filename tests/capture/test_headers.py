"""A test sees the same response headers while it records as on replay."""

import asyncio
import urllib.request

import aiohttp
import httpx2
import pytest
import requests
from tornado.httpclient import AsyncHTTPClient

from tests.support.chat import body
from tests.support.server import Server
from wiretest import Session
from wiretest.conversation import jsontext
from wiretest.conversation.http import Response

SENT = {"content-type": "application/json", "x-request-id": "req_1", "x-ratelimit-left": "9", "set-cookie": "a=b"}
DATA, JSON = jsontext.dump(body()), {"content-type": "application/json"}


async def with_aiohttp(url):
    async with aiohttp.ClientSession() as session, session.post(url, data=DATA, headers=JSON) as response:
        await response.read()
        return response.headers


async def with_tornado(url):
    return (await AsyncHTTPClient().fetch(url, method="POST", body=DATA, headers=JSON)).headers


def with_urllib(url):
    with urllib.request.urlopen(urllib.request.Request(url, DATA, JSON)) as response:
        response.read()
        return response.headers


CLIENTS = {
    "httpx2": lambda url: httpx2.post(url, content=DATA, headers=JSON, verify=False).headers,
    "requests": lambda url: requests.post(url, DATA, headers=JSON).headers,
    "urllib": with_urllib,
    "aiohttp": lambda url: asyncio.run(with_aiohttp(url)),
    "tornado": lambda url: asyncio.run(with_tornado(url)),
}


@pytest.mark.parametrize("headers", [[], ["X-RateLimit-*", "set-cookie"]])
@pytest.mark.parametrize("client", [*CLIENTS, "proxy"])
def test_recording_and_replay_show_the_same_headers(tmp_path, client, headers):
    seen = []
    with Server(lambda _: Response(200, SENT, b"{}")) as server:
        for mode in ("record", "replay"):
            with Session(tmp_path / "a.json", mode, headers=headers) as session:
                base = session.serve(upstreams={"openai": server.url}).url if client == "proxy" else server.url
                shown = CLIENTS.get(client, with_urllib)(f"{base}/v1/chat/completions")
                seen.append({name.lower() for name in shown} - {"content-length", "transfer-encoding", "connection"})
    assert seen == [{"content-type", "x-request-id", *["x-ratelimit-left"] * bool(headers)}] * 2


@pytest.mark.parametrize("mode", ["live", "watch"])
def test_nothing_is_hidden_when_nothing_is_saved(mode):
    with Server(lambda _: Response(200, SENT, b"{}")) as server, Session(mode=mode):
        assert SENT.items() <= dict(CLIENTS["httpx2"](f"{server.url}/v1/chat/completions")).items()
