"""Recordings of sockets in the commands, in other recorders' layouts and in scenarios, and fuzzing of their readers."""

import asyncio
import json
import random
from base64 import b64encode, urlsafe_b64encode
from itertools import count

import pytest
import websockets.asyncio.client
import yaml

import wiretest
from tests.review.repository import Repository
from tests.support.loopback import NOWHERE
from tests.support.sockets import (
    AGENTS,
    ASK,
    CALL,
    DONE,
    IMAGE,
    PNG,
    RESPOND,
    SET_UP,
    TEXT,
    WIRE_OF,
    create,
    provider,
    realtime_sync,
    reply,
    result,
)
from wiretest import Session, WiretestError
from wiretest.checks.snapshot import take_snapshots
from wiretest.conversation.http import Request
from wiretest.conversation.volatile import Volatile
from wiretest.importers.socket_files import exchanges_of
from wiretest.reports.transcript import conversation_lines
from wiretest.session.exchange_log import ExchangeLog
from wiretest.wires.frames import RECEIVED, SENT, Frame, Tape, read_tape

ROUND = [
    ("received", {"type": "session.created", "session": {"model": "gpt-realtime"}}),
    *(("sent", one) for one in (SET_UP, create(ASK), RESPOND)),
    *(("received", one) for one in reply(1, CALL)),
    *(("sent", one) for one in (result("call_1"), create({**ASK, "content": [IMAGE]}), RESPOND)),
    *(("received", one) for one in reply(2, DONE)),
]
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


def test_a_tape_gives_back_every_frame():
    chance, tape, written = random.Random(1), Tape(), []
    words = [
        b"\n",
        b"\r",
        b"\n\n",
        b"\0",
        b"data: ",
        b"event: close",
        b"id: 1",
        "é".encode(),
        b" ",
        b'"delta":""',
        b"\x0c",
    ]
    for number in range(3000):
        sound = chance.choice([b64encode, urlsafe_b64encode])(chance.randbytes(chance.choice([0, 5, 900, 900, 900])))
        audio = b'{"event_id":"%b","delta":"%b"}' % (
            b"e%d" % number if number % 9 else b"",
            sound[: chance.choice([None] * 9 + [-1])],
        )
        text = b"".join(chance.choices(words, k=chance.randrange(5)))
        frame = chance.choice([Frame(audio)] * 6 + [Frame(text), Frame(text, True), Frame(chance.randbytes(3), True)])
        written.append((SENT if number // 50 % 2 else RECEIVED, frame))
        tape.add(frame, written[-1][0], has_audio=True)
    response = tape.response()
    assert [line[:2] for line in read_tape(response.body, response.track)] == written
    for _ in range(30):
        at = chance.randrange(4000)
        damaged = response.body[:at] + chance.choice(words) + response.body[at + chance.randrange(9) : 4000]
        assert len([*read_tape(damaged, response.track[:1])]) < 1000


@pytest.mark.parametrize("path", ["/v1/realtime?model=m", "/BidiGenerateContent", "/v1/responses", "/feed"])
def test_no_order_or_shape_of_frames_breaks_the_reader(path):
    live = [
        {"setup": {"model": "m", "tools": [{"functionDeclarations": [{"name": "a", "behavior": "NON_BLOCKING"}]}]}},
        {"clientContent": {"turns": [{"role": "user", "parts": [{"text": "Go."}]}], "turnComplete": True}},
        {"realtimeInput": {"audio": {"mimeType": "audio/pcm", "data": "AAAA"}}},
        {"toolCall": {"functionCalls": [{"id": "1", "name": "a", "args": {}}]}},
        {"toolCallCancellation": {"ids": ["1"]}},
        {"toolResponse": {"functionResponses": [{"id": "1", "name": "a", "response": {"output": 1}}]}},
        {"serverContent": {"modelTurn": {"parts": [{"text": "Hi."}]}, "turnComplete": True}},
    ]
    events = live if "Bidi" in path else [*(data for _, data in ROUND), {"type": "error", "status": 429}]
    chance = random.Random(path)

    def spoilt(value):
        if chance.random() < 0.06:
            return chance.choice([None, 1, True, "", "x", [], {}, [1], [[]], {"a": []}])
        if isinstance(value, dict):
            return {key: spoilt(item) for key, item in value.items()}
        return [*map(spoilt, value)] if isinstance(value, list) else value

    for _ in range(150):
        heard = [(chance.random() < 0.5, Frame.of(json.dumps(spoilt(chance.choice(events))))) for _ in range(14)]
        pairs = [*exchanges_of(Request("GET", f"wss://provider.invalid{path}"), [*heard, (False, (1011, ""))], count())]
        log = ExchangeLog.of_recording(pairs, "fuzzed")
        assert [*conversation_lines(log)]
        take_snapshots(log.exchanges, log.tool_calls, Volatile())
        # With no request there is no place for a frame of the Responses API.
        kept = [line.frame for _, one in pairs for line in read_tape(one.body, one.track) if line.kind == RECEIVED]
        assert sorted(kept) == sorted(frame for is_sent, frame in heard if not is_sent) or not pairs
