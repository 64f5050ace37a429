"""What a review found. Its strings hold no secret and no base64, but are not yet escaped for any format."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from wiretest.checks.verdict_lines import VerdictChange
from wiretest.conversation.differences import Difference
from wiretest.conversation.outcomes import MEDIA, Item, Outcome
from wiretest.review.requests import RequestPair
from wiretest.review.sources import MediaShelf
from wiretest.review.versions import CassetteVersion, Version
from wiretest.rules import Finding

Trend = Literal["worse", "fixed", "other"]
Status = Literal["changed", "added", "removed", "renamed"]
_GRAVEST_FIRST = (
    (Item.RESULT, None),
    (Item.IMAGE, Outcome.LOST),
    (Item.IMAGE, Outcome.AS_TEXT),
    (Item.IMAGE, Outcome.NONE),
    (Item.TEXT, Outcome.NONE),
    (Item.ERROR_FLAG, None),
    (Item.TEXT, None),
    (Item.NAME, None),
)
"""An image stands for any media, and `None` for any outcome. Other pixels come last: a tool may return them."""


@dataclass(eq=False)
class FileChange:
    before: Version | None
    after: Version | None
    requests: list[RequestPair] = field(default_factory=list)
    """Of a cassette."""
    pieces: list[Difference] = field(default_factory=list)
    """Of a snapshot."""
    trends: set[Trend] = field(default_factory=set)
    is_renamed: bool = False

    @property
    def latest(self) -> Version:
        version = self.after or self.before
        assert version is not None
        return version

    @property
    def name(self) -> str:
        return self.latest.name

    @property
    def wires(self) -> list[str]:
        """The dialects of both states."""
        return sorted({dialect for version in (self.before, self.after) if version for dialect in version.dialects})

    @property
    def status(self) -> Status:
        if self.before and self.after:
            return "renamed" if self.is_renamed else "changed"
        return "added" if self.after else "removed"


class Occurrence(NamedTuple):
    """One place in which a change shows."""

    file: FileChange
    request: int | None = None
    """The index of the exchange, in a cassette."""
    differences: tuple[Difference, ...] = ()
    """The change itself, or for a verdict the JSON that shows it."""
    findings: tuple[Finding, ...] = ()
    call: str = ""
    earlier_call: str = ""
    """What the verdict lines of the earlier state call it, if they have it."""
    verdict: VerdictChange | None = None

    @property
    def wires(self) -> list[str]:
        if isinstance(self.file.after, CassetteVersion) and self.request is not None:
            return [self.file.after.traffic.exchanges[self.request].dialect]
        return self.file.wires


@dataclass(eq=False)
class Change:
    """One change, in all the files that have it."""

    trend: Trend
    title: str
    key: Hashable
    """Equal for changes that a reviewer would read as one."""
    places: list[Occurrence]
    verdict: VerdictChange | None = None
    dialect: str = ""

    @property
    def files(self) -> list[FileChange]:
        return list(dict.fromkeys(place.file for place in self.places))

    @property
    def example(self) -> Occurrence:
        """The place to show. A snapshot comes first, since it shows a change in fewer words than a cassette."""
        return min(self.places, key=lambda place: (not place.file.before, place.file.latest.kind != "snapshot"))

    @property
    def findings(self) -> list[Finding]:
        return [finding for finding, _ in self.findings_with_files]

    @property
    def findings_with_files(self) -> list[tuple[Finding, FileChange]]:
        """The first finding of each rule."""
        found = [(finding, place.file) for place in self.places for finding in place.findings]
        return list({finding.rule: (finding, file) for finding, file in reversed(found)}.values())

    @property
    def wires(self) -> list[str]:
        return [self.dialect] if self.dialect else sorted({wire for place in self.places for wire in place.wires})

    @property
    def is_named_by_path(self) -> bool:
        return bool(self.example.differences) and not (self.verdict or self.findings)

    @property
    def gravity(self) -> int:
        """Less for what costs the model more. Verdicts come before the refusals and findings that they may cause."""
        if not (verdict := self.verdict):
            return len(_GRAVEST_FIRST) + 1 + (2 if self.is_named_by_path else bool(self.findings))
        item = Item.IMAGE if verdict.item in MEDIA else verdict.item
        outcome = verdict.before if self.trend == "fixed" else verdict.after
        ranks = (rank for rank, known in enumerate(_GRAVEST_FIRST) if known in ((item, outcome), (item, None)))
        return next(ranks, len(_GRAVEST_FIRST))


class Damage(NamedTuple):
    name: str
    cause: str
    is_current: bool
    """False if only the earlier state is damaged, which leaves nothing to repair."""


@dataclass
class Review:
    before: str
    after: str
    media: MediaShelf
    files: list[FileChange] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    damaged: list[Damage] = field(default_factory=list)

    def of_trend(self, trend: Trend) -> list[Change]:
        return [change for change in self.changes if change.trend == trend]

    @property
    def offline(self) -> list[tuple[FileChange, list[int]]]:
        """The exchanges of changed cassettes that no provider has seen."""
        return [(file, file.after.offline) for file in self.files if file.after and file.after.offline]

    @property
    def folded(self) -> list[FileChange]:
        """The files whose bytes differ, though nothing that a client did."""
        return [file for file in self.files if file.status == "changed" and not (file.trends or file.latest.offline)]


def group(changes: Iterable[Change]) -> list[Change]:
    """Merge the changes that read as one. The gravest come first, then whatever reaches further."""
    groups: dict[Hashable, Change] = {}
    by_outcome: dict[Hashable, Change] = {}
    # A loss in a new file joins the same loss in an old one, which can say what it was before.
    for change in sorted(changes, key=lambda change: bool(change.verdict and change.verdict.before == Outcome.NONE)):
        known = groups.get(key := (change.trend, change.key))
        if verdict := change.verdict:
            outcome = (change.trend, change.dialect, verdict.call, verdict.item, verdict.after)
            first = by_outcome.setdefault(outcome, change)
            known = first if verdict.before == Outcome.NONE and first is not change else known
        if known:
            known.places += change.places
        else:
            groups[key] = change
    for change in groups.values():
        if change.is_named_by_path:
            change.title = change.example.differences[0].path or change.title
    return sorted(groups.values(), key=lambda change: (change.gravity, -len(change.files), -len(change.places)))
