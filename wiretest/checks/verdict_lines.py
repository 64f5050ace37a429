"""The verdict lines that open a snapshot, and whether a change in them is for the worse."""

import re
from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple

from wiretest.conversation.outcomes import Item, Outcome
from wiretest.conversation.pairs import pair_up

_LINE = re.compile(r"(?s)(?P<call>.*): (?P<item>error flag|\w+) (?P<outcome>[\w ]+?)(?: (?P<label><[^<>]*>))?")
_NO_MEDIA = ("<undecodable>", "<bytes ")
"""Labels of a block whose content is no file of a known type."""


class Observation(NamedTuple):
    """One verdict line, such as `screenshot #2: image moved <image/png 64x64 9f2c41d0>`."""

    call: str
    item: Item
    outcome: Outcome
    label: str = ""

    @property
    def is_loss(self) -> bool:
        return self.outcome.is_loss

    def __str__(self) -> str:
        return f"{self.call}: {self.item} {self.outcome} {self.label}".rstrip()


class VerdictChange(NamedTuple):
    call: str
    item: Item
    before: Outcome
    after: Outcome
    label: str = ""
    """Of the media, as it was before if it was there."""
    texts: tuple[str, ...] = ()
    """The text blocks that were dropped. They are as recorded, so not to be shown."""

    @property
    def trend(self) -> int:
        """Below zero if it got worse, above zero if it got better."""
        return self.after.rank - self.before.rank


_Key = Callable[[Observation], Hashable]
# Equal lines, then the same file wherever it went, then the same item of the same call.
_PAIRINGS: tuple[_Key, ...] = (tuple, lambda line: (line.call, line.item, line.label), lambda line: line[:2])


def tool_of(call: str) -> str:
    """The tool's name without the call's number: `screenshot` for `screenshot #2`."""
    return re.sub(r" #\d+\Z", "", call)


def parse_lines(lines: Iterable[object]) -> list[Observation]:
    fields = (match.groups("") for line in lines if (match := _LINE.fullmatch(str(line))))
    return [Observation(call, Item(item), Outcome(outcome), label) for call, item, outcome, label in fields]


def _answered(lines: Iterable[Observation]) -> set[str]:
    """The calls whose result was sent. The others have only a `result` line."""
    return {line.call for line in lines if line.item != Item.RESULT}


def compare_verdicts(before: list[Observation], after: list[Observation]) -> list[VerdictChange]:
    """The changes between two lists of lines. A call that is gone gives none, and a new one only its losses."""
    pairs, gone, new = pair_up(before, after, _PAIRINGS)
    changes = [_changed(was, now) for was, now in pairs if was != now]
    # A result that goes or comes as a whole is one change, and not one for each thing in it.
    answered_before, answered_now = _answered(before), _answered(after)
    for line in gone:
        if line.call in answered_now:
            outcome = Outcome.SENT if line.item == Item.RESULT else Outcome.LOST
            changes.append(VerdictChange(*line[:3], outcome, line.label))
    for line in new:
        if line.is_loss or line.call in answered_before:
            was = Outcome.SENT if line.item == Item.RESULT and line.call in answered_before else Outcome.NONE
            changes.append(VerdictChange(line.call, line.item, was, line.outcome, line.label))
    return _without_spare_copies(changes, after)


def _changed(was: Observation, now: Observation) -> VerdictChange:
    if was.label.startswith(_NO_MEDIA) and "/" in now.label and not now.is_loss:
        return VerdictChange(was.call, was.item, Outcome.ALTERED, now.outcome, now.label)
    is_other_file = was.label != now.label and was.outcome.rank == now.outcome.rank == 1
    # An upload or a URL shows no bytes, so nothing says that they changed.
    is_altered = is_other_file and "<by reference>" not in (was.label, now.label)
    return VerdictChange(was.call, was.item, was.outcome, Outcome.ALTERED if is_altered else now.outcome, was.label)


def _without_spare_copies(changes: list[VerdictChange], after: list[Observation]) -> list[VerdictChange]:
    """Count a dropped text copy as a fix if the file itself arrives, and leave out equal outcomes."""
    arriving = {(line.call, line.label): line.outcome for line in after if line.label and not line.is_loss}
    settled = []
    for change in changes:
        if change.after == Outcome.LOST and change.before.is_loss:
            change = change._replace(after=arriving.get((change.call, change.label), Outcome.LOST))
        if change.before != change.after:
            settled.append(change)
    return settled
