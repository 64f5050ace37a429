import json

import pytest

from tests.support.server import stand_in
from wiretest import Call
from wiretest.session.snapshot_files import owned_by_command

SNAPPED = """
    def test_{test}(wiretest):
        wiretest.script(SHOT, "Done.")
        run(fault=FAULT)
        wiretest.assert_snapshot({name!r})
"""
ONE = SNAPPED.format(test="one", name="error-tool-image")
TWO = SNAPPED.format(test="two", name=None)
FILE = "__artifacts__/error-tool-image.anthropic.json"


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
    project.write(ONE + SNAPPED.format(test="two", name="Error-Tool-Image"))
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


@pytest.mark.parametrize("arguments", [(), ("-n2",)])
def test_stale_snapshots_are_reported_and_only_ours_are_removed(project, arguments):
    users_own = "\n    def test_own(snapshot):\n        assert snapshot == 1\n"
    project.write(ONE + TWO + users_own)
    project.run("--snapshot-update")
    (project.path / "__artifacts__/notes.json").write_text("{}")
    own = project.files("__snapshots__")

    project.write(TWO + users_own)
    result = project.run("--snapshot-details", *arguments, apart=bool(arguments))
    assert result.ret == 1
    result.stdout.fnmatch_lines(["1 unused snapshot, *", f"  {FILE}"])

    assert project.run("--snapshot-update", *arguments, apart=bool(arguments)).ret == 0
    assert list(project.files("__artifacts__")) == ["notes.json", "test_agent/test_two.anthropic.json"]
    assert project.files("__snapshots__") == own != {}


@pytest.fixture
def recorded(project):
    source = """
        def test_{0}(wiretest):
            run({{"screenshot": Outcome("{0}", picture("{0}"))}}, url=URL)
            wiretest.assert_snapshot({1!r})
    """
    header = "\n        from tests.support.pictures import picture\n"
    project.write(header + source.format("a", "chosen") + source.format("b", None), "test_first.py")
    project.write(header + source.format("c", None), "test_second.py")
    with stand_in(Call("screenshot")) as server:
        project.run("--wiretest=record", "--snapshot-update", url=server.url).assert_outcomes(passed=3)
    return project


def everything(project):
    return project.files("cassettes"), project.files("__artifacts__")


@pytest.mark.parametrize(
    "arguments",
    [
        ["-k", "test_c"],
        ["test_second.py"],
        ["test_first.py::test_b", "test_second.py"],
        ["--ignore", "test_first.py"],
        ["--deselect", "test_first.py::test_a"],
        ["-o", "python_functions=test_c"],
        ["--collect-only"],
        ["--setup-only"],
    ],
)
def test_a_partial_run_removes_nothing(recorded, arguments):
    before = everything(recorded)
    assert recorded.run("--snapshot-update", "--wiretest-prune", *arguments).ret == 0
    assert everything(recorded) == before


@pytest.mark.parametrize(
    ("file", "addition"),
    [
        ("test_first.py", "pytestmark = pytest.mark.skip"),
        ("test_first.py", "pytest.importorskip('no_such_module')"),
        ("test_first.py", "run = None"),
        ("test_first.py", "syntax error"),
        ("conftest.py", "def pytest_collection_modifyitems(items): del items[1:]"),
        ("conftest.py", "collect_ignore = ['test_first.py']"),
    ],
)
def test_the_files_of_a_test_that_did_not_pass_are_kept(recorded, file, addition):
    before = everything(recorded)
    with (recorded.path / file).open("a") as source:
        source.write(f"\n{addition}\n")
    recorded.run("--snapshot-update", "--wiretest-prune")
    assert everything(recorded) == before


def test_unused_cassettes_and_media_are_reported_and_removed_on_request(recorded):
    (recorded.path / "test_first.py").unlink()
    (recorded.path / "cassettes/other-recorder.json").write_text('{"interactions": []}')
    before = recorded.files("cassettes")
    recorded.run("--snapshot-update").stdout.fnmatch_lines(["2 unused cassettes, *", "2 unused media files, *"])
    assert recorded.files("cassettes") == before

    recorded.run("--wiretest-prune")
    assert len(recorded.files("cassettes/_media")) == 1
    assert [name for name in recorded.files("cassettes") if name.endswith(".json")] == [
        "other-recorder.json",
        "test_second/test_c.json",
    ]
    recorded.run().assert_outcomes(passed=1)


def test_a_snapshot_of_the_run_command_is_no_tests_stale_one(project):
    project.write(ONE)
    project.run("--snapshot-update")
    owned = owned_by_command((project.path / FILE).read_text())
    (project.path / FILE).write_text(owned)
    project.run().assert_outcomes(passed=1)
    project.write(TWO)
    assert project.run("--snapshot-update").ret == 0
    assert (project.path / FILE).read_text() == owned


def test_missing_media_is_named_although_replay_does_not_need_it(recorded):
    (lost := next((recorded.path / "cassettes/_media").glob("*.png"))).unlink()
    result = recorded.run()
    result.assert_outcomes(passed=3)
    result.stdout.fnmatch_lines([f"the media file *{lost.name} is missing*"])


def test_pruning_spares_the_media_of_a_damaged_cassette(recorded):
    cassette = recorded.path / "cassettes/test_second/test_c.json"
    cassette.write_bytes(cassette.read_bytes()[:-40])
    before = recorded.files("cassettes")
    recorded.run("--wiretest-prune").assert_outcomes(passed=2, failed=1)
    assert recorded.files("cassettes") == before
