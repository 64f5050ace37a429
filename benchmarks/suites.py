"""Real pytest runs: suites that use a recorder's fixture, and suites that do not."""

import pickle
from pathlib import Path
from statistics import median

from benchmarks import chats
from benchmarks.commands import Command, interleave, medians
from benchmarks.worker import KEY

_PLUGINS = {
    "wiretest": ["-p", "syrupy", "-p", "wiretest.plugin"],
    "cassetter": ["-p", "cassetter.pytest_plugin"],
    "vcrpy": ["-p", "syrupy", "-p", "pytest_recording.plugin"],
    "none": [],
    "only wiretest": ["-p", "wiretest.plugin"],
}
_SUITE = """
import functools
import pickle
from pathlib import Path

import openai
import pytest

LOADS = pickle.loads(Path("loads.pickle").read_bytes())


{keep}
def build_client():
    return openai.OpenAI(base_url="{url}/v1", api_key="{key}", max_retries=0)


@pytest.mark.{marker}
@pytest.mark.parametrize("number", range(len(LOADS)))
def test_turn(number{fixture}):
    load, client = LOADS[number], build_client()
    assert [client.chat.completions.create(**call.arguments).id for call in load.calls] == load.expected
"""
_SURVIVED = """\
    text = load.calls[1].arguments["messages"][2]["content"]
    wiretest.assert_survived("screenshot", text=text, image=load.media[0], error=False)
"""
_SNAPSHOT = "    wiretest.assert_snapshot()\n"


def pytest_run(folder, plugins, tests, *arguments):
    arguments = ["-m", "pytest", "-q", "-p", "no:cacheprovider", *_PLUGINS[plugins], *arguments]
    return Command(arguments, folder, f"{tests} passed")


def recorded_suite(folder: Path, recorder, tests, provider, *, snapshots=False, shares_client=True):
    """Write and record a suite of tool turns, each with a small image. Gives the command that replays it."""
    folder.mkdir()
    loads = [chats.tool_loops(first=number, size=chats.SMALL_SIZE) for number in range(tests)]
    (folder / "loads.pickle").write_bytes(pickle.dumps(loads))
    (folder / "pytest.ini").write_text("[pytest]\n")
    keep = "@functools.cache" if shares_client else ""
    if recorder == "wiretest":
        source = _SUITE.format(url=provider.url, key=KEY, keep=keep, marker="wiretest", fixture=", wiretest")
        source += _SURVIVED + _SNAPSHOT * snapshots
        recording = ["--wiretest=record", "--snapshot-update"]
    else:
        source = _SUITE.format(url=provider.url, key=KEY, keep=keep, marker="vcr", fixture="")
        recording = ["--record-mode=once"]
    (folder / "test_suite.py").write_text(source)
    provider.expect(answer for load in loads for answer in load.answers)
    pytest_run(folder, recorder, tests, *recording).cpu()
    return pytest_run(folder, recorder, tests)


def suite_seconds(folder, tests, provider, rounds):
    """Under cassetter, under wiretest with `assert_survived`, and with a snapshot as well."""
    suites = [
        recorded_suite(folder / "cassetter", "cassetter", tests, provider),
        recorded_suite(folder / "survived", "wiretest", tests, provider),
        recorded_suite(folder / "snapshots", "wiretest", tests, provider, snapshots=True),
    ]
    return medians([suite.cpu for suite in suites], rounds)


def own_client_seconds(folder, tests, provider, rounds):
    """A suite that builds a client in each test: under wiretest with `assert_survived`, and under vcrpy."""
    suites = [recorded_suite(folder / one, one, tests, provider, shares_client=False) for one in ("wiretest", "vcrpy")]
    return medians([suite.cpu for suite in suites], rounds)


def watch_seconds(folder, tests, provider, rounds):
    """One vcrpy suite: alone, and watched."""
    alone = recorded_suite(folder / "vcrpy", "vcrpy", tests, provider)
    flags = [*_PLUGINS["only wiretest"], "--wiretest=watch"]
    watched = alone._replace(arguments=alone.arguments + flags, says=f"{2 * tests} model requests")
    return medians([alone.cpu, watched.cpu], rounds)


def added_seconds(folder, tests, rounds):
    """A suite that does not use wiretest: what the plugin adds to it."""
    folder.mkdir()
    (folder / "pytest.ini").write_text("[pytest]\n")
    (folder / "test_plain.py").write_text("".join(f"def test_{n}():\n    assert {n} >= 0\n" for n in range(tests)))
    runs = [pytest_run(folder, plugins, tests).cpu for plugins in ("none", "only wiretest")]
    without, with_plugin = interleave(runs, rounds)
    return median(map(float.__sub__, with_plugin, without))
