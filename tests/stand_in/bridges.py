"""Bridges that lay a conversation out in different ways, and a loop that runs them against a session."""

import json
import secrets
import subprocess
from collections.abc import Callable
from typing import NamedTuple

from wiretest.wires.text.commands import command_request

CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
TOOLS = [
    {"name": "get_weather", "description": "The weather in a city.", "parameters": CITY},
    {"name": "clock", "description": "The time.", "parameters": {"type": "object", "properties": {}}},
]
LISTED = "Tools:\n" + "\n".join(f"- {t['name']} | {t['description']} | parameters: {json.dumps(CITY)}" for t in TOOLS)
FORMAT = 'Reply with {"tool_calls": [{"name": "<tool>", "arguments": {}}]} or {"content": "<text>"}.'


class Done(NamedTuple):
    id: str
    name: str
    arguments: dict
    result: str

    @property
    def text(self):
        return json.dumps(self.arguments)

    @property
    def plain(self):
        return {"name": self.name, "arguments": self.arguments}


class Layout(NamedTuple):
    calls: Callable
    """Writes a turn's calls."""
    result: Callable
    frame: str = f"{LISTED}\n{FORMAT}\n\nUSER: {{question}}\n{{history}}"
    gap: str = "\n"
    alternates: bool = False

    def prompt(self, turns, fault="", question="Is it warm in Paris?"):
        blocks = []
        for turn in turns:
            for group in [[done] for done in turn] if self.alternates else [turn]:
                calls = [] if fault in ("call", "both") else [d for d in group if fault != "last call" or d is turn[0]]
                results = [d for d in group if fault not in ("last result", "last call") or d is turn[0]]
                blocks += [self.calls(calls)] if calls else []
                blocks += [] if fault in ("result", "both") else map(self.result, results)
        history = "".join(block + self.gap for block in blocks)
        frame = self.frame.replace("{question}", question).replace("{now}", f"{len(turns)} at 10:00:{len(turns):02}")
        return frame.replace("{history}", history)


def each(write, gap="\n"):
    return lambda turn: gap.join(map(write, turn))


def as_json(turn):
    return json.dumps({"tool_calls": [done.plain for done in turn]})


def keywords(done):
    return ", ".join(f"{key}={value!r}" for key, value in done.arguments.items())


def chat_call(done):
    return {"id": done.id, "type": "function", "function": {"name": done.name, "arguments": done.text}}


