import json

import anthropic
import pytest
from botocore.config import Config

from tests.support.bodies import failing, read, reply_to
from tests.support.pictures import PNG
from tests.support.sdks import bedrock_converse
from tests.support.sdks.loop import data_url, encode
from tests.support.server import stand_in
from wiretest.conversation.parts import Call, Media, Reasoning, Text, Unknown
from wiretest.wires import WIRES
from wiretest.wires.drafts import Draft
from wiretest.wires.reader import Reader

WIRE = WIRES["anthropic"]
URL = "/v1/messages"
CALL = Call("screenshot", {"page": "cart"})
ASK = {"model": "m", "max_tokens": 64, "messages": [{"role": "user", "content": "Go."}]}
IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": encode(PNG)}}
TEXT = {"type": "text", "text": "Found."}


def result_of(**fields):
    block = {"type": "tool_result", "tool_use_id": "a", **fields}
    return read(URL, {"messages": [{"role": "user", "content": [block]}]}).tool_results[0]


@pytest.mark.parametrize(
    ("block", "kinds"),
    [
        ({"type": "image", "source": {"type": "url", "url": "https://example.com/a.png"}}, [Media]),
        ({"type": "document", "source": {"type": "file", "file_id": "file_1"}}, [Media]),
        ({"type": "document", "source": {"type": "text", "data": "Found."}}, [Text]),
        ({"type": "document", "source": {"type": "content", "content": [TEXT, IMAGE]}}, [Text, Media]),
        ({"type": "search_result", "source": "s", "title": "t", "content": [TEXT]}, [Text]),
        ({"type": "image", "source": {"type": "url", "url": data_url(PNG)}}, [Unknown]),
        ({"type": "image", "source": {"type": "base64", "data": [137, 80]}}, [Unknown]),
        ({"type": "image", "source": {"data": encode(PNG)}}, [Unknown]),
        ({"type": "image", "data": encode(PNG), "mimeType": "image/png"}, [Unknown]),
        ({"type": "image_url", "image_url": {"url": data_url(PNG)}}, [Unknown]),
    ],
)
def test_blocks_in_a_result(block, kinds):
    assert [type(part) for part in result_of(content=[block]).content] == kinds


@pytest.mark.parametrize(("status", "failed"), [("failed", True), ("running", False), ("completed", False)])
def test_status_is_a_flag(status, failed):
    assert result_of(status=status).is_error == failed


@pytest.mark.parametrize(("kind", "hidden"), [("browser_toolset_20260801", True), ("mcp_toolset", False)])
def test_only_a_client_toolset_hides_tools(kind, hidden):
    prompt = read(URL, {**ASK, "tools": [{"type": kind}, {"type": "bash_20250124", "name": "bash"}]}).prompt
    assert (prompt.tools_hidden, [tool.name for tool in prompt.tools]) == (hidden, ["bash"])


def test_a_system_message_can_add_a_tool():
    addition = {"type": "tool_addition", "tool": {"type": "tool_definition", "definition": {"name": "late"}}}
    prompt = read(URL, {"messages": [{"role": "system", "content": [addition]}]}).prompt
    assert [tool.name for tool in prompt.tools] == ["late"]


def test_scripted_calls_name_their_toolset_all_along_a_thread():
    reader = Reader()
    tools = [{"type": "browser_toolset_20260801"}, {"name": "own"}]
    read(URL, {**ASK, "tools": tools}, reader, {"id": "msg_1", "content": []})
    later = read(URL, {**ASK, "thread": {"type": "continue", "previous_message_id": "msg_1"}}, reader)
    reply = WIRE.read_reply(WIRE.write_reply(later, Draft(0, [Call("navigate"), Call("own")])))
    assert [call.raw.get("toolset_name") for call in reply.calls] == ["browser", None]


@pytest.mark.parametrize("stream", [False, True])
def test_the_tool_runner_continues_a_thread(stream):
    @anthropic.beta_tool
    def screenshot(page: str) -> str:
        """Take a screenshot."""
        return f"saw {page}"

    with stand_in(CALL) as server, anthropic.Anthropic(base_url=server.url, api_key="dummy") as client:
        client.beta.messages.tool_runner(**ASK, tools=[screenshot], stream=stream).until_done()
    reader = Reader()
    first = reader.add(server.received[0])
    first.response = WIRE.write_reply(first, Draft(0, [CALL]))
    second = reader.add(server.received[1])
    assert (second.prompt.stateful, len(second.prompt.messages)) == (True, 1)
    assert [(result.text, call.name) for result, call in second.steps[0].call_of.items()] == [
        ("saw cart", "screenshot")
    ]


def test_a_thread_that_names_no_message_is_still_stateful():
    assert read(URL, {**ASK, "thread": {"type": "continue"}}).prompt.stateful
    assert not read(URL, {**ASK, "thread": {"type": "create"}}).prompt.stateful


def test_thinking_comes_signed_through_the_stream_helper():
    with (
        stand_in(CALL) as server,
        anthropic.Anthropic(base_url=server.url, api_key="dummy") as client,
        client.messages.stream(**ASK, thinking={"type": "adaptive"}) as events,
    ):
        message = events.get_final_message()
    thinking = reply_to(WIRE, message.to_dict()).parts[0]
    assert (type(thinking), len(thinking.signature)) == (Reasoning, 64)


@pytest.mark.parametrize("host", ["bedrock", "vertex"])
def test_the_sdks_for_bedrock_and_vertex(host):
    with stand_in(CALL) as server:
        if host == "bedrock":
            keys = {"aws_access_key": "dummy", "aws_secret_key": "dummy"}
            client = anthropic.AnthropicBedrock(base_url=server.url, aws_region="us-east-1", **keys)
        else:
            client = anthropic.AnthropicVertex(
                base_url=server.url, region="global", project_id="p", access_token="dummy"
            )
        with client, client.messages.stream(**ASK) as events:
            streamed, plain = events.get_final_message(), client.messages.create(**ASK)
    assert streamed.content[0].input == plain.content[0].input == CALL.arguments
    assert [Reader().add(request).prompt.model for request in server.received] == ["m", "m"]


def test_boto3_raises_its_own_error_for_invoke():
    with (
        failing(429) as server,
        bedrock_converse.connect(server.url, config=Config(retries={"total_max_attempts": 1})) as client,
        pytest.raises(client.exceptions.ThrottlingException),
    ):
        client.invoke_model(modelId="m", body=json.dumps({**ASK, "anthropic_version": "bedrock-2023-05-31"}))
