import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.cli.runs import BAD, ENCODED, GOOD, IMAGE, run
from tests.support import layouts
from tests.support.pictures import PNG
from wiretest.cli import walk
from wiretest.rules import RULES


def test_a_clean_recording_passes(command, save):
    save("good.yaml", GOOD)
    assert command("check", ".") == (0, "Checked 3 model requests in 1 recording: 0 errors, 0 warnings.\n", "")


def test_a_fault_is_printed_once_at_its_line(command, save):
    save("a/bad.yaml", BAD)
    ran = command("check", "a", "a/bad.yaml", ".")
    line = [number for number, text in enumerate(BAD.decode().splitlines(), 1) if text == "- request:"][1]
    assert ran.status == 1
    assert ran.out.startswith(f"a/bad.yaml:{line}: error[image-as-text] screenshot (anthropic, request 2): ")
    assert "  at    messages[2].content[0].content\n" in ran.out
    assert ran.out.endswith("in 1 recording: 1 error, 0 warnings.\n")
    assert ENCODED[:40] not in ran.out


@pytest.mark.parametrize("layout", layouts.LAYOUTS)
def test_the_fault_is_found_in_each_layout(command, save, layout):
    save("recording", layout(run(json.dumps([IMAGE]))))
    assert "error[image-as-text]" in command("check", ".").out


def test_warnings_fail_only_when_strict(command, save):
    # An unknown host may be a gateway that repairs the fault, so it only warns.
    save("a.yaml", layouts.vcrpy(run("fine", isError=True, url="https://gateway.example.com/v1/messages")))
    ran = command("check", ".")
    assert (ran.status, "warning[" in ran.out) == (0, True)
    assert command("check", "--strict", ".").status == 1


@pytest.mark.parametrize("count", [0, 1, 2])
def test_json_output(command, save, count):
    for name, content in {"good.yaml": GOOD, "cut.yaml": BAD[:200], **{f"{n}.yaml": BAD for n in range(count)}}.items():
        save(name, content)
    report = json.loads(command("check", "--format", "json", ".").out)
    found = [(row["file"], row["rule"], row["severity"], row["effect"], row["exchange"]) for row in report["findings"]]
    assert found == [(f"{n}.yaml", "image-as-text", "error", "lost", 1) for n in range(count)]
    assert [row["file"] for row in report["unreadable"]] == ["cut.yaml"]
    assert (report["summary"]["recordings"], report["summary"]["errors"]) == (count + 1, count)


@pytest.mark.parametrize(
    "arguments", ["check", "check --format json", "check --format github", "show", "show --format html"]
)
def test_a_finding_shows_its_grade_and_source(command, save, arguments):
    save("bad.yaml", BAD)
    scope = RULES["image-as-text"].scopes[0]
    shown = command(*arguments.split(), "bad.yaml").out
    assert re.search(rf'grade(": ")? ?{scope.grade}.*{scope.source}', shown)


def test_github_annotations_are_one_escaped_line_each(command, save):
    save("a,100%.yaml", layouts.vcrpy(run("50%\n::error::forged " + ENCODED)))
    save("cut.yaml", BAD[:200])
    finding, unreadable, _ = command("check", "--format", "github", ".").out.splitlines()
    assert finding.startswith("::error file=a%2C100%25.yaml,line=")
    assert ",title=wiretest%3A image-as-text::screenshot" in finding
    assert "%0A  sent  '50%25\\n" in finding
    assert unreadable.startswith("::error file=cut.yaml,title=wiretest%3A unreadable file::its YAML is damaged")


def test_a_rule_is_allowed_by_flag(command, save):
    save("bad.yaml", BAD)
    ran = command("check", "--allow", "result-without-call,image-as-text", ".")
    assert (ran.status, ran.out) == (0, "Checked 3 model requests in 1 recording: 0 errors, 0 warnings, 1 allowed.\n")
    ran = command("check", "--allow", "image-as-txt", ".")
    assert (ran.status, "did you mean 'image-as-text'" in ran.err) == (2, True)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pyproject.toml", '[tool.pytest.ini_options]\nwiretest_allow = "result-without-call image-as-text"'),
        ("pyproject.toml", '[tool.pytest]\nwiretest_allow = ["image-as-text"]'),
        ("pytest.toml", '[pytest]\nwiretest_allow = ["image-as-text"]'),
        ("pytest.ini", "\ufeff[pytest]\r\nlog_format = %(message)s\r\nwiretest_allow =\r\n  image-as-text\r\n"),
        ("tox.ini", "[pytest]\nwiretest_allow = image-as-text"),
        ("setup.cfg", "[tool:pytest]\nwiretest_allow = image-as-text"),
    ],
)
def test_a_rule_is_allowed_in_the_settings_of_the_files_own_project(command, save, name, text):
    save("one/pyproject.toml", "[project]")
    save(f"one/{name}", text)
    save("one/tests/bad.yaml", BAD)
    save("two/bad.yaml", BAD)
    ran = command("check", ".")
    assert ran.out.startswith("two/bad.yaml")
    assert "1 error, 0 warnings, 1 allowed" in ran.out


