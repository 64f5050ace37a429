import shlex

import pytest

from tests.support.server import stand_in
from wiretest import Call

SHOT = Call("screenshot", {"page": "checkout"})
REPLAYED = """
    def test_shot(wiretest):
        run(url=URL, fault=FAULT)
"""
CHECKED = REPLAYED + '        wiretest.assert_survived("screenshot", image=PNG, error=True)\n'


def record(project, *arguments, mode="record"):
    with stand_in(SHOT) as server:
        return project.run(f"--wiretest={mode}", *arguments, url=server.url), server


def test_missing_cassette_fails_with_a_command_that_records_it(project):
    project.write("""
        @pytest.mark.parametrize("page", ["a b"])
        def test_shot(wiretest, page):
            try:
                run(url=URL)
            except BaseException:
                pass
    """)
    result = project.run()
    result.assert_outcomes(failed=1)
    command = next(line for line in result.outlines if "record one: " in line).partition("record one: ")[2]
    assert shlex.split(command) == ["pytest", "--wiretest=record", "test_agent.py::test_shot[a b]"]
    with stand_in(SHOT) as server:
        project.run(*shlex.split(command)[1:], url=server.url).assert_outcomes(passed=1)
    project.run().assert_outcomes(passed=1)


def test_a_miss_shows_no_frames_of_the_sdk(project):
    project.write(f"""{REPLAYED}
    @pytest.fixture
    def answer(wiretest):
        return run()

    def test_answer(answer):
        pass

    @pytest.mark.wiretest
    class TestOldStyle(__import__("unittest").TestCase):
        def test_shot(self):
            run()
    """)
    result = project.run()
    result.assert_outcomes(failed=3)
    assert "site-packages" not in result.stdout.str()
    assert "contextlib" not in result.stdout.str()


@pytest.mark.parametrize(
    ("mode", "scripted", "asked", "saved"),
    [
        ("replay", True, 0, False),
        ("record", True, 0, False),
        ("rerecord", True, 0, False),
        ("live", True, 2, False),
        ("record", False, 2, True),
        ("rerecord", False, 2, True),
        ("live", False, 2, False),
    ],
)
def test_who_answers(project, mode, scripted, asked, saved):
    project.write(f"""
        def test_shot(wiretest):
            if {scripted}:
                wiretest.script(SHOT, "Scripted.")
            assert run(url=URL) == {"Done." if asked else "Scripted."!r}
    """)
    result, server = record(project, mode=mode)
    result.assert_outcomes(passed=1)
    assert len(server.received) == asked
    assert (project.path / "cassettes/test_agent/test_shot.json").exists() == saved
    assert ("2 requests went to 127.0.0.1" in result.outlines) == bool(asked)


def test_record_keeps_an_existing_cassette_and_rerecord_does_not(project):
    project.write(REPLAYED)
    record(project)
    assert not record(project)[1].received
    assert len(record(project, mode="rerecord")[1].received) == 2


@pytest.mark.parametrize(
    "ending",
    [
        "assert False",
        "pytest.skip()",
        "pytest.xfail()",
        "pytest.exit('stop')",
        "with request.getfixturevalue('subtests').test(): assert False",
        "request.addfinalizer(lambda: 1 / 0)",
    ],
)
@pytest.mark.parametrize("fixture", ["wiretest", "own_session"])
def test_only_a_passing_test_replaces_its_cassette(project, ending, fixture):
    if fixture == "own_session" and "addfinalizer" in ending:
        pytest.skip("the user's session has closed before pytest reports on the teardown")
    if "subtests" in ending and pytest.version_tuple < (9,):
        pytest.skip("subtests came with pytest 9")
    project.write(REPLAYED)
    record(project)
    before = project.files("cassettes")
    project.write(f"""
        @pytest.fixture
        def own_session():
            with Session("cassettes/test_agent/test_shot.json", "rerecord"):
                yield

        def test_shot({fixture}, request):
            run(url=URL, prompt="Another prompt.")
            {ending}
    """)
    assert record(project, mode="rerecord")[1].received
    assert project.files("cassettes") == before


