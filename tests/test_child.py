import os
import signal
import subprocess
import sys

import psutil
import pytest

from tests.proxy.conftest import _no_base_urls, _nothing_leaves  # noqa: F401 - fixtures
from wiretest import child
from wiretest.child import run_child

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")

SLEEPER = "import os, signal, time; {}; print(os.getpid(), flush=True); time.sleep(60)"
DEAF = "signal.signal(signal.SIGTERM, signal.SIG_IGN)"


def python(code):
    return [sys.executable, "-S", "-c", code]


def start(tmp_path, code):
    (tmp_path / "script.json").write_text('["Hello."]')
    command = [sys.executable, "-m", "wiretest", "run", "--script", "script.json", "--", *python(code)]
    return subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_reaches_the_command_and_stops_the_run(tmp_path, name):
    handler = f"signal.signal(signal.{name}, lambda *_: (os.write(1, b'heard'), os._exit(0)))"
    with start(tmp_path, SLEEPER.format(handler)) as running:
        running.stdout.readline()
        running.send_signal(getattr(signal, name))
        out, err = running.communicate(timeout=30)
    assert (running.returncode, out) == (128 + getattr(signal, name), "heard")
    assert f"stopped by {name}" in err


def test_a_crash_is_named(tmp_path):
    with start(tmp_path, "import os; os.kill(os.getpid(), 9)") as running:
        assert "was killed by SIGKILL" in running.communicate(timeout=30)[1]
    assert running.returncode == 1


def test_a_command_that_ignores_the_signal_is_killed(monkeypatch):
    monkeypatch.setattr(child, "GRACE_SECONDS", 0.2)
    before = signal.getsignal(signal.SIGTERM)
    outcome = run_child(python(SLEEPER.format(f"{DEAF}; os.kill(os.getppid(), signal.SIGTERM)")), os.environ)
    assert outcome == (-signal.SIGKILL, signal.SIGTERM)
    assert signal.getsignal(signal.SIGTERM) == before


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux hands orphans over")
@pytest.mark.parametrize("setup", ["pass", DEAF, "os.setsid()", f"os.setsid(); {DEAF}"])
def test_no_grandchild_is_left_and_no_other_process_is_touched(monkeypatch, capfd, setup):
    monkeypatch.setattr(child, "GRACE_SECONDS", 0.5)
    grandchild = python(SLEEPER.format(setup))
    parent = f"from subprocess import *; print(int(Popen({grandchild}, stdout=PIPE).stdout.readline()))"
    with subprocess.Popen(python("input()"), stdin=subprocess.PIPE) as bystander:
        assert run_child(python(parent), os.environ) == (0, 0)
        assert not psutil.pid_exists(int(capfd.readouterr().out))
        bystander.communicate(b"\n")
    assert bystander.returncode == 0
