"""Captures Tornado's two clients, once for each fetch. A redirect that they follow is part of that fetch."""

import sys
from collections.abc import Callable
from copy import copy
from inspect import isawaitable
from io import BytesIO
from math import inf
from typing import Any

from wiretest.capture.framing import join_headers, write_head
from wiretest.capture.ownership import Route
from wiretest.capture.patching import Patch
from wiretest.capture.relay import Playback, ResponseCollector, ask, intercepting
from wiretest.capture.seam import Refused, Stopped
from wiretest.conversation.http import Request

_NO_RESPONSE = 599
_CURL_PARTIAL_FILE = 18
_CURL_TIMED_OUT = 28


class _Fetch:
    """One call of `fetch`. Its `request` is Tornado's view of the caller's request over the client's defaults."""

    def __init__(self, module: Any, client: Any, request: Any, callback: Callable[[Any], None]) -> None:
        self._module = module
        self._is_curl = hasattr(module, "CurlError")
        self._client = client
        self._request = request
        self._callback = callback
        self._head: list[str] = []
        self._buffer = BytesIO()

    async def run(self, route: Route, send: Any) -> None:
        request, changes = self._request, {}
        try:
            body = request.body or b""
            if request.body is None and request.body_producer:
                body = await self._produce_body()
                changes["body_producer"] = lambda write: write(body)
            outcome = ask(route, Request(request.method, request.url, join_headers(request.headers.get_all()), body))
            if isinstance(outcome, Playback):
                self._callback(await self._play(outcome))
            elif outcome.recording is None:
                send(self._client, self._changed(**changes) if changes else request, self._callback)
            else:
                self._record(send, outcome.recording, changes)
        except (Exception, Stopped) as error:  # The caller waits for the callback, and would never see it.
            self._callback(self._response(_NO_RESPONSE, error=error))

    async def _produce_body(self) -> bytes:
        pieces = []

        def write(piece: bytes) -> Any:
            pieces.append(bytes(piece))
            written = self._client.io_loop.asyncio_loop.create_future()
            written.set_result(None)
            return written

        if isawaitable(producing := self._request.body_producer(write)):
            await producing
        return b"".join(pieces)

    async def _play(self, playback: Playback) -> Any:
        request, headers = self._request, sys.modules["tornado.httputil"].HTTPHeaders(playback.headers)
        try:
            for line in write_head(playback) if request.header_callback else ():
                request.header_callback(line)
            left = request.request_timeout or inf
            for pause, piece in playback.reads:
                if pause:
                    await sys.modules["asyncio"].sleep(min(pause, left))
                    if (left := left - pause) < 0:
                        return self._timed_out()
                if isawaitable(taking := self._take(piece)):
                    await taking
        except Refused:
            raise
        except Exception:
            # Raising from a callback is how a caller hangs up. Tornado logs that, and reports a broken connection.
            sys.modules["tornado.log"].app_log.exception("Uncaught exception")
            return self._broken()
        playback.reach_end()
        if playback.ending == "cut":
            return self._broken()
        self._buffer.seek(0)
        return self._response(playback.status, headers=headers, buffer=self._buffer)

    def _record(self, send: Any, recording: ResponseCollector, changes: dict[str, Any]) -> None:
        request = self._request

        def begin(status: int, pairs: Any) -> None:
            headers = join_headers(pairs)
            if self._is_curl and request.decompress_response:  # It decodes the body and leaves the header.
                headers.pop("content-encoding", None)
            recording.begin(status, headers)

        def on_header(line: str) -> None:
            self._head = [line] if line.startswith("HTTP/") else [*self._head, line]
            # curl also passes on interim responses and redirects, and any of them would end a HEAD.
            if not line.strip() and request.method != "HEAD" and (status := int(self._head[0].split()[1])) >= 200:
                fields = (field.partition(":") for field in self._head[1:-1])
                begin(status, ((name, value.strip()) for name, _, value in fields))
            name, is_field, _ = line.partition(":")
            if request.header_callback and not (is_field and len(self._head) > 1 and recording.hidden([name])):
                request.header_callback(line)

        def on_chunk(chunk: bytes) -> Any:
            recording.add(chunk)
            try:
                return self._take(chunk)
            except Exception:
                recording.end("closed")
                raise

        def on_response(response: Any) -> None:
            response.request = request.request
            if response.buffer is None:
                recording.end("cut", type(response.error).__name__)
            else:
                begin(response.code, response.headers.get_all())
                recording.end("complete")
                for name in recording.hidden(response.headers):
                    del response.headers[name]
                response.buffer = self._buffer
                self._buffer.seek(0)
            self._callback(response)

        changed = self._changed(header_callback=on_header, streaming_callback=on_chunk, is_recorded=True, **changes)
        send(self._client, changed, on_response)

    def _take(self, chunk: bytes) -> Any:
        if self._request.streaming_callback:
            return self._request.streaming_callback(chunk)
        self._buffer.write(chunk)
        return None

    def _changed(self, **changes: Any) -> Any:
        """Copy the request with other attributes, which Tornado then hands on to each redirect."""
        inner = copy(self._request.request)
        for name, value in changes.items():
            setattr(inner, name, value)
        return type(self._request)(inner, self._request.defaults)

    def _broken(self) -> Any:
        if self._is_curl:
            error = self._module.CurlError(_CURL_PARTIAL_FILE, "transfer closed with outstanding read data remaining")
        else:
            error = self._module.HTTPStreamClosedError("Connection closed")
        return self._response(_NO_RESPONSE, error=error)

    def _timed_out(self) -> Any:
        if self._is_curl:
            error = self._module.CurlError(_CURL_TIMED_OUT, "Operation timed out")
        else:
            error = self._module.HTTPTimeoutError("Timeout during request")
        return self._response(_NO_RESPONSE, error=error)

    def _response(self, status: int, **fields: Any) -> Any:
        return self._module.HTTPResponse(self._request, status, request_time=0.0, **fields)


def _wrap_fetch(original: Any, module: Any) -> Any:
    def fetch_impl(client: Any, request: Any, callback: Any) -> None:
        if (
            getattr(request, "is_recorded", False)
            or (route := intercepting(is_streamed=bool(request.body_producer))) is None
        ):
            original(client, request, callback)
        else:
            client.io_loop.add_callback(_Fetch(module, client, request, callback).run, route, original)

    return fetch_impl


PATCHES = [
    Patch(f"tornado.{module}", f"{client}.fetch_impl", _wrap_fetch, used_by=[f"{client}.fetch"])
    for module, client in (("simple_httpclient", "SimpleAsyncHTTPClient"), ("curl_httpclient", "CurlAsyncHTTPClient"))
]
