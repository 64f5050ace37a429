"""The script behind the counts in docs/accuracy.md."""

import runpy
from pathlib import Path

import pytest

from tests.rules.reported import greenhouse as build
from tests.rules.reported.scoring import load

main = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "precision.py"))["main"]
SOUND = build.c(build.c_calls(), build.c_result())


@pytest.mark.parametrize(
    ("posts", "status", "line"),
    [
        ([SOUND], 0, "1  accepted"),
        ([SOUND, build.c(build.c_result())], 1, "1  false alarms"),
        ([SOUND, build.c(tools=[])], 1, "1  warning rejected conflicting-settings"),
        ([], 1, "0  recordings"),
    ],
    ids=["sound", "false alarm", "many warnings", "nothing"],
)
def test_the_count(posts, status, line, tmp_path, capsys):
    load(posts, tmp_path / "run.json")
    assert main([str(tmp_path)]) == status
    assert line in capsys.readouterr().out
