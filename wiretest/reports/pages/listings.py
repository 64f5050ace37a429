"""JSON as lines that know their paths, so that a finding sits at its place; and two such listings side by side."""

import json
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import groupby, zip_longest
from typing import Any, NamedTuple

from wiretest.conversation.differences import ABSENT, split_edit
from wiretest.conversation.jsontext import child_path, is_within
from wiretest.rules import Finding

_CONTEXT = 5
_SHORT = 60
"""A listing of up to so many lines is shown whole."""
_REPEATED = "… as in the request before"


@dataclass
class ListingLine:
    text: str
    path: str | None = None
    """Of the value that starts on it."""
    findings: list[Finding] = field(default_factory=list)


class Cell(NamedTuple):
    opening: str
    changed: str = ""
    ending: str = ""


class Row(NamedTuple):
    before: Cell | None
    after: Cell | None
    is_changed: bool = False
    findings: Sequence[Finding] = ()
    skipped: int = 0
    """Instead of lines, so many equal ones that are left out."""


def list_json(
    value: Any, path: str = "", repeated: Container[str] = (), show: Callable[[str], str] = str
) -> list[ListingLine]:
    """Lay a value out as lines, less what is at the `repeated` paths. Each string goes through `show`."""
    lines: list[ListingLine] = []
    pending: list[ListingLine | tuple[Any, str, str, str, str]] = [] if value is ABSENT else [(value, path, "", "", "")]
    while pending:
        if isinstance(next_up := pending.pop(), ListingLine):
            lines.append(next_up)
            continue
        value, path, indent, key, comma = next_up
        if path in repeated:
            line = ListingLine(f"{indent}{key}{_REPEATED}")
            lines += [line] * (lines[-1:] != [line])
        elif isinstance(value, dict | list) and value:
            opening, closing = "{}" if isinstance(value, dict) else "[]"
            lines.append(ListingLine(f"{indent}{key}{opening}", path))
            pending.append(ListingLine(f"{indent}{closing}{comma}"))
            members = list(value.items() if isinstance(value, dict) else enumerate(value))
            for place, (name, member) in enumerate(reversed(members)):
                label = f"{_dump(show(name))}: " if isinstance(name, str) else ""
                pending.append((member, child_path(path, name), f"{indent}  ", label, "," * bool(place)))
        else:
            lines.append(
                ListingLine(f"{indent}{key}{_dump(show(value) if isinstance(value, str) else value)}{comma}", path)
            )
    return lines


def pin(findings: Sequence[Finding], lines: Sequence[ListingLine]) -> list[Finding]:
    """Put each finding on the line of its value, else of the nearest that holds it. Gives those with no line."""
    unplaced = []
    for finding in findings:
        if holders := [line for line in lines if line.path is not None and is_within(finding.location, line.path)]:
            max(holders, key=lambda line: len(line.path or "")).findings.append(finding)
        else:
            unplaced.append(finding)
    return unplaced


def side_by_side(before: list[ListingLine], after: list[ListingLine]) -> list[Row]:
    rows = list(_rows(before, after))
    if len(rows) <= _SHORT:
        return rows
    marked = [index for index, row in enumerate(rows) if row.is_changed or row.findings]
    near = {index + offset for index in marked for offset in range(-_CONTEXT, _CONTEXT + 1)}
    shown = []
    for is_near, group in groupby(enumerate(rows), lambda one: one[0] in near):
        run = [row for _, row in group]
        shown += run if is_near or len(run) < _CONTEXT else [Row(None, None, skipped=len(run))]
    return shown


def _rows(before: list[ListingLine], after: list[ListingLine]) -> Iterator[Row]:
    old, new = ([line.text.removesuffix(",") for line in side] for side in (before, after))
    for tag, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        for was, now in zip_longest(before[start:end], after[new_start:new_end]):
            cells = [Cell(line.text) if line else None for line in (was, now)]
            if was and now and tag != "equal":
                opening, went, came, ending = split_edit(was.text, now.text)
                cells = [Cell(opening, went, ending), Cell(opening, came, ending)]
            yield Row(cells[0], cells[1], tag != "equal", now.findings if now else ())


def _dump(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=repr)