def test_drift_fails_until_it_is_accepted_offline(project):
    project.write(CHECKED)
    record(project)
    project.write(CHECKED.replace("fault=FAULT", 'prompt="Check the basket."'))
    result = project.run()
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(
        ["*drift*", "*at    messages?0?.content", "*was 'Check the checkout page.'", "*now 'Check the basket.'"]
    )

    project.run("--snapshot-update").assert_outcomes(passed=1)
    result = project.run()
    result.assert_outcomes(passed=1)
    result.stdout.fnmatch_lines(["2 exchanges accepted offline*", "oldest recording: *, 0 days old"])
    assert b"api.anthropic.com" not in project.files("cassettes")["test_agent/test_shot.json"]

    assert "accepted offline" not in record(project, mode="rerecord")[0].stdout.str()


@pytest.mark.parametrize(("source", "fault"), [(CHECKED, "drop-image"), (REPLAYED, "image-as-text")])
def test_snapshot_update_waives_no_assertion_and_no_rule(project, source, fault):
    project.write(source)
    record(project)
    before = project.files("cassettes")
    project.run("--snapshot-update", fault=fault).assert_outcomes(failed=1)
    assert project.files("cassettes") == before


def test_drift_can_be_only_reported(project):
    project.write(REPLAYED)
    record(project)
    project.configure("wiretest_drift = report")
    project.write(REPLAYED.replace("fault=FAULT", 'prompt="Check the basket."'))
    result = project.run()
    result.assert_outcomes(passed=1)
    result.stdout.fnmatch_lines(["drift in `*content`: 1 test, such as test_agent.py::test_shot", "*content"])


def test_the_marker_turns_the_fixture_on_before_other_fixtures(project):
    project.write("""
        import anthropic

        @pytest.fixture
        def key():
            return anthropic.Anthropic().api_key

        @pytest.mark.wiretest(cassette="shared", allow=["image-as-text"])
        def test_shot(key):
            run(url=URL, fault="image-as-text")
            assert key or URL
    """)
    record(project)[0].assert_outcomes(passed=1)
    assert (project.path / "cassettes/shared.json").exists()
    project.run().assert_outcomes(passed=1)


def test_dummy_keys_outlast_a_fixture_that_clears_keys_and_not_the_test(project):
    project.write("""
        @pytest.fixture(autouse=True)
        def no_keys(monkeypatch):
            monkeypatch.delenv("OPENAI_API_KEY", raising=False)

        @pytest.fixture(scope="module")
        def shared_key():
            return os.environ["OPENAI_API_KEY"]

        @pytest.fixture
        def key(shared_key):
            return os.environ["OPENAI_API_KEY"]

        def test_in_the_body(wiretest):
            assert os.environ["OPENAI_API_KEY"]

        def test_in_a_fixture(key, wiretest):
            assert key

        def test_afterwards():
            assert "ANTHROPIC_API_KEY" not in os.environ
    """)
    project.run().assert_outcomes(passed=3)


@pytest.mark.parametrize(
    ("marker", "message"),
    [
        ("alow=[]", "*has no `alow`*"),
        ("allow=['image-as-txt']", "*image-as-text*"),
        ("ignore=['(']", "*neither a JSON path*"),
    ],
)
def test_a_bad_option_is_named(project, marker, message):
    project.write(f"@pytest.mark.wiretest({marker})\ndef test_shot(): pass")
    result = project.run()
    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines([message])


def test_ini_options_move_the_folders(project):
    project.configure("wiretest_cassettes = data/tapes\nwiretest_artifacts = data/seen")
    project.write(REPLAYED + "        wiretest.assert_snapshot('shot')")
    record(project, "--snapshot-update")[0].assert_outcomes(passed=1)
    assert {"seen/shot.anthropic.json", "tapes/test_agent/test_shot.json"} < set(project.files("data"))


