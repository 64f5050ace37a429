"""Runs examples, and requests built like them, through the real reader and the judge."""

import base64
import json

import pytest

from wiretest.conversation.http import Request, Response
from wiretest.rules import Judge
from wiretest.rules.examples import Example
from wiretest.wires.reader import Reader


def judge(*examples, redact=str):
    reader, judge, findings = Reader(redact), Judge(), []

    def send(example, body):
        data = json.dumps(body).encode()
        if example.fetched:
            exchange = reader.add(Request("GET", example.url), Response(200, {}, data))
        else:
            exchange = reader.add(Request("POST", example.url, example.headers, data))
        assert exchange.wire, "the example is on no wire"
        findings.extend(judge.judge(exchange))
        return exchange

    for example in examples:
        if example.earlier_reply:
            history = [key for key in ("messages", "input", "contents") if key in example.body]
            opening = {key: value for key, value in example.body.items() if not key.startswith(("previous_", "thread"))}
            opening |= {key: opening[key][:1] for key in history[:1]} | (example.earlier_fields or {})
            if "stdin" in opening:
                opening["stdin"] = opening["stdin"].partition("ASSISTANT:")[0]
            first = send(example, opening)
            first.response = Response(200, {}, json.dumps(example.earlier_reply).encode())
        send(example, example.body)
    return findings


def verdicts(*examples):
    """Such as `["image-as-text error lost"]`."""
    return [f"{finding.rule} {finding.severity} {finding.effect}" for finding in judge(*examples)]


def with_body(example, **fields):
    return example._replace(body={**example.body, **fields})


def then(example, *messages):
    key = list(example.body)[-1]
    return with_body(example, **{key: [*example.body[key], *messages]})


def encoded(data):
    return base64.b64encode(data).decode()


def cases(**rows):
    """Parametrise a test over `name=(example, "rule severity effect", ...)`. No verdict means a clean request."""
    table = [(row, []) if isinstance(row, Example) else (row[0], list(row[1:])) for row in rows.values()]
    return pytest.mark.parametrize(("example", "expected"), table, ids=list(rows))
