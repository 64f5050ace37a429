"""An outage that a test swallows is never recorded, however it arrives."""

import asyncio
import json
import threading
import time
from contextlib import contextmanager, suppress

import aiohttp
import anthropic as anthropic_sdk
import httpx2
import pytest

from tests.support.chat import ask, body, echo, failing, post
from tests.support.loopback import NOWHERE
from tests.support.sdks import (
    anthropic,
    bedrock_converse,
    cohere,
    gemini,
    gemini_interactions,
    ollama,
    openai_chat,
    openai_responses,
)
from tests.support.server import Server, stand_in
from wiretest import Session, load
from wiretest.conversation.http import Response
from wiretest.wires import WIRES, streams
from wiretest.wires.base import json_response

BUSY = {"code": "server_error", "message": "Busy."}
QUESTION = {"model": anthropic.MODEL, "max_tokens": 9, "messages": [{"role": "user", "content": "Hello."}]}
START = {"type": "message_start", "message": {"id": "msg_1", "role": "assistant", "content": [], "usage": {}}}
BLOCK = {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}
TEXT = {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "Well"}}


def sse(*events, name_key="type"):
    return streams.write_sse(events, name_key=name_key)


def aws_exception(kind):
    fields = {b":message-type": b"exception", b":exception-type": kind, b":content-type": b"application/json"}
    headers = b"".join(bytes([len(k)]) + k + b"\x07" + len(v).to_bytes(2) + v for k, v in fields.items())
    frame = streams.join_aws_frame(headers, b'{"message": "Busy."}')
    return Response(200, {"content-type": "application/vnd.amazon.eventstream"}, frame)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "c.json"


def refused(path, mode, match, act):
    before = path.read_bytes() if path.exists() else None
    with pytest.raises(AssertionError, match=match) as failure, Session(path, mode), suppress(Exception):
        act()
    assert "record_errors=True" in str(failure.value)
    assert (path.read_bytes() if path.exists() else None) == before


ERROR_EVENTS = [
    (anthropic, sse(START, {"type": "error", "error": {"type": "overloaded_error"}}), "overloaded_error"),
    (openai_chat, sse({"error": BUSY}, name_key=None), "server_error"),
    (openai_chat, sse({"choices": [{"delta": {}, "finish_reason": "error"}]}, name_key=None), "error"),
    (openai_chat, json_response({"error": {"code": 502, "message": "Busy."}}), "502"),
    (openai_responses, sse({"type": "error", **BUSY}), "server_error"),
    (openai_responses, sse({"type": "response.failed", "response": {"error": BUSY}}), "server_error"),
    (gemini, sse({"error": {"code": 503, "status": "UNAVAILABLE"}}, name_key=None), "503"),
    (gemini_interactions, sse({"event_type": "error", "error": BUSY}, name_key="event_type"), "server_error"),
    (bedrock_converse, aws_exception(b"throttlingException"), "throttlingException"),
    (cohere, sse({"type": "message-end", "delta": {"finish_reason": "ERROR", "error": "Busy."}}), "ERROR"),
    (ollama, streams.write_json_lines([{"error": "the runner has stopped"}]), "error"),
]


@pytest.mark.parametrize(("agent", "response", "kind"), ERROR_EVENTS, ids=[row[0].WIRE for row in ERROR_EVENTS])
def test_an_error_after_200_is_not_recorded(path, agent, response, kind):
    stream = response.headers["content-type"] != "application/json"
    with Server(lambda request: response) as down, stand_in(text='It said {"error": "failed"}.') as up:
        refused(path, "record", rf"error \({kind}\)", lambda: agent.run(url=down.url, stream=stream))
        with Session(path, "record"):
            agent.run(url=up.url, stream=stream)
        refused(path, "rerecord", "left as it was", lambda: agent.run(url=down.url, stream=stream))
    [healthy] = load(path).exchanges
    assert WIRES[agent.WIRE].is_whole(healthy.response)


def test_a_failed_tool_of_the_providers_is_no_outage():
    item = {"type": "mcp_call", "status": "failed", "error": "No such page."}
    done = {"type": "response.completed", "response": {"status": "completed", "error": None, "output": [item]}}
    assert not WIRES["openai-responses"].read_error(sse({"type": "response.output_item.done", "item": item}, done))


@pytest.mark.parametrize(("printed", "status"), [(b"API Error: 529 Overloaded", 529), (b"line 500: bad input", 400)])
def test_a_failed_command_has_the_status_that_it_quotes(printed, status):
    assert WIRES["text"].read_status(Response(500, {}, printed)) == status


@contextmanager
def stalling(*events):
    """A server that sends these events and then nothing, while it keeps the connection open."""
    released, server = threading.Event(), Server(lambda request: Response(200, stream.headers, stream.body, "cut"))
    stream, close = sse(*events), server.shutdown_request
    server.shutdown_request = lambda request: (released.wait(20), close(request))
    with server:
        try:
            yield server
        finally:
            released.set()


def cancelled(url, seconds=0.4):
    async def main():
        async with (
            anthropic_sdk.AsyncAnthropic(base_url=url, api_key="dummy") as client,
            client.messages.stream(**QUESTION) as events,
        ):
            return await asyncio.wait_for(events.get_final_text(), seconds)

    return asyncio.run(main())


