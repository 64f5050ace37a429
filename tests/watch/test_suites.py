"""`pytest --wiretest=watch` on suites that were written for another recorder."""

import pytest

from tests.support.loopback import NOWHERE
from tests.support.server import stand_in
from wiretest import Call

RECORDING = ("-p", "recording")
SUITE = """
    pytestmark = pytest.mark.vcr

    @pytest.fixture
    def vcr_config():
        return {"match_on": ["method", "path"]}

    @pytest.mark.parametrize("stream", [False, True])
    def test_shot(stream):
        assert run(url=URL, fault=FAULT, stream=stream, prompt=os.environ.get("PROMPT", "Look.")) == "Done."

    def test_arithmetic():
        assert 1 + 1 == 2
"""


@pytest.fixture
def suite(project):
    pytest.importorskip("pytest_recording")

    def record(source=SUITE):
        project.write(source)
        with stand_in(Call("screenshot")) as server:
            project.run(*RECORDING, "--record-mode=once", "--snapshot-update", url=server.url).assert_outcomes(
                passed=source.count("def test_") + source.count("parametrize")
            )
        return lambda *arguments, **options: project.run(*RECORDING, *arguments, url=NOWHERE, **options)

    return record


@pytest.mark.parametrize("workers", [[], ["-n2"]], ids=["alone", "xdist"])
def test_one_flag_catches_what_vcrpy_passes(project, suite, workers):
    run = suite()
    before = project.files("cassettes")
    result = run("--wiretest=watch", *workers, fault="drop-image")
    result.assert_outcomes(passed=1, failed=2)
    result.stdout.fnmatch_lines(
        [
            "screenshot (anthropic): a loss against cassettes/test_agent/test_shot?False?.yaml: image moved → lost",
            "watched 3 tests, and saw 4 model requests in 2 of them",
            "anthropic  4 requests*",
            "lost on anthropic: image moved → lost: 2 tests",
            "no model request was seen, although a recorder was active: 1 test",
            "  test_agent.py::test_arithmetic",
        ]
    )
    assert project.files("cassettes") == before


def test_sound_code_passes_and_drift_is_only_listed(project, suite, monkeypatch):
    run = suite()
    run(fault="drop-image").assert_outcomes(passed=3)
    result = run("--wiretest=watch")
    result.assert_outcomes(passed=3)
    assert "at    " not in result.stdout.str()
    monkeypatch.setenv("PROMPT", "Look again.")
    result = run("--wiretest=watch")
    result.assert_outcomes(passed=3)
    result.stdout.fnmatch_lines(["*content*: 2 tests*", "*Look again*"])


@pytest.mark.parametrize(
    ("pattern", "failed"), [("test_shot[True]", 1), ("test_agent.py", 0), ("other.py", 2), ("*False*.yaml", 1)]
)
def test_a_rule_is_waived_for_the_tests_that_match(project, pattern, failed):
    pytest.importorskip("pytest_recording")
    project.write(SUITE)
    with stand_in(Call("screenshot")) as server:
        project.run(*RECORDING, "--record-mode=once", url=server.url, fault="image-as-text")
    project.configure(f"wiretest_allow = image-as-text@{pattern}")
    result = project.run(*RECORDING, "--wiretest=watch", url=NOWHERE, fault="image-as-text")
    result.assert_outcomes(passed=3 - failed, failed=failed)


def test_the_fixture_watches_by_itself_with_all_its_checks(project, suite):
    run = suite("""
        @pytest.mark.vcr(match_on=["method", "path"])
        def test_shot(wiretest):
            @wiretest.spy
            def screenshot():
                return ["timed out", PNG]

            class Tools(dict):
                def __missing__(self, name):
                    return self.setdefault(name, Outcome(*screenshot()))

                def __iter__(self):
                    return iter(["screenshot"])

            run(Tools(), url=URL, fault=FAULT)
            wiretest.assert_survived()
            wiretest.assert_reported([Call("screenshot", {})])
            wiretest.assert_snapshot()
    """)
    assert [*project.files("cassettes")] == ["test_agent/test_shot.yaml"]
    run().assert_outcomes(passed=1)
    run(fault="drop-image").stdout.fnmatch_lines(["*the image * was lost*"])


def test_a_script_and_a_cassette_replay_as_usual(project):
    project.write("""
        import anthropic

        @pytest.fixture(scope="module")
        def client():
            with anthropic.Anthropic() as client:
                yield client

        def test_scripted(wiretest, client):
            assert client.api_key
            wiretest.script(SHOT, "Done.")
            run()

        def test_recorded(wiretest):
            run(url=URL, prompt=os.environ.get("PROMPT", "Look."))

        def test_unrelated():
            assert "ANTHROPIC_API_KEY" not in os.environ
    """)
    with stand_in(Call("screenshot")) as server:
        project.run("--wiretest=record", "-k", "recorded", url=server.url).assert_outcomes(passed=1, deselected=2)
    project.run("--wiretest=watch").assert_outcomes(passed=3)
    project.monkeypatch.setenv("PROMPT", "Look again.")
    project.run("--wiretest=watch").assert_outcomes(passed=2, failed=1)


def test_a_failing_test_keeps_its_own_error(project, suite):
    run = suite(SUITE.replace('== "Done."', '== "Done."\n        if FAULT: raise KeyError'))
    project.pytester.makeconftest(
        "import pytest\ndef pytest_itemcollected(item): item.add_marker(pytest.mark.xfail(raises=KeyError))"
    )
    run("--wiretest=watch", fault="drop-image").assert_outcomes(xfailed=2, xpassed=1)


BLOCKING = """
    from blockbuster import blockbuster_ctx
    from tests.support.sdks.anthropic import arun

    pytestmark = pytest.mark.anyio

    @pytest.fixture
    def anyio_backend():
        return "asyncio"

    @pytest.fixture(autouse=True)
    def _no_blocking(monkeypatch):
        import anthropic
        client = anthropic.AsyncAnthropic(base_url=URL, api_key="dummy")  # It reads certificates.
        client.messages, client.platform_headers()
        client._platform = "Linux"
        monkeypatch.setattr(anthropic, "AsyncAnthropic", lambda **_: client)
        with blockbuster_ctx():
            yield

    async def test_own(wiretest):
        await arun(prompt=os.environ.get("PROMPT", "Look."))
        wiretest.assert_survived("screenshot", image=PNG)
        wiretest.assert_snapshot()

    async def test_session():
        async with Session("absent.json") as session:
            session.script(SHOT, "Done.")
            await arun()

    @pytest.mark.vcr(match_on=["method", "path"])
    async def test_watched():
        await arun(prompt=os.environ.get("PROMPT", "Look."))
"""


def test_nothing_blocks_an_event_loop(project, monkeypatch):
    pytest.importorskip("blockbuster")
    pytest.importorskip("pytest_recording")
    project.pytester.makeini("[pytest]\nwiretest_drift = report")
    project.write(BLOCKING)
    with stand_in(Call("screenshot")) as server:
        arguments = ("--wiretest=record", "--record-mode=once", "--snapshot-update")
        project.run(*RECORDING, *arguments, url=server.url).assert_outcomes(passed=3)
    monkeypatch.setenv("PROMPT", "Look again.")  # Drift makes replay read each stored request, and its media.
    project.run(*RECORDING, "--wiretest=watch", url=NOWHERE, apart=True).assert_outcomes(passed=3)
    (project.path / "__artifacts__/test_agent/test_own.anthropic.json").unlink()
    project.run(*RECORDING, "-k", "own", url=NOWHERE).stdout.fnmatch_lines(["*snapshot * does not exist"])
