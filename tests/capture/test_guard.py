"""Connections that no adapter sees. The listener here takes the test's own servers for the outside."""

import asyncio
import select
import socket
from socket import getaddrinfo

import aiohttp
import pytest
import websockets.asyncio.client
import websockets.sync.client

from tests.capture.support import Ear
from wiretest.capture.seam import Refused
from wiretest.conversation.loopback import is_loopback

NAME = "provider.invalid"


def was_reached(server):
    return bool(select.select([server], [], [], 0)[0])


def on_socket(method, *args, kind=socket.SOCK_STREAM):
    with socket.socket(type=kind) as sock:
        return getattr(sock, method)(*args)


async def aiohttp_websocket(url):
    async with aiohttp.ClientSession() as session:
        await session.ws_connect(url)


async def asyncio_websocket(url):
    await websockets.asyncio.client.connect(url)


CONNECTIONS = {
    "connect": lambda *address: on_socket("connect", address),
    "connect_ex": lambda *address: on_socket("connect_ex", address),
    "create_connection": lambda *address: socket.create_connection(address),
    "asyncio": lambda *address: asyncio.run(asyncio.open_connection(*address)),
    "websockets": lambda host, port: websockets.sync.client.connect(f"ws://{host}:{port}"),
    "websockets-asyncio": lambda host, port: asyncio.run(asyncio_websocket(f"ws://{host}:{port}")),
    "aiohttp-websocket": lambda host, port: asyncio.run(aiohttp_websocket(f"ws://{host}:{port}")),
}


@pytest.fixture
def server():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server


@pytest.mark.parametrize("way", CONNECTIONS)
def test_a_connection_is_refused_before_it_is_made(way, server):
    with Ear() as ear, pytest.raises(Refused):
        CONNECTIONS[way](*server.getsockname())
    assert (ear.connections, ear.requests) == ([server.getsockname()], [])
    assert not was_reached(server)


@pytest.mark.parametrize("way", CONNECTIONS)
def test_a_connection_by_name_is_refused_before_the_look_up(way):
    with Ear() as ear, pytest.raises(Refused):
        CONNECTIONS[way](NAME, 443)
    assert ear.connections == [(NAME, 443)]


@pytest.mark.parametrize("call", [("sendto", b"x"), ("sendto", b"x", 0), ("sendmsg", [b"x"], [], 0)])
def test_a_datagram_is_refused(call):
    if not hasattr(socket.socket, call[0]):
        pytest.skip("not on this platform")
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 0))
        with Ear(), pytest.raises(Refused):
            on_socket(*call, server.getsockname(), kind=socket.SOCK_DGRAM)
        assert not was_reached(server)


@pytest.mark.parametrize(
    "look_up",
    [
        lambda: getaddrinfo(NAME.encode(), "https"),
        lambda: socket.gethostbyname(NAME),
        lambda: socket.gethostbyname_ex(NAME),
        lambda: socket.getfqdn(NAME),
        lambda: socket.getnameinfo((NAME, 0), 0),
    ],
)
def test_a_look_up_is_refused(look_up):
    with Ear() as ear, pytest.raises(Refused):
        look_up()
    assert ear.connections == [(NAME, 0)]


def test_an_allowed_connection_is_made(server):
    with Ear(allows=is_loopback), socket.create_connection(server.getsockname()):
        assert was_reached(server)


def test_an_address_is_asked_about_by_the_name_it_was_looked_up_by(monkeypatch):
    monkeypatch.setattr(socket, "gethostbyname", lambda name: "address.invalid")
    with Ear(allows=lambda host: not ear.connections[1:]) as ear, pytest.raises(Refused):
        on_socket("connect", (socket.gethostbyname(NAME), 443))
    assert ear.connections == [(NAME, 0), (NAME, 443)]


def test_a_loopback_proxy_does_not_pass_for_loopback(server, monkeypatch):
    monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{server.getsockname()[1]}")
    with Ear(allows=is_loopback) as ear, pytest.raises(Refused):
        websockets.sync.client.connect(f"wss://{NAME}", open_timeout=1)
    assert "proxy" in ear.connections[0][0]
    assert not was_reached(server)


@pytest.mark.skipif(not hasattr(socket, "AF_UNIX"), reason="needs unix sockets")
def test_unix_sockets_and_event_loops_are_left_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Ear(), socket.socket(socket.AF_UNIX) as server, socket.socket(socket.AF_UNIX) as client:
        asyncio.run(asyncio.sleep(0))
        server.bind("socket")
        server.listen()
        client.connect("socket")
        assert was_reached(server)


@pytest.mark.parametrize(
    "host",
    ["localhost", "LocalHost.", "app.localhost", "127.0.0.1", "127.8.9.1", "[::1]", "::ffff:127.0.0.1", "0.0.0.0"],
)
def test_loopback(host):
    assert is_loopback(host)


@pytest.mark.parametrize(
    "host", ["", "localhost.invalid", "127.0.0.1.invalid", "notlocalhost", "192.0.2.1", "2001:db8::1"]
)
def test_not_loopback(host):
    assert not is_loopback(host)
