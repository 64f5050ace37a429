"""A file goes only on proof that its owner is gone."""

import random
import sys

import pytest

from tests.plugin.suites import CLEAN, Suite, case, send
from tests.support.server import stand_in
from wiretest import Session
from wiretest.cassettes import media_files
from wiretest.cassettes.paths import cassette_path
from wiretest.cli import main

PROVIDERS = "@pytest.mark.parametrize('provider', ['one', 'Two/2'] if HERE else {})"
LONG = "test_" + "long_" * 20


@pytest.fixture
def suite(project, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    suite = Suite(project)
    suite.write("test_plain.py", case("test_plain"))
    return suite


def files_of(suite, nodeid):
    cassette = cassette_path(suite.path / "cassettes", nodeid)
    snapshot = cassette_path(suite.path / "__artifacts__", nodeid).with_suffix(".anthropic.json")
    return {path.resolve().relative_to(suite.path).as_posix() for path in (cassette, snapshot, *media_files(cassette))}


def test_tests_that_exist_only_on_another_machine_keep_their_files(suite):
    suite.project.configure("norecursedirs = slow")
    suite.write("slow/test_slow.py", case("test_slow"))
    suite.write("smoke.py", case("test_by_name"))
    suite.write("lender.py", "if HERE:" + case("test_borrowed", indent=1))
    suite.write("test_borrower.py", "from lender import *")
    suite.project.monkeypatch.syspath_prepend(suite.path)
    suite.write(
        "test_empty.py", case("test_it", above=PROVIDERS.format([]), arguments="provider, ", subject="provider")
    )
    suite.write("test_made.py", "if HERE:", case("made", indent=1), "    globals()['test_' + 'made'] = made")
    suite.write(
        "test_conditions.py",
        "if HERE:" + case("test_É", indent=1) + case(LONG, indent=1),
        "    class TestWhole:" + case("test_whole", arguments="self, ", indent=2),
        "class Base:\n    if HERE:" + case("test_lent", arguments="self, ", indent=2),
        "class TestPart(Base):" + case("test_part", arguments="self, ", indent=1),
        case("test_expected", above="@pytest.mark.xfail(not HERE, run=False, reason='')"),
        case("test_marked", above="@pytest.mark.wiretest('test_old/test_x')\n@pytest.mark.skipif('not HERE')"),
    )
    before = suite.record(*sorted(map(str, suite.path.rglob("*.py"))))
    result = suite.run(*CLEAN, elsewhere=True)
    assert (result.ret, suite.files()) == (0, before)
    result.stdout.no_fnmatch_line("*unused*")


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("smoke.py", case("test_it", snapshot="'chosen'")),
        ("test_it.py", "if HERE:" + case("test_it", snapshot="'chosen'", indent=1)),
    ],
    ids=["run by name", "conditional"],
)
def test_a_named_snapshot_stays_while_a_test_has_not_had_its_turn(suite, name, source):
    suite.write(name, source)
    before = suite.record("test_plain.py", name)
    assert (suite.run(*CLEAN, elsewhere=True).ret, suite.files()) == (0, before)


def test_an_absent_parameter_fails_nothing_and_goes_only_with_prune(suite):
    each = {"above": PROVIDERS.format(["one"]), "arguments": "provider, "}
    suite.write(
        "test_it.py",
        case("test_it", subject="provider", **each),
        case("test_named", subject="'named'", snapshot="'shot-' + provider[:3]", **each),
    )
    before, absent = suite.record(), files_of(suite, "test_it.py::test_it[Two/2]")
    result = suite.run(elsewhere=True)
    assert result.ret == 0
    result.stdout.fnmatch_lines(["2 unused snapshots of parameters that this run lacks, which --wiretest-prune *"])
    suite.run("--snapshot-update", elsewhere=True)
    assert suite.files() == before

    result = suite.run("--wiretest-prune", elsewhere=True)
    removed = before - suite.files()
    assert removed > absent | {"__artifacts__/shot-Two.anthropic.json"}
    assert len(removed) == 5
    assert all(f"  {name}" in result.outlines for name in removed)


def test_what_has_proof_goes(suite):
    method = case("test_method", arguments="self, ", indent=1)
    suite.write("Deep/test_Gone.py", case("test_gone"))
    suite.write("test_moved.py", case("test_moved"))
    suite.write("test_it.py", "class TestOld:" + method, case(LONG + "a"), case("test_scripted"))
    dead = ["Deep/test_Gone.py::test_gone", f"test_it.py::{LONG}a"]
    before = suite.record()
    gone = {name for nodeid in dead for name in files_of(suite, nodeid)}
    for nodeid in ("test_moved.py::test_moved", "test_it.py::TestOld::test_method"):
        gone |= {name for name in files_of(suite, nodeid) if name.endswith(".json")}
    gone |= {name for name in files_of(suite, "test_it.py::test_scripted") if name.startswith("cassettes")}

    (suite.path / "Deep/test_Gone.py").unlink()
    (suite.path / "test_moved.py").rename(suite.path / "Deep/test_moved.py")
    scripted = case("test_scripted").replace("work(", "wiretest.script('Done.'); work(")
    suite.write("test_it.py", "class TestNew:" + method, case(LONG + "b"), scripted)
    suite.run("--wiretest=live", *CLEAN)
    assert suite.files() >= before
    suite.run("--wiretest=record", *CLEAN)
    assert before - suite.files() == gone


