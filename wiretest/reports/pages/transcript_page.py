"""One recording as a page, for `wiretest show`."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from wiretest.conversation.diagnostic import address
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.jsontext import as_object, child_path, is_within
from wiretest.reports.news import Shown, findings_by_exchange
from wiretest.reports.pages.document import Pictures, fill
from wiretest.reports.pages.drawing import Drawer, DrawnTurn, exchange_turns
from wiretest.reports.pages.listings import ListingLine, list_json, pin
from wiretest.rules import Finding
from wiretest.secrets.scrubbing import Scrubber
from wiretest.session.exchange_log import ExchangeLog


class _DrawnRequest(NamedTuple):
    exchange: Exchange
    address: str
    model: str
    turns: list[DrawnTurn]
    lines: list[ListingLine]
    findings: list[Finding]
    unplaced: list[Finding]


def render(traffic: ExchangeLog, name: str) -> str:
    pictures = Pictures()
    requests = list(_requests(traffic, pictures))
    return fill(
        "conversation.html", pictures, name=name, requests=requests, findings=traffic.findings, calls=traffic.tool_calls
    )


def _requests(traffic: ExchangeLog, pictures: Pictures) -> Iterator[_DrawnRequest]:
    shown: Shown = {}
    scrubber = Scrubber()
    previous = None
    findings_of = findings_by_exchange(traffic)
    for exchange in (one for one in traffic.exchanges if not one.superseded):
        safe = cache(Drawer(pictures, exchange).safe)
        findings, lines = findings_of.get(exchange.index, []), []
        # Other traffic, such as a request for a token, is named and not listed.
        if exchange.wire and exchange.is_report:
            lines = list_json(exchange.prompt.raw, show=safe)
        elif exchange.wire:
            repeated = {
                path
                for path in _repeated_paths(exchange, previous)
                if not any(is_within(finding.location, path) for finding in findings)
            }
            lines = list_json(scrubber.request(exchange.request).json, repeated=repeated, show=safe)
            previous = exchange
        turns = exchange_turns(exchange, shown, pictures)
        model = safe(exchange.prompt.model)
        yield _DrawnRequest(exchange, address(exchange), model, turns, lines, findings, pin(findings, lines))


def _repeated_paths(exchange: Exchange, previous: Exchange | None) -> Iterator[str]:
    """The paths that equal the last request's. Listed again, a page would grow with the square of its length."""
    if previous is None:
        return
    earlier, body = as_object(previous.request.json), as_object(exchange.request.json)
    for key, value in body.items():
        if isinstance(value, dict | list) and value and earlier.get(key) == value:
            yield child_path("", key)
        elif isinstance(value, list) and isinstance(before := earlier.get(key), list):
            same = (index for index, (one, other) in enumerate(zip(before, value, strict=False)) if one == other)
            yield from (child_path(child_path("", key), index) for index in same)
