"""Replies, callables, usage, raw arguments and cuts, through each real SDK."""

import json
from contextlib import suppress

import anthropic as anthropic_sdk
import openai
import pytest

from tests.support.chat import ask
from tests.support.loopback import NOWHERE
from tests.support.pictures import picture
from tests.support.sdks import Outcome, anthropic, bedrock_converse, openai_chat
from tests.wires.test_contract import ROWS, each_form, each_wire
from wiretest import Call, Cut, ProviderError, Reply, Session, WiretestError
from wiretest.capture.seam import Refused
from wiretest.conversation.http import Request
from wiretest.wires import WIRES

LOOK = Call("look", {"page": "a page with a long name, which ends here"})
TOOLS = {"look": Outcome("Seen.")}
STREAMED = {"openai-chat", "openai-responses", "cohere", "anthropic", "bedrock-converse", "gemini-interactions"}


def first_response(row, step, stream):
    """The response to an SDK's first request, whatever the SDK makes of it."""
    with suppress(AssertionError), Session() as session:
        session.script(step, side="Done.")
        with suppress(Exception):
            row.sdk.run(TOOLS, model=row.model, stream=stream)
    return session.exchanges[0]


@each_form
@each_wire
def test_text_and_calls_in_one_turn(row, stream):
    with Session() as session:
        session.script(Reply("First I look.", LOOK, input_tokens=123_456), Reply("Done", "."))
        assert row.sdk.run(TOOLS, model=row.model, stream=stream) == "Done."
    first = session.exchanges[0]
    assert "First I look." in [getattr(part, "text", "") for part in first.reply.parts]
    # A Chat stream has usage only on request.
    assert (b"123456" in first.response.body) != (stream and first.wire == "openai-chat")
    session.assert_survived("look", text="Seen.", arguments=LOOK.arguments)


@pytest.mark.parametrize("word", ["max_tokens", "length", "MAX_TOKENS"])
@each_wire
def test_a_stop_reason_goes_out_in_the_wires_word(row, word):
    body = first_response(row, Reply("So", stop=word), stream=False).response.body.decode()
    own = {"openai-chat": "length", "ollama": "length", "gemini": "MAX_TOKENS", "cohere": "MAX_TOKENS"}
    own |= {"openai-responses": "max_output_tokens", "gemini-interactions": "incomplete"}
    assert f'"{own.get(row.sdk.WIRE, "max_tokens")}"' in body


def test_a_stop_reason_of_one_wire_goes_out_as_it_is_and_parts_keep_their_order():
    message = json.loads(first_response(ROWS[0], Reply("A", LOOK, "B", stop="pause_turn"), False).response.body)
    assert (message["stop_reason"], [one["type"] for one in message["content"]]) == (
        "pause_turn",
        ["text", "tool_use", "text"],
    )


def test_usage_follows_the_text_of_a_request_and_not_its_base64():
    def tokens(outcome):
        with Session() as session:
            session.script(LOOK, "Done.")
            anthropic.run({"look": outcome})
        return json.loads(session.exchanges[1].response.body)["usage"]["input_tokens"]

    assert tokens(Outcome("x")) < 500
    assert 25_000 < tokens(Outcome("x" * 100_000)) < 25_500
    assert 1000 < tokens(Outcome("x", picture(size=(400, 400)))) < 1500


def test_usage_counts_what_the_server_holds():
    with Session() as session:
        session.script("One.", "Two.")
        first = (create := openai.OpenAI().responses.create)(model="gpt-4.1", input="word " * 1000)
        second = create(model="gpt-4.1", input="More.", previous_response_id=first.id)
    assert second.usage.input_tokens > first.usage.input_tokens > 1000


def test_a_callable_gets_the_exchange():
    with Session() as session:
        session.script(lambda exchange: Call(exchange.tools[0]), lambda exchange: exchange.tool_results[0].text)
        assert openai_chat.run(TOOLS) == "Seen."


def test_a_callable_whose_call_is_not_offered_waits():
    with Session() as session:
        session.script(lambda exchange: LOOK, "Done.")
        ask(NOWHERE)
        assert openai_chat.run(TOOLS) == "Done."


@pytest.mark.parametrize(("step", "message"), [(lambda _: 1 / 0, "ZeroDivisionError"), (lambda _: None, "not None")])
def test_a_callable_that_fails_fails_the_test(step, message):
    with pytest.raises(AssertionError, match=message), Session() as session:  # noqa: PT012
        session.script(step)
        assert ask(NOWHERE).status_code == 400


