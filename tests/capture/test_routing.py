"""Which session hears a request."""

import asyncio
import queue
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextvars import Context, copy_context
from multiprocessing.pool import ThreadPool

import anyio
import anyio.to_thread
import pytest

from tests.capture.support import OUTSIDE, PATIENCE, Ear, fetch, live_server, saying
from wiretest.capture.seam import Refused
from wiretest.conversation.http import Response


class Later:
    """A thread that starts now and does its one job when asked."""

    def __init__(self, job=fetch):
        self._asked, self._job = threading.Event(), job
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def _run(self):
        self._asked.wait(PATIENCE)
        try:
            self._outcome = self._job()
        except Refused:
            self._outcome = "refused"

    def __call__(self):
        self._asked.set()
        self._thread.join(PATIENCE)
        return self._outcome


class QueuePool:
    """A pool as people write it themselves."""

    def __init__(self):
        self._jobs = queue.Queue()
        threading.Thread(target=self._work, daemon=True).start()

    def _work(self):
        for job, results in iter(self._jobs.get, None):
            results.put(job())

    def run(self, job):
        results = queue.SimpleQueue()
        self._jobs.put((job, results))
        return results.get(timeout=PATIENCE)

    def close(self):
        self._jobs.put(None)


class Executor(ThreadPoolExecutor):
    def __init__(self):
        super().__init__(1)

    def run(self, job):
        return self.submit(job).result(PATIENCE)

    close = ThreadPoolExecutor.shutdown


class MultiprocessingPool(ThreadPool):
    def __init__(self):
        super().__init__(1)

    def run(self, job):
        return self.map_async(lambda _: job(), [0]).get(PATIENCE)[0]


class LoopThread:
    """An event loop in the background, as sync wrappers of async libraries keep."""

    def __init__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def run(self, job):
        async def call():
            return job()

        return asyncio.run_coroutine_threadsafe(call(), self._loop).result(PATIENCE)

    def close(self):
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()


pools = pytest.mark.parametrize("make_pool", [Executor, MultiprocessingPool, QueuePool, LoopThread])


def test_many_threads_and_tasks_each_get_their_own_response():
    urls = [f"{OUTSIDE}/{number}" for number in range(32)]
    together = threading.Barrier(32, timeout=PATIENCE)

    def echo(request):
        together.wait()
        return Response(200, {}, request.url.encode())

    async def in_tasks():
        return await asyncio.gather(*(anyio.to_thread.run_sync(fetch, url) for url in urls))

    with Ear(echo), ThreadPoolExecutor(32) as pool:
        assert list(pool.map(fetch, urls)) == asyncio.run(in_tasks()) == urls


def test_overlapping_tasks_stay_apart_from_each_other_and_from_the_outer_session():
    async def with_session(name, together):
        with saying(name):
            await together.wait()
            heard = {fetch(), await asyncio.to_thread(fetch), await anyio.to_thread.run_sync(fetch), Later()()}
            await together.wait()
        return heard

    async def without_session(together):
        await together.wait()
        heard = {fetch(), Later()()}
        await together.wait()
        return heard

    async def main():
        together = asyncio.Barrier(3)
        return await asyncio.gather(with_session("a", together), with_session("b", together), without_session(together))

    with saying("outer"):
        assert asyncio.run(main()) == [{"a"}, {"b"}, {"outer"}]


@pools
def test_a_shared_pool_serves_whoever_gave_it_the_work(make_pool):
    pool, together = make_pool(), threading.Barrier(2, timeout=PATIENCE)

    def with_session(name):
        with saying(name):
            together.wait()
            heard = pool.run(fetch)
            together.wait()
        return heard

    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(with_session, "ab")) == ["a", "b"]
    pool.close()


