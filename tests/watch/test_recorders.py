"""Watching while vcrpy or cassetter answers, through the real SDKs."""

import asyncio
from contextlib import nullcontext

import httpx
import pytest

from tests.support.chat import failing
from tests.support.loopback import NOWHERE
from tests.support.pictures import PNG
from tests.support.project import AGENTS
from tests.support.sdks import Outcome
from tests.support.sdks.anthropic import run
from tests.support.server import Server, stand_in
from wiretest import Call, Session

SHOT = Call("screenshot", {"page": "checkout"})
TOOLS = {"screenshot": Outcome("timed out", PNG, failed=True)}


@pytest.fixture(params=["vcr", "cassetter"])
def recorder(request, tmp_path):
    library = pytest.importorskip(request.param)
    return lambda mode="none", **options: library.use_cassette(str(tmp_path / "a.yaml"), record_mode=mode, **options)


@pytest.fixture
def vcr():
    return pytest.importorskip("vcr")


@pytest.fixture
def server():
    with stand_in(SHOT) as server:
        yield server


@pytest.mark.parametrize("form", ["plain", "streamed", "async"])
@pytest.mark.parametrize("agent", AGENTS.values(), ids=AGENTS)
def test_each_request_is_seen_once_while_it_is_recorded_and_played(recorder, server, tmp_path, agent, form, request):
    if request.node.callspec.id == "cassetter-gemini-async":
        pytest.skip("cassetter by itself empties this stream")

    def go():
        if form == "async" and hasattr(agent, "arun"):
            return asyncio.run(agent.arun(url=server.url, stream=True))
        return agent.run(url=server.url, stream=form == "streamed")

    for mode in ("once", "none"):
        with Session(mode="watch") as session, recorder(mode):
            assert go() == "Done."
        session.assert_survived("screenshot", text="timed out", image=PNG, error=True)
        assert [exchange.response.status for exchange in session.exchanges] == [200, 200]
        assert session.tool_calls[0].arguments == SHOT.arguments
    assert len(server.received) == 2
    assert [path.name for path in tmp_path.iterdir()] == ["a.yaml"]


@pytest.mark.parametrize(
    ("fault", "loss"),
    [("drop-image", "image .* → lost"), ("drop-flag", "error flag set → not set"), ("misname", "name kept → changed")],
)
@pytest.mark.parametrize("wire", ["anthropic", "gemini", "bedrock-converse"])
def test_a_loss_fails_with_no_assertion(recorder, server, tmp_path, wire, fault, loss):
    with recorder("once"):
        AGENTS[wire].run(url=server.url)
    stored = (tmp_path / "a.yaml").read_bytes()
    with pytest.raises(AssertionError, match=f"a loss against .*a.yaml: {loss}"), recorder(), Session(mode="watch"):
        AGENTS[wire].run(url=server.url, fault=fault)
    assert (tmp_path / "a.yaml").read_bytes() == stored


def test_other_drift_does_not_fail(recorder, server):
    with recorder("once"):
        run(url=server.url)
    with Session(mode="watch") as session, recorder():
        run({"screenshot": Outcome("took too long", PNG, failed=True)}, url=server.url, model="claude-opus-4-6")
    session.assert_survived("screenshot", text="took too long")


def test_watching_changes_nothing_that_vcrpy_writes(vcr, server, tmp_path):
    def record(name):
        with (
            stand_in(SHOT) as server,
            vcr.use_cassette(tmp_path / name, serializer="json", ignore_hosts=[]) as cassette,
        ):
            run(url=server.url)
        without_date = [{**one, "headers": {**one["headers"], "Date": "", "date": ""}} for one in cassette.responses]
        return [(one.body, sorted(one.headers)) for one in cassette.requests], without_date

    alone = record("alone.json")
    with Session(mode="watch"):
        assert record("watched.json") == alone


