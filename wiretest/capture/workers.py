"""Hands the running code's session to the threads that it starts, and to the workers that it gives jobs."""

import threading
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from wiretest.capture import routing
from wiretest.capture.patching import Patch
from wiretest.capture.relay import Passage, passage
from wiretest.capture.routing import Binding, Route, binding
from wiretest.capture.seam import Refused
from wiretest.conversation.errors import WiretestError


def _giver() -> Route | None:
    routes = routing.candidates()
    return routes[0] if len(routes) == 1 else None


def _on_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def _wrap_thread_start(original: Any, _: Any) -> Any:
    def start(thread: threading.Thread) -> Any:
        # A server that was running before the session keeps its handler threads for later tests.
        route = _giver() if binding.get() or _on_main_thread() else None
        if route is not None and thread.ident is None:
            run = thread.run

            def run_bound() -> None:
                vars(thread).pop("run", None)
                binding.set(Binding(route, "thread"))
                run()

            vars(thread)["run"] = run_bound
        return original(thread)

    return start


def _run_job(route: Route | None, out: Passage | None, job: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    bound, passing = binding.set(route and Binding(route, "job")), passage.set(out)
    try:
        return job(*args, **kwargs)
    finally:
        passage.reset(passing)
        binding.reset(bound)


def _as_job(job: Callable[..., Any]) -> Callable[..., Any]:
    # Also for work from outside any session, which must not get the session that started the worker.
    return partial(_run_job, _giver(), passage.get(), job)


def _wrap_submit(original: Any, _: Any) -> Any:
    def submit(executor: Any, job: Any, /, *args: Any, **kwargs: Any) -> Any:
        # An `InterpreterPoolExecutor` pickles its jobs.
        in_process = not type(executor).__name__.startswith("Interpreter")
        return original(executor, _as_job(job) if in_process else job, *args, **kwargs)

    return submit


def _refuse_with_exception(job: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    # A `ThreadPool` worker dies of anything but an `Exception`, and its caller then waits for ever.
    try:
        return job(*args, **kwargs)
    except Refused as refusal:
        raise WiretestError(*refusal.args) from refusal


def _wrap_pool_method(original: Any, _: Any) -> Any:
    def give(pool: Any, func: Any, *args: Any, **kwargs: Any) -> Any:
        return original(pool, partial(_refuse_with_exception, _as_job(func)), *args, **kwargs)

    return give


def _wrap_queue_put(original: Any, _: Any) -> Any:
    def put(queue: Any, item: Any) -> None:
        original(queue, item)
        route = _giver()
        if route is not None or "_wiretest_givers" in vars(queue):
            vars(queue).setdefault("_wiretest_givers", deque()).append(route)

    return put


def _wrap_queue_get(original: Any, _: Any) -> Any:
    def get(queue: Any) -> Any:
        # The givers line up with the newest items: older ones were put outside any session.
        givers, giver = vars(queue).get("_wiretest_givers", ()), None
        while givers and len(givers) >= len(queue.queue):
            giver = givers.popleft()
        if not _on_main_thread():
            _serve(giver)
        return original(queue)

    return get


def _serve(giver: Route | None) -> None:
    """A thread that takes from a queue is a home-made pool worker, unless it is busy for an open session."""
    bound = binding.get()
    if bound and bound.route.is_open and (bound.origin == "opened" or giver is None or not giver.is_open):
        return
    if bound or giver:
        binding.set(giver and Binding(giver, "job"))


PATCHES = [
    Patch("threading", "Thread.start", _wrap_thread_start),
    Patch("concurrent.futures.thread", "ThreadPoolExecutor.submit", _wrap_submit),
    *(
        Patch("multiprocessing.pool", f"ThreadPool.{method}", _wrap_pool_method)
        for method in ("apply_async", "_map_async", "imap", "imap_unordered")
    ),
    Patch("queue", "Queue._put", _wrap_queue_put),
    Patch("queue", "Queue._get", _wrap_queue_get),
]
