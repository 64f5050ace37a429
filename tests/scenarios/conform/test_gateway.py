import json
import re
import socket
import sys
import threading
from collections import defaultdict
from pathlib import Path
from types import SimpleNamespace

import httpx
import psutil
import pytest

from tests.scenarios.conform.gateways import chat_to_messages, relay
from tests.support.server import Server
from wiretest.cli import main
from wiretest.conversation.http import Response
from wiretest.scenarios.conform import gateway
from wiretest.wires.clients import CLIENTS

ROOT = Path(__file__).parents[3]
MODELS = {
    "openai-chat": "gpt-4.1",
    "openai-responses": "gpt-5.4",
    "anthropic": "claude-sonnet-4-6",
    "gemini": "gemini-3.5-flash",
    "gemini-interactions": "gemini-3.5-flash",
    "bedrock-converse": "us.anthropic.claude-sonnet-4-6",
    "cohere": "command-a-plus-05-2026",
    "ollama": "qwen3-vl",
}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as held:
        return held.getsockname()[1]


@pytest.fixture
def conform(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))

    def conform(url, *arguments):
        status = main(["conform", "--format", "json", "--gateway", url, *arguments])
        out, err = capsys.readouterr()
        cells = json.loads(out)["cells"] if out else []
        losses = defaultdict(set)
        for cell in cells:
            for loss in cell["losses"]:
                losses[loss["loss"]].add(cell["scenario"])
        return SimpleNamespace(status=status, cells=cells, losses=losses, out=out, err=err)

    return conform


@pytest.fixture
def through(conform):
    """Judges a gateway that runs already. `make` gets the proxy's address, and gives the function that answers."""

    def through(make, wire, *arguments, suffix=""):
        port, route = free_port(), wire if "=" in wire else f"{wire}={MODELS[wire]}"
        with Server(make(f"http://127.0.0.1:{port}")) as server:
            server.handle_error = lambda *_: None  # A client that has timed out is gone.
            return conform(server.url + suffix, "--route", route, "--port", str(port), *arguments)

    return through


def replacing(pattern, replacement):
    return lambda body: re.sub(pattern, replacement, body)


@pytest.mark.parametrize("wire", CLIENTS)
def test_a_gateway_that_changes_nothing_is_clean_on_every_wire(through, wire):
    ran = through(relay, wire, "--set=results", "--set=streams", "--set=history")
    assert [cell for cell in ran.cells if cell["status"] not in ("passed", "skipped") or cell["warnings"]] == []
    assert (ran.status, {cell["column"] for cell in ran.cells}) == (0, {f"{wire} → {wire}"})
    passed = {(cell["scenario"], cell["stream"]) for cell in ran.cells if cell["status"] == "passed"}
    assert passed >= {
        (name, stream) for name in ("two-rounds", "cut-max-tokens", "retried") for stream in (False, True)
    }
    assert (("pdf", False) in passed) == (wire not in ("cohere", "ollama"))
    assert all("vision" in cell["skip_reason"] for cell in ran.cells if cell["scenario"] == "text-only-model")


@pytest.mark.parametrize("suffix", ["", "/v1", "/v1/"])
def test_a_translation_is_not_blamed_for_what_chat_cannot_say_nor_for_its_own_ids(through, suffix):
    ran = through(chat_to_messages, "chat=smart", "-k", "failure|parallel|pdf|two", suffix=suffix)
    assert (ran.status, {cell["column"] for cell in ran.cells}) == (0, {"openai-chat → anthropic"})
    outcomes = {(verdict["item"], verdict["outcome"]) for cell in ran.cells for verdict in cell["verdicts"]}
    assert outcomes >= {("error flag", "no flag on this wire"), ("image", "moved"), ("reply text", "kept")}


FAULTS = [
    # The wire, the scenario, what the gateway does on the way out and on the way back, and the losses.
    ("anthropic", "failure", (rb',"is_error":true', b""), None, {"error flag lost"}),
    ("anthropic", "pdf", (rb',\{"type":"document".*?\}\}', b""), None, {"document lost"}),
    ("openai-chat", "image-only", (rb',\{"role":"user","content":\[.*\}\}\]\}', b""), None, {"image lost"}),
    ("openai-chat", "text", None, (rb'"name":"read_page"', b'"name":"read"'), {"reply name changed"}),
    ("gemini", "text", None, (rb'"home"', b'"house"'), {"reply arguments changed"}),
    ("openai-chat", "parallel-images", None, (rb"call_\w{24}", b"call_0"), {"reply id lost"}),
    ("anthropic", "text", None, (rb"toolu_\w+", b""), {"reply id lost"}),
    ("openai-chat", "text", None, (rb'"call_', b'"own_'), {"call-dropped"}),
    ("ollama", "parallel-images", None, (rb"One mome", b""), {"reply text lost"}),
    ("gemini", "text", None, (rb"Scripted reasoning.", b""), {"reply reasoning lost"}),
    ("gemini", "text", None, (rb',"thoughtSignature":"[^"]+"', b""), {"signature lost", "signature-missing"}),
    ("anthropic", "text", (rb'\{"type":"thinking".*?\},', b""), None, {"signature lost", "reasoning-dropped"}),
    ("gemini", "text", None, (rb'\{"functionCall.*?=="\}', rb"\g<0>,\g<0>"), {"reply call added", "reply id lost"}),
    (
        "gemini",
        "parallel-images",
        None,
        (rb'\{"functionCall":\{[^{]+\{"page":"desks"\}.*?\}\}', b"{}"),
        {"reply call lost"},
    ),
]