@each_form
@each_wire
def test_malformed_arguments_go_out_raw_or_are_refused(row, stream):
    exchange = first_response(row, Call("look", '{"page": "sh'), stream)
    if row.sdk.WIRE in STREAMED and (stream or row.sdk.WIRE in ("openai-chat", "openai-responses", "cohere")):
        assert [call.arguments for call in exchange.reply.calls] == ['{"page": "sh']
    else:
        assert (exchange.response.status, b"cannot carry text" in exchange.response.body) == (400, True)


@pytest.mark.parametrize("step", [LOOK, "A long answer, which ends here"], ids=["call", "text"])
@pytest.mark.parametrize("by", ["connection", "end", "max_tokens", "error"])
@each_form
@each_wire
def test_each_cut_on_each_wire(row, stream, by, step):
    response, wire = first_response(row, Cut(step, by), stream).response, WIRES[row.sdk.WIRE]
    assert "ends here" not in repr([getattr(part, "text", "") for part in wire.read_reply(response).parts])
    assert LOOK.arguments not in [call.arguments for call in wire.read_reply(response).calls]
    assert response.ending == ("cut" if by == "connection" else "complete")
    assert response.status == (500 if by == "error" and not stream else 200)
    if stream:
        assert bool(wire.read_error(response)) == (by == "error")
        assert by == "error" or wire.is_whole(response) == (by == "max_tokens")


@pytest.mark.parametrize(
    ("agent", "by", "error"),
    [
        (anthropic, "error", "overloaded_error"),
        (anthropic, "connection", "peer closed connection"),
        (openai_chat, "error", "A scripted error"),
        (openai_chat, "max_tokens", "length limit was reached"),
        (bedrock_converse, "error", "modelStreamErrorException"),
        (bedrock_converse, "connection", "ended prematurely"),
        *((row.sdk, "error", "A scripted error") for row in ROWS if row.sdk.WIRE in ("gemini", "ollama")),
    ],
)
def test_sdks_raise_their_own_errors_for_a_cut(agent, by, error):
    with Session() as session:
        session.script(Cut(LOOK, by))
        with pytest.raises(Exception, match=error):
            agent.run(TOOLS, stream=True)


def test_claude_on_bedrock_gets_bedrocks_exception():
    with Session() as session:
        session.script(Cut("Half of this.", "error"))
        client = anthropic_sdk.AnthropicBedrock(aws_region="us-east-1")
        request = {"model": bedrock_converse.MODEL, "max_tokens": 9, "messages": [{"role": "user", "content": "Go."}]}
        with pytest.raises(Exception, match="scripted error"):
            list(client.messages.create(**request, stream=True))


@pytest.mark.parametrize(
    "make",
    [
        lambda: Reply(3),
        lambda: Reply("a", delay=-1),
        lambda: Reply("a", delay=float("nan")),
        lambda: Reply("a", input_tokens="many"),
        lambda: Reply("a", stop=1),
        lambda: Cut(""),
        lambda: Cut(ProviderError(500)),
        lambda: Cut(Cut("ab")),
        lambda: Cut("ab", by="knife"),
        lambda: Session().script(Call),
        lambda: Session().script("a", when=""),
        lambda: Session().script("a", side=3),
        lambda: Session().script("a", quirks=["no-indx"]),
        lambda: Session().script("a", quirks=["interleaved", "no-index"]),
    ],
)
def test_a_bad_step_is_refused_where_it_is_written(make):
    with pytest.raises((TypeError, ValueError, WiretestError), match=r", not |did you mean|no client could"):
        make()


def test_compaction_is_answered_and_its_output_goes_on():
    with Session() as session:
        session.script("Go on.")
        responses, items = openai.OpenAI().responses, [{"role": "user", "content": "Hi."}]
        compacted = responses.compact(model="gpt-5", input=[*items, {"role": "assistant", "content": "Hello."}])
        assert [item.type for item in compacted.output] == ["message", "compaction"]
        kept = [item.to_dict(warnings=False) for item in compacted.output]
        assert responses.create(model="gpt-5", input=kept + items).output_text == "Go on."
    assert session.findings == []


@pytest.mark.parametrize("url", ["https://api.openai.com", NOWHERE], ids=["by host", "by client"])
def test_advice_never_passes_a_provider_through(url):
    session = Session()
    session.script()

    with pytest.raises(Refused, match="record it in a cassette") as raised:
        session._log.answer(
            Request("POST", f"{url}/v1/batches", {"x-stainless-lang": "python"} if url == NOWHERE else {})
        )
    assert "passthrough" not in str(raised.value)
