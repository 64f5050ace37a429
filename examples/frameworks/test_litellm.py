import json

import litellm
import pytest
from known_losses import LITELLM as pytestmark  # noqa: F401
from other_provider import model_for

MODELS = {
    "anthropic": "anthropic/claude-sonnet-4-6",
    "chat": "openai/gpt-4.1",
    "responses": "openai/responses/gpt-4.1",
    "gemini-2": "gemini/gemini-2.5-flash",
    "gemini-3": "gemini/gemini-3-flash-preview",
    "bedrock": "bedrock/converse/us.anthropic.claude-sonnet-4-6",
    "cohere": "cohere_chat/v2/command-a-vision-07-2025",
    "ollama": "ollama_chat/qwen3-vl:8b",
}


def answer(call, scenario):
    output = scenario.call(call.function.name, call.function.arguments)
    parts = [{"type": "text", "text": output.text}] if output.text else []
    parts += [{"type": "image_url", "image_url": {"url": file.data_url}} for file in output.images]
    parts += [{"type": "file", "file": {"file_data": f.data_url, "filename": f.name}} for f in output.documents]
    message = {"role": "tool", "tool_call_id": call.id, "content": parts if output.files else output.text}
    return message | ({"is_error": True} if output.failed else {})


@pytest.mark.wiretest_scenarios("results", "streams", "history")
@pytest.mark.parametrize("model", MODELS)
def test_litellm(wiretest_scenario, model):
    scenario, messages = wiretest_scenario, []
    if not scenario.vision:
        pytest.skip("LiteLLM has no general setting that keeps images from a text-only model.")
    functions = [{"name": t.name, "description": t.description, "parameters": t.schema} for t in scenario.tools]
    tools = [{"type": "function", "function": function} for function in functions]
    for turn in scenario.turns:
        if turn.reload:
            messages = json.loads(json.dumps(messages, default=litellm.Message.model_dump))
        messages.append({"role": "user", "content": turn.prompt})
        while messages[-1]["role"] != "assistant":
            reply = litellm.completion(
                MODELS[model_for(turn, model)], messages, tools=tools, stream=scenario.stream, num_retries=1
            )
            choice = (litellm.stream_chunk_builder(list(reply)) if scenario.stream else reply).choices[0]
            if choice.finish_reason == "length":
                return
            messages += [choice.message, *(answer(call, scenario) for call in choice.message.tool_calls or [])]
