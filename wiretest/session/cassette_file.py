"""A session's cassette in each mode: read when first needed, and replaced only by a passing run."""

import os
from datetime import date
from functools import cached_property
from pathlib import Path

from wiretest.cassettes import Entry, read_cassette, write_cassette
from wiretest.checks.losses import State, refused_losses
from wiretest.conversation.diagnostic import diagnostic, subject
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.http import Response
from wiretest.conversation.volatile import Volatile
from wiretest.errors import WiretestError
from wiretest.secrets.scrubbing import Scrubber
from wiretest.session.drift import Drift
from wiretest.session.exchange_log import OPENED_FILES
from wiretest.session.ledger import Ledger, Miss
from wiretest.session.recorder import Recorder
from wiretest.session.replay import Replay
from wiretest.settings.options import Options
from wiretest.wires.reader import Reader


class CassetteFile:
    def __init__(
        self, path: Path | None, options: Options, scrubber: Scrubber, volatile: Volatile, ledger: Ledger
    ) -> None:
        self.path = path
        self.replays = options.mode == "replay" or (
            options.mode in ("record", "watch") and path is not None and path.exists()
        )
        self.recorder = Recorder(keeps_errors=options.record_errors)
        self.entries: list[Entry] = []
        """What the cassette holds, once it has been replayed or saved."""
        self.drifts: list[Drift] = []
        self._options = options
        self._scrubber = scrubber
        self._volatile = volatile
        self._ledger = ledger
        self._name = str(path or "the cassette").removeprefix(os.getcwd() + os.sep)  # noqa: PTH109 - much quicker.
        self._stored: list[Entry] | None = None
        self._damage: WiretestError | None = None
        self._is_read = self._has_drifted = False

    def read(self) -> None:
        """Read the file and its media now. Later the test may be in an event loop, or on a fake file system."""
        if self.path is None or self._options.mode == "live" or self._is_read:
            return
        self._is_read = True
        try:
            self._stored = read_cassette(self.path, with_media=True)
        except FileNotFoundError:
            self._stored = None
        except WiretestError as error:
            self._damage = error  # A test with a script never needs the file.

    def require_sound(self) -> None:
        self.read()
        if self._damage:
            raise self._damage

    def answer(self, exchange: Exchange) -> Response:
        if self._replay is not None:
            return self._replay.answer(exchange)
        request = exchange.request
        raise Miss(
            diagnostic(
                f"{subject('', exchange.wire, exchange.index)}: there is no script, and no cassette"
                + (f" at {self._name}" if self.path else ""),
                sent=f"{request.method} {request.host}{request.path}",
                help=f"call `script(...)` first, or record one: {self._options.command('record')}",
            )
        )

    def leftovers(self, sent: list[Exchange], *, more_may_come: bool) -> list[str]:
        if self._options.mode == "live":
            return []
        if not self.replays:
            if self.path is None and self.recorder.attempts:
                return ["nothing was saved: give the session a cassette path to record to, or use the mode `live`"]
            return self.recorder.faults(self._name, self._old_entries, more_may_come=more_may_come)
        try:
            unused = self._replay.leftovers(more_may_come=more_may_come) if self._replay else []
            return unused + (self._losses(sent) if self._has_drifted else [])
        except WiretestError as error:
            return [str(error)]

    def save(self, today: date) -> None:
        if self.path is None or self._options.mode == "live":
            return
        try:
            if entries := self._entries_to_save(today):
                write_cassette(self.path, entries, self._options.media_folder)
                self.entries = entries
                OPENED_FILES.add(os.path.normpath(self.path))
        except WiretestError as error:
            self._ledger.add(str(error))

    def _entries_to_save(self, today: date) -> list[Entry] | None:
        if self.replays:
            return self._replay.with_drift_accepted() if self._replay and self._options.drift == "accept" else None
        return [Entry.of(exchange, self._scrubber, recorded_at=today) for exchange in self.recorder.answered]

    @cached_property
    def _replay(self) -> Replay | None:
        if self.path is None:
            return None
        OPENED_FILES.add(os.path.normpath(self.path))
        self.require_sound()
        if self._stored is None:
            return None
        self.entries = self._stored
        self._check_age()
        return Replay(self._name, self.entries, self._options, self._scrubber, self._volatile, self._note_drift)

    @cached_property
    def _old_entries(self) -> list[Entry] | None:
        """What `rerecord` would replace. Asking for that is also the way to replace a damaged cassette."""
        try:
            return None if self._damage else [entry for entry in self._stored or () if entry.response]
        except WiretestError:
            return None

    def _losses(self, sent: list[Exchange]) -> list[str]:
        reader = Reader()
        for entry in self.entries:
            reader.add(entry.request, entry.response)
        before, after = State.of_exchanges(reader.exchanges), State.of_exchanges(sent)
        return [*map(str, refused_losses(before, after, self._name, self._options))]

    def _note_drift(self, drift: str) -> None:
        self._has_drifted = True
        if self._options.drift == "fail":
            self._ledger.add(drift)
        elif self._options.drift == "report":
            self.drifts.append(Drift("a request", self._name, self._scrubber.text(drift)))

    def _check_age(self) -> None:
        limit = self._options.max_age
        if limit is not None and self.entries:
            age = (date.today() - min(entry.recorded_at for entry in self.entries)).days
            if age > limit:
                self._ledger.add(
                    diagnostic(
                        f"{self._name} is stale: it is {age} days old, and the maximum age is {limit}",
                        help=f"record again: {self._options.command('rerecord')}",
                    )
                )
