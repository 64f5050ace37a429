import asyncio

import pytest
from google.adk.agents import Agent
from google.adk.agents.run_config import RunConfig, StreamingMode
from google.adk.integrations.openai import OpenAILlm, OpenAIResponsesLlm
from google.adk.models import Gemini, anthropic_llm, lite_llm
from google.adk.runners import InMemoryRunner
from google.genai.types import Part
from known_losses import GOOGLE_ADK as pytestmark  # noqa: F401

MODELS = {
    "anthropic": lambda: anthropic_llm.AnthropicLlm(model="claude-sonnet-4-6"),
    "chat": lambda: OpenAILlm(model="gpt-4.1"),
    "responses": lambda: OpenAIResponsesLlm(model="gpt-4.1"),
    "gemini-2": lambda: Gemini(model="gemini-2.5-flash"),
    "gemini-3": lambda: Gemini(model="gemini-3-flash-preview"),
    "interactions": lambda: Gemini(model="gemini-3-flash-preview", use_interactions_api=True),
    "bedrock": lambda: lite_llm.LiteLlm("bedrock/converse/us.anthropic.claude-sonnet-4-6"),
    "cohere": lambda: lite_llm.LiteLlm("cohere_chat/v2/command-a-vision-07-2025"),
    "ollama": lambda: lite_llm.LiteLlm("ollama_chat/qwen3-vl:8b"),
}


def convert(output):
    files = [Part.from_bytes(data=file.data, mime_type=file.media_type) for file in output.files]
    return {"error" if output.failed else "result": output.text} | ({"files": files} if files else {})


@pytest.mark.parametrize("model", MODELS)
def test_google_adk(wiretest_scenario, model):
    scenario = wiretest_scenario
    if not scenario.vision:
        pytest.skip("ADK has no general setting that keeps images from a text-only model.")
    runner = InMemoryRunner(Agent(name="shop", model=MODELS[model](), tools=scenario.functions(convert)))
    config = RunConfig(streaming_mode=StreamingMode.SSE if scenario.stream else StreamingMode.NONE)
    asyncio.run(runner.run_debug([turn.prompt for turn in scenario.turns], run_config=config, quiet=True))
