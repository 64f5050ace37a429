"""Decides what becomes of each WebSocket of a session, and puts the requests that its frames make up to the session."""

from contextlib import AbstractContextManager
from itertools import count
from traceback import format_exception
from typing import Protocol

from wiretest.capture.passthrough import way_out
from wiretest.capture.refusals import refusal_response
from wiretest.capture.seam import Forward, Refused
from wiretest.conversation.diagnostic import diagnostic
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.http import Request, Response
from wiretest.conversation.loopback import is_loopback
from wiretest.errors import WiretestError
from wiretest.session.cassette_file import CassetteFile
from wiretest.session.recorder import Attempt, Forwarding
from wiretest.session.script.player import Script
from wiretest.settings.options import Options
from wiretest.sockets.duplex_player import DuplexPlayer
from wiretest.sockets.players import Player, ResponsesPlayer, Unanswered
from wiretest.sockets.transcripts import Slot, Transcript, transcript_of
from wiretest.wires import socket_wire
from wiretest.wires.openai_responses import OpenAIResponses


class Core(Protocol):
    options: Options
    cassette: CassetteFile
    player: Script | None
    exchanges: list[Exchange]
    has_refused: bool

    @property
    def is_offline(self) -> bool: ...

    @property
    def only_watches(self) -> bool: ...

    def answer(self, request: Request) -> Response | Forward | None: ...

    def report(self, problem: str) -> None: ...


class SocketDesk:
    """An outlet of the session. Closing it ends the sockets that it plays, and only stops listening to the others."""

    def __init__(self, core: Core, lock: AbstractContextManager[object]) -> None:
        self._lock = lock
        self._core = core
        self._sockets: list[Player | Transcript] = []
        self._numbers = count(1)
        self._problem = ""
        self.patience = core.options.socket_wait

    def open(self, handshake: Request, *, may_fall_back: bool) -> Player | Transcript | None:
        core, wire, local = self._core, socket_wire(handshake), is_loopback(handshake.host)
        if not wire and (core.only_watches or (core.options.mode == "live" and not core.is_offline)):
            return None
        opened: Player | Transcript | None
        if core.is_offline:
            opened = self._player(
                handshake, wire, is_optional=local or (may_fall_back and wire == OpenAIResponses.name)
            )
        else:
            opened = transcript_of(handshake, self._add, self.report, self._numbers)
        self._sockets = [one for one in [*self._sockets, opened] if one and not one.is_over]
        return opened

    def _player(self, handshake: Request, wire: str, *, is_optional: bool) -> Player | None:
        if self._problem:
            raise Refused(self._problem)  # Or a client that reconnects would go on for ever.
        cassette = self._core.cassette
        try:
            is_known = bool(wire) if self.is_scripted else cassette.has_socket(wire)
            if is_optional and wire and not is_known:
                return None  # As before sockets were recorded: the suite's own server answers, or HTTP is used.
            if wire == OpenAIResponses.name:
                return ResponsesPlayer(handshake, self)
            player = DuplexPlayer(handshake, self)
            if player.has_recording or (wire and self.is_scripted):
                return player
        except WiretestError as error:
            problem = str(error)
        else:
            reason = "a script answers only models" if self.is_scripted else "no recording of it is left to replay"
            command = self._core.options.command("rerecord" if cassette.entries else "record")
            advice = f"call `script(...)` first, or record it: {command}" if wire else f"record it: {command}"
            headline = f"a WebSocket to {handshake.host}{handshake.path} was refused: {reason}"
            problem = diagnostic(headline, help=way_out(handshake.host) if self.is_scripted else advice)
        self.report(problem)
        raise Refused(problem)

    def close(self) -> None:
        for one in self._sockets:
            one.stop() if isinstance(one, Player) else one.closed()
        self._sockets = []

    def leftovers(self) -> list[str]:
        return []

    @property
    def is_scripted(self) -> bool:
        return self._core.player is not None

    @property
    def has_steps(self) -> bool:
        return bool(self._core.player and self._core.player.has_steps)

    @property
    def activity(self) -> int:
        return len(self._core.exchanges)

    def play(self, request: Request) -> Response:
        try:
            outcome = self._core.answer(request)
        except Refused as refusal:
            self._problem = str(refusal)
        else:
            if isinstance(outcome, Response):
                return outcome
            self.report("a WebSocket that was being played can no longer be answered; open it inside the session")
        raise Unanswered(self._problem, refusal_response(request, self._problem))

    def upcoming(self, handshake: Request, previous: str) -> tuple[Request, Response] | None:
        with self._lock:
            return None if self.is_scripted else self._core.cassette.upcoming(handshake, previous)

    def report(self, problem: str | Exception) -> None:
        if isinstance(problem, Exception) and not isinstance(problem, WiretestError | Refused):
            problem = f"a fault in wiretest stopped a WebSocket; please report it\n{''.join(format_exception(problem))}"
        self._problem = str(problem)
        self._core.has_refused |= self._core.is_offline
        self._core.report(self._problem)

    def _add(self, request: Request) -> Slot:
        outcome = self._core.answer(request)
        if isinstance(outcome, Forwarding):
            return outcome
        if outcome is not None:
            raise WiretestError("a script began while a WebSocket to the provider was open; call `script` first")
        return Forwarding(Attempt(Exchange(0, request)), lambda _: None, None)
