"""What every HTTP wire must do, checked against its real SDK. A new wire adds one row."""

import asyncio
from functools import cache
from types import ModuleType
from typing import NamedTuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.bodies import any_json, failing, read, reply_to
from tests.support.pictures import PNG, picture
from tests.support.sdks import (
    FAULTS,
    PROMPT,
    SCHEMA,
    WRONG_NAME,
    Outcome,
    anthropic,
    bedrock_converse,
    cohere,
    gemini,
    gemini_interactions,
    ollama,
    openai_chat,
    openai_responses,
)
from tests.support.server import Server, stand_in
from wiretest.conversation import jsontext, media
from wiretest.conversation.http import Request
from wiretest.conversation.parts import Call, Media, Text
from wiretest.wires import WIRES, recognise, streams
from wiretest.wires.drafts import Draft
from wiretest.wires.reader import Reader


class Row(NamedTuple):
    sdk: ModuleType
    model: str
    image_in_result: bool
    """Whether the image of a successful result sits inside it. Otherwise it follows the results."""

    def __str__(self):
        return f"{self.sdk.WIRE}:{self.model}"

    @property
    def wire(self):
        return WIRES[self.sdk.WIRE]


ROWS = [
    Row(anthropic, anthropic.MODEL, True),
    Row(openai_chat, openai_chat.MODEL, False),
    Row(openai_responses, openai_responses.MODEL, True),
    Row(gemini, gemini.MODEL, True),
    Row(gemini, "gemini-2.5-flash", False),
    Row(gemini_interactions, gemini_interactions.MODEL, True),
    Row(bedrock_converse, bedrock_converse.MODEL, True),
    Row(cohere, cohere.MODEL, False),
    Row(ollama, ollama.MODEL, True),
]
CHART = picture(1)
TOOLS = {"screenshot": Outcome("timed out", PNG, failed=True), "chart": Outcome("drawn", CHART)}
CALLS = (Call("screenshot", {"page": 'caf\u00e9 "7"\n\U0001f6d2'}), Call("chart", {"page": "sales"}))
TEXT = "A red circle \u2014 \U0001f534.\n\ndata: not an event"
JSON = any_json(
    "type role content messages input output text tools tool_calls function name arguments id choices delta message "
    "index item response assistant tool tool_use tool_result image_url source function_call function_call_output"
)

each_wire = pytest.mark.parametrize("row", ROWS, ids=str)
each_form = pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])


@cache
def converse(row, stream, calls=2, use_async=False, fault=None):
    """The agent's last text and the exchanges, read afresh from the bytes that crossed the socket."""
    responses = []
    with stand_in(*CALLS[:calls], text=TEXT) as server:
        respond = server.respond
        server.respond = lambda request: responses.append(respond(request)) or responses[-1]
        options = {"url": server.url, "model": row.model, "stream": stream, "fault": fault}
        text = asyncio.run(row.sdk.arun(TOOLS, **options)) if use_async else row.sdk.run(TOOLS, **options)
    reader = Reader()
    for request, response in zip(server.received, responses, strict=True):
        reader.add(Request(request.method, request.url, body=request.body), response)
    return text, reader.exchanges


def as_calls(uses):
    return [Call(use.name, use.arguments) for use in uses]


def text_of(parts):
    return "".join(part.text for part in parts if isinstance(part, Text))


def moved_images(step):
    return [part.data for message in step.answer for part in message.parts if isinstance(part, Media)]


def test_every_wire_has_a_row():
    assert {row.sdk.WIRE for row in ROWS} == set(WIRES) - {"text", "conductor", "openai-realtime", "gemini-live"}


@each_form
@pytest.mark.parametrize("calls", [1, 2], ids=["single", "parallel"])
@pytest.mark.parametrize(
    ("row", "use_async"),
    [
        pytest.param(row, use_async, id=f"{row}-{'async' if use_async else 'sync'}")
        for row in ROWS
        for use_async in (False, True)
        if not use_async or hasattr(row.sdk, "arun")
    ],
)
def test_the_sdk_understands_scripted_replies(row, use_async, calls, stream):
    text, (first, second) = converse(row, stream, calls, use_async)
    step = second.steps[-1]
    assert text == text_of(second.reply.parts) == TEXT
    assert as_calls(first.reply.calls) == as_calls(step.calls) == list(CALLS[:calls])
    assert [call.origin for call in step.calls] == first.reply.calls
    assert [step.call_of[result] for result in step.results] == step.calls


@each_wire
@each_form
def test_a_request_reads_back_as_it_was_sent(row, stream):
    _, (first, second) = converse(row, stream)
    for exchange in (first, second):
        prompt = exchange.prompt
        assert (exchange.wire, prompt.model, prompt.stream) == (row.sdk.WIRE, row.model, stream)
        assert [(tool.name, tool.schema) for tool in prompt.tools] == [(name, SCHEMA) for name in TOOLS]
        assert (prompt.stateful, prompt.tools_hidden) == (False, False)
        assert text_of(prompt.messages[0].parts) == PROMPT
    assert not first.tool_results
    failed, succeeded = second.tool_results
    assert ("timed out" in failed.text, "drawn" in succeeded.text) == (True, True)
    assert (failed.is_error, failed.can_flag, succeeded.is_error) == (row.sdk.HAS_FLAG, row.sdk.HAS_FLAG, False)
    assert succeeded.images == [CHART] * row.image_in_result
    assert sorted(failed.images + succeeded.images + moved_images(second.steps[-1])) == sorted([PNG, CHART])


