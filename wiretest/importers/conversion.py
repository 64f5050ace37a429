"""Turns another recorder's exchanges into the entries of a cassette that replays."""

import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import date
from email.utils import parsedate_to_datetime

from wiretest.cassettes.entries import Entry
from wiretest.conversation import jsontext
from wiretest.conversation.http import Response
from wiretest.conversation.media import sniff
from wiretest.importers.messages import Pair
from wiretest.secrets.scrubbing import Scrubber
from wiretest.wires.reader import Reader

# What recorders leave in place of a header's value.
_PLACEHOLDER = re.compile(r"<[\w -]+>|\W*(?:redacted|filtered|scrubbed)\W*", re.IGNORECASE)
_SERVER_SENT_EVENT = re.compile(rb"\s*(?:data|event|id|retry)?:")


def convert(pairs: Iterable[Pair], scrubber: Scrubber, undated: date) -> list[Entry]:
    """`undated` stands for the day of any response that does not give its own."""
    reader = Reader()
    for request, response in pairs:
        if response.status:  # A browser's archive also lists requests that were never answered.
            reader.add(request, _replayable(response))
        scrubber.learn(request, response)
    return [
        Entry.of(exchange, scrubber, recorded_at=_day_of(exchange.response) or undated) for exchange in reader.exchanges
    ]


def _replayable(response: Response) -> Response:
    """SDKs go by the content type, which some projects strip or redact with all other headers."""
    headers = {name: value for name, value in response.headers.items() if not _PLACEHOLDER.fullmatch(value)}
    if "content-type" not in headers and (content_type := _content_type(response.body)):
        headers["content-type"] = content_type
    return replace(response, headers=headers)


def _content_type(body: bytes) -> str | None:
    if _SERVER_SENT_EVENT.match(body):
        return "text/event-stream"
    if jsontext.parse(body) is not None:
        return "application/json"
    if body.startswith(b"{") and jsontext.parse(body.partition(b"\n")[0]) is not None:
        return "application/x-ndjson"
    if body.startswith(b"\0") and b":message-type" in body[:512]:
        return "application/vnd.amazon.eventstream"
    return sniff(body)


def _day_of(response: Response) -> date | None:
    try:
        return parsedate_to_datetime(response.headers.get("date", "")).date()
    except (ValueError, OverflowError):
        return None
