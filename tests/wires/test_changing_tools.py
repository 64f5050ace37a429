"""Tools that the history adds, replaces or removes."""

import anthropic
import openai
import pytest

from tests.support.bodies import read
from wiretest import Call, Session
from wiretest.wires.reader import Reader

USER = {"role": "user", "content": "Go."}
LOOK = {"type": "function", "name": "look", "parameters": {"type": "object", "properties": {}}, "strict": False}
NAMED = {"type": "function", "name": "look"}
SPACE = {"type": "namespace", "name": "web", "description": "Pages.", "tools": [LOOK]}


def update(**tools):
    return {"type": "configuration_update", "tools": tools}


def call_look(tools, *requests):
    """Send each list of updates as a request that continues the last. The last one is answered with a call."""
    with Session() as session:
        session.script(*["Noted."] * (len(requests) - 1), Call("look"))
        last = openai.omit
        for updates in requests:
            reply = openai.OpenAI().responses.create(
                model="gpt-6-sol", tools=tools, input=[*updates, USER], previous_response_id=last
            )
            last = reply.id
    return reply.output[-1]


@pytest.mark.parametrize(
    ("tools", "requests"),
    [
        ([], [[update(add=[{"definition": LOOK}])]]),
        ([], [[update(replace=[{"definition": SPACE}])]]),
        ([], [[update(add=[{"definition": LOOK}])], []]),
        ([LOOK], [[update(replace=[{"reference": NAMED}])]]),
        ([LOOK], [[update(remove=[NAMED])], [update(add=[{"reference": NAMED}])]]),
        ([LOOK, SPACE], [[update(remove=[{"type": "namespace", "name": "web"}])]]),
    ],
)
def test_a_script_calls_a_tool_that_is_on(tools, requests):
    assert call_look(tools, *requests).name == "look"


@pytest.mark.parametrize(
    ("tools", "requests"),
    [
        ([LOOK], [[update(remove=[NAMED])]]),
        ([LOOK], [[update(replace=[])]]),
        ([LOOK], [[update(remove=[NAMED])], []]),
        ([SPACE], [[update(remove=[{"type": "namespace", "name": "web"}])]]),
    ],
)
def test_a_script_cannot_call_a_tool_that_is_off(tools, requests):
    with pytest.raises(AssertionError, match="no longer offered"):
        call_look(tools, *requests)


@pytest.mark.parametrize("stored", [False, True], ids=["previous response", "conversation"])
@pytest.mark.parametrize("adds_first", [True, False])
def test_another_conversation_in_between_neither_hides_nor_lends_a_tool(adds_first, stored):
    reader, added = Reader(), [update(add=[{"definition": LOOK}])]
    for name, adds in (("ours", adds_first), ("other", not adds_first)):
        body = {"model": "m", "input": [*added * adds, USER], "conversation": name if stored else None}
        read("/v1/responses", body, reader, {"id": name, "output": []})
    link = {"conversation": {"id": "ours"}} if stored else {"previous_response_id": "ours"}
    assert read("/v1/responses", {"model": "m", "input": [USER], **link}, reader).prompt.tools_hidden is adds_first


def runner_with(answer):
    def look() -> str:
        """Look."""
        return answer

    tool = anthropic.beta_tool(look)
    messages = anthropic.Anthropic().beta.messages
    return messages.tool_runner(model="claude-opus-4-8", max_tokens=9, messages=[USER], tools=[tool]), tool


def test_anthropics_runner_replaces_a_tool():
    with Session() as session:
        session.script(Call("look"), "Done.")
        runner, _ = runner_with("old")
        runner.add_tools(runner_with("new")[1])
        runner.until_done()
        session.assert_survived("look", text="new")
    assert session.findings == []


def test_anthropics_runner_removes_a_tool():
    session = Session()
    with pytest.raises(AssertionError, match="no longer offered"), session:  # noqa: PT012 - it fails as it closes
        session.script(Call("look"))
        runner, tool = runner_with("old")
        runner.remove_tools(tool)
        runner.until_done()


def test_a_summary_keeps_the_changes_of_what_it_replaces():
    added = {"type": "tool_addition", "tool": {"type": "tool_definition", "definition": {"name": "look"}}}
    summary = {"role": "assistant", "content": [{"type": "compaction", "content": "So far.", "tool_changes": [added]}]}
    prompt = read("/v1/messages", {"model": "m", "messages": [summary, USER]}).prompt
    assert [tool.name for tool in prompt.tools] == ["look"]


@pytest.mark.parametrize(("changes", "is_on"), [(["toolRemoval"], False), (["toolRemoval", "toolAddition"], True)])
def test_converse_turns_a_tool_off_and_on(changes, is_on):
    system = {"role": "system", "content": [{change: {"tool": {"name": "look"}}} for change in changes]}
    assert read("/model/m/converse", {"messages": [system]}).prompt.switched == {"look": is_on}
