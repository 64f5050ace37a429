"""Stands between the proxy and its session, and refuses what the proxy may not send on."""

from typing import TYPE_CHECKING, Protocol

from wiretest.capture.dummy_keys.tokens import DUMMY_KEY, answer_token_exchange
from wiretest.capture.refusals import refusal_response
from wiretest.capture.seam import Forward, Listener, Refused
from wiretest.conversation.diagnostic import diagnostic
from wiretest.conversation.http import Request, Response
from wiretest.conversation.loopback import is_loopback
from wiretest.proxy.connection import TurnedAway
from wiretest.proxy.upstreams import UNSET_DOMAIN
from wiretest.wires import socket_wire

if TYPE_CHECKING:
    from wiretest.sockets.players import Player
    from wiretest.sockets.transcripts import Transcript


class Served(Listener, Protocol):
    """What the proxy needs of a session."""

    passthrough: list[str]

    @property
    def is_offline(self) -> bool: ...

    def open_socket(self, handshake: Request, *, may_fall_back: bool) -> "Player | Transcript | None": ...


class Gate:
    """Puts the proxy's requests to the session, and answers a refusal with a response."""

    def __init__(self, session: Served) -> None:
        self._session = session
        self.check_connection = session.check_connection
        self.report = session.report

    def answer(self, request: Request) -> Response | Forward | None:
        if (token := answer_token_exchange(request)) and DUMMY_KEY.encode() in request.body:
            return token  # No upstream would take it, not even one on loopback.
        offline, outside = self._session.is_offline, not is_loopback(request.host)
        if outside and not offline and (problem := _why_unsendable(request)):
            return self._refuse(request, problem)
        try:
            outcome = self._session.answer(request)
        except Refused as refusal:
            return refusal_response(request, str(refusal))
        if outside and offline and not isinstance(outcome, Response):
            problem = diagnostic(
                f"a request to {request.host} was refused: under a script or a cassette the proxy sends nothing out",
                help="give that client the host's own address, or take the host off `passthrough`",
            )
            return self._refuse(request, problem)
        return outcome

    def open_socket(self, handshake: Request) -> "Player | Transcript | None":
        offline, outside = self._session.is_offline, not is_loopback(handshake.host)
        if outside and not offline and (problem := _why_unsendable(handshake)):
            self._session.report(problem)
            raise Refused(problem)
        opened = self._session.open_socket(handshake, may_fall_back=True)
        if offline and opened is None and (outside or socket_wire(handshake)):
            # At this status Codex turns to HTTP.
            raise TurnedAway(
                426,
                "nothing here can answer this WebSocket; record it, or have the client use HTTP",
                is_other_protocol=True,
            )
        return opened

    def _refuse(self, request: Request, problem: str) -> Response:
        self._session.report(problem)
        return refusal_response(request, problem)


def _why_unsendable(request: Request) -> str:
    if request.host.endswith(UNSET_DOMAIN):
        name = request.host.removesuffix(UNSET_DOMAIN)
        return diagnostic(
            f"a request for {name} cannot be sent on, since its address is not known",
            help=f'give it as `upstreams={{"{name}": URL}}`, or `--upstream {name}=URL`',
        )
    if request.headers.get("authorization", "").startswith("AWS4-"):
        return diagnostic(
            f"a request to {request.host} cannot be sent on: its AWS signature holds only for the proxy's address",
            help="set AWS_BEARER_TOKEN_BEDROCK to a Bedrock API key, or record the cassette from Python, in process",
        )
    return ""
