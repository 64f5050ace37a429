"""A loopback HTTP server that puts other processes' requests to a listener, under their upstream's URL.

Each connection has a thread, since a forwarded stream holds it for as long as the model writes.
"""

import os
import selectors
import socket
import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING

import h11

from wiretest.capture.ownership import Unfinished
from wiretest.capture.refusals import error_response
from wiretest.capture.relay import Playback, ResponseCollector
from wiretest.capture.seam import Refused, SocketListener
from wiretest.conversation.http import Request, Response
from wiretest.errors import LimitError, WiretestError
from wiretest.proxy.connection import Client, Head, TurnedAway, hang_up, response_head
from wiretest.proxy.upstreams import PREFIX, Upstreams

if TYPE_CHECKING:
    from wiretest.proxy.forwarding import Forwarder

HOST = "127.0.0.1"
LEAVING_SECONDS = 5.0
"""How long a client has to hang up where it did when the stream was recorded."""
_SECONDS_BETWEEN_READS, _READS_KEPT_APART = 0.001, 2000
_UPLOAD_URL = "x-goog-upload-url"
_LAST_CHUNK_SECONDS = 0.25
"""SDKs hang up at a stream's last event, which can be a moment before the upstream ends the response."""
_JOIN_SECONDS = 2.0


class Proxy:
    """Serves from its creation until `close`. Its listener must answer a refusal with a response."""

    def __init__(self, listener: SocketListener, upstreams: Upstreams, port: int = 0) -> None:
        self.listener = listener
        self.recordings: dict[Unfinished, None] = {}
        self.has_served = False
        self.other_protocol = ""
        """Why a client that did not speak plain HTTP/1.1 was turned away, if one was."""
        self._upstreams = upstreams
        self._lock = threading.Lock()
        self._clients: dict[Client, threading.Thread] = {}
        self._forwarded: dict[Client, tuple[ResponseCollector, threading.Event]] = {}
        self._forwarder: Forwarder | None = None
        try:
            self._socket = socket.create_server((HOST, port), backlog=socket.SOMAXCONN)
        except (OSError, OverflowError, TypeError) as error:
            reason = os.strerror(error.errno) if isinstance(error, OSError) and error.errno else "it is no port"
            raise WiretestError(f"the proxy cannot listen on port {port!r}: {reason}; choose another") from None
        self._socket.setblocking(False)
        self.port: int = self._socket.getsockname()[1]
        # Closing a listening socket does not wake `accept` on every system.
        self._alarm, self._bell = socket.socketpair()
        self._acceptor = threading.Thread(target=self._accept, name="wiretest-proxy", daemon=True)
        self._acceptor.start()

    def close(self) -> None:
        """Stop serving, and report each forwarded response that is still open, as far as it got."""
        with self._bell:
            hang_up(self._bell)  # A forked child may hold it open.
        self._acceptor.join()
        self._settle_abandoned()
        for recording in list(self.recordings):
            recording.end("closed")
        clients = dict(self._clients)
        for client in clients:
            hang_up(client.socket)
        if self._forwarder:
            self._forwarder.close()
        deadline = time.monotonic() + _JOIN_SECONDS
        for thread in clients.values():
            thread.join(max(0, deadline - time.monotonic()))

    def refuse(self, problem: str) -> Refused:
        self.listener.report(problem)
        return Refused(problem)

    def _accept(self) -> None:
        with self._socket, self._alarm, selectors.DefaultSelector() as selector:
            selector.register(self._socket, selectors.EVENT_READ)
            selector.register(self._alarm, selectors.EVENT_READ)
            while all(key.fileobj is self._socket for key, _ in selector.select()):
                with suppress(OSError):  # The client has given up already.
                    client = Client(self._socket.accept()[0])
                    thread = threading.Thread(target=self._serve, args=[client], name="wiretest-proxy", daemon=True)
                    self._clients[client] = thread
                    thread.start()

    def _serve(self, client: Client) -> None:
        try:
            with client.socket, suppress(OSError):
                client.socket.setblocking(True)
                client.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                self._converse(client)
        except Exception as error:
            # Only the type: the message can quote a header.
            self.listener.report(f"the proxy could not answer a request ({type(error).__name__})")
        finally:
            del self._clients[client]

    def _converse(self, client: Client) -> None:
        try:
            while head := client.read_head():
                self._answer(client, head)
                if not client.start_next_request():
                    return
        except TurnedAway as refusal:
            if refusal.is_other_protocol:
                self.other_protocol = str(refusal)
            _turn_away(client, refusal.status, str(refusal))
        except LimitError as error:
            self.listener.report(f"a request to the proxy was refused: {error}")
            _turn_away(client, 413, str(error))

    def _answer(self, client: Client, head: Head) -> None:
        url = self._upstreams.locate(head.target, head.headers)
        if url is None:
            names = ", ".join(sorted(self._upstreams))
            raise TurnedAway(404, f"no provider has this path; put {PREFIX}NAME before it, with one of {names}")
        if "websocket" in head.headers.get("upgrade", "").lower():
            from wiretest.proxy.upgrades import carry

            carry(self.listener, client, head, url)
            self.has_served = True
            return
        request = Request(head.method, url, head.headers, client.read_body(head))
        self.has_served = True
        self._settle_abandoned()
        outcome = self.listener.answer(request)
        if isinstance(outcome, Response):
            _play(client, head, Playback(self, request, outcome))
        else:
            self._forward(client, request, None if outcome is None else ResponseCollector(self, request, outcome))

    def _forward(self, client: Client, request: Request, recording: ResponseCollector | None) -> None:
        from wiretest.proxy.forwarding import Forwarder, Unreachable

        with self._lock:
            forwarder = self._forwarder = self._forwarder or Forwarder()
        done = threading.Event()
        if recording:
            self._forwarded[client] = recording, done
        try:
            forwarder.forward(request, client, recording)
        except Unreachable as error:
            _turn_away(client, 502, str(error))
        finally:
            self._forwarded.pop(client, None)
            done.set()

    def _settle_abandoned(self) -> None:
        """Report the streams that clients have left, before the listener reads their next requests."""
        for client, (recording, done) in list(self._forwarded.items()):
            if recording in self.recordings and client.has_left() and not done.wait(_LAST_CHUNK_SECONDS):
                recording.end("closed", "the client left before the response began")


