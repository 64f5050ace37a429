"""What a test that did not pass means for the open sessions, and how its report reads."""

import pytest

from wiretest.capture.routing import open_routes
from wiretest.capture.seam import Refused
from wiretest.session.session import Session


def spoil_open_sessions() -> list[Session]:
    sessions = [route.listener for route in open_routes() if isinstance(route.listener, Session)]
    for session in sessions:
        session.test_failed = True
    return sessions


def note_failure(report: pytest.TestReport, call: pytest.CallInfo[None], own: Session | None) -> None:
    """`own` is the fixture's session. Any others were opened by the user's fixtures."""
    sessions = spoil_open_sessions()
    if not report.failed or call.excinfo is None:
        return
    error = call.excinfo.value
    if isinstance(error, Refused) or (own and error is own.raised and error.__cause__ is None):
        # The frames are pytest's or an SDK's, and say nothing.
        report.longrepr = call.excinfo.getrepr(style="value", chain=False)
    if own and report.when == "setup" and own.ledger.ever_failed:
        report.when = "call"  # A fixture ran the agent, and what it sent is a failure of the test.
    for session in sessions:
        # pytest prints the arguments of an SDK's frames, and a provider's error can echo the key.
        if not session.is_offline and (scrubbed := session.redact(shown := str(report.longrepr))) != shown:
            report.longrepr = scrubbed