LAYOUTS = {
    "tools last": Layout(
        lambda turn: f"ASSISTANT: [previously called tools: {', '.join(f'{d.name}({d.text})' for d in turn)}]",
        lambda d: f"USER: TOOL RESULT [{d.id}]: {d.result}",
        f"SYSTEM INSTRUCTIONS:\nBe brief.\n\nUSER: {{question}}\n\n{{history}}USER: {LISTED}\n{FORMAT}",
        "\n\n",
    ),
    "named results": Layout(
        lambda turn: f"ASSISTANT: {as_json(turn)}", lambda d: f"TOOL RESULT [{d.name}]: {d.result}"
    ),
    "hermes": Layout(
        each(lambda d: f"<tool_call>\n{d.plain!r}\n</tool_call>"),
        lambda d: f"<tool_response>\n{json.dumps({'name': d.name, 'content': d.result})}\n</tool_response>",
        f"<tools>{json.dumps([{'type': 'function', 'function': t} for t in TOOLS])}</tools>\n"
        "Answer as in <tool_call>{'name': <name>, 'arguments': <dict>}</tool_call>\n"
        "user: {question}\n{history}assistant:",
    ),
    "react": Layout(
        each(lambda d: f"Action: {d.name}\nAction Input: {d.text}\n"),
        lambda d: f"Observation: {d.result}\nThought: ",
        "You have these tools:\n\nget_weather: The weather in a city.\nclock: The time.\n\n"
        "Use the following format:\n\n"
        "Action: one of [get_weather, clock]\nAction Input: the input\nObservation: the result\n\n"
        "Question: {question}\nThought: {history}",
        "",
        True,
    ),
    "smolagents": Layout(
        lambda turn: f"Calling tools:\n{[{'id': d.id, 'type': 'function', 'function': d.plain} for d in turn]}",
        lambda d: f"Call id: {d.id}\nObservation:\n{d.result}",
        'For example:\nAction:\n{"name": "clock", "arguments": {}}\nObservation: "noon"\n\nYour tools:\n'
        "- get_weather: The weather.\n    Takes inputs: {'city': {'type': 'string'}}\n- clock: The time.\n"
        "    Takes inputs: {}\n\nNew task:\n{question}\n{history}",
    ),
    "json lines": Layout(
        lambda turn: json.dumps({"role": "assistant", "content": None, "tool_calls": [*map(chat_call, turn)]}),
        lambda d: json.dumps({"role": "tool", "tool_call_id": d.id, "content": d.result}),
    ),
    "one json document": Layout(
        lambda turn: ", " + json.dumps({"role": "assistant", "content": as_json(turn)}),
        lambda d: ", " + json.dumps({"role": "tool", "name": d.name, "content": d.result}),
        f'{{"messages": [{{"role": "user", "content": "{{question}}"}}{{history}}], "tools": {json.dumps(TOOLS)}}}',
        "",
    ),
    "markdown": Layout(
        lambda turn: f"## Assistant\n```json\n{json.dumps({'tool_calls': [d.plain for d in turn]}, indent=2)}\n```",
        lambda d: f"## Tool output ({d.name})\n{d.result}",
        f"# Tools\n### get_weather\nThe weather.\n```json\n{json.dumps(CITY, indent=2)}\n```\n### clock\nThe time.\n\n"
        "## User\n{question}\n\n{history}## Assistant\n",
        "\n\n",
    ),
    "xml": Layout(
        each(
            lambda d: (
                f'<invoke name="{d.name}">'
                + "".join(f'<parameter name="{k}">{v}</parameter>' for k, v in d.arguments.items())
                + "</invoke>"
            )
        ),
        lambda d: f'<result id="{d.id}">{d.result}</result>',
        '<tools><tool name="get_weather"><parameter name="city" type="string"/></tool>'
        '<tool name="clock"><description>The time.</description></tool></tools>\n<chat>\n{question}\n{history}</chat>',
    ),
    "sentences": Layout(
        each(lambda d: f"You called {d.name} with {d.text}."),
        lambda d: f"{d.name} returned: {d.result}",
        f"You may use get_weather, whose parameters are {json.dumps(CITY)}, and clock().\n{{question}}\n{{history}}",
    ),
    "arrows": Layout(each(lambda d: f">>> {d.name}({keywords(d)})"), lambda d: f"=> {d.result}", alternates=True),
    "no labels": Layout(as_json, lambda d: d.result, f"{LISTED}\n{{question}}\n{{history}}Answer now."),
    "roles only": Layout(lambda turn: f"[assistant]\n{as_json(turn)}", lambda d: f"[tool]\n{d.result}", gap="\n\n"),
    "results as the user": Layout(lambda turn: f"Assistant: {as_json(turn)}", lambda d: f"Human: {d.result}"),
    "tool as a speaker": Layout(
        each(lambda d: f"assistant called {d.name} {d.text}"), lambda d: f"tool ({d.name}): {d.result}"
    ),
    "chatml": Layout(
        lambda turn: f"<|im_start|>assistant\n<tool_call>{as_json(turn)}</tool_call><|im_end|>",
        lambda d: f"<|im_start|>tool\n{d.result}<|im_end|>",
        f"{LISTED}\n{{question}}\n{{history}}<|im_start|>assistant\n",
    ),
    "function tags": Layout(
        each(lambda d: f"<function={d.name}>{d.text}</function>"), lambda d: f"<output>{d.result}</output>"
    ),
    "with a clock": Layout(
        lambda turn: f"AI: {as_json(turn)}",
        lambda d: f"Function result: {d.result}",
        f"Step {{now}}\n{LISTED}\n{FORMAT}\nHuman: {{question}}\n{{history}}AI:",
    ),
}


def start(*command, prompt="Hello.", **options):
    return subprocess.run(command, input=prompt, capture_output=True, encoding="utf-8", timeout=20, **options)


def ask(session, prompt, argv=("-p",), program="claude", files=None):
    """Hand a run of a program to the session, with no process. Gives the calls in the reply."""
    session._log.answer(command_request(program, list(argv), prompt, files or {}, {}))
    return session.exchanges[-1].reply.calls


def run(session, layout, results, fault="", window=100, question="Is it warm in Paris?"):
    """`results` are what the tools return, in order."""
    turns, results = [], iter(results)
    while calls := ask(session, layout.prompt(turns[-window:], fault, question)):
        turns.append([Done(f"call_{secrets.token_hex(10)}", c.name, c.arguments, next(results)) for c in calls])
