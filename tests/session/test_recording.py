import errno
import gzip
import json
from contextlib import suppress

import pytest
import requests
import urllib3
import zstandard

from tests.support.chat import ask, body, echo, failing, post, said
from tests.support.loopback import NOWHERE
from tests.support.sdks import Outcome, anthropic
from tests.support.server import Server, stand_in
from wiretest import Call, Session, load
from wiretest.conversation.http import Response

KEY = "sk-proj-Zk81hQv0aX7LmN3pR5tYw9Bc2DeF4gJs"


@pytest.fixture
def cassette(tmp_path):
    with Server(echo) as server, Session(tmp_path / "c.json", "record"):
        ask(server.url)
    return tmp_path / "c.json"


@pytest.mark.parametrize("status", [400, 401, 404, 429, 500, 529])
def test_a_swallowed_provider_error_keeps_the_old_cassette(cassette, status):
    before = cassette.read_bytes()
    with Server(failing(status)) as server, pytest.raises(AssertionError, match=f"answered {status}"):  # noqa: SIM117
        with Session(cassette, "rerecord"):
            ask(server.url)
    assert cassette.read_bytes() == before


def test_a_provider_that_is_down_keeps_the_old_cassette(cassette):
    before = cassette.read_bytes()
    with Server(echo) as server:
        pass
    with pytest.raises(AssertionError, match="did not answer"), Session(cassette, "rerecord"), suppress(Exception):
        ask(server.url)
    with pytest.raises(AssertionError, match="no request was sent"), Session(cassette, "rerecord"):
        pass
    assert cassette.read_bytes() == before


def test_an_error_can_be_recorded_on_purpose_and_again(tmp_path):
    for mode in ("record", "rerecord"):
        with Server(failing(401)) as server, Session(tmp_path / "c.json", mode, record_errors=mode == "record"):
            ask(server.url)
    with Session(tmp_path / "c.json"):
        assert ask(NOWHERE).status_code == 401


def test_a_retried_error_is_recorded_with_its_retry(cassette):
    answers = iter([failing(429), echo])
    with Server(lambda request: next(answers)(request)) as server, Session(cassette, "rerecord"):
        ask(server.url)
        ask(server.url)
    assert [exchange.response.status for exchange in load(cassette).exchanges] == [429, 200]


