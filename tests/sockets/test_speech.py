"""Audio: replies that follow speech, and the memory that a long call takes."""

import json
import random
import tracemalloc

import pytest

from tests.sockets.support import SOUNDS, append, open_socket
from tests.support.loopback import NOWHERE
from tests.support.sockets import DONE, RESPOND, provider, reply, send, until
from wiretest import Session


def listener(connection):
    for _ in SOUNDS:
        connection.recv()
    created, *rest = reply(1, DONE)
    deltas = [append(one) | {"type": "response.output_audio.delta", "event_id": f"e{one[0]}"} for one in SOUNDS]
    send(connection, {"type": "input_audio_buffer.speech_stopped"}, created, *deltas, *rest)
    connection.recv()


def speak(url, sounds):
    with open_socket(url) as connection:
        send(connection, *map(append, sounds))
        return until(connection, "response.done")


def test_a_reply_to_speech_waits_for_the_audio_however_it_is_cut(path):
    with provider(listener) as url, Session(path, "record"):
        recorded = speak(url, SOUNDS)
    assert [file.read_bytes() for file in (path.parent / "_media").glob("*.bin")] == [b"".join(SOUNDS * 2)]
    assert path.stat().st_size < 3000
    for sounds in (SOUNDS, [b"".join(SOUNDS)], SOUNDS[:-1]):
        with Session(path):
            assert speak(url, sounds) == recorded
    with (
        pytest.raises(AssertionError, match="audio from the client, which sent 0 of 7680"),
        Session(path, socket_wait=0.1),
    ):
        assert speak(url, []) == []
    with pytest.raises(AssertionError, match="unused recorded exchange"), Session(path), open_socket(url):
        pass


def test_a_script_answers_speech_at_a_pause_and_speaks():
    with Session() as session:
        session.script("Hello.")
        kinds = [event["type"] for event in speak(NOWHERE, SOUNDS)]
    assert kinds.index("input_audio_buffer.speech_stopped") < kinds.index("response.output_audio.delta")
    assert session.exchanges[0].reply.parts[0].text == "Hello."


def test_ten_minutes_of_audio_take_less_than_twice_their_size(path):
    """Half is the user's and half the model's, in frames of a quarter second."""
    count, size = 1200, 12_000

    def server(connection):
        sounds = random.Random(1)
        while json.loads(connection.recv())["type"] != "response.create":
            pass
        created, *rest = reply(1, DONE)
        send(connection, created)
        for number in range(count):
            send(
                connection,
                append(sounds.randbytes(size)) | {"type": "response.output_audio.delta", "event_id": f"e{number}"},
            )
        send(connection, *rest)
        connection.recv()

    def peak(url, mode):
        sounds = random.Random(2)
        tracemalloc.start()
        try:
            with Session(path, mode), open_socket(url, compression=None) as connection:
                for _ in range(count):
                    send(connection, append(sounds.randbytes(size)))
                send(connection, RESPOND)
                heard = sum(len(connection.recv(30)) for _ in range(count + 3))
            return heard, tracemalloc.get_traced_memory()[1] / (2 * count * size)
        finally:
            tracemalloc.stop()

    with provider(server) as url:
        recorded, recording = peak(url, "record")
    replayed, replaying = peak(url, "replay")
    assert recorded == replayed > count * size
    assert max(recording, replaying) < 2
