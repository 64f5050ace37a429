import json

import anthropic
import cohere
import ollama
import openai
import pytest

from tests.support.bodies import read
from tests.support.server import stand_in
from wiretest.conversation.http import Request
from wiretest.wires import answer_side_request
from wiretest.wires.hosts import gemini_version

BODY = {"model": "m", "messages": [{"role": "user", "content": "Go."}], "input": "Go.", "anthropic_version": "v"}


@pytest.mark.parametrize(
    ("url", "dialect"),
    [
        ("https://api.anthropic.com/v1/messages?beta=true", "anthropic"),
        ("https://api.individual.githubcopilot.com/v1/messages", "anthropic-copilot"),
        ("https://a.services.ai.azure.com/anthropic/v1/messages", "anthropic-azure"),
        ("https://bedrock-runtime.us-east-1.amazonaws.com/model/a%2Fb/invoke", "anthropic-bedrock"),
        ("https://us-east5-aiplatform.googleapis.com/v1/publishers/anthropic/models/m:rawPredict", "anthropic-vertex"),
        ("https://eu.api.openai.com/v1/chat/completions", "openai-chat"),
        ("https://a.openai.azure.com/openai/deployments/d/chat/completions", "openai-chat-azure"),
        ("https://eastus.api.cognitive.microsoft.com/openai/v1/chat/completions", "openai-chat-azure"),
        ("https://copilot-api.acme.ghe.com/chat/completions", "openai-chat-copilot"),
        ("https://api.deepseek.com/chat/completions", "openai-chat-deepseek"),
        ("https://generativelanguage.googleapis.com/v1beta/openai/chat/completions", "openai-chat-gemini"),
        ("https://api.groq.com/openai/v1/chat/completions", "openai-chat-groq"),
        ("https://api.mistral.ai/v1/agents/completions", "openai-chat-mistral"),
        ("http://localhost:11434/v1/chat/completions", "openai-chat-ollama"),
        ("https://openrouter.ai/api/v1/chat/completions", "openai-chat-openrouter"),
        ("https://api.x.ai/v1/responses", "openai-responses-xai"),
        ("https://chatgpt.com/backend-api/codex/responses", "openai-responses-codex"),
        ("https://bedrock-mantle.us-east-1.api.aws/openai/v1/responses", "openai-responses-bedrock"),
        ("https://api.cohere.com/v2/chat", "cohere"),
        ("https://ollama.com/api/chat", "ollama"),
        ("https://api.groq.com.gateway.example/v1/chat/completions", "openai-chat"),
    ],
)
def test_dialects(url, dialect):
    assert read(url, BODY).dialect == dialect


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/v1/messages/count_tokens", BODY),
        ("/v1/messages/batches", BODY),
        ("/v1/publishers/anthropic/models/count-tokens:rawPredict", BODY),
        ("/model/amazon.titan/invoke", {"messages": []}),
        ("/v1/threads/t/messages", {"role": "user", "content": "Go."}),
        ("/v1/completions", BODY),
        ("/v1/fim/completions", BODY),
        ("/v1/chat/completions/chatcmpl-1", BODY),
        ("/v1/responses/input_tokens", BODY),
        ("/v1/responses/compact", BODY),
        ("/surveys/7/responses", {"input": "Yes."}),
        ("/v1/chat", BODY),
        ("/api/generate", BODY),
        ("/api/chat", {"messages": BODY["messages"]}),
        ("/api/chat", {"model": "m", "messages": [{"role": "user", "parts": []}]}),
    ],
)
def test_look_alikes_are_left_alone(path, body):
    assert read(path, body).wire is None


@pytest.mark.parametrize(
    ("model", "version"),
    [("gemini-2.5-pro", (2, 5)), ("google/gemini-3-flash", (3, 0)), ("gemini-flash-latest", None), ("gpt-5", None)],
)
def test_gemini_version(model, version):
    assert gemini_version(model) == version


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
        assert client.messages.count_tokens(model="m", messages=BODY["messages"]).input_tokens > 0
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
