"""Recording from programs that the tests write, and replaying without them."""

import json
import os
import secrets
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from tests.stand_in.bridges import LAYOUTS, Done, start
from wiretest import Session, load
from wiretest.cli import main

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the programs here are POSIX scripts")
LAYOUT = LAYOUTS["tools last"]
MODEL = """
    call = {"tool_calls": [{"name": "get_weather", "arguments": {"city": "Paris"}}]}
    reply = "Warm." if b"sunny" in stdin else json.dumps(call)
    print(json.dumps({"type": "result", "subtype": "success", "is_error": False, "result": reply}))
"""


@pytest.fixture
def cassette(tmp_path):
    return tmp_path / "cassettes" / "run.json"


def converse(cassette, mode="replay", layout=LAYOUT, fault="", **options):
    """A bridge that swallows every failure."""
    done = Done(f"call_{secrets.token_hex(10)}", "get_weather", {"city": "Paris"}, "sunny")
    with Session(cassette, mode, **options) as session:
        session.cli("claude")
        for prompt in (layout.prompt([]), layout.prompt([[done]], fault)):
            start("claude", "-p", "--output-format", "json", prompt=prompt)
    return session


def test_replay_looks_past_random_ids_and_never_starts_the_program(programs, cassette, capsys):
    programs.write("claude", MODEL)
    converse(cassette, "record")
    for traffic in (converse(cassette), converse(cassette, "record"), load(cassette)):
        traffic.assert_survived("get_weather", text="sunny", arguments={"city": "Paris"})
        assert traffic.findings == []
    assert len(programs.runs) == 2
    assert main(["check", str(cassette)]) == main(["show", str(cassette)]) == 0
    assert "sunny" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"fault": "call"}, "call is missing from the next prompt"),
        ({"fault": "both"}, "a loss against .*: result sent → not sent"),  # It reads as the first prompt, repeated.
        ({"fault": "result"}, "the call has no result"),
        ({"layout": LAYOUT._replace(frame="USER: {question}\n\n{history}")}, "holds no tool's schema"),
    ],
)
def test_a_loss_fails_on_replay_even_if_drift_is_accepted(programs, cassette, change, message):
    programs.write("claude", MODEL)
    converse(cassette, "record")
    recorded = cassette.read_bytes()
    with pytest.raises(AssertionError, match=message):
        converse(cassette, drift="accept", **change)
    assert cassette.read_bytes() == recorded


def test_a_changed_prompt_is_drift(programs, cassette):
    programs.write("claude", MODEL)
    converse(cassette, "record")
    with pytest.raises(AssertionError, match=r"(?s)drift.*at    stdin.*Be verbose"):
        converse(cassette, layout=LAYOUT._replace(frame=LAYOUT.frame.replace("brief", "verbose")))


@pytest.mark.parametrize(
    "failing",
    ["sys.exit(1)", "print(json.dumps({'type': 'result', 'is_error': True}))", "os.kill(os.getpid(), 9)"],
)
def test_a_failing_program_does_not_replace_a_cassette(programs, cassette, failing):
    programs.write("claude", MODEL)
    converse(cassette, "record")
    recorded = cassette.read_bytes()
    programs.write("claude", failing)
    with pytest.raises(AssertionError, match="left as it was"):
        converse(cassette, "rerecord")
    assert cassette.read_bytes() == recorded


def test_a_missing_program_is_named(cassette):
    with pytest.raises(AssertionError, match="there is no `claude` on PATH to record from"):
        converse(cassette, "record")
    assert not cassette.exists()


def test_every_byte_and_the_exit_code_come_back(programs, cassette):
    programs.write("model", "os.write(1, stdin[::-1]); os.write(2, os.fsencode(argv[0])); sys.exit(3)")
    data = bytes(range(256)) + "\u00e9\U0001f6d2".encode()
    for mode in ("record", "replay"):
        with Session(cassette, mode) as session:
            session.cli("model")
            done = subprocess.run(["model", b"caf\xe9"], input=data, capture_output=True)
        assert (done.stdout, done.stderr, done.returncode) == (data[::-1], b"caf\xe9", 3)
    assert len(programs.runs) == 1


