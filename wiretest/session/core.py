"""Runs a session: hears of each request, judges it, has it answered, and settles the run at its end."""

import threading
from collections.abc import Callable, Sequence
from datetime import date
from pathlib import Path
from traceback import format_exc
from typing import TYPE_CHECKING, Protocol

from wiretest.capture import neighbours, passthrough
from wiretest.capture.dummy_keys.tokens import answer_token_exchange, is_token_exchange
from wiretest.capture.dummy_keys.variables import DummyCredentials
from wiretest.capture.guard import PROXY_ON
from wiretest.capture.interception import Interception
from wiretest.capture.refusals import refusal_response
from wiretest.capture.seam import Forward, Refused, Stopped
from wiretest.cassettes.compression import decompress
from wiretest.cassettes.files import real_files
from wiretest.checks.verdicts import Verdict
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
from wiretest.session.script.offers import Offers
from wiretest.session.script.player import Script
from wiretest.session.script.steps import ScriptStep
from wiretest.session.script.way_back import judge_cut_call
from wiretest.session.snapshot_files import SnapshotFiles
from wiretest.session.watch import Watch
from wiretest.settings.folders import with_folders
from wiretest.settings.options import Options
from wiretest.wires import socket_wire
from wiretest.wires.delivery import paced
from wiretest.wires.quirks import check_quirks

if TYPE_CHECKING:
    from wiretest.sockets.players import Player
    from wiretest.sockets.transcripts import Transcript


class Outlet(Protocol):
    """Brings another process's traffic to the session: the proxy, or a stand-in."""

    def close(self) -> None: ...

    def leftovers(self) -> list[str]: ...


