"""What the server refuses: each rule's bad and good example, under the name of the model in hand."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from wiretest.conversation import jsontext
from wiretest.conversation.http import Request
from wiretest.conversation.parts import Media, Reasoning
from wiretest.probe.asker import Asker
from wiretest.probe.destination import Destination
from wiretest.rules import RULES
from wiretest.rules.examples import SIGNATURE, Example
from wiretest.rules.native import contents_of
from wiretest.rules.rule import Rule
from wiretest.wires.clients.gemini import NO_SIGNATURE

_MAX_TOKENS = 16
"""Only the status matters, and OpenAI takes no less."""


class Pair(NamedTuple):
    rule: str
    bad: Request
    good: Request


@dataclass(frozen=True)
class Refusal:
    rule: str
    outcome: str
    """Of the bad example. It is `refused` only if the good one was accepted after it."""
    evidence: str
    good: str
    """The good example's outcome."""


def choose_examples(destination: Destination, max_tokens: int = _MAX_TOKENS) -> tuple[list[Pair], dict[str, str]]:
    """The pairs to send, and why each other rule that can hold on this wire is left out."""
    pairs, left_out = [], {}
    for rule in RULES.values():
        if any(not scope.where.wires or destination.wire in scope.where.wires.split() for scope in rule.scopes):
            if reason := next(_obstacles(rule, destination.wire), ""):
                left_out[rule.name] = reason
            else:
                limit = min(max_tokens, _MAX_TOKENS)
                pairs.append(Pair(rule.name, *(_aimed(one, destination, limit) for one in (rule.bad, rule.good))))
    return pairs, left_out


def try_pair(asker: Asker, pair: Pair) -> Refusal:
    bad = asker.ask(pair.bad)
    # Many rules share their good example. After a failure it is sent again, to show that the server still takes it.
    good = bad if bad.outcome == "accepted" and asker.has_accepted(pair.good) else asker.ask(pair.good)
    if good.outcome != "accepted" and bad.outcome != "accepted":
        return Refusal(pair.rule, "unknown", f"the good example got {good.said}", good.outcome)
    evidence = bad.said or (good.said and f"the good example got {good.said}")
    return Refusal(pair.rule, bad.outcome, evidence, good.outcome)


def _obstacles(rule: Rule, wire: str) -> Iterator[str]:
    examples = (rule.bad, rule.good)
    read = [example.read() for example in examples]
    if any(exchange.wire != wire for exchange in read):
        yield "the example is for another wire"
    if any(example.earlier_reply for example in examples) or any(exchange.prompt.stateful for exchange in read):
        yield "the example needs an earlier reply, which cannot be made up"
    parts = contents_of(message for exchange in read for message in exchange.prompt.messages)
    if any(isinstance(part, Reasoning) for part in parts):
        yield "the example needs reasoning that the provider has signed or stored"
    if any(isinstance(part, Media) and part.reference for part in parts):
        yield "the example would have the server fetch a file"


def _aimed(example: Example, destination: Destination, max_tokens: int) -> Request:
    client = destination.client(destination.model, max_tokens=max_tokens)
    empty = client.request(destination.url, destination.key)
    body: dict[str, Any] = dict(example.body)
    for name, value in empty.json.items():
        if name != client.wire.history_key:
            body[name] = value | body[name] if isinstance(body.get(name), dict) else value
    body = jsontext.map_strings(body, lambda text: NO_SIGNATURE if text == SIGNATURE else text)
    return Request("POST", empty.url, empty.headers | (example.headers or {}), json.dumps(body).encode())
