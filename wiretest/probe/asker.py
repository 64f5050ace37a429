"""Sends a probe's requests one at a time, and tells a refusal from every other kind of failure."""

import re
import time
from collections.abc import Callable
from typing import Literal, NamedTuple

from wiretest.conversation import jsontext
from wiretest.conversation.diagnostic import excerpt
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.http import Request, Response
from wiretest.conversation.parts import Text
from wiretest.probe.destination import Destination
from wiretest.rules.finding import REFUSALS
from wiretest.session.exchange_log import ExchangeLog
from wiretest.settings.options import Options

_OUTAGES = (0, 401, 402, 403, 408, 429, 502, 503, 504, 529)
_NOT_ABOUT_THE_BODY = re.compile(
    r"(?i)api[ _-]?key|unauthori[sz]ed|credit|billing|quota|rate.?limit|usage limit|overloaded"
    r"|could not finish the message"
)
"""Providers also send these with a 400."""
_MOST_OUTAGES = 3
_LONGEST_WAIT = 30.0


class Stop(Exception):
    """Nothing more can be learnt. The message says why."""


class Answer(NamedTuple):
    outcome: Literal["accepted", "refused", "unknown"]
    said: str = ""
    """The status and the server's message, if it is not a reply."""
    text: str = ""
    tokens: int | None = None


class Asker:
    def __init__(
        self, destination: Destination, options: Options, send: Callable[[Request], Response], pause: float = 0
    ) -> None:
        """`send` can raise `ConnectionError` or `TimeoutError`. `pause` is the least time between two requests."""
        self.destination = destination
        self.log = ExchangeLog(options)
        self.log.scrubber.learn_environment()
        self._send, self._pause = send, pause
        self._next = 0.0
        self._outages: list[str] = []
        self._accepted: set[str] = set()

    def has_accepted(self, request: Request) -> bool:
        return _identity(request) in self._accepted

    def ask(self, request: Request) -> Answer:
        if len(self._outages) == _MOST_OUTAGES:
            raise Stop(f"{_MOST_OUTAGES} requests in a row got no answer, the last with {self._outages[-1]}")
        time.sleep(max(0, self._next - time.monotonic()))
        self._next = time.monotonic() + self._pause
        exchange = self.log.add(request)
        try:
            exchange.response = self._send(request)
            self.log.complete(exchange)
            answer = self._read(exchange)
        except TimeoutError:
            answer = Answer("unknown", "no reply in time; see --timeout")
        except ConnectionError as error:
            answer = Answer("unknown", f"no connection: {excerpt(exchange, str(error))}")
        if answer.outcome == "accepted":
            self._accepted.add(_identity(request))
        response = exchange.response
        is_outage = response.status in _OUTAGES or (response.status in REFUSALS and answer.outcome == "unknown")
        self._outages = [*self._outages, answer.said] if is_outage else []
        if response.status == 429:
            wait = response.headers.get("retry-after", "")
            self._next += min(float(wait) if wait.isdecimal() else 5 * self._pause, _LONGEST_WAIT)
        return answer

    def _read(self, exchange: Exchange) -> Answer:
        response, client = exchange.response, self.destination.client(self.destination.model)
        if not response.status or response.ending == "cut":
            return Answer("unknown", "the connection was closed")
        if 200 <= response.status < 300 and not (client.flaw(response) or client.wire.read_error(response)):
            parts, tokens = client.wire.read_reply(response).parts, client.input_tokens(response)
            if parts or tokens or client.wire.is_whole(response) or client.ran_out_of_tokens(response):
                return Answer("accepted", "", "".join(part.text for part in parts if isinstance(part, Text)), tokens)
        message = _message_in(response)
        is_refusal = response.status in REFUSALS and not _NOT_ABOUT_THE_BODY.search(message)
        return Answer("refused" if is_refusal else "unknown", f"{response.status} {excerpt(exchange, message)}")


def _identity(request: Request) -> str:
    return " ".join([request.digest, *request.headers])


def _message_in(response: Response) -> str:
    strings = jsontext.strings_in(jsontext.parse(response.body))
    named = (text for path, text in strings if path.endswith(("message", "error", "detail", "msg")))
    return next(named, "") or response.body.decode(errors="replace")
