"""The fixture, `Session`, `run`, `check` and `diff` get the same traffic and settings, and must agree."""

import json
import sys
from pathlib import Path

import pytest

from tests.support.pictures import PNG
from tests.support.sdks.loop import data_url, encode
from tests.support.server import stand_in
from wiretest import Call, Session
from wiretest.cli import main
from wiretest.settings.project import forget_projects

AGENT = """
import json, os, urllib.request

def ask(messages):
    tools = [{"name": "look", "input_schema": {"type": "object"}}]
    body = json.dumps({"model": "claude-sonnet-4-6", "max_tokens": 9, "tools": tools, "messages": messages})
    url, headers = os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", {"content-type": "application/json"}
    with urllib.request.urlopen(urllib.request.Request(url, body.encode(), headers)) as answer:
        return json.load(answer)["content"]

messages = [{"role": "user", "content": "Look."}]
messages.append({"role": "assistant", "content": ask(messages)})
result = {"type": "tool_result", "tool_use_id": messages[1]["content"][0]["id"], **json.loads(os.environ["RESULT"])}
ask([*messages, {"role": "user", "content": [result]}])
"""
IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": encode(PNG)}}
PLAIN = {"content": "Fine."}
AS_TEXT = {"content": json.dumps(IMAGE)}
COPY = {"content": [{"type": "text", "text": json.dumps(IMAGE)}, IMAGE]}
PASSED, FAILED, REFUSED = "passed", "failed", "refused"
SECRET = "hunter2-prod-7741"


@pytest.fixture
def record(project, monkeypatch):
    """Records a result whatever the rules say, as an older version might have."""

    def record(path, result):
        monkeypatch.setenv("RESULT", json.dumps(result))
        with stand_in(Call("look")) as server, monkeypatch.context() as patch:
            patch.setenv("ANTHROPIC_BASE_URL", server.url)
            with Session(path, mode="record", allow=["image-as-text", "image-in-error-result"]):
                exec(AGENT, {})

    (project.path / "agent.py").write_text(AGENT)
    project.write("""
        @pytest.mark.wiretest(cassette="now/run")
        def test_look():
            import runpy
            runpy.run_path("agent.py")
    """)
    return record


@pytest.mark.parametrize(
    ("result", "settings", "expected"),
    [
        (PLAIN, "", PASSED),
        ({"content": f'<p>Fine.</p><img src="{data_url(PNG)}">'}, "", PASSED),
        (COPY, "", PASSED),
        (AS_TEXT, "", FAILED),
        (AS_TEXT, "wiretest_allow = text-dropped, image-as-text  # on purpose", PASSED),
        ({"content": [{"type": "text", "text": "No."}, IMAGE], "is_error": True}, "", FAILED),
        (PLAIN, "wiretest_drift = report  # two SDKs", PASSED),
        (PLAIN, "wiretest_drift = accept", REFUSED),
        (PLAIN, "wiretest_allow = image-as-txt", REFUSED),
        (PLAIN, "wiretest_max_age = soon", REFUSED),
        (PLAIN, "wiretest_secret = SHOP_PIN", REFUSED),
    ],
)
def test_same_verdict_whoever_asks(project, record, result, settings, expected):
    record("before/run.json", PLAIN)
    record("cassettes/now/run.json", result)
    project.pytester.makeini(f"[pytest]\n{settings}\n")
    commands = {
        "run": ["run", "--cassette", "cassettes/now/run.json", "--", sys.executable, "-S", "agent.py"],
        "check": ["check", "cassettes"],
        "diff": ["diff", "before/run.json", "cassettes/now/run.json"],
    }
    verdicts = {name: (PASSED, FAILED, REFUSED)[main(command)] for name, command in commands.items()}
    outcomes = project.run().parseoutcomes()
    verdicts["fixture"] = REFUSED if "errors" in outcomes else FAILED if "failed" in outcomes else PASSED
    try:
        with Session("cassettes/now/run.json"):
            exec(AGENT, {})
        verdicts["Session"] = PASSED
    except Exception as error:
        verdicts["Session"] = FAILED if isinstance(error, AssertionError) else REFUSED
    assert verdicts == dict.fromkeys(verdicts, expected)


@pytest.mark.parametrize(
    "command",
    [["show"], ["show", "--format", "html"], ["check"], ["check", "--format", "github"], ["diff", "before.json"]],
)
def test_no_command_shows_a_named_secret(project, record, capsys, command):
    record("before.json", PLAIN)
    record("now.json", {"content": f"{SECRET} {json.dumps(IMAGE)}"})
    main([*command, "now.json"])
    assert SECRET in capsys.readouterr().out
    project.configure(f"wiretest_secrets = value:{SECRET}")
    main([*command, "now.json"])
    assert SECRET not in capsys.readouterr().out


def test_a_session_removes_its_projects_secrets(project, record):
    project.configure(f"wiretest_secrets = value:{SECRET}")
    forget_projects()
    record("now.json", {"content": SECRET})
    assert "REDACTED" in (text := Path("now.json").read_text())
    assert SECRET not in text


def test_run_accepts_a_loss_only_by_name(record, monkeypatch):
    record("run.json", {"content": [IMAGE]})
    before = Path("run.json").read_bytes()
    monkeypatch.setenv("RESULT", json.dumps(PLAIN))
    run, agent = ["run", "--cassette", "run.json", "--snapshot-update"], ["--", sys.executable, "-S", "agent.py"]
    assert (main([*run, *agent]), Path("run.json").read_bytes()) == (1, before)
    assert (main([*run, "--accept-loss", *agent]), main([*run[:-1], *agent])) == (0, 0)