def test_a_loss_shows_under_a_projects_own_serializer(vcr, server, tmp_path):
    class Reversed:
        def serialize(self, cassette):
            return vcr.serializers.yamlserializer.serialize(cassette)[::-1]

        def deserialize(self, text):
            return vcr.serializers.yamlserializer.deserialize(text[::-1])

    recorder = vcr.VCR(serializer="own")
    recorder.register_serializer("own", Reversed())
    with recorder.use_cassette(tmp_path / "a.own"):
        run(url=server.url)
    with (
        pytest.raises(AssertionError, match="→ lost"),
        Session(mode="watch"),
        recorder.use_cassette(tmp_path / "a.own"),
    ):
        run(url=server.url, fault="drop-image")


def test_a_request_is_judged_as_it_was_before_the_projects_filter(vcr, server, tmp_path):
    def without_body(request):
        request.body = None
        return request

    for _ in range(2):
        with (
            Session(mode="watch") as session,
            vcr.use_cassette(tmp_path / "a.yaml", before_record_request=without_body),
        ):
            AGENTS["bedrock-converse"].run(url=server.url)
        session.assert_survived("screenshot", image=PNG)


def test_a_host_that_the_recorder_ignores_is_still_watched(recorder, server):
    with Session(mode="watch") as session, recorder(ignore_localhost=True):
        run(url=server.url)
    assert (len(session.exchanges), len(server.received)) == (2, 2)


@pytest.mark.parametrize("agent", AGENTS.values(), ids=AGENTS)
@pytest.mark.parametrize("is_outer", [True, False])
def test_a_script_answers_although_a_recorder_is_active(recorder, tmp_path, agent, is_outer):
    (tmp_path / "a.yaml").write_text("interactions: []\nversion: 1\n")
    session = Session()
    first, second = (recorder(), session) if is_outer else (session, recorder())
    with first, second:
        session.script(SHOT, "Done.")
        assert agent.run(url=NOWHERE) == "Done."
    session.assert_survived("screenshot", image=PNG)


def test_a_session_that_was_to_record_says_that_it_did_not(recorder, server, tmp_path):
    with (
        pytest.raises(AssertionError, match="another recorder"),
        Session(tmp_path / "own.json", "record"),
        recorder("once"),
    ):
        run(url=server.url)


def post_a_fault(url):
    result = {"type": "tool_result", "tool_use_id": "toolu_1", "content": "Fine."}
    body = {"model": "claude-sonnet-4-6", "max_tokens": 9, "messages": [{"role": "user", "content": [result]}]}
    return httpx.post(f"{url}/v1/messages", json=body).status_code


@pytest.mark.parametrize(("status", "is_expected"), [(400, True), (200, False), (429, False)])
def test_only_a_recorded_refusal_excuses_a_finding(recorder, status, is_expected):
    with Server(failing(status)) as server, recorder("once"):
        post_a_fault(server.url)
    verdict = nullcontext() if is_expected else pytest.raises(AssertionError, match="result-without-call")
    with verdict, Session(mode="watch"), recorder():
        assert post_a_fault(server.url) == status


def test_a_refusal_in_a_wiretest_cassette_is_expected_too(tmp_path):
    with Server(failing(400)) as server, Session(tmp_path / "a.json", "record", allow="result-without-call"):
        post_a_fault(server.url)
    with Session(tmp_path / "a.json") as session:
        assert post_a_fault(NOWHERE) == 400
    assert [finding.rule for finding in session.findings] == ["result-without-call"]


def test_a_fault_of_wiretests_fails_the_test_and_does_not_reach_the_client(vcr, server, tmp_path, monkeypatch):
    monkeypatch.setattr("wiretest.capture.recorders.vcrpy._response", lambda theirs: 1 / 0)
    answers = []
    with (
        pytest.raises(AssertionError, match=r"(?s)a fault in wiretest.*ZeroDivisionError"),
        Session(mode="watch"),
        vcr.use_cassette(str(tmp_path / "a.yaml")),
    ):
        answers.append(run(url=server.url))
    assert answers == ["Done."]
