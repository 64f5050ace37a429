"""Captures aiohttp's WebSockets: one is played over a socket pair, or listened to at its reader and its writer."""

from functools import partial
from typing import TYPE_CHECKING, Any

from wiretest.capture.framing import join_headers
from wiretest.capture.relay import open_socket
from wiretest.conversation.http import Response
from wiretest.wires.frames import DROPPED, NO_CODE, Frame

if TYPE_CHECKING:
    from wiretest.sockets.players import Player
    from wiretest.sockets.transcripts import Transcript

_TEXT, _BINARY, _CLOSE = 1, 2, 8


async def open_websocket(aiohttp: Any, request: Any, handler: Any) -> Any:
    player, transcript = open_socket(str(request.url), join_headers(request.headers.items()))
    if player:
        return await _play(aiohttp, request, player)
    try:
        response = await handler(request)
    except Exception as error:
        if transcript:
            transcript.refused(type(error).__name__)
        raise
    if transcript and response.status == 101:
        response._wiretest_on_open = partial(_tap, aiohttp, transcript)
    elif transcript and "location" not in response.headers:
        transcript.refused(Response(response.status))
    return response


class _OneUse:
    """The connector of a played socket."""

    force_close = True

    def _release(self, key: Any, protocol: Any, **_: Any) -> None:
        protocol.close()


async def _play(aiohttp: Any, request: Any, player: "Player") -> Any:
    loop = request.loop
    _, protocol = await loop.create_connection(
        partial(aiohttp.client_proto.ResponseHandler, loop), sock=player.connect()
    )
    protocol.set_response_params()
    connection = aiohttp.connector.Connection(_OneUse(), request.connection_key, protocol, loop)
    try:
        response = await request.send(connection)
        await response.start(connection)
    except BaseException:
        connection.close()
        raise

    def on_open(websocket: Any) -> None:
        player.is_reading = lambda: bool(getattr(websocket, "_waiting", True))

    response._wiretest_on_open = on_open
    return response


class _Reader:
    """Stands before a reader of native code, whose methods cannot be replaced."""

    def __init__(self, aiohttp: Any, reader: Any, transcript: "Transcript") -> None:
        self._ends = (aiohttp.EofStream, aiohttp.ClientError)
        self._reader = reader
        self._transcript = transcript

    def __getattr__(self, name: str) -> Any:
        return getattr(self._reader, name)

    async def read(self) -> Any:
        try:
            message = await self._reader.read()
        except self._ends:
            self._transcript.closed(DROPPED)
            raise
        if message.type in (_TEXT, _BINARY):
            self._transcript.received(Frame(Frame.of(message.data).data, message.type == _BINARY))
        elif message.type == _CLOSE:
            self._transcript.closed(message.data or NO_CODE, message.extra or "")
        return message


def _tap(aiohttp: Any, transcript: "Transcript", websocket: Any) -> None:
    original = websocket._writer.send_frame

    async def send_frame(message: bytes, opcode: int, *args: Any, **options: Any) -> None:
        if opcode in (_TEXT, _BINARY):
            transcript.sent(Frame(bytes(message), opcode == _BINARY))
        elif opcode == _CLOSE:
            transcript.closed()
        await original(message, opcode, *args, **options)

    transcript.opened(websocket.protocol)
    websocket._writer.send_frame = send_frame
    websocket._reader = _Reader(aiohttp, websocket._reader, transcript)
