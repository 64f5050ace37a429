"""Hears of each request, judges it, and has it answered by a script, a cassette, the provider or someone else."""

import threading
from pathlib import Path
from traceback import format_exc
from typing import TYPE_CHECKING, Protocol

from wiretest.capture import neighbours, passthrough
from wiretest.capture.dummy_keys.tokens import answer_token_exchange, is_token_exchange
from wiretest.capture.guard import PROXY_ON
from wiretest.capture.refusals import refusal_response
from wiretest.capture.seam import Forward, Refused
from wiretest.cassettes.compression import decompress
from wiretest.conversation.diagnostic import diagnostic
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.http import Request, Response, port_of
from wiretest.conversation.loopback import is_loopback
from wiretest.conversation.volatile import Volatile
from wiretest.errors import WiretestError
from wiretest.rules import Finding
from wiretest.session.cassette_file import CassetteFile
from wiretest.session.exchange_log import ExchangeLog
from wiretest.session.ledger import Ledger, Miss
from wiretest.session.recorder import Attempt, Forwarding
from wiretest.session.script.player import Script
from wiretest.session.watch import Watch
from wiretest.settings.folders import with_folders
from wiretest.settings.options import Options
from wiretest.wires import socket_wire
from wiretest.wires.delivery import paced

if TYPE_CHECKING:
    from wiretest.sockets.players import Player
    from wiretest.sockets.transcripts import Transcript


class Outlet(Protocol):
    """Brings another process's traffic to the session: the proxy, or a stand-in."""

    def close(self) -> None: ...

    def leftovers(self) -> list[str]: ...


