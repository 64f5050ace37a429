"""Endpoints that clients call beside the model, such as token counting and lists of models."""

import json

import anthropic
import cohere
import ollama
import openai
import pytest

from tests.support.server import stand_in
from wiretest.conversation.http import Request
from wiretest.wires import answer_side_request


@pytest.mark.parametrize(
    ("method", "path"),
    [
        ("GET", "/v1/models"),
        ("GET", "/v1/models/7"),
        ("GET", "/api/tags"),
        ("GET", "/api/version"),
        ("POST", "/api/show"),
        ("POST", "/v1/conversations"),
        ("POST", "/v1/tokenize"),
    ],
)
def test_a_users_own_service_is_no_side_endpoint(method, path):
    headers = {"user-agent": "python-httpx/0.28", "authorization": "Bearer dummy"}
    assert answer_side_request(Request(method, f"http://127.0.0.1:8000{path}", headers, b'{"name": "a"}')) is None


def test_a_providers_host_is_enough_for_a_side_endpoint():
    response = answer_side_request(Request("GET", "http://localhost:11434/api/tags"))
    assert json.loads(response.body)["models"]


def test_anthropics_side_endpoints():
    with stand_in() as server, anthropic.Anthropic(base_url=server.url, api_key="dummy") as client:
        assert client.messages.count_tokens(model="m", messages=[{"role": "user", "content": "Go."}]).input_tokens > 0
        assert client.models.retrieve("m").display_name == "m"
        assert [model.type for model in client.models.list()] == ["model"]


def test_openais_side_endpoints():
    with stand_in() as server, openai.OpenAI(base_url=f"{server.url}/v1", api_key="dummy") as client:
        assert client.responses.input_tokens.count(model="m", input="Go.").input_tokens > 0
        assert client.models.retrieve("vendor/m").id == "vendor/m"
        assert [model.object for model in client.models.list()] == ["model"]
        assert client.conversations.create().id.startswith("conv_")


def test_coheres_side_endpoints():
    with stand_in() as server, cohere.ClientV2(base_url=server.url, api_key="dummy") as client:
        assert len(client.tokenize(text="two words", model="m", offline=False).tokens) == 2
        assert client.models.get("m").name == "m"
        assert client.models.list().models[0].endpoints == ["chat"]


def test_ollamas_side_endpoints():
    with stand_in() as server, ollama.Client(server.url) as client:
        assert {"tools", "vision"} <= set(client.show("m").capabilities)
        assert len(client.list().models) == 1
        assert client.chat("m").done_reason == "load"