@pytest.mark.parametrize(("wire", "scenario", "outward", "back", "losses"), FAULTS)
def test_each_fault_is_named_plain_and_streamed(through, wire, scenario, outward, back, losses):
    edits = [replacing(*edit) if edit else bytes for edit in (outward, back)]
    ran = through(lambda proxy: relay(proxy, *edits), wire, "-k", f"^{scenario}$")
    assert ran.status == 1
    assert [({loss["loss"] for loss in cell["losses"]}, cell["problems"]) for cell in ran.cells] == [(losses, [])] * 2


@pytest.mark.parametrize(
    ("wire", "back", "says"),
    [
        ("openai-chat", (rb'"index":1', b'"index":0'), "two calls are streamed under one `index`"),
        ("anthropic", (rb"event: message_stop.*\n.*", b""), "ends before its last event"),
        ("anthropic", (rb'"index":(\d)', rb'"index":1\1'), "starts with the index 10"),
        ("openai-responses", (rb'"delta":"\{', b'"delta":"'), "do not add up to the finished call"),
        ("openai-responses", (rb'"delta":"One', b'"delta":"'), "do not add up to the finished message"),
    ],
)
def test_a_stream_that_only_a_lenient_reader_gets_through_is_broken(through, wire, back, says):
    ran = through(lambda proxy: relay(proxy, back=replacing(*back)), wire, "-k", "parallel-images")
    plain, streamed = ran.cells
    assert (plain["status"], list(ran.losses)) == ("passed", ["reply broken"])
    assert says in streamed["losses"][0]["message"]


@pytest.mark.parametrize(
    ("back", "warning"),
    [((rb'n":"tool_calls"', b'n":"stop"'), "finish-stop"), ((rb'(?<=calls":\[\{)"index":0,', b""), "no-index")],
)
def test_a_quirk_that_the_gateway_adds_warns(through, back, warning):
    ran = through(lambda proxy: relay(proxy, back=replacing(*back)), "openai-chat", "-k^text$")
    assert (ran.status, ran.cells[1]["warnings"]) == (0, [warning])


def test_a_cut_call_that_is_passed_on_as_whole_runs(through):
    back = replacing(rb'"max_tokens"', b'"tool_use"')
    ran = through(lambda proxy: relay(proxy, back=back), "anthropic", "-k", "cut-max-tokens")
    assert [cell["status"] for cell in ran.cells if not cell["stream"]] == ["failed"]
    assert list(ran.losses) == ["cut call ran"]


def refusing(words, response):
    def make(proxy):
        passing_on = relay(proxy)
        return lambda request: response(request) if words in request.body else passing_on(request)

    return make


def test_an_error_is_a_crash_with_no_key_in_it(through, monkeypatch):
    monkeypatch.setenv("WIRETEST_GATEWAY_KEY", "opensesame-0123456789")
    make = refusing(b"image_url", lambda request: Response(500, {}, f"no {request.headers['authorization']}".encode()))
    ran = through(make, "openai-chat", "-k", "^text$|image-only")
    assert ran.losses == {"crash ErrorReply": {"image-only"}}
    assert "the gateway answered 500" in ran.out
    assert "opensesame" not in ran.out


def test_a_route_that_refuses_reasoning_is_asked_for_none(through):
    assert through(refusing(b'"thinking"', lambda _: Response(400)), "anthropic", "-k^text$").status == 0


def test_a_gateway_that_is_still_warming_up_is_waited_for(through):
    def make(proxy):
        early, passing_on = [Response(503)] * 3, relay(proxy)
        return lambda request: early.pop() if early else passing_on(request)

    assert through(make, "anthropic", "-k^text$").status == 0