class Answerer(ExchangeLog):
    """The listener behind every capture adapter."""

    def __init__(self, cassette: Path | None, options: Options) -> None:
        super().__init__(options)
        self.ledger = Ledger(self.scrubber.text)
        self.volatile = Volatile(options.ignore, with_folders(options.variables))
        self.cassette = CassetteFile(cassette, options, self.scrubber, self.volatile, self.ledger)
        self.watch = Watch(options, self.scrubber, self.volatile)
        self.player: Script | None = None
        self.expected_refusals: list[Finding] = []
        """Errors that a recorded 4xx confirms. A test that passes all the same expects that refusal."""
        self.passthrough = list(options.passthrough)
        self.outlets: list[Outlet] = []
        self.has_refused = False
        self._quirks: list[str] = []
        """Those that were given with no steps, for every reply."""
        self._noted: set[Finding] = set()
        self._lock = threading.RLock()
        self._closed = self._has_cassette = self._has_unjudged = False

    @property
    def only_watches(self) -> bool:
        """Whether another recorder, a mock or the network answers. The session's own script or cassette comes first."""
        if self.player is not None or self._has_cassette:
            return False
        return self.options.mode == "watch" or neighbours.is_recorder_active()

    @property
    def is_offline(self) -> bool:
        """Whether a script or a cassette answers."""
        return self.player is not None or (self.cassette.replays and not self.only_watches)

    @property
    def asks_a_real_model(self) -> bool:
        return not self.is_offline and not self.watch.files

    def claims(self, request: Request) -> bool:
        if self.only_watches or self._is_passed_through(request):
            return False
        return passthrough.is_for_a_model(request) or not (self.player or is_loopback(request.host))

    def answer(self, request: Request) -> Response | Forward | None:
        if self._is_passed_through(request):
            self.scrubber.learn_unrecorded(request)
            return None
        try:
            if "content-encoding" in request.headers:
                request = Request(request.method, request.url, *decompress(request.headers, request.body))
            with self._lock:
                return self._answer(request)
        except (Miss, WiretestError) as error:
            problem = str(error)
        except Exception:
            # An SDK would take this for a connection error and retry, and the test could pass.
            problem = f"a fault in wiretest stopped a request; please report it\n{format_exc()}"
        if not self.only_watches:
            raise self._refuse(problem)
        if passthrough.is_from_an_sdk(request.headers) or "json" in request.headers.get("content-type", ""):
            self.report(problem)  # It may have been for a model, and was not judged.
        return None

    def open_socket(self, handshake: Request, *, may_fall_back: bool = False) -> "Player | Transcript | None":
        """`may_fall_back` says that a refusal sends the client to HTTP, on which an older cassette has its requests."""
        if (
            self._closed
            or self._is_passed_through(handshake)
            or (is_loopback(handshake.host) and not socket_wire(handshake))
        ):
            self.scrubber.learn_unrecorded(handshake)
            return None
        from wiretest.session.socket_desk import SocketDesk

        with self._lock:
            if not (desk := next((one for one in self.outlets if isinstance(one, SocketDesk)), None)):
                self.outlets.append(desk := SocketDesk(self, self._lock))
            self.scrubber.learn(handshake)
            return desk.open(handshake, may_fall_back=may_fall_back)

    def check_connection(self, host: str, port: int) -> None:
        guarded = self.is_offline or (self._closed and not self.only_watches)
        if not guarded or is_loopback(host) or passthrough.is_listed(host, port, self.passthrough):
            return
        reason = "it came after the test had ended" if self._closed else "it is no HTTP request that can be replayed"
        advice = "mock it, or unset the proxy variable" if host.startswith(PROXY_ON) else passthrough.way_out(host)
        headline = f"a connection to {host}{f':{port}' if port else ''} was refused: {reason}"
        raise self._refuse(diagnostic(headline, help=advice))

    def report(self, problem: str) -> None:
        problem = self.ledger.add(problem)
        if self._closed and self.ledger.on_late_problem:
            self.ledger.on_late_problem(problem)

    def _answer(self, request: Request) -> Response | Forward | None:
        local = is_loopback(request.host)
        if is_token_exchange(request):
            return self._answer_token_exchange(request, local)
        request.share(self.reader.resent)
        if local and not (request.is_on_socket or passthrough.is_for_a_model(request)):
            self.scrubber.learn_unrecorded(request)
            return None
        if self._closed and self.only_watches:
            return None
        if self._closed:
            raise Miss(
                diagnostic(
                    f"a request to {request.host}{request.path} came after the test had ended, and was refused",
                    help="join the thread, or await the task, before the test returns",
                )
            )
        exchange = self.add(request)
        attempt = Attempt(exchange)
        if self.only_watches:
            # Judged at the end, when it is known whether a recording confirms a finding.
            self.watch.attempts.append(attempt)
            return Forwarding(attempt, self._learn_response, None)
        if self.is_offline and not (local and exchange.is_report):
            return self._play_script(self.player, exchange) if self.player else self._play_cassette(exchange)
        self._note_errors(self.judge_new())
        if local and exchange.is_report:
            return Forwarding(attempt, self._learn_response, self.report)
        self.scrubber.learn_environment()
        self.cassette.recorder.attempts.append(attempt)
        keeps_header = None if self.options.mode == "live" else self.scrubber.keeps_header
        return Forwarding(attempt, self._learn_response, self.report, keeps_header)

    def _play_script(self, script: Script, exchange: Exchange) -> Response:
        self._note_errors(self.judge_new())
        try:
            exchange.response = script.answer(exchange)
        except Miss as miss:
            exchange.response = refusal_response(exchange.request, self.scrubber.text(str(miss)))  # For a saved run.
            raise
        self.reader.complete(exchange)
        return exchange.response

    def _play_cassette(self, exchange: Exchange) -> Response:
        self._has_unjudged = True
        try:
            exchange.response = self.cassette.answer(exchange)
        finally:
            if self.ledger.ever_failed or not exchange.response.status:
                self._judge_replayed()  # So that the problems are listed as they came.
        self.reader.complete(exchange)
        if not (self._quirks and exchange.wire):
            return exchange.response
        if others := [name for name in self._quirks if name != "split-bytes"]:
            raise Miss(f"the quirk `{others[0]}` needs a script's steps; a cassette is played as it was recorded")
        return paced(exchange.response, splits_bytes=True)

    def _judge_replayed(self) -> None:
        """No recorded answer depends on a verdict, and judging in one go takes a third less time than between calls."""
        with self._lock:
            if self._has_unjudged:
                self._has_unjudged = False
                try:
                    self.judge_new()
                except WiretestError as error:
                    self.ledger.add(str(error))
                self._note_errors(self._findings)

    def _findings_in(self, exchange: Exchange) -> list[Finding]:
        found = super()._findings_in(exchange)
        return self.player.judge(exchange, found) if self.player and not exchange.is_report else found

    def _is_passed_through(self, request: Request) -> bool:
        return bool(self.passthrough) and passthrough.is_listed(request.host, port_of(request.url), self.passthrough)

    def _note_errors(self, findings: list[Finding]) -> None:
        for finding in self.options.unwaived(findings):
            if finding.severity == "error" and finding not in self._noted:
                self._noted.add(finding)
                exchange = self.exchanges[finding.exchange]
                is_recorded = self.watch.was_played(exchange) or (self._has_cassette and self.player is None)
                if is_recorded and finding.is_confirmed_by(exchange.response.status):
                    self.expected_refusals.append(finding)
                else:
                    self.ledger.add(str(finding))

    def _answer_token_exchange(self, request: Request, local: bool) -> Response | Forward | None:
        """Answer or forward a token exchange, and never store it: its token is a secret, and soon expires."""
        self.scrubber.learn(request)
        if self.is_offline and not (local and passthrough.is_listening(request)):
            return answer_token_exchange(request)
        return Forwarding(Attempt(Exchange(len(self.exchanges), request)), self._learn_response, self.report)

    def _learn_response(self, exchange: Exchange) -> None:
        with self._lock:
            self.complete(exchange)

    def _refuse(self, problem: str) -> Refused:
        self.has_refused = True
        self.report(problem)
        return Refused(self.scrubber.text(problem))
