"""The gateway from outside: its process, if wiretest started that, and the address at which it is asked."""

import os
import socket
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from secrets import token_hex

from wiretest.child import Background, ending_of
from wiretest.conversation.diagnostic import diagnostic
from wiretest.conversation.http import Request, Response, port_of
from wiretest.errors import WiretestError
from wiretest.proxy.asking import ask, http_client
from wiretest.proxy.upstreams import checked_url
from wiretest.scenarios.conform.output import last_lines
from wiretest.secrets.scrubbing import Scrubber

KEY_VARIABLE = "WIRETEST_GATEWAY_KEY"
_PAUSE = 0.05


class Door:
    def __init__(self, url: str, timeout: float, secrets: Sequence[str]) -> None:
        self.url = checked_url(url if "://" in url else f"http://{url}", "--gateway")
        self.key = os.environ.get(KEY_VARIABLE, "").strip() or f"sk-{token_hex(24)}"
        """The command gets it too, for a gateway that insists on having one."""
        if not (self.key.isascii() and self.key.isprintable()):
            raise WiretestError(f"{KEY_VARIABLE} holds characters that no header can carry")
        self.timeout = timeout
        self._address = Request("GET", self.url).host, port_of(self.url)
        self.name = "{}:{}".format(*self._address)
        """The URL itself can hold a key."""
        self._scrubber = Scrubber([*secrets, self.key])
        self._scrubber.learn_environment()
        self._process: Background | None = None
        self._program = ""

    @contextmanager
    def opened(self, command: Sequence[str], environment: Mapping[str, str]) -> Iterator[None]:
        """Start the gateway, unless `command` is empty. Leaving the block ends it."""
        if command and self.is_listening():
            raise WiretestError(
                diagnostic(
                    f"something listens at {self.name} already, and would be judged in place of `{command[0]}`",
                    help="stop it, or choose another port; if it is the gateway, leave out the command and give --port",
                )
            )
        with ExitStack() as stack:
            self._http = stack.enter_context(http_client(self.url))
            if command:
                self._program = command[0]
                self._process = stack.enter_context(
                    Background(command, {**os.environ, **environment, KEY_VARIABLE: self.key})
                )
            yield

    def is_listening(self) -> bool:
        try:
            socket.create_connection(self._address, timeout=1).close()
        except OSError:
            return False
        return True

    def pause(self) -> None:
        """Wait a moment. Raises if the command has failed; one that ends well may have left a daemon."""
        status = self._process.wait(_PAUSE) if self._process else 0
        if status:
            raise self.error(f"the gateway `{self._program}` {ending_of(status)}")
        if status == 0:
            time.sleep(_PAUSE)

    @property
    def has_ended(self) -> bool:
        """Whether no command of ours is running."""
        return self._process is None or self._process.wait(0) is not None

    def send(self, request: Request) -> Response:
        """Raises `TimeoutError`, or `WiretestError` if the gateway is gone."""
        try:
            response = ask(self._http, request, self.timeout)
        except ConnectionError as error:
            self.pause()
            raise self.error(f"the gateway at {self.name} cannot be reached: {error}") from None
        if response.ending == "cut":
            self.pause()
        return response

    def error(self, headline: str, **lines: str) -> WiretestError:
        """With the end of the gateway's output."""
        message = self._scrubber.text(diagnostic(headline, **lines))
        if self._process is None:
            return WiretestError(message)
        last = last_lines(self._process.output, self._scrubber)
        return WiretestError("\n".join([message, "  its last output:" if last else "  it wrote nothing", *last]))
