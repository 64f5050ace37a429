"""Sends this process's traffic to a listener."""

import queue

from wiretest.capture import (
    aiohttp_adapter,
    backoff,
    credentials,
    forks,
    grpc_guard,
    guard,
    http_client_adapter,
    httpx_adapter,
    rivals,
    tornado_adapter,
    urllib3_adapter,
    workers,
)
from wiretest.capture.locks import fork_safe_lock
from wiretest.capture.patching import Patcher
from wiretest.capture.routing import Route, open_routes
from wiretest.capture.seam import Listener

PATCHES = [
    *httpx_adapter.PATCHES,
    *http_client_adapter.PATCHES,
    *urllib3_adapter.PATCHES,
    *aiohttp_adapter.PATCHES,
    *tornado_adapter.PATCHES,
    *rivals.PATCHES,
    *guard.PATCHES,
    *grpc_guard.PATCHES,
    *workers.PATCHES,
    *backoff.PATCHES,
    *credentials.PATCHES,
]
_patcher = Patcher(PATCHES)
_arming = fork_safe_lock()
forks.follow_forks()


class Interception:
    """Captures traffic for one session. `start` and `stop` can come from any thread or task, in any order."""

    def __init__(self) -> None:
        self._route: Route | None = None

    def start(self, listener: Listener) -> None:
        """Send traffic to the listener. It is held only until `stop`, so that its bodies are freed at once."""
        if self._route is None:
            rivals.refuse_active_recorder()
            with _arming:
                _patcher.arm()
                for patch in workers.QUEUE_PATCHES:
                    patch.apply_or_complain(queue)
                self._route = Route(listener)

    def stop(self) -> None:
        """Stop capturing, and report each forwarded response that is still open, as far as it got."""
        route, self._route = self._route, None
        if route is not None:
            with _arming:
                route.close()
                for patch in () if open_routes() else workers.QUEUE_PATCHES:
                    patch.remove(queue)
            for recording in list(route.recordings):
                recording.end("closed")
