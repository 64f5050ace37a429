"""A user's git repository, with snapshots and cassettes of runs through the real SDKs."""

import json
import subprocess
from contextlib import suppress
from datetime import date
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.support.pictures import PNG
from tests.support.project import AGENTS
from tests.support.sdks import PROMPT, Outcome
from tests.support.server import stand_in
from wiretest import Call, Session
from wiretest.cassettes import Entry, write_cassette
from wiretest.checks.snapshot import take_snapshots
from wiretest.cli import main
from wiretest.conversation.volatile import Volatile
from wiretest.secrets.scrubbing import Scrubber
from wiretest.session.exchange_log import ExchangeLog

LOSS = "screenshot on anthropic: image intact → lost"


class Ran(NamedTuple):
    status: int
    out: str
    err: str


@cache
def traffic(wire="anthropic", *, tool="screenshot", text="Loaded.", image=PNG, failed=False, take=0, **options):
    """Each `take` is another recording, with its own ids, port, arguments and closing words."""
    call = Call(tool, {"page": "checkout" + "!" * take})
    server = stand_in(call, text=f"Seen {take + 1} times.", first_number=take * 10)
    # A faulty run is what these tests are after, so its findings do not matter here.
    with server, suppress(AssertionError), Session(mode="live") as session:
        tools = {tool: Outcome(text, image, failed)}
        AGENTS[wire].run(tools, url=server.url, **{"prompt": PROMPT, **options})
    assert len(session.exchanges) == 2
    return session


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    return subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True, text=True).stdout


class Repository:
    def __init__(self, path, capsys=None):
        self.path = Path(path)
        self._capsys = capsys
        self.path.mkdir(parents=True, exist_ok=True)
        git(self.path, "init", "--quiet", "--initial-branch=main")

    def write(self, name, content):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def snapshot(self, name="shot", wire="anthropic", *, folder="__artifacts__", **run):
        session = traffic(wire, **run)
        return self.write(f"{folder}/{name}.{session.exchanges[-1].dialect}.json", snapshot_of(session))

    def cassette(self, name="shot", wire="anthropic", *, folder="cassettes", offline=False, **run):
        day = date(2026, 1, 1 + run.get("take", 0))
        entries = [
            Entry.of(exchange, Scrubber(), recorded_at=day, seen_by_provider=not (offline and exchange.index))
            for exchange in traffic(wire, **run).exchanges
        ]
        write_cassette(path := self.path / folder / f"{name}.json", entries, self.path / folder / "_media")
        return path

    def commit(self):
        git(self.path, "add", "--all")
        git(self.path, "commit", "--quiet", "--allow-empty", "--message", "Record")

    def run(self, *arguments):
        self._capsys.readouterr()
        return Ran(main([*map(str, arguments)]), *self._capsys.readouterr())

    def diff(self, *arguments):
        return self.run("diff", *arguments)

    def review(self, *arguments):
        return json.loads(self.diff("--format", "json", *arguments).out)

    def titles(self, *arguments):
        review = self.review(*arguments)
        return {
            trend: [one["title"] for one in review[trend]] for trend in ("worse", "fixed", "other") if review[trend]
        }


def record(repo, name, pairs):
    entries = [
        Entry.of(one, Scrubber(), recorded_at=date(2026, 1, 1))
        for one in ExchangeLog.of_recording(pairs, name).exchanges
    ]
    write_cassette(repo.path / name, entries)


def snapshot_of(run):
    [text] = take_snapshots(run.exchanges, run.tool_calls, Volatile()).values()
    return text


def save_snapshot(repo, name, pairs):
    repo.write(name, snapshot_of(ExchangeLog.of_recording(pairs, name)))


KINDS = pytest.mark.parametrize("save", [Repository.snapshot, Repository.cassette], ids=["snapshot", "cassette"])
