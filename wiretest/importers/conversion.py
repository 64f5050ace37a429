"""Turns another recorder's exchanges into the entries of a cassette that replays."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, date, datetime
from email.utils import parsedate_to_datetime
from pathlib import Path

from wiretest.cassettes.entries import Entry
from wiretest.conversation import jsontext
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.http import Response
from wiretest.conversation.media import sniff
from wiretest.importers.messages import Pair
from wiretest.secrets.scrubbing import Scrubber
from wiretest.wires.reader import Reader

# What recorders leave in place of a header's value.
_PLACEHOLDER = re.compile(r"<[\w -]+>|\W*(?:redacted|filtered|scrubbed)\W*", re.IGNORECASE)
# These are of the bytes as they travelled, before any decoding, filter or new spacing.
_CHECKSUMS = ("content-md5", "content-digest", "repr-digest", "digest", "x-amz-crc32", "x-amz-checksum-")
_SERVER_SENT_EVENT = re.compile(rb"\s*(?:data|event|id|retry)?:")


def convert(pairs: Iterable[Pair], scrubber: Scrubber, undated: date) -> list[Entry]:
    """`undated` stands for the day of any response that does not give its own."""

    def learned() -> Iterator[Pair]:
        for request, response in pairs:
            scrubber.learn(request, response)
            headers = {name: value for name, value in response.headers.items() if not _PLACEHOLDER.fullmatch(value)}
            yield request, replace(response, headers=headers)

    return [Entry.of(one, scrubber, recorded_at=_day_of(one.response) or undated) for one in _answered(learned())]


def as_recorded(pairs: Iterable[Pair], undated: date) -> list[Entry]:
    """Make entries to replay in place, whose responses are as the other recorder would play them."""
    return [Entry.unscrubbed(one, recorded_at=_day_of(one.response) or undated) for one in _answered(pairs)]


def day_modified(path: Path) -> date:
    return datetime.fromtimestamp(path.stat().st_mtime, UTC).date()


def _answered(pairs: Iterable[Pair]) -> list[Exchange]:
    reader = Reader()
    for request, response in pairs:
        if response.status:  # A browser's archive also lists requests that were never answered.
            reader.add(request, _replayable(response))
    return reader.exchanges


def _replayable(response: Response) -> Response:
    # HAR files put each value of a repeated header on a line of its own.
    headers = {
        name: ", ".join(value.splitlines())
        for name, value in response.headers.items()
        if not name.startswith(_CHECKSUMS)
    }
    # SDKs go by the content type, which some projects strip or redact with all other headers.
    if "/" not in headers.get("content-type", "") and (content_type := _content_type(response.body)):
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
