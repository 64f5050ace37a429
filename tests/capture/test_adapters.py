"""What is particular to one client."""

import asyncio
import http.client
import io

import aiohttp
import boto3
import httplib2
import httpx
import httpx2
import pytest
import requests
from hypothesis import given
from hypothesis import strategies as st

from tests.capture.support import CLIENTS, FORWARD, OUTSIDE, Ear, live_server, saying, streaming_server
from tests.support.tls import secure
from wiretest.capture.framing import Unchunker
from wiretest.conversation.http import Response

both_httpx = pytest.mark.parametrize("library", [httpx, httpx2], ids=["httpx", "httpx2"])


@both_httpx
def test_in_process_transports_are_left_alone(library):
    def wsgi(environ, start_response):
        start_response("200 OK", [])
        return [b"wsgi"]

    async def asgi(scope, receive, send):
        await send({"type": "http.response.start", "status": 200})
        await send({"type": "http.response.body", "body": b"asgi"})

    mock = library.MockTransport(lambda request: library.Response(200, text="mock"))
    with Ear():
        assert library.Client(transport=mock).get(OUTSIDE).text == "mock"
        assert library.Client(transport=library.WSGITransport(wsgi)).get(OUTSIDE).text == "wsgi"
        assert asyncio.run(library.AsyncClient(transport=library.ASGITransport(asgi)).get(OUTSIDE)).text == "asgi"


class OverAiohttp(httpx.AsyncHTTPTransport):
    async def handle_async_request(self, request):
        async with aiohttp.request(request.method, str(request.url), data=request.content) as response:
            return httpx.Response(response.status, content=await response.read())


class OverRequests:
    """In place of httpx's connection pool, so that two adapters lie on one request's way."""

    def handle_request(self, request):
        import httpcore

        return httpcore.Response(200, content=requests.post(bytes(request.url).decode()).content)


def test_a_request_that_passes_two_layers_counts_once():
    transport = httpx.HTTPTransport()
    transport._pool = OverRequests()
    with live_server() as server, Ear(FORWARD) as ear:
        assert asyncio.run(httpx.AsyncClient(transport=OverAiohttp()).post(server.url)).text == "live"
        assert httpx.Client(transport=transport).post(server.url).text == "live"
    assert len(ear.requests) == len(ear.finished) == 2


@pytest.mark.parametrize("make_client", [httpx.Client, httpx2.Client, requests.Session])
def test_a_warm_connection_is_covered_and_stays_usable(make_client):
    with live_server() as server, make_client() as client:
        client.get(server.url)
        with saying("played"):
            assert client.get(server.url).text == "played"
        with Ear():
            assert client.get(server.url).status_code == 400
        assert client.get(server.url).text == "live"
    assert len(server.received) == 2


def test_a_warm_aiohttp_session_is_covered_and_keeps_its_middleware_and_serialiser():
    async def sign(request, handler):
        request.headers["x-signed"] = "yes"
        return await handler(request)

    async def main(url):
        async with aiohttp.ClientSession(middlewares=[sign], json_serialize=lambda _: '{"a" : 1.0}') as session:
            await (await session.get(url)).read()
            with saying("played") as ear:
                assert await (await session.post(url, json={})).text() == "played"
        return ear.requests

    with live_server() as server:
        [request] = asyncio.run(main(server.url))
    assert (request.body, request.headers["x-signed"]) == (b'{"a" : 1.0}', "yes")


def test_a_warm_http_client_connection_is_covered_and_stays_usable():
    def post(body):
        connection.request("POST", "/", body)
        return connection.getresponse().read()

    with live_server() as server:
        connection = http.client.HTTPConnection("127.0.0.1", server.server_port)
        post(b"")
        with saying("played") as ear:
            assert post(iter([b"in ", b"chunks"])) == b"played"
        with Ear():
            assert b"wiretest: refused" in post(b"")
        assert post(b"") == b"live"
        connection.close()
    assert ear.requests[0].body == b"in chunks"


