"""Runs a session: hears of each request, judges it, has it answered, and settles the run at its end."""

import threading
from collections.abc import Callable, Sequence
from datetime import date
from pathlib import Path
from traceback import format_exc
from typing import Protocol

from wiretest.capture import passthrough
from wiretest.capture.dummy_keys.tokens import answer_token_exchange, is_token_exchange
from wiretest.capture.dummy_keys.variables import DummyCredentials
from wiretest.capture.guard import PROXY_ON
from wiretest.capture.interception import Interception
from wiretest.capture.seam import Forward, Refused, Stopped
from wiretest.cassettes.compression import decompress
from wiretest.cassettes.files import real_files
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
from wiretest.session.script import Script, ScriptStep
from wiretest.session.snapshot_files import SnapshotFiles
from wiretest.settings.options import Options


class Outlet(Protocol):
    """Brings another process's traffic to the session: the proxy, or a stand-in."""

    def close(self) -> None: ...

    def leftovers(self) -> list[str]: ...


class SessionCore(ExchangeLog):
    """The listener behind every capture adapter. `Session`, the fixture and `wiretest run` each drive one."""

    def __init__(self, cassette: Path | None, options: Options) -> None:
        options = options.about(cassette) if cassette else options
        super().__init__(options)
        self.ledger = Ledger(self.scrubber.text)
        self.volatile = Volatile(options.ignore)
        self.cassette = CassetteFile(cassette, options, self.scrubber, self.volatile, self.ledger)
        self.snapshots = SnapshotFiles(options, self.volatile, self.scrubber.text)
        self.passthrough = list(options.passthrough)
        self.outlets: list[Outlet] = []
        self.has_refused = False
        self.test_failed = False
        """Set by the plugin, since pytest does not raise a test's failure in the fixture that opened a session."""
        self.raised: AssertionError | None = None
        self._script: Script | None = None
        self._noted: set[Finding] = set()
        self._lock = threading.RLock()
        self._interception = Interception()
        self._credentials = DummyCredentials()
        self._opened = self._closed = False

    @property
    def is_open(self) -> bool:
        return self._opened and not self._closed

    @property
    def is_offline(self) -> bool:
        """Whether a script or a cassette answers, and not the provider."""
        return self._script is not None or self.cassette.replays

    @property
    def asks_a_real_model(self) -> bool:
        return not self.is_offline

    def script(self, steps: Sequence[ScriptStep]) -> None:
        script = self._script or Script(any_tool=self.options.waives("tool-not-offered"))
        script.extend(steps)
        if self.options.mode != "live":
            self._script = script
            self.supply_credentials()

    def open(self) -> None:
        if self._opened:
            raise WiretestError("a Session opens once; make a new one")
        with real_files():
            self.cassette.read()
            self._interception.start(self)
        self._opened = True
        self.supply_credentials()

    def supply_credentials(self) -> None:
        """Set dummy keys for the providers that have none, if no provider is to be asked."""
        if self.is_open and self.is_offline:
            self._credentials.start()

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
            if self._script is None:
                self.cassette.save(date.today())
            while write_snapshot and self.snapshots.to_write and not self.ledger.ever_failed:
                write_snapshot(*self.snapshots.to_write.popitem())

    def note_leftovers(self, *, more_may_come: bool = False) -> None:
        """Put into the ledger what shows only at the end, such as an unused step or a loss."""
        with self._lock:
            self._note_errors(self.findings)
            problems = [problem for outlet in self.outlets for problem in outlet.leftovers()]
            if self._script:
                problems += self._script.leftovers()
            else:
                problems += self.cassette.leftovers(self.exchanges, more_may_come=more_may_come)
            for problem in problems:
                self.ledger.add(problem)

    def raise_problems(self, error: BaseException | None = None) -> None:
        """Raise whatever is new in the ledger. `error` is what the test itself raised."""
        __tracebackhide__ = True
        if isinstance(error, KeyboardInterrupt) or not (problems := self.ledger.take()):
            return
        if isinstance(error, AssertionError):
            error.add_note(f"\n{problems}")
            return
        # The frames of a refused request are the SDK's, and their arguments hold keys and base64.
        was_refused = isinstance(error, Refused | Stopped) or isinstance(error and error.__cause__, Refused)
        self.raised = AssertionError(problems)
        raise self.raised from (None if self.has_refused or was_refused else error)

    def answer(self, request: Request) -> Response | Forward | None:
        if self.passthrough and passthrough.is_listed(request.host, port_of(request.url), self.passthrough):
            self.scrubber.learn_unrecorded(request)
            return None
        try:
            if "content-encoding" in request.headers:
                request = Request(request.method, request.url, *decompress(request.headers, request.body))
            with self._lock:
                return self._answer(request)
        except (Miss, WiretestError) as error:
            raise self._refuse(str(error)) from None
        except Exception as error:
            # An SDK would take this for a connection error and retry, and the test could pass.
            raise self._refuse(f"a fault in wiretest stopped a request; please report it\n{format_exc()}") from error

    def check_connection(self, host: str, port: int) -> None:
        guarded = self.is_offline or self._closed
        if not guarded or is_loopback(host) or passthrough.is_listed(host, port, self.passthrough):
            return
        reason = "it came after the test had ended" if self._closed else "it is no HTTP request that can be replayed"
        way_out = "unset the proxy variable" if host.startswith(PROXY_ON) else f'use `passthrough=["{host}"]`'
        headline = f"a connection to {host}{f':{port}' if port else ''} was refused: {reason}"
        raise self._refuse(diagnostic(headline, help=f"mock it, or {way_out}"))

    def report(self, problem: str) -> None:
        problem = self.ledger.add(problem)
        if self._closed and self.ledger.on_late_problem:
            self.ledger.on_late_problem(problem)

    def _answer(self, request: Request) -> Response | Forward | None:
        local = is_loopback(request.host)
        if is_token_exchange(request):
            return self._answer_token_exchange(request, local)
        request.share(self.reader.strings)
        if local and not passthrough.is_for_a_model(request):
            self.scrubber.learn_unrecorded(request)
            return None
        if self._closed:
            raise Miss(
                diagnostic(
                    f"a request to {request.host}{request.path} came after the test had ended, and was refused",
                    help="join the thread, or await the task, before the test returns",
                )
            )
        exchange = self.add(request)
        self._note_errors(self.judge_new())
        if local and exchange.is_report:
            return Forwarding(Attempt(exchange), self._learn_response, self.report)
        if not self.is_offline:
            self.scrubber.learn_environment()
            self.cassette.recorder.attempts.append(attempt := Attempt(exchange))
            return Forwarding(attempt, self._learn_response, self.report)
        exchange.response = (self._script or self.cassette).answer(exchange)
        self.reader.complete(exchange)
        return exchange.response

    def _note_errors(self, findings: list[Finding]) -> None:
        for finding in self.options.unwaived(findings):
            if finding.severity == "error" and finding not in self._noted:
                self._noted.add(finding)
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
