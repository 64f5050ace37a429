"""The verdict lines that open a snapshot, and whether a change in them is for the worse."""

import re
from collections.abc import Iterable
from typing import NamedTuple

_LINE = re.compile(r"(?P<call>.*): (?P<item>error flag|\w+) (?P<outcome>[\w ]+?)(?: (?P<label><[^<>]*>))?")
_LOSSES = ("lost", "as text", "changed", "not sent", "altered")
_NOTHING = ("none", "not set", "no flag on this wire")
"""No loss in themselves: the tool may have returned no text, or succeeded."""


class Observation(NamedTuple):
    """One verdict line, such as `screenshot #2: image moved <image/png 64x64 9f2c41d0>`."""

    call: str
    item: str
    outcome: str
    label: str = ""

    @property
    def is_loss(self) -> bool:
        return self.outcome in _LOSSES

    def __str__(self) -> str:
        return f"{self.call}: {self.item} {self.outcome} {self.label}".rstrip()


class VerdictChange(NamedTuple):
    call: str
    item: str
    before: str
    after: str
    label: str = ""
    """Of the media, as it was before if it was there."""

    @property
    def trend(self) -> int:
        """Below zero if it got worse, above zero if it got better."""
        return _rank(self.after) - _rank(self.before)


def _rank(outcome: str) -> int:
    return -1 if outcome in _LOSSES else 0 if outcome in _NOTHING else 1


def parse_lines(lines: Iterable[object]) -> list[Observation]:
    return [Observation(**match.groupdict("")) for line in lines if (match := _LINE.fullmatch(str(line)))]


def compare_verdicts(before: list[Observation], after: list[Observation]) -> list[VerdictChange]:
    """Pair the lines: equal ones, then the same file wherever it went, then the same item of the same call."""
    old, new = list(before), list(after)
    changes = []
    for key in (lambda line: line, lambda line: (line.call, line.item, line.label), lambda line: line[:2]):
        waiting: dict[object, list[Observation]] = {}
        for line in new:
            waiting.setdefault(key(line), []).append(line)
        unpaired = []
        for line in old:
            if not (same := waiting.get(key(line))):
                unpaired.append(line)
            elif (now := same.pop(0)) != line:
                outcome = (
                    "altered"
                    if line.label != now.label and _rank(line.outcome) == _rank(now.outcome) == 1
                    else now.outcome
                )
                changes.append(VerdictChange(line.call, line.item, line.outcome, outcome, line.label))
        old, new = unpaired, [line for lines in waiting.values() for line in lines]
    calls_before, calls_after = {line.call for line in before}, {line.call for line in after}
    unanswered = {line.call for line in new if line.item == "result"}
    for line in old:
        # A call that the model no longer makes, or that has lost its whole result, is one change and not many.
        if line.call in calls_after - unanswered:
            changes.append(
                VerdictChange(
                    *line[:3], "sent" if line.item == "result" else "none" if line.is_loss else "lost", line.label
                )
            )
    for line in new:
        if line.call in calls_before or line.is_loss:
            was_unanswered = any(one.call == line.call and one.item == "result" for one in old)
            if line.is_loss or not was_unanswered:
                changes.append(
                    VerdictChange(
                        line.call, line.item, "sent" if line.item == "result" else "none", line.outcome, line.label
                    )
                )
    return changes
