"""Clients with real stream bugs fail with a message that names the cause, and a sound one passes."""

import json
import subprocess
import sys
from contextlib import nullcontext

import anthropic as anthropic_sdk
import openai
import pytest

from tests.support import streaming_agent
from tests.support.sdks import Outcome, anthropic, openai_chat, openai_responses
from wiretest import Call, Cut, Reply, Session

CALLS = [Call("f", {"page": "Größe 日本"}), Call("g", {"page": "🧾 two"})]
WRITE = Call("f", {"path": "a", "body": "half of a text that goes on for a while"})
CASES = {
    "appends-to-last": ([CALLS, "Done."], ["interleaved"], "other arguments|none of the arguments"),
    "needs-index": ([CALLS, "Done."], ["no-index"], "missing from the history"),
    "trusts-finish": ([CALLS, "Done."], ["finish-stop"], "none answers the call of f"),
    "decodes-each-read": ([CALLS, "Done."], ["split-bytes"], "other arguments"),
    "runs-cut-call": ([Cut(WRITE, "end"), "Done."], [], "the call was cut midway"),
}


def in_process(session, bug):
    streaming_agent.run(["f", "g"], session.spy(lambda name, arguments: "Saved.", name="dispatch"), bug=bug)


def through_the_proxy(session, bug):
    subprocess.run([sys.executable, "-S", streaming_agent.__file__, bug], env=session.serve().env, check=True)


@pytest.mark.parametrize("start", [in_process, through_the_proxy])
@pytest.mark.parametrize("bug", streaming_agent.BUGS)
def test_each_bug_is_named_and_a_sound_client_passes(bug, start):
    steps, quirks, message = CASES[bug]
    with Session() as session:
        session.script(*steps, quirks=quirks)
        start(session, "")
    with pytest.raises(AssertionError, match=message) as raised, Session() as session:  # noqa: PT012
        session.script(*steps, quirks=quirks)
        start(session, bug)
    assert all(f"the quirk `{quirk}`" in str(raised.value) for quirk in quirks)


def test_openais_sdk_merges_two_calls_at_index_zero():
    tools = {name: Outcome("Done.") for name in ("f", "g", "fg")}
    with pytest.raises(AssertionError, match=r'(?s)missing from the history.*`index-zero`.*"fg"'), Session() as session:  # noqa: PT012
        session.script(CALLS, "Done.", quirks="index-zero")
        openai_chat.run(tools, stream=True)


@pytest.mark.parametrize("by", ["max_tokens", "end"])
def test_anthropics_sdk_makes_valid_input_of_a_cut_call(by):
    def f(path: str, body: str = "") -> str:
        """Write a file."""
        return "No error."

    ran = r'the call was cut midway through its arguments, and the tool ran with {"path": "a"}'
    with pytest.raises(AssertionError, match=ran), Session() as session:  # noqa: PT012
        session.script(Cut(WRITE, by))
        request = {"model": anthropic.MODEL, "max_tokens": 9, "messages": [{"role": "user", "content": "Go."}]}
        with anthropic_sdk.Anthropic().messages.stream(
            **request, tools=[anthropic_sdk.beta_tool(f).to_dict()]
        ) as events:
            session.spy(f)(**events.get_final_message().content[-1].input)


def test_a_crash_is_told_which_quirk_was_in_play():
    with pytest.raises(TypeError) as raised, Session() as session:  # noqa: PT012
        session.script(CALLS, quirks=["no-index"])
        openai_chat.run({"f": Outcome(), "g": Outcome()}, stream=True)
    assert raised.value.__notes__ == [
        "wiretest: the reply to request 1 had the quirk `no-index` (calls have no `index`)"
    ]


def repeat(change, **options):
    """Answer one scripted call, after `change` has edited its copy."""
    with Session(**options) as session:
        session.script(Call("f", {"page": "a", "size": None}), "Done.")
        tools, messages = openai_chat.chat_tools(["f"]), [{"role": "user", "content": "Go."}]
        create = openai.OpenAI().chat.completions.create
        call = create(model="gpt-4.1", tools=tools, messages=messages).choices[0].message.tool_calls[0].to_dict()
        change(call)
        messages.append({"role": "assistant", "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": "Seen."})
        create(model="gpt-4.1", tools=tools, messages=messages)
    return session.findings


@pytest.mark.parametrize(
    ("change", "rule"),
    [
        (lambda call: call.update(id="call_of_my_own"), "call-dropped"),
        (lambda call: call["function"].update(arguments='{"page": "b"}'), "arguments-changed"),
    ],
)
def test_with_no_quirk_too_a_call_must_come_back_as_it_was_unless_that_is_waived(change, rule):
    with pytest.raises(AssertionError, match=f"wiretest rules {rule}"):
        repeat(change)
    assert [(finding.rule, finding.severity) for finding in repeat(change, allow=rule)] == [(rule, "error")]


def test_defaults_may_be_added_and_nulls_removed():
    assert repeat(lambda call: call["function"].update(arguments='{"page": "a", "depth": 1}')) == []


@pytest.mark.parametrize("by", ["connection", "end", "max_tokens", "error"])
def test_the_whole_calls_before_a_cut_may_run_and_so_may_the_retry(by):
    with Session() as session:
        session.script(Cut([Call("f", {"path": "b"}), WRITE], by), WRITE, "Done.")
        f = session.spy(lambda path, body="": f"Saved {path}.", name="f")
        reads = streaming_agent._ask(["f"], [{"role": "user", "content": "Go."}])
        f(**json.loads(streaming_agent._read(reads, "")[1][0]["function"]["arguments"]))
        streaming_agent.run(["f"], lambda name, arguments: f(**arguments))
    assert [verdict.outcome for verdict in session._log.cut_verdicts()] == ["not run"]


@pytest.mark.parametrize(("result", "has_run"), [("Saved.", True), ("The call was incomplete.", False)])
def test_with_no_spy_the_result_of_a_cut_call_tells(result, has_run):
    expected = pytest.raises(AssertionError, match="reads as if the tool ran") if has_run else nullcontext()
    with expected, Session() as session:
        session.script(Cut(WRITE, "max_tokens"), "Done.")
        tools = [{"type": "function", "name": "f", "parameters": {"type": "object"}, "strict": False}]
        create = openai.OpenAI().responses.create
        cut = create(model="gpt-4.1", tools=tools, input="Go.")
        output = {"type": "function_call_output", "call_id": cut.output[0].call_id, "output": result}
        create(model="gpt-4.1", tools=tools, input=[output], previous_response_id=cut.id)
    assert session.findings == []


def test_a_cut_reply_that_is_fetched_whole_may_run():
    with Session() as session:
        session.script(Cut(Reply(WRITE), "end"))
        f, responses = session.spy(lambda path, body: "Saved.", name="f"), openai.OpenAI().responses
        tools = [{"type": "function", "name": "f", "parameters": {"type": "object"}}]
        first, *_ = responses.create(
            model=openai_responses.MODEL, tools=tools, input="Go.", background=True, stream=True
        )
        f(**json.loads(responses.retrieve(first.response.id).output[-1].arguments))
    assert [call.arguments for call in session.tool_calls] == [WRITE.arguments]
