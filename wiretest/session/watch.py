"""Keeps what a session saw while someone else answered, and sets it against what another recorder stored."""

from dataclasses import replace

from wiretest.cassettes.paths import shortener
from wiretest.checks.losses import Loss, UnsentWords, refused_losses
from wiretest.checks.states import State
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.http import Request
from wiretest.conversation.volatile import Volatile
from wiretest.secrets.scrubbing import Scrubber
from wiretest.session.drift import Drift, drifts_of
from wiretest.session.recorder import Attempt
from wiretest.settings.options import Options
from wiretest.wires.reader import Reader


class Watch:
    def __init__(self, options: Options, scrubber: Scrubber, volatile: Volatile) -> None:
        self.attempts: list[Attempt] = []
        self.has_recorder = False
        self.drifts: list[Drift] = []
        self.losses: list[Loss] = []
        self._options = options
        self._scrubber = scrubber
        self._volatile = volatile
        self._shorten = shortener()
        self._compared = 0

    @property
    def files(self) -> list[str]:
        """The cassettes from which another recorder answered."""
        return [*dict.fromkeys(attempt.stored[1] for attempt in self.attempts if attempt.stored)]

    def was_played(self, exchange: Exchange) -> bool:
        return any(attempt.exchange is exchange and attempt.stored for attempt in self.attempts)

    def compare(self, unsent: UnsentWords) -> None:
        """Work out `losses` and `drifts`, unless nothing was sent since the last time."""
        if self._compared == len(self.attempts):
            return
        self._compared, self.drifts, self.losses = len(self.attempts), [], []
        for file in self.files:
            played = [(one.stored[0], one.exchange) for one in self.attempts if one.stored and one.stored[1] == file]
            played = [(stored, sent) for stored, sent in played if sent.wire]
            if not all(stored.json == sent.request.json for stored, sent in played):
                self._compare_file(self._shorten(file), played, unsent)

    def _compare_file(self, file: str, played: list[tuple[Request, Exchange]], unsent: UnsentWords) -> None:
        reader = Reader(self._scrubber.text, self._options.known_hosts)
        # The recorder took the two for one address, and the stored one can hold a placeholder.
        read = (
            (reader.add(Request("POST", sent.request.url, sent.request.headers, stored.body), sent.response), sent)
            for stored, sent in played
        )
        # A recorder's filter can leave out the body, and then nothing is known of it.
        pairs = [(stored, sent) for stored, sent in read if stored.wire == sent.wire and stored.prompt.messages]
        self.drifts += drifts_of(pairs, file, self._volatile, self._scrubber)
        if pairs:
            before, after = (State.of_exchanges(side) for side in zip(*pairs, strict=True))
            flags = f"a new recording, or for one run {self._options.accept_flags}"
            self.losses += refused_losses(before, after, file, replace(self._options, accept_flags=flags), unsent)
