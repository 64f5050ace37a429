import base64
import random

from websockets.sync.client import connect

from tests.support.sockets import ASK, CALL, DONE, IMAGE, RESPOND, SET_UP, create, reply, result

REALTIME = "/v1/realtime?model=gpt-realtime"
SOUNDS = [random.Random(seed).randbytes(960) for seed in range(8)]
ROUND = [
    ("received", {"type": "session.created", "session": {"model": "gpt-realtime"}}),
    *(("sent", one) for one in (SET_UP, create(ASK), RESPOND)),
    *(("received", one) for one in reply(1, CALL)),
    *(("sent", one) for one in (result("call_1"), create({**ASK, "content": [IMAGE]}), RESPOND)),
    *(("received", one) for one in reply(2, DONE)),
]


def open_socket(url, path=REALTIME, **options):
    return connect(url.replace("http", "ws") + path, **options)


def append(sound):
    return {"type": "input_audio_buffer.append", "audio": base64.b64encode(sound).decode()}
