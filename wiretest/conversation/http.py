"""Requests and responses as exact bytes.

Bodies are held after any `Content-Encoding` is undone. Header names are lower case.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, Literal, NamedTuple
from urllib.parse import unquote, urlsplit

import xxhash

from wiretest.conversation.long_strings import LONG, LongStrings
from wiretest.conversation.resent import CutBody, Piece, Resent

Ending = Literal["complete", "closed", "cut"]
"""How a response ended: in full, closed early by the client, or cut by the server."""


class Address(NamedTuple):
    host: str
    path: str
    """Percent-decoded, with no query."""
    query: str


@lru_cache(maxsize=512)
def split_url(url: str) -> Address:
    try:
        parts = urlsplit(url)
        return Address(parts.hostname or "", unquote(parts.path), parts.query)
    except ValueError:
        # Other recorders put placeholders where the host was.
        path, _, query = url.partition("?")
        return Address("", unquote(path), query)


def is_socket_url(url: str) -> bool:
    return url.startswith(("ws:", "wss:"))


def port_of(url: str) -> int:
    parts = urlsplit(url)
    return parts.port or (443 if parts.scheme in ("https", "wss") else 80)


class Request:
    def __init__(self, method: str, url: str, headers: dict[str, str] | None = None, body: bytes = b"") -> None:
        self.method = method.upper()
        self.url = url
        self.headers = headers or {}
        self.host, self.path, self.query = split_url(url)
        self.size = len(body)
        self._held: list[Piece] | CutBody = [body]
        self._resent: Resent | None = None

    @property
    def pieces(self) -> list[Piece]:
        """The body in order. After `share`, each long JSON string is a `str` that other requests hold too."""
        return self._held.pieces() if isinstance(self._held, CutBody) else self._held

    @property
    def is_on_socket(self) -> bool:
        """Whether it is a WebSocket's handshake, or made of its frames."""
        return is_socket_url(self.url)

    @property
    def body(self) -> bytes:
        return b"".join([piece.encode() if isinstance(piece, str) else piece for piece in self.pieces])

    @cached_property
    def digest(self) -> str:
        return xxhash.xxh3_128_hexdigest(self.body)

    @cached_property
    def json(self) -> Any:
        """The parsed body, or `None` if it is not JSON. Shared, so never change it."""
        return self._held.parse() if isinstance(self._held, CutBody) else LongStrings.parse(self._held)

    @property
    def outline(self) -> list[bytes]:
        """The stretches of the body between its shared strings."""
        return [piece for piece in self.pieces if isinstance(piece, bytes)]

    def edited(
        self, url: str, headers: dict[str, str], outline: Callable[[bytes], bytes], shared: Callable[[str], str]
    ) -> "Request":
        """A copy whose body has gone through the two functions, piece by piece, so that long strings stay shared."""
        old = self.pieces
        if (new := [outline(piece) if isinstance(piece, bytes) else shared(piece) for piece in old]) == old:
            return self.sent_to(url, headers)
        copy = Request(self.method, url, headers)
        copy._held, copy.size = new, sum(map(len, new))
        if self._resent and isinstance(self._held, CutBody):
            return self.with_body(copy.body).sent_to(url, headers)
        return copy

    def sent_to(self, url: str, headers: dict[str, str]) -> "Request":
        """A copy with the same body."""
        copy = Request(self.method, url, headers)
        copy._held, copy._resent, copy.size = self._held, self._resent, self.size
        vars(copy).update({name: vars(self)[name] for name in ("digest", "json") if name in vars(self)})
        return copy

    def with_body(self, body: bytes) -> "Request":
        """A copy with another body, which is shared as this one is."""
        copy = Request(self.method, self.url, self.headers, body)
        if self._resent:
            copy.share(self._resent)
        return copy

    def share(self, resent: Resent) -> None:
        """Hold and parse each image and each message once, however many requests resend it."""
        if self.size > LONG and self._resent is None:
            self._held, self.digest = resent.hold(self.body)
            self._resent = resent

    def __repr__(self) -> str:
        # No query, headers or body: pytest prints this, and they can hold secrets.
        return f"<Request {self.method} {self.host}{self.path}, {self.size} bytes>"


@dataclass(slots=True, repr=False)
class Response:
    status: int
    """0 while there is no answer."""
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes = b""
    ending: Ending = "complete"
    reads: Sequence[tuple[float, bytes]] = ()
    """The body as it is to be played: each piece, with the seconds before it. Empty to play it all at once."""
    track: Sequence[bytes] = ()
    """The audio and the binary frames of a WebSocket, which its body only measures."""

    def __repr__(self) -> str:
        return f"<Response {self.status}, {len(self.body)} bytes>"
