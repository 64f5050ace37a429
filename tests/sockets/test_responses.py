"""Responses over a WebSocket: warm-ups, lanes, errors, cuts and quirks, and cassettes that have no socket."""

import json
import socket
import time

import openai
import pytest
from websockets.exceptions import ConnectionClosedError, InvalidStatus

from tests.sockets import support
from tests.support.loopback import NOWHERE
from tests.support.server import stand_in
from tests.support.sockets import DONE, TOOL, provider, reply, send, until
from wiretest import Call, Cut, ProviderError, Reply, Session
from wiretest.conversation.http import Response

ASK = {"type": "response.create", "model": "gpt-5", "tools": [TOOL], "input": "Look."}


def open_socket(url=NOWHERE):
    return support.open_socket(url, "/v1/responses")


def ask(connection, last="response.completed", **fields):
    send(connection, ASK | fields)
    return until(connection, last)


def test_a_warm_up_takes_no_step_and_can_be_continued():
    with Session() as session:
        session.script("Done.")
        with open_socket() as connection:
            warm = ask(connection, generate=False, input=[], store=False)[-1]["response"]
            said = ask(connection, previous_response_id=warm["id"], store=False)[-1]["response"]
    assert (warm["output"], said["output"][-1]["content"][0]["text"]) == ([], "Done.")
    assert session.exchanges[1].steps[0].source is session.exchanges[0]
    assert session.findings == []


def test_lanes_are_told_apart_though_their_events_take_turns(path):
    def interleave(connection):
        lanes = [json.loads(connection.recv())["stream_id"] for _ in "ab"]
        runs = [[{**one, "stream_id": lane} for one in reply(lane, DONE, last="response.completed")] for lane in lanes]
        for pair in zip(*runs, strict=True):
            send(connection, *reversed(pair))
        connection.recv()

    def both(url):
        with open_socket(url) as connection:
            for lane in "ab":
                send(connection, ASK | {"stream_id": lane, "input": lane})
            events = until(connection, "response.completed") + until(connection, "response.completed")
        return {lane: [one for one in events if one["stream_id"] == lane] for lane in "ab"}

    with provider(interleave) as url, Session(path, "record") as session:
        recorded = both(url)
    assert [exchange.reply.id for exchange in session.exchanges] == ["resp_a", "resp_b"]
    with Session(path):
        assert both(url) == recorded
    with Session() as session:
        session.script("For b.", when="b")
        session.script("For a.", when="a")
        assert "For b." in json.dumps(both(NOWHERE)["b"][-1])


def test_an_error_is_a_frame_and_the_socket_goes_on(path):
    refusal = {"type": "error", "status": 400, "error": {"code": "previous_response_not_found"}}

    def refuse_once(connection):
        for events in ([refusal], reply(1, DONE, last="response.completed"), []):
            connection.recv()
            send(connection, *events)

    def retry(url):
        with open_socket(url) as connection:
            [error] = ask(connection, "error", previous_response_id="resp_0")
            ask(connection)
        return error

    with Session() as session:
        session.script(ProviderError(429), "Done.")
        error = retry(NOWHERE)
    assert (error["status"], error["error"]["code"]) == (429, "rate_limit_exceeded")
    with provider(refuse_once) as url, Session(path, "record"):
        retry(url)
    with Session(path) as session:
        assert retry(url) == refusal
    assert [exchange.response.status for exchange in session.exchanges] == [400, 200]


@pytest.mark.parametrize(("by", "code"), [("connection", 1006), ("end", 1000)])
def test_a_cut_ends_the_socket_amid_the_arguments(by, code):
    with Session() as session:
        session.script(Cut(Call("screenshot", {"page": "checkout"}), by))
        with open_socket() as connection:
            events = ask(connection, last=None)
    assert (events[-1]["type"], connection.close_code) == ("response.function_call_arguments.delta", code)


@pytest.mark.parametrize("code", [1006, 1011])
def test_a_server_that_leaves_amid_a_reply_does_so_in_replay_too(code, path):
    def leave(connection):
        connection.recv()
        send(connection, reply(1)[0])
        connection.socket.shutdown(socket.SHUT_RDWR) if code == 1006 else connection.close(code)

    with provider(leave) as url:
        for mode in ("record", "replay"):
            with Session(path, mode) as session, open_socket(url) as connection:
                assert [event["type"] for event in ask(connection)] == ["response.created"]
            assert (connection.close_code, session.exchanges[0].response.ending) == (code, "cut")


def test_quirks_and_delays_carry_over():
    with Session() as session:
        step = Reply("Ünïcode", Call("screenshot", {"page": "é"}), delay=0.001)
        session.script(step, quirks=["codex", "split-bytes", "crlf", "comments", "no-event-names"])
        with open_socket() as connection:
            events = ask(connection)
    assert events[-1]["response"]["output"] == []
    assert [one["arguments"] for one in events if "call_arguments" in one["type"]] == ['{"page":"é"}']
    assert [one["sequence_number"] for one in events] == [*range(len(events))]


@pytest.mark.parametrize(
    ("frame", "problem"), [(ASK, "no step left"), ({"type": "response.steer"}, "a script cannot answer")]
)
def test_a_frame_that_nothing_answers_fails_at_once(frame, problem):
    with pytest.raises(AssertionError, match=problem), Session() as session:  # noqa: PT012
        session.script("Done.")
        with open_socket() as connection:
            ask(connection)
            send(connection, frame)
            events = until(connection, None)
    assert problem in events[0]["error"]["message"]
    assert connection.close_code == 1008


def test_a_client_that_reads_on_fails_and_one_that_is_busy_does_not():
    with pytest.raises(AssertionError, match=r"waited 0.1 s(?s:.*)`response.create`"), Session(socket_wait=0.1) as run:  # noqa: PT012
        run.script("One.", "Two.")
        with open_socket() as connection:
            ask(connection)
            time.sleep(0.4)
            ask(connection)
            with pytest.raises(ConnectionClosedError, match="nothing more will come"):
                connection.recv()
    assert len(run.exchanges) == 2


def test_the_proxy_sends_a_client_back_to_http_if_that_is_what_was_recorded(path):
    def fall_back(server):
        with pytest.raises(InvalidStatus) as refused:
            open_socket(server.url)
        openai.OpenAI(base_url=f"{server.url}/v1", api_key="dummy").responses.create(model="gpt-5", input="Look.")
        return refused.value.response.status_code

    with stand_in() as upstream, Session(path, "record") as session:
        upstream.respond = lambda request, respond=upstream.respond: respond(request) or Response(404)
        assert fall_back(session.serve(upstreams={"openai": upstream.url})) == 404
    with Session(path) as session:
        assert fall_back(session.serve()) == 426
