"""Calls as models write them."""

import json
from uuid import UUID

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.stand_in.bridges import LAYOUTS, LISTED, ask, start
from wiretest import Call, Session
from wiretest.conversation.parts import ToolUse
from wiretest.wires.reader import Reader
from wiretest.wires.text import literals
from wiretest.wires.text.calls import STYLES, read_reply_text
from wiretest.wires.text.commands import CommandOutput, command_request
from wiretest.wires.text.line_changes import mask_ids
from wiretest.wires.text.literals import objects_in

LEAVES = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
VALUES = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3))
OBJECTS = st.dictionaries(st.text(), VALUES, max_size=3)
SCRAPS = [*"{}[]()\"':,\n \\", "\n\n", "clock", "Action: ", "Action Input: ", "Observation:", "<tool_call>", "<result>"]
SCRAPS += ["TOOL RESULT [clock]:", '{"name": "clock", "arguments": {}}', '{"role": "tool", "content": 1}', "USER: "]
NOISE = st.lists(st.sampled_from(SCRAPS), max_size=25).map("".join)
CALL = '{"name": "add", "arguments": {"a": 1}}'


def calls_in(text):
    return [(part.name, part.arguments) for part in read_reply_text(text, "") if isinstance(part, ToolUse)]


@given(OBJECTS, st.sampled_from([json.dumps, repr, lambda value: json.dumps(value, indent=1, ensure_ascii=False)]))
def test_an_object_is_found_in_prose(value, write):
    assert [found.value for found in objects_in(f"It's {{here}}, {{'see: \n{write(value)} }}")] == [value]


@given(
    st.sampled_from(list(STYLES)),
    st.lists(st.dictionaries(st.text(), st.text() | st.booleans()), min_size=1, max_size=3),
)
def test_each_style_reads_back(style, arguments):
    assert calls_in(STYLES[style]([Call("add", one) for one in arguments])) == [("add", one) for one in arguments]


@pytest.mark.parametrize(
    "text",
    [
        f'Use {{braces}} and {{"quotes": oops}}, it\'s fine: {{"tool_calls": [{CALL}]}} :-}}',
        f'{{"thought": "hm"}}\n```\n{{"content": null, "tool_calls": [{CALL},]}}\n```',
        '{"tool_calls": [{"id": "1", "function": {"name": "add", "arguments": "{\\"a\\": 1}"}}]}',
        "<tool_call>{'arguments': {'a': 1}, 'name': 'add'}</tool_call>",
        'Thought: sum.\n**Action:** `add`\n**Action Input:**\n```json\n{"a": 1}\n```',
        '{"tool": "add", "args": {"a": 1}}',
        f"[{CALL}]",
    ],
)
def test_a_call_is_read(text):
    assert calls_in(text) == [("add", {"a": 1})]


def test_react_takes_free_text():
    assert calls_in("Action: Web Search\nAction Input: warm\ncities\nObservation:") == [("Web Search", "warm\ncities")]


@pytest.mark.parametrize(
    "text",
    [
        '{"name": "Ada", "age": 36}',
        '{"tool_calls": [], "content": "Hi."}',
        json.dumps({"content": f"You could send {CALL}"}),
        f'{{"tool_calls": [{CALL}',
        '{"name": "add", "description": "Adds.", "parameters": {"type": "object"}}',
        '{"action": "Final Answer", "action_input": "2"}',
        "Action: none is needed.\nFinal Answer: 2",
    ],
)
def test_other_text_is_no_call(text):
    assert calls_in(text) == []


@pytest.mark.parametrize("piece", ['{"a":', '{"', "{'", '{"a":[', '{"a": \'', '{"\\', "{'a': \"{'", "{ "])
def test_no_text_is_parsed_over_and_over(piece, monkeypatch):
    class Counting:
        read, pattern = 0, literals._TOKEN

        def match(self, text, position):
            token = self.pattern.match(text, position)
            self.read += token.end() - position if token else 1
            return token

    monkeypatch.setattr(literals, "_TOKEN", counting := Counting())
    assert calls_in(text := piece * 5000) == []
    assert counting.read < 4 * len(text)


@given(NOISE, NOISE, NOISE)
def test_any_text_can_be_read(opening, reply, added):
    reader = Reader()
    for prompt in (opening, f"{opening}\n{added}"):
        exchange = reader.add(command_request("model", [], prompt, {}, {}), CommandOutput(reply).response())
        assert exchange.wire == "text"
        assert len(exchange.tool_results) <= len(exchange.reply.calls) + prompt.count("clock")


@pytest.mark.parametrize(
    ("layout", "opening"),
    [
        ("tools last", '{"tool_calls"'),
        ("hermes", "<tool_call>"),
        ("react", "Action: clock"),
        ("smolagents", "Action:\n{"),
    ],
)
def test_a_script_writes_what_the_prompt_asks_for(layout, opening):
    with Session() as session:
        session.script(Call("clock"))
        ask(session, LAYOUTS[layout].prompt([]))
    assert CommandOutput.of(session.exchanges[0].response).stdout.startswith(opening)


def test_a_style_can_be_chosen():
    with Session() as session:
        session.script(Call("clock"))
        assert start(session.cli("model", style="hermes").path, prompt=LISTED).stdout.startswith("<tool_call>")


@pytest.mark.parametrize(
    "call_id",
    [
        "call_0a1b2c3d4e5f60718293",
        "call_abcdef",
        "call_XqTzLmnb",
        "toolu_01Ab-Cd_EfGhIjKlMnOp",
        "0a1b2c3d",
        str(UUID(int=7)),
    ],
)
def test_an_invented_id_is_masked_and_a_word_is_not(call_id):
    words = "<tool_response> tool_call_id call_center tool_description_for_the_model 20260101"
    assert mask_ids(f"TOOL RESULT [{call_id}]: {words}") == f"TOOL RESULT [<id>]: {words}"