def test_a_full_disk_fails_the_test_and_keeps_the_old_cassette(cassette, monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = cassette.read_bytes()
    monkeypatch.setattr("os.replace", full)
    with Server(echo) as server, pytest.raises(AssertionError, match="No space left"), Session(cassette, "rerecord"):
        ask(server.url, "Another.")
    assert cassette.read_bytes() == before


@pytest.mark.parametrize("mode", ["replay", "record"])
def test_a_damaged_cassette_is_named_and_replaced_only_on_request(cassette, mode):
    cassette.write_bytes(damaged := cassette.read_bytes()[:150])
    with Server(echo) as server:
        with pytest.raises(AssertionError, match=r"c\.json"), Session(cassette, mode):
            ask(server.url)
        assert (cassette.read_bytes(), server.received) == (damaged, [])
        with Session(cassette, "rerecord"):
            ask(server.url)
    assert len(load(cassette).exchanges) == 1


def test_a_cassette_recorded_with_a_key_replays_with_none(tmp_path, monkeypatch):
    def run(url, key):
        tools = [{"type": "mcp", "server_label": "shop", "server_url": "https://shop.test", "authorization": key}]
        request = {"model": "gpt-4.1", "input": "Hello.", "tools": tools}
        return post(url, "/v1/responses", json=request, headers={"authorization": f"Bearer {key}"})

    reply = Response(200, {"content-encoding": "gzip"}, gzip.compress(json.dumps({"id": f"echoed {KEY}"}).encode()))
    with Server(lambda request: reply) as server, Session(tmp_path / "c.json", "record"):
        assert KEY in run(server.url, KEY).text
    assert not any(KEY[8:].encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    with Session(tmp_path / "c.json"):
        assert run(NOWHERE, "none").json() == {"id": "echoed REDACTED"}


def test_no_message_holds_a_secret(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", secret := "q7Lm2Xv9Rt4Kp8Zw1Ny6")
    with stand_in(Call("screenshot")) as server, Session(tmp_path / "c.json", "record"):
        anthropic.run(url=server.url)
    for padding in range(60, 180, 7):
        with pytest.raises(AssertionError) as failure, Session(tmp_path / "c.json") as session:  # noqa: PT012
            anthropic.run({"screenshot": Outcome(f"{'. ' * (padding // 2)}{secret}{' .' * 100}")})
            session.assert_survived("screenshot", text="absent")
        message = f"{failure.value} {failure.value.__notes__}"
        assert "drift" in message
        assert secret[:6] not in message


def test_a_compressed_request_is_judged_and_stored_decoded(tmp_path):
    plain = json.dumps(body()).encode()

    def respond(request):
        request.json = json.loads(gzip.decompress(request.body))
        return echo(request)

    with Server(respond) as server, Session(tmp_path / "c.json", "record"):
        post(server.url, content=gzip.compress(plain), headers={"content-encoding": "gzip"})
    assert load(tmp_path / "c.json").exchanges[0].request.body == plain
    with Session(tmp_path / "c.json"):
        assert said(post(NOWHERE, content=plain)) == "Hello."


def test_a_token_exchange_is_not_stored_and_does_not_stop_replay(tmp_path):
    token = "ya29.Zk81hQv0aX7LmN3pR5tYw9Bc"

    def run(url):
        form = {"grant_type": "refresh_token", "refresh_token": "1//Rt4Kp8Zw1Ny6q7Lm2Xv9"}
        granted = post(url, "/token", data=form).json()["access_token"]
        post(url, json=body(), headers={"authorization": f"Bearer {granted}"})
        return granted

    def respond(request):
        return (
            Response(200, {}, json.dumps({"access_token": token}).encode())
            if request.path == "/token"
            else echo(request)
        )

    with Server(respond) as server, Session(tmp_path / "c.json", "record"):
        assert run(server.url) == token
    assert len(load(tmp_path / "c.json").exchanges) == 1
    with Session(tmp_path / "c.json"):
        assert run(server.url) != token


def test_any_placeholder_may_stand_where_a_secret_was_removed(tmp_path):
    with Server(echo) as server, Session(tmp_path / "c.json", "record"):
        ask(server.url, f"Log in with {KEY} now.")
    with Session(tmp_path / "c.json"):
        ask(NOWHERE, "Log in with test now.")
    with pytest.raises(AssertionError, match="drift"), Session(tmp_path / "c.json"):
        ask(NOWHERE, "Log in with test later.")


def test_a_secret_that_is_set_only_during_the_test_is_not_stored(tmp_path):
    secret = "q7Lm2Xv9Rt4Kp8Zw1Ny6"
    with Server(echo) as server, Session(tmp_path / "c.json", "record"), pytest.MonkeyPatch.context() as patch:
        patch.setenv("SHOP_TOKEN", secret)
        ask(server.url, f"Log in with {secret}.")
    assert secret not in (tmp_path / "c.json").read_text()


def test_a_short_body_that_the_client_passed_over_replays_with_no_error(tmp_path):
    def read(url):
        # As botocore reads an event stream.
        response = urllib3.PoolManager().request("POST", url, json=body(), preload_content=False)
        response.enforce_content_length = False
        return b"".join(response.stream())

    cut = Response(200, {"content-type": "text/event-stream"}, b"data: {}\n\n", "cut")
    with Server(lambda request: cut) as server, Session(tmp_path / "c.json", "record"):
        url = f"{server.url}/v1/chat/completions"
        assert read(url) == cut.body
    with Session(tmp_path / "c.json"):
        assert read(url) == cut.body
    with pytest.raises(urllib3.exceptions.ProtocolError), Session(tmp_path / "c.json"):
        urllib3.PoolManager().request("POST", url, json=body(), retries=False)


@pytest.mark.parametrize("send", [post, lambda url, **request: requests.post(f"{url}/v1/chat/completions", **request)])
def test_a_response_bomb_is_refused_before_the_client_inflates_it(tmp_path, send):
    bomb = Response(200, {"content-encoding": "zstd"}, zstandard.compress(bytes(257 * 2**20), 1))
    received = []
    with Server(lambda request: bomb) as server, pytest.raises(AssertionError, match="256 MB") as failure:  # noqa: SIM117
        with Session(tmp_path / "c.json", "record"):
            received.append(send(server.url, json=body()))
    assert (received, list(tmp_path.iterdir())) == ([], [])
    assert "did not answer" not in str(failure.value)
