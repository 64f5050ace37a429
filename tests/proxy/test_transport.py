import gzip
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.proxy.support import (
    CHAT,
    LAST_CHUNK,
    MESSAGES,
    STREAM_HEAD,
    all_at,
    chunk,
    client,
    connect,
    event,
    failing_session,
    post,
    raw_upstream,
)
from tests.support.sdks.loop import chat_tools
from tests.support.server import Server, stand_in
from wiretest import Session, WiretestError, load
from wiretest.conversation.http import Response
from wiretest.proxy import acceptor

PATH = "/v1/chat/completions"
STREAMED = {**CHAT, "stream": True}
JSON = {"content-type": "application/json"}


@pytest.fixture
def cassette(tmp_path):
    return tmp_path / "run.json"


def read_first_event(server):
    with client(server) as http, http.stream("POST", PATH, json=STREAMED) as answer:
        return next(answer.iter_raw())


def stall(sock):
    sock.sendall(STREAM_HEAD + chunk(event("a")))
    sock.recv(1)


def test_a_stream_is_passed_on_as_it_arrives(cassette):
    first_seen = threading.Event()

    def behave(sock):
        sock.sendall(STREAM_HEAD + chunk(event("a")))
        if first_seen.wait(10):
            sock.sendall(chunk(event("b")) + LAST_CHUNK)

    with raw_upstream(behave) as upstreams, Session(cassette, "record") as session:
        with client(session.serve(upstreams=upstreams)) as http, http.stream("POST", PATH, json=STREAMED) as answer:
            pieces = answer.iter_raw()
            assert next(pieces) == event("a")
            first_seen.set()
            assert b"".join(pieces) == event("b")
        assert session.exchanges[0].response.ending == "complete"
    assert load(cassette).exchanges[0].response.body == event("a") + event("b")


def test_a_cut_stream_is_cut_when_recorded_and_when_replayed(cassette):
    with raw_upstream(lambda sock: sock.sendall(STREAM_HEAD + chunk(event("a")))) as upstreams:
        for mode in ("record", "replay"):
            with Session(cassette, mode) as session, pytest.raises(httpx.RemoteProtocolError):
                post(session.serve(upstreams=upstreams), body=STREAMED)
            assert (session.exchanges[0].response.body, session.exchanges[0].response.ending) == (event("a"), "cut")


def test_a_stream_that_the_client_left_replays_as_far_as_it_got(cassette, monkeypatch):
    with raw_upstream(stall) as upstreams, Session(cassette, "record") as session:
        read_first_event(session.serve(upstreams=upstreams))
    assert load(cassette).exchanges[0].response.ending == "closed"
    with Session(cassette) as session:
        assert read_first_event(session.serve()) == event("a")

    monkeypatch.setattr(acceptor, "LEAVING_SECONDS", 0.05)
    with (
        pytest.raises(AssertionError, match="now reads past that point"),
        Session(cassette) as session,
        pytest.raises(httpx.RemoteProtocolError),
    ):
        post(session.serve(), body=STREAMED)


def test_a_stream_that_the_client_left_is_known_before_its_next_request():
    with raw_upstream(stall) as upstreams, stand_in() as other, Session(mode="live") as session:
        server = session.serve(upstreams={**upstreams, "anthropic": other.url})
        read_first_event(server)
        post(server, "/v1/messages", MESSAGES)
        assert session.exchanges[0].response.body == event("a")


def test_an_upstream_that_does_not_answer_saves_nothing(cassette):
    with (
        raw_upstream(lambda sock: None) as upstreams,
        failing_session("127.0.0.1 did not answer (RemoteProtocolError)", cassette, "record") as session,
    ):
        answer = post(session.serve(upstreams=upstreams))
    assert answer.status_code == 502
    assert not cassette.exists()


