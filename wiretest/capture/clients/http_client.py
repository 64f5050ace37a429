"""Captures `http.client`, and so urllib and httplib2. Its playing and recording serve urllib3 as well.

The methods of the real classes are wrapped, so connections that were opened earlier are covered.
"""

import io
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from wiretest.capture.framing import Unchunker, join_headers, write_response
from wiretest.capture.neighbours import is_vcr_stub
from wiretest.capture.ownership import Route
from wiretest.capture.passthrough import is_from_an_sdk
from wiretest.capture.patching import Patch
from wiretest.capture.relay import Bypass, Playback, ResponseCollector, ask, intercepting, within
from wiretest.conversation.http import Request
from wiretest.conversation.loopback import is_loopback

_DRAFT = "_wiretest_draft"
_OUTCOME = "_wiretest_outcome"


def read_body(body: Any) -> bytes:
    """Read a body into bytes, from any of the forms that `http.client` and urllib3 take."""
    if hasattr(body, "read"):
        body = body.read()
    if isinstance(body, str):
        return body.encode()
    try:
        return b"".join([body])
    except TypeError:
        return b"".join(map(read_body, body or ()))


def full_url(scheme: str, host: str, port: int | None, target: str) -> str:
    if not target.startswith("/"):  # A proxy is given the whole URL.
        return target
    host = f"[{host.strip('[]')}]" if ":" in host else host
    is_usual = port in (None, 443 if scheme == "https" else 80)
    return f"{scheme}://{host}{target}" if is_usual else f"{scheme}://{host}:{port}{target}"


class _PlayedBytes(io.RawIOBase):
    def __init__(self, playback: Playback, timeout: object) -> None:
        self._playback = playback
        self._timeout = timeout
        self._reads = write_response(playback)
        self._bytes = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if size := self._bytes.readinto(buffer):
            return size
        if not self._reads:
            self._playback.reach_end()
            return 0
        pause, piece = self._reads.popleft()
        if pause:
            time.sleep(waited := within(pause, self._timeout))
            if waited < pause:
                raise TimeoutError("timed out")
        self._bytes = io.BytesIO(piece)
        return self._bytes.readinto(buffer)


class _PlayedSocket:
    def __init__(self, playback: Playback, connection: Any) -> None:
        self._playback = playback
        self._connection = connection

    def makefile(self, *args: Any) -> io.BufferedReader:
        return io.BufferedReader(_PlayedBytes(self._playback, self._connection.timeout))

    def _ignore(self, *args: Any) -> None:
        pass

    sendall = settimeout = shutdown = close = _ignore


@contextmanager
def playing(connection: Any, playback: Playback) -> Iterator[None]:
    real, connection.sock = connection.sock, _PlayedSocket(playback, connection)
    try:
        yield
    finally:
        connection.sock = real


def record_next_response(connection: Any, out: Bypass) -> None:
    vars(connection)[_OUTCOME] = out


class _RecordedFile:
    """Stands in for a response's `fp`, which urllib3 reads directly when the body is chunked."""

    def __init__(self, response: Any, recording: ResponseCollector) -> None:
        self._file = response.fp
        self._recording = recording
        self._chunks = Unchunker() if response.chunked else None
        self._ends_with_connection = not response.chunked and response.length is None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)

    def read(self, size: int | None = -1) -> bytes:
        data: bytes = self._call("read", size)
        self._note(data, at_end=size is None or size < 0 or len(data) < size)
        return data

    def read1(self, size: int = -1) -> bytes:
        return self._read_some("read1", size)

    def readline(self, size: int = -1) -> bytes:
        return self._read_some("readline", size)

    def readinto(self, buffer: Any) -> int:
        size: int = self._call("readinto", buffer)
        self._note(bytes(buffer[:size]), at_end=size < len(buffer))
        return size

    def close(self) -> None:
        try:
            self._recording.end("closed")
        finally:
            self._file.close()

    def _read_some(self, method: str, size: int) -> bytes:
        data: bytes = self._call(method, size)
        self._note(data, at_end=size != 0 and not data)
        return data

    def _call(self, method: str, argument: Any) -> Any:
        try:
            return getattr(self._file, method)(argument)
        except OSError:
            self._recording.end("cut")
            raise

    def _note(self, data: bytes, at_end: bool) -> None:
        try:
            self._recording.add_checked(self._chunks.feed(data) if self._chunks else data)
        except ValueError:  # Broken framing, for which the client is about to raise its own error.
            at_end = True
        if self._chunks and self._chunks.done:
            self._recording.end("complete")
        elif at_end:
            self._recording.end("complete" if self._ends_with_connection else "cut")


