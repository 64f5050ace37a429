"""A review for a pull-request comment or a job summary.

Recorded text appears only inside code spans and fences, where GitHub makes no link, mention or tag of it.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from wiretest.conversation.diagnostic import counted
from wiretest.reports.markup import backticks
from wiretest.review.changes import Change, Review
from wiretest.review.formats import wording

LIMIT = 65_536
"""A comment's limit in characters. It is applied to bytes, which no way of counting characters exceeds."""
_RESERVE = 2_000
"""For the headings, and the note on what was left out."""
_FILES_SHOWN = 5
_EDITS_SHOWN = 4


class _Bullet(NamedTuple):
    line: str
    detail: str = ""


class _Chapter(NamedTuple):
    heading: str
    items: list[_Bullet]
    is_open: bool = True


def render(review: Review) -> str:
    mark = "❌" if review.of_trend("worse") else "⚠️" if review.damaged else "✅"
    summary = f"From {_code(review.before)} to {_code(review.after)}"
    tally = wording.tally(review)
    blocks = [f"### {mark} wiretest: {wording.headline(review)}", f"{summary}: {tally}." if tally else f"{summary}."]
    sections = [section for section in _sections(review) if section.items]
    kept, left_out = _fit(sections, LIMIT - _RESERVE - _size("".join(blocks)))
    for section, lines in zip(sections, kept, strict=True):
        heading, body = f"{section.heading} ({len(section.items)})", "\n".join(lines)
        if lines and section.is_open:
            blocks += [f"#### {heading}", body]
        elif lines:
            blocks += [f"<details><summary>{heading}</summary>", body, "</details>"]
    if left_out:
        omitted = "; ".join(f"{count} {what}" for what, count in left_out.items())
        blocks.append(f"**Left out to fit GitHub's size limit:** {omitted}. `wiretest diff --format html` has it all.")
    return "\n\n".join(blocks) + "\n"


def _sections(review: Review) -> Iterator[_Chapter]:
    for trend, heading in wording.HEADINGS.items():
        changes = review.of_trend(trend)
        yield _Chapter(heading, [*map(_change, changes)], is_open=trend != "other" or len(changes) <= 5)
    lists = {
        "Could not be read": [_code(wording.damage_line(damage, review)) for damage in review.damaged],
        wording.OFFLINE: [*map(_code, wording.offline_lines(review))],
        "Added, removed and renamed": [f"{status} {_code(names)}" for status, names in wording.moves(review)],
        f"Folded away: {wording.FOLDED}": [_code(file.name) for file in review.folded],
    }
    for number, (heading, lines) in enumerate(lists.items()):
        yield _Chapter(heading, [_Bullet(f"- {line}") for line in lines], is_open=number < 2)


def _fit(sections: list[_Chapter], room: int) -> tuple[list[list[str]], Counter[str]]:
    """The lines of each section that fit. A headline goes before any detail, and both go in order of weight."""
    kept: list[list[str]] = [[] for _ in sections]
    left_out: Counter[str] = Counter()
    for section, lines in zip(sections, kept, strict=True):
        # A long list of files must not crowd out the details of a loss.
        floor = min(room, LIMIT // 3) if section is not sections[0] else 0
        for item in section.items:
            if room - _size(item.line) < floor:
                left_out[f"under “{section.heading}”"] += len(section.items) - len(lines)
                break
            room -= _size(item.line)
            lines.append(item.line)
    for section, lines in zip(sections, kept, strict=True):
        for index, item in enumerate(section.items[: len(lines)]):
            if _size(item.detail) <= room:
                room -= _size(item.detail)
                lines[index] += item.detail
            elif item.detail:
                left_out["changes' details"] += 1
    return kept, left_out


def _change(change: Change) -> _Bullet:
    spread = f" ({wording.spread(change)})" if wording.is_spread(change) else ""
    edits, places = wording.edits(change), wording.places(change)
    scope = wording.scope_if_mixed(change)
    diff = []
    for edit in edits[:_EDITS_SHOWN]:
        diff += [f"@@ {edit.path}{scope} @@"] * bool(scope or edit.path != change.title)
        diff += [f"{sign} {side}" for sign, side in (("-", edit.before), ("+", edit.after)) if side]
    diff += [f"# and {counted(len(edits) - _EDITS_SHOWN, 'more difference')}"] * (len(edits) > _EDITS_SHOWN)
    fence = backticks("".join(diff), 3)
    lines = [f"{fence}diff", *diff, fence] if diff else []
    if note := wording.note(change):
        lines.append(f"- {note}")
    for one in change.findings[:_EDITS_SHOWN]:
        lines.append(f"- {_code(f'{one.rule} at {one.location} in request {one.exchange + 1}: {one.message}')}")
        lines += [f"  - basis: {_code(one.basis)}"] * bool(one.basis)
    lines += [f"- in {_code(place)}" for place in places[:_FILES_SHOWN]]
    lines += [f"- and {counted(len(places) - _FILES_SHOWN, 'more file')}"] * (len(places) > _FILES_SHOWN)
    return _Bullet(f"- **{_code(change.title)}**{spread}", "".join(f"\n  {line}" for line in lines))


def _code(text: str) -> str:
    text = wording.shorten(text, 400)
    ticks, space = backticks(text, 1), " " * ("`" in text or not text)
    return f"{ticks}{space}{text}{space}{ticks}"


def _size(text: str) -> int:
    return len(text.encode()) + 1
