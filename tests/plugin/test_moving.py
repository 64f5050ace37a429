"""A suite that had another recorder finds its recordings: in place, or where `wiretest import` put them."""

import hashlib

import pytest

from tests.cli.runs import GOOD
from tests.support import layouts
from tests.support.recorded import calls_of
from tests.support.sdks import anthropic
from wiretest.cli import main

LONG = "x" * 300


def save(project, name, content=None):
    path = project.path / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content or layouts.vcrpy(calls_of(anthropic)))
    return path


@pytest.mark.parametrize("folder", ["cassettes", "unit", "unit/cassettes/test_agent", "."])
def test_the_marker_replays_a_file_in_place(project, folder):
    before = (path := save(project, f"{folder}/old.yaml")).read_bytes()
    project.write(
        "@pytest.mark.wiretest(cassette='old.yaml')\ndef test_shot(): run(fault=FAULT, prompt='New.')",
        "unit/test_agent.py",
    )
    result = project.run("--snapshot-update", "--wiretest-prune")
    result.assert_outcomes(passed=1)
    result.stdout.fnmatch_lines(["drift in `messages*content`: 1 test*", "1 stale cassette:", "*old.yaml"])
    project.run("--snapshot-update", fault="drop-image").assert_outcomes(failed=1)
    project.run("--wiretest=rerecord").stdout.fnmatch_lines(["cannot record to *old.yaml*"])
    assert path.read_bytes() == before


def test_rewritten_ids_find_their_imported_cassettes(project):
    project.write(f"""
        class TestOuter:
            class TestInner:
                @pytest.mark.parametrize("model", ["openai:org/gpt", "a<b>|'c'?*%", "é", pytest.param("", id="{LONG}")])
                def test_shot(self, wiretest, model):
                    if FAULT and ":" in model:
                        pytest.skip()
                    run(prompt="New.")
    """)
    long = f"TestInner.test_shot[{LONG}]"
    names = [f"TestInner.test_shot[{model}]" for model in ("openai-org-gpt", "a-b---c----", "-xe9")]
    for name in [*names, f"{long[:215]}...{hashlib.md5(long.encode()).hexdigest()}"]:
        save(project, f"cassettes/test_agent/{name}.yaml")
    assert main(["import", "."]) == 0
    project.run("--snapshot-update").assert_outcomes(passed=4)
    before = project.files("cassettes")
    project.run("--wiretest-prune").assert_outcomes(passed=4)
    project.run("--wiretest-prune", fault="skip").assert_outcomes(passed=3, skipped=1)
    assert project.files("cassettes") == before


def test_a_test_does_not_take_the_cassette_of_one_that_has_the_plain_name(project):
    project.write("@pytest.mark.parametrize('model', ['a-b', 'a:b'])\ndef test_shot(wiretest, model): run()")
    save(project, "cassettes/test_agent/test_shot[a-b].yaml")
    main(["import", "."])
    project.run().stdout.fnmatch_lines(["FAILED*a:b*", "*1 failed, 1 passed*"])


@pytest.mark.parametrize("name", ["unit/cassettes/test_shot[org/gpt].yaml", "tapes/test_agent/test_shot[org-gpt].yaml"])
def test_other_folders_are_understood_and_what_is_left_is_named(project, capsys, name):
    project.write("@pytest.mark.parametrize('m', ['org/gpt'])\ndef test_shot(wiretest, m): run()", "unit/test_agent.py")
    save(project, name)
    save(project, "unit/cassettes/test_agent/test_gone.yaml", GOOD)
    main(["import", "."])
    unplaced = capsys.readouterr().out.partition("No test was found for 1 recording")[2]
    assert 'test_gone.yaml: cassette="imported/unit/cassettes/test_agent/test_gone.json"' in unplaced
    project.run().assert_outcomes(passed=1)
