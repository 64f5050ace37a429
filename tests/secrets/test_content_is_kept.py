"""Scrubbing alters nothing but secrets, and leaves token exchanges usable."""

import base64
import json
from datetime import UTC, datetime

import boto3
import pytest
from google.auth import jwt
from google.auth.transport.requests import Request as Transport
from google.oauth2.credentials import Credentials

from tests.cassettes.samples import JSON, OK, OTHER, answer, ask, b64, image_block, post, record, sse
from tests.support.server import Server
from wiretest.secrets.scrubbing import Scrubber

VALUE = "4n-0rdinary-Value-123"
FIELDS = {"password": VALUE, "api_key": VALUE, "access_token": VALUE, "headers": {"authorization": VALUE}}
SCHEMA = {"type": "object", "properties": {name: {"type": "string", "default": VALUE} for name in FIELDS}}


def assert_kept(folder, *pairs):
    for entry, (request, response) in zip(record(folder, *pairs), pairs, strict=True):
        assert (entry.request.body, entry.response.body) == (request.body, response.body)


@pytest.mark.parametrize("url", ["https://api.anthropic.com/v1/messages", "https://gateway.example/count_tokens"])
@pytest.mark.parametrize(
    "fields",
    [
        {"tools": [{"name": "login", "input_schema": SCHEMA, "input_examples": [FIELDS]}]},
        {"tools": [{"type": "function", "name": "login", "parameters": {**SCHEMA, "default": FIELDS}}]},
        {"tools": [{"functionDeclarations": [{"name": "login", "parameters": {"example": FIELDS}}]}]},
        {"messages": [{"role": "assistant", "content": [{"type": "tool_use", "input": FIELDS}]}]},
        {"contents": [{"parts": [{"functionResponse": {"response": FIELDS}}]}]},
        {"input": [{"type": "function_call_output", "output": json.dumps(FIELDS)}]},
        {"method": "tools/call", "params": {"name": "login", "arguments": FIELDS}},
    ],
    ids=["schema", "parameters", "declaration", "arguments", "result", "JSON result", "MCP call"],
)
def test_schemas_arguments_and_results_are_kept(tmp_path, url, fields):
    assert_kept(tmp_path, (ask(url=url, **fields), answer({"content": [{"type": "tool_use", "input": FIELDS}]})))


