"""Realtime: the orders in which clients send results and ask for replies."""

import json

import pytest

from tests.sockets.support import open_socket
from tests.support.loopback import NOWHERE
from tests.support.sockets import ASK, CALL, DONE, RESPOND, SET_UP, create, provider, reply, result, send, until
from wiretest import Call, Session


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


@pytest.mark.parametrize(("after", "is_owed"), [([], True), ([create(ASK)], False)])
def test_a_call_may_wait_only_while_the_user_speaks(after, is_owed):
    with Session(allow="call-without-result") as session:
        session.script(Call("screenshot"), "Done.")
        with open_socket(NOWHERE) as connection:
            for frames in ([SET_UP, create(ASK)], after):
                send(connection, *frames, RESPOND)
                until(connection, "response.done")
    assert [finding.rule for finding in session.findings] == ["call-without-result"] * is_owed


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
