"""The stand-in, as callers start it, under a script."""

import asyncio
import json
import os
import shutil
import socket
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path

import pytest

from tests.stand_in.bridges import LAYOUTS, LISTED, Done, start
from tests.support.pictures import PNG, picture
from wiretest import Call, ProviderError, Session, WiretestError
from wiretest.stand_in.launcher import launcher

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the callers here use a POSIX shell")
CLOCK = Call("clock")
TEXT = 'Caf\u00e9 "7"\n\U0001f6d2'


def last_line(stdout):
    return json.loads(stdout.splitlines()[-1])


FORMS = {
    "claude -p": str.strip,
    "claude --print --output-format text": str.strip,
    "claude -p --output-format json": lambda out: json.loads(out)["result"],
    "claude -p --output-format=json --verbose": lambda out: json.loads(out)[-1]["result"],
    "claude -p --output-format stream-json --verbose": lambda out: last_line(out)["result"],
    "codex exec --skip-git-repo-check": str.strip,
    "codex exec --json -": lambda out: json.loads(out.splitlines()[-2])["item"]["text"],
    "codex -m small exec --experimental-json": lambda out: json.loads(out.splitlines()[-2])["item"]["text"],
    "llm": str.strip,
}


@pytest.mark.parametrize("form", FORMS)
def test_each_output_form(form):
    with Session() as session:
        session.script(ProviderError(529, "Overloaded."), TEXT, CLOCK)
        session.cli(form.split()[0])
        failed = start(*form.split())
        assert FORMS[form](start(*form.split()).stdout) == TEXT
        assert json.loads(FORMS[form](start(*form.split(), prompt=LISTED).stdout))["tool_calls"][0]["name"] == "clock"
    assert failed.returncode == 1
    assert "Overloaded." in failed.stdout + failed.stderr
    assert [call.name for call in session.tool_calls] == ["clock"]
    assert [exchange.wire for exchange in session.exchanges] == ["text"] * 3


def test_codex_writes_its_reply_to_a_file(tmp_path):
    with Session() as session:
        session.script(TEXT)
        session.cli("codex")
        start("codex", "exec", "-o", "reply.txt", cwd=tmp_path)
    assert (tmp_path / "reply.txt").read_text(encoding="utf-8") == TEXT


@pytest.mark.parametrize("flag", ["--system-prompt", "--append-system-prompt", "--system-prompt-file"])
def test_tools_can_come_in_a_system_prompt(flag, tmp_path):
    (tmp_path / "system.txt").write_bytes(("\ufeff" + LISTED.replace("\n", "\r\n")).encode())
    with Session() as session:
        session.script(CLOCK)
        session.cli("claude")
        value = str(tmp_path / "system.txt") if flag.endswith("file") else LISTED.partition("\n")[2]
        assert "clock" in start("claude", "-p", flag, value).stdout


def test_a_probe_uses_no_step_and_is_no_call():
    with pytest.raises(AssertionError, match="`claude` was never called"), Session() as session:  # noqa: PT012
        session.script()
        session.cli("claude")
        assert "Claude Code" in start("claude", "--version").stdout


def test_a_miss_exits_at_once_and_fails_the_test_though_it_is_swallowed():
    with pytest.raises(AssertionError, match="must return a step"), Session() as session:  # noqa: PT012
        session.script(lambda exchange: None)
        session.cli("claude")
        missed = start("claude", "-p")
    assert (missed.returncode, missed.stdout) == (1, "")
    assert "must return a step" in missed.stderr


