"""Which requests a session takes, and which it leaves alone."""

import socket
from collections.abc import Sequence
from fnmatch import fnmatchcase
from urllib.parse import urlsplit

from wiretest.conversation.http import Request
from wiretest.wires import answer_side_request, recognise

# Only a provider's SDK sends these, so they mark its uploads and embeddings on a local server too.
_SDK_HEADERS = ("x-stainless-lang", "anthropic-version", "x-goog-api-key")


def port_of(request: Request) -> int:
    parts = urlsplit(request.url)
    return parts.port or (443 if parts.scheme == "https" else 80)


def is_listed(host: str, port: int, passthrough: Sequence[str]) -> bool:
    """Port 0 is a name look-up, which any entry for that host allows."""
    for entry in passthrough:
        name, _, listed_port = entry.lower().split("://")[-1].rstrip("/").rpartition(":")
        if not name or not listed_port.isdigit():
            name, listed_port = entry.lower().split("://")[-1].rstrip("/"), ""
        if fnmatchcase(host.lower(), name.strip("[]")) and (not port or listed_port in ("", str(port))):
            return True
    return False


def is_for_a_model(request: Request) -> bool:
    return bool(
        recognise(request) or any(name in request.headers for name in _SDK_HEADERS) or answer_side_request(request)
    )


def is_listening(request: Request) -> bool:
    """For a loopback request, whether its server is up."""
    try:
        socket.create_connection((request.host, port_of(request)), timeout=1).close()
    except OSError:
        return False
    return True
