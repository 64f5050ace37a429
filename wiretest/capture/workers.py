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

_GIVERS = "_wiretest_givers"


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
    bound, passing = binding.set(Binding(route, "job") if route else None), passage.set(out)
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


def _wrap_test_runner(original: Any, _: Any) -> Any:
    async def run_tests(*args: Any) -> Any:
        # This one task runs later tests too, and must not be taken for work that a session left behind.
        if bound := binding.get():
            binding.set(Binding(bound.route, "runner"))
        return await original(*args)

    return run_tests


def _wrap_queue_put(original: Any, _: Any) -> Any:
    def put(queue: Any, item: Any) -> None:
        original(queue, item)
        vars(queue).setdefault(_GIVERS, deque()).append((_giver(), next(routing.ticks)))

    return put


def _wrap_queue_get(original: Any, _: Any) -> Any:
    def get(queue: Any) -> Any:
        # The givers line up with the newest items: older ones were put before any session opened.
        givers, given = vars(queue).get(_GIVERS, ()), None
        while givers and len(givers) >= len(queue.queue):
            given = givers.popleft()
        if given is not None and not _on_main_thread():
            _serve(*given)
        return original(queue)

    return get


def _serve(giver: Route | None, given_at: int) -> None:
    """A thread that takes from a queue is a home-made pool worker, and from now on works for the giver."""
    bound = binding.get()
    if bound is None:
        may_change = giver is not None
    elif bound.route.is_open:
        may_change = bound.origin != "opened" and giver is not None and giver.is_open
    else:
        # What was queued before its session closed is that session's unfinished work.
        may_change = given_at > bound.route.closed_at or (giver is not None and giver.is_open)
    if may_change:
        binding.set(Binding(giver, "job") if giver else None)


PATCHES = [
    Patch("threading", "Thread.start", _wrap_thread_start),
    Patch("concurrent.futures.thread", "ThreadPoolExecutor.submit", _wrap_submit),
    *(
        Patch("multiprocessing.pool", f"ThreadPool.{method}", _wrap_pool_method)
        for method in ("apply_async", "_map_async", "imap", "imap_unordered")
    ),
    Patch("anyio._backends._asyncio", "TestRunner._run_tests_and_fixtures", _wrap_test_runner),
    Patch("queue", "Queue._put", _wrap_queue_put),
    Patch("queue", "Queue._get", _wrap_queue_get),
]
