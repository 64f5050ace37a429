"""Makes a review of the files that differ. Each fault is said once, in the plainest way that it shows."""

from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import replace

from wiretest.checks.losses import compare_states, is_excused
from wiretest.checks.verdict_lines import VerdictChange, tool_of
from wiretest.conversation.diagnostic import address
from wiretest.conversation.differences import ABSENT, Difference, differences
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.jsontext import is_within
from wiretest.conversation.noise import is_noise, without_region
from wiretest.conversation.outcomes import Outcome
from wiretest.errors import WiretestError
from wiretest.review import edits
from wiretest.review.changes import Change, Damage, FileChange, Occurrence, Review, Trend, group
from wiretest.review.renames import find_renames
from wiretest.review.requests import HEADERS, RequestPair, compare_requests
from wiretest.review.sources import File, Sources
from wiretest.review.versions import CassetteVersion, SnapshotVersion, Version, VersionReader, is_same_json
from wiretest.rules import RULES, Finding
from wiretest.settings.options import Options


def review_changes(sources: Sources, options: Options) -> Review:
    review = Review(sources.before, sources.after, sources.media)
    reader = VersionReader(sources.media, options)
    review.files = _join_renamed(_read_files(sources, reader, review.damaged), sources, reader)
    changes = [change for file in review.files for change in _FileComparison(file, options).changes()]
    review.changes = group(changes)
    for change in review.changes:
        for file in change.files:
            file.trends.add(change.trend)
    return review


def _read_files(sources: Sources, reader: VersionReader, damaged: list[Damage]) -> list[FileChange]:
    def read(file: File | None, *, is_current: bool, is_expected: bool = False) -> Version | None:
        try:
            return reader.read(file, is_expected=is_expected) if file else None
        except WiretestError as error:
            damaged.append(Damage(file.name if file else "", str(error), is_current))
            return None

    files = []
    for old, new in sources.pairs:
        before = read(old, is_current=False)
        count = len(damaged)
        after = read(new, is_current=True, is_expected=before is not None)
        if len(damaged) > count:
            continue
        if before and new and (after is None or after.kind != before.kind):
            damaged.append(Damage(new.name, f"is not a {before.kind}, so it cannot be compared with one", True))
        elif (before or after) and not (old and new and is_same_json(old, new)):
            files.append(FileChange(before, after))
    return files


def _join_renamed(files: list[FileChange], sources: Sources, reader: VersionReader) -> list[FileChange]:
    """Makes one change of a file that was removed and the one that was added in its place."""
    added = [file.after for file in files if file.after and not file.before]
    removed = [file.before for file in files if file.before and not file.after]
    if added:
        removed += filter(None, (reader.read_if_sound(file) for file in sources.removed_elsewhere))
    renames = find_renames(removed, added)
    for file in files:
        if file.after in renames:
            file.before, file.is_renamed = renames[file.after], True
    moved = set(renames.values())
    return [file for file in files if file.after or file.before not in moved]


