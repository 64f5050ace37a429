"""Realtime and Live: the orders that clients use, speech, cancellations, closes, and clients that wait in vain."""

import base64
import json
import random
import threading
import time
import tracemalloc
from functools import partial

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.support.loopback import NOWHERE
from tests.support.sockets import (
    ASK,
    CALL,
    DONE,
    IMAGE,
    PNG,
    RESPOND,
    SET_UP,
    create,
    model,
    provider,
    realtime_sync,
    reply,
    result,
    send,
    until,
)
from wiretest import Call, Cut, ProviderError, Session
from wiretest.sockets.duplex_player import DuplexPlayer

REALTIME, LIVE = "/v1/realtime?model=gpt-realtime", "/ws/google.ai.GenerativeService.BidiGenerateContent"
SETUP = {"setup": {"model": "models/gemini-live", "tools": [{"functionDeclarations": [{"name": "screenshot"}]}]}}
LOOK = {"clientContent": {"turns": [{"role": "user", "parts": [{"text": "Look."}]}], "turnComplete": True}}
SOUNDS = [random.Random(seed).randbytes(960) for seed in range(8)]


def open_socket(url, path=REALTIME, **options):
    return connect(url.replace("http", "ws") + path, **options)


def append(sound):
    return {"type": "input_audio_buffer.append", "audio": base64.b64encode(sound).decode()}


def answer(call_id, **response):
    return {"toolResponse": {"functionResponses": [{"id": call_id, "name": "screenshot", "response": response}]}}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "call.json"


def two_calls(connection):
    """Ends its first reply only once it has a result, as a slow one does."""
    *start, end = reply(1, CALL, CALL | {"call_id": "call_2"})
    until(connection, "response.create")
    send(connection, *start)
    item = json.loads(connection.recv())["item"]
    send(connection, {"type": "conversation.item.added", "item": item}, end)
    until(connection, "response.create")
    send(connection, *reply(2, DONE))
    connection.recv()


def answer_both(url, ids, *, waits_for, item_id=""):
    with open_socket(url) as connection:
        send(connection, SET_UP, create(ASK), RESPOND)
        until(connection, waits_for)
        for call_id in ids:
            frame = result(call_id, f"For {call_id}.")
            frame["item"]["id"] = item_id + call_id
            send(connection, frame)
            if call_id == ids[0]:
                confirmed = until(connection, "conversation.item.added")[-1]["item"]["id"]
        send(connection, RESPOND)
        while until(connection, "response.done")[-1]["response"]["id"] != "resp_2":
            pass
    return confirmed


def test_replay_takes_results_early_or_late_in_any_order_and_echoes_new_ids(path):
    with provider(two_calls) as url, Session(path, "record") as session:
        answer_both(url, ["call_1", "call_2"], waits_for="response.output_item.done", item_id="old_")
    assert [call.result.text for call in session.tool_calls] == ["For call_1.", "For call_2."]
    for ids in (["call_1", "call_2"], ["call_2", "call_1"]):
        for waits_for in ("response.output_item.done", "response.done"):
            with Session(path) as session:
                assert answer_both(url, ids, waits_for=waits_for, item_id="new_") == f"new_{ids[0]}"
            assert session.findings == []


def test_a_client_that_asks_after_each_result_gets_one_real_reply(path):
    def ask_twice(url):
        with open_socket(url) as connection:
            send(connection, SET_UP, create(ASK), RESPOND)
            replies = [until(connection, "response.done")[-1]["response"]["output"]]
            send(connection, {"type": "session.update", "session": {"type": "realtime", "tracing": "auto"}})
            for call in replies[0]:
                frame = result(call["call_id"], f"For {call['call_id']}.")
                send(connection, create(frame["item"] | {"id": f"item_{len(replies)}"}), RESPOND)
                replies.append(until(connection, "response.done")[-1]["response"]["output"])
        return [*map(len, replies)]

    with provider(two_calls) as url, Session(path, "record"):
        answer_both(url, ["call_1", "call_2"], waits_for="response.output_item.done", item_id="old_")
    with Session(path):
        assert ask_twice(url) == [2, 0, 1]
    with Session() as session:
        session.script([Call("screenshot"), Call("screenshot", {"page": 2})], "Done.")
        assert ask_twice(NOWHERE) == [2, 0, 1]
    assert (len(session.exchanges), session.findings) == (2, [])


def test_replay_confirms_the_set_up_to_a_client_that_now_waits_for_that(path):
    def late(connection):
        until(connection, "response.create")
        send(connection, {"type": "session.updated"}, *reply(1, DONE))
        connection.recv()

    with provider(late) as url, Session(path, "record"), open_socket(url) as connection:
        send(connection, SET_UP, create(ASK), RESPOND)
        recorded = until(connection, "response.done")
    with Session(path), open_socket(url) as connection:
        send(connection, SET_UP)
        first = until(connection, "session.updated")
        send(connection, create(ASK), {"type": "response.cancel"}, RESPOND)
        assert first + until(connection, "response.done") == recorded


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


