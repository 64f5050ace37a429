"""A text block that went is a loss wherever losses are judged. One that was joined, moved or reworded is not."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.cli import runs
from tests.review.repository import record
from tests.review.samples import talk
from tests.support import layouts
from tests.support.bodies import any_json
from tests.support.server import stand_in
from wiretest import Call
from wiretest.checks.text_blocks import TWO_CAUSES, SentText, dropped_blocks
from wiretest.conversation.http import Request, Response
from wiretest.conversation.parts import Data, Text, ToolResult

ONE, TWO, THREE = "The checkout page loaded in 12 ms.", "Warning: your cart is empty.", "Row 3"
LOSS = "text sent → partly lost"
VALUES = any_json("type text content output error done")


def blocks(*texts, kind="text"):
    return [{"type": kind, "text": text} if isinstance(text, str) else text for text in texts]


def exchanges(triples):
    return [(Request("POST", url, {}, sent), Response(200, {}, reply)) for url, sent, reply in triples]


def anthropic(*texts, **options):
    return exchanges(runs.run(blocks(*texts), **options))


def only(url, **body):
    return exchanges([(url, json.dumps(body).encode(), b"{}")])


def chat(content):
    call = {"id": "call_1", "type": "function", "function": {"name": "screenshot", "arguments": "{}"}}
    messages = [
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "call_1", "content": content},
    ]
    return only("https://api.openai.com/v1/chat/completions", model="gpt-5", messages=messages)


def responses(*texts):
    call = {"type": "function_call", "call_id": "call_1", "name": "screenshot", "arguments": "{}"}
    result = {"type": "function_call_output", "call_id": "call_1", "output": blocks(*texts, kind="input_text")}
    return only("https://api.openai.com/v1/responses", model="gpt-5", input=[call, result])


def gemini(response):
    contents = [
        {"role": "user", "parts": [{"text": "Go."}]},
        {"role": "model", "parts": [{"functionCall": {"name": "screenshot", "args": {}}}]},
        {"role": "user", "parts": [{"functionResponse": {"name": "screenshot", "response": response}}]},
    ]
    url = "https://generativelanguage.googleapis.com/v1beta/models/gemini-3-flash:generateContent"
    return only(url, contents=contents)


def bedrock(*texts):
    result = {"toolUseId": "tooluse_1", "content": [{"text": text} for text in texts]}
    messages = [
        {"role": "user", "content": [{"text": "Go."}]},
        {"role": "assistant", "content": [{"toolUse": {"toolUseId": "tooluse_1", "name": "screenshot", "input": {}}}]},
        {"role": "user", "content": [{"toolResult": result}]},
    ]
    return only(
        "https://bedrock-runtime.us-east-1.amazonaws.com/model/amazon.nova-pro-v1:0/converse", messages=messages
    )


@pytest.mark.parametrize(
    ("wire", "send"),
    [
        ("anthropic", anthropic),
        ("openai-chat", lambda *texts: chat(blocks(*texts))),
        ("openai-chat", lambda *texts: chat(json.dumps(blocks(*texts)))),
        ("openai-responses", responses),
        ("gemini", lambda *texts: gemini({"output": texts})),
        ("gemini", lambda *texts: gemini({"content": blocks(*texts)})),
        ("bedrock-converse", bedrock),
    ],
)
def test_a_dropped_block_is_said_once_on_each_wire(titles, wire, send):
    assert titles(send(ONE, TWO), send(ONE), wire) == {"worse": [f"screenshot on {wire}: {LOSS}"]}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (anthropic(ONE, TWO), anthropic(TWO)),
        (anthropic(ONE, TWO), exchanges(runs.run(ONE))),
        (anthropic(ONE, TWO, THREE), anthropic(f"{ONE}\n{THREE}")),
        (anthropic(ONE, TWO), anthropic("The checkout page has loaded in 31 ms.")),
        (anthropic(ONE, runs.IMAGE, TWO), anthropic(ONE, runs.IMAGE)),
        (anthropic("Row 1", "Row 10"), anthropic("Row 10")),
        (anthropic("Row 1", "Row 10"), anthropic("Row 1")),
        (chat(blocks(ONE, TWO)), chat(blocks(ONE, ""))),
        (gemini({"output": [ONE, TWO]}), gemini({"output": ONE})),
    ],
)
def test_other_ways_to_drop_a_block(titles, before, after):
    assert [title.partition(": ")[2] for title in titles(before, after)["worse"]] == [LOSS]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        *((anthropic(ONE, TWO), anthropic(glue.join([ONE, TWO]))) for glue in ("", " ", "\n\n", "\n---\n")),
        (anthropic("The total is now 1", "2"), anthropic("The total is now 12")),
        (anthropic("foo", "bar"), anthropic("foobar")),
        (anthropic(ONE, TWO), anthropic(json.dumps(blocks(ONE, TWO)))),
        (anthropic(ONE, TWO), anthropic(repr([ONE, TWO]))),
        (anthropic(ONE, TWO), anthropic(TWO, ONE)),
        (anthropic(ONE, TWO), anthropic(ONE, "Nothing to buy.")),
        (anthropic(ONE, TWO), anthropic(f"{ONE} No items.")),
        (anthropic(ONE, TWO), anthropic("Checkout page loaded in 12 ms, cart empty.")),
        (anthropic(ONE, TWO), anthropic("All is well.")),
        (anthropic(ONE, TWO), anthropic(ONE, beside=blocks(TWO))),
        (anthropic(ONE, ONE), anthropic(ONE)),
        (anthropic(ONE, "---"), anthropic(ONE)),
        (anthropic(f"{ONE}\n{TWO}"), anthropic(ONE)),
        (anthropic(ONE), anthropic(ONE, TWO)),
        (anthropic(ONE, "[omitted]"), anthropic(ONE, runs.IMAGE)),
        (anthropic(ONE, runs.ENCODED), anthropic(ONE, runs.IMAGE)),
        (anthropic(ONE, "See below.", beside=[runs.IMAGE]), anthropic(ONE, runs.IMAGE)),
        (anthropic("Error:", TWO), anthropic(TWO, is_error=True)),
        (gemini({"files": ["a", "b"]}), gemini({"files": ["a"]})),
        (chat('{"content": ["text", "b"]}'), chat('{"content": ["text"]}')),
    ],
)
def test_no_false_alarm(titles, before, after):
    assert "worse" not in titles(before, after)


def listing(*turns):
    """Each call is its argument and the lines that it gets, a block each."""

    def split(results):
        return [{**one, "content": blocks(*one["content"][0]["text"].split("\n"))} for one in results]

    return talk(*([(page, "\n".join(lines), None) for page, *lines in turn] for turn in turns), arrange=split)


def test_a_parallel_call_is_held_to_its_own_blocks(titles):
    long, short = ("a", ONE, TWO), ("b", ONE)
    assert "worse" not in titles(listing([long, short]), listing([short, long]))
    assert titles(listing([long, short]), listing([short, long[:2]]), "anthropic")["worse"] == [
        f"shot on anthropic: {LOSS}"
    ]


@pytest.mark.parametrize("last", [b'"shot"', b'"finish"'])
def test_a_run_that_ends_on_a_call_keeps_each_result_with_its_own(titles, last):
    def run(*lines):
        first, (request, response), _ = listing([("a", *lines)], [("b", "")])
        return [first, (request, Response(200, {}, response.body.replace(b'"shot"', last)))]

    assert titles(run(ONE, TWO), run(ONE), "anthropic") == {"worse": [f"shot on anthropic: {LOSS}"]}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (listing([("a", ONE, TWO)]), listing([("b", ONE)])),
        (listing([("a", ONE, TWO)], [("a", ONE)]), listing([("a", ONE)])),
        (listing([("a", ONE, TWO)]), listing([("a", ONE)], [("a", ONE, TWO)])),
    ],
)
def test_a_model_that_asks_otherwise_may_get_less(repo, before, after):
    record(repo, "a.json", before)
    record(repo, "b.json", after)
    assert repo.diff("a.json", "b.json").status == 0


@pytest.mark.parametrize("format", ["text", "markdown", "html"])
def test_the_review_names_both_causes(repo, format):
    record(repo, "a.json", anthropic(ONE, TWO))
    record(repo, "b.json", anthropic(ONE))
    assert TWO_CAUSES in repo.diff("a.json", "b.json", "--format", format).out.lower()


def test_a_block_that_the_project_ignores_may_go(repo, titles):
    repo.write("pytest.ini", "[pytest]\nwiretest_ignore = Warning: .*")
    assert "worse" not in titles(anthropic(ONE, TWO), anthropic(ONE))


@given(VALUES, VALUES, st.lists(st.text(), max_size=4), st.sampled_from(["", " ", "\n"]))
def test_any_value_is_read_and_joining_never_loses(one, other, texts, glue):
    def sent(*parts):
        return SentText.of(ToolResult("", "", content=list(parts)), [])

    before = sent(Data("", one), Text("", json.dumps(other)))
    assert set(dropped_blocks(before, sent(Data("", other)), str)) <= set(range(len(before.blocks)))
    assert dropped_blocks(sent(*(Text("", text) for text in texts)), sent(Text("", glue.join(texts))), str) == []


AGENT = """
    import anthropic

    def screenshot():
        return ["Page loaded."] if FAULT == "less" else ["Page loaded.", "The cart is empty."]

    def ask(tool=screenshot):
        with anthropic.Anthropic(api_key="dummy", base_url=URL, max_retries=0) as client:
            converse(client, tool)

    def converse(client, tool):
        tools = [{{"name": "screenshot", "input_schema": {{"type": "object"}}}}]
        fixed = {{"model": "claude-sonnet-4-6", "max_tokens": 9, "tools": tools}}
        messages = [{{"role": "user", "content": "Go."}}]
        call = client.messages.create(messages=messages, **fixed).content[-1].to_dict()
        texts = tool()
        texts = {{"drop": texts[:1], "join": ["\\n".join(texts)]}}.get(FAULT, texts)
        content = [{{"type": "text", "text": text}} for text in texts]
        result = {{"type": "tool_result", "tool_use_id": call["id"], "content": content}}
        messages += [{{"role": "assistant", "content": [call]}}, {{"role": "user", "content": [result]}}]
        client.messages.create(messages=messages, **fixed)

    def test_shot({fixture}):
        {body}