@pytest.mark.parametrize(
    "dummy", ["test", "ollama", "EMPTY", "not-needed", "dummy-key", "test-api-key", "lm-studio", "anything", "sk-1234"]
)
def test_a_dummy_key_is_not_replaced_throughout(tmp_path, monkeypatch, dummy):
    monkeypatch.setenv("OPENAI_API_KEY", dummy)
    assert_kept(tmp_path, (ask(f"This is {dummy}.", {"authorization": f"Bearer {dummy}"}), answer(dummy)))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[(name, VALUE) for name in ["KEYBOARD", "TOKENIZERS_PARALLELISM", "MAX_TOKENS", "MONKEY", "SSH_AUTH_SOCK"]],
        *[(name, VALUE) for name in ["CACHE_KEY", "STRIPE_PUBLIC_KEY", "OPENAI_API_KEY_FILE", "PWD"]],
        ("GOOGLE_APPLICATION_CREDENTIALS", "/home/Runner1/Work/service-account.json"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "C:\\Users\\Me\\key1"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "keys/account-1.json"),
        ("EOS_TOKEN", "<|endoftext|>"),
        ("POSTGRES_PASSWORD", "postgres"),
    ],
)
def test_an_ordinary_variable_is_no_secret(tmp_path, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert_kept(tmp_path, (ask(value), answer(value)))


def test_a_key_that_starts_with_a_slash_is_no_path(monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", key := "/" + "a1B2c3D/" * 4 + "a1b2c3d")
    assert Scrubber().text(key) == "REDACTED"


def test_ordinary_headers_cookies_and_parameters_are_no_secrets(tmp_path):
    headers = {"idempotency-key": VALUE, "cookie": "zone=America/Los_Angeles", "openai-organization": "acme-corp"}
    cookie = {"set-cookie": "a=1; Domain=api.service.example; Expires=Sat, 02 Jan 2027 08:00:00 GMT"}
    text = f"{VALUE} America/Los_Angeles acme-corp api.service.example customer_12"
    assert_kept(
        tmp_path, (post(text, f"{OTHER}?pageToken={VALUE}&key=customer_12", headers), answer(text, 200, cookie))
    )


@pytest.mark.parametrize(
    "document",
    [
        {"code": "SAVE-10-NOW", "expires_at": "2027-02-01"},
        {"token": "hello", "key": "C minor", "api_key": "your-api-key-here"},
        {"headers": {"User-Agent": "python-httpx/0.29.0"}, "url": OTHER, "secret": 1},
        "<p>Use key=value pairs; the token=this.</p>",
    ],
)
def test_a_page_that_a_tool_fetches_is_kept(tmp_path, document):
    assert_kept(tmp_path, (post(), answer(document)), (ask(json.dumps(document)), OK))


def test_text_and_images_that_resemble_keys_are_kept(tmp_path):
    inside = base64.b64decode("iVBORw0KGgoA" + "A" * 700 + "/AKIA" + "A1B2" * 4 + "/AA")
    text = f"task-{'a1B2' * 10} risk-proj-{'a1B2' * 10} sk-{'x' * 48} AKIAIOSFODNN7EXAMPLE"
    assert_kept(tmp_path, (ask([image_block(inside)]), answer(text)))


def test_a_finished_text_loses_nothing_to_a_key_that_ends_its_deltas():
    key = "sk-" + "a1B2c3D4" * 5

    def stream(first, second, whole):
        deltas = [{"type": "response.output_text.delta", "delta": part} for part in (first, second)]
        return sse(*deltas, {"type": "response.output_text.done", "text": f"Here {whole}"})

    clean = Scrubber().response(answer(stream(key[:9], key[9:], key)), ask())
    assert clean.body == stream("REDACTED", "", "REDACTED")


def test_only_the_credential_s_bytes_change():
    body = rb'{ "n":1.10,"messages":[{"api_key":"a\"b"}], "mcp_servers" : [{},{"authorization_token" : "%s"}]}'
    assert Scrubber().request(post(body % rb"a\"b")).body == body % b"REDACTED"


def scrubbed(body, headers=None):
    return Server(lambda request: Scrubber().response(answer(body, headers=headers), request))


def test_botocore_reads_scrubbed_sts_credentials_that_have_not_expired():
    keys = "".join(f"<{name}>{VALUE}</{name}>" for name in ["AccessKeyId", "SecretAccessKey", "SessionToken"])
    result = f"<Credentials>{keys}<Expiration>2020-01-01T00:00:00Z</Expiration></Credentials>"
    with scrubbed(f"<R><GetSessionTokenResult>{result}</GetSessionTokenResult></R>") as server:
        client = boto3.client(
            "sts", "us-east-1", endpoint_url=server.url, aws_access_key_id="a", aws_secret_access_key="b"
        )
        credentials = client.get_session_token()["Credentials"]
    assert credentials.pop("Expiration") == datetime(2100, 1, 1, tzinfo=UTC)
    assert set(credentials.values()) == {"REDACTED"}


def test_botocore_reads_scrubbed_sso_credentials_that_have_not_expired():
    with scrubbed({"roleCredentials": {"sessionToken": VALUE, "expiration": 1577836800000}}) as server:
        client = boto3.client(
            "sso", "us-east-1", endpoint_url=server.url, aws_access_key_id="a", aws_secret_access_key="b"
        )
        granted = client.get_role_credentials(roleName="r", accountId="1", accessToken="t")["roleCredentials"]
    assert granted == {"sessionToken": "REDACTED", "expiration": 4102444800000}


def test_google_auth_reads_a_scrubbed_grant_and_its_id_token():
    id_token = ".".join(b64(part).rstrip("=") for part in (b'{"alg":"RS256"}', b'{"email":"a@b.example"}', b"signed"))
    with scrubbed({"access_token": VALUE, "id_token": id_token, "expires_in": 3600}, JSON) as server:
        credentials = Credentials(None, refresh_token="r", token_uri=server.url, client_id="i", client_secret="s")
        credentials.refresh(Transport())
    assert (credentials.token, credentials.valid) == ("REDACTED", True)
    assert jwt.decode(credentials.id_token, verify=False) == {"exp": 4102444800}
