import asyncio
import base64

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.bodies import any_json, failing, read, reply_to
from tests.support.pictures import PNG
from tests.support.sdks import gemini_interactions as agent
from tests.support.server import stand_in
from wiretest.conversation.parts import Call, Data, Media, Text, Unknown
from wiretest.conversation.tool_calls import gather_tool_calls
from wiretest.wires import WIRES, streams
from wiretest.wires.drafts import Draft
from wiretest.wires.reader import Reader

WIRE = WIRES["gemini-interactions"]
URL = "/v1/interactions"
ENCODED = base64.b64encode(PNG).decode()
CALL = {"type": "function_call", "id": "c1", "name": "screenshot", "arguments": {"page": "cart"}}
RESULT = {"type": "function_result", "call_id": "c1", "result": "ok"}
KINDS = "text image thought function_call function_result model_output arguments_delta thought_summary"
JSON = any_json(f"type role content result summary signature arguments data uri steps outputs interaction {KINDS}")


def asked(history, **fields):
    return read(URL, {"model": "gemini-3.5-flash", "input": history, **fields})


@pytest.mark.parametrize(
    ("url", "body", "recognised"),
    [
        ("/v1beta1/projects/p/locations/global/interactions", {"model": "m", "input": "Go."}, True),
        (URL, {"agent": "research", "input": "Go."}, True),
        (URL, {"model": "m", "previous_interaction_id": "i1", "continuation_token": "t"}, True),
        (f"{URL}/i1/cancel", {"model": "m", "input": "Go."}, False),
        ("https://crm.test/interactions", {"input": "a phone call"}, False),
    ],
)
def test_recognition(url, body, recognised):
    assert (read(url, body).wire == WIRE.name) is recognised


@pytest.mark.parametrize(
    ("history", "path"),
    [
        ("Go.", "input"),
        ({"type": "text", "text": "Go."}, "input"),
        ([{"type": "text", "text": "Go."}], "input[0]"),
        ([{"type": "user_input", "content": [{"type": "text", "text": "Go."}]}], "input[0].content[0]"),
        ([{"role": "user", "content": "Go."}], "input[0].content"),
    ],
)
def test_each_form_of_input(history, path):
    (message,) = asked(history).prompt.messages
    assert (message.role, [(part.path, part.text) for part in message.parts]) == ("user", [(path, "Go.")])


@pytest.mark.parametrize(
    "history", [[CALL, RESULT], [{"role": "model", "content": [CALL]}, {"role": "user", "content": [RESULT]}]]
)
def test_steps_and_turns_pair_alike(history):
    assert [call.name for call in asked(history).steps[-1].call_of.values()] == ["screenshot"]


@pytest.mark.parametrize(
    ("result", "kind"),
    [
        ("ok", Text),
        ({"type": "image", "mime_type": "image/png", "data": ENCODED}, Data),
        ([{"type": "image", "mime_type": "image/png", "data": ENCODED}], Media),
        ([{"type": "video", "uri": "gs://bucket/film"}], Media),
        ([{"type": "image", "mimeType": "image/png", "data": ENCODED}], Unknown),
        ([{"type": "image", "source": {"type": "base64", "data": ENCODED}}], Unknown),
        ([{"type": "image", "mime_type": "image/png", "data": [137, 80]}], Unknown),
    ],
)
def test_only_a_listed_block_in_this_wires_shape_is_media(result, kind):
    (found,) = asked([RESULT | {"result": result}]).tool_results
    assert [type(part) for part in found.content] == [kind]


def test_provider_run_tools_are_part_of_the_models_turn():
    search = [{"type": "google_search_call", "id": "s1"}, {"type": "google_search_result", "call_id": "s1"}]
    _, step = asked([CALL, *search, RESULT]).steps
    assert ([call.id for call in step.calls], [result.id for result in step.results]) == (["c1"], ["c1"])


def test_tools():
    prompt = asked("Go.", tools=[{"type": "mcp_server", "name": "docs"}, {"type": "function", "name": "f"}]).prompt
    assert ([tool.name for tool in prompt.tools], prompt.tools_hidden) == (["f"], False)
    assert asked("Go.", tools=[{"type": "computer_use"}]).prompt.tools_hidden


def test_a_result_pairs_with_the_previous_interaction():
    reader = Reader()
    read(URL, {"model": "m", "input": "Go."}, reader, {"id": "i1", "steps": [CALL]})
    read(URL, {"model": "m", "input": [RESULT], "previous_interaction_id": "i1"}, reader)
    assert [(call.name, call.result.text) for call in gather_tool_calls(reader.exchanges)] == [("screenshot", "ok")]


def test_a_reply_leaves_out_the_input_that_it_lists():
    steps = [{"type": "user_input", "content": [{"type": "text", "text": "Go."}]}, CALL]
    assert [part.path for part in reply_to(WIRE, {"steps": steps}).parts] == ["steps[1]"]


def test_earlier_versions_of_the_api():
    events = [
        {"event_type": "interaction.start", "interaction": {"id": "i1"}},
        {"event_type": "content.start", "index": 0, "content": {"type": "text"}},
        {"event_type": "content.delta", "index": 0, "delta": {"type": "text", "text": "Hm."}},
        {"event_type": "content.start", "index": 1, "content": {"type": "function_call"}},
        {"event_type": "content.delta", "index": 1, "delta": CALL},
    ]
    for body in (streams.write_sse(events).body, {"id": "i1", "outputs": [{"type": "text", "text": "Hm."}, CALL]}):
        reply = reply_to(WIRE, body)
        assert (reply.id, reply.parts[0].text, reply.parts[1].arguments) == ("i1", "Hm.", {"page": "cart"})


def test_a_cut_stream_keeps_the_arguments_that_arrived():
    exchange = asked("Go.", stream=True, generation_config={"thinking_summaries": "auto"})
    body = WIRE.write_reply(exchange, Draft(0, [Call("screenshot", {"page": "cart"})])).body
    thought, call = reply_to(WIRE, body[: body.rindex(b"arguments_delta")]).parts
    assert (thought.text, bool(thought.signature), call.arguments) == ("Scripted reasoning.", True, '{"page": "ca')


@pytest.mark.parametrize("stream", [False, True])
def test_stateful_loop_through_the_sdk(stream):
    with stand_in(Call("screenshot", {"page": "cart"})) as server:
        assert asyncio.run(agent.arun(url=server.url, stream=stream, stateful=True)) == "Done."
    exchange = Reader().add(server.received[-1])
    (found,) = exchange.tool_results
    assert (exchange.prompt.stateful, found.is_error, found.images) == (True, True, [PNG])


def test_errors_reach_the_sdk():
    with failing(400) as server, pytest.raises(Exception, match=r"Scripted\.") as caught:
        agent.run(url=server.url)
    assert caught.value.status_code == 400


@given(st.lists(st.tuples(st.sampled_from(KINDS.split()), JSON), max_size=4), JSON)
def test_readers_accept_any_json(typed, other):
    steps = [{"type": kind} | (value if isinstance(value, dict) else {"content": value}) for kind, value in typed]
    events = [{"event_type": "step.start", "index": 0, "step": CALL}, {"event_type": other, "interaction": other}]
    for step in steps:
        events.append({"event_type": "step.start", "index": 1, "step": step})
        events += [{"event_type": "step.delta", "index": 1, "delta": delta} for delta in steps]
    assert asked([*steps, other, RESULT | {"result": other}], tools=[other]).tool_results
    assert reply_to(WIRE, events).calls
    assert reply_to(WIRE, {"steps": [*steps, other, CALL]}).calls