def test_compressed_and_chunked_bodies_pass_as_they_are_and_are_stored_plain(cassette):
    plain, reply = json.dumps(CHAT).encode(), b'{"choices": []}'
    packed, headers = gzip.compress(plain), {**JSON, "content-encoding": "gzip"}
    with Server(lambda _: Response(200, headers, gzip.compress(reply))) as upstream:
        for mode in ("record", "replay"):
            with Session(cassette, mode) as session, client(session.serve(upstreams=all_at(upstream))) as http:
                assert http.post(PATH, content=iter([packed[:9], packed[9:]]), headers=headers).content == reply
    assert [request.body for request in upstream.received] == [packed]
    [exchange] = load(cassette).exchanges
    assert (exchange.request.body, exchange.response.body) == (plain, reply)


@pytest.mark.parametrize(("asked", "sent"), [("br, gzip, zstd;q=0.5", "gzip"), ("br", "identity"), ("gzip", "gzip")])
def test_the_upstream_is_asked_for_no_coding_that_needs_the_extra(cassette, asked, sent):
    with (
        Server(lambda _: Response(200, JSON, b'{"choices": []}')) as upstream,
        Session(cassette, "record") as session,
        client(session.serve(upstreams=all_at(upstream))) as http,
    ):
        http.post(PATH, json=CHAT, headers={"accept-encoding": asked})
    assert upstream.received[0].headers["accept-encoding"] == sent


def test_the_key_reaches_the_upstream_and_not_the_cassette(cassette, monkeypatch):
    key = "sk-proj-Zq81LmT0vB7xWc2Hd94KpRy6"
    with stand_in() as upstream, Session(cassette, "record") as session:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{upstream.url}/v1")
        post(session.serve(), f"{PATH}?key={key}", headers={"authorization": f"Bearer {key}"})
    assert [request.headers["authorization"] for request in upstream.received] == [f"Bearer {key}"]
    assert key not in cassette.read_text()


def test_a_replayed_retry_after_is_zero(cassette):
    with Server(lambda _: Response(429, {"retry-after": "30"})) as upstream:
        for mode, pause in (("record", "30"), ("replay", "0")):
            with Session(cassette, mode, record_errors=True) as session:
                assert post(session.serve(upstreams=all_at(upstream))).headers["retry-after"] == pause


def test_one_connection_carries_many_requests_even_after_a_miss():
    with failing_session("no step left") as session, client(session.serve()) as http:
        session.script("One.")
        answers = [http.post(PATH, json=CHAT | {"tools": chat_tools(["look"])}) for _ in range(3)]
    assert [answer.status_code for answer in answers] == [200, 400, 400]
    assert len({answer.extensions["network_stream"] for answer in answers}) == 1


def test_a_client_that_waits_for_leave_to_send_gets_it():
    body = json.dumps(CHAT).encode()
    head = f"POST {PATH} HTTP/1.1\r\nhost: localhost\r\nx-api-key: k\r\nexpect: 100-continue\r\n"
    with Session() as session, connect(session.serve()) as sock:
        session.script("Hello.")
        sock.sendall(f"{head}content-length: {len(body)}\r\n\r\n".encode())
        assert sock.recv(999).startswith(b"HTTP/1.1 100")
        sock.sendall(body)
        assert sock.recv(999).startswith(b"HTTP/1.1 200")


def test_64_clients_are_held_at_once_and_each_gets_its_own_answer(cassette):
    all_arrived = threading.Barrier(64, timeout=30)

    def echo(request):
        all_arrived.wait()
        return Response(200, JSON, json.dumps({"id": request.json["user"]}).encode())

    def ask(user):
        return post(server, body={**CHAT, "user": user}).json()["id"]

    users = [f"user {number}" for number in range(64)]
    with Server(echo) as upstream:
        for mode in ("record", "replay"):
            with Session(cassette, mode) as session, ThreadPoolExecutor(64) as pool:
                server = session.serve(upstreams=all_at(upstream))
                assert list(pool.map(ask, users)) == users
    assert len(upstream.received) == 64


def test_a_chosen_port_serves_again_in_the_next_session_and_is_named_if_taken():
    with Session() as session:
        port = int(session.serve().url.rpartition(":")[2])
        with pytest.raises(WiretestError, match=f"cannot listen on port {port}: Address already in use"):
            session.serve(port=port)
    with Session() as session:
        session.script("Here.")
        with client(server := session.serve(port=port)) as http:
            assert http.post(PATH, json=CHAT).status_code == 200
    assert server.url.endswith(f":{port}")
