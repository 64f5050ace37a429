"""What counts as drift, what its cause is, and which `ignore` line ends it."""

import json
import re

import openai
import pytest

from tests.support.chat import ask, body, echo
from tests.support.loopback import NOWHERE
from tests.support.recorded import calls_of
from tests.support.sdks import anthropic
from tests.support.server import Server, stand_in
from wiretest import Call, Session
from wiretest.conversation.http import Request, Response
from wiretest.conversation.volatile import Volatile
from wiretest.reports.stale import drift_lines
from wiretest.secrets.scrubbing import Scrubber
from wiretest.session.drift import Drift, drifts_of
from wiretest.settings.options import Options
from wiretest.wires.base import json_response
from wiretest.wires.reader import Reader

CHAT, RESPONSES, MESSAGES = "/v1/chat/completions", "/v1/responses", "/v1/messages"
GEMINI, BEDROCK, OLLAMA = "/v1beta/models/gemini-3-pro:generateContent", "/model/nova/converse", "/api/chat"
TOOL = {"type": "function", "function": {"name": "look"}}


def user(content, **more):
    return {"messages": [{"role": "user", "content": content, **more}]}


def block(text, kind="text", **more):
    return [{"type": kind, "text": text, **more}]


def result(**fields):
    return user([{"type": "tool_result", "tool_use_id": "a", **fields}])


def parts(*items, **more):
    return {"contents": [{"role": "user", "parts": list(items)}], **more}


def drifts(path, before, after, ignore=()):
    def exchange(fields):
        fixed = {"model": "m", "max_tokens": 9} | ({"input": "Hi."} if path == RESPONSES else user("Hi."))
        fixed = parts({"text": "Hi."}) if path == GEMINI else fixed
        return Reader().add(Request("POST", NOWHERE + path, {}, json.dumps(fixed | fields).encode()))

    volatile = Volatile(Options().extended({"ignore": ignore}).ignore)
    return drifts_of([(exchange(before), exchange(after))], "old.yaml", volatile, Scrubber())


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        (CHAT, {}, {"n": 1, "stream": False, "stop": None}),
        (CHAT, user("Hi."), user(block("Hi."), name=None)),
        (CHAT, {"tools": [TOOL]}, {"tools": [TOOL], "tool_choice": "auto"}),
        (RESPONSES, {}, {"input": [{"type": "message", "role": "user", "content": block("Hi.", "input_text")}]}),
        (RESPONSES, {}, {"include": [], "text": {"format": {"type": "text"}}, "store": True}),
        (MESSAGES, {"system": "Be brief."}, {"system": block("Be brief.", cache_control=None)}),
        (MESSAGES, result(content="Seen."), result(content=block("Seen."), is_error=False)),
        (f"{MESSAGES}/count_tokens?beta=true", user("Hi."), user(block("Hi."))),
        (GEMINI, {}, {"generationConfig": {"candidateCount": 1}, "safetySettings": []}),
        (
            GEMINI,
            parts({"inlineData": {"mimeType": "image/png", "data": "a+b/"}}),
            parts({"inline_data": {"mime_type": "image/png", "data": "a-b_"}}),
        ),
        (BEDROCK, {}, {"system": [], "inferenceConfig": {}}),
        (OLLAMA, {}, {"stream": True, "tools": []}),
    ],
)
def test_what_no_provider_can_tell_is_no_drift(path, before, after):
    assert drifts(path, before, after) == drifts(path, after, before) == []


@pytest.mark.parametrize(
    ("path", "before", "after", "cause"),
    [
        (CHAT, {"n": 1}, {"n": 2}, "n"),
        (CHAT, {}, {"n": True}, "n"),
        (CHAT, {}, {"tools": []}, "tools"),
        (CHAT, {}, {"tool_choice": "auto"}, "tool_choice"),
        (CHAT, user(None), user(""), "messages[*].content"),
        (CHAT, user("Hi."), user(block("Hi.") * 2), "messages[*].content"),
        (CHAT, {"stop": ["a"]}, {"stop": ["a", None]}, "stop[*]"),
        (MESSAGES, result(), result(is_error=True), "messages[*].content[*].is_error"),
        (MESSAGES, result(content=""), result(content=block("")), "messages[*].content[*].content"),
        (MESSAGES, {"system": "A."}, {"system": block("A.", cache_control={"type": "ephemeral"})}, "system"),
        (
            MESSAGES,
            {"tools": [{"input_schema": {"properties": {"city": {}}}}]},
            {"tools": [{"input_schema": {"properties": {"city": {"default": None}}}}]},
            "tools[*].input_schema.properties.*.default",
        ),
        (
            GEMINI,
            parts({"functionResponse": {"response": {}}}),
            parts({"functionResponse": {"response": {"next_page": None}}}),
            "contents[*].parts[*].functionResponse.response.next_page",
        ),
        (OLLAMA, {}, {"stream": False}, "stream"),
        ("/v1/orders", {}, {"note": None}, "note"),
    ],
)
def test_what_a_provider_can_tell_is_drift(path, before, after, cause):
    assert [drift.cause for drift in drifts(path, before, after)] == [cause]


