"""Watches requests where a mock such as `responses` takes the place of urllib3."""

from typing import Any

from wiretest.capture.framing import join_headers
from wiretest.capture.patching import Patch
from wiretest.capture.watching import collect, unless_seen_below, watching
from wiretest.conversation.http import Request, split_url


def _wrap_send(original: Any, _: Any) -> Any:
    def send(session: Any, request: Any, **options: Any) -> Any:
        if (route := watching()) is None or not isinstance(body := getattr(request, "body", None), str | bytes):
            return original(session, request, **options)
        response: Any = None

        def report() -> None:
            data = body.encode(errors="replace") if isinstance(body, str) else body
            collector = collect(
                route, Request(request.method, request.url, join_headers(request.headers.items()), data)
            )
            if collector and response is not None:
                # Reading a stream would take it from the test.
                content = b"" if options.get("stream") else response.content
                collector.begin(response.status_code, {"content-type": response.headers.get("content-type", "")})
                collector.add(content or b"")
                collector.end("complete")

        with unless_seen_below(route, split_url(request.url).path, report):
            response = original(session, request, **options)
        return response

    return send


PATCHES = [Patch("requests.sessions", "Session.send", _wrap_send)]