@each_wire
def test_paths_lead_to_the_parts(row):
    _, (_, exchange) = converse(row, False)
    strings = dict(jsontext.strings_in(exchange.request.json))

    def under(part):
        return "\n".join(text for path, text in strings.items() if path.startswith(part.path))

    step = exchange.steps[-1]
    assert [call.name in under(call) for call in step.calls] == [True, True]
    assert ["timed out" in under(result) for result in step.results] == [True, False]
    parts = [part for result in step.results for part in result.content]
    parts += [part for message in step.answer for part in message.parts]
    assert [part.encoded in under(part) for part in parts if isinstance(part, Media)] == [True, True]


@each_wire
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_shows_in_the_reading(row, fault):
    _, (_, exchange) = converse(row, False, 1, fault=fault)
    step = exchange.steps[-1]
    (call,), (result,) = step.calls, step.results
    assert result.images + moved_images(step) == ([] if "image" in fault else [PNG])
    assert [found.data for found in media.embedded_in(result.text)] == ([PNG] if fault == "image-as-text" else [])
    assert result.is_error == (row.sdk.HAS_FLAG and fault != "drop-flag")
    assert (call.name, call.origin.name) == (WRONG_NAME if fault == "misname" else "screenshot", "screenshot")


@each_wire
@each_form
def test_the_sdk_raises_a_scripted_error(row, stream):
    # No SDK retries a 400.
    with failing(400) as server, pytest.raises(Exception, match=r"Scripted\.") as caught:
        row.sdk.run(url=server.url, model=row.model, stream=stream)
    assert not type(caught.value).__module__.startswith(("builtins", "pydantic", "json"))


@each_wire
@pytest.mark.parametrize("status", [401, 429, 500, 529])
def test_an_error_keeps_its_status_and_message(row, status):
    _, (exchange, _) = converse(row, False)
    response = row.wire.write_error(exchange, status, "Slow down.")
    assert response.status == status
    assert "Slow down." in dict(jsontext.strings_in(jsontext.parse(response.body))).values()


@each_wire
@each_form
def test_an_empty_text_and_a_call_without_arguments(row, stream):
    drafts = iter([Draft(0, [Call("chart")]), Draft(1, [""])])
    reader = Reader()
    with Server(lambda request: row.wire.write_reply(reader.add(request), next(drafts))) as server:
        assert row.sdk.run(TOOLS, url=server.url, model=row.model, stream=stream) == ""
    assert as_calls(reader.exchanges[1].steps[-1].calls) == [Call("chart", {})]


@each_wire
def test_replies_repeat_between_runs_and_ids_differ_within_one(row):
    _, (exchange, _) = converse(row, False)
    first, again, second = (row.wire.write_reply(exchange, Draft(number, CALLS)) for number in (1, 1, 2))
    assert first.body == again.body
    ids = [call.id for response in (first, second) for call in row.wire.read_reply(response).calls if call.id]
    assert len(ids) == len(set(ids))


@each_wire
@each_form
def test_a_reply_cut_at_any_byte_reads_as_its_start(row, stream):
    _, exchanges = converse(row, stream)
    for exchange in exchanges:
        body, names = exchange.response.body, [call.name for call in exchange.reply.calls]
        for end in range(len(body)):
            reply = reply_to(row.wire, body[:end])
            assert [call.name for call in reply.calls] == names[: len(reply.calls)]
            assert TEXT.startswith(text_of(reply.parts))


@each_wire
def test_only_a_post_to_its_own_path_is_recognised(row):
    _, (exchange, _) = converse(row, False)
    url, body = exchange.request.url, exchange.request.body
    assert [wire for wire in WIRES.values() if wire.recognises(exchange.request)] == [row.wire]
    for prefix in ("", "<GATEWAY>", "https://gateway.example/team/7"):
        assert recognise(Request("post", f"{prefix}{exchange.request.path}?api-version=1", body=body)) is row.wire
    assert recognise(Request("GET", url, body=body)) is None
    assert recognise(Request("POST", f"{exchange.request.path}/abc/cancel", body=body)) is None
    assert recognise(Request("POST", url, body=b"\xff not JSON")) is None


def replace_somewhere(value, replacement, rng):
    """A copy of a well-formed value with one member replaced, which gets deep into a reader."""
    if not (value and isinstance(value, dict | list)) or rng.random() < 0.15:
        return replacement
    changed = value.copy()
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    changed[key] = replace_somewhere(value[key], replacement, rng)
    return changed


@each_wire
@given(value=JSON, rng=st.randoms(use_true_random=True))
def test_readers_accept_any_json(row, value, rng):
    _, (_, plain) = converse(row, False)
    assert row.wire.read_message(value, "history[0]").path == "history[0]"
    exchange = read(plain.request.url, replace_somewhere(plain.request.json, value, rng))
    assert all(isinstance(result.text + result.id + result.name, str) for result in exchange.tool_results)
    for stream in (False, True):
        body = rng.choice(converse(row, stream)[1]).response.body
        if streams.is_aws_stream(body):
            events = [(name, replace_somewhere(event, value, rng)) for name, event in streams.read_aws_events(body)]
            body = streams.write_aws_events(events).body
        else:
            body = streams.write_sse(replace_somewhere(event, value, rng) for event in streams.read_events(body)).body
        assert all(isinstance(call.id + call.name, str) for call in reply_to(row.wire, body).calls)