def cancelled_on_aiohttp(url):
    async def main():
        async with aiohttp.ClientSession() as client, client.post(f"{url}/v1/messages", json=QUESTION) as response:
            await asyncio.wait_for(response.read(), 0.4)

    asyncio.run(main())


def timed_out(url):
    post(url, "/v1/messages", json=QUESTION, timeout=httpx2.Timeout(10, read=0.4))


@pytest.mark.parametrize("give_up", [cancelled, cancelled_on_aiohttp, timed_out])
def test_a_stall_is_not_recorded(path, give_up):
    with stalling(START) as down:
        refused(path, "record", "stalled", lambda: give_up(down.url))
    with stand_in() as up, Session(path, "record"):
        cancelled(up.url, 10)
    with stalling(START, BLOCK, TEXT) as down:
        refused(path, "rerecord", "stalled", lambda: give_up(down.url))


def test_a_stall_behind_the_proxy_is_not_recorded(path):
    with stalling(START) as down, pytest.raises(AssertionError, match="stalled"):  # noqa: PT012, SIM117
        with Session(path, "record") as session, session.serve(upstreams={"anthropic": down.url}) as proxy:
            with suppress(httpx2.TimeoutException):
                httpx2.post(f"{proxy.env['ANTHROPIC_BASE_URL']}/v1/messages", json=QUESTION, timeout=0.7)
    assert not path.exists()


def test_a_stall_that_a_retry_mended_replays(path):
    with stalling(START) as server, Session(path, "record"):
        with pytest.raises(TimeoutError):
            cancelled(server.url)
        server.respond = lambda request: sse(START, BLOCK, TEXT, {"type": "message_stop"})
        assert cancelled(server.url, 10) == "Well"
    with Session(path):
        assert cancelled(NOWHERE, 10) == "Well"


def test_a_stream_that_is_closed_on_purpose_records_over_a_whole_one_and_again(path):
    with stand_in() as up, Session(path, "record"):
        cancelled(up.url, 10)
    with stalling(START, BLOCK, TEXT) as server, anthropic_sdk.Anthropic(base_url=server.url, api_key="x") as client:
        for mode in ("rerecord", "rerecord", "replay"):
            with Session(path, mode), client.messages.stream(**QUESTION) as events:
                assert next(events.text_stream) == "Well"
    assert load(path).exchanges[0].response.ending == "closed"


def test_a_slow_stream_that_is_closed_at_its_first_event_is_no_stall(path):
    with stalling(START) as server, Session(path, "record"):
        at_once = server.respond
        server.respond = lambda request: time.sleep(0.6) or at_once(request)
        with httpx2.stream("POST", f"{server.url}/v1/messages", json=QUESTION) as response:
            next(response.iter_lines())
    assert load(path).exchanges[0].response.ending == "closed"


@pytest.mark.parametrize("status", [401, 403, 429, 500, 529])
def test_a_first_recording_keeps_no_outage(path, status):
    with Server(failing(status)) as server:
        refused(path, "record", f"answered {status}, so nothing was saved", lambda: ask(server.url))


@pytest.mark.parametrize("status", [400, 404, 422])
def test_a_first_recording_keeps_a_refusal_of_the_request(path, status):
    with Server(failing(status)) as server, Session(path, "record"):
        ask(server.url)
    assert load(path).exchanges[0].response.status == status


def test_the_marker_lets_a_test_record_an_error(project):
    source = "def test_{}(wiretest):\n    with pytest.raises(Exception): run(url=URL)\n"
    project.write(source.format("swallows") + "@pytest.mark.wiretest(record_errors=True)\n" + source.format("means_it"))
    with Server(failing(401)) as server:
        project.run("--wiretest=record", url=server.url).assert_outcomes(passed=1, failed=1)
    assert list(project.files("cassettes")) == ["test_agent/test_means_it.json"]


def test_an_error_that_the_old_cassette_mended_is_not_expected(path):
    answers = iter([failing(429), echo])
    with Server(lambda request: next(answers, failing(429))(request)) as server:
        with Session(path, "record"):
            ask(server.url), ask(server.url)
        refused(path, "rerecord", "429", lambda: ask(server.url))


def test_a_fallback_mends_nothing(path):
    with Server(failing(503)) as down, Server(echo) as up:
        refused(path, "record", "503", lambda: [ask(down.url), post(up.url, json=body(model="other"))])


@pytest.mark.parametrize(
    ("first", "status", "second", "is_mended"),
    [
        ("/v1/files/a?t=1767225600", 503, "/v1/files/a?t=1767225601", True),
        ("/v1/files?page=1", 503, "/v1/files?page=2", False),
        ("/v1/files/a", 401, "/v1/files/b", True),
        ("/v1/files/a", 403, "/v1/files/a?signature=1", True),
        ("/v1/files/a", 403, "/v1/files/b", False),
    ],
)
def test_polls_and_challenges_on_other_traffic(path, first, status, second, is_mended):
    challenge = {"www-authenticate": "Bearer"} if status == 401 else {}
    answers = iter([Response(status, challenge), Response(200, {}, json.dumps({}).encode())])
    sdk = {"user-agent": "OpenAI/Python 2", "x-stainless-lang": "python"}
    with Server(lambda request: next(answers)) as server, suppress(AssertionError), Session(path, "record") as session:
        post(server.url, first, headers=sdk)
        post(server.url, second, headers=sdk | {"authorization": "Bearer dummy"})
    assert (len(session.exchanges), path.exists()) == (2, is_mended)
