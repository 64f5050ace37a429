import pytest

from tests.plugin.suites import FILE, ONE, PLAIN, TWO
from tests.support.server import stand_in
from wiretest import Call
from wiretest.session.snapshot_files import owned_by_command


@pytest.mark.parametrize("arguments", [(), ("-n2",)])
def test_stale_snapshots_are_reported_and_only_ours_are_removed(project, arguments):
    users_own = "\n    def test_own(snapshot):\n        assert snapshot == 1\n"
    two = PLAIN.format(test="two", name=None)
    project.write(PLAIN.format(test="one", name="error-tool-image") + two + users_own)
    project.run("--snapshot-update")
    (project.path / "__artifacts__/notes.json").write_text("{}")
    own = project.files("__snapshots__")

    project.write(two + users_own)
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