def test_a_swallowed_miss_fails_a_test_that_then_skips(project):
    project.write("""
        def test_shot(wiretest):
            try:
                run()
            except BaseException:
                pytest.skip("no network")
    """)
    project.run().assert_outcomes(failed=1)


def test_a_skipped_test_does_not_stop_a_modules_session_from_saving(project):
    project.write("""
        @pytest.fixture(scope="module", autouse=True)
        def session():
            with Session("shared.json", "record"):
                yield

        def test_shot():
            run(url=URL)

        @pytest.mark.skip
        def test_skipped():
            pass
    """)
    record(project)[0].assert_outcomes(passed=1, skipped=1)
    assert (project.path / "shared.json").exists()


def test_an_unused_step_is_a_failure_and_not_an_error(project):
    project.write("def test_shot(wiretest):\n    wiretest.script('Hello.')")
    result = project.run()
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*1 unused script step*"])


def test_a_thread_that_outlives_its_test_fails_it(project):
    project.write("""
        import threading

        go, threads = threading.Event(), []

        def late():
            go.wait()
            with pytest.raises(BaseException, match="after the test had ended"):
                run(url=URL)

        def test_starts(wiretest):
            threads.append(threading.Thread(target=late))
            threads[0].start()

        def test_later():
            go.set()
            threads[0].join()
    """)
    result, server = record(project, mode="replay")
    assert not server.received
    assert result.ret == 1
    result.stdout.fnmatch_lines(["FAILED test_agent.py::test_starts*"])


@pytest.mark.parametrize("fixture", ["fs", "fs_module"])
def test_files_are_real_under_pyfakefs(project, fixture):
    project.write(f"""
        import anthropic

        CLIENT = anthropic.Anthropic(base_url=URL or None, api_key="dummy")
        CLIENT.messages  # The SDK imports its resources late.

        def ask():
            calls = [{{"type": "tool_use", "id": "a", "name": "shot", "input": {{}}}}]
            results = [{{"type": "tool_result", "tool_use_id": "a", "content": "Fine."}}]
            turns = [("user", "Go."), ("assistant", calls), ("user", results)]
            messages = [{{"role": role, "content": content}} for role, content in turns]
            CLIENT.messages.create(model="claude-sonnet-4-6", max_tokens=9, messages=messages)

        def test_fixture(wiretest, {fixture}):
            ask()
            wiretest.assert_snapshot()

        def test_session({fixture}):
            with Session("own.json", mode="record"):
                ask()
    """)
    project.pytester.makeini("[pytest]")
    with stand_in() as server:
        project.run("--wiretest=record", "--snapshot-update", url=server.url, apart=True).assert_outcomes(passed=2)
    assert (project.path / "own.json").exists()
    project.run(apart=True).assert_outcomes(passed=2)


def test_the_summary_is_whole_under_xdist(project):
    project.write("""
        @pytest.mark.parametrize("fault", [None, None, None, "drop-image"])
        def test_shot(wiretest, fault):
            wiretest.script(SHOT, "Done.")
            run(fault=fault)
            wiretest.assert_survived("screenshot", image=PNG, error=True)
    """)
    result = project.run("-n2", apart=True)
    result.assert_outcomes(passed=3, failed=1)
    assert "anthropic  8 requests | image: 1 LOST, 3 moved | error flag: 4 set | name: 4 kept" in result.outlines


def test_an_unrelated_run_imports_nothing_heavy(project):
    project.pytester.makeconftest("""
        import sys

        def pytest_unconfigure():
            print("loaded:", sorted({"vcr", "httpx", "httpx2", "pydantic", "orjson", "rich"} & set(sys.modules)))
    """)
    project.pytester.makepyfile("def test_other(): pass")
    result = project.run(apart=True)
    assert "loaded: []" in result.outlines
    assert "- wiretest -" not in result.stdout.str()
