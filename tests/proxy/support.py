import json
import re
import socket
import threading
from contextlib import contextmanager, suppress

import httpx
import pytest

from wiretest import Session
from wiretest.providers.table import PROVIDERS

CHAT = {"model": "gpt-4o", "messages": [{"role": "user", "content": "Hello."}]}
MESSAGES = {"model": "claude-sonnet-4-6", "max_tokens": 9, "messages": CHAT["messages"]}
STREAM_HEAD = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n"
LAST_CHUNK = b"0\r\n\r\n"


@contextmanager
def failing_session(message, *arguments, **options):
    """A session that must end with this failure. Assert after the block, since it would take one within for its own."""
    with pytest.raises(AssertionError, match=re.escape(message)), Session(*arguments, **options) as session:
        yield session


def client(server):
    return httpx.Client(base_url=server.url, verify=False, trust_env=False, timeout=20)


def post(server, path="/v1/chat/completions", body=CHAT, **options):
    with client(server) as http:
        return http.post(path, json=body, **options)


def all_at(upstream):
    """Every provider's upstream, so that no request can go anywhere else."""
    return dict.fromkeys(PROVIDERS, upstream.url)


def connect(server):
    return socket.create_connection(("127.0.0.1", httpx.URL(server.url).port), timeout=20)


def send_raw(server, line, *headers, body=CHAT):
    """The whole answer to a request that a client library would not send."""
    content = json.dumps(body).encode()
    given = dict(header.split(": ") for header in headers)
    fields = {"host": "127.0.0.1", "content-type": "application/json", "content-length": len(content), **given}
    head = [f"{line} HTTP/1.1", *(f"{name}: {value}" for name, value in fields.items()), "connection: close"]
    with connect(server) as sock, sock.makefile("rb") as answer:
        sock.sendall("\r\n".join([*head, "", ""]).encode() + content)
        return answer.read()


def event(text):
    return b"data: %b\n\n" % json.dumps({"choices": [{"index": 0, "delta": {"content": text}}]}).encode()


def chunk(data):
    return b"%x\r\n%b\r\n" % (len(data), data)


@contextmanager
def raw_upstream(behave):
    """Gives the `upstreams` of a server that reads one request, then leaves the socket to `behave`."""

    def serve():
        with suppress(OSError), listener.accept()[0] as sock:
            received = b""
            while not received.endswith(b"}"):
                received += sock.recv(2**16)
            behave(sock)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(20)
        thread = threading.Thread(target=serve, daemon=True)
        thread.start()
        yield {"openai": f"http://127.0.0.1:{listener.getsockname()[1]}/v1"}
        thread.join(20)
        assert not thread.is_alive()