@pools
def test_a_pool_started_in_a_session_goes_on_to_serve_others(make_pool):
    with saying("first") as first:
        pool = make_pool()
        assert pool.run(fetch) == "first"
    with saying("second"):
        assert pool.run(fetch) == "second"
    with live_server() as server:
        assert pool.run(lambda: fetch(server.url)) == "live"
    assert len(first.requests) == 1
    pool.close()


def test_a_worker_that_a_session_started_and_gave_no_job_serves_others():
    with Ear():
        pool = QueuePool()
        while not pool._jobs.not_empty._waiters:
            time.sleep(0.001)
    with live_server() as server:
        assert pool.run(lambda: fetch(server.url)) == "live"
    pool.close()


def test_a_queue_that_no_session_used_runs_none_of_our_code():
    with Ear(), Ear():
        pass
    jobs, files = queue.Queue(), set()
    sys.setprofile(lambda frame, event, argument: files.add(frame.f_code.co_filename))
    jobs.put(1)
    jobs.get()
    sys.setprofile(None)
    assert files == {__file__, queue.__file__, threading.__file__}


def test_nested_sessions_go_to_the_innermost():
    before = Later()
    with saying("outer"):
        between, context = Later(), copy_context()
        with saying("inner"):
            assert {fetch(), before(), between(), Later()(), context.run(fetch)} == {"inner"}
        assert fetch() == "outer"


def test_stops_need_no_order():
    first, second = saying("first").__enter__(), saying("second").__enter__()
    first.interception.stop()
    assert fetch() == "second"
    second.interception.stop()
    with live_server() as server:
        assert fetch(server.url) == Later(lambda: fetch(server.url))() == "live"


def test_a_session_opened_by_an_async_fixture_serves_other_contexts():
    async def call(function):
        function()

    with saying("module"):
        session = saying("fixture")
        asyncio.run(call(session.start))
        assert fetch() == Context().run(fetch) == "fixture"
        asyncio.run(call(session.interception.stop))
        assert fetch() == "module"


def test_a_stop_from_another_thread_frees_the_opener():
    session = saying("session").__enter__()
    Later(session.interception.stop)()
    with live_server() as server:
        assert fetch(server.url) == "live"


def test_a_thread_that_could_belong_to_either_session_is_refused():
    stranger, first, second = Later(), saying("first"), saying("second")
    Context().run(first.start)
    Context().run(second.start)
    try:
        assert stranger() == "refused"
    finally:
        first.interception.stop()
        second.interception.stop()
    assert "several sessions" in first.problems[0]
    assert first.problems == second.problems


def test_a_thread_that_outlives_its_session_stays_with_it():
    with live_server() as server:
        with Ear() as closed:
            alone, beside_another = Later(lambda: fetch(server.url)), Later(lambda: Later()())
        assert alone() == "refused"
        with saying("next"):
            assert beside_another() == "refused"
    assert (len(closed.requests), server.received) == (2, [])


def test_a_job_that_outlives_its_session_stays_with_it():
    stopped = threading.Event()
    with live_server() as server, ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()
        with Ear():
            job = pool.submit(lambda: stopped.wait(PATIENCE) and fetch(server.url))
        stopped.set()
        assert isinstance(job.exception(PATIENCE), Refused)


def test_a_thread_that_drains_an_older_queue_stays_with_its_session():
    urls = queue.Queue()
    with live_server() as server:
        urls.put(server.url)
        with Ear():
            drain = Later(lambda: fetch(urls.get()))
        assert drain() == "refused"


def test_a_task_that_outlives_its_session_stays_with_it():
    async def late(url):
        return fetch(url)

    async def main(url):
        with Ear():
            task = asyncio.create_task(late(url))
        with pytest.raises(Refused):
            await task
        return fetch(url)

    with live_server() as server:
        assert asyncio.run(main(server.url)) == "live"


def test_a_refusal_does_not_hang_a_multiprocessing_pool():
    with Ear(), MultiprocessingPool() as pool, pytest.raises(Refused, match="refused"):
        pool.run(fetch)
