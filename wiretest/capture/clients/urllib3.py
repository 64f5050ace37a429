"""Captures urllib3, and so requests and boto3: once for each attempt, below retries and redirects."""

from typing import Any

from wiretest.capture.clients.http_client import full_url, playing, read_body, record_next_response
from wiretest.capture.framing import join_headers
from wiretest.capture.neighbours import is_vcr_stub
from wiretest.capture.patching import Patch
from wiretest.capture.relay import Bypass, ask, intercepting
from wiretest.conversation.http import Request

_TUNNEL_DUE = "_wiretest_tunnel_due"


def _wrap_make_request(original: Any, _: Any) -> Any:
    def make_request(pool: Any, connection: Any, method: str, url: str, **options: Any) -> Any:
        tunnel_due = vars(connection).pop(_TUNNEL_DUE, False)
        given, headers = options.get("body"), options.get("headers") or {}
        is_streamed = not isinstance(given, bytes | bytearray | memoryview | str | None)
        if is_vcr_stub(type(connection)) or (route := intercepting(is_streamed=is_streamed)) is None:
            if tunnel_due:
                pool._prepare_proxy(connection)
            return original(pool, connection, method, url, **options)
        body = read_body(given)
        if is_streamed:
            options["body"] = [body]  # The file or generator is spent. A list is framed as it would have been.
        address = full_url(pool.scheme, pool.host, pool.port, url)
        outcome = ask(route, Request(method, address, join_headers(headers.items()), body))
        if isinstance(outcome, Bypass):
            with outcome:
                if tunnel_due:
                    pool._prepare_proxy(connection)
                record_next_response(connection, outcome)
                return original(pool, connection, method, url, **options)
        # botocore would wait on the socket for a 100 Continue.
        options["headers"] = {name: value for name, value in headers.items() if name not in ("Expect", b"Expect")}
        # There is no certificate, so there is none to warn of.
        was_verified, connection.is_verified = connection.is_verified, True
        try:
            with Bypass(), playing(connection, outcome):
                return original(pool, connection, method, url, **options)
        finally:
            connection.is_verified = was_verified

    return make_request


def _wrap_prepare_proxy(original: Any, _: Any) -> Any:
    def prepare_proxy(pool: Any, connection: Any) -> None:
        if (route := intercepting()) is None or route.listener.only_watches:
            original(pool, connection)
        else:
            vars(connection)[_TUNNEL_DUE] = True

    return prepare_proxy


PATCHES = [
    Patch("urllib3", "HTTPConnectionPool._make_request", _wrap_make_request, used_by=["HTTPConnectionPool.urlopen"]),
    Patch("urllib3", "HTTPSConnectionPool._prepare_proxy", _wrap_prepare_proxy, used_by=["ProxyManager.urlopen"]),
]
