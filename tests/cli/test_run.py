import json
import shutil
import sys
from pathlib import Path

import pytest

from tests.cli.conftest import Ran
from tests.proxy.conftest import _no_base_urls, _nothing_leaves  # noqa: F401 - fixtures
from tests.support import streaming_agent
from tests.support.pictures import PNG
from tests.support.server import stand_in
from wiretest import Call
from wiretest.cli import main

STEPS = [{"name": "screenshot", "arguments": {"page": "checkout"}}, "Done."]
PYTHON = ["--", sys.executable, "-S"]
AGENT = [*PYTHON, str(Path(__file__).with_name("agent.py")), "shot.png"]
SCRIPT = ["--script", "script.json"]
CASSETTE = ["--cassette", "cassettes/look/run.json"]
CHECK = ["--survived", "screenshot", "--text", "timed out", "--image", "shot.png", "--error"]


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    Path("shot.png").write_bytes(PNG)
    Path("script.json").write_text(json.dumps(STEPS))
    return lambda *arguments: Ran(main(["run", *arguments]), *capfd.readouterr())


@pytest.fixture
def upstream():
    with stand_in(Call("screenshot")) as server:
        yield ["--upstream", f"anthropic={server.url}"]


def test_a_clean_run_leaves_standard_output_to_the_command(run):
    status, out, err = run(*SCRIPT, *CHECK, *AGENT)
    assert (status, out.split()) == (0, ["Done."])
    assert "anthropic  2 requests | image: 1 moved | error flag: 1 set" in err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([*CHECK, *AGENT, "drop"], "was lost"),
        (["--survived", "screenshot", "--no-error", *AGENT], "error flag"),
        ([*CHECK, "--survived", "other", *AGENT], "no call has that name"),
        ([*AGENT, "as-text"], "image-as-text"),
        ([*AGENT, "crash"], "exited with status 3"),
        ([*PYTHON, "-c", "pass"], "sent no request to a model"),
        (["--cli", "some-model", *AGENT], "`some-model` was never called"),
        (["--snapshot", "look", *AGENT], "create it with --snapshot-update"),
    ],
)
def test_a_failure_exits_with_1(run, arguments, message):
    status, _, err = run(*SCRIPT, *arguments)
    assert status == 1
    assert message in err


def test_no_request_is_no_success_in_any_mode(run):
    assert run("--mode", "live", *PYTHON, "-c", "pass").status == 1
    assert run("--mode", "record", *CASSETTE, *PYTHON, "-c", "pass").status == 1


def test_an_unused_step_fails(run):
    Path("script.json").write_text(json.dumps([*STEPS, "More."]))
    assert "1 unused script step(s)" in run(*SCRIPT, *AGENT).err


def test_a_rule_is_waived_by_flag_or_by_the_project(run):
    assert run(*SCRIPT, "--allow", "image-as-text", *AGENT, "as-text").status == 0
    Path("pytest.ini").write_text("[pytest]\nwiretest_allow = image-as-text\n")
    assert run(*SCRIPT, *AGENT, "as-text").status == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (SCRIPT, "name the program after `--`"),
        ([*SCRIPT, "--", "no-such-program"], "cannot run `no-such-program`: no such program"),
        ([*SCRIPT, "--", "./shot.png"], "cannot run `./shot.png`: "),
        (AGENT, "nothing would answer"),
        (["--script", "shot.png", *AGENT], "shot.png: it is not UTF-8 text"),
        (["--script", "gone.json", *AGENT], "gone.json: cannot read the script"),
        ([*CASSETTE, *AGENT], "record it with --mode record"),
        (["--cassette", "script.json", *AGENT], "script.json"),
        ([*SCRIPT, *CASSETTE, *AGENT], "not both"),
        ([*SCRIPT, "--text", "x", *AGENT], "--text must come after --survived"),
        ([*SCRIPT, "--survived", "t", "--image", "gone.png", *AGENT], "cannot read the image gone.png"),
        ([*SCRIPT, "--upstream", "openai", *AGENT], "NAME=URL"),
        ([*SCRIPT, "--allow", "no-such-rule", *AGENT], "no-such-rule"),
    ],
)
def test_a_job_that_cannot_be_done_exits_with_2_before_the_command_runs(run, arguments, message):
    status, out, err = run(*arguments)
    assert (status, out) == (2, "")
    assert message in err


