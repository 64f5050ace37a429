"""The judge looks only at what is new in a request. That must never hide a fault."""

import json
import random

import pytest

from tests.rules import providers as at
from tests.rules.judging import judge, verdicts, with_body
from wiretest.rules import RULES
from wiretest.rules import examples as ex
from wiretest.rules.signs import READERS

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


def with_every_sign(read):
    return lambda subject, place: dict.fromkeys(read(subject, place), True)


@pytest.mark.parametrize("examples", by_wire().values(), ids=by_wire())
def test_no_sign_hides_a_fault(examples, monkeypatch):
    rng = random.Random(0)
    runs = [[one] for one in examples] + [[*conversation(rng, examples)] for _ in range(100)]
    hosts = [one.url for one in examples if "rawPredict" not in one.url]
    runs += [[one.to(rng.choice(hosts))] for one in examples * 3]
    found = [judge(*run) for run in runs]
    for kind, read in READERS.items():
        monkeypatch.setitem(READERS, kind, with_every_sign(read))
    assert [judge(*run) for run in runs] == found


def test_each_sign_that_a_rule_waits_for_is_read_and_no_other(monkeypatch):
    seen = set()

    def noting(kind, read):
        def reader(subject, place):
            seen.update((kind, sign) for sign in read(subject, place))
            return read(subject, place)

        return reader

    for kind, read in READERS.items():
        monkeypatch.setitem(READERS, kind, noting(kind, read))
    judge(ex.gemini([ex.gemini_response(), ex.inline_data()]))
    subjects = [one for rule in RULES.values() for holder in (rule, *rule.scopes) for one in holder.subjects]
    wanted = {one for one in subjects if isinstance(one, tuple)}
    assert wanted <= seen
    assert {sign for _, sign in wanted} == {sign for _, sign in seen}


def test_tools_that_were_sound_in_one_run_are_judged_anew_once_anything_differs():
    def offering(**fields):
        return ex.anthropic(tools=[{**ex.anthropic_tool(), "strict": False}], **fields)

    assert verdicts(offering()) == verdicts(offering()) == []
    for _ in range(2):
        assert verdicts(offering(system=[ex.text("")])) == ["empty-text error rejected"]
        assert verdicts(with_body(offering(), tools=[{**ex.anthropic_tool(), "strict": 0}])) == [
            "invalid-value error rejected"
        ]
