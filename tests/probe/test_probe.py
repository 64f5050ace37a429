import io
import json
import re
import sys
from pathlib import Path
from types import SimpleNamespace

import openai
import pytest

from tests.probe.stand_ins import PLACES, error, failing_after, model
from tests.support.pictures import PNG
from tests.support.server import Server
from wiretest import Call, Session, load
from wiretest.cli import main
from wiretest.cli import probe as command
from wiretest.conversation.http import Response
from wiretest.errors import WiretestError
from wiretest.probe import asker
from wiretest.probe.destination import find_destination
from wiretest.wires.clients import CLIENTS
from wiretest.wires.clients.base import File
from wiretest.wires.hosts import KnownHosts

KEY = "opensesame-0123456789abcdef"


@pytest.fixture
def probe(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("pytest.ini").write_text("[pytest]")

    def probe(respond, *arguments, wire="openai-chat", name="house-model", consent=("--yes",)):
        with Server(respond) as server:
            where = ["--wire", wire, "--model", name, "--url", server.url]
            status = main(["probe", *where, "--rate", "1e6", "--format", "json", *consent, *arguments])
        out, err = capsys.readouterr()
        report = json.loads(out) if out.startswith("{") else {"media": [], "rules": []}
        images = {row["place"]: row["outcome"] for row in report["media"] if row["kind"] == "image"}
        rules = {row["rule"]: row for row in report["rules"]}
        return SimpleNamespace(**locals())

    return probe


@pytest.mark.parametrize("wire", CLIENTS)
def test_each_wire_is_asked_about_each_of_its_places(probe, wire):
    ran = probe(model("ignores", "sees", failed="refuses"), wire=wire)
    flagged = {"in-failed-result": "refused"} if CLIENTS[wire].has_flag else {}
    assert ran.images == {"in-result": "ignored", **flagged, "after-results": "seen"}
    assert {row["kind"] for row in ran.report["media"]} == set(CLIENTS[wire].kinds)
    announced = int(re.search(r"up to (\d+) requests to 127.0.0.1:\d+, of roughly [\d,]+ tokens", ran.err)[1])
    assert len(ran.server.received) == ran.report["requests"] <= announced
    assert all(b"house-model" in one.body + one.url.encode() for one in ran.server.received)


@pytest.mark.parametrize(
    ("server", "in_result", "after"),
    [
        *(
            (model(way, way, reads=reads), fate, fate)
            for reads in ((), PLACES)
            for way, fate in {"sees": "seen", "ignores": "ignored", "refuses": "refused"}.items()
        ),
        (model(counts=None), "unknown", "unknown"),
        (model(counts=None, reads=["after-results"]), "unknown", "seen"),
        (model(counts="text", reads=["after-results"]), "unknown", "seen"),
        (model("spells", "sees"), "ignored", "seen"),
        (model("spells", "spells"), "unknown", "unknown"),
    ],
)
def test_it_says_only_what_the_evidence_shows(probe, server, in_result, after):
    assert probe(server, wire="ollama").images == {"in-result": in_result, "after-results": after}


@pytest.mark.parametrize(
    "failure",
    [
        *map(error, (401, 429, 500, 503)),
        error(400, "Your credit balance is too low."),
        error(400),
        Response(200, {}, b"<html>Sign in</html>"),
        error(200),
        Response(200, {}, b"{", "cut"),
    ],
)
@pytest.mark.parametrize("count", [0, 2])
def test_a_failure_that_is_not_about_the_request_is_no_refusal(probe, failure, count):
    ran = probe(failing_after(count, failure), "--save", wire="ollama")
    assert {row["outcome"] for row in [*ran.report["media"], *ran.report["rules"]]} == {"unknown"}
    assert ran.status == 2
    assert not Path("wiretest-measured.json").exists()


def test_it_waits_as_a_429_asks_and_keeps_its_rate(probe, monkeypatch):
    waits = []
    monkeypatch.setattr(asker, "time", SimpleNamespace(sleep=waits.append, monotonic=lambda: 100.0))
    probe(failing_after(2, Response(429, {"retry-after": "7"})), "--rate", "2")
    assert waits == [0, 0.5, 0.5, 7.5]


def test_disagreements_are_listed_in_both_directions(probe):
    ran = probe(model(refuses=lambda exchange: b'"is_error"' in exchange.request.body), name="gpt-4.1")
    assert ran.status == 1
    assert "the server refuses it" in ran.rules["ignored-field"]["disagreement"]
    assert "the server accepts it" in ran.rules["call-without-result"]["disagreement"]
    assert ran.rules["object-as-text"]["disagreement"] == ""
    assert "takes it for ignored" in ran.report["media"][0]["disagreement"]
    assert "earlier reply" in {row["rule"]: row["reason"] for row in ran.report["left_out"]}["call-dropped"]


def test_an_interruption_gives_a_partial_report(probe, monkeypatch):
    def ask(*arguments, sent=iter(range(4)), ask=command.ask):  # noqa: B008
        if next(sent, None) is None:
            raise KeyboardInterrupt
        return ask(*arguments)

    monkeypatch.setattr(command, "ask", ask)
    ran = probe(model(), "--save")
    assert (ran.status, ran.images) == (130, {"in-result": "seen", "after-results": "unknown"})
    assert "nothing was saved" in ran.err


@pytest.mark.parametrize(
    ("typed", "is_terminal", "sends"), [("y\n", False, False), ("\n", True, False), ("y\n", True, True)]
)
def test_nothing_is_sent_without_consent(probe, monkeypatch, typed, is_terminal, sends):
    stdin = io.StringIO(typed)
    stdin.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stdin", stdin)
    ran = probe(model(), wire="ollama", consent=())
    assert (bool(ran.server.received), ran.status == 2) == (sends, not sends)


def test_the_key_goes_to_the_named_host_alone_and_is_kept_nowhere(probe, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "not-for-this-wire")
    with Server(model()) as elsewhere:
        echoes = iter([Response(307, {"location": elsewhere.url}), *[error(500, f"<b>bad\\u001b {KEY}</b>")] * 99])
        ran = probe(failing_after(2, lambda _: next(echoes)), "--cassette", "kept.json", "--format", "markdown")
    assert elsewhere.received == []
    assert {one.headers["authorization"] for one in ran.server.received} == {f"Bearer {KEY}"}
    assert "with the key in OPENAI_API_KEY" in ran.err
    assert KEY not in ran.out + ran.err + Path("kept.json").read_text()
    assert "bad" in ran.out
    assert not re.search("\x1b|<b>", ran.out)
    assert len(load("kept.json").exchanges) == len(ran.server.received)
    assert "exists already" in probe(model(), "--cassette", "kept.json").err


@pytest.mark.parametrize(
    ("wire", "url", "hosts", "variable"),
    [
        ("chat", None, [], "OPENAI_API_KEY"),
        ("chat", "https://api.deepseek.com", [], "DEEPSEEK_API_KEY"),
        ("anthropic", "https://api.deepseek.com/anthropic", [], "DEEPSEEK_API_KEY"),
        ("chat", "https://llm.example.com", ["llm.example.com=deepseek"], "DEEPSEEK_API_KEY"),
        ("chat", "http://localhost:11434", [], ""),
        ("converse", "https://llm.example.com", [], ""),
    ],
)
def test_a_providers_host_gets_no_other_providers_key(wire, url, hosts, variable):
    keys = dict.fromkeys(["OPENAI_API_KEY", "DEEPSEEK_API_KEY", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"], KEY)
    assert find_destination(wire, "m", url, keys, KnownHosts(hosts)).key_variable == variable


def test_a_hosted_provider_without_its_key_is_not_asked():
    with pytest.raises(WiretestError, match="set XAI_API_KEY"):
        find_destination("chat", "m", "https://api.x.ai/v1", {"OPENAI_API_KEY": KEY}, KnownHosts())


def send_image_in_result(url, name="house-model"):
    with Session() as session, openai.OpenAI(base_url=f"{url}/v1", api_key="dummy") as client:
        session.script(Call("shot"), "Done.")
        request = {"model": name, "tools": [{"type": "function", "function": {"name": "shot"}}]}
        messages = [{"role": "user", "content": "Look."}]
        turn = client.chat.completions.create(messages=messages, **request).choices[0].message
        image = {"type": "image_url", "image_url": {"url": File.of(PNG).url}}
        messages += [turn, {"role": "tool", "tool_call_id": turn.tool_calls[0].id, "content": [image]}]
        client.chat.completions.create(messages=messages, **request)
        session.assert_survived("shot", image=PNG)


def test_a_saved_result_fails_a_loss_that_passed_and_is_cited(probe):
    url = probe(model("ignores"), "--save", "--format", "text").server.url
    with pytest.raises(
        AssertionError, match=r"is ignored .* measured by `wiretest probe` for house-model at 127.* on 20"
    ):
        send_image_in_result(url)
    send_image_in_result(url, "another-model")


def test_a_saved_result_passes_what_was_a_false_alarm_and_keeps_the_others(probe):
    probe(model("ignores"), "--save")
    url = probe(model(), "--save", name="gpt-4.1").server.url
    send_image_in_result(url, "gpt-4.1")
    assert len(json.loads(Path("wiretest-measured.json").read_text())["models"]) == 2
    with pytest.raises(AssertionError, match="is ignored by this host"):
        send_image_in_result(url, "gpt-4o")