def test_pytest_ini_wins_even_when_empty(command, save):
    save("pytest.ini", "")
    save("tox.ini", "[pytest]\nwiretest_allow = image-as-text")
    save("bad.yaml", BAD)
    assert command("check", ".").status == 1


@pytest.mark.parametrize("text", ["[pytest]\nwiretest_allow = no-such-rule", "KEY sk-hidden"])
def test_bad_settings_are_named(command, save, text):
    save("pytest.ini", text)
    save("good.yaml", GOOD)
    ran = command("check", ".")
    assert (ran.status, "pytest.ini" in ran.err, "sk-hidden" in ran.err) == (2, True, False)


def test_unreadable_files_are_named_while_the_rest_go_on(command, save):
    save("a/cut.yaml", BAD[:200])
    save("a/then-bad.yaml", BAD)
    ran = command("check", "missing.yaml", "a")
    assert ran.status == 2
    assert "missing.yaml: No such file" in ran.err
    assert "cut.yaml: its YAML is damaged at line" in ran.err
    assert ran.out.endswith("1 error, 0 warnings. 2 files could not be read.\n")


def test_a_request_that_the_recorder_garbled_is_named(command, save):
    first, (url, body, reply), _ = run("fine")
    save("a.yaml", layouts.vcrpy([first, (url, body[:50], reply), ("https://a.test/batch", b"{}\n{}", b"")]))
    assert command("check", ".").err == "wiretest: a.yaml: request 2 was not checked: its body is not valid JSON\n"


@pytest.mark.parametrize("body", [b"", b"<REDACTED>"])
@pytest.mark.parametrize(
    "path",
    [
        *("v1/messages", "v1/chat/completions", "v1/responses", "v1beta/interactions", "v2/chat", "api/chat"),
        *("v1beta/models/gemini-3-pro:generateContent", "model/amazon.nova-pro-v1:0/converse"),
    ],
)
def test_a_model_request_that_was_stored_without_its_body_is_named(command, save, path, body):
    others = [("https://a.test/v1/batches/b/cancel", body, b"{}"), (f"https://a.test/{path}", body, b"{}")]
    save("a.yaml", layouts.vcrpy([run("fine")[0], *others]))
    said = command("check", ".").err
    assert said == "wiretest: a.yaml: request 3 was not checked: the recorder left out its body\n"


def test_other_files_are_counted_and_tools_folders_are_not(command, save):
    for folder in (".git", "node_modules/x", "env/lib", "__artifacts__", "cassettes/_media"):
        save(f"{folder}/bad.yaml", BAD)
    for name, content in {"env/pyvenv.cfg": "", "README.md": "# Hello", "a.png": PNG, ".vcr/good.yaml": GOOD}.items():
        save(name, content)
    assert command("check", ".") == (
        0,
        "Checked 3 model requests in 1 recording: 0 errors, 0 warnings. 2 other files skipped.\n",
        "",
    )


@pytest.mark.parametrize("content", ["name: other", "interactions: []", layouts.vcrpy([("https://a.test/", b"", b"")])])
def test_checking_nothing_is_no_success(command, save, content):
    save("a.yaml", content)
    ran = command("check", "a.yaml")
    assert (ran.status, "nothing was checked" in ran.err) == (2, True)


def test_the_pre_commit_hook_passes_other_files_and_stops_a_fault(command, save):
    [hook] = yaml.safe_load((Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text())
    _, *entry = shlex.split(hook["entry"])
    save("compose.yaml", "services: {}")
    save("bad.yaml", BAD)
    ran = command(*entry, "compose.yaml")
    assert (ran.status, ran.err) == (0, "")
    assert command(*entry, "compose.yaml", "bad.yaml").status == 1


def test_a_long_run_shows_progress_on_a_terminal_only(command, save, monkeypatch):
    for number in range(3):
        save(f"{number}.yaml", BAD)
    monkeypatch.setattr(walk, "_PATIENCE_SECONDS", -1)
    monkeypatch.setenv("TERM", "xterm")
    plain = command("check", ".")
    assert plain.err == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    on_terminal = command("check", ".")
    assert "3/3" in on_terminal.err
    assert on_terminal.out == plain.out


@pytest.mark.skipif(os.name == "nt", reason="Windows allows neither")
def test_odd_files_neither_block_nor_drive_the_terminal(command, save):
    os.mkfifo("pipe.yaml")
    save("\x1b[2J.yaml", BAD)
    assert command("check", ".").out.startswith("\\x1b[2J.yaml:")


def test_checking_loads_no_heavy_library(tmp_path, save):
    save("a.har", layouts.har(run("fine")))
    code = "import sys, wiretest.cli; wiretest.cli.main(['check', '.']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True).stdout.split()
    assert "wiretest.cli.check" in loaded
    assert not {"pytest", "pydantic", "httpx", "vcr", "rich"} & set(loaded)
