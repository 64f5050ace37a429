"""A listener that remembers what it heard, a server that streams, and one way to call every client."""

import asyncio
import http.client
import threading
import urllib.request
from contextlib import contextmanager

import aiohttp
import httpx
import httpx2
import requests
import urllib3

from tests.support.server import Server
from wiretest.capture.interception import Interception
from wiretest.capture.seam import Refused
from wiretest.conversation.http import Response
from wiretest.conversation.loopback import is_loopback

OUTSIDE = "https://provider.invalid"
FORWARD = object()
REFUSE = object()
PATIENCE = 10


class Ear:
    """`outcome` is a `Response`, `FORWARD`, `REFUSE`, `None`, or a function from a request to one of them."""

    def __init__(self, outcome=REFUSE, allows=lambda host: False):
        self.outcome, self.allows = outcome, allows
        self.requests, self.connections, self.problems, self.finished, self.failures = [], [], [], [], []
        self.interception = Interception()

    def start(self):
        self.interception.start(self)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exc_info):
        self.interception.stop()

    def answer(self, request):
        self.requests.append(request)
        outcome = self.outcome(request) if callable(self.outcome) else self.outcome
        if outcome is REFUSE:
            raise Refused("refused")
        return self if outcome is FORWARD else outcome

    def check_connection(self, host, port):
        self.connections.append((host, port))
        if not self.allows(host):
            raise Refused("refused")

    def open_socket(self, handshake):
        return None

    def report(self, problem):
        self.problems.append(problem)

    only_watches = False

    def claims(self, request):
        return False

    def note_recorder(self, may_record):
        pass

    def hides(self, header):
        return False

    def progress(self):
        pass

    def check(self, headers, start):
        pass

    def finish(self, status, headers, body, ending):
        self.finished.append(Response(status, headers, body, ending))

    def fail(self, reason):
        self.failures.append(reason)


def saying(text):
    return Ear(Response(200, {}, text.encode()), allows=is_loopback)


def live_server():
    return Server(lambda request: Response(200, {"x-from": "server"}, b"live"))


@contextmanager
def streaming_server(ending="complete", first=b"first"):
    """Sends the chunk `first`, and only once `.go_on` is set, `second` and the end."""
    with live_server() as server:

        class Handler(server.RequestHandlerClass):
            def do_POST(self):
                self.rfile.read(int(self.headers.get("content-length", 0)))
                self.close_connection = True
                self.wfile.write(b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n")
                self.wfile.write(b"%x\r\n%b\r\n" % (len(first), first))
                if server.go_on.wait(PATIENCE) and ending != "never":
                    self.wfile.write(b"6\r\nsecond\r\n" + (b"0\r\n\r\n" if ending == "complete" else b""))

        server.RequestHandlerClass, server.go_on = Handler, threading.Event()
        try:
            yield server
        finally:
            server.go_on.set()


class Client:
    """`post` gives the status, the headers and the body's chunks. `on_chunk` returns true to close early."""

    def __init__(self, name, send, cut_error, connect_error):
        self.name, self._send, self.cut_error, self.connect_error = name, send, cut_error, connect_error

    def post(self, url, body=b"{}", on_chunk=lambda chunk: False):
        self.received = b""

        def take(chunk):
            self.received += chunk
            return on_chunk(chunk)

        result = self._send(url, body, take)
        status, headers = asyncio.run(result) if asyncio.iscoroutine(result) else result
        return Response(status, {name.lower(): value for name, value in headers.items()}, self.received)


def _httpx_clients(library):
    transport_options = {"verify": False}  # Loading certificates takes most of a test's time.

    def send(url, body, take):
        with (
            library.Client(follow_redirects=True, **transport_options) as client,
            client.stream("POST", url, content=body) as response,
        ):
            any(map(take, response.iter_bytes()))
            return response.status_code, response.headers

    async def send_async(url, body, take):
        async with (
            library.AsyncClient(follow_redirects=True, **transport_options) as client,
            client.stream("POST", url, content=body) as response,
        ):
            async for chunk in response.aiter_bytes():
                if take(chunk):
                    break
            return response.status_code, response.headers

    errors = library.RemoteProtocolError, library.ConnectError
    return Client(library.__name__, send, *errors), Client(f"{library.__name__}-async", send_async, *errors)


def _requests(url, body, take):
    with requests.post(url, data=body, stream=True) as response:
        any(map(take, response.iter_content(None)))
        return response.status_code, response.headers


async def _aiohttp(url, body, take):
    async with aiohttp.ClientSession(trust_env=True) as session, session.post(url, data=body) as response:
        async for chunk in response.content.iter_any():
            if take(chunk):
                break
        return response.status, response.headers


def _urllib(url, body, take):
    with urllib.request.build_opener().open(url, body) as response:
        any(map(take, iter(response.read1, b"")))
        return response.status, response.headers


CLIENTS = [
    *_httpx_clients(httpx),
    *_httpx_clients(httpx2),
    Client("requests", _requests, requests.exceptions.ChunkedEncodingError, requests.ConnectionError),
    Client("aiohttp", _aiohttp, aiohttp.ClientPayloadError, aiohttp.ClientConnectorError),
    Client("urllib", _urllib, http.client.IncompleteRead, urllib.error.URLError),
]


def fetch(url=OUTSIDE):
    with urllib3.PoolManager() as pool:
        response = pool.request("GET", url, retries=False)
    if response.status == 400:
        raise Refused(response.json()["error"]["message"])
    return response.data.decode()
