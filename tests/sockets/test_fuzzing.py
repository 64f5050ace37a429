"""Random and damaged frames, through the tape and the transcripts."""

import json
import random
from base64 import b64encode, urlsafe_b64encode
from itertools import count

import pytest

from tests.sockets.support import ROUND
from wiretest.checks.snapshot import take_snapshots
from wiretest.conversation.http import Request
from wiretest.conversation.volatile import Volatile
from wiretest.importers.socket_files import exchanges_of
from wiretest.reports.transcript import conversation_lines
from wiretest.session.exchange_log import ExchangeLog
from wiretest.wires.frames import RECEIVED, SENT, Frame, Tape, read_tape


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
