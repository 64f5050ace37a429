"""Watches vcrpy, however it is entered: through pytest-recording, pytest-vcr or `use_cassette`."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from functools import partial
from typing import Any

from wiretest.capture.clients.http_client import read_body
from wiretest.capture.framing import join_headers
from wiretest.capture.patching import Patch
from wiretest.capture.relay import Bypass, Playback, ask, guarding
from wiretest.capture.watching import note_recorder, observe, reported_path, unnoticed, watching
from wiretest.conversation import jsontext
from wiretest.conversation.http import Request, Response

_asked: ContextVar[Any] = ContextVar("wiretest_vcr_request", default=None)
"""The latest request as it was sent, before the project's filters."""


def _request(theirs: Any) -> Request:
    return Request(theirs.method, str(theirs.uri), join_headers(theirs.headers.items()), _body(theirs.body))


def _body(body: Any) -> bytes:
    # What was given to aiohttp as `json=` stays a value.
    is_value = isinstance(body, dict) or (isinstance(body, list) and not all(isinstance(one, bytes) for one in body))
    return jsontext.dump(body) if is_value else read_body(body) if _is_content(body) else b""


def _is_content(body: Any) -> bool:
    return isinstance(body, str | bytes | bytearray | memoryview | list) or hasattr(body, "__next__")


def _response(theirs: dict[str, Any]) -> Response:
    """Read either layout: vcrpy before 6.0.1 had its own for httpx."""
    status = theirs["status_code"] if "status_code" in theirs else theirs["status"]["code"]
    body = theirs["content"] if "content" in theirs else jsontext.as_object(theirs.get("body")).get("string")
    lists = dict(theirs.get("headers") or ()).items()
    headers = join_headers((name, one) for name, held in lists for one in (held if isinstance(held, list) else [held]))
    return Response(int(status), headers, read_body(body) if _is_content(body) else b"")


def _wrap_enter(original: Any, _: Any) -> Any:
    def enter(context: Any) -> Any:
        cassette = original(context)
        note_recorder(may_record=not cassette.write_protected)
        return cassette

    return enter


def _wrap_load(original: Any, _: Any) -> Any:
    def load(cassette: Any) -> Any:
        with Bypass():  # Loading appends each stored exchange, and none of those is sent.
            return original(cassette)

    return load


def _wrap_can_play(original: Any, _: Any) -> Any:
    def can_play_response_for(cassette: Any, request: Any) -> Any:
        if (route := guarding()) is not None:
            if route.listener.only_watches:
                _asked.set(request)
                reported_path.set(None)
            elif route.listener.claims(_request(request)):
                return True
        return original(cassette, request)

    return can_play_response_for


def _wrap_play(original: Any, _: Any) -> Any:
    def play_response(cassette: Any, request: Any) -> Any:
        if (route := guarding()) is None:
            return original(cassette, request)
        if not route.listener.only_watches:
            own = ask(route, sent) if route.listener.claims(sent := _request(request)) else None
            return _as_recorded(own, sent.url) if isinstance(own, Playback) else original(cassette, request)
        _asked.set(None)
        sent = _request(request)  # First, since a filter can change it in place.
        response = original(cassette, request)
        with unnoticed(route):
            played = (one for one, answer in cassette.data if answer is response)
            stored = next((Request(one.method, str(one.uri), body=_body(one.body)) for one in played), None)
            observe(route, sent, _response(response), (stored, str(cassette._path)) if stored else None)
        return response

    return play_response


def _as_recorded(playback: Playback, url: str) -> dict[str, Any]:
    return {
        "status": {"code": playback.status, "message": ""},
        "headers": {name: [value] for name, value in playback.headers.items() if name != "transfer-encoding"},
        "body": {"string": playback.body},
        "url": url,
    }


def _wrap_append(original: Any, _: Any, *, is_filtered: bool = False) -> Any:
    def append(cassette: Any, request: Any, response: Any) -> Any:
        if (route := watching()) is not None:
            with unnoticed(route):
                sent = _request((is_filtered and _asked.get()) or request)
                if sent.path != reported_path.get():  # Before 8.0, vcrpy sits above httpx's client.
                    observe(route, sent, _response(response))
            _asked.set(None)
        with Bypass():  # One of these calls the other.
            return original(cassette, request, response)

    return append


def _wrap_reset(original: Any, _: Any) -> Any:
    @contextmanager
    def force_reset() -> Iterator[None]:
        """Before vcrpy 10, a request goes out with its patches off, and would be seen a second time."""
        with original(), Bypass() if watching() else nullcontext():
            yield

    return force_reset


_ENTER = ["CassetteContextDecorator.__enter__"]
PATCHES = [
    Patch("vcr.cassette", "CassetteContextDecorator.__enter__", _wrap_enter),
    Patch("vcr.cassette", "Cassette._load", _wrap_load, used_by=_ENTER),
    Patch("vcr.cassette", "Cassette.can_play_response_for", _wrap_can_play, used_by=_ENTER),
    Patch("vcr.cassette", "Cassette.play_response", _wrap_play, used_by=_ENTER),
    Patch("vcr.cassette", "Cassette.append", _wrap_append, used_by=_ENTER),
    Patch("vcr.patch", "force_reset", _wrap_reset, optional=True),
    # Since vcrpy 10, its `http.client` stub records through this.
    Patch("vcr.cassette", "Cassette._append_filtered_request", partial(_wrap_append, is_filtered=True), optional=True),
]
