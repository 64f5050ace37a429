"""A session's cassette in each mode: read when first needed, and replaced only by a passing run.

Another recorder's file is replayed in place and never written.
"""

import os
from dataclasses import replace
from datetime import date
from functools import cached_property
from pathlib import Path

from wiretest import cassettes
from wiretest.capture.dummy_keys.tokens import is_token_exchange
from wiretest.cassettes import Entry
from wiretest.cassettes.paths import FOREIGN_SUFFIXES, shortener
from wiretest.checks.losses import Loss, UnsentWords
from wiretest.conversation.diagnostic import diagnostic, subject
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.http import Request, Response, is_socket_url
from wiretest.conversation.volatile import Volatile
from wiretest.errors import NotARecordingError, WiretestError
from wiretest.secrets.scrubbing import Scrubber
from wiretest.session.drift import Drift
from wiretest.session.exchange_log import OPENED_FILES
from wiretest.session.ledger import Ledger, Miss
from wiretest.session.losses import losses_of_recording, losses_of_replay
from wiretest.session.recorder import Recorder
from wiretest.session.relocation import variables_in
from wiretest.session.replay import Replay
from wiretest.settings.options import Options


class CassetteFile:
    def __init__(
        self, path: Path | None, options: Options, scrubber: Scrubber, volatile: Volatile, ledger: Ledger
    ) -> None:
        self.path = path
        self.replays = options.mode == "replay" or (
            options.mode in ("record", "watch") and path is not None and path.exists()
        )
        self.exists = False
        """Whether `read` found a file."""
        self.recorder = Recorder(keeps_errors=options.record_errors)
        self.entries: list[Entry] = []
        """What the cassette holds, once it has been replayed or saved."""
        self.drifts: list[Drift] = []
        self._options = options
        self._scrubber = scrubber
        self._volatile = volatile
        self._ledger = ledger
        self._name = shortener()(str(path or "the cassette"))
        self._stored: list[Entry] | None = None
        self._damage: WiretestError | None = None
        self._is_read = self._is_foreign = False

    def read(self) -> None:
        """Read the file and its media now. Later the test may be in an event loop, or on a fake file system."""
        if self.path is None or self._options.mode == "live" or self._is_read:
            return
        self._is_read = self.exists = True
        try:
            _require_present(self.path)
            self._stored = cassettes.read_cassette(self.path, with_media=True, with_tracks=self.replays)
        except FileNotFoundError:
            self.exists = False
            self._is_foreign = self.path.suffix.lower() in FOREIGN_SUFFIXES
        except WiretestError as error:
            self._damage = error  # A test with a script never needs the file.
            self._read_foreign(self.path)
        if not self._is_foreign:
            return
        self._options = replace(self._options, drift="report", accept_loss=False)
        if self._options.mode in ("record", "rerecord") and not self.replays:
            raise WiretestError(
                diagnostic(
                    f"cannot record to {self._name}: wiretest replays another recorder's file, and never writes it",
                    help="give the cassette a name of its own that ends in .json, or take the name off the marker",
                )
            )

    def _read_foreign(self, path: Path) -> None:
        """Try the file as another recorder's. Its name counts only if its content is unclear."""
        from wiretest.importers.conversion import as_recorded, day_modified
        from wiretest.importers.recordings import is_own_cassette, read_recording

        is_named_so = path.suffix.lower() in FOREIGN_SUFFIXES
        try:
            if is_own_cassette(path):
                return
            self._is_foreign = True
            entries = as_recorded(read_recording(path), day_modified(path))
        except WiretestError as error:
            self._is_foreign = is_named_so or (self._is_foreign and not isinstance(error, NotARecordingError))
            if self._is_foreign:
                self._damage = WiretestError(f"{self._name}: {str(error).removeprefix(f'{path}: ')}")
            return
        # The session answers a token exchange itself.
        self._stored, self._damage = [entry for entry in entries if not is_token_exchange(entry.request)], None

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
                help="check the path; a marker's starts at the cassette folder, the test's folder or the root directory"
                if self._is_foreign
                else f"call `script(...)` first, or record one: {self._options.command('record')}",
            )
        )

    def has_socket(self, wire: str) -> bool:
        return self._replay is not None and any(one.wire == wire and is_socket_url(one.url) for one in self.entries)

    def upcoming(self, handshake: Request, previous: str) -> tuple[Request, Response] | None:
        return self._replay.upcoming(handshake, previous) if self._replay else None

    def leftovers(self, sent: list[Exchange], unsent: UnsentWords, *, more_may_come: bool) -> list[str]:
        if self._options.mode == "live":
            return []
        if not self.replays:
            if self.path is None and self.recorder.attempts:
                return ["nothing was saved: give the session a cassette path to record to, or use the mode `live`"]
            faults = self.recorder.faults(self._name, self._old_entries, more_may_come=more_may_come)
            if faults or not (old := self._old_entries):
                return faults
            losses = losses_of_recording(old, sent, self._volatile.variables, self._name, self._options, unsent)
            return [*map(str, losses)]
        try:
            return self._settle(self._replay, sent, unsent, more_may_come=more_may_come) if self._replay else []
        except WiretestError as error:
            return [str(error)]

    def save(self, today: date) -> None:
        if self.path is None or self._options.mode == "live" or self._is_foreign:
            return
        try:
            if entries := self._entries_to_save(today):
                # Accepted drift is stored with the values that the rest of the cassette has.
                recorded = self.entries[0].variables if self.replays else {}
                variables = variables_in(entries, {**self._volatile.variables, **recorded})
                entries = [replace(entry, variables=variables) for entry in entries]
                cassettes.write_cassette(self.path, entries, self._options.media_folder)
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
        parts = self._options, self._scrubber, self._volatile, self._ledger
        replay = Replay(self._name, self.entries, *parts, is_foreign=self._is_foreign)
        self.drifts = replay.mismatches.drifts
        return replay

    @cached_property
    def _old_entries(self) -> list[Entry] | None:
        """What `rerecord` would replace. Asking for that is also the way to replace a damaged cassette."""
        try:
            return None if self._damage else [entry for entry in self._stored or () if entry.response]
        except WiretestError:
            return None

    def _settle(self, replay: Replay, sent: list[Exchange], unsent: UnsentWords, *, more_may_come: bool) -> list[str]:
        """Give the failures that show only at the end: unused exchanges and losses."""
        unused = replay.left_over(more_may_come=more_may_come)
        problems = replay.mismatches.note_unused(unused, was_idle=bool(unused) and replay.was_idle)
        for loss in self._losses(replay, sent, unsent) if replay.may_hide_a_loss or unused else ():
            self._ledger.add(str(loss), leads=True)
        return problems

    def _losses(self, replay: Replay, sent: list[Exchange], unsent: UnsentWords) -> list[Loss]:
        options = self._options
        if self._is_foreign:
            options = replace(options, accept_flags=f"`wiretest import`, then {options.accept_flags}")
        return losses_of_replay(replay, sent, self._name, options, unsent)

    def _check_age(self) -> None:
        limit = self._options.max_age
        if limit is not None and self.entries:
            age = (date.today() - min(entry.recorded_at for entry in self.entries)).days
            if age > limit:
                self._ledger.add(
                    diagnostic(
                        f"{self._name} is stale: it is {age} days old, and the maximum age is {limit}",
                        help="record again" + ("" if self._is_foreign else f": {self._options.command('rerecord')}"),
                    )
                )


def _require_present(path: Path) -> None:
    """Raise for a missing file before the reader is imported, which a scripted test never needs."""
    try:
        path.stat()
    except FileNotFoundError:
        raise
    except OSError:
        pass  # The reader says what is wrong.
