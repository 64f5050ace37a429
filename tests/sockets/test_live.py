"""Gemini Live: cancelled calls, parallel results and close codes."""

import base64
from functools import partial

import pytest

from tests.sockets.support import open_socket
from tests.support.loopback import NOWHERE
from tests.support.sockets import PNG, provider, send, until
from wiretest import Call, Cut, ProviderError, Session

LIVE = "/ws/google.ai.GenerativeService.BidiGenerateContent"
SETUP = {"setup": {"model": "models/gemini-live", "tools": [{"functionDeclarations": [{"name": "screenshot"}]}]}}
LOOK = {"clientContent": {"turns": [{"role": "user", "parts": [{"text": "Look."}]}], "turnComplete": True}}


def answer(call_id, **response):
    return {"toolResponse": {"functionResponses": [{"id": call_id, "name": "screenshot", "response": response}]}}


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
