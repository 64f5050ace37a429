import json

import pytest
from known_losses import LANGCHAIN as pytestmark  # noqa: F401
from langchain.agents import create_agent
from langchain.chat_models import init_chat_model
from langchain_core.messages import messages_from_dict, messages_to_dict
from langchain_core.messages.content import create_file_block, create_image_block
from langchain_core.tools import StructuredTool, ToolException
from other_provider import model_for

MODELS = {
    "anthropic": {"model": "anthropic:claude-sonnet-4-6"},
    "chat": {"model": "openai:gpt-4.1", "use_responses_api": False},
    "responses": {"model": "openai:gpt-4.1", "use_responses_api": True},
    "gemini-2": {"model": "google_genai:gemini-2.5-flash"},
    "gemini-3": {"model": "google_genai:gemini-3-flash-preview"},
    "interactions": {"model": "google_genai:gemini-3-flash-preview", "use_interactions_api": True},
    "bedrock": {"model": "bedrock_converse:us.anthropic.claude-sonnet-4-6"},
    "cohere": {"model": "cohere:command-a-vision-07-2025"},
    "ollama": {"model": "ollama:qwen3-vl:8b"},
}


def convert(output):
    blocks = [{"type": "text", "text": output.text}] if output.text else []
    blocks += [create_image_block(base64=file.base64, mime_type=file.media_type) for file in output.images]
    blocks += [create_file_block(base64=f.base64, mime_type=f.media_type, filename=f.name) for f in output.documents]
    content = blocks if output.files else output.text
    if output.failed:
        raise ToolException(content)
    return content


@pytest.mark.wiretest_scenarios("results", "streams", "history")
@pytest.mark.parametrize("model", MODELS)
def test_langchain(wiretest_scenario, model):
    scenario, messages = wiretest_scenario, []
    if not scenario.vision:
        pytest.skip("LangChain has no general setting that keeps images from a text-only model.")
    tools = [StructuredTool.from_function(tool, handle_tool_error=True) for tool in scenario.functions(convert)]
    modes = ["values", "messages"] if scenario.stream else ["values"]
    for turn in scenario.turns:
        agent = create_agent(init_chat_model(**MODELS[model_for(turn, model)]), tools)
        if turn.reload:
            messages = messages_from_dict(json.loads(json.dumps(messages_to_dict(messages))))
        events = agent.stream({"messages": [*messages, ("user", turn.prompt)]}, stream_mode=modes)
        messages = [state for mode, state in events if mode == "values"][-1]["messages"]
