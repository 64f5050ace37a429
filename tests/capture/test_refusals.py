"""A refusal fails its own test, and leaves whatever ran that test able to run the next."""

import queue
import socket
import threading
import time
from contextlib import suppress
from multiprocessing.pool import ThreadPool

import pytest

from tests.capture.support import PATIENCE, Ear, fetch
from wiretest.capture import ownership
from wiretest.capture.seam import Refused, Stopped

UNDER_ANYIO = """
    import socket
    from contextlib import suppress
    import anthropic, anyio

    pytestmark = pytest.mark.anyio

    @pytest.fixture(scope="module")
    def anyio_backend():
        return "asyncio"

    @pytest.fixture(scope="module")
    async def client():
        async with anthropic.AsyncAnthropic(api_key="dummy") as client:
            yield client

    async def ask(client):
        messages = [{"role": "user", "content": "Hi"}]
        return (await client.messages.create(model="model", max_tokens=9, messages=messages)).content[0].text

    async def connect(client):
        socket.create_connection(("provider.invalid", 443))

    async def for_ever(client):
        while True:
            with suppress(Exception):
                await ask(client)

    async def for_ever_in_a_group(client):
        async with anyio.create_task_group() as group:
            group.start_soon(for_ever, client)

    @pytest.fixture(params=[ask, connect, for_ever, for_ever_in_a_group])
    def refused(request):
        return request.param

    @pytest.mark.parametrize("is_refused", [True, False])
    async def test_it(wiretest, client, refused, is_refused):
        wiretest.script("Hello.", side=Call("absent"))  # So that any further request is refused.
        assert await ask(client) == "Hello."
        if is_refused:
            await refused(client)
"""


def test_later_tests_share_anyios_runner_with_one_that_was_refused(project):
    project.write(UNDER_ANYIO)
    result = project.run("-p", "no:asyncio", "-rf")
    result.assert_outcomes(failed=4, passed=4)
    assert all("True" in line for line in result.outlines if line.startswith("FAILED"))
    assert "_base_client.py" not in result.stdout.str()


def retry_for_ever(attempt=fetch, pause=0):
    while True:
        with suppress(Exception):
            attempt()
        time.sleep(pause)


@pytest.mark.parametrize("attempt", [fetch, lambda: socket.gethostbyname("provider.invalid")])
def test_endless_retries_are_stopped(attempt):
    with Ear() as ear, pytest.raises(Stopped, match="refused"):
        retry_for_ever(attempt)
    assert len(ear.requests + ear.connections) == ownership.MOST_REFUSALS + 1


def test_retries_with_pauses_are_stopped_sooner(monkeypatch):
    monkeypatch.setattr(ownership, "RETRY_SECONDS", 0.05)
    with Ear() as ear, pytest.raises(Stopped):
        retry_for_ever(pause=0.03)
    assert len(ear.requests) == 3


def test_a_pools_worker_outlives_the_stop():
    with Ear(), ThreadPool(1) as pool:
        with pytest.raises(Refused, match="stopped"):
            pool.apply_async(retry_for_ever).get(PATIENCE)
        assert pool.apply_async(int).get(PATIENCE) == 0


def test_a_home_made_worker_outlives_any_number_of_refused_jobs():
    def work():
        for job in iter(jobs.get, None):
            with suppress(Exception):
                job()

    jobs, count = queue.Queue(), ownership.MOST_REFUSALS + 5
    with Ear() as ear:
        for job in [fetch] * count + [None]:
            jobs.put(job)
        (worker := threading.Thread(target=work)).start()
        worker.join(PATIENCE)
    assert len(ear.requests) == count
