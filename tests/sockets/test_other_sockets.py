"""WebSockets that are for no model."""

import asyncio
import json
import re
import subprocess
import sys

import aiohttp
import pytest
import websockets.asyncio.client
from websockets.sync.client import connect

from tests.support.loopback import NOWHERE
from tests.support.sockets import as_outside, provider, realtime_sync
from wiretest import Session

TOKEN = "Zq8Lm3Vx7Kp2Rt9Wb4Nc6Hd1"
FRAMES = ["subscribe", '{"op": "next"}\n', "line\r\nend\0", b"\x00\xff\x01", b"text as bytes", "", "~é~"]


def echo(connection):
    connection.send("hello")
    for _, frame in zip(FRAMES, connection, strict=False):
        connection.send(frame)
    connection.close(4000, "Enough.")


def with_sync(url, frames=FRAMES):
    with connect(url, subprotocols=["old", "feed"]) as connection:
        heard = [connection.subprotocol, connection.recv(10)]
        for frame in frames:
            connection.send(frame)
            heard.append(connection.recv(10))
        return [*heard, closing(connection)]


def closing(connection):
    with pytest.raises(websockets.ConnectionClosed):
        connection.recv(10)
    return connection.close_code


async def with_asyncio(url):
    async with websockets.asyncio.client.connect(url, subprotocols=["old", "feed"]) as connection:
        heard = [connection.subprotocol, await connection.recv()]
        for frame in FRAMES:
            await connection.send([frame[:2], frame[2:]] if len(frame) > 2 else frame)
            heard.append(await connection.recv())
        await connection.wait_closed()
        return [*heard, connection.close_code]


async def with_aiohttp(url):
    connector = aiohttp.TCPConnector(resolver=aiohttp.ThreadedResolver())
    async with (
        aiohttp.ClientSession(connector=connector) as session,
        session.ws_connect(url, protocols=["old", "feed"], compress=15) as connection,
    ):
        heard = [connection.protocol, (await connection.receive()).data]
        for frame in FRAMES:
            await (connection.send_str(frame) if isinstance(frame, str) else connection.send_bytes(frame))
            heard.append((await connection.receive()).data)
        return [*heard, (await connection.receive()).data]


CLIENTS = [with_sync, lambda url: asyncio.run(with_asyncio(url)), lambda url: asyncio.run(with_aiohttp(url))]
HEARD = ["feed", "hello", *FRAMES, 4000]


@pytest.mark.parametrize("recorder", CLIENTS, ids=["sync", "asyncio", "aiohttp"])
def test_what_one_client_records_each_replays_exactly(recorder, path, monkeypatch):
    with provider(echo, subprotocols=["feed"]) as url:
        url = as_outside(monkeypatch, url)
        with Session(path, "record"):
            assert recorder(url) == HEARD
    for client in CLIENTS:
        with Session(path):
            assert client(url) == HEARD
    for changed in (["other", *FRAMES[1:]], [*FRAMES[:3], b"\x00\xff\x02", *FRAMES[4:]]):
        with pytest.raises(AssertionError, match="drift"), Session(path):
            with_sync(url, changed)
    with (
        pytest.raises(AssertionError, match="frame 1 of the client's next"),
        Session(path, socket_wait=0.1),
    ):
        with_sync(url, FRAMES[:1])


@pytest.mark.parametrize("client", CLIENTS, ids=["sync", "asyncio", "aiohttp"])
def test_an_outside_socket_that_nothing_answers_reaches_nobody(client, monkeypatch):
    reached = []
    with provider(reached.append) as url, pytest.raises(AssertionError, match="a WebSocket to feed"), Session():
        client(as_outside(monkeypatch, url))
    assert reached == []


@pytest.mark.parametrize("endpoint", ["/", "/realtime", "/realtime/v1/websocket", "/survey/responses"])
def test_a_suites_own_server_is_left_alone(endpoint, path):
    with provider(echo, subprotocols=["feed"]) as url:
        for session in (Session(), Session(path, "record"), Session(mode="watch")):
            with session:
                if session.options.mode == "replay":
                    session.script(side="Unused.")
                assert [client(url.replace("http", "ws") + endpoint) for client in CLIENTS] == [HEARD] * 3
            assert session.exchanges == []


def test_a_suites_own_model_goes_on_answering_where_no_socket_was_recorded():
    with provider() as url, Session():
        assert realtime_sync(url) == "Done."


def test_no_credential_of_an_address_a_subprotocol_or_a_frame_is_stored(path, monkeypatch):
    def grant(connection):
        connection.recv()
        connection.send(json.dumps({"access_token": f"a{TOKEN}", "client_secret": {"value": f"ek_{'6f8a' * 8}"}}))
        connection.recv()

    def sign_in(url, token):
        with connect(
            f"{url.replace('//', f'//me:b{token}@')}/?token=c{token}", subprotocols=["a", f"key.{token}"]
        ) as socket:
            socket.send(json.dumps({"api_key": f"d{token}"}))
            socket.recv(10)
        assert socket.subprotocol == f"key.{token}"

    with provider(grant, select_subprotocol=lambda _, offered: offered[-1]) as url:
        url = as_outside(monkeypatch, url)
        with Session(path, "record"):
            sign_in(url, TOKEN)
    assert not re.search("Zq8Lm|6f8a6f8a", path.read_text())
    with Session(path):
        sign_in(url, TOKEN[::-1])


def test_passthrough_lets_a_socket_out(monkeypatch):
    with provider(echo, subprotocols=["feed"]) as url:
        url = as_outside(monkeypatch, url)
        with Session(passthrough="feed.invalid"):
            assert with_sync(url) == HEARD


def test_http_alone_imports_nothing_for_sockets():
    code = (
        "import re, sys, httpx, wiretest\n"
        "with wiretest.Session() as session:\n"
        "    session.script('Done.', 'Done.')\n"
        f"    for url in ({NOWHERE!r}, session.serve().url):\n"
        "        httpx.post(url + '/v1/responses', json={'model': 'm', 'input': 'Go.'}).raise_for_status()\n"
        "print([name for name in sys.modules if re.search(r'^websockets|\\.(sockets|frames|duplex)', name)])"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "[]\n"
