"""Nothing waits for ever: clients that wait in vain, ask for too much, reconnect or never close."""

import json
import threading
import time

import pytest

from tests.sockets.support import open_socket
from tests.support.loopback import NOWHERE
from tests.support.sockets import ASK, IMAGE, RESPOND, SET_UP, create, provider, realtime_sync, result, send, until
from wiretest import Call, Session
from wiretest.sockets.duplex_player import DuplexPlayer


@pytest.mark.parametrize(("answers", "awaited"), [(False, "the result of each call"), (True, "asks for a reply")])
def test_a_client_that_waits_for_ever_is_told_what_is_missing(answers, awaited):
    with pytest.raises(AssertionError, match=awaited), Session(socket_wait=0.1) as session:  # noqa: PT012
        session.script(Call("screenshot"), "Done.")
        with open_socket(NOWHERE) as connection:
            send(connection, SET_UP, create(ASK), RESPOND)
            call_id = until(connection, "response.done")[-1]["response"]["output"][0]["call_id"]
            if answers:
                send(connection, result(call_id))
            until(connection, None)
    assert awaited in connection.close_reason


def test_a_frame_that_the_recording_lacks_fails_and_so_does_a_second_socket(path):
    with provider() as url, Session(path, "record"):
        realtime_sync(url)
    with pytest.raises(AssertionError, match="the cassette has no exchange"), Session(path), open_socket(url) as socket:  # noqa: PT012
        send(socket, SET_UP, create(ASK), RESPOND, result("call_1"), create({**ASK, "content": [IMAGE]}), RESPOND)
        send(socket, RESPOND)
        assert until(socket, None)[-1]["type"] == "error"
    with pytest.raises(AssertionError, match="no recording of it is left"), Session(path):  # noqa: PT012
        realtime_sync(url)
        realtime_sync(url)


def test_code_that_reconnects_for_ever_is_stopped():
    with pytest.raises(AssertionError, match="no step left"), Session() as session:  # noqa: PT012
        session.script("Done.")
        while True:
            try:
                with open_socket(NOWHERE) as connection:
                    send(connection, SET_UP, RESPOND, RESPOND)
                    until(connection, None)
            except Exception:
                continue


def test_a_socket_that_is_left_open_ends_with_the_session_and_is_judged(monkeypatch):
    # The last frame is then still on its way when the session ends.
    hear = DuplexPlayer._hear
    monkeypatch.setattr(DuplexPlayer, "_hear", lambda *arguments: time.sleep(0.15) or hear(*arguments))
    threads = set(threading.enumerate())
    with pytest.raises(AssertionError, match="as text"), Session() as session:  # noqa: PT012
        session.script(Call("screenshot"))
        connection = open_socket(NOWHERE).__enter__()
        send(connection, SET_UP, create(ASK), RESPOND)
        call_id = until(connection, "response.done")[-1]["response"]["output"][0]["call_id"]
        send(connection, result(call_id, json.dumps(IMAGE)))
    until(connection, None)
    assert connection.close_code == 1001
    for thread in set(threading.enumerate()) - threads:
        thread.join(5)
        assert not thread.is_alive()
