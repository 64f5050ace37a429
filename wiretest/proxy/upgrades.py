"""Carries a WebSocket through the proxy: it is played, or passed on to its upstream frame by frame."""

import threading
from contextlib import suppress
from inspect import signature
from typing import Any

from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException
from websockets.sync.client import ClientConnection, connect

from wiretest.capture.refusals import error_response
from wiretest.capture.relay import Bypass
from wiretest.capture.seam import Refused, SocketListener
from wiretest.conversation.http import Request, Response
from wiretest.conversation.loopback import is_loopback
from wiretest.errors import MAX_BODY_BYTES
from wiretest.proxy.connection import HOP_BY_HOP, Client, Head, TurnedAway, hang_up
from wiretest.sockets.link import SILENT, Link
from wiretest.sockets.players import Player
from wiretest.sockets.transcripts import Transcript
from wiretest.wires.frames import DROPPED, NO_CODE, Frame

_SET_ANEW = HOP_BY_HOP | {"host", "content-length"}


def carry(listener: SocketListener, client: Client, head: Head, url: str) -> None:
    handshake = Request("GET", "ws" + url.removeprefix("http"), head.headers)
    lines = [f"{head.method} / HTTP/1.1", *(f"{name}: {value}" for name, value in head.headers.items()), "", ""]
    link = Link(client.socket, "\r\n".join(lines).encode("latin-1"))
    try:
        opened = listener.open_socket(handshake)
    except Refused as refusal:
        raise TurnedAway(400, str(refusal)) from None
    if isinstance(opened, Player):
        opened.serve(link)
    elif (offered := link.read_handshake()) is None:
        raise TurnedAway(400, "the WebSocket handshake is not valid")
    elif upstream := _dial(handshake, offered, link, opened):
        with upstream:
            if opened:
                opened.opened(upstream.subprotocol)
            if link.accept(upstream.subprotocol):
                _relay(link, upstream, opened)


def _dial(handshake: Request, offered: list[str], link: Link, transcript: Transcript | None) -> ClientConnection | None:
    headers = {name: value for name, value in handshake.headers.items() if name not in _SET_ANEW}
    # The client keeps the connection alive itself, and HTTPS_PROXY is for the outside. Older releases have neither.
    wanted = {"ping_interval": None, "proxy": None if is_loopback(handshake.host) else True}
    options: dict[str, Any] = {name: value for name, value in wanted.items() if name in signature(connect).parameters}
    failure: Response | str
    try:
        with Bypass():
            return connect(
                handshake.url,
                additional_headers={key: one for key, one in headers.items() if not key.startswith("sec-websocket-")},
                user_agent_header=None,
                subprotocols=offered or None,  # type: ignore[arg-type]
                open_timeout=30,
                close_timeout=1,
                max_size=MAX_BODY_BYTES,
                logger=SILENT,
                **options,
            ).__enter__()
    except InvalidStatus as error:
        failure = refusal = Response(error.response.status_code, {}, bytes(error.response.body or b""))
    except (OSError, ValueError, WebSocketException) as error:
        # Only the type: the message can quote the URL.
        failure = type(error).__name__
        refusal = error_response(502, f"wiretest: {handshake.host} did not answer ({failure})")
    if transcript:
        transcript.refused(failure)
    link.reject(refusal)
    return None


def _relay(link: Link, upstream: ClientConnection, transcript: Transcript | None) -> None:
    def pass_on(frame: Frame) -> None:
        if transcript:
            transcript.sent(frame)
        with suppress(ConnectionClosed):
            upstream.send(frame.data if frame.is_binary else frame.data.decode(errors="replace"))

    def pass_back() -> None:
        try:
            while True:
                frame = Frame.of(upstream.recv())
                if transcript:
                    transcript.received(frame)
                link.send(frame)
        except ConnectionClosed as closed:
            code, reason = (closed.rcvd.code, closed.rcvd.reason) if closed.rcvd else (DROPPED, "")
        if transcript:
            transcript.closed(int(code), reason)
        link.close(code, reason)

    back = threading.Thread(target=pass_back, name="wiretest-proxy", daemon=True)
    back.start()
    link.listen(pass_on)
    if transcript:
        transcript.closed()
    code, reason = link.farewell
    if code == DROPPED:
        hang_up(upstream.socket)
    else:
        upstream.close(1000 if code == NO_CODE else code, reason)
    back.join()
