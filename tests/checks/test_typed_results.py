"""Results that say more than text: typed blocks, and failures that a tool states in its own way."""

import anthropic
import openai
import pytest

from tests.support.bodies import read
from tests.support.loopback import NOWHERE
from tests.support.sdks.loop import encode
from wiretest import Call, Session
from wiretest.checks.survival import Expectation, check_survival
from wiretest.conversation.tool_calls import gather_tool_calls
from wiretest.spy.returns import read_return

USER = {"role": "user", "content": "Go."}
PASSAGE = {"type": "text", "text": "Opens at nine."}
TAB = {"tab_id": "t7", "title": "Hours", "url": "https://museum.test/hours", "active": True}
BLOCKS = {
    "search_result": {"type": "search_result", "source": "guide/3", "title": "Hours", "content": [PASSAGE]},
    "tool_reference": {"type": "tool_reference", "tool_name": "Hours"},
    "browser_state": {"type": "browser_state", "tabs": [TAB]},
    "blocks": {"type": "document", "title": "Hours", "source": {"type": "content", "content": [PASSAGE]}},
    "plain": {
        "type": "document",
        "context": "Hours",
        "source": {"type": "text", "media_type": "text/plain", "data": "Open late"},
    },
}


def failures(url, body, **expected):
    exchange = read(url, body)
    calls = gather_tool_calls([exchange])
    verdicts = check_survival(Expectation(calls[0].name, **expected), calls, [exchange])
    return [verdict.outcome for verdict in verdicts if verdict.failure]


def send_block(session, returned, sent):
    session.script(Call("look"), "Done.")
    client = anthropic.Anthropic(base_url=NOWHERE)
    asked = {
        "model": "claude-opus-4-8",
        "max_tokens": 9,
        "tools": [{"name": "look", "input_schema": {"type": "object"}}],
    }
    said = client.messages.create(messages=[USER], **asked).content

    def look():
        return [returned]

    session.spy(look)()
    result = {"type": "tool_result", "tool_use_id": said[0].id, "content": [sent]}
    turns = [{"role": "assistant", "content": said}, {"role": "user", "content": [result]}]
    client.messages.create(messages=[USER, *turns], **asked)


@pytest.mark.parametrize("kind", BLOCKS)
def test_a_typed_block_that_is_sent_whole_survives(kind):
    with Session() as session:
        send_block(session, BLOCKS[kind], BLOCKS[kind])
        session.assert_survived()
        session.assert_survived("look", text="Hours")


@pytest.mark.parametrize("kind", BLOCKS)
def test_a_label_that_is_dropped_is_lost(kind):
    with Session() as session:
        send_block(session, BLOCKS[kind], PASSAGE)
        with pytest.raises(AssertionError, match="was lost"):
            session.assert_survived()


def chat(model, block):
    call = {"id": "abcdefghi", "type": "function", "function": {"name": "look", "arguments": "{}"}}
    result = {"role": "tool", "tool_call_id": "abcdefghi", "content": [block]}
    return {"model": model, "messages": [USER, {"role": "assistant", "tool_calls": [call]}, result]}


def test_another_wires_block_has_no_labels():
    assert failures("/v1/chat/completions", chat("gpt-5", BLOCKS["search_result"]), texts=["Hours"]) == ["lost"]


@pytest.mark.parametrize(("model", "lost"), [("mistral-large-latest", []), ("gpt-5", ["lost"])])
@pytest.mark.parametrize(
    ("block", "text"),
    [
        ({"type": "resource", "uri": "file:///hours", "content": PASSAGE}, "nine"),
        ({"type": "resource_link", "uri": "file:///hours"}, "file:///hours"),
    ],
)
def test_only_mistral_reads_its_resource_chunks(model, lost, block, text):
    assert failures("/v1/chat/completions", chat(model, block), texts=[text]) == lost


def converse(block):
    said = {"role": "assistant", "content": [{"toolUse": {"toolUseId": "t", "name": "look", "input": {}}}]}
    return {"messages": [said, {"role": "user", "content": [{"toolResult": {"toolUseId": "t", "content": [block]}}]}]}


@pytest.mark.parametrize(
    "block",
    [
        {"searchResult": {"source": "guide/3", "title": "Hours", "content": [{"text": "Nine."}]}},
        {"document": {"name": "Hours", "format": "txt", "source": {"bytes": encode(b"Nine.")}}},
    ],
)
def test_converse_has_labels_too(block):
    assert failures("/model/m/converse", converse(block), texts=["Hours"]) == []


@pytest.mark.parametrize(("model", "lost"), [("us.writer.palmyra-x5-v1:0", []), ("amazon.nova-pro-v1:0", ["lost"])])
def test_a_flag_that_the_host_refuses_is_not_demanded(model, lost):
    assert failures(f"/model/{model}/converse", converse({"text": "Closed."}), texts=["Closed."], error=True) == lost


@pytest.mark.parametrize(
    ("text", "failed"), [("Error: closed", []), ("TimeoutError: 30 s", []), ("No error: it ran.", ["unchecked"])]
)
def test_where_the_flag_is_refused_the_text_must_say_it(text, failed):
    assert failures("/model/us.writer.palmyra-x5-v1:0/converse", converse({"text": text}), error=True) == failed


@pytest.mark.parametrize(
    ("outcome", "failed"),
    [({"type": "timeout"}, True), ({"type": "exit", "exit_code": 2}, True), ({"type": "exit", "exit_code": 0}, False)],
)
def test_a_shells_outcome_is_its_flag(outcome, failed):
    output = [{"stdout": "", "stderr": "", "outcome": outcome}]
    with Session() as session:
        session.script(Call("shell", {"commands": ["ls"]}), "Done.")
        client, asked = openai.OpenAI(), {"model": "gpt-5.1", "tools": [{"type": "shell"}]}
        reply = client.responses.create(input="Go.", **asked)
        result = {"type": "shell_call_output", "call_id": reply.output[0].call_id, "output": output}
        client.responses.create(input=[result], previous_response_id=reply.id, **asked)
        session.assert_survived("shell", error=failed)
        with pytest.raises(AssertionError, match="error flag"):
            session.assert_survived("shell", error=not failed)
    assert read_return(output).error is (None if failed else False)


def test_a_spy_leaves_out_what_mcp_adds_to_a_resource():
    types = pytest.importorskip("mcp.types")
    returned = types.ReadResourceResult(contents=[types.TextResourceContents(uri="file:///hours", text="Nine.")])
    assert read_return(returned).texts == ["Nine."]
    assert read_return({"result_type": "draw"}).texts == ["draw"]
