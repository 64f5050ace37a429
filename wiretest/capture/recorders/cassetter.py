"""Watches cassetter."""

import sys
from inspect import signature
from itertools import count
from typing import Any

from wiretest.capture.clients.websockets import wrap_asyncio
from wiretest.capture.framing import join_headers
from wiretest.capture.patching import Patch
from wiretest.capture.relay import Playback, ask, guarding, open_socket
from wiretest.capture.watching import note_recorder, observe, unnoticed, watching
from wiretest.conversation import jsontext
from wiretest.conversation.http import Request, Response


def _headers(lists: dict[str, list[str]]) -> dict[str, str]:
    return join_headers((name, value) for name, values in lists.items() for value in values)


def _body(stored: Any) -> bytes:
    content = stored.content
    if stored.body_type == "json":
        return jsontext.dump(content)
    return content.encode(errors="replace") if isinstance(content, str) else content or b""


def _wrap_load(original: Any, _: Any) -> Any:
    def load(cassette: Any, *args: Any, **kwargs: Any) -> Any:
        loaded = original(cassette, *args, **kwargs)
        note_recorder(may_record=cassette.can_record)
        return loaded

    return load


def _wrap_match(original: Any, _: Any) -> Any:
    def match(cassette: Any, method: str, uri: str, headers: dict[str, list[str]], body: bytes | None) -> Any:
        if (route := guarding()) is None:
            return original(cassette, method, uri, headers, body)
        sent = Request(method, uri, _headers(headers), body or b"")
        if route.listener.claims(sent) and isinstance(own := ask(route, sent), Playback):
            core, lists = sys.modules["cassetter._core"], {name: [value] for name, value in own.headers.items()}
            return 0, core.HttpResponse(own.status, lists, core.Body("binary", own.body))
        index, response = played = original(cassette, method, uri, headers, body)
        # When it verifies, it sends the request too, and records that.
        if route.listener.only_watches and not getattr(cassette, "verifies", False):
            with unnoticed(route):
                stored = Request(method, uri, body=_body(cassette.interactions[index].request.body))
                answer = Response(response.status, _headers(response.headers), _body(response.body))
                observe(route, sent, answer, (stored, cassette.path))
        return played

    return match


def _wrap_record(original: Any, _: Any) -> Any:
    def record(cassette: Any, *args: Any, **kwargs: Any) -> Any:
        if (route := watching()) is not None:
            with unnoticed(route):
                given = signature(original).bind(cassette, *args, **kwargs).arguments
                sent = Request(
                    given["method"], given["uri"], _headers(given["request_headers"]), given["request_body"] or b""
                )
                observe(
                    route,
                    sent,
                    Response(given["status"], _headers(given["response_headers"]), given["response_body"] or b""),
                )
        return original(cassette, *args, **kwargs)

    return record


def _wrap_replayed_socket(original: Any, _: Any) -> Any:
    """A socket that cassetter replays makes no connection, so its frames are heard here."""

    def init(socket: Any, interaction: Any, cassette: Any = None, *args: Any, **kwargs: Any) -> None:
        original(socket, interaction, cassette, *args, **kwargs)
        if not (route := watching()) or not (
            transcript := open_socket(interaction.uri, _headers(interaction.headers))[1]
        ):
            return
        from wiretest.importers.socket_files import exchanges_of
        from wiretest.wires.frames import Frame

        with unnoticed(route):
            frames = (one for one in interaction.frames if one.frame_type != "close")
            heard = ((one.direction == "send", Frame(_body(one.body), one.frame_type == "binary")) for one in frames)
            stored = (request for request, _ in exchanges_of(transcript.handshake, heard, count(1)))
            if cassette is not None:
                transcript.played_from(stored, cassette.path)
        send, receive, close = socket.send, socket.recv, socket.close

        async def heard_send(message: Any) -> None:
            transcript.sent(Frame.of(message))
            await send(message)

        async def heard_receive(*args: Any, **kwargs: Any) -> Any:
            transcript.received(Frame.of(message := await receive(*args, **kwargs)))
            return message

        async def heard_close(*args: Any, **kwargs: Any) -> None:
            transcript.closed()
            await close(*args, **kwargs)

        transcript.opened(None)
        socket.send, socket.recv, socket.close = heard_send, heard_receive, heard_close

    return init


_MODULE, _USE = "cassetter.cassette", ["Cassette.__init__"]
_SOCKETS = "cassetter.intercept._websockets"
PATCHES = [
    Patch(_MODULE, "Cassette.load", _wrap_load),
    Patch(_MODULE, "Cassette.match", _wrap_match, used_by=_USE),
    Patch(_MODULE, "Cassette.record", _wrap_record, used_by=_USE),
    Patch(_SOCKETS, "VCRWebSocketReplay.__init__", _wrap_replayed_socket),
    # While it is active, the class that SDKs have bound is not found under its own name.
    Patch(_SOCKETS, "_live_connect.open_tcp_connection", wrap_asyncio, optional=True),
]
