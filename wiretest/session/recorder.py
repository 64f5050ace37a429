"""Sends requests on to the provider, and judges whether what came back is fit to keep."""

import re
import sys
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from traceback import walk_tb

from wiretest.capture.seam import Refused
from wiretest.cassettes import Entry
from wiretest.cassettes.compression import decompress
from wiretest.conversation.diagnostic import diagnostic, subject
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.http import Ending, Request, Response
from wiretest.errors import WiretestError, check_body_size
from wiretest.secrets.detection import is_secret_header
from wiretest.wires import WIRES

_OUTAGE_STATUSES = (401, 402, 403, 408, 429)
"""With 5xx, those that tell of the key, the account or the hour, and not of the request."""
_STALLED = "stalled in the middle of its response"
_CUT = "cut its response short"
_SECONDS_WAITING = 0.25
_SECONDS_IDLE = 0.4
"""Silences that count as a stall: for a caller that is known to have waited, and for any other."""
_NOTHING, _SOME, _ALL = range(3)
"""How much of a model's reply arrived."""
_TIMESTAMP = re.compile(r"\d{10,}(\.\d+)?")


def _idle_clock() -> float:
    """Leaves out the time that the process works, since an SDK can be slow to parse its first event."""
    return time.monotonic() - time.process_time()


@dataclass
class Attempt:
    """What is kept of a forwarding, which refers to its session and would keep that from being freed."""

    exchange: Exchange
    failure: str = ""
    is_reported: bool = False
    was_waiting: bool = False
    """A time-out or a cancellation ended a read of the response."""
    silence: float = 0
    """The seconds from the last sign of life to the response's end."""
    stored: tuple[Request, str] | None = None
    """The request that another recorder keeps for this one, and its file."""


@dataclass
class Forwarding:
    """One forwarded request: the `Forward` of the seam."""

    attempt: Attempt
    on_response: Callable[[Exchange], None]
    on_problem: Callable[[str], None] | None
    """`None` if the response is only watched. Then one that cannot be decoded goes unread, and fails nothing."""
    keeps_header: Callable[[str], bool] | None = None
    """Set if the response is to be saved."""
    _heard_at: float = field(default_factory=_idle_clock)

    def progress(self) -> None:
        self._heard_at = _idle_clock()

    def finish(self, status: int, headers: dict[str, str], body: bytes, ending: Ending) -> None:
        self.fill(Response(status, headers, body, ending))

    def fill(self, response: Response) -> None:
        exchange = self.attempt.exchange
        if response.ending != "complete":
            self.attempt.was_waiting = _interrupts_a_read(sys.exception())
            self.attempt.silence = _idle_clock() - self._heard_at
        try:
            response.headers, response.body = decompress(response.headers, response.body)
            check_body_size(len(response.body))
            exchange.response = response
            self.on_response(exchange)
        except WiretestError as error:
            self._note_unreadable(error)

    def check(self, headers: dict[str, str], start: bytes) -> None:
        try:
            if self.on_problem:
                decompress(headers, start)
        except WiretestError as error:
            raise Refused(self._note_unreadable(error)) from None

    def hides(self, header: str) -> bool:
        if self.keeps_header is None or self.keeps_header(header):
            return False
        # A service's credentials are never stored, but the recording cannot go on without them.
        grants_access = header in ("set-cookie", "mcp-session-id") or is_secret_header(header)
        return bool(self.attempt.exchange.wire) or not grants_access

    def played(self, stored: Request, file: str) -> None:
        self.attempt.stored = stored, file

    def fail(self, reason: str) -> None:
        self.attempt.failure = reason

    def _note_unreadable(self, error: WiretestError) -> str:
        self.attempt.is_reported = True
        problem = f"{subject('', self.attempt.exchange.wire, self.attempt.exchange.index)}: {error}"
        if self.on_problem:
            self.on_problem(problem)
        return problem


class Recorder:
    def __init__(self, *, keeps_errors: bool) -> None:
        self._keeps_errors = keeps_errors
        self.attempts: list[Attempt] = []

    @property
    def answered(self) -> list[Exchange]:
        """What to save. Replay has no way to stall, so a stall gives way to its retry, or is saved as a cut."""
        exchanges = []
        for number, attempt in enumerate(self.attempts, 1):
            exchange = attempt.exchange
            if exchange.response.ending == "closed" and exchange.wire and _has_stalled(attempt, []):
                if any(_target(later.exchange) == _target(exchange) for later in self.attempts[number:]):
                    continue
                if attempt.was_waiting:
                    exchange.response.ending = "cut"
            if exchange.response.status:
                exchanges.append(exchange)
        return exchanges

    @property
    def hosts(self) -> Counter[str]:
        return Counter(attempt.exchange.request.host for attempt in self.attempts)

    def faults(self, name: str, old: list[Entry] | None, *, more_may_come: bool) -> list[str]:
        """Why this run must not be saved even though its test passed, as one that swallows errors will.

        `old` is the cassette that it would replace.
        """
        kept = f"{name} was left as it was"
        if old and not self.attempts:
            return [diagnostic(f"no request was sent, so {kept}", help="check the key, or delete the cassette")]
        # A stream that is still open is reported when capture stops.
        attempts = [
            attempt
            for attempt in self.attempts
            if not attempt.is_reported and (attempt.exchange.response.status or attempt.failure or not more_may_come)
        ]
        troubles = [self._trouble(attempt, old or []) for attempt in attempts]
        unmended = _unmended([attempt.exchange for attempt in attempts], troubles)
        expected = _recorded_troubles(old) if old and unmended else set()
        return [
            _describe(exchange, trouble, kept if old else "nothing was saved")
            for exchange, trouble in unmended
            if (_CUT if trouble == _STALLED and exchange.response.ending == "cut" else trouble) not in expected
        ]

    def _trouble(self, attempt: Attempt, old: list[Entry]) -> str:
        response = attempt.exchange.response
        if not response.status:
            return f"did not answer ({attempt.failure or 'the test ended first'})"
        if self._keeps_errors:
            return ""
        trouble = _trouble_in(response, attempt.exchange.wire)
        if trouble in ("", _CUT) and _has_stalled(attempt, old):
            return _STALLED
        # A first recording keeps what the request itself may have brought about.
        status = WIRES[wire].read_status(response) if (wire := attempt.exchange.wire) else response.status
        is_refusal = 400 <= status < 500 and status not in _OUTAGE_STATUSES
        return "" if not old and (is_refusal or trouble == _CUT) else trouble


