import re

import openai
import pytest

from tests.support.bodies import read, reply_to
from tests.support.pictures import PNG
from tests.support.sdks.loop import data_url, encode
from tests.support.server import stand_in
from wiretest.conversation.parts import Call, Media, Reasoning, Text, Unknown
from wiretest.wires import WIRES, streams
from wiretest.wires.drafts import Draft

WIRE = WIRES["openai-chat"]
URL = "/v1/chat/completions"
ASK = {"model": "m", "messages": [{"role": "user", "content": "Go."}]}
TWO = [Call("look", {"a": 1}), Call("look", {"a": 2})]


def parts_of(**message):
    return read(URL, {"messages": [message]}).prompt.messages[0].parts


def streamed(*deltas):
    return reply_to(WIRE, streams.write_sse({"choices": [{"index": 0, "delta": delta}]} for delta in deltas).body)


def piece(arguments, name=None, **fields):
    return {"tool_calls": [{**fields, "function": {"name": name, "arguments": arguments}}]}


def scripted(host, stream, **body):
    exchange = read(f"https://{host}{URL}", {**ASK, "stream": stream, **body})
    return WIRE.read_reply(WIRE.write_reply(exchange, Draft(0, TWO)))


@pytest.mark.parametrize(
    ("block", "kind", "media_type"),
    [
        ({"type": "image_url", "image_url": {"url": data_url(PNG)}}, "image", "image/png"),
        ({"type": "image_url", "image_url": data_url(PNG)}, "image", "image/png"),
        ({"type": "video_url", "video_url": {"url": "https://example.com/a.mp4"}}, "video", ""),
        ({"type": "document_url", "document_url": "data:application/pdf;base64,AAAA"}, "document", "application/pdf"),
        ({"type": "file", "file": {"file_id": "file-1"}}, "document", ""),
        ({"type": "input_audio", "input_audio": {"data": "AAAA", "format": "mp3"}}, "audio", "audio/mpeg"),
    ],
)
def test_media_in_a_tool_message(block, kind, media_type):
    (result,) = parts_of(role="tool", tool_call_id="a", content=[block])
    assert [(type(part), part.kind, part.media_type) for part in result.content] == [(Media, kind, media_type)]


@pytest.mark.parametrize(
    "block",
    [
        {"type": "image_url", "image_url": {"url": encode(PNG)}},
        {"type": "image_url", "image_url": {"url": {"url": data_url(PNG)}}},
        {"type": "input_image", "image_url": data_url(PNG)},
        {"type": "image", "source": {"type": "base64", "data": encode(PNG)}},
        {"type": "file", "file": {}},
        {"type": "text", "text": {"a": 1}},
        "text",
    ],
)
def test_foreign_and_malformed_blocks_are_unknown(block):
    assert [type(part) for part in parts_of(role="user", content=[block])] == [Unknown]


@pytest.mark.parametrize(
    ("sent", "arguments"),
    [('{"a": 1}', {"a": 1}), ({"a": 1}, {"a": 1}), ("", {}), ('"{}"', "{}"), ("{}{}", "{}{}"), ("null", None)],
)
def test_arguments_are_decoded_once(sent, arguments):
    assert parts_of(role="assistant", **piece(sent, "look"))[0].arguments == arguments


def test_reasoning_and_signatures():
    signed = piece("{}", "look", extra_content={"google": {"thought_signature": "c2ln"}})
    details = [{"type": "reasoning.encrypted", "data": "sealed"}]
    empty, detail, call = parts_of(role="assistant", reasoning_content="", reasoning_details=details, **signed)
    assert (type(empty), empty.text, detail.signature, call.signature) == (Reasoning, "", "sealed", "c2ln")
    assert parts_of(role="assistant", reasoning_content=None, content=None, tool_calls=None) == []


def test_a_legacy_function_result_pairs_by_name():
    call = {"role": "assistant", "function_call": {"name": "look", "arguments": "{}"}}
    step = read(URL, {"messages": [call, {"role": "function", "name": "look", "content": "Seen."}]}).steps[-1]
    assert [(result.text, call.name) for result, call in step.call_of.items()] == [("Seen.", "look")]


