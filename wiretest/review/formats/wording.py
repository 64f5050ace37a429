"""The sentences of a review. Recorded text comes out as one printable line, still to be escaped for its format."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from wiretest.checks.text_blocks import TWO_CAUSES
from wiretest.conversation.diagnostic import counted, printable
from wiretest.conversation.differences import ABSENT, Difference, split_edit
from wiretest.review.changes import Change, Damage, FileChange, Occurrence, Review, Trend
from wiretest.rules import Finding

HEADINGS: dict[Trend, str] = {"worse": "Worse", "fixed": "Fixed", "other": "Other changes"}
OFFLINE = "Accepted offline, never seen by a provider"
RERECORD = "pytest --wiretest=rerecord"
FOLDED = "only new ids, dates, ports or model wording"
_WIDTH = 200
_CONTEXT = 40


class Edit(NamedTuple):
    """A difference in few words. A side is `None` if the value was not there."""

    path: str
    before: str | None
    after: str | None


def headline(review: Review) -> str:
    if worse := review.of_trend("worse"):
        return f"{counted(len(worse), 'change')} for the worse"
    if unread := sum(damage.is_current for damage in review.damaged):
        return f"{counted(unread, 'file')} could not be compared"
    return "Nothing got worse" if review.files else "No snapshot or cassette changed"


def tally(review: Review) -> str:
    """Count the changes and files, such as `1 fixed, 2 other changes, 3 snapshots compared`."""
    fixed, other = (len(review.of_trend(trend)) for trend in ("fixed", "other"))
    counts = [f"{fixed} fixed"] * bool(fixed) + [counted(other, "other change")] * bool(other)
    return ", ".join([*counts, f"{file_count(review.files)} compared"] if review.files else [])


def file_count(files: Sequence[FileChange]) -> str:
    kinds = Counter(file.latest.kind for file in files)
    return " and ".join(counted(kinds[kind], kind) for kind in ("snapshot", "cassette") if kinds[kind])


def spread(change: Change) -> str:
    """Say how far a change reaches, such as `40 calls in 2 cassettes`."""
    files = change.files
    is_repeated = change.verdict and len(change.places) > len(files)
    return f"{counted(len(change.places), 'call')} in {file_count(files)}" if is_repeated else file_count(files)


def is_spread(change: Change) -> bool:
    return len(change.places if change.verdict else change.files) > 1


def places(change: Change) -> list[str]:
    """Each file once, with the first request that has the change."""
    requests: dict[FileChange, int | None] = {}
    for place in [change.example, *change.places]:
        requests.setdefault(place.file, place.request)
    return [
        printable(file.name if request is None else f"{file.name}, request {request + 1}")
        for file, request in requests.items()
    ]


def scope(place: Occurrence) -> str:
    """What a JSON path starts from. A snapshot holds only a request's last messages, so it numbers them otherwise."""
    if place.file.latest.kind == "snapshot":
        return "in the snapshot"
    return "in a request" if place.request is None else f"in request {place.request + 1}"


def scope_if_mixed(change: Change) -> str:
    """The example's scope after a space, if the change is in both kinds of file."""
    return f" {scope(change.example)}" if len({file.latest.kind for file in change.files}) > 1 else ""


def edits(change: Change) -> list[Edit]:
    return [*map(_edit, change.example.differences)]


def note(change: Change) -> str:
    """What the stored files leave open."""
    return f"{TWO_CAUSES}; if it is the tool, merge all the same" if change.verdict and change.verdict.texts else ""


def explain(finding: Finding) -> str:
    return printable(f"{finding.message} (`wiretest rules {finding.rule}`)")


def offline_lines(review: Review) -> Iterator[str]:
    for file, indexes in review.offline:
        numbers = ", ".join(str(index + 1) for index in indexes)
        yield printable(f"{file.name}, request{'s' * (len(indexes) > 1)} {numbers}")


def moves(review: Review) -> Iterator[tuple[str, str]]:
    """The files that came, went or were renamed."""
    for status in ("removed", "renamed", "added"):
        for file in review.files:
            if file.status == status:
                earlier = f"{file.before.name} → " if file.before and file.after else ""
                yield status, printable(earlier + file.name)


def damage_line(damage: Damage, review: Review) -> str:
    if damage.is_current:
        return printable(f"{damage.name} {damage.cause}")
    return printable(f"{damage.name} counts as new, since in {review.before} it {damage.cause.partition(';')[0]}")


def _edit(difference: Difference) -> Edit:
    path, before, after = difference
    if isinstance(before, str) and isinstance(after, str) and max(len(before), len(after)) > 2 * _CONTEXT:
        # Two long prompts can differ in one word.
        opening, went, came, ending = split_edit(before, after)
        opening = opening if len(opening) <= _CONTEXT else f"…{opening[-_CONTEXT:]}"
        ending = ending if len(ending) <= _CONTEXT else f"{ending[:_CONTEXT]}…"
        before, after = opening + went + ending, opening + came + ending
    return Edit(shorten(path) or "the body", _quote(before), _quote(after))


def _quote(value: Any) -> str | None:
    return None if value is ABSENT else shorten(json.dumps(value, ensure_ascii=False))


def shorten(text: str, width: int = _WIDTH) -> str:
    return printable(text if len(text) <= width else f"{text[: width - 60]} … {text[-57:]}")
