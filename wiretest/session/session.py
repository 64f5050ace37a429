"""The listener behind every capture adapter: it reads and judges each request, and has it answered."""

import os
import threading
from collections.abc import Callable
from datetime import date
from functools import partial
from pathlib import Path
from traceback import format_exc
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self, TypeVar, overload

from wiretest.capture.credentials import DummyCredentials, answer_token_exchange, is_token_exchange
from wiretest.capture.guard import PROXY_ON
from wiretest.capture.interception import Interception
from wiretest.capture.loopback import is_loopback
from wiretest.capture.seam import Forward, Refused, Stopped
from wiretest.cassettes.compression import decompress
from wiretest.cassettes.files import real_files
from wiretest.checks.diagnostic import diagnostic
from wiretest.checks.rules import Finding
from wiretest.checks.verdicts import Verdict
from wiretest.checks.volatile import Volatile
from wiretest.conversation.errors import WiretestError
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.http import Request, Response, port_of
from wiretest.session import routing
from wiretest.session.ledger import Ledger, Miss
from wiretest.session.recording import Attempt, Errand
from wiretest.session.script import Script, Step
from wiretest.session.tape import Tape
from wiretest.session.traffic import Traffic
from wiretest.settings.options import Mode, Options
from wiretest.settings.project import options_around

if TYPE_CHECKING:
    from wiretest.session.commands import StandIn
    from wiretest.session.serving import Server
    from wiretest.session.spy import Spies

Function = TypeVar("Function", bound=Callable[..., Any])


