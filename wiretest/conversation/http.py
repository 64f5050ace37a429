"""Requests and responses as exact bytes.

Bodies are held after any `Content-Encoding` is undone. Header names are lower case.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, Literal, NamedTuple
from urllib.parse import unquote, urlsplit

import xxhash

from wiretest.conversation import jsontext
from wiretest.conversation.long_strings import LONG, LongStrings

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
        self.pieces: list[bytes | str] = [body]
        """The body in order. After `share`, each long JSON string is a `str` that other requests hold too."""

    @property
    def is_on_socket(self) -> bool:
        """Whether it is a WebSocket's handshake, or made of its frames."""
        return is_socket_url(self.url)

    @property
    def body(self) -> bytes:
        if len(self.pieces) == 1 and isinstance(whole := self.pieces[0], bytes):
            return whole
        return b"".join([piece.encode() if isinstance(piece, str) else piece for piece in self.pieces])

    @cached_property
    def digest(self) -> str:
        return xxhash.xxh3_128_hexdigest(self.body)

    @cached_property
    def json(self) -> Any:
        """The parsed body, or `None` if it is not JSON. Shared, so never change it."""
        return jsontext.parse(self.body) if len(self.pieces) == 1 else LongStrings.parse(self.pieces)

    @property
    def outline(self) -> list[bytes]:
        """The stretches of the body between its shared strings."""
        return [piece for piece in self.pieces if isinstance(piece, bytes)]

    def edited(
        self, url: str, headers: dict[str, str], outline: Callable[[bytes], bytes], shared: Callable[[str], str]
    ) -> "Request":
        """A copy whose body has gone through the two functions, piece by piece, so that long strings stay shared."""
        copy = Request(self.method, url, headers)
        copy.pieces = [outline(piece) if isinstance(piece, bytes) else shared(piece) for piece in self.pieces]
        copy.size = sum(map(len, copy.pieces))
        if copy.pieces == self.pieces:
            copy.digest, copy.json = self.digest, self.json
        return copy

    def share(self, strings: LongStrings) -> None:
        """Hold and parse each image once, however many requests resend it."""
        if self.size > LONG and len(self.pieces) == 1 and len(pieces := strings.split(self.body)) > 1:
            _ = self.digest  # Cheap only while the body is in one piece.
            self.pieces = pieces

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
