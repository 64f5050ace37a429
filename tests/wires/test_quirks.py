"""Each quirk changes the stream on each of its wires, and leaves its meaning as it was."""

import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.bodies import read
from tests.support.sdks import Outcome, openai_chat
from tests.support.server import stand_in
from tests.wires.test_contract import each_wire
from wiretest import Call, Session
from wiretest.cli import main
from wiretest.conversation.http import Response
from wiretest.wires import WIRES, streams
from wiretest.wires.delivery import paced
from wiretest.wires.drafts import Draft
from wiretest.wires.quirks import HOSTS, QUIRKS, quirks_on
from wiretest.wires.scripted import write_draft

URLS = {
    "openai-chat": "/v1/chat/completions",
    "openai-responses": "/v1/responses",
    "anthropic": "/v1/messages",
    "gemini": "/v1beta/models/gemini-3-pro:streamGenerateContent?alt=sse",
    "gemini-interactions": "/v1beta/interactions",
    "bedrock-converse": "/model/m/converse-stream",
    "cohere": "/v2/chat",
    "ollama": "/api/chat",
}
CALLS = [Call("first", {"page": "Größe \\u00e9 🧾\n"}), Call("second", {}), Call("first", {"a": [1, {"b": "}"}]})]
PAIRS = [(wire, name) for name, quirk in QUIRKS.items() for wire in quirk.hosts]


def write(wire, names, parts=("So.", *CALLS)):
    hello = [{"role": "user", "content": "Go."}]
    exchange = read(URLS[wire], {"model": "m", "stream": True, "messages": hello, "input": hello, "contents": []})
    return write_draft(exchange, Draft(1, parts, quirks=quirks_on(wire, names, stream=True)))


def calls_in(wire, response):
    return [Call(call.name, call.arguments) for call in WIRES[wire].read_reply(response).calls]


@pytest.mark.parametrize(("wire", "name"), PAIRS)
def test_a_quirk_shows_and_reads_back_as_the_same_calls(wire, name):
    assert write(wire, [name]) != write(wire, [])
    assert calls_in(wire, write(wire, [name])) == CALLS


@pytest.mark.parametrize("host", HOSTS)
def test_a_hosts_set_reads_back(host):
    assert any(quirks_on(wire, [host], stream=True) for wire in URLS)
    assert all(calls_in(wire, write(wire, [host])) == CALLS for wire in URLS)


def test_mistrals_stream_has_its_calls_whole_in_one_last_chunk():
    [choice] = streams.read_events(write("openai-chat", ["mistral"]).body)[-1]["choices"]
    assert choice["finish_reason"] == "tool_calls"
    assert [call.keys() for call in choice["delta"]["tool_calls"]] == [{"id", "function"}] * 3


@pytest.mark.parametrize(
    "quirks", [["split-bytes", "comments", "crlf", "keepalive", "padding"], ["whole-call"]], ids=str
)
@each_wire
def test_real_sdks_read_what_no_protocol_forbids(row, quirks):
    with Session() as session:
        session.script(CALLS[:2], "Voilà 🧾", quirks=quirks)
        tools = {"first": Outcome("One."), "second": Outcome("Two.")}
        assert row.sdk.run(tools, model=row.model, stream=True) == "Voilà 🧾"


@pytest.mark.parametrize("wire", URLS)
def test_reads_end_inside_characters_and_lines(wire):
    pieces = [piece for _, piece in write(wire, ["split-bytes"]).reads]
    assert sum(not piece.endswith(b"\n") for piece in pieces) > len(pieces) / 2
    assert any(piece[0] in range(0x80, 0xC0) for piece in pieces)


@given(st.text(st.characters(), max_size=12), st.sampled_from(sorted(URLS)))
def test_any_text_survives_the_framing(text, wire):
    response = write(wire, ["split-bytes", "crlf", "comments", "padding"], [call := Call("f", {"text": text})])
    assert calls_in(wire, response) == [call]
    assert b"".join(piece for _, piece in response.reads) == response.body


@given(st.binary(max_size=40), st.sampled_from(["text/event-stream", "application/x-ndjson", ""]))
def test_any_recorded_body_is_split_whole(body, kind):
    pieces = [piece for _, piece in paced(Response(200, {"content-type": kind}, body), splits_bytes=True).reads]
    assert (b"".join(pieces), all(pieces)) == (body, True)


def test_split_bytes_works_on_a_cassette_and_no_other_quirk_does(tmp_path):
    def run(mode, *quirks):
        with stand_in(Call("screenshot")) as server, Session(tmp_path / "c.json", mode) as session:
            if quirks:
                session.script(quirks=quirks)
            seen = []
            with openai_chat.openai.OpenAI(base_url=server.url, api_key="dummy") as client:
                request = {"model": "gpt-4.1", "messages": [{"role": "user", "content": "Go."}], "stream": True}
                with client.chat.completions.with_streaming_response.create(**request) as response:
                    seen += response.iter_bytes()
        return seen

    recorded, split = run("record"), run("replay", "split-bytes")
    assert (b"".join(split), len(split) > 10) == (b"".join(recorded), True)
    with pytest.raises(AssertionError, match="`no-index` needs a script's steps"):
        run("replay", "no-index")


def test_the_manual_lists_what_the_command_does(capsys):
    assert main(["quirks", "--markdown"]) == 0
    assert capsys.readouterr().out in (Path(__file__).parents[2] / "docs/scripts.md").read_text(encoding="utf-8")
    assert main(["quirks"]) == 0
    assert re.search(r"(?s)no-index: .*mistral.*\n  mistral +no-index, whole-call", capsys.readouterr().out)
