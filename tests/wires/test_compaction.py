import json

import anthropic
import pytest

from wiretest import Call, Session
from wiretest.checks.older_snapshots import snapshot_of_0_1
from wiretest.conversation.volatile import Volatile

ASKED = {"model": "claude-opus-4-8", "max_tokens": 9}
USER = {"role": "user", "content": "Go."}


@pytest.mark.parametrize("stream", [False, True])
def test_anthropics_runner_gets_a_summary(stream):
    @anthropic.beta_tool
    def look() -> str:
        """Look."""
        runner.compact_before_next_turn()
        return "Seen."

    with Session() as session:
        session.script(Call("look"), "So far.", "Done.")
        runner = anthropic.Anthropic().beta.messages.tool_runner(messages=[USER], tools=[look], stream=stream, **ASKED)
        runner.until_done()
    [summary] = session.exchanges[-1].prompt.raw["messages"][0]["content"]
    assert (summary["type"], summary["content"], session.findings) == ("compaction", "So far.", [])


def test_a_snapshot_of_0_1_has_what_came_after_the_summary():
    with Session() as session:
        session.script(Call("look"), "So far.", "Done.")
        messages, asked = (
            anthropic.Anthropic().beta.messages,
            {**ASKED, "tools": [{"name": "look", "input_schema": {"type": "object"}}]},
        )
        said = messages.create(messages=[USER], **asked)
        result = {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": said.content[0].id, "content": "a"}],
        }
        summary = messages.create(messages=[USER, said.to_param(), result], compaction={"type": "summarize"}, **asked)
        messages.create(messages=[summary.to_param(), USER], **asked)
    assert json.loads(snapshot_of_0_1(session.exchanges, "anthropic", Volatile(())))["messages"][-1] == USER
