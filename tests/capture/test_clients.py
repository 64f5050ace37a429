"""One contract for every HTTP client."""

import gzip
from urllib.error import HTTPError

import pytest

from tests.capture.support import CLIENTS, FORWARD, OUTSIDE, Ear, live_server, streaming_server
from tests.support.server import Server
from wiretest.capture.seam import Refused
from wiretest.conversation.http import Response

BODY = b'{"b": 1.10,  "a": "\\u00e9 \xc3\xa9"}'


@pytest.fixture(params=CLIENTS, ids=lambda client: client.name)
def client(request):
    return request.param


def endings(ear):
    return [(response.body, response.ending) for response in ear.finished]


@pytest.mark.filterwarnings("error")
def test_plays_a_response(client):
    with Ear(Response(201, {"x-id": "7", "content-length": "1"}, b"played")) as ear:
        response = client.post(f"{OUTSIDE}/v1/a%20b?key=1", BODY)
    assert (response.status, response.headers["x-id"], response.body) == (201, "7", b"played")
    [request] = ear.requests
    assert (request.method, request.url, request.body) == ("POST", f"{OUTSIDE}/v1/a%20b?key=1", BODY)
    assert request.headers["content-length"] == str(len(BODY))
    assert ear.connections == []


def test_plays_a_large_response(client):
    body = bytes(range(256)) * 20_000
    with Ear(Response(200, {}, body)):
        assert client.post(OUTSIDE, body).body == body


def test_forwards_and_reports_once(client):
    with live_server() as server, Ear(FORWARD) as ear:
        assert client.post(server.url + "/a", BODY).body == b"live"
    assert [request.body for request in server.received] == [request.body for request in ear.requests] == [BODY]
    assert endings(ear) == [(b"live", "complete")]
    assert ear.finished[0].headers["x-from"] == "server"
    assert ear.connections == ear.failures == []


def test_headers_say_whether_the_reported_body_is_compressed(client):
    with Server(lambda _: Response(200, {"content-encoding": "gzip"}, gzip.compress(b"live"))) as server:
        expected = client.post(server.url).body
        with Ear(FORWARD) as ear:
            assert client.post(server.url).body == expected
    [response] = ear.finished
    assert (gzip.decompress(response.body) if "content-encoding" in response.headers else response.body) == b"live"


def test_a_request_left_alone_is_the_same_request(client):
    with live_server() as server:
        client.post(server.url, BODY)
        with Ear(None) as ear:
            assert client.post(server.url, BODY).body == b"live"
    before, during = server.received
    assert (during.headers, during.body) == (before.headers, before.body)
    assert ear.finished == ear.connections == []


@pytest.mark.parametrize("outcome", [FORWARD, None], ids=["forwarded", "left-alone"])
def test_a_stream_passes_as_it_arrives(client, outcome):
    with streaming_server() as server, Ear(outcome) as ear:
        assert client.post(server.url, on_chunk=lambda _: server.go_on.set()).body == b"firstsecond"
    assert endings(ear) == ([(b"firstsecond", "complete")] if outcome else [])


def test_reports_a_stream_closed_early(client):
    with streaming_server("never") as server, Ear(FORWARD) as ear:
        client.post(server.url, on_chunk=lambda _: True)
        assert endings(ear) == [(b"first", "closed")]


def test_reports_a_stream_that_was_cut(client):
    with streaming_server("cut") as server, Ear(FORWARD) as ear, pytest.raises(client.cut_error):
        client.post(server.url, on_chunk=lambda _: server.go_on.set())
    assert endings(ear) == [(b"firstsecond", "cut")]


@pytest.mark.parametrize("body", [b"first", b""])
def test_plays_a_cut_as_its_bytes_and_then_the_clients_error(client, body):
    with Ear(Response(200, {}, body, "cut")), pytest.raises(client.cut_error):
        client.post(OUTSIDE)
    assert client.received == body


def test_a_response_closed_early_plays_only_that_far(client):
    with Ear(Response(200, {}, b"first", "closed")) as ear:
        assert client.post(OUTSIDE, on_chunk=lambda _: True).body == b"first"
        assert ear.problems == []
        with pytest.raises(Refused):
            client.post(OUTSIDE)
    assert "rerecord" in ear.problems[0]


def test_reports_a_server_that_is_down(client):
    with live_server() as server:
        pass
    with Ear(FORWARD) as ear, pytest.raises(client.connect_error):
        client.post(server.url)
    assert (len(ear.failures), ear.finished) == (1, [])


def test_a_refused_request_does_not_leave(client):
    with live_server() as server, Ear():
        try:
            status = client.post(server.url).status
        except HTTPError as error:  # urllib raises for a status.
            status = error.code
            error.close()
    assert status == 400
    assert server.received == []


def redirect(request):
    return Response(303, {"location": "/new"}) if request.path == "/old" else Response(200, {}, b"moved")


def test_each_hop_of_a_redirect_is_played(client):
    with Ear(redirect) as ear:
        assert client.post(OUTSIDE + "/old").body == b"moved"
    assert [(request.method, request.path) for request in ear.requests] == [("POST", "/old"), ("GET", "/new")]


def test_each_hop_of_a_redirect_is_recorded(client):
    with Server(redirect) as server, Ear(FORWARD) as ear:
        assert client.post(server.url + "/old").body == b"moved"
    assert endings(ear) == [(b"", "complete"), (b"moved", "complete")]


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_proxy_neither_hides_the_destination_nor_is_called(client, scheme, monkeypatch):
    with live_server() as proxy, Ear(Response(200, {}, b"played")) as ear:
        monkeypatch.setenv(f"{scheme}_proxy", proxy.url)
        assert client.post(f"{scheme}://provider.invalid/a").body == b"played"
    assert [request.url for request in ear.requests] == [f"{scheme}://provider.invalid/a"]
    assert proxy.received == ear.connections == []


def test_nothing_is_heard_after_the_stop(client):
    with Ear() as ear:
        pass
    with live_server() as server:
        assert client.post(server.url).body == b"live"
    assert ear.requests == ear.connections == []
