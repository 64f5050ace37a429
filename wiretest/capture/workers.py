"""Hands the running code's session to the threads that it starts, and to the workers that it gives jobs."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from queue import Queue
from typing import Any

from wiretest.capture import forks, ownership
from wiretest.capture.ownership import Binding, Route, binding
from wiretest.capture.patching import Patch
from wiretest.capture.relay import Bypass, bypass
from wiretest.capture.seam import Refused, Stopped

_GIVERS = "_wiretest_givers"


def _giver() -> Route | None:
    routes = ownership.candidates()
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


def _run_job(route: Route | None, out: Bypass | None, job: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    bound, passing = binding.set(Binding(route, "job") if route else None), bypass.set(out)
    try:
        return job(*args, **kwargs)
    finally:
        bypass.reset(passing)
        binding.reset(bound)


def _as_job(job: Callable[..., Any]) -> Callable[..., Any]:
    # Also for work from outside any session, which must not get the session that started the worker.
    return partial(_run_job, _giver(), bypass.get(), job)


def _wrap_submit(original: Any, _: Any) -> Any:
    def submit(executor: Any, job: Any, /, *args: Any, **kwargs: Any) -> Any:
        # An `InterpreterPoolExecutor` pickles its jobs.
        in_process = not type(executor).__name__.startswith("Interpreter")
        return original(executor, _as_job(job) if in_process else job, *args, **kwargs)

    return submit


@contextmanager
def _stop_as_exception() -> Iterator[None]:
    """Turn `Stopped` into `Refused` once it has left the retry loop. Some workers die of all but an `Exception`."""
    try:
        yield
    except Stopped as stop:
        raise Refused(*stop.args) from None
    except BaseExceptionGroup as group:
        if group.subgroup(Stopped) is None or group.subgroup((KeyboardInterrupt, SystemExit)):
            raise
        raise Refused("wiretest stopped a task that went on retrying after a refusal") from group


def _run_stoppable(job: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    with _stop_as_exception():
        return job(*args, **kwargs)


def _has_been_refused() -> bool:
    return any(route.refusals for route in ownership.candidates())


def _run_forked(job: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    try:
        return _run_stoppable(job, *args, **kwargs)
    except Exception as error:
        if not _has_been_refused():
            raise
        # The error that an SDK makes of a refusal cannot be unpickled, and the pool would then wait for ever.
        raise Refused(f"{type(error).__name__}: {error}") from None


def _wrap_pool_method(original: Any, module: Any) -> Any:
    def give(pool: Any, func: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(pool, module.ThreadPool):
            func = partial(_run_stoppable, _as_job(func))
        elif (ownership.candidates() or forks.any_child_lives()) and pool._ctx.get_start_method() == "fork":
            func = partial(_run_forked, func)
        return original(pool, func, *args, **kwargs)

    return give


def _wrap_pool_worker(original: Any, _: Any) -> Any:
    def worker(jobs: Any, results: Any, initializer: Any = None, *args: Any, **kwargs: Any) -> Any:
        def initialize(*arguments: Any) -> None:
            try:
                initializer(*arguments)
            except (Exception, Stopped):
                # A pool replaces such a worker for ever. After a refusal the test has failed, and need only end.
                if not _has_been_refused():
                    raise

        return original(jobs, results, initializer and initialize, *args, **kwargs)

    return worker


def _wrap_test_runner(original: Any, _: Any) -> Any:
    async def call_in_runner(runner: Any, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        async def run() -> Any:
            with _stop_as_exception():
                return await function(*args, **kwargs)

        # The task that this starts runs later tests too, and must not be taken for work that a session left behind.
        if bound := binding.get():
            binding.set(Binding(bound.route, "runner"))
        return await original(runner, run)

    return call_in_runner


def _follow(queue: Any) -> bool:
    """Make one queue remember who gave each item. False if it does so already, or is not first in, first out."""
    kind = type(queue)
    if _GIVERS in vars(queue) or kind._get is not Queue._get:
        return False
    givers: deque[tuple[Route | None, int]] = deque()

    def put(item: Any) -> None:
        kind._put(queue, item)
        givers.append((_giver(), next(ownership.ticks)))

    def get() -> Any:
        # The givers line up with the newest items: older ones were put before the queue was followed.
        given = None
        while givers and len(givers) >= len(queue.queue):
            given = givers.popleft()
        if given is not None and not _on_main_thread():
            _serve(*given)
        return kind._get(queue)

    vars(queue).update({_GIVERS: givers, "_put": put, "_get": get})
    return True


def _wrap_queue_put(original: Any, _: Any) -> Any:
    def put(queue: Any, item: Any) -> None:
        original(queue, item)
        if _follow(queue):
            vars(queue)[_GIVERS].append((_giver(), next(ownership.ticks)))

    return put


def _wrap_queue_get(original: Any, _: Any) -> Any:
    def get(queue: Any, *args: Any, **kwargs: Any) -> Any:
        # A worker that a session started can get its first job after that session has closed.
        if _GIVERS not in vars(queue) and binding.get():
            with queue.mutex:
                _follow(queue)
        return original(queue, *args, **kwargs)

    return get


def _serve(giver: Route | None, given_at: int) -> None:
    """Bind this thread to the session that queued its item, taking it for a worker of a home-made pool."""
    bound = binding.get()
    if bound is None:
        may_change = giver is not None
    elif bound.route.is_open:
        may_change = bound.origin != "opened" and giver is not None and giver.is_open
    else:
        # What was queued before its session closed is that session's unfinished work.
        may_change = given_at > bound.route.closed_at or (giver is not None and giver.is_open)
    if may_change:
        binding.set(Binding(giver, "job", refusals=[]) if giver else None)


PATCHES = [
    Patch("threading", "Thread.start", _wrap_thread_start),
    Patch("concurrent.futures.thread", "ThreadPoolExecutor.submit", _wrap_submit),
    *(
        Patch("multiprocessing.pool", f"Pool.{method}", _wrap_pool_method)
        for method in ("apply_async", "_map_async", "imap", "imap_unordered")
    ),
    Patch("multiprocessing.pool", "worker", _wrap_pool_worker),
    Patch("anyio._backends._asyncio", "TestRunner._call_in_runner_task", _wrap_test_runner),
]
QUEUE_PATCHES = [Patch("queue", "Queue._put", _wrap_queue_put), Patch("queue", "Queue.get", _wrap_queue_get)]
"""On only while a session is open, so that queues which no session has used keep their speed."""
