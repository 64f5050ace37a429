"""Tornado's clients, through vcrpy's stub. Imported on their first request, as vcrpy is slow to import.

The stub is used by itself: `Cassette.use` would patch every other client too, and route by thread.
"""

from contextvars import copy_context
from typing import Any

from vcr.cassette import Cassette
from vcr.record_mode import RecordMode
from vcr.stubs.tornado_stubs import vcr_fetch_impl

from wiretest.capture.http_client_adapter import join_headers
from wiretest.capture.relay import Passage, Playback, ask
from wiretest.capture.routing import Route
from wiretest.conversation.http import Request

_NO_RESPONSE = 599


class _OneRequest(Cassette):  # type: ignore[misc]
    def __init__(self, route: Route) -> None:
        super().__init__("", record_mode=RecordMode.ALL)
        self._route = route
        self.outcome: Any = None

    def can_play_response_for(self, request: Any) -> bool:
        headers = join_headers(request.headers.items())
        self.outcome = ask(self._route, Request(request.method, request.uri, headers, request.body_bytes or b""))
        return isinstance(self.outcome, Playback)

    def play_response(self, request: Any) -> dict[str, Any]:
        playback: Playback = self.outcome
        playback.reach_end()
        return {
            "status": {"code": playback.status if playback.ending == "complete" else _NO_RESPONSE, "message": None},
            "headers": {name: [value] for name, value in playback.headers.items()},
            "body": {"string": playback.body},
        }

    def append(self, request: Any, response: dict[str, Any]) -> None:
        if (recording := self.outcome.recording) is None:
            return
        if (status := response["status"]["code"]) != _NO_RESPONSE:
            recording.begin(status, join_headers((name, ", ".join(values)) for name, values in response["headers"]))
            recording.add(response["body"]["string"])
        recording.end("complete", "the connection failed")


def fetch(route: Route, original: Any, client: Any, request: Any, callback: Any) -> None:
    def send(*args: Any) -> None:
        # The work goes on in a task after this returns, so the passage is never left, in a context of its own.
        context = copy_context()
        context.run(Passage().__enter__)
        context.run(original, *args)

    cassette = _OneRequest(route)
    vcr_fetch_impl(lambda: cassette, send)(client, request, callback)
