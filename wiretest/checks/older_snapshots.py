"""The snapshot that version 0.1 took of the same code, so that one which it stored still matches.

It read less of the traffic, and its scripts wrote no summary.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from wiretest.checks.snapshot import take_snapshots
from wiretest.conversation import jsontext
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.http import Request
from wiretest.conversation.tool_calls import gather_tool_calls
from wiretest.conversation.volatile import Volatile
from wiretest.wires.reader import Reader


def snapshot_of_0_1(exchanges: Sequence[Exchange], dialect: str, volatile: Volatile) -> str:
    reader = Reader(exchanges[0].redact, as_in_0_1=True)
    for exchange, request in zip(exchanges, _without_summaries(exchanges), strict=True):
        reader.add(request, exchange.response)
    return take_snapshots(reader.exchanges, gather_tool_calls(reader.exchanges), volatile).get(dialect, "{}")


def _without_summaries(exchanges: Sequence[Exchange]) -> Iterator[Request]:
    """The requests, each with the history that its summary replaced. Given no summary, a client keeps that."""
    replaced: list[Any] = []
    for exchange in exchanges:
        request, body = exchange.request, exchange.prompt.raw
        match body.get("messages"):
            case [{"content": [{"type": "compaction"}]}, *later] if replaced:
                body = {**body, "messages": [*replaced, *later]}
                request = Request(request.method, request.url, request.headers, jsontext.dump(body))
        if body.get("compaction"):
            replaced = jsontext.as_list(body.get("messages"))
        yield request