def test_callers_of_every_kind():
    async def with_asyncio():
        process = await asyncio.create_subprocess_exec("claude", "-p", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        return (await process.communicate(b"async"))[0].decode()

    with Session() as session:
        session.script(*"12345")
        stand_in = session.cli("claude")
        assert shutil.which("claude") == str(stand_in.path)
        assert start(stand_in.path, "-p", env={}).stdout == "1\n"
        assert start("claude", "-p", env=stand_in.env).stdout == "2\n"
        assert start("echo piped | claude -p 'and an argument' | { read x; echo [$x]; }", shell=True).stdout == "[3]\n"
        assert asyncio.run(with_asyncio()) == "4\n"
        assert start("claude -p closed <&-", shell=True).stdout == "5\n"
    assert session.exchanges[2].request.json == {"argv": ["-p", "and an argument"], "stdin": "piped\n"}


@pytest.mark.parametrize(
    ("arguments", "written"),
    [
        (["Hello."], b""),
        (["--input-format", "stream-json"], b'{"type":"user","message":{"role":"user","content":"Hello."}}\n'),
    ],
)
def test_stdin_can_be_left_open(arguments, written):
    with Session() as session:
        session.script("Hi.")
        session.cli("claude", stdin_wait=0.1)
        with subprocess.Popen(["claude", "-p", *arguments], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            os.write(process.stdin.fileno(), written)
            assert process.wait(20) == 0
            assert process.stdout.read() == b"Hi.\n"
    assert "Hello." in session.exchanges[0].prompt.messages[0].parts[0].text


def test_concurrent_calls_each_get_a_step():
    with Session() as session, ThreadPoolExecutor(16) as pool:
        session.script(*map(str, range(16)))
        session.cli("claude")
        replies = pool.map(lambda number: start("claude", "-p", prompt=f"{number} " * 50_000).stdout, range(16))
        assert sorted(map(int, replies)) == list(range(16))


def test_an_image_that_is_passed_by_flag_survives(tmp_path):
    (tmp_path / "shot.png").write_bytes(PNG)
    layout, done = LAYOUTS["tools last"], Done("call_0123456789", "clock", {}, "Tool execution failed: timed out")
    with Session() as session:
        session.script(CLOCK, "Done.")
        session.cli("codex")
        start("codex", "exec", prompt=layout.prompt([]))
        start("codex", "exec", "--image", tmp_path / "shot.png", prompt=layout.prompt([[done]]))
    session.assert_survived("clock", text="timed out", image=PNG, error=True)
    assert [verdict.outcome for verdict in session._log.verdicts] == ["kept", "intact", "moved", "no flag on this wire"]
    with pytest.raises(AssertionError, match="altered"):
        session.assert_survived("clock", image=picture(1))
    with pytest.raises(AssertionError, match="'The time' was lost"):
        session.assert_survived("clock", text="The time")


def test_closing_restores_path_and_leaves_nothing():
    before = os.environ["PATH"]
    with Session() as session:
        session.script("1", "2")
        with session.cli("claude") as first:
            second = session.cli("codex")
            start("claude", "-p")
        first.close()
        assert not first.path.exists()
        assert shutil.which("claude") is None
        start("codex", "exec")
    assert os.environ["PATH"] == before
    assert not second.path.parent.parent.exists()


def test_only_a_reader_of_the_private_folder_is_answered():
    with Session() as session:
        session.script("Hi.")
        root = session.cli("claude").path.parent.parent
        assert stat.S_IMODE(root.stat().st_mode) == 0o700
        port = int((root / "stand_in.py").read_text().splitlines()[-1].removeprefix("main(").partition(",")[0])
        with socket.create_connection(("127.0.0.1", port), timeout=20) as keyless:
            keyless.sendall(bytes(32))
            assert keyless.recv(1) == b""
        assert start("claude", "-p").stdout == "Hi.\n"


def test_the_windows_wrapper_quotes_its_paths():
    name, text = launcher("claude", Path("100% mine/stand_in.py"), windows=True)
    assert name == "claude.cmd"
    assert text.endswith('"100%% mine/stand_in.py" %*\r\n')


@pytest.mark.parametrize(
    ("program", "options", "message"),
    [("claude -p", {}, "no arguments"), ("", {}, "name or path"), ("claude", {"style": "xml"}, "no style 'xml'")],
)
def test_bad_options(program, options, message):
    with Session() as session, pytest.raises(WiretestError, match=message):
        session.cli(program, **options)


def test_concurrent_runs_from_one_prompt_pass():
    layout = LAYOUTS["named results"]
    with Session() as session, ThreadPoolExecutor() as pool:
        session.script(CLOCK, CLOCK, "Done.", "Done.")
        session.cli("llm")
        later = [layout.prompt([[Done("", "clock", {}, text)]]) for text in ("noon", "dusk")]
        for prompts in ([layout.prompt([])] * 2, later):
            list(pool.map(lambda prompt: start("llm", prompt=prompt), prompts))
    assert {call.result.text for call in session.tool_calls} == {"noon", "dusk"}
    assert session.findings == []


@pytest.mark.parametrize(
    ("steps", "allow", "fails"),
    [
        ([CLOCK, "Done."], [], True),
        ([CLOCK, CLOCK, "Done."], [], True),
        ([CLOCK, "Done."], ["call-not-in-prompt"], False),
        ([CLOCK, CLOCK, CLOCK], [], False),
        (["Done.", CLOCK], [], False),
    ],
)
def test_a_prompt_that_is_sent_again_is_judged_at_the_end(steps, allow, fails):
    outcome = pytest.raises(AssertionError, match=r"request 2.*call is missing") if fails else nullcontext()
    with outcome, Session(allow=allow) as session:
        session.script(*steps)
        session.cli("llm")
        for _ in steps:
            start("llm", prompt=LISTED)