STREAMS = {
    "interleaved": [
        piece('{"a"', "look", index=0, id="x"),
        piece('{"a"', "look", index=1, id="y"),
        piece(":1}", index=0),
        piece(":2}", index=1),
    ],
    "name in each chunk": [
        piece('{"a"', "look", index=0, id="x"),
        piece(":1}", "look", index=0, id="x"),
        piece('{"a":', "look", index=1, id="y"),
        piece("2}", "look", index=1),
    ],
    "name in pieces": [piece("", "lo", index=0), piece('{"a":1}', "ok", index=0), piece('{"a":2}', "look", index=1)],
    "one index": [
        piece('{"a":1}', "look", index=0, id="x"),
        piece("", "look", index=0, id="y"),
        piece('{"a":2}', index=0),
    ],
    "no index": [piece('{"a"', "look", id="x"), piece(":1}"), piece('{"a":2}', "look", id="y")],
    "no index and no id": [piece('{"a":1}', "look", id=""), piece('{"a":2}', "look", id="")],
    "one id": [piece('{"a":1}', "look", index=0, id="x"), piece('{"a":2}', "look", index=1, id="x")],
    "an id for each chunk": [
        piece('{"a"', "look", id="x"),
        piece(":1}", "look", id="y"),
        piece({"a": 2}, "look", id="z"),
    ],
    "a call sent again": [
        piece('{"a":1}', "look", id="x"),
        piece('{"a":1}', "look", id="x"),
        piece('{"a":2}', "look", id="y"),
    ],
}


@pytest.mark.parametrize("name", STREAMS)
def test_each_hosts_way_to_stream_calls(name):
    assert [Call(call.name, call.arguments) for call in streamed(*STREAMS[name]).calls] == TWO


def test_a_cut_stream_keeps_the_arguments_that_arrived():
    assert streamed(piece('{"a"', "look", index=0)).calls[0].arguments == '{"a"'


def test_streamed_reasoning_is_joined():
    details = [{"text": "Let me "}, {"text": "look."}, {"text": "", "signature": "c2ln"}]
    (detail,) = streamed(*({"reasoning_details": [{"type": "reasoning.text", **one}]} for one in details)).parts
    assert (detail.text, detail.signature) == ("Let me look.", "c2ln")
    thinking = {"content": [{"type": "thinking", "thinking": [{"type": "text", "text": "Hm"}]}]}
    parts = streamed(thinking, thinking, {"content": "Done."}).parts
    assert [(type(part), part.text) for part in parts] == [(Reasoning, "HmHm"), (Text, "Done.")]


@pytest.mark.parametrize("stream", [False, True])
def test_scripted_replies_follow_the_host(stream):
    assert all(re.fullmatch("[A-Za-z0-9]{9}", call.id) for call in scripted("api.mistral.ai", stream).calls)
    assert len(scripted("localhost", stream, model="mistral-large-latest").calls[0].id) == 9
    assert scripted("api.deepseek.com", stream).parts[0].path.endswith("reasoning_content")
    assert len(scripted("api.deepseek.com", stream, thinking={"type": "disabled"}).parts) == 2
    assert scripted("openrouter.ai", stream, model="google/gemini-3-pro").parts[0].signature
    for model, signed in [("gemini-3-pro", [True, False]), ("gemini-2.5-pro", [False, False])]:
        calls = scripted("generativelanguage.googleapis.com", stream, model=model).calls
        assert [bool(call.signature) for call in calls] == signed


def test_custom_tools_legacy_functions_and_usage_through_the_sdk():
    with stand_in(Call("sql", "SELECT 1")) as server, openai.OpenAI(base_url=server.url, api_key="dummy") as client:
        create = client.chat.completions.create
        custom = create(**ASK, tools=[{"type": "custom", "custom": {"name": "sql"}}])
        legacy = create(**ASK, functions=[{"name": "sql"}])
        *_, last = create(**ASK, stream=True, stream_options={"include_usage": True})
    assert custom.choices[0].message.tool_calls[0].custom.input == "SELECT 1"
    assert [(call.kind, call.arguments) for call in reply_to(WIRE, custom.to_dict()).calls] == [("custom", "SELECT 1")]
    assert (legacy.choices[0].finish_reason, legacy.choices[0].message.function_call.name) == ("function_call", "sql")
    assert (last.choices, last.usage.total_tokens) == ([], 3)
