"""Sends the proxy's requests on to their upstream, and passes each piece of the response back as it arrives."""

import socket
import threading
from contextlib import closing
from typing import Any
from weakref import WeakSet

import h11
import httpx

from wiretest.capture.framing import join_headers
from wiretest.capture.relay import Bypass, ResponseCollector
from wiretest.conversation.http import Ending, Request
from wiretest.conversation.loopback import is_loopback
from wiretest.proxy.connection import HOP_BY_HOP, Client, hang_up, response_head

_SET_ANEW = HOP_BY_HOP | {"content-length", "expect", "host"}
# How long a model may think is for the child to say.
_TIMEOUT = httpx.Timeout(None, connect=30)
_LIMITS = httpx.Limits(max_connections=None, max_keepalive_connections=64)


class Unreachable(Exception):
    """The upstream began no response."""


class Forwarder:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._pools: dict[tuple[bool, bool], httpx.Client] = {}
        self._sockets: WeakSet[socket.socket] = WeakSet()

    def forward(self, request: Request, client: Client, recording: ResponseCollector | None) -> None:
        headers = {name: value for name, value in request.headers.items() if name not in _SET_ANEW}
        try:
            # Within a bypass, this process's own interception does not see the request a second time.
            with Bypass(recording):
                outgoing = httpx.Request(
                    request.method,
                    request.url,
                    headers=httpx.Headers(headers, encoding="latin-1"),
                    content=request.body,
                    extensions={"timeout": _TIMEOUT.as_dict(), "trace": self._note_socket},
                )
                response = self._pool_for(request).send(outgoing, stream=True, follow_redirects=False)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise Unreachable(f"{request.host} did not answer ({type(error).__name__})") from None
        ending: Ending = "closed"
        try:
            with closing(response):
                ending = _pass_back(response, client, recording)
        finally:
            if recording:
                recording.end(ending)
        # Only now does the client see the end, so its next request finds this response in the session.
        if ending == "complete":
            client.send(h11.EndOfMessage())

    def close(self) -> None:
        with self._lock:
            for sock in self._sockets:
                hang_up(sock)
            for pool in self._pools.values():
                pool.close()

    def _pool_for(self, request: Request) -> httpx.Client:
        # HTTPS_PROXY is for the outside. Loading certificates is slow, and plain loopback needs none.
        outside = not is_loopback(request.host)
        secure = outside or request.url.lower().startswith("https:")
        with self._lock:
            if (outside, secure) not in self._pools:
                trust = httpx.create_ssl_context() if secure else False
                self._pools[outside, secure] = httpx.Client(verify=trust, trust_env=outside, limits=_LIMITS)
            return self._pools[outside, secure]

    def _note_socket(self, event: str, details: dict[str, Any]) -> None:
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            with self._lock:
                self._sockets.add(details["return_value"].get_extra_info("socket"))


def _pass_back(response: httpx.Response, client: Client, recording: ResponseCollector | None) -> Ending:
    if recording:
        recording.begin(response.status_code, join_headers(response.headers.raw))
    # With no length, the client waits for the last chunk.
    dropped = HOP_BY_HOP if response.request.method == "HEAD" else HOP_BY_HOP | {"content-length"}
    dropped |= set(recording.hidden(response.headers) if recording else ())
    headers = [(name, value) for name, value in response.headers.raw if name.decode().lower() not in dropped]
    client.send(response_head(response.status_code, headers))
    try:
        for number, piece in enumerate(response.iter_raw()):
            if number and client.has_left():
                return "closed"
            if recording:
                recording.add(piece)
            client.send(h11.Data(piece))
    except httpx.HTTPError:
        return "cut"
    return "complete"
