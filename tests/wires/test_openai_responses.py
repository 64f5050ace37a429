import openai
import pytest
from openai.types.responses import ResponseStreamEvent
from pydantic import TypeAdapter

from tests.support.bodies import read, reply_to
from tests.support.pictures import PNG
from tests.support.sdks.loop import data_url, encode
from wiretest import Session
from wiretest.conversation import jsontext
from wiretest.conversation.parts import Call, Media, Reasoning, Unknown
from wiretest.wires import WIRES, streams
from wiretest.wires.drafts import Draft
from wiretest.wires.reader import Reader

WIRE = WIRES["openai-responses"]
URL = "/v1/responses"
CALL = {"type": "function_call", "id": "fc_1", "call_id": "a", "name": "look", "arguments": '{"a":1}'}
OUTPUT = {"type": "function_call_output", "call_id": "a", "output": "Seen."}
EVENT = TypeAdapter(ResponseStreamEvent)


def request(*items, reader=None, reply=None, **body):
    return read(URL, {"model": "m", "input": list(items), **body}, reader, reply)


@pytest.mark.parametrize(
    ("block", "expected"),
    [
        ({"type": "input_image", "file_id": "file-1", "image_url": None}, "image"),
        ({"type": "input_file", "file_data": "data:application/pdf;base64,AAAA", "filename": "a.pdf"}, "document"),
        ({"type": "input_file", "file_url": "https://example.com/a.pdf"}, "document"),
        ({"type": "input_audio", "audio_url": "data:audio/wav;base64,AAAA"}, "audio"),
        ({"type": "input_image", "image_url": {"url": data_url(PNG)}}, Unknown),
        ({"type": "input_image", "image_url": encode(PNG)}, Unknown),
        ({"type": "image_url", "image_url": {"url": data_url(PNG)}}, Unknown),
        ({"type": "text", "text": "Seen."}, Unknown),
    ],
)
def test_blocks_in_an_output(block, expected):
    (part,) = request({**OUTPUT, "output": [block]}).tool_results[0].content
    assert (part.kind if isinstance(part, Media) else type(part)) == expected


SCREENSHOT = {"type": "computer_screenshot", "image_url": data_url(PNG)}
SHELL_OUTPUT = {"type": "shell_call_output", "output": [{"stdout": "Seen.", "stderr": "", "outcome": {}}]}
CLIENT_TOOLS = [
    (
        {"type": "custom", "name": "sql"},
        Call("sql", "SELECT 1"),
        {"type": "custom_tool_call_output", "output": "Seen."},
    ),
    (
        {"type": "computer"},
        Call("computer", {"actions": [{"type": "screenshot"}]}),
        {"type": "computer_call_output", "output": SCREENSHOT},
    ),
    ({"type": "shell"}, Call("shell", {"commands": ["ls"]}), SHELL_OUTPUT),
    (
        {"type": "apply_patch"},
        Call("apply_patch", {"type": "delete_file", "path": "a"}),
        {"type": "apply_patch_call_output", "status": "failed", "output": "Seen."},
    ),
    (
        {"type": "tool_search", "execution": "client"},
        Call("tool_search", {"query": "rates"}),
        {"type": "tool_search_output", "execution": "client", "tools": [{"type": "function", "name": "Seen."}]},
    ),
]


@pytest.mark.parametrize(("tool", "call", "output"), CLIENT_TOOLS, ids=[row[1].name for row in CLIENT_TOOLS])
def test_client_tools_are_scripted_in_the_sdks_types_and_pair(tool, call, output):
    response = WIRE.write_reply(request(tools=[tool], stream=True), Draft(0, [call]))
    *_, completed = [EVENT.validate_python(event) for event in streams.read_events(response.body)]
    (item,) = completed.response.output
    step = request(item.to_dict(), {**output, "call_id": item.call_id}).steps[-1]
    ((result, use),) = step.call_of.items()
    assert (Call(use.name, use.arguments), use.kind) == (call, tool["type"])
    assert result.images == [PNG] if call.name == "computer" else "Seen." in result.text
    assert result.is_error == result.can_flag == (call.name == "apply_patch")
    assert result.loads_tools == (call.name == "tool_search")


def test_results_that_pair_by_another_key():
    items = [
        {"type": "local_shell_call", "id": "lsh_1", "call_id": "a", "action": {}},
        {"type": "mcp_approval_request", "id": "mcpr_1", "name": "pay", "arguments": "{}"},
        {"type": "local_shell_call_output", "id": "a", "output": "Seen."},
        {"type": "mcp_approval_response", "approval_request_id": "mcpr_1", "approve": True},
    ]
    assert [call.name for call in request(*items).steps[-1].call_of.values()] == ["local_shell", "pay"]


