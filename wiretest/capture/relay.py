"""What all adapters share: asking the listener, letting a request out, and reporting what came back."""

import re
from collections.abc import Iterable
from contextvars import ContextVar
from types import TracebackType
from typing import TYPE_CHECKING, Protocol

from wiretest.capture import neighbours, ownership
from wiretest.capture.ownership import Route, Unfinished
from wiretest.capture.refusals import refusal_response
from wiretest.capture.seam import Forward, Listener, Refused
from wiretest.conversation.http import Ending, Request, Response, port_of
from wiretest.errors import MAX_BODY_BYTES

if TYPE_CHECKING:
    from wiretest.sockets.players import Player
    from wiretest.sockets.transcripts import Transcript

_FRAMING = ("content-encoding", "content-length", "transfer-encoding")


class Owner(Protocol):
    """Holds a listener and its open recordings: a route, or the proxy."""

    @property
    def listener(self) -> Listener: ...

    recordings: dict[Unfinished, None]

    def refuse(self, problem: str) -> Refused:
        """Fail the test, and give the error to raise."""


class ResponseCollector:
    """Collects the response to a forwarded request, and reports it exactly once."""

    def __init__(self, route: Owner, request: Request, forward: Forward) -> None:
        self._route = route
        self._forward = forward
        self._is_head = request.method == "HEAD"
        self._status = 0
        self._headers: dict[str, str] = {}
        self._chunks: list[bytes] = []
        self._size = self._checked_size = 0
        route.recordings[self] = None

    def begin(self, status: int, headers: dict[str, str]) -> None:
        self._status, self._headers = status, headers
        self._forward.progress()
        if self._is_head or status in (204, 304):
            self.end("complete")

    def hidden(self, names: Iterable[str]) -> list[str]:
        """Give those of the response's header names that the client must not see."""
        shown = (*_FRAMING, "connection")
        return [
            name for name in dict.fromkeys(names) if name.lower() not in shown and self._forward.hides(name.lower())
        ]

    def add(self, chunk: bytes) -> None:
        # What is kept is enough for the listener to see that the limit was passed.
        if self._size <= MAX_BODY_BYTES and self in self._route.recordings:
            self._forward.progress()
            self._chunks.append(chunk)
            self._size += len(chunk)

    def add_checked(self, chunk: bytes) -> None:
        """Add a chunk, and raise `Refused` before the client inflates a decompression bomb."""
        self.add(chunk)
        if "content-encoding" in self._headers and self._size > 2 * self._checked_size:
            self._checked_size = self._size
            try:
                self._forward.check(self._headers, b"".join(self._chunks))
            except Refused as refusal:
                raise self._route.refuse(str(refusal)) from None

    def end(self, ending: Ending, reason: str = "the session ended before the response began") -> None:
        try:
            del self._route.recordings[self]  # Atomic, so only one of two racing threads goes on.
        except KeyError:
            return
        if not self._status:
            self._forward.fail(reason)
            return
        if self._headers.get("content-length") == str(self._size):
            ending = "complete"
        body, self._chunks = b"".join(self._chunks), []
        self._forward.finish(self._status, self._headers, body, ending)


class Bypass:
    """Lets one request out: while it is entered, lower adapters and the guard ignore what is sent."""

    def __init__(self, recording: ResponseCollector | None = None) -> None:
        self.recording = recording
        self.entered = False

    def __enter__(self) -> None:
        self.entered = True
        self._token = bypass.set(self)

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        # Tasks that began meanwhile hold a copy of the context, and must not stay exempt.
        self.entered = False
        bypass.reset(self._token)
        if error is not None and self.recording is not None:
            # Only the type: the message of a client's error can quote the URL or a header.
            self.recording.end("cut", type(error).__name__)


bypass: ContextVar[Bypass | None] = ContextVar("wiretest_passage", default=None)
seen_below: ContextVar[list[Request] | None] = ContextVar("wiretest_seen_below", default=None)
"""The requests that were reported from within a client's `send`."""


class Playback:
    """A response from the listener, with headers that fit its decoded body."""

    def __init__(self, route: Owner, request: Request, response: Response) -> None:
        self._route = route
        self._request = request
        self.status, self.body, self.ending = response.status, response.body, response.ending
        self.headers = {name: value for name, value in response.headers.items() if name not in _FRAMING}
        self.is_paced = bool(response.reads)
        if request.method == "HEAD":
            self.body = b""
            self.headers["content-length"] = response.headers.get("content-length", "0")
        elif self.is_paced:
            # Clients hand on a chunk as it comes, but fill their buffer from a body of known length.
            self.headers["transfer-encoding"] = "chunked"
        elif self.ending == "complete":
            self.headers["content-length"] = str(len(self.body))
        elif self.ending == "cut" and "content-length" in response.headers:
            # Framed as it came, since botocore passes over a short body but raises for a missing chunk.
            self.headers["content-length"] = str(len(self.body) + 1)
        else:
            self.headers["transfer-encoding"] = "chunked"
        self.reads = response.reads or ([(0.0, self.body)] if self.body else [])

    def reach_end(self) -> None:
        """Refuse a read past the end of a response that was closed early. A cut is for the adapter to raise."""
        if self.ending == "closed":
            raise self._route.refuse(
                f"the response from {self._request.host}{self._request.path} was closed early when it was recorded, "
                "and the code now reads past that point; record it again with `--wiretest=rerecord`"
            )


def within(pause: float, timeout: object) -> float:
    """Give the part of a pause that a client waits out. If that is less than all of it, the client times out."""
    return min(pause, timeout) if isinstance(timeout, int | float) else pause


def guarding() -> Route | None:
    """Give the session that the running code belongs to, unless its request is on its way out."""
    out = bypass.get()
    return None if out is not None and out.entered else ownership.current()


def intercepting(*, is_streamed: bool = False) -> Route | None:
    """Give the session to which a client's adapter should put a request.

    One that only watches hears from the other recorder if there is one, and leaves alone a body that
    `is_streamed`, since reading it ahead would show.
    """
    route = guarding()
    if route is not None and route.listener.only_watches and (is_streamed or neighbours.is_recorder_active()):
        return None
    return route


def open_socket(url: str, headers: dict[str, str]) -> "tuple[Player | None, Transcript | None]":
    """Put a WebSocket's handshake to the running code's session. At most one of the two is given."""
    if (route := guarding()) is None:
        return None, None
    try:
        opened = route.listener.open_socket(Request("GET", re.sub("^http", "ws", url), headers))
    except Refused as refusal:
        route.count_refusal(refusal)
        raise
    if opened is None:
        return None, None
    from wiretest.sockets.transcripts import Transcript

    return (None, opened) if isinstance(opened, Transcript) else (opened, None)


def ask(route: Route, request: Request) -> Playback | Bypass:
    """Put a request to the session. Give a response to play, which is a 400 if it was refused, or a way out."""
    if request.headers.get("upgrade", "").lower() == "websocket":
        # What follows the handshake is no HTTP, so it is a connection like any other.
        route.check_connection(request.host, port_of(request.url))
        return Bypass()
    if (seen := seen_below.get()) is not None:
        seen.append(request)
    try:
        outcome = route.listener.answer(request)
    except Refused as refusal:
        route.count_refusal(refusal)
        outcome = refusal_response(request, str(refusal))
    route.playing = isinstance(outcome, Response)
    if isinstance(outcome, Response):
        return Playback(route, request, outcome)
    return Bypass(None if outcome is None else ResponseCollector(route, request, outcome))
