"""Passes Tornado's requests to `vcr_adapter`."""

from typing import Any

from wiretest.capture.patching import Patch
from wiretest.capture.relay import ask_to_connect, watching


def _wrap_fetch(original: Any, _: Any) -> Any:
    def fetch_impl(client: Any, request: Any, callback: Any) -> None:
        if (route := watching()) is None:
            original(client, request, callback)
        elif request.body_producer or request.header_callback or request.streaming_callback:
            # vcrpy cannot stream these, and the guard would not see curl connect.
            ask_to_connect(route, request.url)
            original(client, request, callback)
        else:
            from wiretest.capture.vcr_adapter import fetch

            fetch(route, original, client, request, callback)

    return fetch_impl


PATCHES = [
    Patch("tornado.simple_httpclient", "SimpleAsyncHTTPClient.fetch_impl", _wrap_fetch),
    Patch("tornado.curl_httpclient", "CurlAsyncHTTPClient.fetch_impl", _wrap_fetch),
]
