"""Defines the interface between every way of capturing traffic and whoever answers it.

An adapter turns what it sees into a `Request`, asks `Listener.answer`, and turns the outcome back.
It holds no matching or checking logic.
"""

from typing import TYPE_CHECKING, Protocol

from wiretest.conversation.http import Ending, Request, Response

if TYPE_CHECKING:
    from wiretest.sockets.players import Player
    from wiretest.sockets.transcripts import Transcript


class Refused(Exception):
    """Stops one request or connection. The listener has noted the reason, so the test fails even if this is caught."""


class Stopped(BaseException):
    """Ends code that retries for ever after a refusal. Not an `Exception`, so that the retry loop lets it through."""


class Forward(Protocol):
    """Send the request to its real destination, and report back exactly once."""

    def finish(self, status: int, headers: dict[str, str], body: bytes, ending: Ending) -> None:
        """Give the response with its body as it came, still compressed, and as far as it got."""

    def progress(self) -> None:
        """Hear that more of the response arrived, by which a slow stream differs from a stalled one."""

    def check(self, headers: dict[str, str], start: bytes) -> None:
        """Hear the start of a compressed body before the client does. Raises `Refused` if it unfolds too far."""

    def hides(self, header: str) -> bool:
        """Whether the client must not see this response header, since a replay would not have it."""

    def played(self, stored: Request, file: str) -> None:
        """Hear that another recorder answers from `file`, where it keeps `stored` for this request."""

    def fail(self, reason: str) -> None:
        """Report that no response began."""


class Listener(Protocol):
    def answer(self, request: Request) -> Response | Forward | None:
        """A response to play, an order to forward, or `None` to leave the request alone. Can raise `Refused`.

        The request's body is as it was sent, still compressed. Safe to call from any thread.
        """

    def check_connection(self, host: str, port: int) -> None:
        """Hear of a connection or name look-up that is part of no request seen. Can raise `Refused`."""

    def report(self, problem: str) -> None:
        """Fail the test for something that the adapter found."""


class SocketListener(Listener, Protocol):
    def open_socket(self, handshake: Request) -> "Player | Transcript | None":
        """Who plays a WebSocket's server, or hears its frames. `None` leaves it alone. Can raise `Refused`."""


class Watcher(SocketListener, Protocol):
    """A listener in this process, which may share it with another recorder or a mock."""

    @property
    def only_watches(self) -> bool:
        """Whether someone else answers, so that nothing may be refused, held back or changed."""

    def claims(self, request: Request) -> bool:
        """Whether the listener answers this request itself, although another recorder is active."""

    def note_recorder(self, *, may_record: bool) -> None:
        """Hear that another recorder has begun."""
