"""Recordings of sockets in the commands and in other recorders' layouts."""

import asyncio
import json

import pytest
import websockets.asyncio.client
import yaml

import wiretest
from tests.review.repository import Repository
from tests.sockets.support import ROUND
from tests.support.loopback import NOWHERE
from tests.support.sockets import (
    AGENTS,
    ASK,
    IMAGE,
    PNG,
    RESPOND,
    SET_UP,
    TEXT,
    WIRE_OF,
    create,
    provider,
    realtime_sync,
    result,
)
from wiretest import Session, WiretestError
from wiretest.checks.snapshot import take_snapshots
from wiretest.conversation.volatile import Volatile

LAYOUTS = {
    "list": {"interactions": [{"kind": "message", "direction": way, "data": data} for way, data in ROUND]},
    "cassetter": {
        "version": 1,
        "interactions": [],
        "ws_interactions": [
            {
                "uri": "wss://provider.invalid/v1/realtime?model=gpt-realtime",
                "frames": [
                    {
                        "direction": "send" if way == "sent" else "recv",
                        "frame_type": "text",
                        "body": {"type": "text", "content": json.dumps(data)},
                    }
                    for way, data in ROUND
                ],
            }
        ],
    },
}


@pytest.fixture
def repo(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return Repository(tmp_path, capsys)


@pytest.mark.parametrize("name", ["responses-aiohttp", "realtime-sync", "live"])
def test_check_show_and_diff_read_cassettes_and_snapshots(name, repo):
    wire = WIRE_OF[name.split("-")[0]]
    for fault in (None, "dropped", "stringified"):
        with provider(secure=name == "live") as url, Session(f"{fault}.json", "record", allow="image-as-text") as run:
            AGENTS[name](url, fault)
        repo.write(f"{fault}/shot.{wire}.json", take_snapshots(run.exchanges, run.tool_calls, Volatile())[wire])
    assert repo.run("check", "None.json").status == 0
    assert "image-as-text" in repo.run("check", "stringified.json").out
    assert f"request 2 ({wire}" in (shown := repo.run("show", "None.json").out)
    assert "image/png" in shown
    for pair in (["None.json", "dropped.json"], [f"None/shot.{wire}.json", f"dropped/shot.{wire}.json"]):
        [loss] = repo.titles(*pair)["worse"]
        assert loss.startswith(f"screenshot on {wire}: image")
        assert TEXT in repo.run("diff", *pair, "--format", "html").out


@pytest.mark.parametrize("layout", LAYOUTS)
def test_another_recorders_file_is_judged_replayed_and_imported(layout, repo):
    path = repo.write("old.yaml", yaml.safe_dump(json.loads(json.dumps(LAYOUTS[layout]))))
    wiretest.load(path).assert_survived("screenshot", text=TEXT, image=PNG)
    assert repo.run("import", "old.yaml", "-o", "new.json").status == 0
    for cassette in ("old.yaml", "new.json"):
        with Session(cassette):
            assert realtime_sync(NOWHERE) == "Done."
        with pytest.raises(AssertionError, match="image"), Session(cassette):
            realtime_sync(NOWHERE, "dropped")


def test_a_frame_with_no_direction_is_damage(repo):
    path = repo.write("old.json", json.dumps({"interactions": [{"direction": "up", "data": RESPOND}]}))
    with pytest.raises(WiretestError, match="sent or received"):
        wiretest.load(path)


def test_cassetter_is_watched_while_it_records_and_replays(tmp_path):
    cassetter = pytest.importorskip("cassetter")

    async def talk(url, beside=({**ASK, "content": [IMAGE]},)):
        async with websockets.asyncio.client.connect(f"{url.replace('http', 'ws')}/v1/realtime?model=m") as socket:
            for turn in ([SET_UP, create(ASK)], [result("call_1"), *map(create, beside)]):
                for frame in [*turn, RESPOND]:
                    await socket.send(json.dumps(frame))
                while "response.done" not in await socket.recv():
                    pass

    with provider() as url:
        for mode in ("all", "none"):
            recorder = cassetter.use_cassette(str(tmp_path / "a.yaml"), record_mode=mode, intercept=["websockets"])
            with recorder, Session(mode="watch") as session:
                asyncio.run(talk(url))
                session.assert_survived("screenshot", text=TEXT)
    with (
        pytest.raises(AssertionError, match="image moved → lost"),
        cassetter.use_cassette(str(tmp_path / "a.yaml"), record_mode="none", intercept=["websockets"]),
        Session(mode="watch"),
    ):
        asyncio.run(talk(url, beside=()))
    wiretest.load(tmp_path / "a.yaml").assert_survived("screenshot", text=TEXT)
