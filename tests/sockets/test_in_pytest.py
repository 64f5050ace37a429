"""Voice agents under the fixture and the scenarios."""

from tests.support.sockets import provider


def test_the_fixture_records_snapshots_and_replays(project, monkeypatch):
    project.write(
        "import os\n"
        "from tests.support.sockets import realtime_sync\n"
        "def test_agent(wiretest):\n"
        "    realtime_sync(os.environ['VOICE_URL'], os.environ.get('VOICE_FAULT'))\n"
        "    wiretest.assert_snapshot()\n"
    )
    with provider() as url:
        monkeypatch.setenv("VOICE_URL", url)
        project.run("--wiretest=record", "--snapshot-update").assert_outcomes(passed=1)
    project.run().assert_outcomes(passed=1)
    monkeypatch.setenv("VOICE_FAULT", "dropped")
    project.run("--snapshot-update").stdout.fnmatch_lines(["*image moved → lost*"])


def test_the_scenarios_judge_voice_agents(project):
    project.write(
        "from tests.sockets import adapters\n"
        "@pytest.mark.parametrize('drops', ['keeps', 'drops'])\n"
        "@pytest.mark.parametrize('agent', [adapters.realtime, adapters.live])\n"
        "def test_agent(wiretest_scenario, agent, drops):\n"
        "    agent(wiretest_scenario, drops == 'drops')\n"
    )
    outcome = project.run("-k", "plain and (parallel-images or two-rounds)")
    outcome.assert_outcomes(passed=4, failed=4)
    assert not [line for line in outcome.outlines if line.startswith("FAILED") and "drops" not in line]
