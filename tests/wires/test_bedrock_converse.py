import base64

import pytest
from botocore.config import Config
from hypothesis import given
from hypothesis import strategies as st

from tests.support.bodies import answered, any_json, failing, read, reply_to
from tests.support.pictures import PNG
from tests.support.sdks import Outcome
from tests.support.sdks import bedrock_converse as agent
from tests.support.server import stand_in
from wiretest.conversation.parts import Call, Data, Text, ToolUse, Unknown
from wiretest.wires import WIRES, streams
from wiretest.wires.reader import Reader

WIRE = WIRES["bedrock-converse"]
URL = "/model/amazon.nova-pro-v1%3A0/converse"
ENCODED = base64.b64encode(PNG).decode()
ASK = [{"role": "user", "content": [{"text": "Go."}]}]
CALL = {"toolUseId": "t1", "name": "screenshot"}
JSON = any_json(
    "role content text json toolUse toolResult toolUseId type server_tool_use input image document format source bytes "
    "s3Location uri reasoningContent reasoningText redactedContent guardContent searchResult tools toolSpec name"
)


def content_of(*blocks):
    message = {"role": "user", "content": [{"toolResult": {"toolUseId": "t1", "content": list(blocks)}}]}
    return WIRE.read_message(message, "messages[0]").parts[0].content


def start(index, **block):
    return "contentBlockStart", {"contentBlockIndex": index, "start": block}


def delta(index, **piece):
    return "contentBlockDelta", {"contentBlockIndex": index, "delta": piece}


def test_an_arn_is_one_model_id():
    arn = "arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/abc"
    with stand_in() as server:
        assert agent.run(url=f"{server.url}/gateway", model=arn, stream=True) == "Done."
    prompt = Reader().add(server.received[0]).prompt
    assert (prompt.model, prompt.stream) == (arn, True)


@pytest.mark.parametrize("path", ["/model/m/count-tokens", "/model/m/invoke", "/agents/a/converse"])
def test_look_alikes_are_left_alone(path):
    assert read(path, {"messages": ASK}).wire is None


def test_a_managed_prompt_hides_its_tools():
    url = "<BEDROCK>/model/arn%3Aaws%3Abedrock%3Aus-east-1%3A1%3Aprompt%2FABC/converse"
    assert read(url, {"promptVariables": {}}).prompt.tools_hidden


def test_tools_include_claudes_typed_ones_but_not_bedrocks_own():
    listed = [{"systemTool": {"name": "nova_grounding"}}, {"toolSpec": {"name": "f"}}, {"cachePoint": {}}]
    typed = [{"type": "computer_20250124", "name": "computer"}]
    body = {"messages": ASK, "toolConfig": {"tools": listed}, "additionalModelRequestFields": {"tools": typed}}
    tools = read(URL, body).prompt.tools
    assert [(tool.name, tool.kind) for tool in tools] == [("f", "function"), ("computer", "computer_20250124")]


@pytest.mark.parametrize(
    ("kind", "declared", "media_type"),
    [
        ("image", "png", "image/png"),
        ("image", "jpg", "image/jpg"),
        ("document", "pdf", "application/pdf"),
        ("video", "three_gp", "video/3gpp"),
        ("audio", "mp3", "audio/mpeg"),
    ],
)
def test_formats_become_media_types(kind, declared, media_type):
    inline, stored = content_of(
        {kind: {"format": declared, "source": {"bytes": ENCODED}}},
        {kind: {"format": declared, "source": {"s3Location": {"uri": "s3://bucket/file"}}}},
    )
    assert (inline.kind, inline.media_type, inline.data) == (kind, media_type, PNG)
    assert (stored.reference, stored.data) == ("s3://bucket/file", None)


@pytest.mark.parametrize(
    "block",
    [
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": ENCODED}},
        {"type": "image", "image": ENCODED},
        {"image": {"source": {"bytes": ENCODED}}},
        {"image": {"format": "png", "source": {"bytes": {"0": 137}}}},
        {"text": ["ok"]},
    ],
)
def test_foreign_and_malformed_blocks_are_unknown(block):
    assert [type(part) for part in content_of(block)] == [Unknown]


def test_text_counts_wherever_the_model_reads_it():
    parts = content_of(
        {"json": {"a": 1}},
        {"searchResult": {"content": [{"text": "found"}]}},
        {"document": {"name": "notes", "source": {"text": "written"}}},
    )
    assert [(type(part), part.text) for part in parts] == [(Data, '{"a": 1}'), (Text, "found"), (Text, "written")]