def test_an_sdk_may_state_defaults_that_the_recording_left_out(tmp_path):
    with Server(echo) as server, Session(path := tmp_path / "c.json", "record"):
        for text in ("one", "two"):
            ask(server.url, text)
    before = path.read_bytes()
    with Session(path, drift="accept"), openai.OpenAI(base_url=f"{NOWHERE}/v1", api_key="dummy") as client:
        for text in ("two", "one"):
            reply = client.chat.completions.create(**body(block(text)), n=1, stream=False, stop=None)
            assert reply.choices[0].message.content == text
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Today is 2026-03-04.", "Today is 2027-01-02."),
        ("Today is 2026-03-04 (Wednesday).", "Today is 2027-01-02 (Saturday)."),
        ("At 2026-03-04T10:15:00.123+00:00", "At 2027-01-02T11:30:09.5Z"),
        ("It is Wednesday, March 4, 2026, 9:15 AM", "It is Saturday, January 2, 2027, 11:30 PM"),
        ("Run 0b8f6c1e-52a4-4d0e-9c57-1f2a3b4c5d6e", "Run 7d1e9a02-bb3c-4f6a-8e21-aa90cc17e345"),
        ("See /tmp/pytest-of-ann/pytest-3/test_a0/x.png", "See /tmp/pytest-of-ci/pytest-41/popen-gw1/test_a0/x.png"),
        ("See /var/folders/k2/T/tmpab12cd34/x.png", "See /tmp/tmpzz99_y88/x.png"),
        ("Job job_9fK2xQ7bLm at 1772618100", "Job job_Zt4w8RcA1e at 1798896600"),
        ("Process Group PGID: 4107", "Process Group PGID: 98"),
        ("Chunk ID: 123456 Wall time: 0.0312 seconds", "Chunk ID: 12fa5c Wall time: 1.2 seconds"),
        ("3 passed in 0.12s", "3 passed in 11.40s"),
        ("3fa94c1be07d is done", "b7102e9dc4a8 is done"),
    ],
)
def test_a_volatile_value_comes_with_a_line_that_ends_its_drift(before, after):
    for old, new in [
        (user(before), user(after)),
        (user(before), user(block(after))),
        ({"user": before}, {"user": after}),
    ]:
        [drift] = drifts(CHAT, old, new)
        assert drifts(CHAT, old, new, [drift.ignore]) == []
    # It must hide no more than the value.
    [drift] = drifts(CHAT, user(before), user(after))
    assert drifts(CHAT, user(before), user(f"No! {after}"), [drift.ignore])


def test_the_fields_that_name_a_run_are_no_drift():
    before = {"prompt_cache_key": "one", "client_metadata": {"turn": "a"}}
    assert drifts(CHAT, before, {"prompt_cache_key": "two", "session_id": "b"}) == []
    assert drifts(CHAT, {"metadata": {"session_id": "a"}}, {"metadata": {"session_id": "b"}})


def test_an_upload_from_a_temporary_file_may_have_another_name(tmp_path):
    def upload(url, name):
        with openai.OpenAI(base_url=f"{url}/v1", api_key="dummy") as client:
            return client.files.create(file=(name, b"{}"), purpose="batch").id

    with Server(lambda request: json_response({"id": "f1"})) as server, Session(path := tmp_path / "c.json", "record"):
        upload(server.url, "tmp49k3aqnk.jsonl")
    with Session(path):
        assert upload(NOWHERE, "tmpph4uks_c.jsonl") == "f1"
    with pytest.raises(AssertionError, match="drift"), Session(path):
        upload(NOWHERE, "tmpph4uks_c.csv")


