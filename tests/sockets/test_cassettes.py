"""What a socket's cassette keeps and leaves out, and what counts as drift from it."""

import json
from functools import partial

import pytest
from websockets.exceptions import InvalidStatus

from tests.sockets.support import REALTIME, SOUNDS, append, open_socket
from tests.support.sockets import ASK, DONE, RESPOND, SET_UP, create, model, provider, realtime_sync, reply, send, until
from wiretest import Session


def test_a_refused_handshake_is_replayed_only_if_that_is_meant(path):
    def run(url, mode, **options):
        with Session(path, mode, **options), pytest.raises(InvalidStatus, match="401"):
            open_socket(url)

    with provider(process_request=lambda connection, _: connection.respond(401, "No.")) as url:
        with pytest.raises(AssertionError, match="answered 401"):
            run(url, "record")
        run(url, "record", record_errors=True)
    run(url, "replay")


def test_no_secret_of_the_handshake_or_of_a_frame_is_stored(path):
    key, in_url, in_tool = (f"{kind}Zq8Lm3Vx7Kp2Rt9Wb4Nc6Hd1" for kind in ("head", "url", "tool"))

    def echo(connection):
        until(connection, "response.create")
        created, *rest = reply(1, DONE)
        pieces = [{"type": "response.output_audio_transcript.delta", "delta": one} for one in (key[:9], key[9:])]
        sound = {"type": "response.output_audio.delta", "delta": append(SOUNDS[0])["audio"]}
        send(connection, created, pieces[0], sound, pieces[1], *rest)
        connection.send(b"\x00\xff" + key.encode())
        connection.recv()

    def run(url, mode):
        with (
            Session(path, mode),
            open_socket(url, f"{REALTIME}&api-key={in_url}", additional_headers={"api-key": key}) as connection,
        ):
            tools = [{"type": "mcp", "authorization": in_tool}]
            send(connection, {"type": "session.update", "session": {"tools": tools}}, RESPOND)
            until(connection, "response.done")
            return connection.recv()

    with provider(echo) as url:
        run(url, "record")
    stored = b"".join(file.read_bytes() for file in path.parent.rglob("*") if file.is_file())
    assert b"Zq8Lm" not in stored
    assert b"Kp2Rt9" not in stored
    assert run(url, "replay") == b"\x00\xff" + b"x" * len(key)


def test_recording_again_changes_only_the_table_of_values(path):
    documents = []
    for salt in "ab":
        with provider(partial(model, salt=salt)) as url, Session(path, "rerecord"):
            realtime_sync(url)
        documents.append(json.loads(path.read_text()))
    assert documents[0]["exchanges"] == documents[1]["exchanges"]
    assert documents[0]["values"] != documents[1]["values"]


def test_other_frames_are_drift_that_can_be_accepted(path):
    def run(url, text, **options):
        with Session(path, **options), open_socket(url) as connection:
            send(
                connection,
                SET_UP,
                *(create({**ASK, "content": [{"type": "input_text", "text": one}]}) for one in text),
                RESPOND,
            )
            until(connection, "response.done")

    with provider() as url:
        run(url, "a", mode="record")
    with pytest.raises(AssertionError, match=r"drift(?s:.*)frames\[1\].item.content\[0\].text"):
        run(url, "b")
    run(url, "bc", drift="accept")
    run(url, "bc")
