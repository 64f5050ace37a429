"""Captures httpx and httpx2, at the transports that reach the network.

Mock, ASGI and WSGI transports are not touched, and a session that only watches sees them from the client.
A transport that wraps another, or runs on aiohttp, is seen at the layer below it, where the request is final.
"""

import sys
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module
from typing import Any

from wiretest.capture.ownership import Route
from wiretest.capture.passthrough import is_from_an_sdk
from wiretest.capture.patching import Patch
from wiretest.capture.relay import Bypass, Playback, ResponseCollector, ask, guarding, intercepting, within
from wiretest.capture.watching import collect, unless_seen_below, watching
from wiretest.conversation.http import Request

_CUT = "peer closed connection without sending complete message body"


class _Played:
    def __init__(self, playback: Playback, request: Any, library: Any) -> None:
        self._playback = playback
        self._timeout = request.extensions.get("timeout", {}).get("read")
        self._library = library

    def __iter__(self) -> Iterator[bytes]:
        for read in self._reads():
            if isinstance(read, bytes):
                yield read
            else:
                time.sleep(read)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        for read in self._reads():
            if isinstance(read, bytes):
                yield read
            else:
                await import_module("anyio").sleep(read)

    def _reads(self) -> Iterator[bytes | float]:
        """Give each piece of the body, and the seconds of each pause."""
        for pause, piece in self._playback.reads:
            if pause:
                yield (waited := within(pause, self._timeout))
                if waited < pause:
                    raise self._library.ReadTimeout("timed out")
            yield piece
        self._playback.reach_end()
        if self._playback.ending == "cut":
            raise self._library.RemoteProtocolError(_CUT)


class _Recorded:
    def __init__(self, stream: Any, recording: ResponseCollector) -> None:
        self._stream = stream
        self._recording = recording

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)  # httpx2 keeps the elapsed time on the stream.

    def __iter__(self) -> Iterator[bytes]:
        try:
            for chunk in self._stream:
                self._recording.add_checked(chunk)
                yield chunk
        except Exception:
            self._recording.end("cut")
            raise
        self._recording.end("complete")

    async def __aiter__(self) -> AsyncIterator[bytes]:
        try:
            async for chunk in self._stream:
                self._recording.add_checked(chunk)
                yield chunk
        except Exception:
            self._recording.end("cut")
            raise
        self._recording.end("complete")

    def close(self) -> None:
        try:
            self._recording.end("closed")
        finally:
            self._stream.close()

    async def aclose(self) -> None:
        try:
            self._recording.end("closed")
        finally:
            await self._stream.aclose()


@cache
def _stream_class(behaviour: type, library: Any) -> Any:
    """Derive a stream class from the library's own, since it accepts no other."""
    return type(behaviour.__name__, (behaviour, library.SyncByteStream, library.AsyncByteStream), {})


@cache
def _library_of(request_class: type) -> Any:
    kind = next(kind for kind in request_class.__mro__ if kind.__module__.partition(".")[0] in ("httpx", "httpx2"))
    return sys.modules[kind.__module__.partition(".")[0]]


def _route_for(transport: Any, request: Any) -> Route | None:
    if guarding() is None or getattr(getattr(transport, "_pool", None), "_uds", None):
        return None
    # An SDK's upload is read ahead even so, or an image that is sent by its id could not be followed.
    is_whole = isinstance(request.stream, _library_of(request.__class__).ByteStream)
    return intercepting(is_streamed=not (is_whole or is_from_an_sdk(request.headers)))


def _ask(route: Route, request: Any, body: bytes, library: Any) -> Any:
    """Put the request to the session. Give a response to return, or a `Bypass` to send it in."""
    if not isinstance(request.stream, library.ByteStream):
        request.stream = library.ByteStream(body)
    outcome = ask(route, Request(request.method, str(request.url), dict(request.headers.items()), body))
    if isinstance(outcome, Bypass):
        return outcome
    headers = [(name.encode(), value.encode()) for name, value in outcome.headers.items()]
    stream = _stream_class(_Played, library)(outcome, request, library)
    return library.Response(outcome.status, headers=headers, stream=stream)


