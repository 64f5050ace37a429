import os
import subprocess
import sys
from importlib.metadata import version

import pytest

from tests.cli.runs import run
from tests.support import layouts

WIRETEST = [sys.executable, "-m", "wiretest"]


def test_version(command):
    assert command("--version") == (0, f"wiretest {version('wiretest')}\n", "")


@pytest.mark.parametrize("arguments", [(), ("chekc",), ("check",), ("check", "--format", "xml", ".")])
def test_wrong_usage_exits_with_2(command, arguments):
    ran = command(*arguments)
    assert (ran.status, ran.out, ran.err.startswith("usage: wiretest")) == (2, "", True)


@pytest.mark.parametrize("name", ["check", "show", "import"])
def test_each_command_has_help(command, name):
    assert name in command("--help").out
    ran = command(name, "--help")
    assert (ran.status, "PATH" in ran.out) == (0, True)


def test_a_terminal_that_lacks_a_character_gets_its_escape(tmp_path, save):
    path = tmp_path / save("a.yaml", layouts.vcrpy(run("done ✓")))
    ran = subprocess.run(
        [*WIRETEST, "show", path], env={**os.environ, "PYTHONIOENCODING": "cp1252"}, capture_output=True
    )
    assert (ran.returncode, b"done \\u2713" in ran.stdout) == (0, True)


@pytest.mark.skipif(os.name == "nt", reason="Windows reports a closed pipe as an invalid argument")
def test_a_closed_pipe_is_quiet(tmp_path, save):
    path = tmp_path / save("a.yaml", layouts.vcrpy(run("done")))
    reader, writer = os.pipe()
    os.close(reader)
    ran = subprocess.run([*WIRETEST, "show", path], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (ran.returncode, ran.stderr) == (2, b"")
