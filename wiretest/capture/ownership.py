"""Decides which session the running code belongs to.

One context variable says so. Opening a session sets it, tasks copy it, and `workers` hands it to
threads. Code that it does not reach, such as a test whose session was opened by an async fixture,
belongs to the innermost open session. Where there is no such one, it is refused.
"""

import sys
import threading
import time
from contextlib import suppress
from contextvars import ContextVar
from itertools import count
from typing import Any, Literal, NamedTuple, Protocol

from wiretest.capture.locks import fork_safe_lock
from wiretest.capture.seam import Refused, Stopped, Watcher
from wiretest.conversation.http import Ending

AMBIGUOUS = (
    "several sessions are open at once, and a thread or task that belongs to none of them tried to use the network; "
    "start it inside the session that should answer it, or run its work through `contextvars.copy_context().run`"
)
MOST_REFUSALS = 100
RETRY_SECONDS = 3.0
"""How long after its first refusal code may go on retrying. Pauses of its own would make the count take too long."""


class Unfinished(Protocol):
    """A forwarded request whose response has not been reported yet."""

    def end(self, ending: Ending) -> None: ...


class Binding(NamedTuple):
    route: "Route"
    origin: Literal["opened", "thread", "job", "runner"]
    """The session was opened in this context, started this thread, gave this worker its present job,
    or merely was open when a task that runs test after test began."""
    refusals: list[float] | None = None
    """A count for this job alone, where nothing would keep `Stopped` from ending a worker that has further jobs."""


binding: ContextVar[Binding | None] = ContextVar("wiretest_binding", default=None)
_lock = fork_safe_lock()
ticks = count(1)
"""Puts events of different threads in order."""
_open: tuple["Route", ...] = ()
"""Oldest first. Replaced, never changed, so that it is read with no lock."""


class Route:
    """Links running code to one session's listener, from its creation until `close`."""

    def __init__(self, listener: Watcher) -> None:
        global _open
        self.listener = listener
        self.recordings: dict[Unfinished, None] = {}
        """Forwarded requests that have not been reported yet, in order."""
        self.names: dict[str, str] = {}
        """The name that each address was looked up by."""
        self.playing = False
        """The latest request was played or refused, so there is no server to wait for."""
        self.refusals: list[float] = []
        """When each one was."""
        self.watched = False
        """It only watched when it closed."""
        self.closed_at = 0
        self.thread = threading.current_thread()
        self.task = current_task()
        self.parent = self._find_parent()
        self.left_behind = False
        """Closed, and gone from the opener's context. Only work that the session started still holds it."""
        self._token = binding.set(Binding(self, "opened"))
        with _lock:
            _open = (*_open, self)

    def _find_parent(self) -> "Route | None":
        bound = binding.get()
        nearest = _nearest_open(bound.route) if bound else None
        for route in reversed(_open):
            # Seen from outside the event loop, a session that a task keeps open is an async fixture's.
            if route is nearest or (self.task is None and route.task and route.thread is self.thread):
                return route
        return None

    def close(self) -> None:
        global _open
        self.watched = self.listener.only_watches
        with _lock:
            self.closed_at = next(ticks)
            _open = tuple(route for route in _open if route is not self)
        if binding.get() == Binding(self, "opened"):
            with suppress(ValueError):  # Closed from another context.
                binding.reset(self._token)
                self.left_behind = True

    def check_connection(self, host: str, port: int) -> None:
        try:
            self.listener.check_connection(host, port)
        except Refused as refusal:
            self.count_refusal(refusal)
            raise

    def refuse(self, problem: str) -> Refused:
        """Fail the test, and give the error to raise."""
        self.listener.report(problem)
        self.count_refusal(refusal := Refused(problem))
        return refusal

    def count_refusal(self, refusal: Refused) -> None:
        """Raise `Stopped` if the code seems to retry for ever."""
        self.playing = True
        bound = binding.get()
        times = self.refusals if bound is None or bound.refusals is None else bound.refusals
        times.append(time.monotonic())
        if len(times) > MOST_REFUSALS or (len(times) > 2 and times[-1] - times[0] > RETRY_SECONDS):
            raise Stopped(f"wiretest stopped code that went on after {len(times)} refusals: {refusal}") from None

    @property
    def is_open(self) -> bool:
        return not self.closed_at

    @property
    def is_fixture(self) -> bool:
        """Whether the task or thread that opened it has ended, and left it open for others."""
        return self.task.done() if self.task else not self.thread.is_alive()


def open_routes() -> tuple[Route, ...]:
    return _open


def current() -> Route | None:
    """The session to ask, which can be a closed one. Raises `Refused` if it could be any of several."""
    routes = candidates()
    if len(routes) > 1 and all(route.listener.only_watches for route in routes):
        return None  # Watching refuses nothing.
    if len(routes) > 1:
        for route in routes[1:]:
            route.listener.report(AMBIGUOUS)
        raise routes[0].refuse(AMBIGUOUS)
    return routes[0] if routes else None


def candidates() -> tuple[Route, ...]:
    """Give the sessions that the running code could belong to."""
    bound = binding.get()
    if bound is None:
        return _unclaimed()
    route = bound.route
    if route.watched and not route.is_open:
        # Threads and tasks of a wider fixture go on to serve later tests, as they would with no session.
        return (nearest,) if (nearest := _nearest_open(route)) else _unclaimed()
    if bound.origin == "job" or (bound.origin == "thread" and not route.is_open):
        return (route,)
    if nearest := _nearest_open(route):
        return (_innermost(nearest, bound) if len(_open) > 1 else nearest,)
    # A task can go on to serve later tests, so an open session comes first.
    outlived = (
        route.left_behind
        and bound.origin == "opened"
        and (threading.current_thread() is not route.thread or current_task() not in (None, route.task))
    )
    return _unclaimed() or ((route,) if outlived else ())


def _innermost(outer: Route, bound: Binding) -> Route:
    """Follows sessions that enclose this code although its context was copied before they opened.

    Those of other tasks and threads only run beside it, and are passed over.
    """
    here = threading.current_thread()
    for route in _open:
        if route.parent is outer and (
            route.is_fixture
            or (route.thread is here and route.task is None)
            or (bound.origin == "thread" and (route.thread, route.task) == (outer.thread, outer.task))
        ):
            outer = route
    return outer


def _unclaimed() -> tuple[Route, ...]:
    routes = _open
    if len(routes) < 2:
        return routes
    enclosing = {_nearest_open(route.parent) for route in routes}
    return tuple(route for route in routes if route not in enclosing and (route is routes[-1] or not route.is_fixture))


def _nearest_open(route: Route | None) -> Route | None:
    while route is not None and not route.is_open:
        route = route.parent
    return route


def current_task() -> Any:
    asyncio = sys.modules.get("asyncio")
    return asyncio.current_task() if asyncio and asyncio._get_running_loop() else None
