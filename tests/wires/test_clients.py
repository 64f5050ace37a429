"""The clients against the rules, on the providers' own hosts, whose names are only data here."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.bodies import any_json
from tests.support.pictures import PNG
from wiretest.conversation.http import Response
from wiretest.conversation.jsontext import dump
from wiretest.conversation.parts import Call, Reasoning, Text, ToolUse
from wiretest.scenarios import sample_media
from wiretest.session.exchange_log import ExchangeLog
from wiretest.wires.clients import CLIENTS
from wiretest.wires.clients.base import File, Offer, Result
from wiretest.wires.drafts import Draft

TARGETS = [
    ("openai-chat", "https://api.openai.com", "gpt-5"),
    ("openai-chat", "https://api.deepseek.com", "deepseek-reasoner"),
    ("openai-chat", "https://openrouter.ai/api/v1", "google/gemini-3.5-flash"),
    ("openai-chat", "https://generativelanguage.googleapis.com/v1beta/openai", "gemini-3.5-flash"),
    ("openai-responses", "https://api.openai.com/v1", "gpt-5.4"),
    ("anthropic", "https://api.anthropic.com", "claude-sonnet-4-6"),
    ("gemini", "https://generativelanguage.googleapis.com", "gemini-3.5-flash"),
    ("gemini", "https://generativelanguage.googleapis.com", "gemini-2.5-pro"),
    ("gemini-interactions", "https://generativelanguage.googleapis.com", "gemini-3.5-flash"),
    ("bedrock-converse", "https://bedrock-runtime.us-east-1.amazonaws.com", "us.anthropic.claude-sonnet-4-6"),
    ("cohere", "https://api.cohere.com", "command-a-plus-05-2026"),
    ("ollama", "http://localhost:11434", "qwen3-vl"),
]
OFFERS = [Offer("look", "Look at a page.", {"type": "object", "properties": {"page": {"type": "string"}}})]


def told(parts):
    kinds = (Text, Reasoning, ToolUse)
    fields = ("text", "signature", "id", "name", "arguments")
    return [[getattr(part, name, None) for name in fields] for part in parts if isinstance(part, kinds)]


@pytest.mark.parametrize("thinks", [False, True])
@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(("wire", "url", "model"), TARGETS)
def test_a_turn_is_repeated_whole_and_no_rule_objects(wire, url, model, stream, thinks):
    client, log = CLIENTS[wire](model, OFFERS, stream, thinks), ExchangeLog()
    client.say("Look.")
    first = log.add(client.request(url, "dummy"))
    # Cohere's script puts text beside calls when it thinks, of which a rule warns on weak evidence.
    said = [] if wire == "cohere" and thinks else ["Looking."]
    draft = Draft(1, [*said, Call("look", {"page": "größe"}), Call("look", {"page": "b"})], input_tokens=77)
    first.response = client.wire.write_reply(first, draft)
    client.repeat(first.response)
    files = [File.of(data) for data in (PNG, sample_media.pdf("A page"))][
        : 0 if "deepseek" in model else len(client.kinds)
    ]
    one, two = first.reply.calls
    client.answer([Result(one, "Seen.", files), Result(two, "It is gone.", failed=True)])
    second = log.add(client.request(url, "dummy"))

    assert (second.wire, second.prompt.model, second.prompt.stream, second.tools) == (wire, model, stream, ["look"])
    assert told(part for message in second.steps[1].said for part in message.parts) == told(first.reply.parts)
    assert [result.is_error for result in second.tool_results] == [False, client.has_flag]
    assert list(map(str, log.findings)) == []
    assert client.flaw(first.response) == ""
    assert stream or client.input_tokens(first.response) == 77


@pytest.mark.parametrize("in_result", [False, True])
@pytest.mark.parametrize("wire", CLIENTS)
def test_a_file_goes_where_it_is_told_to(wire, in_result):
    client = CLIENTS[wire]("model", OFFERS)
    client.say("Look.")
    client.invent(Call("look", {}), "abcdefghi")
    [call] = ExchangeLog().add(client.request("http://localhost")).steps[1].calls
    client.answer([Result(call, "Seen.", [File.of(PNG)])], in_result=in_result)
    step = ExchangeLog().add(client.request("http://localhost")).steps[1]
    beside = [part.data for message in step.answer for part in message.parts if hasattr(part, "data")]
    assert (step.results[0].images, beside) == (([PNG], []) if in_result else ([], [PNG]))
    assert step.call_of[step.results[0]] is step.calls[0]


@pytest.mark.parametrize(
    ("wire", "base", "url"),
    [
        ("openai-chat", "http://h", "http://h/v1/chat/completions"),
        ("openai-chat", "http://v1/", "http://v1/v1/chat/completions"),
        ("openai-chat", "http://h/v1/chat/completions", "http://h/v1/chat/completions"),
        ("openai-chat", "http://h/api/paas/v4", "http://h/api/paas/v4/chat/completions"),
        ("anthropic", "http://h/v1/", "http://h/v1/messages"),
        ("anthropic", "http://h/v1/team/anthropic", "http://h/v1/team/anthropic/v1/messages"),
        ("gemini", "http://h/v1", "http://h/v1beta/models/a/b%20c:generateContent"),
        ("bedrock-converse", "http://h/v1", "http://h/model/a%2Fb%20c/converse"),
        ("ollama", "http://h/v1", "http://h/api/chat"),
    ],
)
def test_a_base_url_may_have_a_version_or_not(wire, base, url):
    assert CLIENTS[wire]("a/b c").url(base) == url


KEYS = (
    "type index delta choices message content tool_calls function arguments output item response usage tokens text "
    "candidates parts steps input_tokens"
)
JSON = any_json(f"{KEYS} message_start content_block_delta message_stop function_call")


@given(
    st.lists(st.dictionaries(st.sampled_from(KEYS.split()), JSON, max_size=4), min_size=1, max_size=3), st.booleans()
)
def test_any_reply_can_be_looked_at_and_repeated(events, stream):
    last = {"type": "response.completed", "finish_reason": "stop", "end": "message_stop"}
    body = b"".join(b"data: %s\n\n" % dump(event) for event in [*events, last]) if stream else dump(events[0])
    for kind in CLIENTS.values():
        client, response = kind("model", stream=stream), Response(200, {}, body)
        assert client.quirks_in(response) <= {"finish-stop", "no-index"}
        assert isinstance(client.flaw(response), str)
        assert isinstance(client.input_tokens(response), int | None)
        client.repeat(response)
        assert client.request("http://localhost").json
