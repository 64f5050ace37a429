"""Conversations of three requests on each wire, for tests that edit one of them.

The first two are a real SDK's. The third goes on after the model's answer, as a resumed conversation does.
"""

import json
from dataclasses import dataclass

from tests.support.recorded import calls_of
from tests.support.sdks import (
    anthropic,
    bedrock_converse,
    cohere,
    gemini,
    gemini_interactions,
    ollama,
    openai_chat,
    openai_responses,
)
from wiretest import Traffic
from wiretest.conversation.http import Request, Response
from wiretest.session.exchange_log import ExchangeLog
from wiretest.wires import WIRES

_MODULES = (anthropic, bedrock_converse, cohere, gemini, gemini_interactions, ollama, openai_chat, openai_responses)
AGENTS = {agent.WIRE: agent for agent in _MODULES}


@dataclass
class Sent:
    wire: str
    url: str
    body: dict
    reply: bytes = b"{}"

    @property
    def history(self):
        return self.body[WIRES[self.wire].history_key]

    def replace(self, old, new):
        text = json.dumps(self.body)
        assert old in text
        self.body = json.loads(text.replace(old, new))

    def instruct(self, text):
        match self.wire:
            case "anthropic":
                self.body["system"] = [{"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}]
            case "bedrock-converse":
                self.body["system"] = [{"text": text}, {"cachePoint": {"type": "default"}}]
            case "gemini":
                self.body["systemInstruction"] = {"parts": [{"text": text}]}
            case "gemini-interactions":
                self.body["system_instruction"] = text
            case "openai-responses":
                self.body["instructions"] = text
            case _:
                self.history[: self.history[0]["role"] == "system"] = [{"role": "system", "content": text}]

    def cache_history(self):
        if self.wire == "anthropic":
            self.body["cache_control"] = {"type": "ephemeral"}
        elif self.wire == "bedrock-converse":
            self.history[-1]["content"].append({"cachePoint": {"type": "default"}})

    def say(self, role, text):
        self.history.append(self.message(role, text))

    def message(self, role, text):
        match self.wire:
            case "bedrock-converse":
                return {"role": role, "content": [{"text": text}]}
            case "gemini":
                return {"role": role.replace("assistant", "model"), "parts": [{"text": text}]}
            case "gemini-interactions":
                kind = "user_input" if role == "user" else "model_output"
                return {"type": kind, "content": [{"type": "text", "text": text}]}
        return {"role": role, "content": text}


def conversation(wire):
    calls = calls_of(AGENTS[wire])
    sent = [Sent(wire, url, json.loads(body), reply) for url, body, reply in [*calls, calls[-1]]]
    sent[2].say("assistant", "".join(getattr(part, "text", "") for part in _answer(sent).parts[-1:]))
    sent[2].say("user", "And now?")
    for one in sent:
        one.instruct("Be brief.")
    return sent


def _answer(sent):
    return traffic(*sent[:2]).exchanges[1].reply


def traffic(*sent):
    pairs = [
        (Request("POST", one.url, {}, json.dumps(one.body).encode()), Response(200, {}, one.reply)) for one in sent
    ]
    return Traffic(ExchangeLog.of_recording(pairs, "conversation"))


def verdicts(*sent):
    return [f"{finding.rule} {finding.severity}" for finding in traffic(*sent).findings]