async def aiohttp_upload(url):
    async def pieces():
        yield b"up"
        yield b"load"

    async with aiohttp.request("POST", url, data=pieces(), headers={"content-length": "6"}) as response:
        await response.read()


@pytest.mark.parametrize(
    "upload",
    [
        lambda url: httpx2.post(url, content=iter([b"up", b"load"]), headers={"content-length": "6"}),
        lambda url: requests.post(url, data=io.BytesIO(b"upload")),
        lambda url: asyncio.run(aiohttp_upload(url)),
    ],
    ids=["httpx2", "requests", "aiohttp"],
)
def test_a_body_that_can_be_read_only_once_still_arrives(upload):
    with live_server() as server, Ear(FORWARD) as ear:
        upload(server.url)
    assert ear.requests[0].body == server.received[0].body == b"upload"


def test_boto3_does_not_wait_for_a_played_100_continue():
    s3 = boto3.Session("key", "secret").client("s3", endpoint_url=OUTSIDE)
    with Ear(Response(200, {"etag": "7"})) as ear:
        assert s3.put_object(Bucket="a", Key="b", Body=b"upload")["ETag"] == "7"
    assert b"upload" in ear.requests[0].body


def test_a_response_that_is_never_closed_is_reported_by_the_stop():
    with streaming_server("never") as server, httpx2.Client() as client:
        with Ear(FORWARD) as ear:
            response = client.send(client.build_request("POST", server.url), stream=True)
            chunks = response.iter_raw()
            next(chunks)
            assert ear.finished == []
        response.close()
    assert [(response.body, response.ending) for response in ear.finished] == [(b"first", "closed")]


@pytest.fixture
def untrusted_url(tmp_path):
    secure(server := live_server(), tmp_path)
    with server:
        yield server.url


@pytest.mark.parametrize("client", CLIENTS[-3:], ids=lambda client: client.name)
def test_certificates_are_verified_while_recording(client, untrusted_url):
    with Ear(FORWARD) as ear, pytest.raises(client.connect_error, match="CERTIFICATE_VERIFY_FAILED"):
        client.post(untrusted_url)
    assert len(ear.failures) == 1


def test_recording_goes_through_the_users_proxy():
    with live_server() as proxy, Ear(FORWARD) as ear:
        # The proxy knows no CONNECT, so its 501 shows that it was asked for the tunnel.
        with pytest.raises(requests.exceptions.ProxyError, match="501"):
            requests.get(OUTSIDE, proxies={"https": proxy.url})
        assert requests.get("http://provider.invalid/", proxies={"http": proxy.url}).text == "live"
    assert ([request.host for request in ear.requests], ear.connections) == (["provider.invalid"] * 2, [])


def post_with_httplib2(url):
    client = httplib2.Http()
    try:
        return client.request(url, "POST", b"body")[1]
    finally:
        client.close()


def test_httplib2():
    post = post_with_httplib2
    outcomes = iter([Response(200, {}, b"played"), FORWARD, None])
    with live_server() as server, Ear(lambda request: next(outcomes)) as ear:
        assert [post(OUTSIDE), post(server.url), post(server.url)] == [b"played", b"live", b"live"]
    assert [request.body for request in ear.requests] == [b"body"] * 3
    assert ([response.body for response in ear.finished], ear.connections) == ([b"live"], [])
    with Ear():
        assert b"wiretest: refused" in post(OUTSIDE)


@given(st.lists(st.binary(min_size=1)), st.integers(1, 20))
def test_chunks_are_joined_however_they_arrive(chunks, step):
    framed = b"".join(b"%X;note\r\n%b\r\n" % (len(chunk), chunk) for chunk in chunks) + b"0\r\n\r\n"
    unchunker = Unchunker()
    assert b"".join(unchunker.feed(framed[at : at + step]) for at in range(0, len(framed), step)) == b"".join(chunks)
    assert unchunker.done