def _trouble_in(response: Response, wire: str | None) -> str:
    """What went wrong, as far as a stored response shows it too."""
    # Providers answer a bad key, an empty account or a retired model with 400 and 404 too.
    if response.status >= 400 and (wire or response.status not in (400, 404)):
        return f"answered {response.status}"
    if wire in WIRES and WIRES[wire].is_model and (kind := WIRES[wire].read_error(response)):
        return f"answered {response.status} and then reported an error ({kind})"
    return _CUT if response.ending == "cut" else ""


def _recorded_troubles(old: list[Entry]) -> set[str]:
    """What a test of error handling has recorded before. An error that a retry mended was a mishap."""
    exchanges = [Exchange(index, entry.request, entry.response) for index, entry in enumerate(old)]
    for exchange, entry in zip(exchanges, old, strict=True):
        exchange.wire = entry.wire
    troubles = [_trouble_in(entry.response, entry.wire) for entry in old]
    return {trouble for _, trouble in _unmended(exchanges, troubles)}


def _unmended(exchanges: Sequence[Exchange], troubles: Sequence[str]) -> list[tuple[Exchange, str]]:
    """Each request whose last try was in trouble. Another model's or provider's answer mends nothing."""
    last: dict[tuple[str, ...], tuple[Exchange, str]] = {}
    for exchange, trouble in zip(exchanges, troubles, strict=True):
        if trouble:
            last[_target(exchange)] = exchange, trouble
        elif last:
            last.pop(_target(exchange), None)
            if exchange.response.status < 400:
                last = {key: held for key, held in last.items() if not _meets_challenge(exchange.request, held[0])}
    return list(last.values())


def _target(exchange: Exchange) -> tuple[str, ...]:
    """What a retry has in common with the first try. A query can hold a model's key, or the time of a poll."""
    request = exchange.request
    query = "" if exchange.wire else _TIMESTAMP.sub("", request.query)
    return request.method, request.url.partition("?")[0], query, request.digest


def _meets_challenge(request: Request, refused: Exchange) -> bool:
    """Services other than models ask for credentials by refusing, and the request that brings them can differ."""
    if refused.wire or refused.response.status not in (401, 403) or request.host != refused.request.host:
        return False
    if "www-authenticate" in refused.response.headers and "authorization" in request.headers:
        return True
    before = refused.request
    has_more = set(request.query.split("&")) > set(filter(None, before.query.split("&"))) and bool(request.query)
    has_other = any(request.headers.get(name) != before.headers.get(name) for name in ("authorization", "cookie"))
    return request.path == before.path and (has_more or has_other)


def _has_stalled(attempt: Attempt, old: list[Entry]) -> bool:
    """Tells a caller that gave up from one that had read enough, which waits for nothing and leaves at once."""
    response, wire, was_waiting = attempt.exchange.response, attempt.exchange.wire, attempt.was_waiting
    is_silent = attempt.silence > (_SECONDS_WAITING if was_waiting else _SECONDS_IDLE)
    if response.ending == "complete" or not (was_waiting or is_silent):
        return False
    if response.ending == "cut":
        return True
    if wire is None:
        # A stream of notifications is silent until it is cancelled, in every recording.
        return was_waiting and bool(old) and not any(entry.response.ending == "closed" for entry in old)
    usual = min((_arrived(entry.response, entry.wire) for entry in old if entry.wire in WIRES), default=_SOME)
    return (was_waiting and is_silent) or _arrived(response, wire) < usual


def _arrived(response: Response, wire: str | None) -> int:
    if wire is None or response.ending == "complete" or WIRES[wire].is_whole(response):
        return _ALL
    return _SOME if any(getattr(part, "text", True) for part in WIRES[wire].read_reply(response).parts) else _NOTHING


def _interrupts_a_read(error: BaseException | None) -> bool:
    """Whether the exception that is closing a response is a time-out or a cancellation from within the client."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        if re.search("Timeout|Cancelled", type(error).__name__):
            modules = (frame.f_globals.get("__name__", "") for frame, _ in walk_tb(error.__traceback__))
            if any(module.startswith(("wiretest.capture.", "aiohttp.streams")) for module in modules):
                return True
        error = error.__context__
    return False


def _describe(exchange: Exchange, trouble: str, consequence: str) -> str:
    if exchange.wire == "text" and exchange.response.status:
        trouble = "failed"
    advice = "; if the test means to record this, set `record_errors=True` on its marker or `Session`"
    return diagnostic(
        f"{subject('', exchange.wire, exchange.index)}: {exchange.request.host} {trouble}, so {consequence}",
        help=f"check the key and the provider, then record again{advice if exchange.response.status else ''}",
    )
