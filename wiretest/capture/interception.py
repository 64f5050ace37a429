"""Sends this process's traffic to a listener."""

import queue

from wiretest.capture import backoff, certificates, forks, guard, workers
from wiretest.capture.clients import aiohttp, grpc, http_client, httpx, requests, tornado, urllib3, websockets
from wiretest.capture.dummy_keys import variables
from wiretest.capture.locks import fork_safe_lock
from wiretest.capture.ownership import Route, open_routes
from wiretest.capture.patching import Patcher
from wiretest.capture.recorders import cassetter, vcrpy
from wiretest.capture.seam import Watcher

PATCHES = [
    *httpx.PATCHES,
    *http_client.PATCHES,
    *urllib3.PATCHES,
    *aiohttp.PATCHES,
    *tornado.PATCHES,
    *websockets.PATCHES,
    *requests.PATCHES,
    *vcrpy.PATCHES,
    *cassetter.PATCHES,
    *guard.PATCHES,
    *grpc.PATCHES,
    *workers.PATCHES,
    *backoff.PATCHES,
    *certificates.PATCHES,
    *variables.PATCHES,
]
_patcher = Patcher(PATCHES)
_arming = fork_safe_lock()
forks.follow_forks()


class Interception:
    """Captures traffic for one session. `start` and `stop` can come from any thread or task, in any order."""

    def __init__(self) -> None:
        self._route: Route | None = None

    def start(self, listener: Watcher) -> None:
        """Send traffic to the listener. It is held only until `stop`, so that its bodies are freed at once."""
        if self._route is None:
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
