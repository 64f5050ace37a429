"""The harness runs in Node, and reaches wiretest through the proxy. It needs Node 22 and `npm install`."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from wiretest import Call, ProviderError

HERE = Path(__file__).parent
IMAGE = HERE / "checkout.png"
on_each_wire = pytest.mark.parametrize("wire", ["anthropic", "openai-chat", "openai-responses", "gemini"])


def run_harness(wiretest, *arguments):
    env = {**os.environ, **wiretest.serve().env}
    subprocess.run(["node", HERE / "harness.ts", *arguments], env=env, check=True, timeout=120)


def wiretest_run(*arguments):
    command = [sys.executable, "-m", "wiretest", "run", "--script", "script.json", "--", "node", "harness.ts"]
    return subprocess.run([*command, *arguments], cwd=HERE, capture_output=True, text=True, timeout=120)


@on_each_wire
def test_the_broken_harness_is_caught(wire):
    ran = wiretest_run(wire, "--broken")
    assert ran.stdout == "A red circle.\n"  # The harness itself notices nothing.
    assert ran.returncode == 1
    assert f"screenshot ({wire}, request 2): the image <image/png 64x64 15c20790> was lost" in ran.stderr


@on_each_wire
def test_the_fixed_harness_passes(wire):
    ran = wiretest_run(wire)
    assert ran.returncode == 0, ran.stderr
    assert "image: 1 moved" in ran.stderr


@on_each_wire
def test_the_fixed_harness_streams_and_retries(wiretest, wire):
    wiretest.script(ProviderError(429), Call("screenshot", {"page": "checkout"}), "A red circle.")
    run_harness(wiretest, wire, "--stream")
    wiretest.assert_survived("screenshot", text="timed out", image=IMAGE, error=True)


def test_the_bug_hides_while_the_tool_succeeds(wiretest):
    wiretest.script(Call("screenshot", {"page": "home"}), "A red circle.")
    run_harness(wiretest, "anthropic", "--broken")
    wiretest.assert_survived("screenshot", text="loaded", image=IMAGE, error=False)
