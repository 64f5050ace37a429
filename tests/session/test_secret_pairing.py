"""Redaction neither keeps a request from its recording nor gives it another's."""

import gc
import json
import weakref
from importlib import import_module

import httpx2
import pytest

from tests.cassettes.samples import on_disk
from tests.support.chat import ask, body, echo, post, said
from tests.support.loopback import NOWHERE
from tests.support.sdks import Outcome
from tests.support.server import Server, stand_in
from wiretest import Call, Session
from wiretest.cassettes import read_cassette, write_cassette
from wiretest.conversation.http import Request, Response
from wiretest.secrets.scrubbing import Scrubber
from wiretest.wires.base import json_response

KEY, OTHER_KEY = "Vt6Rb0yHq3Wm9LcZe2Kx7PdN", "Gs4Jn8uDf1Ta5XwYk7Bq2MzC"
SIGNED = "https://files.example/a.png?X-Amz-Expires=60&X-Amz-Signature="
SDK = {"x-stainless-lang": "python"}


def get(url):
    with httpx2.Client(verify=False) as client:
        return client.get(url, headers=SDK)


def query(request):
    return Response(200, {}, request.query.rpartition("=")[2].encode())


def replace_in(cassette, old, new):
    """Make it a cassette that was written under other rules."""
    entries = read_cassette(cassette)
    for entry in entries:
        request, response = entry.request, entry.response
        entry.url = entry.url.replace(old, new)
        edited = Request(entry.method, entry.url, request.headers, request.body.replace(old.encode(), new.encode()))
        entry.content = type("Held", (), {"request": edited, "response": response, "digest": edited.digest})
    write_cassette(cassette, entries)


@pytest.mark.parametrize("agent", ["anthropic", "openai_chat", "openai_responses", "gemini", "bedrock_converse"])
def test_a_signed_url_in_a_result_is_not_saved_and_may_differ(tmp_path, agent):
    def run(url, key):
        tools = {"screenshot": Outcome(json.dumps({"url": SIGNED + key}))}
        return import_module(f"tests.support.sdks.{agent}").run(tools, url=url, stream=True)

    with stand_in(Call("screenshot"), text=f"Signed by {KEY}.") as server, Session(tmp_path / "c.json", "record"):
        run(server.url, KEY)
    assert KEY[:8].encode() not in on_disk(tmp_path)
    with Session(tmp_path / "c.json"):
        assert run(NOWHERE, OTHER_KEY) == "Signed by REDACTED."


def test_a_signed_url_from_a_response_can_be_fetched_and_sent_back(record, tmp_path):
    def respond(request):
        link = request.url.replace("/v1/files/1", f"/blob?sp=r&sig={KEY}%3D")
        return echo(request) if request.size else json_response({"link": link})

    def run(url):
        link = get(f"{url}/v1/files/1").json()["link"]
        return get(url + link[link.index("/blob") :]).status_code, ask(url, link).status_code

    with Server(respond) as server:
        with Session(tmp_path / "c.json", "record"):
            run(server.url)
        with Session(tmp_path / "c.json"):
            assert run(server.url) == (200, 200)
    assert KEY.encode() not in on_disk(tmp_path)


@pytest.mark.parametrize("key", [KEY, OTHER_KEY])
def test_a_cassette_that_holds_a_credential_in_plain_still_pairs(record, key):
    cassette = record(lambda url: ask(url, SIGNED + KEY))
    replace_in(cassette, "REDACTED", KEY)
    assert KEY.encode() in read_cassette(cassette)[0].request.body
    with Session(cassette):
        assert post(NOWHERE, content=json.dumps(body(SIGNED + key), indent=1)).status_code == 200


@pytest.mark.parametrize("passthrough", [[], ["127.0.0.1:PORT"]], ids=["local", "passthrough"])
@pytest.mark.parametrize(
    "request_",
    [
        {"headers": {"authorization": f"Bearer {KEY}"}},
        {"params": {"access_token": KEY}},
        {"json": {"user": "me", "password": KEY}},
        {"data": {"client_secret": KEY}},
    ],
    ids=["header", "query", "JSON", "form"],
)
def test_a_token_for_a_service_that_is_left_alone_is_not_saved(record, tmp_path, passthrough, request_):
    def run(url):
        post(service.url, "/login", **request_)
        ask(url, f"The service refused {KEY}")

    with Server(lambda request: Response(200)) as service:
        record(run, passthrough=[entry.replace("PORT", str(service.server_port)) for entry in passthrough])
    assert KEY.encode() not in on_disk(tmp_path)


