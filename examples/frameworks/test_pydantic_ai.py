import pytest
from known_losses import PYDANTIC_AI as pytestmark  # noqa: F401
from other_provider import model_for
from pydantic_ai import Agent, BinaryContent, ModelMessagesTypeAdapter
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.models import infer_model

MODELS = {
    "anthropic": "anthropic:claude-sonnet-4-6",
    "chat": "openai-chat:gpt-4.1",
    "responses": "openai-responses:gpt-4.1",
    "gemini-2": "google:gemini-2.5-flash",
    "gemini-3": "google:gemini-3-flash-preview",
    "interactions": "google-interactions:gemini-3-flash-preview",
    "bedrock": "bedrock:us.anthropic.claude-sonnet-4-6",
    "cohere": "cohere:command-a-vision-07-2025",
}


def convert(output):
    if output.failed and output.files:
        pytest.skip("A tool fails by raising ToolFailed, which holds only text.")
    if output.failed:
        raise ToolFailed(output.text)
    files = [BinaryContent(file.data, media_type=file.media_type) for file in output.files]
    return [*filter(None, [output.text]), *files] if files else output.text


@pytest.mark.wiretest_scenarios("results", "streams", "history")
@pytest.mark.parametrize("model", MODELS)
def test_pydantic_ai(wiretest_scenario, model):
    scenario, history = wiretest_scenario, []
    agent = Agent(tools=scenario.functions(convert))
    for turn in scenario.turns:
        llm = infer_model(MODELS[model_for(turn, model)])
        if not turn.vision:
            profile = {**llm.profile, "supports_image_input": False}
            llm = type(llm)(llm.model_name, provider=llm.provider, profile=profile)
        if turn.reload:
            history = ModelMessagesTypeAdapter.validate_json(ModelMessagesTypeAdapter.dump_json(history))
        options = {"model": llm, "message_history": history}
        if scenario.stream:
            (result := agent.run_stream_sync(turn.prompt, **options)).get_output()
        else:
            result = agent.run_sync(turn.prompt, **options)
        history = result.all_messages()
