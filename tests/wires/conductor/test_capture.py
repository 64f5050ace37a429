"""Executions that the code under test fetches over HTTP."""

import json
from dataclasses import replace

import httpx2
import pytest

from examples.conductor.executions import Use, compose
from tests.checks.reported.support import SHOT, run
from tests.support.server import Server
from tests.wires.conductor.support import CLOSE, EVERY_KIND, EXHAUSTED, IMAGE, asked, save, summary
from wiretest import Session, load
from wiretest.checks.snapshot import take_snapshots
from wiretest.cli import main
from wiretest.conversation.http import Request
from wiretest.conversation.volatile import Volatile
from wiretest.wires.base import json_response
from wiretest.wires.reader import Reader

RUN = "/api/workflow/run-1?includeTasks=true"
STARTED = compose([replace(CLOSE, attempts=("IN_PROGRESS",))], status="RUNNING")
RETRYING = compose([replace(CLOSE, attempts=("FAILED",))], status="RUNNING")
FINISHED = compose([replace(CLOSE, attempts=("FAILED", "COMPLETED"))])


def fetch(*answers, path=RUN):
    waiting = list(answers)
    with Server(lambda request: json_response(waiting.pop(0))) as server, httpx2.Client() as client:
        return [client.get(server.url + path).json() for _ in answers]


def test_a_polled_execution_gives_each_call_once_in_its_latest_state():
    with Session() as session:
        assert fetch(STARTED) == [STARTED]
        assert [call.result for call in session.tool_calls] == [None]
        fetch(RETRYING, FINISHED, FINISHED)
        assert summary(session) == asked(CLOSE)
        session.assert_survived("close_ticket", text="Done.", error=False)
        session.assert_reported([CLOSE], ["tool_call", "tool_result", "done"])


def test_a_slow_answer_to_an_earlier_poll_does_not_win():
    reader = Reader()
    first, second = (reader.add(Request("GET", f"http://localhost{RUN}")) for _ in range(2))
    for exchange, state in ((second, FINISHED), (first, STARTED)):
        exchange.response = json_response(state)
        reader.complete(exchange)
    assert (first.superseded, second.superseded) == (True, False)


def test_a_warning_is_given_once_however_often_it_is_polled():
    with Session() as session:
        fetch(*[compose([replace(CLOSE, attempts=EXHAUSTED)])] * 2)
        assert [(finding.rule, finding.exchange) for finding in session.findings] == [("task-error-hidden", 0)]


def test_two_executions_keep_their_own_calls_and_the_parent_says_how_the_run_ended():
    with Session() as session:
        fetch(FINISHED, compose([CLOSE], id="run-2", status="FAILED") | {"parentWorkflowId": "run-1"})
        assert summary(session) == asked(CLOSE, CLOSE)
        with pytest.raises(AssertionError, match=r"events\[4\] says error, and the execution is COMPLETED"):
            session.assert_reported([CLOSE, CLOSE], ["tool_call", "tool_result"] * 2 + ["error"])


@pytest.mark.parametrize(
    ("path", "answer"),
    [
        ("/api/v2/workflow/5034460f", {"id": "5034460f", "status": "success"}),
        ("/api/workflow/run-1?includeTasks=False", {**FINISHED, "tasks": []}),
        ("/api/agent/execution/run-1", FINISHED),
    ],
)
def test_other_answers_are_no_evidence(path, answer):
    with Session() as session:
        assert fetch(answer, path=path) == [answer]
        with pytest.raises(AssertionError, match="no execution was fetched"):
            session.assert_reported([])


def test_a_call_that_is_seen_on_the_models_wire_too_is_reported_once():
    session = run(SHOT)
    [call] = session.tool_calls
    execution = compose([Use(call.id, call.name, call.arguments)])
    session._log.add(Request("GET", f"http://localhost{RUN}"), json_response(execution))
    session.assert_reported([SHOT])


def test_a_malformed_execution_fails_the_session():
    with pytest.raises(AssertionError, match="`tasks` is not a list"), Session():
        fetch({"workflowId": "run-1", "tasks": "none"})


def test_a_remote_server_is_recorded_and_replays_by_url(tmp_path):
    runs = {f"https://conductor.example/api/workflow/{use.id}": compose([use], id=use.id) for use in EVERY_KIND[:3]}
    with Session(cassette := tmp_path / "run.json", "record") as session:
        for url, execution in runs.items():
            session._log.answer(Request("GET", url)).finish(200, {}, json.dumps(execution).encode(), "complete")
    assert summary(load(cassette)) == asked(*EVERY_KIND[:3])

    with Session(cassette) as session:
        for url in reversed(runs):
            assert json.loads(session._log.answer(Request("GET", url)).body) == runs[url]
        session.assert_reported(EVERY_KIND[:3])
    assert main(["check", str(cassette)]) == 0


def snapshot(tmp_path, uses, **options):
    traffic = load(save(tmp_path, compose(uses, **options)))
    return take_snapshots(traffic.exchanges, traffic.tool_calls, Volatile())["conductor"]


def test_a_snapshot_changes_only_with_behaviour(tmp_path):
    first = snapshot(tmp_path, EVERY_KIND)
    again = [replace(use, id=f"toolu_again{number}") for number, use in enumerate(EVERY_KIND)]
    again[1].output = {"response": {"body": "open", "headers": {"Date": ["later"]}}}
    again[3].output = {**again[3].output, "subWorkflowId": "run-9"}
    assert snapshot(tmp_path, again, id="run-8") == first
    assert "snap: image intact <image/png 16x16" in first
    assert "refund: error flag set" in first
    assert IMAGE["data"][:40] not in first
    assert snapshot(tmp_path, [replace(CLOSE, attempts=EXHAUSTED), *EVERY_KIND[1:]]) != first


def test_the_fixture_writes_a_snapshot_under_the_wires_name(project):
    project.write("""
        from tests.wires.conductor.test_capture import FINISHED, fetch

        def test_run(wiretest):
            fetch(FINISHED)
            wiretest.assert_snapshot("ticket")
    """)
    project.run("--snapshot-update").assert_outcomes(passed=1)
    project.run().assert_outcomes(passed=1)
    assert b"close_ticket: name kept" in project.files("__artifacts__")["ticket.conductor.json"]
    assert project.files("cassettes") == {}
