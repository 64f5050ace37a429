"""Background mode, in which a reply is fetched by its id."""

import json

import openai
import pytest

from tests.support.bodies import read
from wiretest import Call, Session
from wiretest.checks.older_snapshots import snapshot_of_0_1
from wiretest.conversation.http import Request, Response
from wiretest.conversation.tool_calls import gather_tool_calls
from wiretest.conversation.volatile import Volatile
from wiretest.wires.reader import Reader

TOOLS = [{"type": "function", "name": "look", "parameters": {"type": "object", "properties": {}}, "strict": False}]
WIRES = {
    "/v1/responses": (
        {"output": [{"type": "function_call", "call_id": "c1", "name": "look", "arguments": "{}"}]},
        {"previous_response_id": "r1", "input": [{"type": "function_call_output", "call_id": "c1", "output": "Seen."}]},
    ),
    "/v1beta/interactions": (
        {"steps": [{"type": "function_call", "id": "c1", "name": "look", "arguments": {}}]},
        {"previous_interaction_id": "r1", "input": [{"type": "function_result", "call_id": "c1", "result": "Seen."}]},
    ),
}


def polled(path):
    reply, answer = WIRES[path]
    reader = Reader()

    def fetch(fields):
        reader.add(Request("GET", f"{path}/r1"), Response(200, body=json.dumps({"id": "r1", **fields}).encode()))

    read(path, {"model": "m", "input": "Go.", "background": True}, reader, {"id": "r1", "output": []})
    fetch({"output": []})
    fetch(reply)
    read(path, {"model": "m", **answer}, reader)
    fetch(reply)
    return reader.exchanges


@pytest.mark.parametrize("path", WIRES)
def test_a_fetched_call_pairs_with_its_result_once(path):
    assert [(call.name, call.result.text) for call in gather_tool_calls(polled(path))] == [("look", "Seen.")]


def test_the_snapshot_that_0_1_wrote_can_still_be_told():
    assert json.loads(snapshot_of_0_1(polled("/v1/responses"), "openai-responses", Volatile(())))["calls"] == {}


def test_a_scripted_reply_can_be_fetched_whole_or_as_the_rest_of_a_stream():
    with Session() as session:
        session.script(Call("look"))
        responses = openai.OpenAI().responses
        started = responses.create(model="gpt-5", input="Go.", tools=TOOLS, background=True)
        assert (started.status, started.output) == ("queued", [])
        [*_, call] = (fetched := responses.retrieve(started.id)).output
        assert (fetched.status, call.name) == ("completed", "look")
        assert responses.cancel(started.id).status == "cancelled"
        events = list(responses.retrieve(started.id, stream=True, starting_after=2))
    assert (events[0].sequence_number, events[-1].response.output) == (3, fetched.output)
    assert len(session.tool_calls) == 1
