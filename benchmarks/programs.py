"""The `wiretest` command, start-up included, on a few files and on many."""

import json
import shutil
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from benchmarks import chats, shapes, suites
from benchmarks.commands import Command, medians
from benchmarks.load import Load
from benchmarks.provider import Provider
from benchmarks.report import heading, ratio, row
from tests.support import layouts

_LOAD_YAML = """
import pathlib, sys, yaml
for path in pathlib.Path(sys.argv[1]).iterdir():
    yaml.load(path.read_bytes(), yaml.CSafeLoader)
"""
_CLIENT = """
import os, pathlib, urllib.request
for body in pathlib.Path("bodies").read_bytes().splitlines():
    url = os.environ["WIRETEST_URL"] + "/v1/messages"
    urllib.request.urlopen(urllib.request.Request(url, body, {"content-type": "application/json"})).read()
"""


def run(bench):
    heading("The command line", "task", "as a multiple of", "CPU")
    with tempfile.TemporaryDirectory() as name:
        for measures in (_recordings, _diffs, _runs):
            (folder := Path(name, measures.__name__)).mkdir()
            for task, floor_name, command, floor in measures(bench, folder):
                row(task, floor_name, ratio(*medians([command.cpu, floor.cpu], bench.rounds(3))))


def _wiretest(folder, *arguments, says="", status=0):
    return Command(["-m", "wiretest", *arguments], folder, says, status)


def _recordings(bench, folder):
    wires = [wire for wire in shapes.SDKS if wire != "bedrock-converse"]  # Its stream is no text.
    loops = [
        shapes.on_wire(bench.provider.url, wire, 3, chats.SMALL_SIZE, stream=stream)
        for wire in wires
        for stream in (False, True)
    ]
    corpora = {
        "10 vcrpy files": (loops * 10)[: bench.size(10)],
        "1,000 vcrpy files": (loops * 1000)[: bench.size(1000)],
        "one vcrpy file of 100 text turns": [shapes.on_wire(bench.provider.url, "gemini", bench.size(100))],
        "one vcrpy file of 21 screenshot turns": [
            shapes.on_wire(bench.provider.url, "anthropic", bench.size(21), chats.FULL_SIZE)
        ],
    }
    for number, (title, loads) in enumerate(corpora.items()):
        (source := folder / f"recordings{number}").mkdir()
        texts = {id(load): _as_vcrpy(load) for load in {id(load): load for load in loads}.values()}
        for at, load in enumerate(loads):
            (source / f"{at}.yaml").write_bytes(texts[id(load)])
        commands = {
            "check": _wiretest(folder, "check", source, says=f"{sum(len(load.calls) for load in loads)} "),
            "import": _wiretest(folder, "import", source, "--force", "--output", f"imported{number}"),
        }
        if len(loads) == 1:
            commands["show"] = _wiretest(folder, "show", source / "0.yaml", says=chats.TOOL)
        for verb, command in commands.items():
            yield f"`{verb}`, {title}", "PyYAML's C loader", command, Command(["-c", _LOAD_YAML, source], folder)


def _as_vcrpy(load):
    pairs = zip(load.calls, load.answers, strict=True)
    return layouts.vcrpy([("http://localhost" + path, body, answer.chunks[0]) for (path, body), answer in pairs])


def _diffs(bench, folder):
    """A real snapshot under many names. One in ten has lost its image."""
    suites.recorded_suite(folder / "suite", "wiretest", 1, bench.provider, snapshots=True)
    snapshot = next((folder / "suite/__artifacts__").rglob("*.json")).read_text()
    damaged = json.loads(snapshot)
    damaged["verdicts"], damaged["messages"] = damaged["verdicts"][:-1], damaged["messages"][:-1]
    commands = []
    for number, count in enumerate((bench.size(1000), bench.size(100))):
        (before := folder / f"before{number}").mkdir()
        for at in range(count):
            (before / f"test_{at}.openai-chat.json").write_text(snapshot)
        after = shutil.copytree(before, folder / f"after{number}")
        for path in sorted(after.iterdir())[::10]:
            path.write_text(json.dumps(damaged, indent=2))
        commands.append(_wiretest(folder, "diff", before, after, says="image", status=1))
    yield "`diff`, 1,000 snapshots", "`diff`, 100 snapshots", *commands
    yield "`diff`, 100 snapshots", "Python's start-up", commands[1], Command(["-c", "pass"], folder)


def _runs(bench, folder):
    for title, turns, size in (("1 turn", 1, None), ("21 screenshot turns", bench.size(21), chats.FULL_SIZE)):
        (own := folder / title).mkdir()
        load = shapes.on_wire(bench.provider.url, "anthropic", turns, size)
        (own / "bodies").write_bytes(b"\n".join(call.body for call in load.calls))
        steps = [step if isinstance(step, str) else vars(step) for step in shapes.script_of(turns)]
        (own / "script.json").write_text(json.dumps(steps))
        client = Command(["-c", _CLIENT], own)
        command = _wiretest(own, "run", "--script", "script.json", "--", sys.executable, *client.arguments)
        yield f"`run`, {title}", "its child against a bare server", command, _Served(client, load, bench.provider)


class _Served(NamedTuple):
    client: Command
    load: Load
    provider: Provider

    def cpu(self):
        self.provider.expect(self.load.answers)
        return self.client.cpu(WIRETEST_URL=self.provider.url)