def test_only_a_passing_run_is_saved(run, upstream):
    record = ["--mode", "record", *CASSETTE, *upstream, *CHECK]
    assert [run(*record, *AGENT, fault).status for fault in ("drop", "crash")] == [1, 1]
    assert run("--snapshot", "missing", *record, *AGENT).status == 1
    assert not Path("cassettes").exists()
    assert "2 requests went to 127.0.0.1" in run(*record, *AGENT).err
    assert [path.read_bytes() for path in Path("cassettes/_media").glob("*.png")] == [PNG]
    assert run(*CASSETTE, *CHECK, *AGENT).status == 0


def test_drift_fails_until_it_is_ignored_or_accepted(run, upstream):
    run("--mode", "record", *CASSETTE, *upstream, *AGENT)
    status, _, err = run(*CASSETTE, *AGENT, "ask-again")
    assert status == 1
    assert "messages[0].content" in err
    assert run(*CASSETTE, "--ignore", "messages[0].content", *AGENT, "ask-again").status == 0
    assert run(*CASSETTE, "--snapshot-update", *AGENT, "ask-again").status == 0
    assert run(*CASSETTE, *AGENT, "ask-again").status == 0


def test_a_script_files_checks_apply_beside_a_cassette(run, upstream):
    Path("checks").mkdir()
    Path("checks/look.json").write_text(json.dumps({"expect": [{"tool": "screenshot", "image": "../shot.png"}]}))
    options = ["--script", "checks/look.json", "--mode", "rerecord", *CASSETTE, *upstream]
    assert run(*options, *AGENT).status == 0
    assert "was lost" in run(*options, *AGENT, "drop").err


def test_a_snapshot_is_written_by_a_passing_run_and_then_compared(run):
    snapshot, options = Path("__artifacts__/look.anthropic.json"), [*SCRIPT, "--snapshot", "look"]
    assert run(*options, "--snapshot-update", *CHECK, *AGENT, "drop").status == 1
    assert not snapshot.exists()
    assert run(*options, "--snapshot-update", *AGENT).status == 0
    snapshot.write_bytes(b"\xef\xbb\xbf" + snapshot.read_bytes().replace(b"\n", b"\r\n"))
    assert run(*options, *AGENT).status == 0
    status, _, err = run(*options, *AGENT, "drop")
    assert status == 1
    assert "screenshot: image moved → " in err


def test_the_fixture_reads_the_same_snapshot(pytester, run):
    assert run(*SCRIPT, "--snapshot", "look", "--snapshot-update", "--artifacts", "out", *AGENT).status == 0
    shutil.copytree("out", pytester.path / "__artifacts__")
    pytester.makepyfile(f"""
        import os, subprocess
        from wiretest import Call

        def test_look(wiretest):
            wiretest.script(Call("screenshot"), "Seen.")
            subprocess.run({AGENT[1:]}, env={{**os.environ, **wiretest.serve().env}}, cwd={str(Path.cwd())!r})
            wiretest.assert_snapshot("look")
    """)
    pytester.chdir()
    pytester.runpytest_subprocess().assert_outcomes(passed=1)


def test_a_scripted_run_is_shown_and_saved_with_its_tools_even_if_it_fails(run, capfd):
    Path("script.json").write_text(json.dumps([{"name": "guess"}]))
    for _ in range(2):
        status, _, err = run(*SCRIPT, "--show", "--save", "run.json", *AGENT)
        assert (status, "  tools     screenshot()\n  user      'Look.'" in err) == (1, True)
    assert main(["show", "run.json"]) == 0
    assert "tools     screenshot()" in capfd.readouterr().out
    assert json.loads(Path("run.json").read_text())["exchanges"][0]["seen_by_provider"] is False


def test_save_replaces_nothing_but_a_scripted_run(run, upstream):
    assert run(*CASSETTE, "--mode", "record", *upstream, *AGENT).status == 0
    for path in (CASSETTE[1], "script.json"):
        before = Path(path).read_bytes()
        status, _, err = run(*SCRIPT, "--save", path, *AGENT)
        assert (status, "is no scripted run" in err, Path(path).read_bytes()) == (2, True, before)


@pytest.mark.parametrize(("bug", "status"), [("", 0), ("needs-index", 1)])
def test_quirks_and_side_come_from_the_script_file(run, bug, status):
    script = {"steps": [[{"name": "f"}, {"name": "g", "arguments": {"a": 1}}], {"reply": "Done.", "delay": 0.001}]}
    Path("script.json").write_text(json.dumps(script | {"quirks": ["mistral"], "side": "Aside."}))
    ran = run(*SCRIPT, "--quirk", "split-bytes", *PYTHON, streaming_agent.__file__, bug)
    assert (ran.status, "`no-index`" in ran.err) == (status, bool(bug))
