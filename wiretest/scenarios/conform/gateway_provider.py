"""The provider behind a gateway: one proxy for the whole run, and behind it a scripted session for each scenario."""

import re
import secrets
from collections.abc import Callable, Sequence

from wiretest.capture.dummy_keys.tokens import answer_token_exchange
from wiretest.capture.refusals import error_response
from wiretest.conversation import jsontext
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.http import Request, Response
from wiretest.rules import Finding
from wiretest.scenarios.conformance import main_requests
from wiretest.session.core import SessionCore
from wiretest.session.script.stock import stock_answer
from wiretest.settings.options import Options
from wiretest.wires import answer_side_request, recognise
from wiretest.wires.base import json_response
from wiretest.wires.openai_service import CREATED

_MARK = re.compile(rb"\(Ticket (\w{8})\.\)")
_NEEDS_THE_SCRIPT = re.compile(r"/(files|responses|interactions)\b")


class Provider(SessionCore):
    """One scenario's session."""

    def __init__(self, options: Options) -> None:
        super().__init__(None, options)
        self.mark = f"(Ticket {secrets.token_hex(4)}.)"
        """Goes into the prompt. No gateway's cache can then answer, and a late retry is known for what it is."""
        self.excuses: Callable[[Finding], bool] = lambda finding: False

    @property
    def asked(self) -> list[Exchange]:
        return main_requests(self)

    def _findings_in(self, exchange: Exchange) -> list[Finding]:
        return [finding for finding in super()._findings_in(exchange) if not self.excuses(finding)]


class Switchboard:
    """Stands behind the proxy. It answers every request itself, so that nothing is ever sent on."""

    is_offline = True

    def __init__(self, options: Options, models: Sequence[str]) -> None:
        self.passthrough = list(options.passthrough)
        self.current: Provider | None = None
        self.was_reached = False
        self._options = options
        self._models = list(dict.fromkeys(models))

    def answer(self, request: Request) -> Response:
        self.was_reached = True
        if request.method == "GET" and request.path.endswith("/models"):
            return self._list_models(request)
        if response := answer_token_exchange(request) or answer_side_request(request):
            return response
        if "content-encoding" in request.headers or recognise(request) or _NEEDS_THE_SCRIPT.search(request.path):
            outcome = self._session_for(request).answer(request)
            if isinstance(outcome, Response):
                return outcome
        return error_response(404, f"wiretest plays only a model, and has no {request.method} {request.path}")

    def open_socket(self, handshake: Request, *, may_fall_back: bool) -> None:
        """A gateway shares one socket among its clients' requests, which belong to different scenarios."""

    def check_connection(self, host: str, port: int) -> None:
        """The proxy opens none."""

    def report(self, problem: str) -> None:
        if session := self.current:
            session.report(problem)

    def _session_for(self, request: Request) -> SessionCore:
        session, mark = self.current, _MARK.search(request.body)
        if session and (mark is None or mark[0].decode() == session.mark):
            return session
        # A health check, or what is left of an earlier scenario.
        aside = SessionCore(None, self._options)
        aside.script([], side=stock_answer)
        return aside

    def _list_models(self, request: Request) -> Response:
        """With the routes' models, since some gateways route only to what their provider lists."""
        listed = jsontext.as_object(jsontext.parse(stock.body)) if (stock := answer_side_request(request)) else {}
        if "x-goog-api-key" in request.headers or request.path.endswith("/v1beta/models"):
            methods = {"supportedGenerationMethods": ["generateContent", "countTokens"]}
            return json_response({"models": [{"name": f"models/{name}", **methods} for name in self._models]})
        if "models" in listed:
            return json_response({"models": [listed["models"][0] | {"name": name} for name in self._models]})
        model = listed["data"][0] if listed else {"object": "model", "created": CREATED, "owned_by": "wiretest"}
        return json_response((listed or {"object": "list"}) | {"data": [model | {"id": name} for name in self._models]})