class Session(Traffic):
    """Captures the process's model traffic while it is open.

    Leaving it raises `AssertionError` if anything is in its ledger. `options` are `allow`, `ignore`,
    `passthrough`, `secrets`, `drift`, `error_marker`, `max_age` and `media_folder`.
    """

    def __init__(self, cassette: str | os.PathLike[str] | None = None, mode: Mode = "replay", **options: Any) -> None:
        with real_files():
            path = None if cassette is None else Path(cassette).absolute()
            values = options if mode == "replay" else {"mode": mode, **options}
            self._prepare(path, options_around(path).extended(values))

    def _prepare(self, path: Path | None, options: Options) -> None:
        super().__init__(options)
        self.ledger = Ledger(self._scrubber.text)
        self.volatile = Volatile(self.options.ignore)
        self._noted: set[Finding] = set()
        self.tape = Tape(path, self.options, self._scrubber, self.volatile, self.ledger)
        self._script: Script | None = None
        self._lock = threading.RLock()
        self._interception = Interception()
        self._credentials: DummyCredentials | None = None
        self._spies: Spies | None = None
        self._attachments: list[StandIn | Server] = []
        self._opened = self._closed = self.has_refused = False
        self.test_failed = False
        """Set by the plugin, since pytest does not raise a test's failure in the fixture that opened a session."""
        self.raised: AssertionError | None = None

    def script(self, *steps: Step) -> None:
        """Answer model requests with these steps, in order. A later call adds more."""
        script = self._script or Script(any_tool=self.options.waives("tool-not-offered"))
        script.extend(steps)
        if self.options.mode != "live":
            self._script = script
            self._supply_credentials()

    @overload
    def spy(self, function: Function, *, name: str | None = None) -> Function: ...
    @overload
    def spy(self, *, name: str | None = None) -> Callable[[Function], Function]: ...
    def spy(self, function: Any = ..., *, name: str | None = None) -> Any:
        """Wrap a tool, so that `assert_survived()` checks whatever it returns or raises.

        `name` is what the model calls it, if that is not the function's name. `@spy(name=...)` works too.
        """
        from wiretest.session.spy import Spies

        self._spies = self._spies or Spies(self.exchanges)
        return partial(self._spies.wrap, name=name) if function is ... else self._spies.wrap(function, name)

    def serve(self, **options: Any) -> "Server":
        """Start a loopback proxy, so that other processes get the same answers and checks."""
        from wiretest.session.serving import Server

        self._require_open("serve")
        self._attachments.append(server := Server(self, **options))
        return server

    def cli(self, program: str, **options: Any) -> "StandIn":
        """Put a stand-in for a model's command first on `PATH`."""
        from wiretest.session.commands import StandIn

        self._require_open("cli")
        self._attachments.append(stand_in := StandIn(self, program, **options))
        return stand_in

    def redact(self, text: str) -> str:
        """The text without any secret that the session knows of."""
        return self._scrubber.text(text)

    @property
    def is_offline(self) -> bool:
        """Whether a script or a cassette answers, and not the provider."""
        return self._script is not None or self.tape.replays

    def __enter__(self) -> Self:
        if self._opened:
            raise WiretestError("a Session opens once; make a new one")
        with real_files():
            self.tape.open()
            self._interception.start(self)
        self._opened = True
        self._supply_credentials()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        __tracebackhide__ = True
        self.close(passed=error is None)
        if error is not None:
            self._scrubber.exception(error)
        self.raise_problems(error)

    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(self, *exc_info: Any) -> None:
        __tracebackhide__ = True
        self.__exit__(*exc_info)

    def stop_capturing(self) -> None:
        if self._closed:
            return
        try:
            for attachment in reversed(self._attachments):
                attachment.close()
        finally:
            self._interception.stop()
            self._closed = True
            if self._credentials:
                self._credentials.stop()

    def close(self, *, passed: bool, may_save: bool = True) -> bool:
        """If the test `passed`, note what is left over, and save if nothing is wrong. Gives whether nothing was."""
        self.stop_capturing()
        if not passed or self.test_failed:
            return False
        self.note_leftovers()
        if may_save and not self.ledger.ever_failed and self._script is None:
            with real_files():
                self.tape.save(date.today())
        return may_save and not self.ledger.ever_failed

    def note_leftovers(self, *, more_may_come: bool = False) -> None:
        with self._lock:
            script = self._script
            self._note_errors(self.findings)
            problems = [problem for attachment in self._attachments for problem in attachment.leftovers()]
            problems += (
                script.leftovers() if script else self.tape.leftovers(self.exchanges, more_may_come=more_may_come)
            )
            for problem in problems:
                self.ledger.add(problem)

    def raise_problems(self, error: BaseException | None = None) -> None:
        """Raise whatever is new in the ledger. `error` is what the test itself raised."""
        __tracebackhide__ = True
        if isinstance(error, KeyboardInterrupt) or not (problems := self.ledger.take()):
            return
        stopped = (
            self.has_refused or isinstance(error, Refused | Stopped) or isinstance(error and error.__cause__, Refused)
        )
        if isinstance(error, AssertionError):
            error.add_note(f"\n{problems}")
        else:
            # The frames of a refused request are the SDK's, and their arguments hold keys and base64.
            self.raised = AssertionError(problems)
            raise self.raised from (None if stopped else error)

    def answer(self, request: Request) -> Response | Forward | None:
        passthrough = self.options.passthrough
        if passthrough and routing.is_listed(request.host, port_of(request.url), passthrough):
            self._scrubber.learn_unrecorded(request)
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
        if not guarded or is_loopback(host) or routing.is_listed(host, port, self.options.passthrough):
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
        request.share(self._reader.strings)
        if local and not routing.is_for_a_model(request):
            self._scrubber.learn_unrecorded(request)
            return None
        if self._closed:
            raise Miss(
                diagnostic(
                    f"a request to {request.host}{request.path} came after the test had ended, and was refused",
                    help="join the thread, or await the task, before the test returns",
                )
            )
        self._scrubber.learn(request)
        exchange = self._reader.add(request)
        self._note_errors(self._judge_new())
        if local and exchange.is_report:
            return Errand(Attempt(exchange), self._learn_response, self.report)
        if not self.is_offline:
            self._scrubber.learn_environment()
            self.tape.recording.attempts.append(attempt := Attempt(exchange))
            return Errand(attempt, self._learn_response, self.report)
        exchange.response = (self._script or self.tape).answer(exchange)
        self._reader.complete(exchange)
        return exchange.response

    def _note_errors(self, findings: list[Finding]) -> None:
        for finding in self.options.unwaived(findings):
            if finding.severity == "error" and finding not in self._noted:
                self._noted.add(finding)
                self.ledger.add(str(finding))

    @property
    def _is_real_model(self) -> bool:
        return not self.is_offline

    def _answer_token_exchange(self, request: Request, local: bool) -> Response | Forward | None:
        """These are never stored: a recorded token would be a secret, and expired by the next run."""
        self._scrubber.learn(request)
        if self.is_offline and not (local and routing.is_listening(request)):
            return answer_token_exchange(request)
        return Errand(Attempt(Exchange(len(self.exchanges), request)), self._learn_response, self.report)

    def _learn_response(self, exchange: Exchange) -> None:
        with self._lock:
            self._scrubber.learn(exchange.request, exchange.response)
            self._reader.complete(exchange)

    def _check_spied(
        self, tool: str | None, allow_altered: bool, request: int | None, call: int | None
    ) -> list[Verdict]:
        if self._spies is None:
            return []
        return self._spies.check(
            self, tool, allow_altered=allow_altered, request=request, index=call, marker=self.options.error_marker
        )

    def _require_open(self, method: str) -> None:
        if not self._opened or self._closed:
            raise WiretestError(f"call `{method}` inside the `with Session(...)` block, which stops it again")

    def _refuse(self, problem: str) -> Refused:
        self.has_refused = True
        self.report(problem)
        return Refused(self._scrubber.text(problem))

    def _supply_credentials(self) -> None:
        if self._opened and not self._closed and self.is_offline:
            self._credentials = self._credentials or DummyCredentials()
            self._credentials.start()
