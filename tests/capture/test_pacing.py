"""A played response arrives in its own reads, with its pauses, in every client."""

import asyncio
import time
import urllib.request

import aiohttp
import openai
import pytest
import requests
from tornado.httpclient import AsyncHTTPClient, HTTPClientError

from tests.capture.support import CLIENTS, OUTSIDE, Ear
from tests.support.chat import body
from wiretest import Reply, Session
from wiretest.conversation.http import Response

PIECES = [b"caf\xc3", b"\xa9\n", b"\n"]


def playing(pause, ending="complete"):
    return Ear(Response(200, {}, b"".join(PIECES), ending, [(0, PIECES[0]), *((pause, one) for one in PIECES[1:])]))


@pytest.mark.parametrize("ending", ["complete", "cut"])
@pytest.mark.parametrize("client", CLIENTS, ids=lambda client: client.name)
def test_each_piece_is_a_read_after_its_pause(client, ending):
    reads, start = [], time.monotonic()
    with playing(0.01, ending):
        if ending == "cut":
            with pytest.raises(client.cut_error):
                client.post(OUTSIDE, on_chunk=reads.append)
        else:
            client.post(OUTSIDE, on_chunk=reads.append)
    assert (reads, time.monotonic() - start >= 0.02) == (PIECES, True)


async def on_aiohttp(**limit):
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(**limit)) as client, client.get(OUTSIDE) as response:
        await response.read()


async def on_tornado():
    await AsyncHTTPClient(force_instance=True).fetch(OUTSIDE, request_timeout=0.01)


@pytest.mark.parametrize(
    ("get", "error"),
    [
        (lambda: requests.get(OUTSIDE, timeout=0.01), requests.ConnectionError),
        (lambda: urllib.request.urlopen(OUTSIDE, timeout=0.01).read(), TimeoutError),
        (lambda: asyncio.run(on_aiohttp(sock_read=0.01)), aiohttp.SocketTimeoutError),
        (lambda: asyncio.run(on_aiohttp(total=0.05)), TimeoutError),
        (lambda: asyncio.run(on_tornado()), HTTPClientError),
    ],
)
def test_a_pause_trips_the_clients_own_time_out(get, error):
    with playing(5), pytest.raises(error):
        get()


@pytest.mark.parametrize("is_proxied", [False, True])
def test_an_sdk_times_out_and_its_retry_takes_the_next_step(is_proxied):
    with Session() as session:
        session.script(Reply("Late.", delay=5), "In time.")
        url = {"base_url": session.serve().url_for("openai")} if is_proxied else {}
        reply = openai.OpenAI(timeout=0.5 if is_proxied else 0.01, **url).chat.completions.create(**body())
    assert reply.choices[0].message.content == "In time."


def test_a_pause_leaves_the_event_loop_free():
    async def ask():
        stream = await openai.AsyncOpenAI().chat.completions.create(**body(), stream=True)
        await anext(stream)
        await asyncio.wait_for(anext(stream), 0.01)

    with Session() as session:
        session.script(Reply("Late.", delay=5))
        with pytest.raises(TimeoutError):
            asyncio.run(ask())