def _turn_away(client: Client, status: int, reason: str) -> None:
    response = error_response(status, f"wiretest: {reason}")
    headers = {**response.headers, "content-length": str(len(response.body)), "connection": "close"}
    with suppress(h11.LocalProtocolError):  # The answer to a HEAD request has no room for the reason.
        client.send(_head_of(status, headers))
        client.send(h11.Data(response.body))
    client.linger()


def _play(client: Client, head: Head, playback: Playback) -> None:
    headers = playback.headers
    if playback.status >= 400:
        # There is no server to wait for. SDKs take 0 ms for no advice, and fall back on their own pause.
        headers |= {"retry-after-ms": "1"} | ({"retry-after": "0"} if "retry-after" in headers else {})
    if upload := headers.get(_UPLOAD_URL):
        # The rest of the upload must come here too.
        base = f"http://{head.headers.get('host')}{head.target.partition('?')[0]}"
        headers[_UPLOAD_URL] = f"{base}?{upload.partition('?')[2]}"
    unsent: list[h11.Event] = [_head_of(playback.status, headers)]
    for number, (pause, piece) in enumerate(playback.reads):
        if playback.is_paced:
            client.send(*unsent)
            unsent.clear()
            # Pieces that are sent at once would be read as one.
            if client.has_left(pause or _SECONDS_BETWEEN_READS * (number < _READS_KEPT_APART)):
                return
        unsent.append(h11.Data(piece))
    client.send(*unsent, *([h11.EndOfMessage()] if playback.ending == "complete" else []))
    # Whether a process reads on cannot be seen from here, only whether it stays.
    if playback.ending == "closed" and not client.has_left(LEAVING_SECONDS):
        with suppress(Refused):
            playback.reach_end()


def _head_of(status: int, headers: dict[str, str]) -> h11.Response:
    return response_head(status, [(name.encode(), " ".join(value.split()).encode()) for name, value in headers.items()])
