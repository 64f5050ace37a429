"""Watching while a mock or the network answers."""

import asyncio
import http.client
import json
import os
import socket
import threading

import httpx
import httpx2
import pytest
import requests

from tests.support.loopback import NOWHERE
from tests.support.pictures import PNG
from tests.support.project import AGENTS
from tests.support.sdks.loop import data_url
from tests.support.server import stand_in
from wiretest import Call, Session

URL = f"{NOWHERE}/v1/chat/completions"
CALL = {"id": "call_1", "type": "function", "function": {"name": "shot", "arguments": "{}"}}
REPLY = {"choices": [{"index": 0, "message": {"role": "assistant", "tool_calls": [{**CALL, "id": "call_2"}]}}]}


def body(result="Fine."):
    messages = [
        {"role": "assistant", "tool_calls": [CALL]},
        {"role": "tool", "tool_call_id": "call_1", "content": result},
    ]
    return {"model": "gpt-4.1", "messages": [{"role": "user", "content": "Look."}, *messages]}


def on_mock_transport(library):
    def send(body, request):
        with library.Client(transport=library.MockTransport(lambda _: library.Response(200, json=REPLY))) as client:
            return client.post(URL, json=body).json()

    return send


def streamed_and_async(body, request):
    async def pieces():
        for character in json.dumps(REPLY):
            yield character.encode()

    async def send():
        transport = httpx2.MockTransport(lambda _: httpx2.Response(200, content=pieces()))
        async with httpx2.AsyncClient(transport=transport) as client, client.stream("POST", URL, json=body) as response:
            content = await response.aread()
        assert response.elapsed
        return json.loads(content)

    return asyncio.run(send())


def on_respx(body, request):
    with pytest.importorskip("respx").mock() as mock:
        route = mock.post(URL).respond(json=REPLY)
        answer = httpx.post(URL, json=body, verify=False).json()
        assert json.loads(route.calls.last.request.content) == body
        return answer


def on_pytest_httpx(body, request):
    pytest.importorskip("pytest_httpx")
    request.getfixturevalue("httpx_mock").add_response(json=REPLY)
    return httpx.post(URL, json=body, verify=False).json()


def on_responses(body, request):
    with pytest.importorskip("responses").RequestsMock() as mock:
        mock.post(URL, json=REPLY)
        return requests.post(URL, json=body).json()


MOCKS = [
    on_mock_transport(httpx),
    on_mock_transport(httpx2),
    streamed_and_async,
    on_respx,
    on_pytest_httpx,
    on_responses,
]


@pytest.mark.parametrize("send", MOCKS)
def test_a_mocked_request_is_seen_once_with_its_response(send, request):
    with Session(mode="watch") as session:
        assert send(body(), request) == REPLY
    assert (len(session.exchanges), [call.id for call in session.tool_calls]) == (1, ["call_1", "call_2"])


@pytest.mark.parametrize("send", MOCKS)
def test_a_mocked_request_is_judged(send, request):
    with pytest.raises(AssertionError, match="image-as-text"), Session(mode="watch"):
        send(body(data_url(PNG)), request)


def test_a_mock_that_raises_keeps_its_error():
    def time_out(request):
        raise httpx.ReadTimeout("Slow.")

    with Session(mode="watch") as session, pytest.raises(httpx.ReadTimeout):
        httpx.Client(transport=httpx.MockTransport(time_out)).post(URL, json=body())
    session.assert_survived("shot", text="Fine.")


@pytest.mark.parametrize("agent", AGENTS.values(), ids=AGENTS)
def test_the_network_answers_and_no_key_is_set(agent):
    with stand_in(Call("screenshot")) as server, Session(mode="watch") as session:
        assert "OPENAI_API_KEY" not in os.environ
        assert agent.run(url=server.url, stream=True) == "Done."
    assert (len(session.exchanges), len(server.received)) == (2, 2)
    session.assert_survived("screenshot", image=PNG)


def test_a_streamed_upload_is_not_held_back():
    with socket.create_server(("127.0.0.1", 0)) as listener, Session(mode="watch"):
        connection = http.client.HTTPConnection(*listener.getsockname())
        connection.putrequest("POST", "/upload")
        connection.putheader("content-length", "8")
        connection.endheaders(b"half")
        listener.settimeout(5)
        with listener.accept()[0] as peer:
            assert peer.recv(1024).startswith(b"POST /upload")
        connection.close()


def test_a_thread_from_a_watched_test_serves_the_next():
    go, seen = threading.Event(), []
    with Session(mode="watch"):
        thread = threading.Thread(target=lambda: go.wait() and seen.append(httpx.post(URL, json=body()).status_code))
        thread.start()
    with Session() as session:
        session.script("Done.")
        go.set()
        thread.join()
    assert seen == [200]
