import random

from wiretest.conversation.exchange import Exchange, Step
from wiretest.conversation.http import Request
from wiretest.conversation.parts import ToolUse
from wiretest.rules.step_index import StepIndex


def exchange_with(steps):
    exchange = Exchange(0, Request("POST", "http://127.0.0.1/"))
    exchange.steps = steps
    return exchange


def numbered_calls(step, position, before):
    return [(call.id, (position, call, len(before.get(call.id, ())))) for call in step.calls]


def test_an_index_that_has_held_other_histories_finds_what_a_new_one_finds():
    rng, index, histories = random.Random(0), StepIndex(numbered_calls), [[]]
    for _ in range(500):
        earlier = rng.choice([histories[-1], rng.choice(histories)])
        kept = earlier[: rng.choice([len(earlier), rng.randint(0, len(earlier))])]
        calls = [ToolUse("", rng.choice("abcdefgh"), "read", {}) for _ in range(rng.randint(0, 3))]
        histories.append([*kept, Step(calls=calls)])
        exchange = exchange_with(histories[-1])
        assert index.of(exchange) == StepIndex(numbered_calls).of(exchange)


def test_a_step_that_requests_repeat_is_read_once():
    read, steps = [], [Step() for _ in range(5)]
    index = StepIndex(lambda step, *_: read.append(step) or ())
    for count in range(1, 6):
        index.of(exchange_with(steps[:count]))
    assert read == steps
