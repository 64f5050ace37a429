"""Addresses and small requests for the hosts that the manual's examples do not cover."""

from wiretest.rules import examples as ex

LOOPBACK = "http://127.0.0.1:8000/v1/chat/completions"
GATEWAY = "https://llm.example.com/v1/chat/completions"
AZURE = "https://acme.openai.azure.com/openai/v1/chat/completions"
COHERE = "https://api.cohere.com/v2/chat"
DEEPSEEK = "https://api.deepseek.com/chat/completions"
GEMINI_CHAT = "https://generativelanguage.googleapis.com/v1beta/openai/chat/completions"
GROQ = "https://api.groq.com/openai/v1/chat/completions"
MISTRAL = "https://api.mistral.ai/v1/chat/completions"
OLLAMA = "http://localhost:11434/api/chat"
OPENROUTER = "https://openrouter.ai/api/v1/chat/completions"
XAI = "https://api.x.ai/v1/chat/completions"
CEREBRAS = "https://api.cerebras.ai/v1/chat/completions"
CODEX = "https://chatgpt.com/backend-api/codex/responses"
MOONSHOT = "https://api.moonshot.ai/v1/chat/completions"
VERTEX = "https://aiplatform.googleapis.com/v1beta1/publishers/google/models/gemini-3.6-flash:generateContent"
NOVA = "us.amazon.nova-pro-v1:0"
MISTRAL_ID = "a1b2c3d4e"


def chat_result(content, **fields):
    return ex.chat(ex.chat_turn(), ex.tool_message(content), **fields)


def claude_result(content, **fields):
    return ex.anthropic(ex.tool_result(content, **fields))


def responses_result(output, **fields):
    return ex.responses(ex.function_call(), ex.function_output(output, **fields))


def mistral(*after, **turn):
    history = [ex.chat_turn(ex.chat_call(MISTRAL_ID), **turn), ex.tool_message(id=MISTRAL_ID), *after]
    return ex.chat(*history, model="mistral-small-latest").to(MISTRAL)


def ollama(arguments=None, **result):
    turn = {"role": "assistant", "tool_calls": [{"function": {"name": ex.TOOL, "arguments": arguments or {}}}]}
    return ex.chat(turn, {"role": "tool", "content": "Done.", "tool_name": ex.TOOL, **result}, model="qwen3").to(OLLAMA)


def interactions(*steps, model="gemini-3.6-flash", **fields):
    history = [{"type": "user_input", "content": "Check the page."}, *steps]
    body = {"model": model, "tools": [{"type": "function", "name": ex.TOOL}], **fields, "input": history}
    return ex.Example("https://generativelanguage.googleapis.com/v1beta/interactions", body)


STEP_CALL = {"type": "function_call", "id": "c1", "name": ex.TOOL, "arguments": {}}
STEP_RESULT = {"type": "function_result", "call_id": "c1", "name": ex.TOOL, "result": "Done."}
