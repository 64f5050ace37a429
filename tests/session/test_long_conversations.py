"""A long conversation is read, judged and compared a turn at a time, with the same outcome as a short one."""

import gc
import json
import tracemalloc

import httpx
import pytest

from benchmarks.talker import reply, talk
from tests.support.server import Server
from wiretest import Call, Session
from wiretest.conversation.http import Response

TURNS = 40


@pytest.fixture
def recorded(tmp_path):
    def respond(request):
        body = json.dumps(reply(len(request.json["messages"]) // 2, TURNS)).encode()
        return Response(200, {"content-type": "application/json"}, body)

    with Server(respond) as server, Session(tmp_path / "talk.json", "record") as session:
        talk(httpx.Client(), server.url, TURNS)
    assert [one.request.body for one in session.exchanges] == [request.body for request in server.received]
    return tmp_path / "talk.json", server.url


def editing(edit):
    """A client that changes each body on its way out."""

    class Client(httpx.Client):
        def post(self, url, json):
            return super().post(url, json=edit(json))

    return Client()


def scripted(turns, client, **options):
    with Server(None) as server, Session() as session:
        session.script(*(Call("read", {"page": turn}) for turn in range(turns)), "Done.", side="A title")
        talk(client, server.url, turns, **options)
    return session


def test_memory_grows_with_the_conversation_and_not_its_square():
    scripted(2, client := httpx.Client())
    tracemalloc.start()
    try:
        session = scripted(50, client, tool=lambda page: f"{page}: " + "A line.\n" * 1000)
        gc.collect()
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert held < sum(one.request.size for one in session.exchanges) / 4


def test_side_requests_do_not_have_the_history_read_again():
    *_, before, aside, last = scripted(5, httpx.Client(), asides=True).exchanges[:-2]
    assert aside.is_side
    assert (last.repeats, last.steps[:-1]) == (before, before.steps)


def test_tools_are_judged_again_if_they_changed_across_a_side_request():
    def edit(body):
        return body | {"tools": [body["tools"][0]] * 2} if len(body["messages"]) == 7 else body

    findings = scripted(4, editing(edit), asides=True).findings
    assert {one.exchange for one in findings if one.location.startswith("tools[1]")} == {6}


@pytest.mark.parametrize("index", [0, 30, 2 * TURNS])
def test_drift_in_one_message_of_the_last_request_is_found(recorded, index):
    def edit(body):
        if len(messages := [*body["messages"]]) > 2 * TURNS:
            messages[index] = messages[index] | {"content": f"{messages[index]['content']} And more."}
        return body | {"messages": messages}

    cassette, url = recorded
    with pytest.raises(AssertionError, match=rf"(?s)drift.*at    messages\[{index}\].content"), Session(cassette):
        talk(editing(edit), url, TURNS)


def test_a_chat_without_tools_is_paired_by_its_turns_when_every_request_drifts(tmp_path):
    def chat(url, opening):
        messages, client = [{"role": "user", "content": opening}], httpx.Client()
        for turn in range(12):
            said = client.post(f"{url}/v1/chat/completions", json={"model": "gpt-4o", "messages": messages}).json()
            messages += [said["choices"][0]["message"], {"role": "user", "content": f"{turn}: {'Go on. ' * 200}"}]
            yield said["id"]

    def respond(request):
        turn = len(request.json["messages"])
        return Response(200, {"content-type": "application/json"}, json.dumps(reply(turn, turn)).encode())

    with Server(respond) as server, Session(tmp_path / "chat.json", "record"):
        recorded = [*chat(server.url, "Hello.")]
    with Session(tmp_path / "chat.json", drift="report"):
        assert [*chat(server.url, "Good day.")] == recorded


def test_ignored_paths_hold_for_resent_messages(recorded):
    def edit(body):
        return body | {"messages": [body["messages"][0] | {"name": "later"}, *body["messages"][1:]]}

    cassette, url = recorded
    with Session(cassette, ignore=["messages[0].name"]) as session:
        talk(editing(edit), url, TURNS)
    assert len(session.exchanges) == TURNS + 1
