"""Captures aiohttp as its innermost client middleware: once for each hop, with the body already serialised."""

import sys
from contextlib import suppress
from functools import partial
from typing import Any

from wiretest.capture.framing import join_headers, write_response
from wiretest.capture.ownership import Route
from wiretest.capture.patching import Patch, describe_missing
from wiretest.capture.relay import Bypass, Playback, ResponseCollector, ask, intercepting, within
from wiretest.capture.seam import Refused
from wiretest.conversation.http import Request


class _Nowhere:
    """The transport and the connector of a played response."""

    force_close = False

    def is_closing(self) -> bool:
        return False

    def _ignore(self, *args: Any, **kwargs: Any) -> None:
        pass

    write = writelines = close = abort = pause_reading = resume_reading = get_extra_info = _release = _ignore


async def _play(aiohttp: Any, request: Any, playback: Playback, timeout: object) -> Any:
    nowhere, reads = _Nowhere(), write_response(playback)
    protocol = aiohttp.client_proto.ResponseHandler(request.loop)
    protocol.connection_made(nowhere)
    protocol.set_response_params(timer=request._timer, skip_payload=request.method == "HEAD")
    connection = aiohttp.connector.Connection(nowhere, request.connection_key, protocol, request.loop)
    response = await request.send(connection)
    protocol.data_received(reads.popleft()[1])
    while reads and not playback.is_paced:
        protocol.data_received(reads.popleft()[1])
    await response.start(connection)
    if (reads or playback.ending != "complete") and not response.content.is_eof():
        # More is fed only when the reader waits for it, or reads would merge and an error would hide what came first.
        class Unfinished(aiohttp.StreamReader):  # type: ignore[misc]
            __slots__ = ()

            async def _wait(self, func_name: str) -> None:
                if not reads:
                    playback.reach_end()
                    raise aiohttp.ClientPayloadError("Response payload is not completed")
                pause, piece = reads[0]
                with self._timer:  # The request's total time-out.
                    await sys.modules["asyncio"].sleep(waited := within(pause, timeout))
                if waited < pause:
                    raise aiohttp.SocketTimeoutError("Timeout on reading data from socket")
                reads.popleft()
                protocol.data_received(piece)

        response.content.__class__ = Unfinished
    return response


def _record(aiohttp: Any, response: Any, recording: ResponseCollector, decompresses: bool) -> None:
    headers, content = join_headers(response.raw_headers), response.content
    if decompresses and headers.get("content-encoding", "").lower() in ("gzip", "deflate", "br", "zstd"):
        del headers["content-encoding"]
        headers.pop("content-length", None)
    recording.begin(response.status, headers)
    if hidden := {name.lower() for name in recording.hidden(response.headers)}:
        _hide_headers(response, hidden)
    for chunk in getattr(content, "_buffer", ()):
        recording.add(chunk)
    if content.is_eof() or content.exception():
        recording.end("complete" if content.is_eof() else "cut")
        return

    # The parser already holds this reader, and its slots leave no room for hooks.
    class Recorded(aiohttp.StreamReader):  # type: ignore[misc]
        __slots__ = ()

        def feed_data(self, data: bytes, *args: Any) -> Any:
            recording.add(data)
            return super().feed_data(data, *args)

        def set_exception(self, error: BaseException, *args: Any) -> None:
            # Closing a response sets the plain class; what the network does sets others.
            recording.end("closed" if type(error) is aiohttp.ClientConnectionError else "cut")
            super().set_exception(error, *args)

    content.__class__ = Recorded
    content.on_eof(partial(recording.end, "complete"))


def _hide_headers(response: Any, hidden: set[str]) -> None:
    """aiohttp has no public way to change a response's headers."""
    shown = response.headers.copy()
    for name in hidden:
        del shown[name]
    response._headers = type(response.headers)(shown)
    response._raw_headers = tuple(pair for pair in response.raw_headers if pair[0].decode().lower() not in hidden)
    response._cache.pop("headers", None)
    response._cache.pop("raw_headers", None)


async def _intercept(
    aiohttp: Any, route: Route, decompresses: bool, timeout: object, request: Any, handler: Any
) -> Any:
    if request.headers.get("upgrade", "").lower() == "websocket":
        from wiretest.capture.clients.aiohttp_sockets import open_websocket

        return await open_websocket(aiohttp, request, handler)
    if route.listener.only_watches and request.body and not isinstance(request.body, aiohttp.BytesPayload):
        return await handler(request)  # Reading a streamed body ahead would show.
    body = await request.body.as_bytes() if isinstance(request.body, aiohttp.Payload) else b""
    headers = join_headers(request.headers.items())
    if request.compress:  # That happens later, as the body is written.
        headers.pop("content-encoding", None)
    outcome = ask(route, Request(request.method, str(request.url), headers, body))
    if not isinstance(outcome, Bypass):
        return await _play(aiohttp, request, outcome, timeout)
    with outcome:
        response = await handler(request)
    if outcome.recording is not None:
        _record(aiohttp, response, outcome.recording, decompresses)
    return response


def _refuse_without_middleware(route: Route, session: Any, method: str, url: Any, **options: Any) -> None:
    """Fail the test for a request that aiohttp before 3.12 would send unseen, unless it is one to leave alone."""
    data = options.get("data") if options.get("json") is None else session._json_serialize(options["json"])
    address = str(url) if "://" in str(url) else f"{getattr(session, '_base_url', '')}{url}"
    headers = join_headers({**session.headers, **dict(options.get("headers") or {})}.items())
    body = data.encode() if isinstance(data, str) else data if isinstance(data, bytes) else b""
    with suppress(Refused):
        if route.listener.answer(Request(method, address, headers, body)) is None or route.listener.only_watches:
            return
    missing = describe_missing("aiohttp", "ClientSession._middlewares")
    raise route.refuse(f"{missing}, so it cannot see that library's traffic; use aiohttp 3.12 or later")


def _wrap_request(original: Any, aiohttp: Any) -> Any:
    async def request(session: Any, *args: Any, **options: Any) -> Any:
        route = None if isinstance(session.connector, aiohttp.UnixConnector) else intercepting()
        if route is not None and not hasattr(session, "_middlewares"):
            _refuse_without_middleware(route, session, *args, **options)
        elif route is not None:
            theirs, decompresses = options.get("middlewares"), options.get("auto_decompress")
            decompresses = session.auto_decompress if decompresses is None else decompresses
            timeout = getattr(options.get("timeout", session.timeout), "sock_read", None)
            ours = partial(_intercept, aiohttp, route, decompresses, timeout)
            options["middlewares"] = (*((session._middlewares or ()) if theirs is None else theirs), ours)
        return await original(session, *args, **options)

    return request


def _wrap_websocket(original: Any, _: Any) -> Any:
    def init(websocket: Any, *args: Any, **options: Any) -> None:
        original(websocket, *args, **options)
        if on_open := getattr(websocket._response, "_wiretest_on_open", None):
            on_open(websocket)

    return init


_METHODS = ("request", "get", "head", "post", "put", "patch", "delete", "options")
PATCHES = [
    Patch("aiohttp", "ClientSession._request", _wrap_request, used_by=[f"ClientSession.{m}" for m in _METHODS]),
    Patch("aiohttp", "ClientWebSocketResponse.__init__", _wrap_websocket),
]