def test_provider_run_tools_are_neither_calls_nor_results():
    items = [
        {"type": "web_search_call", "id": "ws_1"},
        {"type": "mcp_call", "id": "mcp_1", "name": "pay", "output": "Paid."},
        {"type": "tool_search_call", "execution": "server", "call_id": None},
        {"type": "tool_search_output", "execution": "server", "call_id": None, "tools": []},
        {"type": "shell_call", "call_id": "a", "environment": {"type": "container_reference"}},
        {**SHELL_OUTPUT, "call_id": "a"},
    ]
    exchange = request(*items, reply={"output": items})
    assert {(message.role, type(message.parts[0])) for message in exchange.prompt.messages} == {("assistant", Unknown)}
    assert not exchange.reply.calls


def test_namespaces_and_tools_that_arrive_as_items():
    namespace = {"type": "namespace", "name": "crm", "tools": [{"type": "function", "name": "find"}]}
    added = {"type": "additional_tools", "role": "developer", "tools": [{"type": "function", "name": "late"}]}
    reader = Reader()
    exchange = request(added, tools=[namespace, {"type": "web_search"}], reader=reader)
    assert [tool.name for tool in exchange.prompt.tools] == ["find", "late"]
    assert WIRE.read_reply(WIRE.write_reply(exchange, Draft(0, [Call("find")]))).calls[0].raw["namespace"] == "crm"
    assert request(previous_response_id="resp_1", reader=reader).prompt.tools_hidden


def test_a_stored_prompt_hides_tools_and_a_chain_does_not():
    assert request(prompt={"id": "pmpt_1"}).prompt.tools_hidden
    assert not request(previous_response_id="resp_1").prompt.tools_hidden


@pytest.mark.parametrize(
    ("items", "body"),
    [
        ([], {"previous_response_id": "resp_1"}),
        ([], {"conversation": {"id": "conv_1"}}),
        ([{"type": "item_reference", "id": "fc_1"}], {}),
        ([{"id": "fc_1"}], {}),
    ],
)
def test_a_result_pairs_with_a_call_that_the_server_holds(items, body):
    reader = Reader()
    request(reader=reader, reply={"id": "resp_1", "output": [CALL]})
    exchange = request(*items, OUTPUT, reader=reader, **body)
    assert exchange.prompt.stateful
    assert [call.name for call in exchange.steps[0].call_of.values()] == ["look"]


def test_streams_that_are_cut_or_end_with_no_output():
    events = [
        {"type": "response.created", "response": {"id": "resp_1", "output": []}},
        {"type": "response.output_item.added", "output_index": 0, "item": {**CALL, "arguments": ""}},
        {"type": "response.function_call_arguments.delta", "output_index": 0, "item_id": "other", "delta": '{"a"'},
        {"type": "response.output_item.done", "output_index": 0, "item": CALL},
        {"type": "response.completed", "response": {"id": "resp_1", "output": []}},
    ]
    cut, whole = (reply_to(WIRE, streams.write_sse(events[:end]).body) for end in (3, 5))
    assert (cut.id, cut.calls[0].arguments, whole.calls[0].arguments) == ("resp_1", '{"a"', {"a": 1})


@pytest.mark.parametrize(
    ("body", "encrypted"),
    [
        ({"model": "gpt-4o"}, []),
        ({"model": "gpt-5", "reasoning": {"effort": "none"}}, []),
        ({"model": "o3"}, [False]),
        ({"model": "gpt-5", "store": False}, [True]),
        ({"reasoning": {"effort": "low"}, "include": ["reasoning.encrypted_content"]}, [True]),
    ],
)
def test_scripted_reasoning_follows_the_model(body, encrypted):
    response = WIRE.write_reply(request(**body), Draft(0, ["Done."]))
    assert openai.types.responses.Response.model_validate(jsontext.parse(response.body)).output_text == "Done."
    parts = WIRE.read_reply(response).parts
    assert [bool(part.signature) for part in parts if isinstance(part, Reasoning)] == encrypted


def test_a_scripted_computer_call_with_no_arguments_takes_a_screenshot():
    with Session() as session:
        session.script(Call("computer"))
        with openai.OpenAI(_strict_response_validation=True) as client:
            response = client.responses.create(model="gpt-4.1", input="Go.", tools=[{"type": "computer"}])
    assert response.output[-1].action.type == "screenshot"
