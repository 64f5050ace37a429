"""A renamed model, an unused exchange and a repeated request need no key, and let no loss in."""

import json

import anthropic as anthropic_sdk
import openai
import pytest

from tests.support import layouts
from tests.support.chat import ask, echo, post, said
from tests.support.loopback import NOWHERE
from tests.support.project import AGENTS
from tests.support.recorded import calls_of
from tests.support.sdks import anthropic
from tests.support.server import Server, stand_in
from wiretest import Call, Session, load
from wiretest.cassettes import read_cassette
from wiretest.cli import main
from wiretest.conversation.http import Request
from wiretest.session.positions import are_for_one_api


@pytest.fixture
def imported(tmp_path):
    def make(calls):
        (tmp_path / "old.yaml").write_bytes(layouts.vcrpy(calls))
        assert main(["import", str(tmp_path / "old.yaml"), "-o", str(tmp_path / "c.json"), "--force"]) == 0
        return tmp_path / "c.json"

    return make


def accepted(path, run):
    """Check the three ways with drift in turn, and give which exchanges a provider has seen."""
    before = path.read_bytes()
    with pytest.raises(AssertionError, match="--snapshot-update"), Session(path):
        run()
    with Session(path, drift="report") as session:
        run()
    assert (bool(session._log.cassette.drifts), path.read_bytes()) == (True, before)
    with Session(path, drift="accept"):
        run()
    with Session(path):
        run()
    return [entry.seen_by_provider for entry in read_cassette(path)]


@pytest.mark.parametrize("agent", AGENTS.values(), ids=AGENTS)
def test_a_renamed_model(imported, agent):
    path, model = imported(calls_of(agent)), f"{agent.MODEL}-next"
    assert accepted(path, lambda: agent.run(model=model)) == [False, False]
    assert {exchange.prompt.model for exchange in load(path).exchanges} == {model}


@pytest.mark.parametrize(
    ("sent", "seen"),
    [("a", [True]), ("b", [True]), ("aab", [True, False, True]), ("abab", [True, True, False, False])],
)
def test_unused_and_repeated_requests(tmp_path, sent, seen):
    with Server(echo) as server, Session(path := tmp_path / "c.json", "record"):
        for text in "ab":
            ask(server.url, text)
    answers = []
    assert accepted(path, lambda: answers.append("".join(said(ask(NOWHERE, text)) for text in sent))) == seen
    assert answers[-3:] == [sent] * 3


def test_a_request_that_moves_to_the_tests_other_model_keeps_its_answer(tmp_path):
    with Server(echo) as server, Session(path := tmp_path / "c.json", "record"):
        ask(server.url, "a", model="small")
        ask(server.url, "b")
    answers = []
    assert accepted(path, lambda: answers.append([said(ask(NOWHERE, text)) for text in "ab"])) == [False, True]
    assert answers == [["a", "b"]] * 3


def test_a_loop_is_not_served_for_ever(imported):
    path = imported(calls_of(anthropic))
    before, first = path.read_bytes(), calls_of(anthropic)[0][1]
    with pytest.raises(AssertionError, match="in a loop"), Session(path, drift="accept") as session:  # noqa: PT012
        while post(NOWHERE, "/v1/messages", content=first).status_code == 200:
            pass
    assert (len(session.exchanges) < 20, path.read_bytes()) == (True, before)


@pytest.mark.parametrize("drift", ["report", "accept"])
@pytest.mark.parametrize(
    ("run", "failure"),
    [
        (lambda: None, "2 unused"),
        (lambda: post(NOWHERE, "/v1/messages", content=calls_of(anthropic)[0][1]), "result sent → not sent"),
        (lambda: [post(NOWHERE, "/v1/messages", content=calls_of(anthropic)[0][1]) for _ in "ab"], "→ not sent"),
        (lambda: anthropic.run(model="claude-next", fault="drop-image"), "image moved → lost"),
    ],
)
def test_no_loss_gets_in(imported, drift, run, failure):
    path = imported(calls_of(anthropic))
    before = path.read_bytes()
    with pytest.raises(AssertionError, match=failure), Session(path, drift=drift):
        run()
    assert path.read_bytes() == before


def test_a_lost_result_shows_though_the_recording_ends_on_the_same_call(imported):
    first, (url, second, _) = calls_of(anthropic)
    path = imported([first, (url, second, first[2].replace(b"toolu_", b"toolu_2"))])
    with pytest.raises(AssertionError, match="→ not sent"), Session(path, drift="accept"):
        post(NOWHERE, "/v1/messages", content=first[1])


def test_ignore_hides_no_loss(imported):
    with pytest.raises(AssertionError, match="→ lost"), Session(imported(calls_of(anthropic)), ignore="messages[2]"):
        anthropic.run(fault="drop-image")


def test_side_calls_pair_under_another_base_url(imported):
    count = {"model": "claude-sonnet-4-6", "messages": [{"role": "user", "content": "Hi."}]}
    path = imported(
        [
            ("https://api.anthropic.com/v1/messages/count_tokens", json.dumps(count).encode(), b'{"input_tokens": 8}'),
            ("https://gateway.example/team/v1/batches/b1/cancel", b"", b'{"object": "batch", "id": "b1"}'),
        ]
    )
    with Session(path):
        with openai.OpenAI(base_url=f"{NOWHERE}/openai", api_key="dummy") as client:
            assert client.batches.cancel("b1").id == "b1"
        with anthropic_sdk.Anthropic(base_url=f"{NOWHERE}/proxy", api_key="dummy") as client:
            assert client.messages.count_tokens(**count).input_tokens == 8


def test_a_token_count_follows_its_renamed_model(imported):
    url = "https://generativelanguage.googleapis.com/v1beta/models/gemini-old:countTokens"
    path = imported([(url, b'{"contents":[]}', b'{"totalTokens": 3}')])
    assert accepted(path, lambda: post(NOWHERE, "/v1/models/gemini-new:countTokens", json={"contents": []})) == [False]


@pytest.mark.parametrize(
    ("recorded", "sent", "headers"),
    [
        ("https://shop.example/v1/files", "https://blog.example/v1/files", {}),
        ("https://api.openai.com/v1/files", "https://blog.example/v1/files", {}),
        ("https://shop.example/v1/files", "https://api.openai.com/v1/files", {"x-stainless-lang": "python"}),
        ("https://api.openai.com/v1/files", f"{NOWHERE}/v1/files", {"anthropic-version": "2023-06-01"}),
    ],
    ids=["two sites", "a site for a provider", "a provider for a site", "two providers"],
)
def test_other_sites_and_other_apis_are_not_confused(imported, recorded, sent, headers):
    [entry] = read_cassette(imported([(recorded, b"{}", b'{"files": []}')]))
    assert not are_for_one_api(Request("POST", sent, headers), entry, ())


def test_recording_again_changes_only_the_table_of_values(tmp_path):
    def record(request_id):
        with stand_in(Call("screenshot")) as server, Session(tmp_path / "c.json", "rerecord"):
            respond = server.respond

            def with_id(request):
                response = respond(request)
                response.headers["request-id"] = request_id
                return response

            server.respond = with_id
            anthropic.run(url=server.url)
        return json.loads((tmp_path / "c.json").read_bytes())["exchanges"]

    assert record("req_first") == record("req_~second")
    assert read_cassette(tmp_path / "c.json")[0].response.headers["request-id"] == "req_~second"
