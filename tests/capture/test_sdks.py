"""Real SDKs with dummy credentials: refusals, retries and their pauses."""

import asyncio
import inspect
import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import Context

import anthropic
import anyio
import anyio.to_thread
import boto3
import cohere
import openai
import pytest
import tenacity
import urllib3
from google import genai

from tests.capture.support import FORWARD, OUTSIDE, Ear, fetch, streaming_server
from tests.support.server import Server
from wiretest.capture.dummy_keys.variables import DummyCredentials
from wiretest.capture.seam import Refused
from wiretest.conversation.http import Response

ASK = {"model": "model", "messages": [{"role": "user", "content": "Hello"}]}
BUSY = Response(429, {"retry-after": "20", "content-type": "application/json"}, b'{"error": {"code": 429}}')
FINE = Response(
    200,
    {"content-type": "application/json"},
    json.dumps({"id": "1", "finish_reason": "COMPLETE", "message": {"role": "assistant"}}).encode(),
)


def gemini_client(url):
    return genai.Client(http_options={"base_url": url, "retry_options": {"attempts": 3}})


def gemini(url):
    with gemini_client(url) as client:
        client.models.generate_content(model="model", contents="Hello")


async def gemini_async(url):
    async with gemini_client(url).aio as client:
        await client.models.generate_content(model="model", contents="Hello")


SDKS = {
    "anthropic": lambda url: anthropic.Anthropic(base_url=url).messages.create(max_tokens=1, **ASK),
    "anthropic-async": lambda url: anthropic.AsyncAnthropic(base_url=url).messages.create(max_tokens=1, **ASK),
    "openai": lambda url: openai.OpenAI(base_url=url).chat.completions.create(**ASK),
    "openai-async": lambda url: openai.AsyncOpenAI(base_url=url).chat.completions.create(**ASK),
    "gemini": gemini,
    "gemini-async": gemini_async,
    "boto3": lambda url: boto3.client("bedrock-runtime", endpoint_url=url).converse(modelId="model"),
    "cohere": lambda url: cohere.ClientV2("key", base_url=url).chat(**ASK),
    "cohere-async": lambda url: cohere.AsyncClientV2("key", base_url=url).chat(**ASK),
}


def call(sdk, url=OUTSIDE):
    if inspect.isawaitable(result := SDKS[sdk](url)):
        asyncio.run(result)


@pytest.fixture(autouse=True)
def _dummies(_no_provider_settings):
    credentials = DummyCredentials()
    credentials.start()
    yield
    credentials.stop()


@pytest.fixture
def pauses(monkeypatch):
    """Every pause that is asked for. None is taken."""
    pauses, sleep_async = [], asyncio.sleep

    def note(seconds):
        if seconds:
            pauses.append(seconds)

    monkeypatch.setattr(time, "sleep", note)
    for library in (asyncio, anyio):
        monkeypatch.setattr(library, "sleep", lambda seconds: note(seconds) or sleep_async(0))
    return pauses


def busy_once():
    responses = iter([BUSY, FINE])
    return lambda request: next(responses)


@pytest.mark.parametrize("sdk", SDKS)
def test_a_refusal_is_the_sdks_own_error_and_is_not_retried(sdk):
    with Ear() as ear, pytest.raises(Exception, match="wiretest: refused") as caught:
        call(sdk)
    assert type(caught.value).__name__ in ("BadRequestError", "ClientError", "ValidationException")
    assert (len(ear.requests), ear.connections) == (1, [])


@pytest.mark.parametrize("sdk", SDKS)
def test_reading_past_a_closed_response_costs_no_pause(sdk, pauses):
    with Ear(Response(200, {}, b"{", "closed")) as ear, suppress(Exception):
        call(sdk)
    assert "rerecord" in ear.problems[0]
    assert pauses == []


@pytest.mark.parametrize("sdk", SDKS)
def test_a_request_that_either_session_could_own_costs_no_pause(sdk, pauses):
    first, second = Ear(), Ear()
    try:
        for ear in (first, second):
            Context().run(ear.start)
        with suppress(Exception):
            Context().run(call, sdk)
    finally:
        first.interception.stop()
        second.interception.stop()
    assert "several sessions" in first.problems[0]
    assert pauses == []


@pytest.mark.parametrize("sdk", SDKS)
def test_a_played_429_is_retried_with_no_pause(sdk, pauses):
    with Ear(busy_once()) as ear:
        call(sdk)
    assert (len(ear.requests), pauses) == (2, [])


@pytest.mark.parametrize("sdk", SDKS)
def test_a_live_429_keeps_its_pause(sdk, pauses):
    with Server(busy_once()) as server, Ear(FORWARD) as ear:
        call(sdk, server.url)
    assert [response.status for response in ear.finished] == [429, 200]
    assert [request.body for request in ear.requests] == [request.body for request in server.received]
    assert len(pauses) == 1


def test_the_users_own_pauses_and_the_header_are_unchanged(pauses):
    @tenacity.retry(wait=tenacity.wait_fixed(7), stop=tenacity.stop_after_attempt(2), reraise=True)
    def agent():
        call("anthropic")

    with Ear(BUSY):
        with pytest.raises(anthropic.RateLimitError) as caught:
            agent()
        time.sleep(3)
    assert caught.value.response.headers["retry-after"] == "20"
    assert pauses == [7, 3]


def test_a_refusal_comes_out_of_workers_and_task_groups():
    async def in_groups():
        async with asyncio.TaskGroup() as group, anyio.create_task_group() as anyio_group:
            group.create_task(asyncio.to_thread(call, "openai"))
            anyio_group.start_soon(anyio.to_thread.run_sync, fetch)

    with Ear(), ThreadPoolExecutor() as pool:
        assert isinstance(pool.submit(call, "anthropic").exception(), anthropic.BadRequestError)
        with pytest.raises(BaseExceptionGroup) as caught:
            asyncio.run(in_groups())
    assert caught.group_contains((Refused, openai.BadRequestError))


def test_a_stream_that_the_sdk_stops_reading_replays_as_it_happened():
    def first_word(url):
        with openai.OpenAI(base_url=url).chat.completions.create(stream=True, **ASK) as stream:
            return next(stream).id

    with streaming_server("never", first=b'data: {"id": "1"}\n\n') as server, Ear(FORWARD) as recorded:
        assert first_word(server.url) == "1"
    assert recorded.finished[0].ending == "closed"
    with Ear(recorded.finished[0]) as played:
        assert first_word(OUTSIDE) == "1"
    assert played.problems == []


def test_boto3_hears_of_a_played_cut():
    client = boto3.client("bedrock-runtime", endpoint_url=OUTSIDE)
    with Ear(Response(200, {}, b"", "cut")), pytest.raises(urllib3.exceptions.ProtocolError):
        list(client.converse_stream(modelId="model")["stream"])