def test_a_request_that_is_left_alone_is_not_held():
    scrubber, request = Scrubber(), Request("PUT", NOWHERE, {"x-api-key": KEY}, b"x" * 100_000)
    scrubber.learn_unrecorded(request)
    held = weakref.ref(request)
    del request
    gc.collect()
    assert held() is None
    assert scrubber.text(KEY) == "REDACTED"


@pytest.mark.parametrize("name", ["key", "token"])
def test_an_ordinary_parameter_gets_its_own_answer(record, name):
    cassette = record(lambda url: [get(f"{url}/v1/x?{name}={one}") for one in ("colour", "weight")], query)
    with Session(cassette):
        assert [get(f"{NOWHERE}/v1/x?{name}={one}").text for one in ("weight", "colour")] == ["weight", "colour"]
    with pytest.raises(AssertionError, match="now 'size'"), Session(cassette):
        get(f"{NOWHERE}/v1/x?{name}=size")


@pytest.mark.parametrize(("recorded", "sent"), [(KEY, OTHER_KEY), (KEY, "anything"), ("test", KEY), ("dummy", "fake")])
def test_any_key_in_a_parameter_pairs(record, recorded, sent):
    with Session(record(lambda url: get(f"{url}/v1/x?key={recorded}"), lambda request: Response(204))):
        assert get(f"{NOWHERE}/v1/x?key={sent}").status_code == 204


def test_a_cassette_whose_ordinary_values_were_redacted_still_pairs(record, monkeypatch):
    def run(url):
        return get(f"{url}/v1/x?key=Acme").status_code, ask(url, "Ask Acme Limited.").status_code

    monkeypatch.setenv("OPENAI_ORGANIZATION", "Acme Limited")
    cassette = record(run, lambda request: echo(request) if request.size else query(request))
    replace_in(cassette, "Acme Limited", "REDACTED")
    replace_in(cassette, "Acme", "REDACTED")
    with Session(cassette):
        assert run(NOWHERE) == (200, 200)


@pytest.mark.parametrize(
    ("recorded", "sent"),
    [
        (f"Look up {KEY}", "Look up bananas"),
        (f"Look up {KEY}", "Look up order-20311"),
        (SIGNED + KEY, f"{SIGNED}{KEY}&page=2"),
        (KEY, [{"type": "text", "text": "Another question."}]),
    ],
)
def test_a_redacted_value_is_no_wildcard(record, recorded, sent):
    cassette = record(lambda url: ask(url, recorded), secrets=[f"value:{KEY}"])
    with pytest.raises(AssertionError, match="drift"), Session(cassette):
        ask(NOWHERE, sent)


@pytest.mark.parametrize("dummy", ["", "None", "not-a-real-key", "sk-test-1", OTHER_KEY])
def test_a_dummy_may_stand_for_a_redacted_value(record, dummy):
    with Session(record(lambda url: ask(url, f"Use {KEY}, now."), secrets=[f"value:{KEY}"])):
        assert said(ask(NOWHERE, f"Use {dummy}, now.")) == "Use REDACTED, now."


def test_a_model_whose_name_was_redacted_pairs_by_its_json(record, monkeypatch):
    monkeypatch.setenv("ROUTE_TOKEN", "house-model")
    with Session(record(lambda url: ask(url, model="house-model"))):
        assert said(ask(NOWHERE, model="house-model")) == "Hello."


@pytest.mark.parametrize("change", [{"model": "house-model"}, {"text": "Ask house-model."}], ids=["miss", "drift"])
def test_a_failure_names_the_variable_behind_a_redaction(record, monkeypatch, change):
    cassette = record(ask)
    monkeypatch.setenv("ROUTE_TOKEN", "house-model")
    with pytest.raises(AssertionError, match="the variable ROUTE_TOKEN") as raised, Session(cassette):
        ask(NOWHERE, **change)
    assert "house-model" not in str(raised.value)


def test_hundreds_of_drifted_requests_with_a_secret_each_get_their_own_answer(record):
    texts = [f"{'Read this with care. ' * 50} Question {number}: {SIGNED}{KEY}" for number in range(300)]

    def run(url, texts, **fields):
        with httpx2.Client(verify=False) as client:
            return [said(client.post(f"{url}/v1/chat/completions", json=body(text, **fields))) for text in texts]

    cassette = record(lambda url: run(url, texts))
    with Session(cassette, drift="report"):
        answers = run(NOWHERE, texts[::-1], max_tokens=9)
    assert answers == [text.replace(KEY, "REDACTED") for text in texts[::-1]]