def test_a_volatile_setting_is_ignored_by_its_path():
    before, after = (
        {"metadata": {"at": 1772618100, "run": "a1b2c3d4"}},
        {"metadata": {"at": 1798896600, "run": "9f8e7d6c"}},
    )
    assert [drift.ignore for drift in drifts(CHAT, before, after)] == ["metadata.at", "metadata.run"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"model": "gpt-4o-2024-05-13"}, {"model": "gpt-4o-2024-08-06"}),
        ({"max_tokens": 1024}, {"max_tokens": 4096}),
        (user("Open report2024"), user("Open report2025")),
        (user("Answer in 30 seconds"), user("Answer in 60 seconds")),
        (user("Call getUserName"), user("Call setItemCost")),
        (user("Sunny on 2026-03-04"), user("Rainy on 2027-01-02")),
    ],
)
def test_a_deliberate_change_comes_with_none(before, after):
    assert [drift.ignore for drift in drifts(CHAT, before, after)] == [""]


def test_an_id_from_a_stored_response_counts_and_a_left_out_body_does_not():
    def read(change):
        reader = Reader()
        calls = calls_of(anthropic)
        return [reader.add(Request("POST", url, {}, change(sent)), Response(200, {}, got)) for url, sent, got in calls]

    def causes(stored, sent):
        return {one.cause for one in drifts_of([*zip(stored, sent, strict=True)], "", Volatile(), Scrubber())}

    sent = read(lambda sent: sent.replace(b"toolu_", b"mine_"))
    assert causes(read(bytes), sent) == {"messages[*].content[*].id", "messages[*].content[*].tool_use_id"}
    assert causes(read(lambda sent: b""), sent) == set()


def test_hundreds_of_tests_take_few_lines():
    found = [(f"test_{n}", Drift(cause, f"{n}.yaml", "  at    x")) for n in range(500) for cause in (f"key{n}", "seed")]
    lines = list(drift_lines(found))
    assert lines[0] == "drift in `seed`: 500 tests, such as test_0"
    assert (len(lines) < 40, "500 stale cassettes:" in lines) == (True, True)


def test_the_summary_of_a_failed_run_names_each_cause_once_and_its_line_works(project):
    source = """
        from tests.support.chat import ask
        from tests.support.loopback import NOWHERE

        @pytest.mark.parametrize("turns", [1, 2, 3])
        def test_day(wiretest, turns):
            messages = [{"role": "user", "content": "Hi."}] * turns + [{"role": "user", "content": "It is DAY."}]
            ask(URL or NOWHERE, messages=messages)
    """
    project.write(source.replace("DAY", "2026-03-04"))
    with Server(echo) as server:
        project.run("--wiretest=record", url=server.url).assert_outcomes(passed=3)
    project.write(source.replace("DAY", "2027-01-02") + "\n")
    failed = project.run()
    failed.assert_outcomes(failed=3)
    failures, _, summary = failed.stdout.str().partition("- wiretest -")
    assert "drift in `messages[*].content`: 3 tests" in summary
    assert "3 stale cassettes:\n  cassettes/test_agent/test_day[1].json" in summary
    line = re.search("wiretest_ignore = .*", summary)[0]
    assert line in failures
    project.configure(line)
    project.run().assert_outcomes(passed=3)


def test_long_lists_of_drift_are_whole_only_on_request():
    found = [(f"test_{number}", Drift(f"field_{number}", f"{number}.yaml", "")) for number in range(30)]
    short, whole = ("\n".join(drift_lines(found, in_full=in_full)) for in_full in (False, True))
    assert "12 rarer causes, which -v names" in short
    assert "25 more, which -v names" in short
    assert all(f"`{drift.cause}`" in whole and f"  {drift.file}" in whole for _, drift in found)


def test_a_loss_is_named_before_its_drift_and_a_session_is_told_its_own_options(tmp_path):
    with stand_in(Call("screenshot")) as server, Session(tmp_path / "c.json", "record"):
        anthropic.run(url=server.url)
    with pytest.raises(AssertionError) as raised, Session(tmp_path / "c.json"):
        anthropic.run(fault="drop-image")
    first, *_, last = str(raised.value).split("\n\n")
    assert "a loss against" in first
    assert 'accept it with Session(..., drift="accept")' in last