def test_cassettes_with_chosen_names_stay_with_their_media(suite):
    suite.record()
    shared = {"media_folder": suite.path / "cassettes/_media"}
    with stand_in() as server:
        for name, options in [("cassettes/test_plain/test_own.json", {}), ("elsewhere/own.json", shared)]:
            with Session(name, "record", **options):
                send(server.url, name)
        program = (
            "import os, urllib.request as u; u.urlopen(u.Request(os.environ['ANTHROPIC_BASE_URL'] + '/v1/messages', "
            """b'{"model": "m", "max_tokens": 9, "messages": [{"role": "user", "content": "Hi"}]}', """
            "{'content-type': 'application/json'}))"
        )
        options = ["--mode=record", "--cassette=cassettes/e2e/test_node.json", f"--upstream=anthropic={server.url}"]
        assert main(["run", *options, "--", sys.executable, "-c", program]) == 0
    before = suite.files()
    suite.run(*CLEAN).stdout.fnmatch_lines(["kept 2 files that something else may use*", "*e2e/test_node.json"])
    assert suite.files() == before


@pytest.mark.parametrize(("first", "second"), [("a", "b"), (".", "nested"), ("a", "a/nested")])
def test_two_roots_that_share_folders_keep_each_others_files(suite, first, second):
    (suite.path / "test_plain.py").unlink()
    suite.project.monkeypatch.setenv("HOME", str(suite.path / "home"))  # A home folder is too wide to survey.
    for number, root in enumerate((first, second)):
        suite.write(
            f"{root}/tests/test_same.py", case(f"test_{number}"), case(f"test_n{number}", snapshot=f"'n{number}'")
        )
        suite.write(f"{root}/tests/test_only{number}.py", case("test_only", subject=repr(root)))
        up = "../" * (0 if root == "." else root.count("/") + 1)
        settings = f"testpaths = tests\nwiretest_cassettes = {up}tapes\nwiretest_artifacts = {up}shots"
        (suite.path / root / "pytest.ini").write_text(f"[pytest]\n{settings}")

    def run(root, *arguments):
        suite.project.monkeypatch.chdir(suite.path / root)
        assert suite.run(*arguments).ret == 0
        return suite.files()

    run(first, "--wiretest=record", *CLEAN)
    both = run(second, "--wiretest=record", *CLEAN)
    assert len(both) == 18
    assert run(first, *CLEAN) == both
    (suite.path / first / "tests/test_only0.py").unlink()
    assert len(both - run(first, *CLEAN)) == 3


def test_a_root_that_only_the_command_line_names_keeps_its_files(suite):
    suite.project.configure(f"wiretest_cassettes = {suite.path}/tapes\nwiretest_artifacts = {suite.path}/shots")
    suite.write("inner/test_inner.py", case("test_inner"))
    before = suite.record("--rootdir=inner", "inner")
    assert suite.record("--wiretest-prune") > before


def test_a_forked_run_keeps_the_files_that_it_used(suite):
    pytest.importorskip("pytest_forked")
    before = suite.record()
    suite.run("--forked", *CLEAN, apart=True)
    assert suite.files() == before


TEST_FATES = {
    "kept": lambda name: case(name),
    "skipped": lambda name: case(name, above="@pytest.mark.skip"),
    "failing": lambda name: f"def {name}(wiretest):\n    assert False",
    "failing in setup": lambda name: f"def {name}(wiretest, no_such_fixture):\n    pass",
    "conditional": lambda name: "if not HERE:" + case(name, indent=1),
    "without parameters": lambda name: case(name, above="@pytest.mark.parametrize('x', [])", arguments="x, "),
    "renamed": lambda name: case(f"{name}_new"),
    "deleted": lambda name: "",
}
MODULE_FATES = ["collected"] * 4 + ["ignored", "not recursed", "skipped", "broken", "deleted"]
OPENINGS = {"skipped": "pytest.importorskip('no_such_module')", "broken": "raise ImportError"}


@pytest.mark.parametrize("seed", range(6))
def test_random_suites_lose_the_files_of_dead_tests_and_no_others(suite, seed):
    rng = random.Random(seed)
    modules = {
        f"part{m}/test_{rng.choice('aB')}.py": [f"test_{m}{rng.choice('xY')}{t}" for t in range(3)] for m in range(4)
    }
    for module, tests in modules.items():
        suite.write(module, *map(case, tests))
    before = suite.record()
    fates = {module: rng.choice(MODULE_FATES) for module in modules} | {next(iter(modules)): "collected"}
    dead = set()
    for module, tests in modules.items():
        changes = {test: rng.choice(list(TEST_FATES)) for test in tests}
        for test, change in changes.items():
            if fates[module] == "deleted" or (fates[module] == "collected" and change in ("renamed", "deleted")):
                dead |= files_of(suite, f"{module}::{test}")
        suite.write(module, OPENINGS.get(fates[module], ""), *(TEST_FATES[changes[test]](test) for test in tests))
        if fates[module] == "deleted":
            (suite.path / module).unlink()
    (suite.path / "conftest.py").write_text(f"collect_ignore = {[one for one in modules if fates[one] == 'ignored']}")
    hidden = [module.partition("/")[0] for module in modules if fates[module] == "not recursed"]
    suite.project.configure(f"addopts = --continue-on-collection-errors\nnorecursedirs = {' '.join(hidden)}")

    suite.run(*CLEAN, *rng.choice([["-k", "x"], ["--deselect", "test_plain.py"], ["--collect-only"], ["part0"]]))
    assert suite.files() >= before - dead
    suite.run(*CLEAN)
    assert suite.files() == before - dead
