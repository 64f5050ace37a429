"""Sends a request of wiretest's own, as `conform` and `probe` do, and waits no longer than it may."""

import time

import httpx

from wiretest.capture.relay import Bypass
from wiretest.conversation.http import Ending, Request, Response
from wiretest.conversation.loopback import is_loopback
from wiretest.errors import check_body_size


def http_client(url: str) -> httpx.Client:
    """It follows no redirect, which could take a key to another host, and makes a connection for each request."""
    is_local = is_loopback(Request("GET", url).host)
    # Loading the certificates takes longer than many a local run.
    verify = not (is_local and url.startswith("http://"))
    return httpx.Client(trust_env=not is_local, verify=verify, limits=httpx.Limits(max_keepalive_connections=0))


def ask(http: httpx.Client, request: Request, seconds: float) -> Response:
    """The status is 0 if the server hung up with no response. Raises `ConnectionError` or `TimeoutError`."""
    deadline, body = time.monotonic() + seconds, bytearray()
    status, headers = 0, {}
    ending: Ending = "complete"
    try:
        with (
            Bypass(None),
            http.stream(
                request.method, request.url, headers=request.headers, content=request.body, timeout=seconds
            ) as reply,
        ):
            status, headers = reply.status_code, dict(reply.headers)
            headers.pop("content-encoding", None)
            for piece in reply.iter_bytes():
                body += piece
                check_body_size(len(body))
                if time.monotonic() > deadline:
                    raise TimeoutError
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
        raise ConnectionError(str(error) or type(error).__name__) from None
    except httpx.TimeoutException:
        raise TimeoutError from None
    except httpx.RequestError:
        ending = "cut"
    return Response(status, headers, bytes(body), ending)
