"""Answers each request from a cassette.

Pairing goes by the same bytes, else the same JSON, else the nearest unused exchange at the same point
of the conversation. The first needs only a digest; the others read stored requests, each one once.
Where drift does not fail, a request may also take another model's exchange, or one that it has had before.
"""

import copy
from collections import Counter
from collections.abc import Hashable
from functools import cache, cached_property
from typing import Any, NamedTuple
from urllib.parse import quote

from wiretest.cassettes import Entry
from wiretest.conversation.differences import Difference
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.http import Request, Response, is_socket_url, split_url
from wiretest.conversation.noise import without_region
from wiretest.conversation.volatile import Volatile
from wiretest.secrets.scrubbing import Scrubber
from wiretest.session.drift import drift_between, is_left_out, with_model
from wiretest.session.ledger import Ledger
from wiretest.session.mismatches import Mismatches
from wiretest.session.nearest import Nearest
from wiretest.session.normal_forms import Comparer, issued_ids
from wiretest.session.positions import Position, are_for_one_api
from wiretest.session.relocation import Relocation
from wiretest.settings.options import Options
from wiretest.wires import socket_wire


class _Repeat(NamedTuple):
    source: int
    """The entry that answered again."""
    after: int
    """The last entry that had been used by then."""
    exchange: Exchange


