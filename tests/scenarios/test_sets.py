"""The `streams` and `history` sets."""

import json

import pytest

STREAMS = """
from tests.support import streaming_agent

@pytest.mark.wiretest_scenarios("streams")
def test_agent(wiretest_scenario):
    scenario = wiretest_scenario
    call = lambda name, arguments: scenario.call(name, arguments).text
    streaming_agent.run([tool.name for tool in scenario.tools], call, scenario.prompt, FAULT)
"""
ON_ANTHROPIC = """
from tests.scenarios import adapter

@pytest.mark.wiretest_scenarios({sets})
{marker}
def test_agent(wiretest_scenario):
    adapter.run(wiretest_scenario, FAULT)
"""
CUTS = ("cut-connection", "cut-end", "cut-max-tokens", "cut-error")


def run(project, source, *arguments, fault=""):
    project.write(source)
    result = project.run("--wiretest-matrix-json=matrix.json", "--tb=short", *arguments, fault=fault)
    return result, json.loads((project.path / "matrix.json").read_text())["cells"]


def losses(cells):
    return {cell["scenario"]: {loss["loss"] for loss in cell["losses"]} for cell in cells if cell["status"] == "failed"}


@pytest.mark.parametrize(
    ("bug", "failing"),
    [
        ("", []),
        ("appends-to-last", ["interleaved"]),
        ("needs-index", ["no-index"]),
        ("trusts-finish", ["finish-stop"]),
        ("decodes-each-read", ["split-bytes"]),
        ("runs-cut-call", CUTS),
    ],
)
def test_each_stream_bug_fails_just_its_scenario(project, bug, failing):
    result, cells = run(project, STREAMS, fault=bug)
    assert (sorted(losses(cells)), {cell["status"] for cell in cells} - {"failed"}) == (sorted(failing), {"passed"})
    for name in failing:
        result.stdout.fnmatch_lines(["*the call was cut midway*" if name in CUTS else f"*the quirk `{name}`*"])


def test_a_quirk_of_another_wire_is_skipped_and_a_loss_of_the_stream_can_be_known(project):
    marker = '@pytest.mark.wiretest_known_loss("cut call ran", scenario=["cut-end", "cut-max-tokens"])'
    result, cells = run(project, ON_ANTHROPIC.format(sets='"streams"', marker=marker))
    skipped = {cell["scenario"] for cell in cells if cell["skip_reason"] == "This wire has no such quirk."}
    assert skipped == {"interleaved", "no-index", "repeated-id", "packed-calls"}
    result.assert_outcomes(passed=7, skipped=4, xfailed=3)
    result.stdout.re_match_lines([r" +cut-connection +not run$", r" +cut-end +CUT CALL RAN \(known\)$"])


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ("", {}),
        ("saves-no-flag", {"saved-and-loaded": {"error flag lost", "result-changed", "cache prefix changed"}}),
        ("clock", {name: {"cache prefix changed"} for name in ("saved-and-loaded", "retried")}),
    ],
)
def test_history(project, fault, expected):
    _, cells = run(project, ON_ANTHROPIC.format(sets='"history"', marker=""), "-k", "plain", fault=fault)
    assert losses(cells) == expected
    assert [cell["scenario"] for cell in cells if cell["status"] == "skipped"] == ["changed-provider"]


def test_a_client_that_does_not_retry_is_skipped(project):
    _, [cell] = run(project, ON_ANTHROPIC.format(sets='"history"', marker=""), "-k", "retried-plain", fault="no-retry")
    assert cell["skip_reason"] == "The client does not retry after a 429."


def test_sets_add_up_and_a_wrong_name_is_refused(project):
    project.write(ON_ANTHROPIC.format(sets='"results", "history"', marker=""))
    project.run("--collect-only", "-q").stdout.fnmatch_lines(["34 tests collected*"])
    project.write(ON_ANTHROPIC.format(sets='"stream"', marker=""))
    project.run().stdout.fnmatch_lines(["*no scenario set 'stream'; choose among results, streams, history"])
