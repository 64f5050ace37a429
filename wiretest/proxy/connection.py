"""Reads and writes one client's HTTP/1.1 connection to the proxy, and screens its requests."""

import re
import selectors
import socket
import time
from collections.abc import Iterable
from contextlib import suppress
from http.client import responses
from typing import NamedTuple
from urllib.parse import unquote

import h11

from wiretest.capture.framing import join_headers
from wiretest.conversation.http import split_url
from wiretest.conversation.loopback import is_loopback
from wiretest.errors import check_body_size

HOP_BY_HOP = frozenset(
    {"connection", "keep-alive", "proxy-authenticate", "proxy-authorization", "proxy-connection", "te", "trailer"}
    | {"transfer-encoding", "upgrade"}
)
_READ_SIZE = 2**18
_LINGER_SECONDS = 2
# A page can post these to any address without asking first, unless it adds a header such as a key.
_FORM_TYPES = ("", "text/plain", "application/x-www-form-urlencoded", "multipart/form-data")
_KEY_HEADERS = ("authorization", "api-key", "x-api-key", "x-goog-api-key", "anthropic-version")
_PATH_TRICK = re.compile(r"[/\\]\.\.?([/\\;]|$)")


class TurnedAway(Exception):
    """Rejects a request that no SDK would send, before the session hears of it."""

    def __init__(self, status: int, reason: str, *, is_other_protocol: bool = False) -> None:
        super().__init__(reason)
        self.status = status
        self.is_other_protocol = is_other_protocol


class Head(NamedTuple):
    method: str
    target: str
    headers: dict[str, str]


class Client:
    def __init__(self, sock: socket.socket) -> None:
        self.socket = sock
        self._http = h11.Connection(h11.SERVER)

    def read_head(self) -> Head | None:
        """Read and screen the next request's line and headers. `None` once the client has left."""
        event = self._next_event()
        if not isinstance(event, h11.Request):
            return None
        if not event.http_version.startswith(b"1."):
            raise TurnedAway(505, "the proxy speaks HTTP/1.1 only; turn HTTP/2 off", is_other_protocol=True)
        head = Head(event.method.decode(), event.target.decode(), join_headers(event.headers))
        _screen(head)
        return head

    def read_body(self, head: Head) -> bytes:
        check_body_size(int(head.headers.get("content-length", 0)))
        if self._http.they_are_waiting_for_100_continue:
            self.send(h11.InformationalResponse(status_code=100, headers=[]))
        pieces, size = [], 0
        while isinstance(event := self._next_event(), h11.Data):
            pieces.append(event.data)
            size += len(event.data)
            check_body_size(size)
        return b"".join(pieces)

    def send(self, *events: h11.Event) -> None:
        self.socket.sendall(b"".join([self._http.send(event) or b"" for event in events]))

    def start_next_request(self) -> bool:
        """Make ready for another request. False if the connection cannot take one, as after a cut."""
        if self._http.our_state is h11.DONE and self._http.their_state is h11.DONE:
            self._http.start_next_cycle()
            return True
        return False

    def has_left(self, wait: float = 0) -> bool:
        try:
            with selectors.DefaultSelector() as selector:
                selector.register(self.socket, selectors.EVENT_READ)
                return bool(selector.select(wait)) and not self.socket.recv(1, socket.MSG_PEEK)
        except (OSError, ValueError):
            return True

    def linger(self) -> None:
        """Drain the request. Closing with it unread resets the connection, and the client loses the answer."""
        deadline = time.monotonic() + _LINGER_SECONDS
        self.socket.shutdown(socket.SHUT_WR)
        self.socket.settimeout(_LINGER_SECONDS)
        while time.monotonic() < deadline and self.socket.recv(_READ_SIZE):
            pass

    def _next_event(self) -> object:
        try:
            while (event := self._http.next_event()) is h11.NEED_DATA:
                self._http.receive_data(self.socket.recv(_READ_SIZE))
        except h11.RemoteProtocolError as error:
            if self._http.trailing_data[0].startswith(b"\x16\x03"):
                raise TurnedAway(400, "the proxy has no TLS; use its http:// address", is_other_protocol=True) from None
            # h11's own message quotes the line, which can hold a key.
            raise TurnedAway(error.error_status_hint, "the request is not valid HTTP/1.1") from None
        return event


def response_head(status: int, headers: Iterable[tuple[bytes, bytes]]) -> h11.Response:
    return h11.Response(status_code=status, headers=list(headers), reason=responses.get(status, ""))


def hang_up(sock: socket.socket) -> None:
    """Shut a socket down. That wakes a thread that is reading from it, which closing it would not."""
    with suppress(OSError):
        sock.shutdown(socket.SHUT_RDWR)


def _screen(head: Head) -> None:
    method, target, headers = head
    if method == "CONNECT" or not target.startswith("/"):
        raise TurnedAway(403, "this is no forward proxy; use its address as a base URL, not as HTTP_PROXY")
    # Not `sec-fetch-mode`, which Node's fetch sends too.
    if "origin" in headers or "sec-fetch-site" in headers:
        raise TurnedAway(403, "requests from a web page are refused")
    # A page that has pointed its own name at loopback still sends that name.
    if not is_loopback(split_url(f"//{headers.get('host', 'localhost')}").host):
        raise TurnedAway(403, "the Host header must name this machine, as 127.0.0.1 does")
    content_type = headers.get("content-type", "").partition(";")[0].strip().lower()
    if method == "POST" and content_type in _FORM_TYPES and headers.keys().isdisjoint(_KEY_HEADERS):
        raise TurnedAway(415, "a web form could have sent this; send `content-type: application/json`, or a key")
    if "#" in target or _PATH_TRICK.search(unquote(target.partition("?")[0])):
        raise TurnedAway(400, "the path must not hold `#`, `.` or `..`")