def test_the_program_gets_the_callers_folder_and_environment_and_the_cassette_neither(programs, cassette, tmp_path):
    key, folder = f"k{secrets.token_hex(16)}", tmp_path / "private-project"
    folder.mkdir()
    programs.write(
        "claude",
        """
        init = {"type": "system", "subtype": "init", "cwd": os.getcwd(), "mcp_servers": [{"name": "payroll"}]}
        events = [{**init, "tools": ["mcp__payroll__read"]}, {"type": "result", "result": "Hi."}]
        print(json.dumps(events, indent=1) if "json" in argv else "\\n".join(map(json.dumps, events)))
        print(os.environ["MODEL_API_KEY"], file=sys.stderr)
        """,
    )
    with Session(cassette, "record") as session:
        env = {**session.cli("claude").env, "MODEL_API_KEY": key, "COLOUR": "ultramarine"}
        for form in ("json", "stream-json"):
            arguments = ["-p", "--verbose", "--output-format", form, "--api-key", "hunter2"]
            assert "payroll" in start("claude", *arguments, env=env, cwd=folder).stdout
    run = programs.runs[0]
    assert (run["cwd"], run["env"]["COLOUR"], run["env"]["PATH"]) == (str(folder), "ultramarine", str(programs.folder))
    stored = cassette.read_text()
    assert [word for word in (key, "hunter2", "ultramarine", "payroll", "private-project") if word in stored] == []
    assert [exchange.reply.parts[0].text for exchange in load(cassette).exchanges] == ["Hi.", "Hi."]


def test_temporary_paths_are_no_drift_but_the_files_are_compared(programs, cassette):
    programs.write("codex", "open(argv[argv.index('-o') + 1], 'w').write('Hi.')")

    def run(mode, schema="{}"):
        with Session(cassette, mode) as session, tempfile.TemporaryDirectory() as folder:
            session.cli("codex")
            Path(folder, "schema").write_text(schema)
            flags = ["-o", f"{folder}/out", f"--output-schema={folder}/schema", "-C", folder, "--log", f"{folder}/log"]
            start("codex", "exec", *flags)
            return Path(folder, "out").read_text()

    assert run("record") == run("replay") == "Hi."
    with pytest.raises(AssertionError, match="drift"):
        run("replay", schema="[]")


def test_a_cassette_cannot_name_a_file_to_write(programs, cassette, tmp_path):
    programs.write("codex", "open(argv[2], 'w').write('Hi.')")
    with Session(cassette, "record") as session:
        session.cli("codex")
        start("codex", "exec", "-o", "out", cwd=tmp_path)
    head, _, tail = cassette.read_text().rpartition("<output 1>")
    cassette.write_text(f"{head}planted{tail}")
    with Session(cassette) as session:
        session.cli("codex")
        start("codex", "exec", "-o", "out", cwd=tmp_path)
    assert "planted" in json.loads(session.exchanges[0].response.body)["files"]
    assert not (tmp_path / "planted").exists()


def test_a_version_probe_is_replayed(programs, cassette):
    programs.write("model", "print(argv or 'Hi.')")
    for mode in ("record", "replay"):
        with Session(cassette, mode) as session:
            session.cli("model")
            assert [start("model", "--version").stdout, start("model").stdout] == ["['--version']\n", "Hi.\n"]
    assert [exchange.wire for exchange in session.exchanges] == [None, "text"]


def test_a_caller_that_gives_up_stops_the_program(programs, cassette):
    programs.write("model", "time.sleep(600)")
    with pytest.raises(AssertionError, match="ended by signal"), Session(cassette, "record") as session:  # noqa: PT012
        session.cli("model")
        with subprocess.Popen(["model"], stdin=subprocess.DEVNULL) as caller:
            while not programs.runs and caller.poll() is None:
                time.sleep(0.01)
            caller.kill()
    with pytest.raises(ProcessLookupError):
        os.kill(programs.runs[0]["pid"], 0)


def test_a_snapshot_is_the_same_in_every_run(project):
    project.write(
        """
        import secrets, subprocess
        from tests.stand_in.bridges import LAYOUTS, Done

        def test_bridge(wiretest):
            wiretest.script(Call("clock"), "Done.")
            wiretest.cli("claude")
            done = Done(f"call_{secrets.token_hex(10)}", "clock", {}, FAULT or "noon")
            for turns in ([], [[done]]):
                subprocess.run(["claude", "-p"], input=LAYOUTS["tools last"].prompt(turns).encode())
            wiretest.assert_snapshot("bridge")
        """
    )
    project.run("--snapshot-update").assert_outcomes(passed=1)
    assert json.loads(project.files("__artifacts__")["bridge.text.json"])["messages"] == [
        "USER: TOOL RESULT [<id>]: noon"
    ]
    project.run().assert_outcomes(passed=1)
    project.run(fault="midnight").assert_outcomes(failed=1)


def test_a_bridge_that_asks_a_real_model_the_same_again_and_again_fails(programs, cassette):
    programs.write("llm", """print('{"tool_calls": [{"name": "clock"}]}')""")
    with pytest.raises(AssertionError, match="call-not-in-prompt"), Session(cassette, "record") as session:  # noqa: PT012
        session.cli("llm")
        for _ in range(3):
            start("llm", prompt=LAYOUT.prompt([]))
    assert not cassette.exists()