def test_a_tool_that_bedrock_runs_is_left_alone():
    served = {"toolUse": {"toolUseId": "s1", "name": "nova_code_interpreter", "type": "server_tool_use"}}
    outcome = {"toolResult": {"toolUseId": "s1", "status": "success"}}
    message = WIRE.read_message({"role": "assistant", "content": [served, outcome, {"toolUse": CALL}]}, "messages[1]")
    stream = streams.write_aws_events([start(0, **served), start(1, **outcome), start(2, toolUse=CALL)])
    for parts in (message.parts, WIRE.read_reply(stream).parts):
        assert [type(part) for part in parts] == [Unknown, Unknown, ToolUse]


def test_streams_whole_and_cut():
    events = [
        delta(0, reasoningContent={"redactedContent": "YQ=="}),
        start(1, toolUse=CALL),
        delta(1, toolUse={"input": ""}),
        start(2, toolUse=CALL | {"toolUseId": "t2"}),
        delta(2, toolUse={"input": '{"page":'}),
        delta(2, toolUse={"input": '"cart"}'}),
    ]
    body = streams.write_aws_events(events).body
    reasoning, bare, whole = reply_to(WIRE, body).parts
    assert (reasoning.signature, bare.arguments, whole.arguments) == ("YQ==", {}, {"page": "cart"})
    assert reply_to(WIRE, body[:-5]).calls[1].arguments == '{"page":'


def test_scripted_reasoning_when_thinking_is_on():
    thinking = {"thinking": {"type": "enabled", "budget_tokens": 1024}}
    request = {"modelId": agent.MODEL, "messages": ASK, "additionalModelRequestFields": thinking}
    with stand_in(Call("screenshot")) as server, agent.connect(server.url) as client:
        reasoning, call = client.converse(**request)["output"]["message"]["content"]
        events = list(client.converse_stream(**request)["stream"])
    assert reasoning["reasoningContent"]["reasoningText"]["signature"]
    assert call["toolUse"]["toolUseId"].startswith("tooluse_")
    pieces = [event["contentBlockDelta"]["delta"] for event in events if "contentBlockDelta" in event]
    assert sum("signature" in piece.get("reasoningContent", {}) for piece in pieces) == 1


@pytest.mark.parametrize(("failed", "inside"), [(False, [PNG]), (True, [])])
def test_the_agent_keeps_images_out_of_failed_results(failed, inside):
    with stand_in(Call("screenshot")) as server:
        agent.run({"screenshot": Outcome("seen", PNG, failed)}, url=server.url)
    assert [(found.is_error, found.images) for found in answered(server)] == [(failed, inside)]


@pytest.mark.parametrize(
    ("status", "name"), [(400, "ValidationException"), (429, "ThrottlingException"), (500, "InternalServerException")]
)
def test_errors_become_the_sdks_own_exceptions(status, name):
    with (
        failing(status) as server,
        agent.connect(server.url, config=Config(retries={"total_max_attempts": 1})) as client,
        pytest.raises(getattr(client.exceptions, name), match=r"Scripted\."),
    ):
        client.converse(modelId=agent.MODEL, messages=ASK)


def test_token_counting():
    with stand_in() as server, agent.connect(server.url) as client:
        assert client.count_tokens(modelId=agent.MODEL, input={"converse": {"messages": ASK}})["inputTokens"] > 0


@given(st.lists(JSON, max_size=4), JSON)
def test_readers_accept_any_json(values, other):
    message = {"content": [*values, {"toolResult": {"toolUseId": "t1", "content": values}}]}
    body = {"messages": [other, message], "toolConfig": other, "additionalModelRequestFields": {"tools": values}}
    assert read(URL, body).tool_results
    events = [start(0, toolUse=CALL), ("contentBlockStart", {"start": other})]
    events += [("contentBlockDelta", {"delta": value}) for value in values]
    assert WIRE.read_reply(streams.write_aws_events(events)).calls


def test_streamed_reasoning_keeps_its_signature():
    pieces = [{"text": "Look "}, {"text": "first."}, {"signature": "c2ln"}]
    [part] = WIRE.read_reply(streams.write_aws_events(delta(0, reasoningContent=piece) for piece in pieces)).parts
    assert (part.text, part.signature) == ("Look first.", "c2ln")


@pytest.mark.parametrize(
    "block",
    [
        {"guardContent": {"text": {"text": "Done."}}},
        {"document": {"source": {"content": [{"text": "Done."}]}}},
        {"citationsContent": {"content": [{"text": "Done."}]}},
    ],
)
def test_wrapped_text_is_text(block):
    assert [(type(part), part.text) for part in content_of(block)] == [(Text, "Done.")]
