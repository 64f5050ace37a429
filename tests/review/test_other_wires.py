"""Traffic that is not a list of messages over HTTP: prompts to a command, executions, and plain requests."""

import json
from dataclasses import replace

import pytest

from examples.conductor.executions import compose
from tests.review.repository import record
from tests.stand_in.bridges import LAYOUTS, Done
from tests.wires.conductor.support import CLOSE, IMAGE
from wiretest.conversation.http import Request, Response
from wiretest.wires.base import json_response
from wiretest.wires.text.commands import CommandOutput, command_request


def prompts(call_id="call_0a1b2c3d4e5f6a7b8c9d", result="sunny", question="Is it warm?", fault="", words="Warm."):
    done = Done(call_id, "get_weather", {"city": "Paris"}, result)
    for turns, reply in (([], json.dumps({"tool_calls": [done.plain]})), ([[done]], words)):
        prompt = LAYOUTS["tools last"].prompt(turns, fault, question)
        yield command_request("claude", ["-p"], prompt, {}, {}), CommandOutput(reply).response(200)


@pytest.mark.parametrize(
    ("change", "titles"),
    [
        ({"call_id": "call_9f8e7d6c5b4a39281706", "words": "Hot."}, {}),
        ({"result": "rainy"}, {"other": ["stdin"]}),
        ({"question": "Is it cold?"}, {"other": ["stdin"]}),
        ({"fault": "result"}, {"worse": ["get_weather on text: result sent → not sent"]}),
    ],
)
def test_a_model_behind_a_command(repo, change, titles):
    record(repo, "a.json", prompts())
    record(repo, "b.json", prompts(**change))
    assert repo.titles("a.json", "b.json") == titles
    assert "get_weather" in repo.run("show", "b.json", "--format", "html").out


def test_a_conductor_execution(repo):
    for name, content in (("a.json", [{"type": "text", "text": "Shot."}, IMAGE]), ("b.json", [{"text": "Shot."}])):
        repo.write(name, json.dumps(compose([replace(CLOSE, kind="mcp", output={"content": content})])))
    assert repo.titles("a.json", "b.json")["worse"] == ["close_ticket on conductor: image intact → lost"]
    for command in (["show", "a.json"], ["diff", "a.json", "b.json"]):
        assert repo.run(*command, "--format", "html").out.count('src="data:image/png') == 1


def test_other_traffic(repo):
    def fetched(path, port, answer):
        return Request("GET", f"http://127.0.0.1:{port}{path}"), answer

    record(repo, "a.json", [fetched("/stock", 1, json_response({"open": True, "created": 1}))])
    record(repo, "b.json", [fetched("/stock", 2, json_response({"open": True, "created": 2}))])
    record(repo, "c.json", [fetched("/stock", 3, json_response({"open": False})), fetched("/more", 3, Response(404))])
    assert repo.titles("a.json", "b.json") == {}
    assert repo.titles("a.json", "c.json") == {
        "other": ["GET localhost/more is new", "response.open", "response.created"]
    }


def test_a_loss_in_each_call_of_a_long_run_is_counted(repo):
    for name, items in (("a.json", ["name kept", "text sent"]), ("b.json", ["name kept", "text none"])):
        lines = [f"{call}: {item}" for call in ("shot", "shot #2", "shot #3") for item in items]
        repo.write(name, json.dumps({"verdicts": lines, "wiretest_snapshot": 1}))
    assert "✗ shot: text sent → none  (3 calls in 1 snapshot)" in repo.diff("a.json", "b.json").out
