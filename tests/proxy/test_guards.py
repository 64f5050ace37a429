"""What the proxy turns away. Every address here is a server that the test has started."""

import json

import pytest

from tests.proxy.support import CHAT, all_at, client, connect, failing_session, post, send_raw
from tests.support.server import Server, stand_in
from wiretest import Session, errors
from wiretest.conversation.http import Response

POST = "POST /v1/chat/completions"


@pytest.fixture
def live():
    with stand_in() as upstream, stand_in() as bystander, Session(mode="live") as session:
        yield session.serve(upstreams=all_at(upstream)), upstream, bystander
    assert not bystander.received


@pytest.mark.parametrize(
    ("line", "header", "status"),
    [
        (POST, "origin: https://page.test", 403),
        (POST, "origin: null", 403),
        ("GET /v1/models", "sec-fetch-site: cross-site", 403),
        (POST, "host: page.test:80", 403),
        (POST, "host: 127.0.0.1.page.test", 403),
        (POST, "content-type: text/plain;charset=UTF-8", 415),
        (POST, "content-type: application/x-www-form-urlencoded", 415),
        (POST, "content-type: Multipart/Form-Data; boundary=x", 415),
        ("CONNECT {other}", "a: b", 403),
        ("POST http://{other}/v1/chat/completions", "a: b", 403),
        ("POST /via/{other}/v1/chat/completions", "a: b", 404),
        ("POST /via/openai/../admin", "a: b", 400),
        ("POST /via/openai/%2e%2E%2Fadmin", "a: b", 400),
        ("POST /via/openai/..\\admin", "a: b", 400),
        ("HEAD /", "a: b", 404),
        (POST, "content-length: -1", 400),
        ("GET /v1/responses", "upgrade: websocket", 400),
    ],
)
def test_a_request_that_no_sdk_sends_reaches_nobody(live, line, header, status):
    server, upstream, bystander = live
    answer = send_raw(server, line.format(other=bystander.url.removeprefix("http://")), header)
    assert answer.startswith(b"HTTP/1.1 %d " % status)
    assert b"access-control" not in answer
    assert not upstream.received
    assert post(server).status_code == 200


@pytest.mark.parametrize(
    ("line", "headers"),
    [
        (POST, ["sec-fetch-mode: cors"]),
        (POST, ["content-type: text/plain", "authorization: Bearer anything"]),
        (POST, ["host: {other}", "x-forwarded-host: {other}"]),
        ("POST //{other}/v1/chat/completions", []),
        ("POST /via/openai/@{other}/chat/completions", []),
    ],
)
def test_the_rest_goes_to_the_configured_upstream(live, line, headers):
    server, upstream, bystander = live
    other = bystander.url.removeprefix("http://")
    assert send_raw(server, *(text.format(other=other) for text in [line, *headers])).startswith(b"HTTP/1.1 200")
    assert [request.headers["host"] for request in upstream.received] == [upstream.url.removeprefix("http://")]


def test_a_redirect_is_not_followed(live):
    server, upstream, bystander = live
    upstream.respond = lambda _: Response(307, {"location": bystander.url})
    assert post(server).status_code == 307


def test_offline_nothing_goes_out_even_for_a_passthrough_host():
    with failing_session("the proxy sends nothing out", passthrough=["provider.test"]) as session:
        answer = post(session.serve(upstreams={"openai": "https://provider.test"}))
    assert answer.status_code == 400


def test_offline_other_traffic_still_reaches_a_local_upstream():
    with Server(lambda _: Response(200, body=b"up")) as local, Session() as session:
        with client(session.serve(upstreams={"local": local.url})) as http:
            assert http.get("/via/local/health").text == "up"
        assert not session.exchanges


def test_an_upstream_with_no_address_is_refused_by_name():
    with failing_session("--upstream azure=URL", mode="live") as session:
        answer = post(session.serve(), "/openai/deployments/mine/chat/completions")
    assert answer.status_code == 400


@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_past_the_limit_fails_the_test(monkeypatch, chunked):
    monkeypatch.setattr(errors, "MAX_BODY_BYTES", 2**20)
    body = json.dumps({**CHAT, "padding": " " * 2**22}).encode()
    with failing_session("larger than the limit of 1 MB") as session, client(session.serve()) as http:
        answer = http.post("/v1/responses", content=iter([body]) if chunked else body, headers={"x-api-key": "k"})
    assert answer.status_code == 413


@pytest.mark.parametrize(
    ("opening", "advice"),
    [(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", "turn HTTP/2 off"), (b"\x16\x03\x01\x02\x00", "no TLS")],
)
def test_a_client_that_speaks_only_another_protocol_is_reported(opening, advice):
    with failing_session(advice) as session, connect(session.serve()) as sock:
        sock.sendall(opening)
        answer = sock.recv(9)
    assert answer == b"HTTP/1.1 "
