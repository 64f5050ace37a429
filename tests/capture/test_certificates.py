"""A client that was built under a script loads no CA file, and verifies later as if it had."""

import _ssl
import asyncio
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import aiohttp
import certifi
import httpx
import httpx2
import pytest
import truststore
import urllib3
from blockbuster import blockbuster_ctx
from google import genai

from tests.capture.support import live_server
from tests.support.tls import secure
from wiretest import Session


@pytest.fixture
def serve(tmp_path):
    """Gives a new server's URL and its certificate, which has been loaded once before."""

    def start(address="127.0.0.1"):
        cafile = secure(server := live_server(), tmp_path, address)
        deferred(cafile)
        return stack.enter_context(server).url, cafile

    with ExitStack() as stack:
        yield start


def deferred(cafile):
    with Session():
        return ssl.create_default_context(cafile=cafile)


def loaded(context):
    """Asks OpenSSL itself, past the wrappers."""
    return _ssl._SSLContext.cert_store_stats(context)["x509"]


def with_httpx(library):
    def build(cafile):
        client = library.Client()
        return lambda url: client.get(url).text

    return build


def with_async_httpx(cafile):
    client = httpx2.AsyncClient(headers={"connection": "close"})
    return lambda url: asyncio.run(client.get(url)).text


def with_aiohttp(cafile):
    async def get(url):
        async with aiohttp.ClientSession() as client, client.get(url, ssl=context) as response:
            return await response.text()

    context = ssl.create_default_context(cafile=cafile)
    return lambda url: asyncio.run(get(url))


def with_urllib3(cafile):
    pool = urllib3.PoolManager(ssl_context=ssl.create_default_context(cafile=cafile), retries=False)
    return lambda url: pool.request("GET", url).data.decode()


def with_truststore(cafile):
    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(cafile)
    return lambda url: httpx.Client(verify=context).get(url).text


def with_genai(cafile):
    client = genai.Client(api_key="dummy")
    return lambda url: client._api_client._httpx_client.get(url).text


BUILDERS = [with_httpx(httpx), with_httpx(httpx2), with_async_httpx, with_aiohttp, with_urllib3, with_truststore]


@pytest.mark.parametrize("build", [*BUILDERS, with_genai])
@pytest.mark.parametrize("later", ["replay", "record", None])
def test_a_real_connection_is_verified(build, later, serve, tmp_path, monkeypatch):
    (trusted, first), (misnamed, second), (untrusted, _) = serve(), serve("127.0.0.2"), serve()
    (bundle := tmp_path / "bundle.pem").write_bytes(
        "# Főtanúsítvány\n".encode() + first.read_bytes() + second.read_bytes()
    )
    monkeypatch.setenv("SSL_CERT_FILE", str(bundle))
    deferred(bundle)
    with Session():
        get = build(bundle)
    with ExitStack() as stack:
        if later:
            stack.enter_context(Session(tmp_path / "cassette.json" if later == "record" else None, later))
        assert get(trusted) == "live"
        with pytest.raises(Exception, match=r"CERTIFICATE_VERIFY_FAILED.*self.signed"):
            get(untrusted)
        with pytest.raises(Exception, match="mismatch"):
            get(misnamed)


@pytest.mark.parametrize("library", [httpx, httpx2])
def test_a_client_loads_nothing_until_its_certificates_are_asked_for(library, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", certifi.where())
    usual = library.create_ssl_context()
    with Session():
        library.create_ssl_context()
        context = library.create_ssl_context()
    assert loaded(context) == 0 < loaded(usual)
    assert sorted(context.get_ca_certs(binary_form=True)) == sorted(usual.get_ca_certs(binary_form=True))


def test_nothing_is_put_off_outside_a_session_or_for_a_server_or_while_watching(serve):
    _, cafile = serve()
    assert (loaded(deferred(cafile)), loaded(ssl.create_default_context(cafile=cafile))) == (0, 1)
    with Session():
        assert loaded(ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=cafile)) == 1
    with Session(mode="watch"):
        assert loaded(ssl.create_default_context(cafile=cafile)) == 1


def test_changes_to_one_context_reach_no_other(serve):
    (_, cafile), (url, other) = serve(), serve()
    with Session():
        trusting, careless, strict = (ssl.create_default_context(cafile=cafile) for _ in range(3))
        trusting.load_verify_locations(other)
        careless.check_hostname, careless.verify_mode = False, ssl.CERT_NONE
    assert httpx.get(url, verify=trusting).text == httpx.get(url, verify=careless).text == "live"
    with pytest.raises(httpx.ConnectError, match="CERTIFICATE_VERIFY_FAILED"):
        httpx.get(url, verify=strict)


def test_a_context_trusts_what_the_file_held_then(serve):
    (first_url, cafile), (second_url, second) = serve(), serve()
    before = deferred(cafile)
    cafile.write_bytes(second.read_bytes())
    after = deferred(cafile)
    cafile.unlink()
    for context, good, bad in ((before, first_url, second_url), (after, second_url, first_url)):
        assert httpx.get(good, verify=context).text == "live"
        with pytest.raises(httpx.ConnectError, match="CERTIFICATE_VERIFY_FAILED"):
            httpx.get(bad, verify=context)


def test_a_missing_or_bad_file_raises_at_once_each_time(serve, tmp_path):
    _, cafile = serve()
    good = cafile.read_bytes()
    for content in [b"", b"words", good[:99] + good[150:]] * 2:
        cafile.write_bytes(content)
        with pytest.raises(ssl.SSLError):
            deferred(cafile)
    for path, error in ((tmp_path / "missing.pem", FileNotFoundError), (1, TypeError), ("a\0", ValueError)):
        with pytest.raises(error):
            deferred(path)


def test_a_file_with_more_than_certificates_is_loaded_at_once(serve):
    _, cafile = serve()
    cafile.write_bytes(cafile.read_bytes().replace(b" CERTIFICATE", b" TRUSTED CERTIFICATE"))
    assert [loaded(deferred(cafile)) for _ in range(2)] == [1, 1]


def test_threads_that_connect_at_once_all_wait_for_the_certificates(serve):
    url, cafile = serve()
    deferred(certifi.where())
    with Session():
        context = ssl.create_default_context(cafile=certifi.where())
        context.load_verify_locations(cafile)
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: httpx.get(url, verify=context).text, range(4))) == {"live"}


def test_putting_off_trips_no_guard_against_blocking_calls(serve):
    async def build():
        with blockbuster_ctx():
            return ssl.create_default_context(cafile=cafile)

    _, cafile = serve()
    with Session():
        assert loaded(asyncio.run(build())) == 0
