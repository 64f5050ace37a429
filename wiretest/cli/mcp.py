"""`wiretest mcp`: the tools of a `conform` run on stdio. An agent starts it for each scenario, so it imports little."""

import argparse
import json
import os
import sys
import threading
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from typing import Any
from urllib.parse import SplitResult, urlsplit

from wiretest.cli import CLEAN, FAILED, complain
from wiretest.conversation.loopback import is_loopback
from wiretest.errors import WiretestError

_VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
_PARSE_ERROR, _INTERNAL_ERROR = -32700, -32603
_LAST_ANSWERS_SECONDS = 2


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("url", nargs="?", metavar="URL", help="what `conform` put in WIRETEST_MCP_URL, the default")


def run(arguments: argparse.Namespace) -> int:
    relay = _Relay(_address(arguments.url or os.environ.get("WIRETEST_MCP_URL", "")))
    threads = []
    # A request can stay open for as long as its client listens, so each has a thread.
    for line in filter(bytes.strip, sys.stdin.buffer):
        threads.append(threading.Thread(target=relay.pass_on, args=[line], daemon=True))
        threads[-1].start()
    for thread in threads:
        thread.join(_LAST_ANSWERS_SECONDS)
    return FAILED if relay.has_failed else CLEAN


def _address(text: str) -> SplitResult:
    try:
        if (url := urlsplit(text)).scheme == "http" and url.port and is_loopback(url.hostname or ""):
            return url
    except ValueError:
        pass
    raise WiretestError("give the URL that `wiretest conform` puts in WIRETEST_MCP_URL and in place of {mcp_url}")


class _Relay:
    """Posts each message as it is, and writes out what comes back."""

    def __init__(self, url: SplitResult) -> None:
        self.has_failed = False
        self._url = url
        self._version = ""
        self._lock = threading.Lock()

    def pass_on(self, line: bytes) -> None:
        try:
            message = json.loads(line)
        except (ValueError, RecursionError):
            message = None
        if not isinstance(message, dict):
            self._refuse(None, _PARSE_ERROR, "a message is one JSON object on a line")
            return
        try:
            self._post(message, line)
        except (OSError, HTTPException, ValueError) as error:
            self.has_failed = True
            complain(problem := f"no run of `wiretest conform` answers at {self._url.geturl()}: {error}")
            if "id" in message:
                self._refuse(message["id"], _INTERNAL_ERROR, problem)

    def _post(self, message: dict[str, Any], line: bytes) -> None:
        params = _member(message, "params")
        headers = {
            "content-type": "application/json",
            "accept": "application/json, text/event-stream",
            # Over HTTP these are said twice. Before 2026 the version was agreed once, in `initialize`.
            "mcp-protocol-version": _member(params, "_meta").get(_VERSION_KEY) or self._version,
            "mcp-method": message.get("method"),
            "mcp-name": params.get("name") or params.get("uri"),
        }
        sendable = {name: text for name, text in headers.items() if text and ascii(text) == f"'{text}'"}
        with closing(HTTPConnection(self._url.netloc)) as connection:
            connection.request("POST", self._url.path, line, sendable)
            response = connection.getresponse()
            if response.headers.get_content_type() == "text/event-stream":
                for event in (event for event in response if event.startswith(b"data:") and event[5:].strip()):
                    self._write(json.loads(event[5:]))
            elif response.headers.get_content_type() == "application/json" and (body := response.read()):
                answer = json.loads(body)
                if message.get("method") == "initialize":
                    self._version = _member(answer, "result").get("protocolVersion", "")
                if "id" in message and isinstance(answer, dict):
                    self._write(answer | {"id": message["id"]})  # HTTP's own refusals have no id.
            elif response.status >= 300:
                raise HTTPException(f"status {response.status}")

    def _refuse(self, request_id: Any, code: int, problem: str) -> None:
        self._write({"jsonrpc": "2.0", "id": request_id, "error": {"code": code, "message": problem}})

    def _write(self, message: Any) -> None:
        with self._lock:
            print(json.dumps(message), flush=True)


def _member(value: Any, key: str) -> dict[str, Any]:
    return found if isinstance(value, dict) and isinstance(found := value.get(key), dict) else {}