class Replay:
    def __init__(
        self,
        name: str,
        entries: list[Entry],
        options: Options,
        scrubber: Scrubber,
        volatile: Volatile,
        ledger: Ledger,
        *,
        is_foreign: bool = False,
    ) -> None:
        self.entries = entries
        self.unused = dict(enumerate(entries))
        self.may_hide_a_loss = False
        """Whether any request was not as recorded, also where `ignore` looks past that."""
        self.mismatches = Mismatches(name, entries, self.unused, options, scrubber, ledger, is_foreign=is_foreign)
        self._options = options
        self._scrubber = scrubber
        self.relocation = Relocation(entries[0].variables if entries else {}, volatile.variables)
        self._volatile = volatile
        self._is_foreign = is_foreign
        self._served: dict[int, Exchange] = {}
        self._drifted: set[int] = set()
        self._repeats: list[_Repeat] = []
        self._times_repeated: Counter[int] = Counter()
        self._by_digest: dict[Hashable, list[int]] = {}
        for index, entry in reversed(self.unused.items()):
            key = _digest_key(entry.wire, entry.model, entry.stream, entry.method, entry.url, entry.digest)
            self._by_digest.setdefault(key, []).append(index)
        self._nearest = Nearest()
        self._normal_forms: dict[int, Any] = {}
        self._sent_forms: dict[Exchange, Any] = {}
        self._sent_points: dict[Exchange, Hashable] = {}

    def answer(self, exchange: Exchange) -> Response:
        index = self._same_bytes(exchange, exchange.request)
        if index is None:
            # Only now can a secret matter: the recording has none, and this request may have a dummy.
            request = self._scrubber.request(exchange.request)
            index = self._same_bytes(exchange, request)
            if index is None:
                index = self._pair(exchange, request)
        if self.unused.pop(index, None):
            self._served[index] = exchange
        return self.relocation.response(self.entries[index].response, exchange.request, is_model=bool(exchange.wire))

    def upcoming(self, handshake: Request, previous: str) -> tuple[Request, Response] | None:
        """Give the turn that followed `previous` on a socket, or the first of one that no other socket has taken."""
        waiting = self._turns.get(previous, [])
        if not previous:
            wire, url = socket_wire(handshake) or None, self._steady(handshake.url)
            point = Position(None, "", False, "POST", url, 0).point
            waiting = [one for one in waiting if one in self.unused and self.entries[one].wire == wire]
            waiting = [one for one in waiting if wire or self._positions[one].point == point]
            waiting.sort(key=lambda one: self._positions[one].url != url)
        if not waiting:
            return None
        if not previous:
            self._turns[""].remove(waiting[0])
        entry = self.entries[waiting[0]]
        return entry.request, self.relocation.response(entry.response, handshake, is_model=bool(entry.wire))

    @cached_property
    def _turns(self) -> dict[str, list[int]]:
        from wiretest.wires.duplex import turns_by_previous

        return turns_by_previous({at: one.request for at, one in enumerate(self.entries) if is_socket_url(one.url)})

    def left_over(self, *, more_may_come: bool) -> list[int]:
        """`more_may_come` spares other traffic at the cassette's end, which a fixture's teardown may yet send."""
        unused, last = list(self.unused), len(self.entries) - 1
        while more_may_come and unused and unused[-1] == last and self.entries[last].wire is None:
            last = unused.pop() - 1
        return unused

    @property
    def was_idle(self) -> bool:
        """Whether the run sent nothing, or nothing to a model though the cassette has such requests."""
        needs_model = any(entry.wire for entry in self.entries)
        return not any(exchange.wire or not needs_model for exchange in self._served.values())

    def with_drift_accepted(self) -> list[Entry] | None:
        """The entries that would answer this run with no drift, or `None` if they are the stored ones."""
        if self.was_idle or not (self._drifted or self._repeats or self.unused):
            return None
        entries = []
        for index in sorted(self._served):
            entries.append(
                self._accepted(index, self._served[index]) if index in self._drifted else self.entries[index]
            )
            entries += [self._accepted(one.source, one.exchange) for one in self._repeats if one.after == index]
        return entries

    def _accepted(self, index: int, exchange: Exchange) -> Entry:
        old, sent = self.entries[index], self.relocation.as_then(exchange.request, is_model=bool(exchange.wire))
        # The cassette says which host answered, and that has not changed.
        url, _, query = old.url.partition("?")
        url = _renamed(url, Position.recorded(old).named_model, Position.sent(exchange, sent).named_model)
        query = query if exchange.wire else sent.query
        accepted = copy.copy(exchange)
        accepted.request = sent.sent_to(f"{url}?{query}" if query else url, sent.headers)
        accepted.response = old.response
        return Entry.of(accepted, self._scrubber, recorded_at=old.recorded_at, seen_by_provider=False)

    def _same_bytes(self, exchange: Exchange, request: Request) -> int | None:
        prompt = exchange.prompt
        key = _digest_key(exchange.wire, prompt.model, prompt.stream, request.method, request.url, request.digest)
        indexes = self._by_digest.get(key)
        while indexes:
            if (index := indexes.pop()) in self.unused:
                return index
        return None

    def _pair(self, exchange: Exchange, request: Request) -> int:
        here = Position.sent(exchange, request).scrubbed(self._steady)
        self._sent_forms[exchange] = sent = self._comparer.normalised(request, exchange.wire)
        self.may_hide_a_loss |= bool(self._options.ignore)
        candidates = [index for index in self._by_point.get(here.point, ()) if index in self.unused]
        for index in candidates:
            if self._normalised(index) == sent:
                return index
        ranked = self._ranked(exchange, candidates or self._further_afield(exchange, here))
        drifts = {}
        for index in ranked:
            drifts[index] = self._drift(index, exchange, here)
            if not drifts[index]:
                return index
        if ranked and self.relocation.learn(drifts[ranked[0]]):
            self._forget_forms()
            return self._pair(exchange, request)
        self.may_hide_a_loss = True
        fails = self._options.drift == "fail"
        best = next(iter(ranked), None)
        if best is not None and candidates and here.wire and not fails:
            # A request may have moved to a model that the test already used for a later one.
            passed_over = [index for index in self._further_afield(exchange, here) if index < best]
            for index in self._ranked(exchange, [one for one in passed_over if self._is_renamed(one, here)])[:1]:
                drifts[index] = self._drift(index, exchange, here)
                best = index if len(drifts[index]) <= len(drifts[best]) else best
        earlier = None if fails and candidates else self._served_before(exchange, here)
        if earlier is not None and (best is None or self._is_nearer(earlier, drifts[best], exchange, here)):
            return self._repeat(earlier, exchange, here)
        if best is None:
            raise self.mismatches.miss(exchange, here)
        if fails and self._is_renamed(best, here):
            raise self.mismatches.other_model(exchange, here, drifts[best], self.entries[best])
        self._drifted.add(best)
        self.mismatches.note_drift(exchange, drifts[best])
        return best

    def _steady(self, text: str) -> str:
        """Give a URL or a model's name without secrets and variables."""
        return self.relocation.mask(self._scrubber.keyring.remove_from(text))

    def _forget_forms(self) -> None:
        self._comparer.forget_variables()
        self._normal_forms.clear()
        self._sent_forms.clear()
        self._nearest = Nearest()

    def _further_afield(self, exchange: Exchange, here: Position) -> list[int]:
        """The exchanges under another base URL, else the next one whose body was left out, else another model's."""
        point, positions = here.point_for_any_model, self._positions
        alike = [index for index in self.unused if positions[index].point_for_any_model == point]
        if not here.wire:
            hosts = {split_url(entry.url).host for entry in self.entries if entry.wire}
            hosts |= {served.request.host for served in self._served.values() if served.wire}
            alike = [index for index in alike if are_for_one_api(exchange.request, self.entries[index], hosts)]
            return [index for index in alike if not self._is_renamed(index, here)] or alike
        for index, entry in self.unused.items():
            if not entry.results and positions[index].endpoint == here.endpoint and is_left_out(entry.request):
                return [index]
        return alike

    def _ranked(self, exchange: Exchange, indexes: list[int]) -> list[int]:
        call_id = "".join(result.id for result in exchange.tool_results[-1:])
        recorded = {index: self._normalised(index) for index in indexes}
        return self._nearest.rank(self._sent_forms[exchange], recorded, call_id) if recorded else []

    def _drift(self, index: int, exchange: Exchange, here: Position) -> list[Difference]:
        if self._is_foreign and is_left_out(self.entries[index].request):
            return []
        recorded, sent = self._normalised(index), self._sent_forms[exchange]
        drift = drift_between(recorded, sent, exchange, self._scrubber, is_foreign=self._is_foreign)
        return with_model(drift, self._positions[index].named_model, here.named_model)

    def _is_renamed(self, index: int, here: Position) -> bool:
        recorded = self._positions[index]
        has_other_model = without_region(recorded.named_model) != without_region(here.named_model)
        return has_other_model and recorded.wire == here.wire

    def _served_before(self, exchange: Exchange, here: Position) -> int | None:
        """The entry that last answered this very request."""
        point = here.point
        for index, earlier in reversed(self._served.items()):
            if earlier not in self._sent_points:
                self._sent_points[earlier] = Position.sent(earlier, earlier.request).scrubbed(self._steady).point
            if self._sent_points[earlier] != point:
                continue
            if earlier not in self._sent_forms:
                self._sent_forms[earlier] = self._normalised(index)  # It had the same bytes.
            if self._sent_forms[earlier] == self._sent_forms[exchange]:
                return index
        return None

    def _is_nearer(self, earlier: int, drift: list[Difference], exchange: Exchange, here: Position) -> bool:
        """Whether a request is better taken for a repeat than for a changed one. After an error it is a retry."""
        return self.entries[earlier].response.status < 400 and len(self._drift(earlier, exchange, here)) < len(drift)

    def _repeat(self, index: int, exchange: Exchange, here: Position) -> int:
        self._times_repeated[index] += 1
        self.mismatches.note_repeat(exchange, here, self._served[index], self._times_repeated[index])
        self._repeats.append(_Repeat(index, max(self._served), exchange))
        return index

    @cached_property
    def _positions(self) -> list[Position]:
        redact = cache(self._steady)
        return [Position.recorded(entry).scrubbed(redact) for entry in self.entries]

    @cached_property
    def _by_point(self) -> dict[Hashable, list[int]]:
        by_point: dict[Hashable, list[int]] = {}
        for index, position in enumerate(self._positions):
            by_point.setdefault(position.point, []).append(index)
        return by_point

    @cached_property
    def _comparer(self) -> Comparer:
        entries = self.entries
        issued = cache(lambda: issued_ids((entry.wire, entry.response) for entry in entries if entry.wire))
        return Comparer(self._volatile.also_masking(self.relocation.mask), issued)

    def _normalised(self, index: int) -> Any:
        if index not in self._normal_forms:
            # A cassette can hold in plain what is a secret to this run.
            entry = self.entries[index]
            self._normal_forms[index] = self._comparer.normalised(self._scrubber.request(entry.request), entry.wire)
        return self._normal_forms[index]


def _renamed(url: str, old: str, new: str) -> str:
    """Put the new model into a URL that names the old one."""
    for safe in ("/:@", ""):
        start, found, end = url.rpartition(f"/{quote(old, safe)}")
        if old and found and end[:1] in ("", "/", ":") and not start.endswith("/"):
            return f"{start}/{quote(new, safe)}{end}"
    return url


def _digest_key(wire: str | None, model: str, stream: bool, method: str, url: str, digest: str) -> Hashable:
    return (wire, model, stream, digest) if wire else (method, url, digest)