class _FileComparison:
    def __init__(self, file: FileChange, options: Options) -> None:
        self._file = file
        self._options = options.about(file.name)
        self._differences: list[tuple[int | None, Difference]] = []
        """Those that no verdict or finding has taken as its own, each with its exchange."""
        earlier = file.before.state if file.before and file.after else None
        self._calls = compare_states(earlier, file.after.state, options.ignore) if file.after else {}
        renamed = {old: new for calls in self._calls.values() for old, new in calls.renamed.items()}
        recounted = {tool for calls in self._calls.values() for tool in calls.recounted}
        before, after = (version.findings if version else [] for version in (file.before, file.after))
        before = [replace(one, tool=renamed[one.tool]) if one.tool in renamed else one for one in before]
        self._new_findings = _beyond(after, before, recounted)
        self._gone_findings = _beyond(before, after, recounted)

    def changes(self) -> Iterator[Change]:
        file, before, after = self._file, self._file.before, self._file.after
        if after is None:
            return
        if isinstance(after, SnapshotVersion):
            file.pieces = [
                Difference("", before.content if isinstance(before, SnapshotVersion) else ABSENT, after.content)
            ]
            self._find_differences(None, file.pieces)
        else:
            earlier = before.traffic.exchanges if isinstance(before, CassetteVersion) else []
            file.requests = compare_requests(earlier, after.traffic.exchanges, self._options.ignore)
            for pair in file.requests:
                self._find_differences(pair.after.index if pair.after else None, pair.pieces if pair.before else [])
        verdicts = [
            self._verdict(dialect, change)
            for dialect, calls in self._calls.items()
            for change in calls.changes()
            if not is_excused(change, self._options)
        ]
        yield from verdicts
        if isinstance(before, SnapshotVersion) and isinstance(after, SnapshotVersion):
            old, new = before.content["verdicts"], after.content["verdicts"]
            if old != new and not (verdicts or self._differences):
                # Calls of earlier turns came, went or changed places, which only these lines show.
                self._differences.append((None, Difference("verdicts", old, new)))
        yield from (self._finding(finding, is_new=True) for finding in self._new_findings)
        yield from (self._finding(finding, is_new=False) for finding in self._gone_findings)
        if before:
            yield from (change for pair in file.requests for change in self._request(pair))
        for request, difference in self._differences:
            place = Occurrence(file, request, (difference,))
            yield Change("other", difference.path or "the body", edits.likeness(difference), [place])

    def _find_differences(self, request: int | None, pieces: list[Difference]) -> None:
        is_snapshot = isinstance(self._file.after, SnapshotVersion)
        for path, before, after in pieces if self._file.before else ():
            for difference in differences(before, after, path):
                is_verdict = request is None and difference.path.startswith("verdicts")
                # A snapshot holds what tools returned, where a date is data and not the time of recording.
                if not is_verdict and (path == HEADERS or not is_noise(difference, dates=not is_snapshot)):
                    self._differences.append((request, difference))

    def _verdict(self, dialect: str, change: VerdictChange) -> Change:
        verdict = change._replace(call=tool_of(change.call))
        if verdict.after == Outcome.ALTERED and any(
            (one.rule, one.tool) == ("corrupt-media", verdict.call) for one in self._gone_findings
        ):
            verdict = verdict._replace(before=Outcome.ALTERED, after=verdict.before)
        shown = edits.showing(verdict, [difference for _, difference in self._differences])
        request = self._take(shown)
        findings = self._gone_findings if verdict.trend > 0 else self._new_findings
        same = [one for one in findings if one.tool in ("", verdict.call) and verdict.item in RULES[one.rule].items]
        same = same if verdict.trend else []
        findings[:] = [one for one in findings if one not in same]
        names = change.call, self._calls[dialect].earlier_names.get(change.call, "")
        place = Occurrence(self._file, request, tuple(shown), tuple(same) if verdict.trend < 0 else (), *names, verdict)
        # Nothing is known of what a new file's test did before.
        outcome = f"{verdict.before} → {verdict.after}" if self._file.before else f"{verdict.after}, in a new file"
        title = f"{verdict.call}{f' on {dialect}' if dialect else ''}: {verdict.item} {outcome}"
        return Change(_trend(verdict.trend), title, (dialect, *verdict[:4]), [place], verdict, dialect)

    def _take(self, shown: list[Difference]) -> int | None:
        """Keep these from being listed by themselves too. Gives the first exchange that has one."""
        request = next((request for request, difference in self._differences if difference in shown), None)
        self._differences = [one for one in self._differences if one[1] not in shown]
        return request

    def _finding(self, finding: Finding, *, is_new: bool) -> Change:
        version = self._file.after if is_new else self._file.before
        dialect = version.traffic.exchanges[finding.exchange].dialect if isinstance(version, CassetteVersion) else ""
        counts = finding.severity == "error" and not self._options.waives(finding.rule)
        kind = finding.severity if counts or finding.severity == "warning" else "allowed error"
        outcome = f"new {kind} {finding.rule}" if is_new else f"{kind} {finding.rule} is gone"
        title = f"{finding.tool or 'a request'} on {dialect}: {outcome}"
        shown = [
            difference
            for request, difference in self._differences
            if is_new
            and request == finding.exchange
            and finding.location
            and is_within(difference.path, finding.location)
        ]
        self._take(shown)
        place = Occurrence(self._file, finding.exchange if is_new else None, tuple(shown), (finding,))
        return Change(_trend(counts * (-1 if is_new else 1)), title, title, [place], dialect=dialect)

    def _request(self, pair: RequestPair) -> Iterator[Change]:
        before, after = pair.before, pair.after
        titles: list[tuple[Trend, str]] = []
        if before and after:
            old, new = (exchange.response.status for exchange in (before, after))
            if old != new:
                trend = _trend((old >= 400) - (new >= 400) if after.wire else 0)
                titles.append((trend, f"{_named(after)}: answered {old} → {new}"))
            if without_region(address(before)) != without_region(address(after)):
                titles.append(("other", f"{address(before)} → {address(after)}"))
        elif exchange := after or before:
            titles.append(("other", f"{_named(exchange)} is {'new' if after else 'no longer sent'}"))
        place = Occurrence(self._file, after.index if after else None)
        return (Change(trend, title, title, [place]) for trend, title in titles)


def _beyond(findings: list[Finding], others: list[Finding], recounted: set[str]) -> list[Finding]:
    """The findings that the other state does not have.

    A finding can move, so its place does not count. Nor does its number, for a tool that is called more or less often.
    """

    def key(finding: Finding) -> Hashable:
        return finding.rule, finding.severity, finding.tool, finding.wire

    spare = Counter(map(key, others))
    extra = []
    for finding in findings:
        if finding.tool in recounted and spare[key(finding)] > 0:
            continue
        spare[key(finding)] -= 1
        if spare[key(finding)] < 0:
            extra.append(finding)
    return extra


def _named(exchange: Exchange) -> str:
    return f"a request on {exchange.dialect}" if exchange.wire else address(exchange)


def _trend(sign: int) -> Trend:
    return "worse" if sign < 0 else "fixed" if sign > 0 else "other"
