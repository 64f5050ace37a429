"""Clients that read a variable of their own. Host names are only data: each client is led to the proxy."""

import os
import subprocess
import sys
from pathlib import Path

import anthropic
import openai
import pytest

from tests.support.bodies import read
from tests.support.project import ROOT
from wiretest import Session
from wiretest.providers.table import PROVIDERS
from wiretest.proxy.upstreams import Upstreams

REAL = "not-the-dummy-8c1f"
KEYS = ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_AWS_API_KEY", "ANTHROPIC_FOUNDRY_API_KEY", "AWS_BEARER_TOKEN_BEDROCK")


@pytest.mark.parametrize(
    ("name", "options", "url"),
    [
        ("AnthropicAWS", {}, "https://aws-external-anthropic.us-east-1.api.aws/v1/messages"),
        ("AnthropicBedrockMantle", {}, "https://bedrock-mantle.us-east-1.api.aws/anthropic/v1/messages"),
        ("AnthropicFoundry", {}, "https://foundry.invalid/v1/messages"),
        (
            "AnthropicGoogleCloud",
            {"token_provider": lambda: "dummy"},
            "https://claude.googleapis.com/v1/projects/wiretest-dummy/locations/global/workspaces/wiretest-dummy"
            "/invoke/v1/messages",
        ),
        ("BedrockOpenAI", {}, "https://bedrock-mantle.us-east-1.api.aws/openai/v1/responses"),
    ],
)
def test_a_cloud_client_finds_the_proxy(name, options, url):
    with Session() as session, pytest.MonkeyPatch.context() as patch:
        session.script("Hello.")
        server = session.serve()
        for variable, value in server.env.items():
            patch.setenv(variable, value)
        client = (getattr(anthropic, name, None) or getattr(openai, name))(**options)
        assert str(client.base_url).startswith(server.url)
        if name == "BedrockOpenAI":
            client.responses.create(model="openai.gpt-5.5", input="Go.")
        else:
            client.messages.create(model="claude-opus-4-8", max_tokens=9, messages=[{"role": "user", "content": "Go."}])
    assert [exchange.request.url for exchange in session.exchanges] == [url]


@pytest.mark.parametrize("mode", ["replay", "live"])
def test_real_credentials_reach_a_child_only_if_a_provider_answers(monkeypatch, mode):
    names = {name for row in PROVIDERS.values() for name in (*row.keys, *row.other_keys)}
    names |= {"AWS_SESSION_TOKEN", "AWS_PROFILE", "GOOGLE_APPLICATION_CREDENTIALS"}
    for name in names:
        monkeypatch.setenv(name, REAL)
    with Session(mode=mode) as session:
        env = {**os.environ, **session.serve().env}
    assert {name for name in names if env[name] == REAL} == (names if mode == "live" else set())


def test_a_child_signs_in_to_google_and_aws_without_leaving_the_machine(monkeypatch):
    program = """
from tests.support.loopback import refuse_other_hosts
refuse_other_hosts()
import botocore.session, google.auth, google.auth.transport.requests as transport
credentials, _ = google.auth.default(scopes=["https://www.googleapis.com/auth/cloud-platform"])
credentials.refresh(transport.Request())
print(credentials.token, botocore.session.Session(profile="wiretest-dummy").get_credentials().secret_key)
"""
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", REAL)
    monkeypatch.setenv("AWS_PROFILE", REAL)
    with Session() as session:
        env = {**os.environ, **session.serve().env}
        output = subprocess.check_output([sys.executable, "-c", program], env=env, cwd=ROOT, text=True)
    assert output.split() == ["wiretest-dummy-key"] * 2
    assert not Path(env["GOOGLE_APPLICATION_CREDENTIALS"]).exists()


def test_a_dummy_does_not_change_how_a_child_signs_in():
    with Session() as session:
        assert session.serve().env.keys() & {*KEYS} == {"ANTHROPIC_FOUNDRY_API_KEY"}


@pytest.mark.parametrize(
    ("host", "key"),
    [
        ("bedrock-mantle.us-east-1.api.aws", "AWS_BEARER_TOKEN_BEDROCK"),
        ("s3.amazonaws.com", "AWS_SECRET_ACCESS_KEY"),
        ("storage.googleapis.com", "GOOGLE_APPLICATION_CREDENTIALS"),
        ("api.together.xyz", "TOGETHER_API_KEY"),
        ("mine.openai.azure.com", "AZURE_OPENAI_API_KEY"),
        ("mine.services.ai.azure.com", "ANTHROPIC_FOUNDRY_API_KEY"),
    ],
)
def test_a_host_that_is_passed_through_keeps_its_key(monkeypatch, host, key):
    monkeypatch.setenv(key, REAL)
    with Session(passthrough=[host]) as session:
        assert key not in session.serve().env


@pytest.mark.parametrize(
    ("name", "environment", "root"),
    [
        ("vertex", {"CLOUD_ML_REGION": "eu"}, "https://aiplatform.eu.rep.googleapis.com"),
        ("vertex", {"CLOUD_ML_REGION": "us-east5"}, "https://us-east5-aiplatform.googleapis.com"),
        ("foundry", {"ANTHROPIC_FOUNDRY_RESOURCE": "mine"}, "https://mine.services.ai.azure.com/anthropic"),
    ],
)
def test_the_environment_fills_an_address(name, environment, root):
    assert Upstreams({}, environment)[name].root == root


@pytest.mark.parametrize(
    ("url", "provider"),
    [
        ("api.eu.mistral.ai/v1/chat/completions", "mistral"),
        ("aws-external-anthropic.eu-west-1.api.aws/v1/messages", "anthropic"),
        ("claude.googleapis.com/v1/messages", "anthropic"),
        ("bedrock-runtime.cn-north-1.amazonaws.com.cn/openai/v1/chat/completions", "bedrock"),
    ],
)
def test_a_later_host_has_its_providers_rules_and_keeps_its_snapshots_name(url, provider):
    exchange = read(f"https://{url}", {"model": "m", "messages": []})
    assert (exchange.provider, exchange.dialect) == (provider, exchange.wire)