@pytest.mark.parametrize(
    ("frames", "awaited"), [([], "the result of each call"), ([result("call_1")], "asks for a reply")]
)
def test_a_client_that_waits_for_ever_is_told_what_is_missing(frames, awaited):
    with pytest.raises(AssertionError, match=awaited), Session(socket_wait=0.1) as session:  # noqa: PT012
        session.script(Call("screenshot"), "Done.")
        with open_socket(NOWHERE) as connection:
            send(connection, SET_UP, create(ASK), RESPOND)
            call_id = until(connection, "response.done")[-1]["response"]["output"][0]["call_id"]
            send(connection, *(result(call_id) for _ in frames))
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


@pytest.mark.parametrize(("after", "is_owed"), [([], True), ([create(ASK)], False)])
def test_a_call_may_wait_only_while_the_user_speaks(after, is_owed):
    with Session(allow="call-without-result") as session:
        session.script(Call("screenshot"), "Done.")
        with open_socket(NOWHERE) as connection:
            for frames in ([SET_UP, create(ASK)], after):
                send(connection, *frames, RESPOND)
                until(connection, "response.done")
    assert [finding.rule for finding in session.findings] == ["call-without-result"] * is_owed


@pytest.mark.parametrize("cancels", [True, False])
def test_a_cancelled_live_call_needs_no_result(cancels, path):
    def server(connection):
        until(connection, "clientContent")
        send(connection, {"toolCall": {"functionCalls": [{"id": one, "name": "screenshot"} for one in "ab"]}})
        send(connection, {"toolCallCancellation": {"ids": ["a"]}} if cancels else {"goAway": {}})
        connection.recv()
        send(connection, {"serverContent": {"turnComplete": True}})
        connection.recv()

    with provider(server) as url:
        for mode in ("record", "replay"):
            with Session(path, mode, allow="call-without-result") as session, open_socket(url, LIVE) as connection:
                send(connection, SETUP, LOOK)
                until(connection, "toolCallCancellation" if cancels else "goAway")
                send(connection, answer("b", output="Here."))
                until(connection, "serverContent")
            assert [finding.rule for finding in session.findings] == ["call-without-result"] * (not cancels)


def test_live_waits_for_every_result_and_reads_a_flag_and_an_image_in_the_next_turn():
    picture = {"inline_data": {"mime_type": "image/png", "data": base64.urlsafe_b64encode(PNG).decode()}}
    with Session() as session:
        session.script([Call("screenshot"), Call("screenshot", {"page": 2})], "Hm.", "Done.")
        with open_socket(NOWHERE, LIVE) as connection:
            send(connection, SETUP, LOOK)
            first, second = (call["id"] for call in until(connection, "toolCall")[-1]["toolCall"]["functionCalls"])
            send(connection, answer(first, error="Timed out."), answer(second, output="The image follows."))
            send(
                connection, {"client_content": {"turns": [{"role": "user", "parts": [picture]}], "turn_complete": True}}
            )
            until(connection, "usageMetadata")
            until(connection, "usageMetadata")
        session.assert_survived("screenshot", call=0, error=True)
        session.assert_survived("screenshot", call=1, image=PNG, error=False)
    assert [len(exchange.tool_results) for exchange in session.exchanges] == [0, 2, 0]


@pytest.mark.parametrize(
    ("step", "code"),
    [(ProviderError(400), 1007), (Cut("Some words.", "error"), 1011), (Cut(Call("screenshot", {"a": 1})), 1006)],
)
def test_a_scripted_failure_closes_a_live_socket(step, code):
    with Session() as session:
        session.script(step)
        with open_socket(NOWHERE, LIVE) as connection:
            send(connection, SETUP, LOOK)
            assert not any("toolCall" in event for event in until(connection, None))
    assert connection.close_code == code


def test_a_close_code_is_kept_and_an_outage_is_not_saved_unasked(path):
    def close_with(code, connection):
        until(connection, "clientContent")
        connection.close(code, "Not so.")

    def run(url, *args):
        with Session(path, *args) as session, open_socket(url, LIVE) as connection:
            send(connection, SETUP, LOOK)
            until(connection, None)
        return connection.close_code, connection.close_reason, session.exchanges[0].response.status

    with provider(partial(close_with, 1011)) as url, pytest.raises(AssertionError, match="nothing was saved"):
        run(url, "record")
    with provider(partial(close_with, 1007)) as url:
        run(url, "record")
    assert run(url) == (1007, "Not so.", 400)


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


def test_sockets_that_are_open_at_once_each_get_their_own_turns(path):
    def parrot(connection):
        for frame in map(json.loads, connection):
            said = frame.get("item", {}).get("content", [{}])[0].get("text")
            send(connection, *(reply(said, DONE) if said else ()))

    def run(url, mode, names):
        with Session(path, mode), open_socket(url) as one, open_socket(url) as other:
            for turn in "12":
                for name, connection in zip(names, (one, other), strict=True):
                    item = {**ASK, "content": [{"type": "input_text", "text": name + turn}]}
                    send(connection, create(item))
                    assert until(connection, "response.done")[-1]["response"]["id"] == f"resp_{name}{turn}"

    with provider(parrot) as url:
        run(url, "record", "ab")
    run(url, "replay", "ba")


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
