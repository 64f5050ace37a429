import json

import pytest

from tests.plugin.suites import FILE, ONE, PLAIN, TWO


def test_a_snapshot_is_created_on_request_and_then_holds(project):
    project.write(ONE + TWO)
    result = project.run()
    result.assert_outcomes(failed=2)
    result.stdout.fnmatch_lines(["*does not exist", "*--snapshot-update*"])

    project.run("--snapshot-update").assert_outcomes(passed=2, warnings=0)
    assert list(project.files("__artifacts__")) == [
        "error-tool-image.anthropic.json",
        "test_agent/test_two.anthropic.json",
    ]
    snapshot = json.loads((project.path / FILE).read_bytes())
    assert next(iter(snapshot)) == "verdicts"
    assert snapshot["verdicts"][:3] == ["screenshot: name kept", "screenshot: text sent", "screenshot: error flag set"]
    result_block, image_block = snapshot["messages"][0]["content"]
    assert snapshot["calls"][result_block["tool_use_id"]] == "screenshot"
    assert image_block["source"]["data"].startswith("<image/png 16x16 ")
    project.run().assert_outcomes(passed=2, warnings=0)


@pytest.mark.parametrize(
    ("fault", "line"),
    [
        ("drop-image", "image moved → lost"),
        ("drop-flag", "error flag set → not set"),
        ("misname", "name kept → changed"),
    ],
)
def test_a_changed_snapshot_leads_with_the_loss(project, fault, line):
    project.write(ONE)
    project.run("--snapshot-update")
    result = project.run(fault=fault)
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines([f"*{FILE} differs", f"*screenshot: {line}"], consecutive=True)


@pytest.mark.parametrize("save", [lambda text: text.replace(b"\n", b"\r\n"), lambda text: b"\xef\xbb\xbf" + text])
def test_line_ends_and_byte_order_marks_do_not_matter(project, save):
    project.write(ONE)
    project.run("--snapshot-update")
    (project.path / FILE).write_bytes(save((project.path / FILE).read_bytes()))
    project.run().assert_outcomes(passed=1)


def test_a_newer_format_is_never_overwritten(project):
    project.write(ONE)
    (project.path / FILE).parent.mkdir()
    (project.path / FILE).write_text('{"wiretest_snapshot": 2}')
    project.run("--snapshot-update").stdout.fnmatch_lines(["*upgrade wiretest"])
    assert (project.path / FILE).read_text() == '{"wiretest_snapshot": 2}'


@pytest.mark.parametrize("arguments", [(), ("-n2",)])
def test_two_tests_cannot_claim_one_file(project, arguments):
    project.write(PLAIN.format(test="one", name="shot") + PLAIN.format(test="two", name="Shot"))
    result = project.run("--snapshot-update", *arguments, apart=bool(arguments))
    result.assert_outcomes(passed=1, failed=1)
    assert result.ret == 1
    result.stdout.fnmatch_lines(["*two tests claim the snapshot*"])


def test_a_request_that_breaks_a_rule_updates_no_snapshot(project):
    project.write(ONE)
    project.run("--snapshot-update")
    before = project.files("__artifacts__")
    project.run("--snapshot-update", fault="image-as-text").assert_outcomes(failed=1)
    assert project.files("__artifacts__") == before


def test_nothing_to_snapshot_is_a_failure(project):
    project.write("def test_one(wiretest):\n    wiretest.assert_snapshot()")
    project.run("--snapshot-update").stdout.fnmatch_lines(["*nothing to snapshot*"])
