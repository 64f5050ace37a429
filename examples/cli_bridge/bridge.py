"""Lets camel-ai's ChatAgent use `claude -p` as its model: a broken bridge, two half repairs, and a fixed one."""

import json
import secrets
import subprocess

from camel.models import BaseModelBackend
from camel.models.stub_model import StubTokenCounter
from openai.types.chat import ChatCompletion


class BrokenBridge(BaseModelBackend):
    """Takes `tools` and never shows them to the model. The agent talks, cannot act, and nothing raises."""

    def __init__(self):
        super().__init__("claude-cli")

    @property
    def token_counter(self):
        return StubTokenCounter()  # The default downloads a tokeniser.

    def write_prompt(self, messages, tools):
        return "\n\n".join(map(self.write_message, messages))

    def write_message(self, message):
        return f"{message['role'].upper()}: {message['content']}"

    def read_reply(self, text):
        return {"role": "assistant", "content": text}

    def _run(self, messages, response_format=None, tools=None):
        done = subprocess.run(
            ["claude", "-p", "--output-format", "json"],
            input=self.write_prompt(messages, tools or []),
            capture_output=True,
            encoding="utf-8",
        )
        # Like many bridges, this one turns a failure into a reply.
        text = json.loads(done.stdout)["result"] if done.returncode == 0 else "Sorry, I could not answer."
        choice = {"index": 0, "finish_reason": "stop", "message": self.read_reply(text)}
        return ChatCompletion(id="cli", object="chat.completion", created=0, model="claude-cli", choices=[choice])

    async def _arun(self, messages, response_format=None, tools=None):
        return self._run(messages, response_format, tools)


class ForgetsCalls(BrokenBridge):
    """Offers the tools and reads the calls, but writes out only each message's `content`."""

    def write_prompt(self, messages, tools):
        listed = "\n".join(json.dumps(tool["function"]) for tool in tools)
        how = 'To use them, reply with only {"tool_calls": [{"name": ..., "arguments": {...}}]}.'
        return f"{super().write_prompt(messages, tools)}\n\nSYSTEM: You have these tools.\n{listed}\n{how}"

    def read_reply(self, text):
        try:
            calls = json.loads(text)["tool_calls"]
        except (ValueError, KeyError, TypeError):
            return super().read_reply(text)
        functions = [{"name": call["name"], "arguments": json.dumps(call["arguments"])} for call in calls]
        made = [{"id": f"call_{secrets.token_hex(10)}", "type": "function", "function": one} for one in functions]
        return {"role": "assistant", "content": "", "tool_calls": made}


class FixedBridge(ForgetsCalls):
    def write_message(self, message):
        if message["role"] == "tool":
            return f"RESULT OF {message['tool_call_id']}: {message['content']}"
        calls = [(call["id"], call["function"]) for call in message.get("tool_calls") or []]
        lines = [f"ASSISTANT: {id} is {function['name']}({function['arguments']})" for id, function in calls]
        return "\n".join(lines) or super().write_message(message)


class ForgetsResults(FixedBridge):
    """Keeps only the roles that it knows."""

    def write_prompt(self, messages, tools):
        return super().write_prompt([message for message in messages if message["role"] != "tool"], tools)
