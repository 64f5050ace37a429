"""The judge looks only at what is new in a request. That must never hide a fault."""

import json
import random

import pytest

from tests.rules import providers as at
from tests.rules.judging import judge, verdicts
from wiretest.rules import RULES
from wiretest.rules import examples as ex

HISTORIES = ("messages", "input", "contents")
MARKED = {**ex.text("Be brief."), "cache_control": {"type": "ephemeral"}}
SEARCH = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {}}
OPEN_TOOL = {"type": "function", "name": ex.TOOL, "parameters": {"type": "object", "properties": {}}}
DOTTED = "page.shot"
EXAMPLES = [example for rule in RULES.values() for example in (rule.bad, rule.good)] + [
    ex.anthropic(said=[SEARCH, ex.tool_use()]),
    ex.anthropic(ex.tool_result(status="running"), tools=[ex.anthropic_tool(), {"type": "wait_1", "name": "wait"}]),
    ex.anthropic(ex.tool_result([ex.image(ex.blank_png(3001))])),
    ex.anthropic(ex.tool_result([ex.image()] * 11)),
    ex.anthropic(system=[MARKED] * 4),
    ex.anthropic(ex.tool_result(), MARKED, cache_control={"type": "ephemeral"}),
    ex.anthropic(thinking={"type": "enabled"}),
    ex.chat(ex.chat_turn(ex.chat_call(name=DOTTED)), ex.tool_message(), tools=[ex.chat_tool(DOTTED)]).to(at.XAI),
    ex.chat(tools=[ex.chat_tool(strict=True)]),
    ex.responses(tools=[{**OPEN_TOOL, "strict": True}]),
    ex.responses(ex.REASONING, ex.function_call(), ex.function_output()),
]


def by_wire():
    groups = {}
    for example in EXAMPLES:
        if key := next((key for key in HISTORIES if key in example.body), None):
            is_converse = example.url.endswith("/converse")
            groups.setdefault((key, is_converse, "max_tokens" in example.body), []).append(example)
    return {f"{key[0]}-{number}": group for number, (key, group) in enumerate(groups.items())}


def conversation(rng, examples):
    """Requests that each add one example's turns, and now and then take on another's host and settings."""
    key = next(key for key in HISTORIES if key in examples[0].body)
    setting, history = rng.choice(examples), []
    for turn in range(rng.randint(2, 4)):
        example = rng.choice(examples)
        turns = json.dumps(example.body[key][bool(history) :])
        # Mostly fresh ids, or one fault would crowd out the others.
        history = history + json.loads(turns.replace('_1"', f'_1{turn}"') if rng.random() < 0.9 else turns)
        setting = rng.choice([setting, setting, example, rng.choice(examples)])
        yield ex.Example(setting.url, {**setting.body, key: history}, headers=setting.headers)


def faults(*requests):
    # The run knows that a tool was withdrawn, where one request alone shows only a name that is not on offer.
    findings = (finding for finding in judge(*requests) if finding.rule != "tool-not-offered")
    return {(finding.rule, finding.severity, finding.message, finding.tool) for finding in findings}


@pytest.mark.parametrize("examples", by_wire().values(), ids=by_wire())
def test_step_by_step_finds_all_that_a_fresh_look_finds(examples):
    rng, seen = random.Random(0), set()
    for _ in range(400):
        requests = list(conversation(rng, examples))
        afresh = faults(requests[-1])
        assert afresh <= faults(*requests), requests
        seen |= afresh
    assert len(seen) > 5


def test_a_tool_that_turns_strict_within_the_history_is_judged_again():
    def offered(strict):
        return ex.responses({"type": "additional_tools", "tools": [{**OPEN_TOOL, "name": "click", "strict": strict}]})

    assert verdicts(offered(False)) == []
    assert verdicts(offered(False), offered(True)) == ["invalid-tool-schema error rejected"]