def test_a_cache_and_health_checks_do_not_disturb_a_scenario(through):
    def make(proxy):
        cache, passing_on = {}, relay(proxy)

        def respond(request):
            assert httpx.get(f"{proxy}/v1/health", trust_env=False, verify=False).status_code == 404
            ping = {"model": "gpt-4.1", "messages": [{"role": "user", "content": "ping"}]}
            httpx.post(f"{proxy}/v1/chat/completions", json=ping, trust_env=False, verify=False).raise_for_status()
            return cache.get(request.body) or cache.setdefault(request.body, passing_on(request))

        return respond

    assert through(make, "openai-chat", "-k", "^text$|two-rounds").status == 0


def test_a_second_route_on_the_wire_takes_the_turn_for_another_provider(through):
    ran = through(relay, "openai-chat", "--route", "chat=gpt-5.4", "-k", "changed-provider")
    assert [cell["status"] for cell in ran.cells] == ["passed"] * 4
    assert len({cell["column"] for cell in ran.cells}) == 2


@pytest.mark.parametrize(
    ("wire", "status"), [("anthropic -> anthropic", 0), ("* → anthropic", 0), ("anthropic", 0), ("gemini → *", 1)]
)
def test_a_known_loss_names_its_route(through, wire, status):
    Path("known.json").write_text(json.dumps([{"loss": "error flag lost", "wire": wire}]))
    outward = replacing(rb',"is_error":true', b"")
    ran = through(lambda proxy: relay(proxy, outward), "anthropic", "-k", "^text$|^failure$", "--known", "known.json")
    assert ran.status == status


@pytest.mark.parametrize(
    ("status", "advice"), [(404, "OPENAI_BASE_URL"), (401, "WIRETEST_GATEWAY_KEY"), (200, "by itself")]
)
def test_a_route_that_leads_elsewhere_is_an_error(through, status, advice):
    ran = through(lambda proxy: lambda request: Response(status, {}, b"{}"), "openai-chat")
    assert (ran.status, ran.cells) == (2, [])
    assert "openai-chat=gpt-4.1 never reached wiretest's proxy" in ran.err
    assert advice in ran.err


def test_a_gateway_that_hangs_is_given_up(through):
    released = threading.Event()
    make = refusing(b"screenshot", lambda _: released.wait(30) and Response(204))
    try:
        once = through(make, "openai-chat", "-k", "^text$|no-index", "--timeout", "1.2")
        always = through(make, "openai-chat", "-k", "image", "--timeout", "1.2")
    finally:
        released.set()
    assert (once.status, [cell["status"] for cell in once.cells]) == (2, ["passed", "passed", "error"])
    assert always.status == 2
    assert "nor in the two scenarios before" in always.err


@pytest.fixture
def started(conform):
    """Has wiretest start the gateway, and checks that nothing is left of it."""
    port, before = free_port(), set(psutil.Process().children(recursive=True))
    yield lambda *arguments: conform(
        f"127.0.0.1:{port}", "--route=chat=gpt-4.1", *(one.replace("PORT", str(port)) for one in arguments)
    )
    assert set(psutil.Process().children(recursive=True)) <= before


RELAY = ("--", sys.executable, "-m", "tests.scenarios.conform.gateways", "PORT")


def test_a_command_starts_once_with_the_proxy_its_models_and_a_key(started):
    ran = started("-k", "failure", *RELAY, "99")
    assert (ran.status, len(ran.cells)) == (0, 6)


def test_a_gateway_that_dies_is_an_error_with_its_last_output(started):
    ran = started(*RELAY, "6")
    assert ran.status == 2
    assert "exited with status 7" in ran.err
    assert "out of luck" in ran.err
    assert not re.search(r"sk-\w{20}", ran.err)


def test_a_gateway_that_never_listens_is_an_error_with_its_last_output(started):
    ran = started("--timeout", "1", "--", "sh", "-c", "sleep 60 & echo still loading; sleep 60")
    assert ran.status == 2
    assert re.search(r"(?s)did not start: nothing listens at 127.0.0.1:\d+ after 1 s.*still loading", ran.err)


def test_a_missing_gateway_is_an_error(started, monkeypatch):
    monkeypatch.setattr(gateway, "_WITHOUT_A_SIGN", 0.1)
    assert "no such program" in started("--", "no-such-gateway").err
    assert "give the --port" in started().err
    assert "nothing listens" in started("--port", str(free_port())).err
    assert "no client for the wire 'soap'" in started("--route", "soap=x", "--", "true").err


def test_whatever_holds_the_gateways_port_is_not_judged_in_its_place(conform):
    with Server(lambda request: Response(200)) as server:
        ran = conform(server.url, "--route", "chat=x", "--", "true")
    assert (ran.status, server.received) == (2, [])
    assert "listens at" in ran.err
