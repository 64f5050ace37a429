"""A loss against a cassette or a snapshot gets in only when someone asks for exactly that."""

import json

import pytest

from tests.support.server import stand_in
from wiretest import Call

AGENT = """
    def test_shot(wiretest, request):
        {script}
        from tests.support.sdks import {wire}
        outcome = Outcome(os.environ.get("SAID", "timed out"), PNG, failed=True)
        {wire}.run({{"screenshot": outcome}}, url=URL, fault=FAULT, model=os.environ.get("MODEL", {wire}.MODEL))
        {check}
"""
SCRIPT, SNAPSHOT = 'wiretest.script(SHOT, "Done.")', "wiretest.assert_snapshot()"
ACCEPT = ("--snapshot-update", "--wiretest-accept-loss")


def stored(project):
    return project.files("cassettes") | project.files("__artifacts__")


def prepare(project, script="", check="", wire="anthropic"):
    project.write(AGENT.format(script=script, check=check, wire=wire))
    with stand_in(Call("screenshot")) as server:
        project.run("--wiretest=record", "--snapshot-update", url=server.url).assert_outcomes(passed=1)
    return stored(project)


@pytest.mark.parametrize(("script", "check"), [("", ""), (SCRIPT, SNAPSHOT), ("", SNAPSHOT)])
@pytest.mark.parametrize(
    ("fault", "loss"), [("drop-image", "image moved → lost"), ("drop-flag", "error flag set → not set")]
)
def test_a_loss_fails_until_it_is_accepted_by_name(project, script, check, fault, loss):
    before = prepare(project, script, check)
    for arguments in ([], ["-o", "wiretest_drift=report"], ["--snapshot-update"], ["--wiretest-accept-loss"]):
        result = project.run(*arguments, fault=fault)
        result.assert_outcomes(failed=1)
        result.stdout.fnmatch_lines([f"*{loss}*", "*--snapshot-update --wiretest-accept-loss*"])
        assert stored(project) == before
    project.run(*ACCEPT, fault=fault).assert_outcomes(passed=1)
    project.run(fault=fault).assert_outcomes(passed=1)


def test_recording_again_keeps_the_old_cassette_until_the_loss_is_accepted(project):
    before = prepare(project)
    with stand_in(Call("screenshot"), first_number=9) as server:
        result = project.run("--wiretest=rerecord", fault="drop-image", url=server.url)
        result.assert_outcomes(failed=1)
        result.stdout.fnmatch_lines(["*image moved → lost*", "*--wiretest-accept-loss*"])
        assert stored(project) == before
        result = project.run("--wiretest=rerecord", "--wiretest-accept-loss", fault="drop-image", url=server.url)
    result.assert_outcomes(passed=1)
    project.run(fault="drop-image").assert_outcomes(passed=1)


@pytest.mark.parametrize(("said", "outcome"), [("took too long", "passed"), ("", "failed")])
def test_other_text_is_drift_and_no_text_is_a_loss(project, monkeypatch, said, outcome):
    before = prepare(project, check=SNAPSHOT, wire="openai_responses")
    monkeypatch.setenv("SAID", said)
    project.run("--snapshot-update").assert_outcomes(**{outcome: 1})
    assert (stored(project) == before) == (outcome == "failed")


def test_a_test_that_changes_its_model_is_held_to_its_old_snapshot(project, monkeypatch):
    pytest.importorskip("google.genai")
    before = prepare(project, SCRIPT, SNAPSHOT, wire="gemini")
    monkeypatch.setenv("MODEL", "gemini-2.5-flash")
    project.run("--snapshot-update", fault="drop-image").assert_outcomes(failed=1)
    assert stored(project) == before


@pytest.mark.parametrize(
    "ending", ["assert False", "pytest.xfail()", "pytest.skip()", "request.addfinalizer(lambda: 1 / 0)"]
)
def test_a_test_that_does_not_pass_writes_no_snapshot(project, monkeypatch, ending):
    before = prepare(project, SCRIPT, SNAPSHOT)
    monkeypatch.setenv("SAID", "took too long")
    project.write(AGENT.format(script=SCRIPT, check=f"{SNAPSHOT}; {SNAPSHOT}; {ending}", wire="anthropic"))
    project.run("--snapshot-update")
    assert stored(project) == before


def test_a_snapshot_that_lists_an_icon_as_text_still_matches(project):
    project.write("""
        from tests.support.sdks.loop import data_url

        def test_page(wiretest):
            wiretest.script(SHOT, "Done.")
            run({"screenshot": Outcome(f'<img src="{data_url(PNG)}">')})
            wiretest.assert_snapshot("page")
    """)
    project.run("--snapshot-update").assert_outcomes(passed=1)
    path = project.path / "__artifacts__/page.anthropic.json"
    content = json.loads(path.read_text())
    assert not any("as text" in line for line in content["verdicts"])
    label = content["messages"][0]["content"][0]["content"][0]["text"].partition(",")[2].partition('"')[0]
    content["verdicts"].append(f"screenshot: image as text {label}")
    path.write_text(json.dumps(content))
    project.run().assert_outcomes(passed=1)
