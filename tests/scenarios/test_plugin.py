import json

import pytest

from wiretest.scenarios.builtin import SETS

SCENARIOS = SETS["results"]

TEST = """
from tests.scenarios import adapter

{marker}
def test_agent(wiretest_scenario):
    adapter.run(wiretest_scenario, FAULT)
"""
FAILURES = ["failure", "failure-with-image", "parallel-failures"]
WITH_IMAGES = "text-and-image image-only several-images failure-with-image parallel-images two-rounds switch-to-vision"


def run(project, *arguments, marker="", **options):
    project.write(TEST.format(marker=marker and f"@pytest.mark.wiretest_known_loss({marker})"))
    return project.run("--wiretest-matrix-json=out/matrix.json", *arguments, **options)


def cells(project):
    return json.loads((project.path / "out/matrix.json").read_text())["cells"]


def test_a_correct_agent_passes_every_scenario(project):
    result = run(project)
    result.assert_outcomes(passed=2 * len(SCENARIOS))
    result.stdout.re_match_lines(
        [r" +scenario +anthropic$", r" +failure-with-image +moved, flag set$", r" +switch-to-vision +note, intact$"]
    )
    assert all(cell["streamed"] == cell["stream"] and not cell["warnings"] for cell in cells(project))


@pytest.mark.parametrize(
    ("fault", "losses"),
    [
        ("drop-files", dict.fromkeys(WITH_IMAGES.split(), "image lost") | {"pdf": "document lost"}),
        ("drop-flag", dict.fromkeys(FAILURES, "error flag lost")),
        ("keep-in-error", {"failure-with-image": "image-in-error-result"}),
        ("swap", {"parallel-images": "text lost, image lost", "parallel-failures": "text lost"}),
        ("truncate", {"long-unicode": "text lost"}),
        ("prune", {"two-rounds": "image lost", "switch-to-vision": "image lost"}),
        ("forget", {"two-rounds": "result lost", "switch-to-vision": "result lost"}),
        ("never-blind", {"text-only-model": "unseen image sent", "switch-to-vision": "unseen image sent"}),
        ("no-note", {"text-only-model": "note missing", "switch-to-vision": "note missing"}),
        ("always-blind", {"switch-to-vision": "image lost"}),
        ("crash", dict.fromkeys(FAILURES, "crash TypeError")),
    ],
)
def test_each_fault_fails_just_the_scenarios_that_show_it(project, fault, losses):
    result = run(project, "-k", "plain", "--tb=no", fault=fault)
    result.assert_outcomes(failed=len(losses), passed=len(SCENARIOS) - len(losses))
    found = {cell["scenario"]: dict.fromkeys(loss["loss"] for loss in cell["losses"]) for cell in cells(project)}
    assert {name: ", ".join(seen) for name, seen in found.items() if seen} == losses


def test_an_adapter_that_forgets_the_second_turn_is_told_so(project):
    result = run(project, "-k", "two-rounds-plain", fault="one-turn")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*once for each of `scenario.turns`*", "*two-rounds *plain: intact", "*plain: FAILED"])


@pytest.mark.parametrize(
    ("marker", "fault", "outcome", "says"),
    [
        ('"image lost", wire="anthropic"', "drop-files", "xfailed", "*IMAGE LOST (known)"),
        (
            '"image-in-error-result", scenario="failure-*"',
            "keep-in-error",
            "xfailed",
            "*!image-in-error-result (known)",
        ),
        ('"crash TypeError", scenario=["failure-with-image"]', "crash", "xfailed", "*CRASH TypeError (known)"),
        ('"crash KeyError"', "crash", "failed", "*CRASH TypeError"),
        ('"image lost"', "", "failed", "*`image lost` is marked as a known loss, but did not happen"),
        ('"image lost"', "as-text", "failed", '*To expect this: *("image as text", "image-as-text", wire="anthropic"*'),
        ('"image lost", wire="gemini*"', "drop-files", "failed", "*the image * was lost"),
        ('"image lost", stream=True', "drop-files", "failed", "*the image * was lost"),
        ('"document lost"', "", "passed", "*moved, flag set"),
        ('"image gone"', "", "failed", "*there is no loss 'image gone'; did you mean 'image lost'?"),
        ('"image lost", wire="antropic"', "", "failed", "*did you mean 'anthropic'?"),
        ('"image lost", scenario="pfd"', "", "failed", "*did you mean 'pdf'?"),
    ],
)
def test_known_losses_are_strict(project, marker, fault, outcome, says):
    result = run(project, "-k", "failure-with-image-plain", marker=marker, fault=fault)
    result.assert_outcomes(**{outcome: 1})
    result.stdout.fnmatch_lines([says])


def test_a_loss_in_one_form_is_shown_as_such(project):
    project.write("""
        from tests.scenarios import adapter

        def test_agent(wiretest_scenario):
            adapter.run(wiretest_scenario, "drop-flag" if wiretest_scenario.stream else "")
    """)
    result = project.run("-k", "failure-with-image", "--tb=no")
    result.stdout.fnmatch_lines(["*plain: moved, flag set", "*streamed: moved", "*streamed: ERROR FLAG LOST"])


def test_runxfail_shows_a_known_loss(project):
    result = run(project, "-k", "pdf-plain", "--runxfail", marker='"document lost"', fault="drop-files")
    result.assert_outcomes(failed=1)


def test_a_test_that_runs_no_agent_fails(project):
    project.write("def test_agent(wiretest_scenario): pass")
    result = project.run("-k", "pdf")
    result.assert_outcomes(failed=2)
    result.stdout.fnmatch_lines(["*no request reached a model"])


def test_the_files_are_the_same_under_xdist(project):
    project.write("""
        from tests.scenarios import adapter

        @pytest.mark.parametrize("fault", ["none", "drop-flag", "<b>|"])
        def test_agent(wiretest_scenario, fault):
            if fault == "<b>|":
                pytest.skip("no *such* model")
            adapter.run(wiretest_scenario, fault)
    """)
    for folder, workers in (("one", "0"), ("two", "2")):
        files = (f"--wiretest-matrix-markdown={folder}/m.md", f"--wiretest-matrix-json={folder}/m.json")
        result = project.run("-k", "parallel", "-n", workers, *files, apart=workers != "0")
        result.assert_outcomes(passed=6, failed=2, skipped=4)
    assert project.files("one") == project.files("two")
    page = project.files("two")["m.md"].decode()
    assert r"| scenario | \[\<b\>\|\] | anthropic \[drop-flag\] | anthropic \[none\] |" in page
    assert "| parallel-failures | skipped | ERROR FLAG LOST | flag set |" in page
    assert r"no \*such\* model" in page
    assert "  at    messages[2].content[0]\n" in page


def test_a_file_that_cannot_be_written_fails_the_run(project):
    (project.path / "out").write_text("in the way")
    result = run(project, "-k", "pdf-plain")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stdout.fnmatch_lines(["cannot write the matrix to out/matrix.json: *"])
