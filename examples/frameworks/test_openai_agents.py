import asyncio
import json

import pytest
from agents import Agent, MultiProvider, RunConfig, Runner, function_tool
from known_losses import OPENAI_AGENTS as pytestmark  # noqa: F401
from other_provider import model_for
from test_litellm import MODELS as LITELLM_MODELS

MODELS = {wire: "gpt-4.1" if "gpt" in name else f"litellm/{name}" for wire, name in LITELLM_MODELS.items()}


def convert(output):
    parts = [{"type": "text", "text": output.text}] if output.text else []
    parts += [{"type": "image", "image_url": file.data_url} for file in output.images]
    parts += [{"type": "file", "file_data": file.data_url, "filename": file.name} for file in output.documents]
    if output.failed and not output.files:  # An exception cannot hold a file.
        raise RuntimeError(output.text)
    return parts if output.files else output.text


async def converse(scenario, model):
    tools = [function_tool(f, failure_error_function=lambda _, error: str(error)) for f in scenario.functions(convert)]
    items = []
    config = RunConfig(model_provider=MultiProvider(openai_use_responses=model != "chat"), tracing_disabled=True)
    for turn in scenario.turns:
        agent = Agent(name="shop", model=MODELS[model_for(turn, model)], tools=tools)
        if turn.reload:
            items = json.loads(json.dumps(items))
        items.append({"role": "user", "content": turn.prompt})
        if scenario.stream:
            async for _ in (result := Runner.run_streamed(agent, items, run_config=config)).stream_events():
                pass
        else:
            result = await Runner.run(agent, items, run_config=config)
        items = result.to_input_list()


@pytest.mark.wiretest_scenarios("results", "streams", "history")
@pytest.mark.parametrize("model", MODELS)
def test_openai_agents(wiretest_scenario, model):
    if not wiretest_scenario.vision:
        pytest.skip("OpenAI Agents has no general setting that keeps images from a text-only model.")
    if (model, wiretest_scenario.name) == ("cohere", "empty-arguments"):
        pytest.skip("LiteLLM refuses a strict tool with no parameters for Cohere, and sends nothing.")
    asyncio.run(converse(wiretest_scenario, model))
