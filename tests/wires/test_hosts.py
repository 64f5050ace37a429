import pytest

from tests.support.bodies import read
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
