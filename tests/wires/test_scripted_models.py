"""What a scripted reply holds for each model and host."""

import anthropic
import boto3
import openai
import pytest
from botocore.config import Config

from tests.support.bodies import read
from wiretest import Call, ProviderError, Session
from wiretest.conversation import jsontext
from wiretest.conversation.parts import Reasoning
from wiretest.wires import WIRES
from wiretest.wires.drafts import Draft

USER = [{"role": "user", "content": "Go."}]


def scripted(url, body):
    exchange = read(url, body)
    exchange.response = WIRES[exchange.wire].write_reply(exchange, Draft(1, [Call("look")]))
    return exchange.reply


@pytest.mark.parametrize(
    ("model", "reasons"),
    [
        *((model, True) for model in ("gpt-5", "gpt-5.10", "gpt-6.2-sol", "gpt-7.1", "gpt-10", "o5-mini")),
        *((model, False) for model in ("gpt-4o", "gpt-35-turbo", "gpt-5.4", "gpt-6.1-chat-latest")),
    ],
)
def test_a_newer_gpt_reasons(model, reasons):
    with Session() as session:
        session.script("Done.")
        assert (openai.OpenAI().responses.create(model=model, input="Go.").output[0].type == "reasoning") is reasons


@pytest.mark.parametrize(
    ("model", "options", "first"),
    [
        ("claude-fable-5-1", {}, "thinking"),
        ("claude-opus-12", {}, "thinking"),
        ("claude-sonnet-5", {"thinking": {"type": "disabled"}}, "tool_use"),
        ("claude-sonnet-5", {"tool_choice": {"type": "any"}}, "tool_use"),
        ("claude-sonnet-4-6", {}, "tool_use"),
        ("claude-3-5-proxy", {}, "tool_use"),
    ],
)
def test_claude_5_thinks_before_it_picks_a_tool(model, options, first):
    tools = [{"name": "look", "input_schema": {"type": "object"}}]
    with Session() as session:
        session.script(Call("look"))
        reply = anthropic.Anthropic().messages.create(model=model, max_tokens=9, messages=USER, tools=tools, **options)
    assert reply.content[0].type == first


def test_claude_5_thinks_on_converse_too():
    assert isinstance(scripted("/model/us.anthropic.claude-opus-5/converse", {}).parts[0], Reasoning)


@pytest.mark.parametrize(("model", "budget", "signed"), [("flash", 0, False), ("flash-lite", 512, True)])
def test_gemini_2_5_signs_only_while_it_thinks(model, budget, signed):
    body = {"contents": [], "generationConfig": {"thinkingConfig": {"thinkingBudget": budget}}}
    assert bool(scripted(f"/v1beta/models/gemini-2.5-{model}:generateContent", body).calls[0].signature) is signed


@pytest.mark.parametrize(("model", "length"), [("labs-leanstral", 9), ("ft:open-mistral-7b:a", 9), ("ft:gpt-4o:a", 29)])
def test_mistrals_tuned_models_get_its_ids(model, length):
    assert len(scripted("/v1/chat/completions", {"model": model, "messages": USER}).calls[0].id) == length


@pytest.mark.parametrize(("status", "kind"), [(402, "billing_error"), (409, "conflict_error"), (504, "timeout_error")])
def test_anthropics_errors_have_their_types(status, kind):
    with Session() as session:
        session.script(ProviderError(status))
        with pytest.raises(anthropic.APIStatusError) as raised:
            anthropic.Anthropic(max_retries=0).messages.create(model="claude-opus-4-8", max_tokens=9, messages=USER)
    assert raised.value.body["error"]["type"] == kind


def test_an_error_of_xai_is_text():
    exchange = read("https://api.x.ai/v1/chat/completions", {"model": "grok-4", "messages": USER})
    body = jsontext.parse(WIRES[exchange.wire].write_error(exchange, 429, "Slow down.").body)
    assert body == {"code": "rate_limit_exceeded", "error": "Slow down."}


def test_adaptive_retries_do_not_wait_for_a_script(monkeypatch):
    waits = []
    monkeypatch.setattr("botocore.retries.bucket.TokenBucket._sleep_amount", lambda *_: waits.append(1) or 0)
    with Session() as session:
        session.script(*[ProviderError(429)] * 4, "Done.")
        client = boto3.Session().client(
            "bedrock-runtime", config=Config(retries={"mode": "adaptive", "max_attempts": 5})
        )
        client.converse(modelId="m", messages=[{"role": "user", "content": [{"text": "Go."}]}])
    assert waits == []
