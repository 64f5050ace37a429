"""One recorded exchange: what pairing needs at once, and the bodies on demand."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Protocol

from wiretest.conversation.exchange import Exchange
from wiretest.conversation.http import Request, Response
from wiretest.secrets.scrubbing import Scrubber


class Content(Protocol):
    @property
    def digest(self) -> str: ...

    @property
    def request(self) -> Request: ...

    @property
    def response(self) -> Response: ...


@dataclass(repr=False, slots=True)
class _Held:
    request: Request
    response: Response

    @property
    def digest(self) -> str:
        return self.request.digest


@dataclass(eq=False, slots=True)
class Entry:
    method: str
    url: str
    wire: str | None
    model: str
    stream: bool
    results: int
    """How many tool results the request carries."""
    recorded_at: date
    seen_by_provider: bool
    """False once a changed request was accepted offline."""
    content: Content
    variables: Mapping[str, str] = field(default_factory=dict)
    """The values that the cassette's variables had when it was recorded."""

    @classmethod
    def of(cls, exchange: Exchange, scrubber: Scrubber, *, recorded_at: date, seen_by_provider: bool = True) -> "Entry":
        """Have the scrubber learn the whole run first: a later exchange can show what is secret in this one."""
        content = _Held(scrubber.request(exchange.request), scrubber.response(exchange.response, exchange.request))
        return cls._of(exchange, scrubber.text(exchange.prompt.model), content, recorded_at, seen_by_provider)

    @classmethod
    def unscrubbed(cls, exchange: Exchange, *, recorded_at: date) -> "Entry":
        """Make one that keeps every header and secret, to be replayed and never written."""
        return cls._of(exchange, exchange.prompt.model, _Held(exchange.request, exchange.response), recorded_at, True)

    @classmethod
    def _of(cls, exchange: Exchange, model: str, content: _Held, recorded_at: date, seen_by_provider: bool) -> "Entry":
        return cls(
            content.request.method,
            content.request.url,
            # Only its response puts a report on a wire, so replay pairs it by URL, as other traffic.
            None if exchange.is_report else exchange.wire,
            model,
            exchange.prompt.stream,
            exchange.calls_answered,
            recorded_at,
            seen_by_provider,
            content,
        )

    @property
    def digest(self) -> str:
        return self.content.digest

    @property
    def request(self) -> Request:
        return self.content.request

    @property
    def response(self) -> Response:
        return self.content.response
