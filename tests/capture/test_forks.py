"""Forked workers that inherit an open session."""

import json
import os

import pytest

from tests.support.chat import echo
from tests.support.server import Server
from wiretest.conversation.http import Response

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")

WORKERS = """
    import multiprocessing, socket, threading, time, urllib.request
    from concurrent.futures import ProcessPoolExecutor
    from contextlib import suppress
    import openai, openai.resources.chat  # Or each child would load it anew.

    FORK = multiprocessing.get_context("fork")

    def ask(text):
        with openai.OpenAI(base_url=f"{URL}/v1", api_key="dummy") as client:
            messages = [{"role": "user", "content": text}]
            return client.chat.completions.create(model="model", messages=messages).choices[0].message.content

    def in_pool(job, texts):
        with FORK.Pool(2) as pool:
            return pool.map(job, texts)

    def in_executor(job, texts):
        with ProcessPoolExecutor(2, FORK) as pool:
            return list(pool.map(job, texts))

    def in_orphan(job, texts):
        reader, writer = os.pipe()
        if not (child := os.fork()):
            try:
                if not os.fork():
                    os.write(writer, " ".join(map(job, texts)).encode())
            finally:
                os._exit(0)
        os.close(writer)
        os.waitpid(child, 0)
        with open(reader) as answers:
            return answers.read().split()

    everywhere = pytest.mark.parametrize("spread", [in_pool, in_executor, in_orphan])
"""

# pytest-forked sends a report's attributes as they are, and the newest pytest keeps the test's id in an object.
FORKED_REPORTS = """
    import pytest_forked

    def serialize_report(report, original=pytest_forked.serialize_report):
        return {name: value for name, value in original(report).items() if name != "_id"} | {"nodeid": report.nodeid}

    pytest_forked.serialize_report = serialize_report
"""


def run(project, *arguments, url):
    # pytest's watchdog itself hangs in a forked test.
    seconds = 0 if "--forked" in arguments else 30
    no_hang = ["-o", f"faulthandler_timeout={seconds}", "-o", "faulthandler_exit_on_timeout=1"]
    return project.run("-W", "ignore::DeprecationWarning", *no_hang, *arguments, url=url, apart=True)


def test_their_requests_are_recorded_and_replayed_in_the_parents_session(project):
    project.write(f"""{WORKERS}
    @everywhere
    def test_it(wiretest, spread):
        assert [ask("plan"), *spread(ask, ["a", "b"])] == ["plan", "a", "b"]
        assert len(wiretest.exchanges) == 3
    """)
    with Server(echo) as server:
        run(project, "--wiretest=record", url=server.url).assert_outcomes(passed=3)
        run(project, url=server.url).assert_outcomes(passed=3)
    assert len(server.received) == 9
    assert [len(json.loads(data)["exchanges"]) for data in project.files("cassettes/test_agent").values()] == [3] * 3


def test_what_is_refused_there_fails_the_test_and_hangs_nothing(project):
    project.write(f"""{WORKERS}
    def swallow(text):
        with suppress(BaseException):
            ask(text)
        return text

    def connect(text):
        with suppress(BaseException):
            socket.create_connection(("provider.invalid", 443))
        return text

    def for_ever(text):
        while True:
            with suppress(Exception):
                urllib.request.urlopen(urllib.request.Request(URL, headers={{"anthropic-version": "1"}}))

    @everywhere
    @pytest.mark.parametrize("job", [swallow, connect, for_ever])
    def test_it(wiretest, spread, job):
        spread(job, ["a"])

    def test_error_of_the_sdk(wiretest):
        in_pool(ask, ["a"])

    def test_executor(wiretest):
        in_executor(ask, ["a"])

    def test_initializer(wiretest):
        with FORK.Pool(1, ask, ["a"]) as pool:
            pool.map(str, [1])
    """)
    with Server(echo) as server:
        result = run(project, url=server.url)
    result.assert_outcomes(failed=12)
    result.stdout.fnmatch_lines(["*a connection to provider.invalid:443 was refused*"])
    assert server.received == []


def test_other_children_work_as_before_whatever_locks_were_held(project):
    project.write(f"""{WORKERS}
    from wiretest.capture import interception
    from wiretest.capture.dummy_keys import variables
    from wiretest.capture import ownership
    from wiretest.conversation.http import Request

    def local(text):
        with urllib.request.urlopen(URL) as response:
            return response.read().decode()

    def own_session(text):
        with Session() as session:
            session.script(text)
            return ask("Hi")

    @everywhere
    @pytest.mark.parametrize("job", [str, local, own_session])
    def test_it(wiretest, spread, job):
        locks = [variables._lock, interception._arming, ownership._lock]
        locks.append(getattr(Request.json, "lock", threading.Lock()))
        held, done = threading.Event(), threading.Event()

        def hold():
            with locks[0], locks[1], locks[2], locks[3]:
                held.set()
                done.wait()

        threading.Thread(target=hold).start()
        held.wait()
        try:
            assert spread(job, ["local"]) == ["local"]
        finally:
            done.set()
        assert wiretest.exchanges == []

    def test_sessions_lock(wiretest):
        wiretest.script("Hello.")
        def hold():
            with wiretest._log._lock:
                held.set()
                time.sleep(0.3)

        held = threading.Event()
        threading.Thread(target=hold).start()
        held.wait()
        assert in_pool(ask, ["a"]) == ["Hello."]
    """)
    with Server(lambda request: Response(200, {}, b"local")) as server:
        run(project, url=server.url).assert_outcomes(passed=10)
        project.pytester.makeconftest(FORKED_REPORTS)
        forked = ["--forked", "-W", "ignore::ResourceWarning"]  # It leaves files of its own open.
        run(project, *forked, "-k", "sessions_lock", url=server.url).assert_outcomes(passed=1, deselected=9)


def test_a_worker_that_outlives_its_test_is_told_of_the_proxy(project):
    project.write(f"""{WORKERS}
    pools = []

    def test_starts(wiretest):
        pools.append(FORK.Pool(1))

    def test_later():
        with pools[0] as pool, suppress(Exception):
            pool.map(ask, ["a"])
    """)
    with Server(echo) as server:
        result = run(project, url=server.url)
    result.stdout.fnmatch_lines(["*forked worker*wiretest.serve()*"])
    assert (result.ret, server.received) == (1, [])