"""
SCRIPTED = 'wiretest.script(SHOT, "Done."); ask(); wiretest.assert_snapshot()'
WATCHED = 'import vcr\n        with vcr.use_cassette("old.yaml", record_mode="none"): ask()'
SPIED = "ask(wiretest.spy(screenshot))"
each_stored_form = pytest.mark.parametrize(
    ("body", "first", "again"),
    [
        (SCRIPTED, ["--snapshot-update"], ["--snapshot-update"]),
        ("ask()", ["--wiretest=record"], ["--snapshot-update"]),
        ("ask()", ["--wiretest=record"], ["-o", "wiretest_drift=report"]),
        ("ask()", ["--wiretest=record"], ["--wiretest=rerecord"]),
    ],
    ids=["snapshot", "cassette", "replay", "rerecord"],
)


@each_stored_form
def test_pytest_agrees_with_the_review(project, body, first, again):
    project.write(AGENT.format(fixture="wiretest", body=body))
    with stand_in(Call("screenshot")) as server:
        project.run(*first, url=server.url).assert_outcomes(passed=1)
        dropped = project.run(*again, url=server.url, fault="drop")
        assert dropped.ret == 1
        dropped.stdout.fnmatch_lines([f"*a loss against*{LOSS}", "*was*<text block 2 of 2>"])
        dropped.stdout.fnmatch_lines([f"*note*{TWO_CAUSES}", "*help*`spy` on it*--wiretest-accept-loss"])
        project.run(*again, url=server.url, fault="join").assert_outcomes(passed=1)


@each_stored_form
def test_a_spy_tells_a_tool_that_returns_less_from_a_client_that_drops(project, body, first, again):
    project.write(AGENT.format(fixture="wiretest", body=body.replace("ask()", SPIED)))
    with stand_in(Call("screenshot")) as server:
        project.run(*first, url=server.url).assert_outcomes(passed=1)
        project.run(*again, url=server.url, fault="drop").stdout.fnmatch_lines([f"*a loss against*{LOSS}"])
        project.run(*again, url=server.url, fault="less").assert_outcomes(passed=1)


@pytest.mark.parametrize(("fixture", "call", "harmless"), [("", "ask()", "join"), ("wiretest", SPIED, "less")])
def test_watching_agrees_with_the_review(project, fixture, call, harmless):
    project.write(AGENT.format(fixture=fixture, body=WATCHED.replace("ask()", call)))
    with stand_in() as server:
        stored = runs.run(blocks("Page loaded.", "The cart is empty."), url=f"{server.url}/v1/messages")
        (project.path / "old.yaml").write_bytes(layouts.vcrpy(stored[:2]))
        dropped = project.run("--wiretest=watch", url=server.url, fault="drop")
        assert dropped.ret == 1
        dropped.stdout.fnmatch_lines([f"*a loss against*{LOSS}"])
        project.run("--wiretest=watch", url=server.url, fault=harmless).assert_outcomes(passed=1)
