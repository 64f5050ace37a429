"""Answers each request from a cassette.

Pairing goes by the same bytes, else the same JSON, else the nearest unused exchange at the same point
of the conversation. The first needs only a digest; the others read stored requests, each one once.
"""

import copy
from collections import deque
from collections.abc import Callable, Hashable
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

from wiretest.cassettes import Entry
from wiretest.conversation.diagnostic import diagnostic, subject
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.http import Request, Response, split_url
from wiretest.conversation.jsontext import strings_in
from wiretest.conversation.loopback import is_loopback
from wiretest.conversation.volatile import Volatile
from wiretest.secrets.detection import REDACTED
from wiretest.secrets.scrubbing import Scrubber
from wiretest.session.drift import Comparer, describe_drift, drift_between, without_region
from wiretest.session.ledger import Miss
from wiretest.session.nearest import Nearest
from wiretest.settings.options import Options
from wiretest.wires import WIRES


class _Position(NamedTuple):
    """Where a request, sent or recorded, stands in its conversation."""

    wire: str | None
    model: str
    stream: bool
    method: str
    url: str
    results: int

    @classmethod
    def of(cls, entry: Entry) -> "_Position":
        return cls(entry.wire, entry.model, entry.stream, entry.method, entry.url, entry.results)

    def scrubbed(self, redact: Callable[[str], str]) -> "_Position":
        return self._replace(model=redact(self.model), url=redact(self.url))

    @property
    def point(self) -> Hashable:
        """Equal for two requests that may pair."""
        if self.wire:
            return self.wire, without_region(self.model), self.stream, self.results
        host, path, _ = split_url(self.url)
        return self.method, "" if is_loopback(host) else without_region(host), without_region(path)

    def __str__(self) -> str:
        if self.wire:
            form = "streamed" if self.stream else "plain"
            return f"{self.wire}, model {self.model or 'unnamed'}, {form}, {self.results} tool result(s)"
        host, path, _ = split_url(self.url)
        return f"{self.method} {host}{path}"


