import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from tests.cli.conftest import command, save  # noqa: F401 - fixtures
from tests.scenarios.conform import small_agent

pytest.importorskip("mcp")

AGENT = [sys.executable, "-S", small_agent.__file__]
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux hands orphans over")


@pytest.fixture
def conform(command):  # noqa: F811
    def conform(options="", *faults, agent=AGENT):
        return command("conform", *options.split(), "--", *agent, *faults)

    return conform


def cells(ran):
    return {cell["scenario"]: cell for cell in json.loads(ran.out)["cells"]}


def losses(ran):
    return {name: [loss["loss"] for loss in cell["losses"]] for name, cell in cells(ran).items() if cell["losses"]}


def still_running(folder):
    return [pid for pid in map(int, Path(folder, "pids").read_text().split()) if psutil.pid_exists(pid)]


def test_a_sound_agent_passes_all_that_a_command_can_run(conform):
    ran = conform("--format json")
    by_status = {name: cell["status"] for name, cell in cells(ran).items() if cell["status"] != "passed"}
    assert by_status == dict.fromkeys(["two-rounds", "text-only-model", "switch-to-vision"], "skipped")
    assert (ran.status, ran.err, len(cells(ran))) == (0, "", 14)
    assert "second turn" in cells(ran)["two-rounds"]["skip_reason"]
    assert {"tool": "mcp__shop__print_page", "item": "document", "outcome": "intact"} in cells(ran)["pdf"]["verdicts"]


def test_a_loss_is_shown_with_the_wire_and_its_entry_makes_it_known(conform, tmp_path):
    ran = conform("-k ^text$,image-only,parallel-images", "drops-images")
    assert ran.status == 1
    assert "  image-only       IMAGE LOST\n" in ran.out
    assert 'sent  {"type": "tool_result"' in ran.out
    (tmp_path / "known.yaml").write_text(ran.out.partition("--known:\n")[2])
    again = conform("-k ^text$,image-only,parallel-images --known known.yaml", "drops-images")
    assert (again.status, again.out.count("IMAGE LOST (known)")) == (0, 2)
    fixed = conform("-k image-only --known known.yaml")
    assert fixed.status == 1
    assert "`image lost` is marked as a known loss, but did not happen" in fixed.out


@pytest.mark.parametrize(("stream", "status"), [("false", 0), ("true", 1)])
def test_a_known_loss_goes_by_whether_the_agent_streamed(conform, tmp_path, stream, status):
    (tmp_path / "known.yaml").write_text(f"- {{loss: image lost, stream: {stream}}}")
    assert conform("-k image-only --known known.yaml", "drops-images").status == status


@pytest.mark.parametrize(
    ("scenario", "faults", "expected"),
    [
        ("pdf", ["pdf-crashes"], ["crash exit"]),
        ("pdf", ["forgets"], ["result lost"]),
        ("image-only", ["drops-images", "fails-last"], ["crash exit", "image lost"]),
        ("cut-max-tokens", ["runs-cut-calls"], ["cut call ran"]),
    ],
)
def test_each_fault_has_its_name(conform, scenario, faults, expected):
    ran = conform(f"--format json -k {scenario}", *faults)
    assert (ran.status, losses(ran), cells(ran)[scenario]["problems"]) == (1, {scenario: expected}, [])


def test_a_crash_shows_the_output(conform):
    assert "| TypeError: no resources here" in conform("-k pdf", "pdf-crashes").out


def test_failing_after_a_cut_reply_is_sound(conform):
    ran = conform("-k cut-max-tokens")
    assert (ran.status, "not run" in ran.out) == (0, True)


@pytest.mark.parametrize(
    ("faults", "said", "advice"),
    [
        (["no-proxy"], "never reached the proxy with", "OPENAI_BASE_URL"),
        (["no-proxy", "no-mcp"], "never reached the proxy or the MCP server", "WIRETEST_URL"),
        (["no-mcp"], "never reached the MCP server", "WIRETEST_MCP_URL"),
        (["no-mcp", "old-transport"], "never reached the MCP server", "older SSE transport"),
        (["no-mcp", "hides"], "never reached the MCP server", "it offers `tool_search`"),
        (["unapproved"], "did not run the model's call", "Permission denied."),
    ],
)
def test_an_agent_that_is_set_up_wrongly_is_told_what_to_set(conform, faults, said, advice):
    ran = conform("--jobs 1", *faults)
    assert (ran.status, ran.out) == (2, "")
    assert said in ran.err
    assert advice in ran.err
    assert "more could not be judged" not in ran.err


@pytest.mark.parametrize(
    ("options", "faults", "reason"),
    [("-k pdf", ["hides"], "behind `tool_search`"), ("--set history", [], "second turn")],
)
def test_a_run_that_judged_nothing_is_no_pass(conform, options, faults, reason):
    ran = conform(f"--format json {options}", *faults)
    assert (ran.status, {cell["status"] for cell in cells(ran).values()}) == (2, {"skipped"})
    assert reason in ran.err


def test_placeholders_are_filled_once_and_other_braces_stay(conform, tmp_path):
    code = "import json, os, sys; json.dump([sys.argv[1:], dict(os.environ)], open('seen.json', 'w'))"
    conform("-k pdf", "-p={prompt}", '{"url": "{mcp_url}"}', "{other}", agent=[sys.executable, "-S", "-c", code])
    words, env = json.loads((tmp_path / "seen.json").read_text())
    assert words == [f"-p={env['WIRETEST_PROMPT']}", json.dumps({"url": env["WIRETEST_MCP_URL"]}), "{other}"]


