"""Living beside imports, mocks and other recorders."""

import asyncio
import subprocess
import sys

import aiohttp
import httpx
import httpx2
import pytest

from tests.capture.support import FORWARD, OUTSIDE, Ear, fetch, live_server, saying
from tests.support.loopback import NOWHERE
from wiretest.conversation.http import Response

FRESH_PROCESS = """
import sys
from wiretest.capture.interception import Interception
from wiretest.conversation.http import Response

class Listener:
    only_watches = False

    def answer(self, request):
        return Response(200, {}, b"played")

    def check_connection(self, host, port):
        raise SystemExit("not captured")

Interception().start(Listener())
assert not {"vcr", "httpx", "httpx2", "urllib3", "aiohttp", "http.client"} & set(sys.modules)
import httpx2, requests
print(httpx2.get(sys.argv[1]).text, requests.get(sys.argv[1]).text, type(httpx2.__loader__).__name__)
assert "vcr" not in sys.modules

import importlib, http.client, urllib.request
for name in [name for name in sys.modules if name.startswith("httpx2")]:
    del sys.modules[name]
import httpx2
importlib.reload(http.client)
print(httpx2.get(sys.argv[1]).text, urllib.request.urlopen(sys.argv[1]).read().decode())
"""


def test_no_client_is_imported_and_one_imported_later_or_again_is_captured():
    result = subprocess.run([sys.executable, "-c", FRESH_PROCESS, NOWHERE], capture_output=True, text=True)
    assert result.stdout.split() == ["played", "played", "SourceFileLoader", "played", "played"], result.stderr


def test_a_patch_that_another_tool_took_off_is_put_back(monkeypatch):
    with Ear():
        monkeypatch.setattr(httpx2.HTTPTransport, "handle_request", httpx2.HTTPTransport.handle_request.__wrapped__)
    with saying("played"):
        assert httpx2.get(OUTSIDE).text == "played"


@pytest.fixture(params=["vcr", "cassetter"])
def recorder(request):
    return pytest.importorskip(request.param)


async def get_with_aiohttp(url):
    async with aiohttp.ClientSession() as session:
        return await (await session.get(url)).text()


@pytest.mark.parametrize(
    "get",
    [
        lambda url: httpx.get(url).text,
        lambda url: httpx2.get(url).text,
        fetch,
        lambda url: asyncio.run(get_with_aiohttp(url)),
    ],
    ids=["httpx", "httpx2", "urllib3", "aiohttp"],
)
def test_a_recorder_works_between_sessions(recorder, get, tmp_path):
    with Ear() as before:
        pass
    with live_server() as server:
        for _ in range(2):
            with recorder.use_cassette(str(tmp_path / "a.yaml")):
                assert get(server.url) == "live"
    with saying("played") as after:
        assert get(OUTSIDE) == "played"
    assert (len(server.received), before.problems, after.problems) == (1, [], [])


def test_respx_works_after_a_session():
    respx = pytest.importorskip("respx")
    with Ear():
        assert httpx.get(OUTSIDE).status_code == 400
    with respx.mock() as router:
        router.get(OUTSIDE).respond(text="mocked")
        assert httpx.get(OUTSIDE).text == "mocked"


@pytest.mark.parametrize(
    ("module", "name"),
    [
        ("httpx_aiohttp", "AiohttpTransport"),
        ("httpx_curl_cffi", "AsyncCurlTransport"),
        ("pyreqwest.compatibility.httpx", "HttpxTransport"),
    ],
)
def test_other_httpx_transports_are_seen_once(module, name):
    async def post(url):
        async with httpx.AsyncClient(transport=transport()) as client:
            return (await client.post(url, content=b"body")).text

    transport, outcomes = getattr(pytest.importorskip(module), name), iter([Response(200, {}, b"played"), FORWARD])
    with live_server() as server, Ear(lambda request: next(outcomes)) as ear:
        assert [asyncio.run(post(server.url)) for _ in range(2)] == ["played", "live"]
    assert [request.body for request in ear.requests] == [b"body", b"body"]
    assert [(response.body, response.ending) for response in ear.finished] == [(b"live", "complete")]


FIXTURES = """
import pytest
from tests.capture.support import fetch, live_server, saying

pytestmark = pytest.mark.anyio

@pytest.fixture(scope="module")
def anyio_backend():
    return "asyncio"

@pytest.fixture(scope="class")
def wide():
    with saying("wide"):
        yield

@pytest.fixture(scope="module")
async def long_lived_runner():
    yield

@pytest.fixture
def narrow():
    with saying("narrow"):
        yield

@pytest.fixture
async def narrow_async():
    with saying("async"):
        yield

@pytest.mark.usefixtures("wide")
class TestWide:
    def test_sync(self):
        assert fetch() == "wide"

    async def test_async(self, long_lived_runner):
        assert fetch() == "wide"

    async def test_nested(self, narrow):
        assert fetch() == "narrow"

    async def test_nested_async(self, narrow_async):
        assert fetch() == "async"

@pytest.fixture(scope="class")
async def wide_async():
    with saying("wide async"):
        yield

class TestWideAsync:
    def test_sync(self, anyio_backend, wide_async):
        assert fetch() == "wide async"

    async def test_nested(self, wide_async, narrow):
        assert fetch() == "narrow"

async def test_next(narrow):
    assert fetch() == "narrow"

async def test_none():
    with live_server() as server:
        assert fetch(server.url) == "live"
"""


def test_sessions_opened_by_fixtures_serve_async_tests(pytester):
    pytester.makepyfile(FIXTURES)
    pytester.runpytest("-p", "no:asyncio", "-p", "no:recording").assert_outcomes(passed=8)