class Replay:
    def __init__(
        self,
        name: str,
        entries: list[Entry],
        options: Options,
        scrubber: Scrubber,
        volatile: Volatile,
        on_drift: Callable[[str], object],
    ) -> None:
        self.entries = entries
        self._name = name
        self._options = options
        self._scrubber = scrubber
        self._on_drift = on_drift
        self._volatile = volatile
        self._unused = dict(enumerate(entries))
        self._normal_forms: dict[int, Any] = {}
        self._drifted: dict[int, Exchange] = {}
        self._described: set[str] = set()
        self._by_digest: dict[Hashable, deque[int]] = {}
        for index, entry in self._unused.items():
            key = _digest_key(entry.wire, entry.model, entry.stream, entry.method, entry.url, entry.digest)
            self._by_digest.setdefault(key, deque()).append(index)
        self._by_point: dict[Hashable, dict[int, None]] | None = None
        self._nearest: dict[Hashable, Nearest] = {}

    def answer(self, exchange: Exchange) -> Response:
        index = self._same_bytes(exchange, exchange.request)
        if index is None:
            # Only now can a secret matter: the recording has none, and this request may have a dummy.
            request = self._scrubber.request(exchange.request)
            index = self._same_bytes(exchange, request)
            if index is None:
                index = self._same_point(exchange, request)
        return self._unused.pop(index).response

    def leftovers(self, *, more_may_come: bool = False) -> list[str]:
        """`more_may_come` spares other traffic at the cassette's end, which a fixture's teardown may yet send."""
        unused = dict(self._unused)
        last = len(self.entries) - 1
        while more_may_come and last in unused and unused[last].wire is None:
            del unused[last]
            last -= 1
        if not unused:
            return []
        index, entry = next(iter(unused.items()))
        return [
            diagnostic(
                f"{len(unused)} unused recorded exchange(s): the code no longer sends request {index + 1}",
                was=str(_Position.of(entry)),
                note=self._blame_replies(),
                file=self._name,
                help=f"if that is meant, record again: {self._options.command('rerecord')}",
            )
        ]

    def with_drift_accepted(self) -> list[Entry] | None:
        """The entries with each drifted request as it is sent now, or `None` if none drifted."""
        if not self._drifted:
            return None
        entries = list(self.entries)
        for index, exchange in self._drifted.items():
            old, sent = entries[index], exchange.request
            accepted = copy.copy(exchange)
            if exchange.wire:
                # The cassette says which host answered, and that has not changed.
                accepted.request = Request(sent.method, old.url, sent.headers)
                accepted.request.pieces, accepted.request.size = sent.pieces, sent.size
            entries[index] = Entry.of(accepted, self._scrubber, recorded_at=old.recorded_at, seen_by_provider=False)
        return entries

    def _same_bytes(self, exchange: Exchange, request: Request) -> int | None:
        prompt = exchange.prompt
        key = _digest_key(exchange.wire, prompt.model, prompt.stream, request.method, request.url, request.digest)
        indexes = self._by_digest.get(key)
        while indexes:
            if (index := indexes.popleft()) in self._unused:
                return index
        return None

    def _same_point(self, exchange: Exchange, request: Request) -> int:
        prompt = exchange.prompt
        here = _Position(
            exchange.wire, prompt.model, prompt.stream, request.method, request.url, exchange.calls_answered
        ).scrubbed(self._scrubber.keyring.remove_from)
        candidates = self._candidates(here.point)
        sent = self._comparer.normalised(request, exchange.wire)
        for index in candidates:
            if index in self._unused and self._normalised(index) == sent:
                del candidates[index]
                return index
        unused = [index for index in candidates if index in self._unused]
        if not unused:
            raise self._miss(exchange, here)
        if here.point not in self._nearest:
            self._nearest[here.point] = Nearest()
        call_id = "".join(result.id for result in exchange.tool_results[-1:])
        ranked = self._nearest[here.point].rank(sent, {index: self._normalised(index) for index in unused}, call_id)
        for index in ranked:
            if not any(drift_between(self._normalised(index), sent, self._scrubber)):
                return index
        index = ranked[0]
        drift = list(drift_between(self._normalised(index), sent, self._scrubber))
        self._drifted[index] = exchange
        # Each later request repeats a change in the history.
        if (changes := describe_drift(exchange, drift)) not in self._described:
            self._described.add(changes)
            if any(str(before).count(REDACTED) != str(after).count(REDACTED) for _, before, after in drift):
                changes += f"\n  note  {self._blame(exchange.request)}"
            self._on_drift(
                f"{subject('', exchange.wire, exchange.index)}: drift; the request differs from its recording\n"
                f"{changes}\n  help  if that is meant, accept it with --snapshot-update, "
                f"or record again: {self._options.command('rerecord')}"
            )
        return index

    def _candidates(self, point: Hashable) -> dict[int, None]:
        if self._by_point is None:
            self._by_point = {}
            redact = cache(self._scrubber.keyring.remove_from)
            for index, entry in self._unused.items():
                self._by_point.setdefault(_Position.of(entry).scrubbed(redact).point, {})[index] = None
        return self._by_point.get(point, {})

    @cached_property
    def _comparer(self) -> Comparer:
        return Comparer(self._volatile, cache(partial(_issued_ids, self.entries)))

    def _normalised(self, index: int) -> Any:
        if index not in self._normal_forms:
            # A cassette can hold in plain what is a secret to this run.
            entry = self.entries[index]
            self._normal_forms[index] = self._comparer.normalised(self._scrubber.request(entry.request), entry.wire)
        return self._normal_forms[index]

    def _blame(self, request: Request) -> str:
        """Say where the redacted values came from that may be behind a failure, and never what they are."""
        keyring = self._scrubber.keyring
        sources = keyring.known.sources_in(request.url.encode(errors="replace") + b" " + request.body)
        return _redaction_note(sources or keyring.doubtful_sources())

    def _blame_replies(self) -> str:
        """The code may have gone another way because a reply no longer says what it did."""
        self._scrubber.keyring.catch_up()
        sources = self._scrubber.keyring.doubtful_sources()
        used = (entry for index, entry in enumerate(self.entries) if index not in self._unused)
        is_cause = sources and any(REDACTED.encode() in entry.response.body for entry in used)
        return _redaction_note(sources) if is_cause else ""

    def _miss(self, exchange: Exchange, sent: _Position) -> Miss:
        entry = next(iter(self._unused.values()), None)
        is_redacted = any(REDACTED in str(one) for one in [sent, *map(_Position.of, self._unused.values())])
        return Miss(
            diagnostic(
                f"{subject('', exchange.wire, exchange.index)}: the cassette has no exchange for this request",
                sent=str(sent),
                next=str(_Position.of(entry))
                if entry
                else f"nothing; all {len(self.entries)} recorded exchange(s) are used",
                note=self._blame(exchange.request) if is_redacted else self._blame_replies(),
                file=self._name,
                help=f"if the request is meant, record again: {self._options.command('rerecord')}",
            )
        )


def _redaction_note(sources: list[str]) -> str:
    if not sources:
        return f"{REDACTED} stands for what was a secret when this was recorded; set the same variables, to dummies"
    names = " or ".join(list(dict.fromkeys(sources))[:5])
    return f"{REDACTED} may stand for the value from {names}; if that is no secret, rename it and record again"


def _issued_ids(entries: list[Entry]) -> set[str]:
    issued = set()
    for entry in entries:
        if entry.wire in WIRES and entry.response.status < 300:
            reply = WIRES[entry.wire].read_reply(entry.response)
            issued |= {reply.id, *(call.id for call in reply.calls)}
            issued |= {text for part in reply.parts for _, text in strings_in(getattr(part, "raw", None))}
    return issued


def _digest_key(wire: str | None, model: str, stream: bool, method: str, url: str, digest: str) -> Hashable:
    return (wire, model, stream, digest) if wire else (method, url, digest)
