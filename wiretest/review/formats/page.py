"""A review as a page: each change with its result before and after, then each file in full."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from wiretest.checks.call_order import in_steady_order
from wiretest.checks.survival import first_deliveries
from wiretest.checks.turn import moved_media
from wiretest.checks.verdict_lines import Observation, tool_of
from wiretest.conversation.diagnostic import address
from wiretest.conversation.differences import Difference, split_edit
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.jsontext import as_list
from wiretest.conversation.outcomes import Item
from wiretest.conversation.parts import Text, ToolResult
from wiretest.reports.pages.document import Pictures, fill
from wiretest.reports.pages.drawing import Block, Drawer, DrawnTurn, exchange_turns, in_turns
from wiretest.reports.pages.listings import Row, list_json, pin, side_by_side
from wiretest.reports.transcript import Shown
from wiretest.review.changes import Change, FileChange, Review
from wiretest.review.formats import wording
from wiretest.review.requests import RequestPair
from wiretest.review.versions import CassetteVersion, SnapshotVersion, Version
from wiretest.rules import Finding
from wiretest.wires import WIRES

_WEIGHT = ("worse", "fixed", "other")


class _SentResult(NamedTuple):
    """What one state sent for one call."""

    lines: list[Observation]
    texts: list[Block]


class _Section(NamedTuple):
    """A snapshot, or one request of a cassette."""

    title: str
    before: list[DrawnTurn] | None
    after: list[DrawnTurn] | None
    listings: list[tuple[str, list[Row]]]
    unplaced: list[Finding]
    is_offline: bool = False


def render(review: Review) -> str:
    pictures = Pictures(review.media.find)
    folded = set(review.folded)
    files = sorted((file for file in review.files if file not in folded), key=_weight)
    page = _Page(pictures)
    anchors = {file: f"file-{number}" for number, file in enumerate(files, 1)}
    return fill(
        "review.html", pictures, review=review, anchors=anchors, page=page, wording=wording, split_edit=split_edit
    )


def _weight(file: FileChange) -> tuple[int, str]:
    return min(map(_WEIGHT.index, file.trends), default=len(_WEIGHT)), file.name


class _Page:
    """Builds each part of the page when the template asks, so that only that part's blocks are held."""

    def __init__(self, pictures: Pictures) -> None:
        self._pictures = pictures

    def outcomes(self, change: Change) -> list[_SentResult | None]:
        place = change.example
        sides = (place.file.before, place.earlier_call), (place.file.after, place.call)
        return [self._outcome(version, change.dialect, call) if version else None for version, call in sides]

    def sections(self, file: FileChange) -> Iterator[_Section]:
        if isinstance(file.latest, SnapshotVersion):
            before, after = (
                _snapshot_turns(version, self._pictures) if isinstance(version, SnapshotVersion) else None
                for version in (file.before, file.after)
            )
            yield _Section("", before, after, *_listings(file.pieces, []))
            return
        old, new = self._turns(file.before), self._turns(file.after)
        pairs = file.requests if file.after else [RequestPair(exchange, None, []) for exchange in old]
        for was, now, pieces in pairs:
            if exchange := now or was:
                findings = [one for one in file.latest.findings if now and one.exchange == now.index]
                yield _Section(
                    f"Request {exchange.index + 1} · {address(exchange)} · {exchange.response.status}",
                    old[was] if was else None,
                    new[now] if now else None,
                    *_listings(pieces, findings),
                    is_offline=now is not None and now.index in file.latest.offline,
                )

    def _turns(self, version: Version | None) -> dict[Exchange, list[DrawnTurn]]:
        shown: Shown = {}
        exchanges = version.traffic.exchanges if isinstance(version, CassetteVersion) else []
        return {exchange: exchange_turns(exchange, shown, self._pictures) for exchange in exchanges}

    def _outcome(self, version: Version, dialect: str, call: str) -> _SentResult:
        dialect = dialect if dialect in version.observations else next(iter(version.observations), "")
        lines, tool = version.observations.get(dialect, []), tool_of(call)
        answered = [line.call for line in lines if line.item == Item.NAME and tool_of(line.call) == tool]
        # From the end, since a snapshot holds only the last results.
        results = dict(zip(reversed(answered), reversed(self._results(version, dialect, tool)), strict=False))
        texts = [block for block in results[call].content if block.kind != "media"] if call in results else []
        return _SentResult([line for line in lines if line.call == call], texts)

    def _results(self, version: Version, dialect: str, tool: str) -> list[Block]:
        if isinstance(version, SnapshotVersion):
            blocks = (block for turn in _snapshot_turns(version, self._pictures) for block in turn.blocks)
            results = [block for block in blocks if block.kind == "result"]
            # A call that was misnamed is listed under its wrong name.
            return [block for block in results if block.name == tool] or (results if len(results) == 1 else [])
        results = []
        for call, delivery in first_deliveries(in_steady_order(version.traffic.tool_calls)).get(dialect, []):
            if call.name == tool:
                drawer = Drawer(self._pictures, delivery.exchange)
                results += drawer.blocks(delivery.result)
                for block in moved_media(delivery):
                    self._pictures.add(block.data or b"")
        return results


def _listings(pieces: list[Difference], findings: list[Finding]) -> tuple[list[tuple[str, list[Row]]], list[Finding]]:
    """The pieces that differ or hold a finding, then the findings that lie in none."""
    sides = [(piece, list_json(piece.after, piece.path)) for piece in pieces if findings or piece.before != piece.after]
    unplaced = pin(findings, [line for _, lines in sides for line in lines])
    listings = [
        (piece.path, side_by_side(list_json(piece.before, piece.path), lines))
        for piece, lines in sides
        if piece.before != piece.after or any(line.findings for line in lines)
    ]
    return listings, unplaced


def _snapshot_turns(snapshot: SnapshotVersion, pictures: Pictures) -> list[DrawnTurn]:
    return in_turns(list(_snapshot_blocks(snapshot, Drawer(pictures))))


def _snapshot_blocks(snapshot: SnapshotVersion, drawer: Drawer) -> Iterator[tuple[str, Block]]:
    calls = snapshot.calls
    yield from (("model", Block("call", name=name)) for name in calls.values())
    for item in as_list(snapshot.content.get("messages")):
        if not snapshot.wire:
            yield "sent", Block("other", json.dumps(item, ensure_ascii=False))
            continue
        message = WIRES[snapshot.wire].read_message(item, "")
        for part in message.parts if isinstance(item, dict) else [Text("", str(item))]:
            name = calls.get(part.id, "") if isinstance(part, ToolResult) else ""
            yield from ((message.role, block) for block in drawer.blocks(part, name))
