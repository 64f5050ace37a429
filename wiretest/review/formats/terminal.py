"""A review for the terminal. Every line starts with our own words or marks, so none can be a command to a CI log."""

from collections.abc import Iterator, Sequence

from wiretest.conversation.diagnostic import counted, printable
from wiretest.review.changes import Change, Review
from wiretest.review.formats import wording

_MARKS = {"worse": ("✗", "bold red"), "fixed": ("✓", "bold green"), "other": ("•", "bold")}
_FILES_SHOWN = 3
_EDITS_SHOWN = 4
_LIST_SHOWN = 30
"""A longer list would push the losses off the screen."""


def styled_lines(review: Review, *, full: bool = False) -> Iterator[tuple[str, str]]:
    """Each line with its style, as rich names it. `full` cuts no list short."""
    for trend, heading in wording.HEADINGS.items():
        if changes := review.of_trend(trend):
            yield f"{heading} ({len(changes)})", "bold"
            is_whole = full or trend == "worse"
            for change in changes if is_whole else changes[:_LIST_SHOWN]:
                yield from _change(change, full)
            yield from _rest(changes, _LIST_SHOWN, "more change", is_whole)
            yield "", ""
    lists = {
        "Could not be read": [f"! {wording.damage_line(damage, review)}" for damage in review.damaged],
        wording.OFFLINE: [f"in    {line}" for line in wording.offline_lines(review)],
        "Files": [f"{status:<8} {names}" for status, names in wording.moves(review)],
    }
    for heading, lines in lists.items():
        if lines:
            yield heading, "bold"
            yield from ((f"  {line}", "") for line in (lines if full else lines[:_LIST_SHOWN]))
            yield from _rest(lines, _LIST_SHOWN, "more file", full)
            if heading == wording.OFFLINE:
                yield f"  help  send them with `{wording.RERECORD}`", ""
            yield "", ""
    if folded := review.folded:
        yield f"Folded away: {wording.file_count(folded)} with {wording.FOLDED}.", "dim"
        yield from ((f"  in    {wording.shorten(file.name)}", "dim") for file in folded if full)
    tally = wording.tally(review)
    yield f"{wording.headline(review)} since {wording.shorten(review.before)}{f'; {tally}' if tally else ''}.", "bold"


def _change(change: Change, full: bool) -> Iterator[tuple[str, str]]:
    mark, style = _MARKS[change.trend]
    spread = f"  ({wording.spread(change)})" if wording.is_spread(change) else ""
    yield f"{mark} {wording.shorten(change.title)}{spread}", style
    edits, scope = wording.edits(change), wording.scope_if_mixed(change)
    for edit in edits if full else edits[:_EDITS_SHOWN]:
        if scope or edit.path != change.title:
            yield f"    at    {edit.path}{scope}", ""
        yield f"    was   {edit.before or 'nothing'}", "red"
        yield f"    now   {edit.after or 'nothing'}", "green"
    yield from _rest(edits, _EDITS_SHOWN, "more difference", full)
    if note := wording.note(change):
        yield f"    note  {note}", ""
    for finding in change.findings:
        if not edits:
            yield f"    at    {finding.location}", ""
        yield f"    rule  {wording.explain(finding)}", ""
        if finding.basis:
            yield f"    basis {printable(finding.basis)}", "dim"
    places = wording.places(change)
    yield from ((f"    in    {place}", "dim") for place in (places if full else places[:_FILES_SHOWN]))
    yield from _rest(places, _FILES_SHOWN, "more file", full)


def _rest(items: Sequence[object], shown: int, noun: str, full: bool) -> Iterator[tuple[str, str]]:
    if len(items) > shown and not full:
        yield f"          and {counted(len(items) - shown, noun)}; --full lists them", "dim"
