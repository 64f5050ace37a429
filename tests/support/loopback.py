"""Keeps tests and examples on this machine, even if wiretest's own capture or guard were to fail."""

import atexit
import ipaddress
import socket
import sys

_held = socket.socket()
atexit.register(_held.close)
_held.bind(("127.0.0.1", 0))
NOWHERE = f"http://127.0.0.1:{_held.getsockname()[1]}"
"""A port that this process holds and does not listen on. A script or a cassette connects to nothing."""

BASE_URLS = {
    **dict.fromkeys(("OPENAI_BASE_URL", "OPENAI_API_BASE"), f"{NOWHERE}/v1"),
    **dict.fromkeys(("ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL"), NOWHERE),
    **dict.fromkeys(("AWS_ENDPOINT_URL", "CO_API_URL", "OLLAMA_HOST"), NOWHERE),
    **dict.fromkeys(("ANTHROPIC_BEDROCK_BASE_URL", "ANTHROPIC_VERTEX_BASE_URL"), NOWHERE),
}


def refuse_other_hosts():
    """An audit hook lies below every wrapper, so names such as `provider.invalid` are only ever data."""

    def audit(event, arguments):
        if event in ("socket.getaddrinfo", "socket.gethostbyname"):
            _require_loopback(arguments[0])
        elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
            _require_loopback(arguments[1][0])

    sys.addaudithook(audit)


def _require_loopback(host):
    host = host.decode() if isinstance(host, bytes) else host
    try:
        is_local = ipaddress.ip_address(host).is_loopback
    except ValueError:
        is_local = host in (None, "", "localhost")
    if not is_local:
        raise socket.gaierror(socket.EAI_NONAME, f"the tests do not reach {host}")
