"""release-0.1/ holds files that version 0.1.0 wrote. Every release must accept them, so never write them again."""

import shutil
from pathlib import Path

import pytest

from tests.support.loopback import NOWHERE

RELEASED = Path(__file__).parent / "release-0.1"


@pytest.mark.parametrize("arguments", [(), ("--snapshot-update", "--wiretest-prune")], ids=["replay", "update"])
def test_cassettes_replay_and_snapshots_match_untouched(project, arguments):
    shutil.copytree(RELEASED, project.path, dirs_exist_ok=True)
    (project.path / "agent_suite.py").rename(project.path / "test_agent.py")
    before = project.files("cassettes"), project.files("__artifacts__")
    result = project.run(*arguments, url=NOWHERE)
    result.assert_outcomes(passed=5)
    result.stdout.fnmatch_lines(["5 snapshots passed*"])
    assert (project.files("cassettes"), project.files("__artifacts__")) == before
