"""Real SDKs against the proxy, by its address and by its variables."""

import os
import subprocess
import sys
from importlib import import_module

import anthropic
import openai
import pytest
from botocore.exceptions import ClientError

from tests.proxy.support import CHAT, MESSAGES, all_at, failing_session
from tests.support.pictures import PNG
from tests.support.server import stand_in
from wiretest import Call, ProviderError, Session, load

CALL = Call("screenshot", {"page": "checkout"})
HOSTS = {
    "anthropic": "api.anthropic.com",
    "bedrock_converse": "bedrock-runtime.us-east-1.amazonaws.com",
    "cohere": "api.cohere.com",
    "gemini": "generativelanguage.googleapis.com",
    "gemini_interactions": "generativelanguage.googleapis.com",
    "ollama": "127.0.0.1",
    "openai_chat": "api.openai.com",
    "openai_responses": "api.openai.com",
}
on_each_sdk = pytest.mark.parametrize("name", HOSTS)


def sdk(name):
    return import_module(f"tests.support.sdks.{name}")


@on_each_sdk
@pytest.mark.parametrize("stream", [False, True])
def test_a_script_answers_under_the_providers_own_host(name, stream):
    with Session() as session:
        session.script(CALL, "Done.")
        assert sdk(name).run(url=session.serve().url, stream=stream) == "Done."
        session.assert_survived("screenshot", text="timed out", image=PNG, error=True)
    assert [(one.wire, one.request.host) for one in session.exchanges] == [(sdk(name).WIRE, HOSTS[name])] * 2


@on_each_sdk
def test_one_cassette_serves_the_proxy_and_this_process(name, tmp_path):
    cassette = tmp_path / "run.json"
    with stand_in(CALL) as upstream, Session(cassette, "record") as session:
        sdk(name).run(url=session.serve(upstreams=all_at(upstream)).url, stream=True)
    assert [one.request.body for one in load(cassette).exchanges] == [request.body for request in upstream.received]
    assert len(upstream.received) == 2
    with Session(cassette) as session:
        assert sdk(name).run(url=session.serve().url, stream=True) == "Done."
    with Session(cassette):
        assert sdk(name).run(stream=True) == "Done."


CHILD = f"""
import importlib, openai
for name in {list(HOSTS)}:
    print(importlib.import_module("tests.support.sdks." + name).run())
print(openai.chat.completions.create(**{CHAT}).choices[0].message.content)
"""


def test_a_child_needs_nothing_but_the_variables(pytestconfig):
    with Session() as session:
        session.script(*["Done."] * (len(HOSTS) + 1))
        server = session.serve()
        # Were a variable not read, that SDK would meet this proxy's refusal, and not the network.
        env = {**os.environ, "HTTPS_PROXY": server.url, "https_proxy": server.url, **server.env}
        child = subprocess.run([sys.executable, "-c", CHILD], env=env, cwd=pytestconfig.rootpath, capture_output=True)
        assert child.stdout.split() == [b"Done."] * (len(HOSTS) + 1), child.stderr.decode()
    assert [exchange.request.host for exchange in session.exchanges] == [*HOSTS.values(), "api.openai.com"]


@on_each_sdk
def test_a_miss_is_an_error_that_the_sdk_shows_and_does_not_retry(name):
    with failing_session("the script has no step left") as session:
        session.script()
        with pytest.raises(Exception) as shown:  # noqa: PT011 - each SDK has its own.
            sdk(name).run(url=session.serve().url)
    assert "the script has no step left" in str(shown.value)
    assert len(session.exchanges) == 1


def test_a_played_rate_limit_asks_for_no_pause():
    with Session() as session:
        session.script(ProviderError(429), ProviderError(429))
        url = session.serve().url
        with (
            anthropic.Anthropic(base_url=url, max_retries=0) as claude,
            openai.OpenAI(base_url=url, max_retries=0) as gpt,
        ):
            for sender, send in [
                (claude, lambda: claude.messages.create(**MESSAGES)),
                (gpt, lambda: gpt.chat.completions.create(**CHAT)),
            ]:
                with pytest.raises((anthropic.RateLimitError, openai.RateLimitError)) as raised:
                    send()
                assert sender._parse_retry_after_header(raised.value.response.headers) == 0.001


def test_a_signed_bedrock_request_is_refused_when_it_would_go_out(tmp_path):
    with (
        failing_session("AWS_BEARER_TOKEN_BEDROCK", tmp_path / "run.json", "record") as session,
        pytest.raises(ClientError) as shown,
    ):
        sdk("bedrock_converse").run(url=session.serve(upstreams={"bedrock": "https://bedrock.test"}).url)
    shown.match("ValidationException.*AWS signature")
    assert not list(tmp_path.iterdir())
