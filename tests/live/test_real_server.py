"""Traffic that we did not compose: `scripts/live` recorded these cassettes from Ollama serving SmolLM2-135M-Instruct.

That model calls no tool by itself, so each history already holds the call.
"""

import anthropic
import openai
import pytest

QUESTION = {"role": "user", "content": "What is the weather in Paris?"}
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}
FAILURE = "Error: the weather service timed out."
CALL_ID = "call_weather_1"

pytestmark = pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])


def check(wiretest, wire, answer):
    wiretest.assert_survived("weather", text=FAILURE, error=True, arguments={"city": "Paris"})
    (exchange,) = wiretest.exchanges
    assert exchange.wire == wire
    # wiretest's reading of a real server's response agrees with the SDK's.
    assert "".join(getattr(part, "text", "") for part in exchange.reply.parts) == answer != ""


def test_chat_completions(wiretest, model_of, stream):
    call = {"id": CALL_ID, "type": "function", "function": {"name": "weather", "arguments": '{"city": "Paris"}'}}
    result = {"role": "tool", "tool_call_id": CALL_ID, "content": FAILURE}
    model = model_of("OPENAI")
    reply = openai.OpenAI().chat.completions.create(
        model=model,
        messages=[QUESTION, {"role": "assistant", "tool_calls": [call]}, result],
        tools=[{"type": "function", "function": {"name": "weather", "parameters": SCHEMA}}],
        tool_choice="none",
        max_tokens=24,
        stream=stream,
    )
    pieces = [chunk.choices[0].delta for chunk in reply if chunk.choices] if stream else [reply.choices[0].message]
    check(wiretest, "openai-chat", "".join(piece.content or "" for piece in pieces))


def test_responses(wiretest, model_of, stream):
    call = {"type": "function_call", "call_id": CALL_ID, "name": "weather", "arguments": '{"city": "Paris"}'}
    model = model_of("OPENAI")
    reply = openai.OpenAI().responses.create(
        model=model,
        input=[QUESTION, call, {"type": "function_call_output", "call_id": CALL_ID, "output": FAILURE}],
        tools=[{"type": "function", "name": "weather", "parameters": SCHEMA}],
        tool_choice="none",
        max_output_tokens=24,
        stream=stream,
    )
    pieces = (
        [event.delta for event in reply if event.type == "response.output_text.delta"]
        if stream
        else [reply.output_text]
    )
    check(wiretest, "openai-responses", "".join(pieces))


def test_messages(wiretest, model_of, stream):
    call = {"type": "tool_use", "id": CALL_ID, "name": "weather", "input": {"city": "Paris"}}
    result = {"type": "tool_result", "tool_use_id": CALL_ID, "content": FAILURE, "is_error": True}
    model = model_of("ANTHROPIC")
    reply = anthropic.Anthropic().messages.create(
        model=model,
        messages=[QUESTION, {"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}],
        tools=[{"name": "weather", "input_schema": SCHEMA}],
        tool_choice={"type": "none"},
        max_tokens=24,
        stream=stream,
    )
    blocks = [event.delta for event in reply if event.type == "content_block_delta"] if stream else reply.content
    check(wiretest, "anthropic", "".join(block.text for block in blocks))