def test_output_is_scrubbed_and_stays_text(conform, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", secret := "c0ffee-4471-not-for-logs-9921")
    code = r"import os; print('\x1b[31mred\x1b]0;title\x07 <script>```', os.environ['SHOP_API_KEY'])"
    reports = {
        form: conform(f"-k pdf --format {form}", secret, agent=[sys.executable, "-S", "-c", code])
        for form in ("text", "json", "markdown", "html")
    }
    for ran in reports.values():
        assert "| red" in ran.err
        assert [text for text in (secret, "\x1b", "\x07") if text in ran.out + ran.err] == []
    assert "&lt;script&gt;" in reports["html"].out
    assert "\n````text\n" in reports["markdown"].out


def test_a_saved_run_shows_what_was_offered(conform, command, tmp_path):  # noqa: F811
    conform("-k pdf --save runs", "hides")
    assert "tool_search" in command("show", "runs/pdf.json").out
    assert conform("-k pdf --save runs").status == 0
    assert "The invoice has one sheet." in command("show", "runs/pdf.json").out
    (tmp_path / "runs/pdf.json").write_text("My notes.")
    assert conform("-k pdf --save runs").status == 2
    assert (tmp_path / "runs/pdf.json").read_text() == "My notes."


def test_a_missing_program(conform):
    ran = conform(agent=["no-such-agent-anywhere"])
    assert ran == (2, "", "wiretest: cannot run `no-such-agent-anywhere`: no such program; install it, or check PATH\n")


def test_the_missing_extra_is_named(conform, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    for name in ("agent", "tools"):
        monkeypatch.delitem(sys.modules, f"wiretest.scenarios.conform.{name}", raising=False)
    ran = conform()
    assert (ran.status, "[mcp]" in ran.err) == (2, True)


@on_linux
def test_a_hanging_agent_is_stopped_and_the_rest_are_judged(conform, tmp_path):
    ran = conform("--format json --jobs 1 --timeout 4 -k ^text$,pdf,^failure$", "hangs-on-pdf")
    assert [cell["status"] for cell in cells(ran).values()] == ["passed", "error", "passed"]
    assert (ran.status, "did not end within 4 s" in ran.err) == (2, True)
    assert still_running(tmp_path) == []


@on_linux
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_leaves_nothing_running(tmp_path, name):
    words = [sys.executable, "-m", "wiretest", "conform", "--jobs", "1", "--", *AGENT, "hangs-first"]
    with subprocess.Popen(words, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as running:
        while running.poll() is None and not (tmp_path / "pids").exists():
            time.sleep(0.05)
        running.send_signal(getattr(signal, name))
        err = running.communicate(timeout=30)[1]
    assert (running.returncode, err.count("\n"), "interrupted" in err) == (130, 1, True)
    assert still_running(tmp_path) == []


def test_a_terminal_gets_a_progress_bar(conform, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    assert "1/1" in conform("-k pdf").err


def test_the_page_is_written_to_a_file(conform, tmp_path):
    assert conform("-k image-only --format html -o out/matrix.html", "drops-images")[:2] == (1, "")
    assert '<span class="badge worse">IMAGE LOST</span>' in (tmp_path / "out/matrix.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("-k nothing-like-it", "no scenario's name matches"),
        ("-k (", "no scenario's name matches"),
        ("--set results -k cut-end", "no scenario's name matches"),
        ("--allow no-rule", "no-rule"),
        ("--known missing.yaml", "missing.yaml"),
        ("--timeout nan", "above 0"),
        ("--jobs 0", "from 1 up"),
        ("--route chat=m", "add --gateway"),
        ("--gateway http://127.0.0.1:1 --route chat", "WIRE=MODEL"),
    ],
)
def test_bad_options_are_refused_before_anything_runs(conform, options, said):
    ran = conform(options, agent=["no-such-agent-anywhere"])
    assert (ran.status, said in ran.err) == (2, True)


def test_from_pytest(project):
    project.write(
        f"""
        AGENT = {AGENT!r}

        @pytest.mark.wiretest_known_loss("image lost")
        @pytest.mark.parametrize("fault", ["drops-images", "pdf-crashes", "hides", "no-mcp"])
        def test_agent(wiretest_conform, fault):
            wiretest_conform([*AGENT, fault])

        def test_idle(wiretest_conform):
            pass
        """
    )
    chosen = ["pdf-drops-images", "image-only-drops-images", "two-rounds-hides", "pdf-hides"]
    chosen += ["pdf-pdf-crashes", "pdf-no-mcp"]
    ids = [f"test_agent.py::test_agent[{one}]" for one in chosen]
    result = project.run(*ids, "test_agent.py::test_idle[pdf]", "--wiretest-matrix-html=matrix.html")
    result.assert_outcomes(passed=1, xfailed=1, skipped=2, failed=3)
    result.stdout.fnmatch_lines(["*| TypeError: no resources here", "*never reached the MCP server*", "no agent ran*"])
    assert "unused script step" not in result.stdout.str().partition("test_idle")[0]
    assert "plain:" not in result.stdout.str()
    assert "IMAGE LOST (known)" in (project.path / "matrix.html").read_text("utf-8")
