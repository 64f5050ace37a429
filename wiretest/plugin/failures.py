"""What a test that did not pass means for the open sessions, and how its report reads."""

from collections.abc import Callable

import pytest

from wiretest.capture.routing import open_routes
from wiretest.capture.seam import Refused
from wiretest.capture.tokens import DUMMY_KEY
from wiretest.session.session import Session


def open_sessions() -> list[Session]:
    return [route.listener for route in open_routes() if isinstance(route.listener, Session)]


def note_report(report: pytest.TestReport, call: pytest.CallInfo[None], own: Session | None) -> None:
    """`own` is the fixture's session. Any others were opened by the user's fixtures."""
    if report.passed:
        return
    sessions = open_sessions()
    for session in sessions:
        # A test that was skipped before it began is no part of a wider fixture's recording.
        session.test_failed |= session is own or not (report.skipped and report.when == "setup")
    if report.failed and call.excinfo and _is_diagnostic(call.excinfo.value, own):
        # The frames are pytest's or an SDK's, and say nothing.
        report.longrepr = call.excinfo.getrepr(style="value", chain=False)
    if own and report.failed and report.when == "setup" and own.ledger.ever_failed:
        report.when = "call"  # A fixture ran the agent, and what it sent is a failure of the test.
    for session in sessions:
        _redact_report(report, session.redact)


def _is_diagnostic(error: BaseException, own: Session | None) -> bool:
    if isinstance(error, pytest.fail.Exception):
        return own is not None and not error.pytrace and error.__cause__ is None
    return isinstance(error, Refused) or (own is not None and error is own.raised and error.__cause__ is None)


def _redact_report(report: pytest.TestReport, redact: Callable[[str], str]) -> None:
    """pytest prints the arguments of an SDK's frames, and a provider's error can echo the key."""
    report.sections = [(title, redact(text)) for title, text in report.sections]
    if isinstance(report.longrepr, tuple):
        file, line, reason = report.longrepr
        report.longrepr = (file, line, redact(reason))
    else:
        # Plain text loses pytest's colours, which a dummy key is not worth.
        shown = str(report.longrepr).replace(DUMMY_KEY, "dummy")
        if (redacted := redact(shown)) != shown:
            report.longrepr = redacted
