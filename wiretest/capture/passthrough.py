"""Which requests a session takes, and which it leaves alone."""

import socket
from collections.abc import Container

from wiretest.conversation.http import Request, port_of
from wiretest.conversation.loopback import is_listed as is_listed
from wiretest.wires import answer_side_request, recognise
from wiretest.wires.hosts import provider_of

# Only a provider's SDK sends these, so they mark its uploads and embeddings on a local server too.
_SDK_HEADERS = ("x-stainless-lang", "anthropic-version", "x-goog-api-key", "x-goog-upload-command")


def is_from_an_sdk(headers: Container[str]) -> bool:
    return any(name in headers for name in _SDK_HEADERS)


def is_for_a_model(request: Request) -> bool:
    return bool(recognise(request) or is_from_an_sdk(request.headers) or answer_side_request(request))


def way_out(host: str, *, is_for_a_model: bool = False) -> str:
    """What to do about traffic that nothing answers. Passing a provider through would let model requests out too."""
    if is_for_a_model or provider_of(Request("GET", f"//{host}")):
        return "mock that call, or record it in a cassette if it is HTTP"
    return f'mock it, or let it out with `passthrough=["{host}"]`'


def is_listening(request: Request) -> bool:
    """For a loopback request, whether its server is up."""
    try:
        socket.create_connection((request.host, port_of(request.url)), timeout=1).close()
    except OSError:
        return False
    return True
