"""A review as a page: each change with its result before and after, then each file in full."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from wiretest.checks.snapshot import named_calls
from wiretest.checks.turn import moved_media
from wiretest.checks.verdict_lines import Observation, VerdictChange, tool_of
from wiretest.conversation.diagnostic import address
from wiretest.conversation.differences import Difference, split_edit
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.jsontext import as_list
from wiretest.conversation.outcomes import Item, Outcome
from wiretest.conversation.parts import Text, ToolResult, ToolUse
from wiretest.reports.news import Shown
from wiretest.reports.pages.document import Pictures, fill
from wiretest.reports.pages.drawing import Block, Drawer, DrawnTurn, Origin, exchange_turns, in_turns
from wiretest.reports.pages.listings import Row, list_json, pin, side_by_side
from wiretest.review.changes import Change, FileChange, Review
from wiretest.review.formats import wording
from wiretest.review.requests import RequestPair
from wiretest.review.versions import CassetteVersion, SnapshotVersion, Version
from wiretest.rules import Finding
from wiretest.wires import WIRES


class _SentResult(NamedTuple):
    """What one state sent for one call."""

    lines: list[Observation]
    result: Block | None
    """Without its media, which the lines stand for. A snapshot holds only the last results."""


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
    # A file comes where its worst change does.
    changed = (file for trend in wording.HEADINGS for change in review.of_trend(trend) for file in change.files)
    files = dict.fromkeys([*changed, *(file for file in review.files if file not in folded)])
    page = _Page(pictures)
    anchors = {file: f"file-{number}" for number, file in enumerate(files, 1)}
    return fill(
        "review.html", pictures, review=review, anchors=anchors, page=page, wording=wording, split_edit=split_edit
    )


class _Page:
    """Builds each part of the page when the template asks, so that only that part's blocks are held."""

    def __init__(self, pictures: Pictures) -> None:
        self._pictures = pictures

    def outcomes(self, change: Change) -> list[_SentResult | None]:
        place = change.example
        sides = (place.file.before, place.earlier_call), (place.file.after, place.call)
        before, after = (self._outcome(version, change.dialect, call) if version else None for version, call in sides)
        if place.verdict and place.verdict.texts and before and after:
            _mark_dropped(place.verdict, before, after)
        return [before, after]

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
                names = f"Request {exchange.index + 1}", exchange.dialect, address(exchange), exchange.response.status
                yield _Section(
                    " · ".join(str(name) for name in names if name),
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
        if isinstance(version, SnapshotVersion):
            result = self._result_in_snapshot(version, call)
        else:
            result = self._result_in_cassette(version, dialect, call)
        if result:
            result.content = [block for block in result.content if block.kind != "media"]
        return _SentResult([line for line in version.observations.get(dialect, []) if line.call == call], result)

    def _result_in_snapshot(self, snapshot: SnapshotVersion, call: str) -> Block | None:
        tool = tool_of(call)
        blocks = (block for turn in _snapshot_turns(snapshot, self._pictures) for block in turn.blocks)
        results = [block for block in blocks if block.kind == "result"]
        # A call that was misnamed is listed under its wrong name.
        results = [block for block in results if block.name == tool] or (results if len(results) == 1 else [])
        answered = [one.name for one in snapshot.state.calls[snapshot.dialect] if one.is_answered and one.tool == tool]
        # From the end, since a snapshot holds only the last results.
        return dict(zip(reversed(answered), reversed(results), strict=False)).get(call)

    def _result_in_cassette(self, cassette: CassetteVersion, dialect: str, call: str) -> Block | None:
        for name, _, delivery in named_calls(cassette.traffic.tool_calls).get(dialect, []):
            if name == call and delivery:
                for block in moved_media(delivery):
                    self._pictures.add(block.data or b"")
                return Drawer(self._pictures, delivery.exchange).blocks(delivery.result, delivery.call)[0]
        return None


def _mark_dropped(verdict: VerdictChange, before: _SentResult, after: _SentResult) -> None:
    """Verdict lines do not show a dropped text block."""
    after.lines[:] = [line._replace(outcome=verdict.after) if line.item == Item.TEXT else line for line in after.lines]
    for block in before.result.content if before.result else ():
        block.is_bad = block.text in verdict.texts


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
    drawn = list(_snapshot_blocks(snapshot, Drawer(pictures)))
    _name_origins([block for _, block in drawn if block.kind == "media"], snapshot)
    return in_turns(drawn)


def _name_origins(beside: list[Block], snapshot: SnapshotVersion) -> None:
    """Say which call each moved file is from, as the verdict lines of the last calls have it."""
    last = [call for call in snapshot.state.calls[snapshot.dialect] if call.number]
    for call in last:
        for label in (line.label for line in call.lines if line.outcome == Outcome.MOVED):
            if block := next((one for one in beside if one.text == label and not one.origin), None):
                block.origin = Origin(call.tool, call.number, len(last) == 1)


def _snapshot_blocks(snapshot: SnapshotVersion, drawer: Drawer) -> Iterator[tuple[str, Block]]:
    calls = snapshot.calls
    yield from (("model", Block("call", name=name, id=number)) for number, name in calls.items())
    for item in as_list(snapshot.content.get("messages")):
        if not snapshot.wire:
            yield "sent", Block("other", json.dumps(item, ensure_ascii=False))
            continue
        message = WIRES[snapshot.wire].read_message(item, "")
        for part in message.parts if isinstance(item, dict) else [Text("", str(item))]:
            number = part.id if isinstance(part, ToolResult) else ""
            call = ToolUse("", number, calls[number], None) if number in calls else None
            yield from ((message.role, block) for block in drawer.blocks(part, call))