class SessionCore(ExchangeLog):
    """The listener behind every capture adapter. `Session`, the fixture and `wiretest run` each drive one."""

    watches_by_itself = False
    """Beside another recorder it only watches, even if it was asked to record."""

    def __init__(self, cassette: Path | None, options: Options) -> None:
        options = options.about(cassette) if cassette else options
        super().__init__(options)
        self.ledger = Ledger(self.scrubber.text)
        self.volatile = Volatile(options.ignore, with_folders(options.variables))
        self.cassette = CassetteFile(cassette, options, self.scrubber, self.volatile, self.ledger)
        self.snapshots = SnapshotFiles(options, self.volatile, self.scrubber.text)
        self.watch = Watch(options, self.scrubber, self.volatile)
        self.expected_refusals: list[Finding] = []
        """Errors that a recorded 4xx confirms. A test that passes all the same expects that refusal."""
        self.passthrough = list(options.passthrough)
        self.outlets: list[Outlet] = []
        self.has_refused = False
        self.may_be_scripted = False
        """It watches for now, but its fixtures may build a client before the test calls `script`."""
        self.test_failed = False
        """Set by the plugin, since pytest does not raise a test's failure in the fixture that opened a session."""
        self.raised: AssertionError | None = None
        self.player: Script | None = None
        self._quirks: list[str] = []
        """Those that were given with no steps, for every reply."""
        self._noted: set[Finding] = set()
        self._lock = threading.RLock()
        self._interception = Interception()
        self._credentials = DummyCredentials()
        self._opened = self._closed = self._is_read = self._has_cassette = False

    @property
    def is_open(self) -> bool:
        return self._opened and not self._closed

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

    def script(
        self, steps: Sequence[ScriptStep], when: str = "", side: ScriptStep | None = None, quirks: Sequence[str] = ()
    ) -> None:
        check_quirks([*self._quirks, *quirks])
        if quirks and not steps and side is None:
            self._quirks += quirks
            return
        script = self.player or Script(
            Offers(self.aliases, any_tool=self.options.waives("tool-not-offered")), self._quirks
        )
        script.extend(steps, when, side, quirks)
        if self.options.mode != "live":
            self.player = script
            self.supply_credentials()

    def cut_verdicts(self) -> list[Verdict]:
        """Whether each call that the script cut ran all the same, as far as that can be told."""
        if not (self.player and self.player.cuts):
            return []
        calls = self.tool_calls
        return [verdict for played in self.player.cuts if (verdict := judge_cut_call(played, calls, self.spies))]

    def read_files(self) -> None:
        """Read all that the run needs from disk, which it may not touch from within an event loop."""
        with real_files():
            self.cassette.read()
            self._has_cassette = self.cassette.replays and bool(self.cassette.path and self.cassette.path.exists())
        self._is_read = True

    def open(self) -> None:
        if self._opened:
            raise WiretestError("a Session opens once; make a new one")
        self.watch.has_recorder = neighbours.is_recorder_active()
        if not self._is_read:
            self.read_files()
        with real_files():
            self._interception.start(self)
        self._opened = True
        self.supply_credentials()

    def supply_credentials(self) -> None:
        """Set dummy keys for the providers that have none, if no provider is to be asked."""
        if self.is_open and (self.is_offline or self.may_be_scripted):
            self._credentials.start()

    def note_recorder(self, *, may_record: bool) -> None:
        self.watch.has_recorder = True
        if may_record and self.player is None and not self._has_cassette:
            self.may_be_scripted = False
            self._credentials.stop()  # A dummy would outrank a credentials file.

    def claims(self, request: Request) -> bool:
        if self.only_watches or self._is_passed_through(request):
            return False
        return passthrough.is_for_a_model(request) or not (self.player or is_loopback(request.host))

    def stop_capturing(self) -> None:
        if self._closed:
            return
        try:
            for outlet in reversed(self.outlets):
                outlet.close()
        finally:
            self._interception.stop()
            self._closed = True
            self._credentials.stop()

    def close(self, *, passed: bool, write_snapshot: Callable[[Path, str], None] | None = None) -> None:
        """End the run. Only if it `passed` and nothing else is wrong are its cassette and snapshots written."""
        self.stop_capturing()
        if not passed or self.test_failed:
            return
        self.note_leftovers()
        if self.ledger.ever_failed or self.snapshots.failed:
            return
        with real_files():
            if self.player is None:
                self.cassette.save(date.today())
            while write_snapshot and self.snapshots.to_write and not self.ledger.ever_failed:
                write_snapshot(*self.snapshots.to_write.popitem())

    def note_leftovers(self, *, more_may_come: bool = False) -> None:
        """Put into the ledger what shows only at the end, such as an unused step or a loss."""
        with self._lock:
            self._note_findings_and_losses()
            problems = [problem for outlet in self.outlets for problem in outlet.leftovers()]
            if self.player:
                problems += self._cut_calls_that_ran() or self.player.leftovers()
            elif self.watch.attempts and self.options.mode in ("record", "rerecord") and not self.watches_by_itself:
                problems.append("nothing was recorded, since another recorder answered; use one of the two")
            elif self._has_cassette or self.cassette.recorder.attempts or not self._is_watched:
                problems += self.cassette.leftovers(self.exchanges, more_may_come=more_may_come)
            for problem in problems:
                self.ledger.add(problem)

    def explain_failure(self) -> str:
        """For code that failed early, put into the ledger what the script knows of why, and name the quirks in play."""
        if self.player is None:
            return "the replies had the quirk `split-bytes`" if self._quirks and self.is_offline else ""
        with self._lock:
            for problem in self._cut_calls_that_ran() + self.player.never_offered():
                self.ledger.add(problem)
        return self.player.quirk_note

    def raise_problems(self, error: BaseException | None = None) -> None:
        """Raise whatever is new in the ledger. `error` is what the test itself raised."""
        __tracebackhide__ = True
        # A watched test keeps its own error, which an `xfail` can name.
        keeps_error = isinstance(error, AssertionError) or (isinstance(error, Exception) and bool(self.watch.attempts))
        if keeps_error and self.watch.attempts:
            with self._lock:
                self._note_findings_and_losses()
        if isinstance(error, Exception) and (note := self.explain_failure()) and note not in str(error):
            error.add_note(f"wiretest: {note}")
        if isinstance(error, KeyboardInterrupt) or not (problems := self.ledger.take()):
            return
        if error is not None and keeps_error:
            error.add_note(f"\n{problems}")
            return
        # The frames of a refused request are the SDK's, and their arguments hold keys and base64.
        was_refused = isinstance(error, Refused | Stopped) or isinstance(error and error.__cause__, Refused)
        self.raised = AssertionError(problems)
        raise self.raised from (None if self.has_refused or was_refused else error)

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
        found = self.judge_new()
        if self.is_offline and not (local and exchange.is_report):
            return self._play(exchange, found)
        self._note_errors(found)
        if local and exchange.is_report:
            return Forwarding(attempt, self._learn_response, self.report)
        self.scrubber.learn_environment()
        self.cassette.recorder.attempts.append(attempt)
        keeps_header = None if self.options.mode == "live" else self.scrubber.keeps_header
        return Forwarding(attempt, self._learn_response, self.report, keeps_header)

    def _play(self, exchange: Exchange, found: list[Finding]) -> Response:
        try:
            exchange.response = (self.player or self.cassette).answer(exchange)
        except Miss as miss:
            if self.player:
                # For a saved run.
                exchange.response = refusal_response(exchange.request, self.scrubber.text(str(miss)))
            raise
        finally:
            self._note_errors(found)  # Only now is it known whether the recording confirms them.
        self.reader.complete(exchange)
        if self.player or not (self._quirks and exchange.wire):
            return exchange.response
        if others := [name for name in self._quirks if name != "split-bytes"]:
            raise Miss(f"the quirk `{others[0]}` needs a script's steps; a cassette is played as it was recorded")
        return paced(exchange.response, splits_bytes=True)

    def _findings_in(self, exchange: Exchange) -> list[Finding]:
        found = super()._findings_in(exchange)
        return self.player.judge(exchange, found) if self.player and not exchange.is_report else found

    def _cut_calls_that_ran(self) -> list[str]:
        return [verdict.failure for verdict in self.cut_verdicts() if verdict.failure]

    @property
    def _is_watched(self) -> bool:
        return self.options.mode == "watch" or self.watch.has_recorder

    def _is_passed_through(self, request: Request) -> bool:
        return bool(self.passthrough) and passthrough.is_listed(request.host, port_of(request.url), self.passthrough)

    def _note_findings_and_losses(self) -> None:
        self.options = self.options.about(*self.watch.files)
        self._note_errors(self.findings)
        self.watch.compare()
        for loss in self.watch.losses:
            self.ledger.add(str(loss))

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
