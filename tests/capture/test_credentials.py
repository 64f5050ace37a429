import json
import os
import time
from datetime import UTC, datetime

import anthropic
import boto3
import google.auth.transport.requests
import openai
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from google import genai
from google.auth import impersonated_credentials
from google.oauth2.credentials import Credentials

from tests.capture.support import OUTSIDE, Ear
from wiretest.capture.dummy_keys.tokens import answer_token_exchange, is_token_exchange
from wiretest.capture.dummy_keys.variables import (
    DUMMY_ENVIRONMENT,
    DummyCredentials,
    remove_restored_dummies,
)
from wiretest.conversation.http import Request, Response

ASK = {"model": "model", "max_tokens": 1, "messages": [{"role": "user", "content": "Hello"}]}


@pytest.fixture
def dummies(_no_provider_settings):
    credentials = DummyCredentials()
    yield credentials
    credentials.stop()
    remove_restored_dummies()


@pytest.fixture
def ear(dummies):
    """Answers every request, so that none leaves."""
    dummies.start()
    fine = Response(200, {"content-type": "application/json"}, b"{}")
    with Ear(lambda request: answer_token_exchange(request) or fine) as ear:
        yield ear
    assert ear.connections == []


def test_dummies_last_until_the_last_stop(dummies):
    before, other = dict(os.environ), DummyCredentials()
    dummies.start()
    other.start()
    dummies.stop()
    assert os.environ["OPENAI_API_KEY"] == DUMMY_ENVIRONMENT["OPENAI_API_KEY"]
    other.stop()
    assert dict(os.environ) == before


def test_a_users_setting_is_neither_replaced_nor_outranked(dummies, monkeypatch):
    monkeypatch.setenv("GEMINI_API_KEY", "mine")
    monkeypatch.setenv("AWS_DEFAULT_REGION", "eu-west-1")
    dummies.start()
    assert genai.Client()._api_client.api_key == "mine"
    assert anthropic.AnthropicBedrock().aws_region == "eu-west-1"


def test_a_monkeypatch_outlasts_the_stop_and_leaves_no_dummy_behind(dummies):
    with pytest.MonkeyPatch.context() as monkeypatch:
        dummies.start()
        monkeypatch.setenv("OPENAI_API_KEY", "mine")
        dummies.stop()
        assert os.environ["OPENAI_API_KEY"] == "mine"
    remove_restored_dummies()
    assert "OPENAI_API_KEY" not in os.environ


def test_default_clients_do_not_keep_a_dummy(ear, dummies, monkeypatch):
    monkeypatch.setattr(boto3, "DEFAULT_SESSION", None)
    boto3.client("sts")
    openai.chat.completions.create(**ASK)
    dummies.stop()
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "OPENAI_API_KEY"):
        monkeypatch.setenv(name, "mine")
    monkeypatch.setattr(openai, "api_key", openai.api_key)
    monkeypatch.setattr(openai, "_client", openai._client)
    openai.chat.completions.create(**ASK)
    assert boto3.DEFAULT_SESSION.get_credentials().access_key == "mine"
    assert ear.requests[-1].headers["authorization"] == "Bearer mine"


def vertex(**options):
    with genai.Client(vertexai=True, **options) as client:
        client.models.generate_content(model="model", contents="Hello")


def azure(**options):
    openai.AzureOpenAI(azure_endpoint=OUTSIDE, api_version="1", **options).chat.completions.create(**ASK)


def gemini():
    with genai.Client() as client:
        client.models.generate_content(model="model", contents="Hello")


CLOUDS = {
    "gemini": (gemini, "/models/model"),
    "vertex": (lambda: vertex(project="mine", location="us-central1"), "/locations/us-central1/"),
    "anthropic-vertex": (lambda: anthropic.AnthropicVertex().messages.create(**ASK), "/publishers/anthropic/"),
    "anthropic-bedrock": (lambda: anthropic.AnthropicBedrock().messages.create(**ASK), "/invoke"),
    "boto3": (lambda: boto3.Session().client("bedrock-runtime").converse(modelId="model"), "/converse"),
    "openai": (lambda: openai.chat.completions.create(**ASK), "/chat/completions"),
    "azure": (azure, "/deployments/"),
    "azure-ad": (lambda: azure(azure_ad_token_provider=lambda: "mine"), "/deployments/"),
}


@pytest.mark.parametrize("cloud", CLOUDS)
def test_a_client_needs_no_account(cloud, ear):
    send, path = CLOUDS[cloud]
    send()
    [request] = [request for request in ear.requests if not is_token_exchange(request)]
    assert path in request.path


def test_a_service_account_file_gets_its_token(ear, tmp_path, monkeypatch):
    key = rsa.generate_private_key(65537, 1024).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    account = {"type": "service_account", "client_email": "a@b.invalid", "token_uri": f"{OUTSIDE}/token"}
    (tmp_path / "account.json").write_text(json.dumps({**account, "private_key": key.decode()}))
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "account.json"))
    vertex(project="mine", location="us-central1")
    [request] = [request for request in ear.requests if not is_token_exchange(request)]
    assert request.headers["authorization"] == "Bearer wiretest-dummy-key"


def test_impersonation_gets_an_unexpired_token(ear):
    credentials = impersonated_credentials.Credentials(Credentials("mine"), "a@b.invalid", ["scope"])
    credentials.refresh(google.auth.transport.requests.Request())
    assert credentials.valid


def test_the_look_up_of_a_service_accounts_regions_is_answered():
    url = "https://iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/a@b.invalid/allowedLocations"
    assert "encodedLocations" in json.loads(answer_token_exchange(Request("GET", url)).body)


def test_aws_exchanges_give_unexpired_credentials(ear):
    client = boto3.Session().client
    role = client("sts").assume_role(RoleArn="arn:aws:iam::000000000000:role/a", RoleSessionName="name")
    assert role["Credentials"]["Expiration"] > datetime.now(UTC)
    single_sign_on = client("sso").get_role_credentials(roleName="a", accountId="0", accessToken="mine")
    assert single_sign_on["roleCredentials"]["expiration"] > time.time() * 1000
    assert client("sso-oidc").create_token(clientId="a", clientSecret="b", grantType="refresh_token")["expiresIn"] > 0


def test_azure_is_told_of_a_token_endpoint_that_is_answered():
    url = "https://login.microsoftonline.com/tenant/v2.0/.well-known/openid-configuration"
    endpoint = json.loads(answer_token_exchange(Request("GET", url)).body)["token_endpoint"]
    token = answer_token_exchange(Request("POST", endpoint, body=b"client_id=a&grant_type=client_credentials"))
    assert json.loads(token.body)["expires_in"] > 0


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("POST", "/v1/messages/count_tokens", b'{"grant_type": "a"}'),
        ("GET", "/allowedLocations", b""),
        ("POST", "/token", b'{"text": "a"}'),
        ("GET", "/token", b""),
        ("POST", "/", b"Action=SendMessage&Version=2012-11-05"),
        ("GET", "/.well-known/openid-configuration", b""),
    ],
)
def test_other_requests_are_no_token_exchange(method, path, body):
    assert not is_token_exchange(Request(method, OUTSIDE + path, body=body))


def test_dummies_reach_a_dictionary_that_stands_in_for_the_environment(monkeypatch):
    monkeypatch.setattr(os, "environ", {"GROQ_API_KEY": "mine"})
    (credentials := DummyCredentials()).start()
    assert os.environ == {**DUMMY_ENVIRONMENT, "GROQ_API_KEY": "mine"}
    credentials.stop()
    assert os.environ == {"GROQ_API_KEY": "mine"}
