import pytest

from tests.support.bodies import read
from tests.support.pictures import PNG
from tests.support.sdks.loop import data_url, encode
from wiretest.conversation.parts import Call, Data, Media, Reasoning, Unknown
from wiretest.wires import WIRES
from wiretest.wires.drafts import Draft

COHERE, OLLAMA = "/v2/chat", "/api/chat"


def parts_of(url, **message):
    return read(url, {"model": "m", "messages": [message]}).prompt.messages[0].parts


def test_a_cohere_document_is_json_and_not_a_file():
    (result,) = parts_of(COHERE, role="tool", content=[{"type": "document", "document": {"data": {"shelf": 4}}}])
    assert ([type(part) for part in result.content], result.text) == ([Data], '{"shelf": 4}')


def test_a_cohere_plan_is_not_text():
    assert [type(part) for part in parts_of(COHERE, role="assistant", tool_plan="I will look.")] == [Reasoning]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(("url", "option"), [(COHERE, {"thinking": {"type": "enabled"}}), (OLLAMA, {"think": True})])
def test_scripted_thinking(url, option, stream):
    exchange = read(url, {"model": "m", "messages": [{}], "stream": stream, **option})
    wire = WIRES[exchange.wire]
    thinking, call = wire.read_reply(wire.write_reply(exchange, Draft(0, [Call("look")]))).parts
    assert (type(thinking), thinking.text, call.name) == (Reasoning, "Scripted reasoning.", "look")


@pytest.mark.parametrize("role", ["system", "user", "assistant"])
def test_ollama_takes_images_on_any_role(role):
    assert [(type(part), part.data) for part in parts_of(OLLAMA, role=role, images=[encode(PNG)])] == [(Media, PNG)]


def test_ollama_reads_neither_data_urls_nor_blocks_nor_name():
    blocks = [{"type": "image_url", "image_url": {"url": data_url(PNG)}}]
    (result,) = parts_of(OLLAMA, role="tool", name="look", content=blocks, images=[data_url(PNG)])
    assert ([type(part) for part in result.content], result.images, result.name) == ([Unknown, Media], [], "")


def test_ollama_arguments_in_a_string_stay_text():
    (call,) = parts_of(OLLAMA, role="assistant", tool_calls=[{"function": {"name": "look", "arguments": "{}"}}])
    assert call.arguments == "{}"


def test_ollama_streams_unless_told_not_to():
    assert read(OLLAMA, {"model": "m", "messages": [{}]}).prompt.stream
