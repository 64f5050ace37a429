import asyncio

import pytest
from google.adk.agents import Agent
from google.adk.agents.run_config import RunConfig, StreamingMode
from google.adk.events import Event
from google.adk.integrations.openai import OpenAILlm, OpenAIResponsesLlm
from google.adk.models import Gemini, anthropic_llm, lite_llm
from google.adk.runners import InMemoryRunner
from google.genai.types import Part
from known_losses import GOOGLE_ADK as pytestmark  # noqa: F401
from other_provider import model_for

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


async def converse(scenario, model):
    runner = InMemoryRunner(agent := Agent(name="shop", tools=scenario.functions(convert)))
    config = RunConfig(streaming_mode=StreamingMode.SSE if scenario.stream else StreamingMode.NONE)
    store, key = runner.session_service, {"app_name": runner.app_name, "user_id": "shopper", "session_id": "first"}
    for turn in scenario.turns:
        agent.model = MODELS[model_for(turn, model)]()
        if turn.reload:
            saved = [event.model_dump_json() for event in (await store.get_session(**key)).events]
            session = await store.create_session(**(key := key | {"session_id": "loaded"}))
            for event in saved:
                await store.append_event(session, Event.model_validate_json(event))
        await runner.run_debug(
            turn.prompt, user_id="shopper", session_id=key["session_id"], run_config=config, quiet=True
        )


@pytest.mark.wiretest_scenarios("results", "streams", "history")
@pytest.mark.parametrize("model", MODELS)
def test_google_adk(wiretest_scenario, model):
    scenario = wiretest_scenario
    if not scenario.vision:
        pytest.skip("ADK has no general setting that keeps images from a text-only model.")
    asyncio.run(converse(scenario, model))
