"""Captures the `websockets` library, in methods that run at each connection, since callers bind `connect` on import.

A socket that is played gets one end of a socket pair in place of its TCP connection. Any other is only listened to,
so it keeps its own TLS settings, proxy and errors.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from types import FunctionType
from typing import TYPE_CHECKING, Any

from wiretest.capture.framing import join_headers
from wiretest.capture.patching import Patch
from wiretest.capture.relay import open_socket
from wiretest.conversation.http import Request, Response
from wiretest.wires import socket_wire

if TYPE_CHECKING:
    from wiretest.sockets.players import Player
    from wiretest.sockets.transcripts import Transcript

_CONTINUED, _TEXT, _BINARY, _CLOSE = 0, 1, 2, 8


def _open(uri: str, options: dict[str, Any]) -> "tuple[Player | None, Transcript | None]":
    # The URI may not say where the connection goes.
    if any(options.get(name) for name in ("unix", "sock", "host", "address")) and not socket_wire(Request("GET", uri)):
        return None, None
    given = options.get("additional_headers") or {}
    # An iterator is left for the library to use up.
    pairs = getattr(given, "raw_items", getattr(given, "items", lambda: () if iter(given) is given else given))()
    headers = {"user-agent": options.get("user_agent_header") or ""} | join_headers(pairs)
    return open_socket(uri, headers)


def _watch_reads(player: "Player", connection: Any) -> None:
    player.is_reading = lambda: getattr(getattr(connection, "recv_messages", None), "get_in_progress", True)


def _tap(protocol: Any, transcript: "Transcript") -> None:
    """Listen where frames are plain: before compression on their way out, and after it on their way in."""
    from wiretest.wires.frames import DROPPED, NO_CODE, Frame

    def hearing(name: str, hear: Any, is_server: bool) -> None:
        original, pieces = getattr(protocol, name), []

        def handle(frame: Any) -> None:
            if not transcript.is_over and frame.opcode in (_CONTINUED, _TEXT, _BINARY):
                pieces.append((bytes(frame.data), frame.opcode == _BINARY))
                if frame.fin:
                    hear(Frame(b"".join(data for data, _ in pieces), pieces[0][1]))
                    pieces.clear()
            elif frame.opcode == _CLOSE and is_server:
                data = bytes(frame.data)
                transcript.closed(int.from_bytes(data[:2]) or NO_CODE, data[2:].decode(errors="replace"))
            elif frame.opcode == _CLOSE:
                transcript.closed()
            original(frame)

        setattr(protocol, name, handle)

    def process_response(response: Any, original: Any = protocol.process_response) -> None:
        if response.status_code == 101:
            transcript.opened(response.headers.get("sec-websocket-protocol"))
        elif "location" not in response.headers:
            transcript.refused(Response(response.status_code, {}, bytes(response.body or b"")))
        original(response)

    def receive_eof(original: Any = protocol.receive_eof) -> None:
        transcript.closed(DROPPED)
        original()

    hearing("send_frame", transcript.sent, False)
    hearing("recv_frame", transcript.received, True)
    protocol.process_response, protocol.receive_eof = process_response, receive_eof


@contextmanager
def _noting_failure(transcript: "Transcript | None") -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if transcript and not hasattr(error, "response"):
            transcript.refused(type(error).__name__)
        raise


def wrap_asyncio(original: Any, _: Any) -> Any:
    async def open_connection(connect: Any) -> Any:
        options = getattr(connect, "create_connection_kwargs", None) or getattr(connect, "connection_kwargs", {})
        given = getattr(connect, "handshake_args", ())
        headers = dict(zip(("additional_headers", "user_agent_header"), given, strict=False))
        player, transcript = _open(connect.uri, {**vars(connect), **headers, **options})
        if player:
            factory = getattr(connect, "factory", None) or connect.protocol_factory
            uri = sys.modules["websockets.uri"].parse_uri(connect.uri)
            loop = sys.modules["asyncio"].get_running_loop()
            _, connection = await loop.create_connection(lambda: factory(uri), sock=player.connect())
            _watch_reads(player, connection)
            return connection
        with _noting_failure(transcript):
            connection = await original(connect)
        if transcript:
            _tap(connection.protocol, transcript)
        return connection

    return open_connection


def _tapping(make: Any, player: "Player | None", transcript: "Transcript | None") -> Any:
    def make_connection(sock: Any, protocol: Any, **options: Any) -> Any:
        if transcript:
            _tap(protocol, transcript)
        connection = make(sock, protocol, **options)
        if player:
            _watch_reads(player, connection)
        return connection

    return make_connection


def _wrap_sync(original: Any, _: Any) -> Any:
    def open_connection(connect: Any, *args: Any) -> Any:
        player, transcript = _open(connect.uri, {**vars(connect), **connect.open_socket_kwargs})
        if player or transcript:
            connect = copy(connect)
            connect.create_connection = _tapping(connect.create_connection, player, transcript)
        if player:
            connect.sock, connect.ws_uri = player.connect(), replace(connect.ws_uri, secure=False)
        with _noting_failure(transcript):
            return original(connect, *args)

    return open_connection


def _wrap_old_sync(function: Any, module: Any) -> Any:
    """Before 17.1 all is done in one function. Only a change of its code reaches those who have imported it."""
    if hasattr(module, "reconnect") or getattr(function, "__globals__", None) is not vars(module):
        return function
    original = FunctionType(function.__code__, vars(module))
    original.__kwdefaults__ = function.__kwdefaults__

    def connect(uri: str, **options: Any) -> Any:
        player, transcript = _open(uri, options)
        if player or transcript:
            make = options.get("create_connection") or module.ClientConnection
            options["create_connection"] = _tapping(make, player, transcript)
        if player:
            uri = f"ws:{uri.partition(':')[2]}"
            options |= {"sock": player.connect(), "unix": True, "ssl": None}
        with _noting_failure(transcript):
            return original(uri, **options)

    def stub(*args: Any, **options: Any) -> Any:
        return globals()["_wiretest_connect"](*args, **options)

    module._wiretest_connect, function.__wrapped__, function.__code__ = connect, original, stub.__code__
    return function


PATCHES = [
    Patch("websockets.asyncio.client", "connect.open_tcp_connection", wrap_asyncio, optional=True),
    Patch("websockets.asyncio.client", "connect.create_connection", wrap_asyncio, optional=True),
    Patch("websockets.sync.client", "reconnect.open_connection", _wrap_sync, optional=True),
    Patch("websockets.sync.client", "connect", _wrap_old_sync),
]
