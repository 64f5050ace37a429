"""The summary at the end of a run: per wire, what survived, and where the answers came from.

A session's share is plain JSON, so that xdist can carry it.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import date
from typing import Any

from wiretest.checks.snapshot import observe
from wiretest.conversation.diagnostic import counted, printable
from wiretest.reports.stale import drift_lines, name_lines
from wiretest.session.core import SessionCore
from wiretest.session.drift import Drift

_SHOWN = 10
_ITEMS = ("rules broken", "result", "image", "document", "audio", "video", "error flag", "name", "text", "arguments")


def summarise(session: SessionCore, *, observes: bool) -> dict[str, Any]:
    """Give one session's share. With `observes`, what was sent stands in for verdicts if there are none."""
    observations = observe(session.tool_calls) if observes and not session.verdicts else {}
    cassette, watch, expected = session.cassette, session.watch, session.expected_refusals
    verdicts: list[tuple[str, str, str, bool]]
    verdicts = [(verdict.wire, verdict.item, verdict.outcome, bool(verdict.failure)) for verdict in session.verdicts]
    verdicts += [
        (wire, seen.item, seen.outcome, seen.is_loss)
        for wire, lines in observations.items()
        for seen in lines
        if seen.item != "result" or not watch.attempts  # A run may end on a call, and the rules say if it may not.
    ]
    findings = session.options.unwaived(session.findings)
    errors = [finding for finding in findings if finding.severity == "error" and finding not in expected]
    verdicts += [(session.exchanges[error.exchange].dialect, "rules broken", error.rule, False) for error in errors]
    return {
        "requests": dict(Counter(exchange.dialect for exchange in session.exchanges if exchange.wire)),
        "verdicts": [(wire, str(item), str(outcome), failed) for wire, item, outcome, failed in verdicts],
        "warnings": [(f"{one.rule} {one.wire}", str(one)) for one in findings if one.severity == "warning"],
        "drift": [list(drift) for drift in (*cassette.drifts, *watch.drifts)],
        "is_watched": watch.has_recorder or session.options.mode == "watch",
        "has_recorder": watch.has_recorder and not session.test_failed,
        "losses": [f"{loss.dialect}: {loss.step}" for loss in watch.losses],
        "expected_refusals": [one.rule for one in expected if not session.test_failed],
        "side_requests": session.player.side_requests if session.player else 0,
        "idle_quirks": session.player.idle_quirks if session.player and not session.test_failed else [],
        "hosts": dict(cassette.recorder.hosts),
        "accepted_offline": sum(not entry.seen_by_provider for entry in cassette.entries),
        "oldest": min((entry.recorded_at.isoformat() for entry in cassette.entries), default=None),
    }


def summary_lines(summaries: list[dict[str, Any]], *, in_full: bool = False) -> Iterator[str]:
    """`in_full` cuts no list of tests short."""
    if watched := [summary for summary in summaries if summary["is_watched"]]:
        counts = [sum(summary["requests"].values()) for summary in watched]
        seen = f"{counted(sum(counts), 'model request')} in {sum(map(bool, counts))} of them"
        yield f"watched {counted(len(watched), 'test')}, and saw {seen}"
    yield from _survival(summaries)
    yield from _audit(summaries, None if in_full else _SHOWN)
    warnings: dict[str, dict[str, str]] = {}
    for summary in summaries:
        for kind, warning in summary["warnings"]:
            warnings.setdefault(kind, {}).setdefault(summary["test"], warning)
    for by_test in list(warnings.values())[:_SHOWN]:
        (test, warning), *others = by_test.items()
        also = f" and {counted(len(others), 'other test')}" if others else ""
        yield f"warning in {printable(test)}{also}: {warning}"
    if len(warnings) > _SHOWN:
        yield f"… and {len(warnings) - _SHOWN} more of these"
    drifts = ((summary["test"], Drift(*drift)) for summary in summaries for drift in summary["drift"])
    yield from drift_lines(drifts, in_full=in_full)
    if counts := [summary["side_requests"] for summary in summaries if summary["side_requests"]]:
        got = "fit no step, and got a stock answer or the `side` text"
        yield f"{counted(sum(counts), 'side request')} in {counted(len(counts), 'test')} {got}"
    hosts = sum((Counter(summary["hosts"]) for summary in summaries), Counter[str]())
    for host, count in sorted(hosts.items()):
        yield f"{counted(count, 'request')} went to {printable(host)}"
    if accepted := sum(summary["accepted_offline"] for summary in summaries):
        yield f"{counted(accepted, 'exchange')} accepted offline, not seen by a provider until --wiretest=rerecord"
    if oldest := min((summary["oldest"] for summary in summaries if summary["oldest"]), default=None):
        yield f"oldest recording: {oldest}, {counted((date.today() - date.fromisoformat(oldest)).days, 'day')} old"


def _audit(summaries: list[dict[str, Any]], most: int | None) -> Iterator[str]:
    lists: dict[str, dict[str, None]] = {}
    for summary in summaries:
        titles = [f"lost on {loss}" for loss in summary["losses"]]
        titles += [
            f"expected refusal, {rule}, which the recorded answer confirms" for rule in summary["expected_refusals"]
        ]
        titles += [f"`{name}` changed no reply, on that wire and in that form" for name in summary["idle_quirks"]]
        if summary["has_recorder"] and not summary["requests"]:
            titles.append("no model request was seen, although a recorder was active")
        for title in titles:
            lists.setdefault(title, {})[summary["test"]] = None
    for title, tests in sorted(lists.items(), key=lambda item: not item[0].startswith("lost")):
        yield f"{printable(title)}: {counted(len(tests), 'test')}"
        yield from name_lines([*tests], most)


def _survival(summaries: list[dict[str, Any]]) -> Iterator[str]:
    requests: Counter[str] = Counter()
    outcomes: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for summary in summaries:
        requests.update(summary["requests"])
        for wire, item, outcome, failed in summary["verdicts"]:
            outcomes[wire][item][outcome.upper() if failed else outcome] += 1
    width = max(map(len, requests), default=0)
    for wire, count in sorted(requests.items()):
        cells = [
            f"{item}: " + ", ".join(f"{times} {outcome}" for outcome, times in sorted(outcomes[wire][item].items()))
            for item in _ITEMS
            if item in outcomes[wire]
        ]
        yield f"{wire:<{width}}  {' | '.join([counted(count, 'request'), *cells])}"