def _record(response: Any, recording: ResponseCollector | None, library: Any) -> Any:
    if recording is not None:
        headers = dict(response.headers.items())
        for name in recording.hidden(headers):
            del response.headers[name]
        if response.is_closed:  # The transport has read and decoded it.
            headers.pop("content-encoding", None)
            recording.begin(response.status_code, headers)
            with suppress(library.ResponseNotRead):
                recording.add(response.content)
            recording.end("complete")
        else:
            recording.begin(response.status_code, headers)
            response.stream = _stream_class(_Recorded, library)(response.stream, recording)
    return response


def _wrap_sync(original: Any, _: Any) -> Any:
    def handle_request(transport: Any, request: Any) -> Any:
        if (route := _route_for(transport, request)) is None:
            return original(transport, request)
        library = _library_of(request.__class__)
        outcome = _ask(route, request, b"".join(request.stream), library)
        if not isinstance(outcome, Bypass):
            return outcome
        with outcome:
            return _record(original(transport, request), outcome.recording, library)

    return handle_request


def _wrap_async(original: Any, _: Any) -> Any:
    async def handle_async_request(transport: Any, request: Any) -> Any:
        if (route := _route_for(transport, request)) is None:
            return await original(transport, request)
        library = _library_of(request.__class__)
        outcome = _ask(route, request, b"".join([chunk async for chunk in request.stream]), library)
        if not isinstance(outcome, Bypass):
            return outcome
        with outcome:
            return _record(await original(transport, request), outcome.recording, library)

    return handle_async_request


@contextmanager
def _watched(route: Route, request: Any) -> Iterator[list[Any]]:
    """Report a request that no recorder or adapter saw, with the response that is put into the list."""
    library, answer = _library_of(request.__class__), list[Any]()

    def report() -> None:
        with suppress(library.RequestNotRead):
            sent = Request(request.method, str(request.url), dict(request.headers.items()), request.content)
            collector = collect(route, sent)
            if answer and isinstance(answer[0], library.Response):
                _record(answer[0], collector, library)

    with unless_seen_below(route, request.url.path, report):
        yield answer


def _wrap_send(original: Any, _: Any) -> Any:
    def send(client: Any, request: Any) -> Any:
        if (route := watching()) is None:
            return original(client, request)
        with _watched(route, request) as answer:
            answer.append(original(client, request))
        return answer[0]

    return send


def _wrap_async_send(original: Any, _: Any) -> Any:
    async def send(client: Any, request: Any) -> Any:
        if (route := watching()) is None:
            return await original(client, request)
        with _watched(route, request) as answer:
            answer.append(await original(client, request))
        return answer[0]

    return send


_TRANSPORTS = [
    ("httpx", "HTTPTransport", "AsyncHTTPTransport"),
    ("httpx2", "HTTPTransport", "AsyncHTTPTransport"),
    # These connect from native code, where the guard could not stop them.
    ("httpx_curl_cffi", "CurlTransport", "AsyncCurlTransport"),
    ("pyreqwest.compatibility.httpx", "SyncHttpxTransport", "HttpxTransport"),
]

PATCHES = [
    Patch(module, f"{name}.{method}", wrap, used_by=[send if module in ("httpx", "httpx2") else f"{name}.__init__"])
    for module, sync, asynchronous in _TRANSPORTS
    for name, method, wrap, send in (
        (sync, "handle_request", _wrap_sync, "Client.send"),
        (asynchronous, "handle_async_request", _wrap_async, "AsyncClient.send"),
    )
]
PATCHES += [
    Patch(module, f"{client}._send_single_request", wrap, used_by=[f"{client}.send"])
    for module in ("httpx", "httpx2")
    for client, wrap in (("Client", _wrap_send), ("AsyncClient", _wrap_async_send))
]
