"""What a test that did not pass means for the open sessions, and how reports read: short, and with no secret."""

import re
import warnings

import pytest

from wiretest.capture.dummy_keys.tokens import DUMMY_KEY
from wiretest.capture.ownership import open_routes
from wiretest.capture.seam import Refused, Stopped
from wiretest.secrets.detection import REDACTED
from wiretest.secrets.error_secrets import scrub_error
from wiretest.secrets.keyring import Keyring, forget_recent, recent
from wiretest.session.core import SessionCore

# pytest shortens a long value in the middle, which can leave most of a key on one side.
_BESIDE_A_GAP = re.compile(r"(?<![\w-])[\w-]{8,}+(?=\.\.\.)|(?<=\.\.\.)[\w-]{8,}+")

_of_last_test: list[Keyring] = []


def open_sessions() -> list[SessionCore]:
    return [route.listener for route in open_routes() if isinstance(route.listener, SessionCore)]


def note_report(report: pytest.TestReport, call: pytest.CallInfo[None], own: SessionCore | None) -> None:
    """`own` is the fixture's session. Any others were opened by the user's fixtures."""
    sessions = open_sessions()
    if not report.passed:
        _note_failure(report, call, own, sessions)
    still_open = [session.scrubber.keyring for session in sessions]
    keyrings = list(dict.fromkeys([*recent(), *still_open]))
    if keyrings and (report.sections or report.user_properties or not report.passed):
        _redact_report(report, keyrings)
    if report.when == "teardown":
        _of_last_test[:] = keyrings
        forget_recent(still_open)


def note_warning(warning: warnings.WarningMessage) -> None:
    """Remove secrets from a warning, which pytest hands on once its test is over."""
    for keyring in _of_last_test:
        keyring.catch_up()
    if isinstance(warning.message, str):
        warning.message = _redact(warning.message, _of_last_test)
    else:
        scrub_error(warning.message, lambda text: _redact(text, _of_last_test))


def _note_failure(
    report: pytest.TestReport, call: pytest.CallInfo[None], own: SessionCore | None, sessions: list[SessionCore]
) -> None:
    for session in sessions:
        # A test that was skipped before it began is no part of a wider fixture's recording.
        session.test_failed |= session is own or not (report.skipped and report.when == "setup")
    if report.failed and call.excinfo and _is_diagnostic(call.excinfo.value, own):
        # The frames are pytest's or an SDK's, and say nothing.
        report.longrepr = call.excinfo.getrepr(style="value", chain=False)
    if own and report.failed and report.when == "setup" and own.ledger.ever_failed:
        report.when = "call"  # A fixture ran the agent, and what it sent is a failure of the test.


def _is_diagnostic(error: BaseException, own: SessionCore | None) -> bool:
    if isinstance(error, pytest.fail.Exception):
        return own is not None and not error.pytrace and error.__cause__ is None
    if own is not None and own.raised is not None and own.raised.__cause__ is None:
        # Under unittest the report holds the SDK's error, and not the ledger's.
        return error is own.raised or own.has_refused
    return isinstance(error, Refused | Stopped)


def _redact_report(report: pytest.TestReport, keyrings: list[Keyring]) -> None:
    """pytest prints the arguments of an SDK's frames, and a provider's error can echo the key."""
    for keyring in keyrings:
        keyring.catch_up(bodies=not report.passed)  # Searching every body would slow each test that prints.
    report.sections = [(title, _redact(text, keyrings)) for title, text in report.sections]
    report.user_properties = [
        (name, value if (clean := _redact(str(value), keyrings)) == str(value) else clean)
        for name, value in report.user_properties
    ]
    if reason := getattr(report, "wasxfail", ""):
        report.wasxfail = _redact(reason, keyrings)
    if isinstance(report.longrepr, tuple):
        file, line, reason = report.longrepr
        report.longrepr = (file, line, _redact(reason, keyrings))
    elif report.longrepr is not None:
        if crash := getattr(report.longrepr, "reprcrash", None):  # The summary and junit print this by itself.
            crash.message = _redact(crash.message, keyrings)
        shown = str(report.longrepr)
        if (redacted := _redact(shown, keyrings)) != shown:
            report.longrepr = redacted


def _redact(text: str, keyrings: list[Keyring]) -> str:
    def without_fragment(match: re.Match[str]) -> str:
        ends = ((value[:8], value[-8:]) for keyring in keyrings for value in keyring.known.sources)
        return REDACTED if any(start in match[0] or end in match[0] for start, end in ends) else match[0]

    # Plain text loses pytest's colours, which a dummy key is not worth.
    parts = text.split(DUMMY_KEY)
    for keyring in keyrings:
        parts = list(map(keyring.remove_from, parts))
    return DUMMY_KEY.join(_BESIDE_A_GAP.sub(without_fragment, part) if "..." in part else part for part in parts)
