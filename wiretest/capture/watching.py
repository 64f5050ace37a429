"""Reports exchanges that someone else answered: another recorder, or a mock in place of the transport."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from traceback import format_exc

from wiretest.capture import ownership
from wiretest.capture.ownership import Route
from wiretest.capture.relay import ResponseCollector, guarding, seen_below
from wiretest.conversation.http import Request, Response
from wiretest.wires import recognise

reported_path: ContextVar[str | None] = ContextVar("wiretest_reported_path", default=None)
"""Of the last request that a client reported by itself, which a recorder above that client must not report again."""


def watching() -> Route | None:
    """Give the running code's session if it only watches."""
    route = guarding()
    return route if route is not None and route.listener.only_watches else None


def note_recorder(*, may_record: bool) -> None:
    for route in ownership.candidates():
        route.listener.note_recorder(may_record=may_record)


def collect(route: Route, request: Request, stored: tuple[Request, str] | None = None) -> ResponseCollector | None:
    """Show the session a request, and give what takes its response. `stored` is its recording, with the file."""
    if (seen := seen_below.get()) is not None:
        seen.append(request)
    forward = route.listener.answer(request)
    if forward is None or isinstance(forward, Response):
        return None
    if stored:
        forward.played(*stored)
    return ResponseCollector(route, request, forward)


def observe(route: Route, request: Request, response: Response, stored: tuple[Request, str] | None = None) -> None:
    if collector := collect(route, request, stored):
        collector.begin(response.status, response.headers)
        collector.add(response.body)
        collector.end("complete")


@contextmanager
def unnoticed(route: Route) -> Iterator[None]:
    """Fail the test for a fault of wiretest's, which must not reach the client as if it were the recorder's."""
    try:
        yield
    except Exception:
        route.listener.report(f"a fault in wiretest kept it from reading a request; please report it\n{format_exc()}")


@contextmanager
def unless_seen_below(route: Route, path: str, report: Callable[[], None]) -> Iterator[None]:
    """Run a client's send, then `report` it unless a recorder or an adapter has, where the request is final."""
    seen: list[Request] = []
    token = seen_below.set(seen)
    try:
        yield
    finally:
        seen_below.reset(token)
        if (outer := seen_below.get()) is not None:
            outer += seen
        if not any(request.path == path or recognise(request) for request in seen):
            reported_path.set(path)
            with unnoticed(route):
                report()
