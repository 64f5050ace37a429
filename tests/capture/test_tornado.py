"""Tornado's clients, with and without callbacks."""

import asyncio
import gzip

import pytest
from tornado.httpclient import AsyncHTTPClient, HTTPClientError
from tornado.util import import_object

from tests.capture.support import FORWARD, Ear, live_server, streaming_server
from tests.support.chat import echo
from tests.support.loopback import NOWHERE
from tests.support.server import Server
from wiretest.capture.seam import Refused
from wiretest.conversation.http import Response
from wiretest.conversation.loopback import is_loopback


@pytest.fixture(params=["simple_httpclient.SimpleAsyncHTTPClient", "curl_httpclient.CurlAsyncHTTPClient"])
def post(request):
    if "curl" in request.param:
        pytest.importorskip("pycurl")

    async def fetch(url, options):
        client: AsyncHTTPClient = import_object(f"tornado.{request.param}")(force_instance=True)
        try:
            return await client.fetch(url, **{"method": "POST", "body": b"body", **options})
        finally:
            client.close()

    return lambda url, **options: asyncio.run(fetch(url, options))


def hearing(outcome):
    return Ear(outcome, allows=is_loopback)


def test_a_request_is_played_recorded_left_alone_or_refused(post):
    outcomes = iter([Response(200, {}, b"played"), FORWARD, None])
    with live_server() as server:
        with hearing(lambda request: next(outcomes)) as ear:
            assert [post(server.url).body for _ in range(3)] == [b"played", b"live", b"live"]
        with Ear(), pytest.raises(HTTPClientError, match="400"):
            post(server.url)
    assert [request.body for request in ear.requests] == [b"body"] * 3
    assert ([response.body for response in ear.finished], len(server.received)) == ([b"live"], 2)


@pytest.mark.parametrize("ending", ["complete", "cut"])
def test_a_stream_passes_as_it_arrives_and_replays_alike(post, ending):
    def observe():
        lines, chunks = [], []
        try:
            end = post(
                server.url, header_callback=lines.append, streaming_callback=lambda chunk: take(chunks, chunk)
            ).body
        except HTTPClientError as error:
            end = type(error)
        return lines[0], lines[-1], b"".join(chunks), end

    def take(chunks, chunk):
        chunks.append(chunk)
        server.go_on.set()

    with streaming_server(ending) as server:
        with hearing(FORWARD) as ear:
            live = observe()
        [response] = ear.finished
        with hearing(response):
            assert observe() == live
    assert (response.body, response.ending) == (live[2], ending)
    # Tornado's own client drops what arrives together with a cut.
    assert response.body == b"firstsecond" or (response.body, ending) == (b"first", "cut")


def test_a_callback_that_hangs_up_replays_only_that_far(post):
    def hang_up(chunk):
        raise ValueError("enough")

    with streaming_server("never") as server, hearing(FORWARD) as recorded, pytest.raises(HTTPClientError) as live:
        post(server.url, streaming_callback=hang_up, request_timeout=1)
    assert [(response.body, response.ending) for response in recorded.finished] == [(b"first", "closed")]
    with hearing(recorded.finished[0]) as played:
        with pytest.raises(live.type):
            post(NOWHERE, streaming_callback=hang_up)
        assert played.problems == []
        with pytest.raises(Refused, match="rerecord"):
            post(NOWHERE)


def test_a_redirect_and_compression_are_undone_in_the_recording(post):
    def respond(request):
        if request.path == "/old":
            return Response(303, {"location": "/new"})
        return Response(200, {"content-encoding": "gzip"}, gzip.compress(b"moved"))

    with Server(respond) as server, hearing(FORWARD) as ear:
        assert post(server.url + "/old").body == b"moved"
    [response] = ear.finished
    assert (response.status, response.body, "content-encoding" in response.headers) == (200, b"moved", False)


def test_a_server_that_is_down_is_reported(post):
    with hearing(FORWARD) as ear, pytest.raises((OSError, HTTPClientError)):
        post(NOWHERE)
    assert (len(ear.failures), ear.finished) == (1, [])


def test_a_produced_and_streamed_request_is_judged_recorded_and_replayed(project):
    project.write("""
        import asyncio, json
        from tornado.httpclient import AsyncHTTPClient
        from tests.support.chat import body

        BODY = json.dumps(body("Hi")).encode()

        async def produce(write):
            await write(BODY[:9])
            await write(BODY[9:])

        async def ask(chunks):
            await AsyncHTTPClient().fetch(
                f"{URL}/v1/chat/completions",
                method="POST",
                headers={"content-length": str(len(BODY))},
                body_producer=produce,
                streaming_callback=chunks.append,
            )

        def test_it(wiretest):
            asyncio.run(ask(chunks := []))
            assert b'"Hi"' in b"".join(chunks)
            assert [exchange.wire for exchange in wiretest.exchanges] == ["openai-chat"]
    """)
    with Server(echo) as server:
        project.run("--wiretest=record", url=server.url).assert_outcomes(passed=1)
        project.run(url=server.url).assert_outcomes(passed=1)
    assert len(server.received) == 1
