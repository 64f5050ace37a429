"""Sends requests on to the provider, and judges whether what came back is fit to keep."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from wiretest.capture.seam import Refused
from wiretest.cassettes import Entry
from wiretest.cassettes.compression import decompress
from wiretest.checks.diagnostic import diagnostic, subject
from wiretest.conversation.errors import WiretestError, check_body_size
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.http import Ending, Response


@dataclass
class Attempt:
    """What is kept of an errand, which refers to its session and would keep that from being freed."""

    exchange: Exchange
    failure: str = ""
    is_reported: bool = False


@dataclass
class Errand:
    """One forwarded request: the `Forward` of the seam."""

    attempt: Attempt
    on_response: Callable[[Exchange], None]
    on_problem: Callable[[str], None]

    def finish(self, status: int, headers: dict[str, str], body: bytes, ending: Ending) -> None:
        exchange = self.attempt.exchange
        try:
            headers, body = decompress(headers, body)
            check_body_size(len(body))
            exchange.response = Response(status, headers, body, ending)
            self.on_response(exchange)
        except WiretestError as error:
            self._note_too_large(error)

    def check(self, headers: dict[str, str], start: bytes) -> None:
        try:
            decompress(headers, start)
        except WiretestError as error:
            raise Refused(self._note_too_large(error)) from None

    def fail(self, reason: str) -> None:
        self.attempt.failure = reason

    def _note_too_large(self, error: WiretestError) -> str:
        self.attempt.is_reported = True
        self.on_problem(problem := f"{subject('', self.attempt.exchange.wire, self.attempt.exchange.index)}: {error}")
        return problem


class Recording:
    def __init__(self, *, keeps_errors: bool) -> None:
        self._keeps_errors = keeps_errors
        self.attempts: list[Attempt] = []

    @property
    def answered(self) -> list[Exchange]:
        return [attempt.exchange for attempt in self.attempts if attempt.exchange.response.status]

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
        # A test of error handling has recorded its error before.
        expected = {_trouble(entry.response, entry.wire) for entry in old or ()}
        unresolved: dict[tuple[str, str], Attempt] = {}
        for attempt in self.attempts:
            request, response = attempt.exchange.request, attempt.exchange.response
            if attempt.is_reported:
                continue
            if more_may_come and not (response.status or attempt.failure):
                continue  # A stream that is still open is reported when capture stops.
            if not response.status or (
                old and (trouble := _trouble(response, attempt.exchange.wire)) and trouble not in expected
            ):
                unresolved[request.url, request.digest] = attempt
            else:
                unresolved.pop((request.url, request.digest), None)
        return [_describe(attempt, kept if old else "nothing was saved") for attempt in unresolved.values()]


def _describe(attempt: Attempt, consequence: str) -> str:
    exchange = attempt.exchange
    trouble = (
        _trouble(exchange.response, exchange.wire) or f"did not answer ({attempt.failure or 'the test ended first'})"
    )
    if exchange.wire == "text" and exchange.response.status:
        trouble = "failed"
    advice = "; to record the error itself, delete the cassette first" if exchange.response.status else ""
    return diagnostic(
        f"{subject('', exchange.wire, exchange.index)}: {exchange.request.host} {trouble}, so {consequence}",
        help=f"check the key and the provider, then record again{advice}",
    )


def _trouble(response: Response, wire: str | None) -> str:
    # Providers answer a bad key, an empty account or a retired model with 400 and 404 too.
    if response.status >= 400 and (wire or response.status not in (400, 404)):
        return f"answered {response.status}"
    return "cut its response short" if response.ending == "cut" else ""