class _Draft:
    """A request that is held back until all of it is there."""

    def __init__(self, route: Route, method: str, url: str) -> None:
        self.route = route
        self.sent: list[bytes] = []
        self._method, self._url = method, url
        self._headers: dict[str, str] = {}
        self._body: list[bytes] = []
        self._chunks: Unchunker | None = None
        self._left = 0

    def add(self, data: bytes) -> bool:
        """Take more of the request's bytes. True once it is whole."""
        self.sent.append(data)
        if len(self.sent) == 1:
            head, _, data = data.partition(b"\r\n\r\n")
            lines = (line.partition(b":") for line in head.split(b"\r\n")[1:])
            self._headers = join_headers((name, value.strip()) for name, _, value in lines)
            if "chunked" in self._headers.get("transfer-encoding", "").lower():
                self._chunks = Unchunker()
            with suppress(ValueError):
                self._left = int(self._headers.get("content-length", 0))
        self._body.append(self._chunks.feed(data) if self._chunks else data)
        self._left -= len(data)
        return self._chunks.done if self._chunks else self._left <= 0

    @property
    def is_opaque(self) -> bool:
        return "json" not in self._headers.get("content-type", "") and not is_from_an_sdk(self._headers)

    def request(self) -> Request:
        return Request(self._method, self._url, self._headers, b"".join(self._body))


def _submit(connection: Any) -> None:
    draft: _Draft = vars(connection).pop(_DRAFT)
    try:
        outcome = vars(connection)[_OUTCOME] = ask(draft.route, draft.request())
    except BaseException:
        connection.close()  # Or it would take no further request.
        raise
    if isinstance(outcome, Bypass):
        with outcome:
            for data in draft.sent:
                connection.send(data)


def _wrap_putrequest(original: Any, _: Any) -> Any:
    def putrequest(connection: Any, method: str, url: str, *args: Any, **kwargs: Any) -> None:
        route = None if is_vcr_stub(type(connection)) else intercepting()
        original(connection, method, url, *args, **kwargs)
        state = vars(connection)
        state.pop(_DRAFT, None)
        if route is not None or isinstance(state.get(_OUTCOME), Playback):
            state.pop(_OUTCOME, None)
        if route is not None:
            scheme = "https" if connection.default_port == 443 else "http"
            host, port = connection._tunnel_host or connection.host, connection._tunnel_port or connection.port
            state[_DRAFT] = _Draft(route, method, full_url(scheme, host, port, url or "/"))

    return putrequest


def _wrap_send(original: Any, _: Any) -> Any:
    def send(connection: Any, data: Any) -> None:
        state = vars(connection)
        if _DRAFT in state:
            # Sent now, not from `getresponse`, because urllib makes a `URLError` only of errors raised here.
            if state[_DRAFT].add(read_body(data)):
                _submit(connection)
            elif state[_DRAFT].is_opaque and state[_DRAFT].route.listener.only_watches:
                # Holding it back would show: the server may answer before the body ends.
                with Bypass():
                    original(connection, b"".join(state.pop(_DRAFT).sent))
        elif not isinstance(state.get(_OUTCOME), Playback):
            original(connection, data)

    return send


def _wrap_getresponse(original: Any, _: Any) -> Any:
    def getresponse(connection: Any) -> Any:
        if _DRAFT in vars(connection):
            _submit(connection)
        outcome = vars(connection).pop(_OUTCOME, None)
        if isinstance(outcome, Playback):
            with playing(connection, outcome):
                return original(connection)
        if outcome is None or outcome.recording is None:
            return original(connection)
        with Bypass(outcome.recording):
            response = original(connection)
        outcome.recording.begin(response.status, join_headers(response.getheaders()))
        for name in outcome.recording.hidden(response.headers):
            del response.headers[name]
        response.fp = _RecordedFile(response, outcome.recording)
        return response

    return getresponse


def _wrap_connect(original: Any, module: Any) -> Any:
    def connect(connection: Any) -> None:
        # Connecting ahead of the request is put off, as `send` connects if the request does go out.
        # A subclass that extends this method needs the socket at once, as does a test that waits for its server.
        is_probe = module.__name__ == "http.client" and is_loopback(connection._tunnel_host or connection.host)
        route = None if is_probe or type(connection).connect is not connect else intercepting()
        if route is None or route.listener.only_watches:
            original(connection)

    return connect


_REQUEST = ["HTTPConnection.request"]
PATCHES = [
    Patch("http.client", "HTTPConnection.putrequest", _wrap_putrequest, used_by=_REQUEST),
    Patch("http.client", "HTTPConnection.send", _wrap_send, used_by=_REQUEST),
    Patch("http.client", "HTTPConnection.getresponse", _wrap_getresponse, used_by=_REQUEST),
    Patch("http.client", "HTTPConnection.connect", _wrap_connect),
    Patch("http.client", "HTTPSConnection.connect", _wrap_connect),
    Patch("httplib2", "HTTPConnectionWithTimeout.connect", _wrap_connect, used_by=["Http.request"]),
    Patch("httplib2", "HTTPSConnectionWithTimeout.connect", _wrap_connect, used_by=["Http.request"]),
]
