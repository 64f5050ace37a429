"""The server's end of one WebSocket. No extension is accepted, so frames are as the client's code gave them."""

import logging
import selectors
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus

from websockets.exceptions import WebSocketException
from websockets.frames import Frame as WireFrame
from websockets.frames import Opcode
from websockets.http11 import Request as Handshake
from websockets.protocol import State
from websockets.server import ServerProtocol

from wiretest.conversation.http import Response
from wiretest.errors import MAX_BODY_BYTES
from wiretest.wires.frames import DROPPED, NO_CODE, Frame

SILENT = logging.Logger("wiretest.sockets", logging.CRITICAL + 1)
"""The library logs handshakes, keys and all."""
_READ_SIZE = 2**16
_LONGEST_REASON = 123
_GOODBYE_SECONDS = 1.0


class Link:
    """One thread runs `listen`, and any other may send. Neither holds up the other, or two busy ends would lock."""

    def __init__(self, sock: socket.socket, start: bytes = b"") -> None:
        """`start` is what was read from the socket already."""
        self.has_left = False
        self.farewell = DROPPED, ""
        """The code and the reason with which the client closed."""
        self._socket = sock
        self._unread = start
        self._protocol = ServerProtocol(max_size=MAX_BODY_BYTES, logger=SILENT)
        self._state, self._writing = threading.Lock(), threading.Lock()
        self._handshake: Handshake | None = None
        self._events: list[object] = []
        self._has_listened = threading.Event()
        self._is_waiting = False

    @property
    def is_drained(self) -> bool:
        """Whether all that has arrived was handed on."""
        with suppress(OSError, ValueError), selectors.DefaultSelector() as selector:
            selector.register(self._socket, selectors.EVENT_READ)
            return not selector.select(0) and self._is_waiting
        return True

    def read_handshake(self) -> list[str] | None:
        """Give the subprotocols that the client offers, or `None` if it sent no handshake."""
        while not self._events and self._protocol.handshake_exc is None and self._read():
            pass
        if not (self._events and isinstance(handshake := self._events.pop(0), Handshake)):
            return None
        self._handshake = handshake
        return ",".join(handshake.headers.get_all("sec-websocket-protocol")).replace(",", " ").split()

    def accept(self, protocol: str | None) -> bool:
        assert self._handshake
        response = self._protocol.accept(self._handshake)
        if protocol:
            response.headers["Sec-WebSocket-Protocol"] = protocol
        self._act(lambda: self._protocol.send_response(response))
        return response.status_code == HTTPStatus.SWITCHING_PROTOCOLS

    def reject(self, refusal: Response) -> None:
        status = refusal.status if refusal.status in set(HTTPStatus) else HTTPStatus.BAD_GATEWAY
        response = self._protocol.reject(HTTPStatus(status), refusal.body.decode(errors="replace"))
        self._act(lambda: self._protocol.send_response(response))

    def listen(self, hear: Callable[[Frame], None]) -> None:
        """Hand on each message until the client leaves. Its close frame is answered only by `close`."""
        pieces: list[WireFrame] = []
        try:
            while True:
                events, self._events = self._events, []
                for event in events:
                    if isinstance(event, WireFrame) and event.opcode in (Opcode.TEXT, Opcode.BINARY, Opcode.CONT):
                        pieces.append(event)
                        if event.fin:
                            hear(Frame(b"".join(one.data for one in pieces), pieces[0].opcode is Opcode.BINARY))
                            pieces = []
                if close := self._protocol.close_rcvd:
                    self.farewell = close.code, close.reason
                    return
                if self._protocol.parser_exc:
                    return
                if not self._writing.locked():
                    self._act(lambda: None)  # Pongs.
                if not self._read():
                    return
        finally:
            self.has_left = True
            self._has_listened.set()

    def send(self, frame: Frame) -> None:
        if not self.has_left:
            self._act(lambda: (self._protocol.send_binary if frame.is_binary else self._protocol.send_text)(frame.data))

    def close(self, code: int = 1000, reason: str = "") -> None:
        """Close, or answer the client's close. With the code of a dropped connection, just drop it."""
        said = " ".join(reason.split()).encode(errors="replace")[:_LONGEST_REASON].decode(errors="ignore")
        if self._protocol.close_rcvd or self._protocol.parser_exc:
            self._act(lambda: None)
        elif code != DROPPED and self._protocol.state is State.OPEN:
            self._act(lambda: self._protocol.send_close(*(() if code == NO_CODE else (code, said))))
            self._has_listened.wait(_GOODBYE_SECONDS)
        self.hang_up(socket.SHUT_WR)

    def hang_up(self, how: int = socket.SHUT_RDWR) -> None:
        with suppress(OSError):
            self._socket.shutdown(how)

    def _read(self) -> bool:
        try:
            if not self._unread:
                # Wait without taking anything, so that bytes are never out of the socket while this looks idle.
                self._is_waiting = True
                self._socket.recv(1, socket.MSG_PEEK)
                self._is_waiting = False
            data, self._unread = self._unread or self._socket.recv(_READ_SIZE), b""
        except OSError:
            return False
        if data:
            with self._state:
                self._protocol.receive_data(data)
                self._events += self._protocol.events_received()
        return bool(data)

    def _act(self, act: Callable[[], None]) -> None:
        with self._writing, suppress(OSError, WebSocketException):
            with self._state:
                act()
                data = b"".join(self._protocol.data_to_send())
            if data:
                self._socket.sendall(data)
