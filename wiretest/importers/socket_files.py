"""Recordings of WebSockets: cassetter's `ws_interactions`, and a plain list of frames, as pydantic-ai keeps."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, count
from typing import Any
from urllib.parse import urlencode

from wiretest.conversation.http import Request, Response
from wiretest.conversation.jsontext import as_list, as_object, as_text
from wiretest.errors import WiretestError
from wiretest.importers import messages, vcr
from wiretest.importers.messages import Pair
from wiretest.wires.frames import DROPPED, Frame

# A list of frames does not say which host they went to.
_HOST = "wss://recorded.invalid"
_FROM_CLIENT = {"sent": True, "send": True, "received": False, "receive": False, "recv": False}
Heard = tuple[bool, Frame | tuple[int, str]]
"""Whether the client sent it, and a frame, or a close code with its reason."""


@dataclass
class _Slot:
    request: Request
    response: Response = field(default_factory=lambda: Response(0))

    def progress(self) -> None:
        pass

    def fill(self, response: Response) -> None:
        self.response = response

    def fail(self, reason: str) -> None:
        pass

    def played(self, stored: Request, file: str) -> None:
        pass


def read_with_sockets(document: dict[str, Any]) -> Iterator[Pair] | None:
    if not (sockets := as_list(document.get("ws_interactions"))):
        return None
    numbers = count(1)
    read = (pair for one in map(as_object, sockets) for pair in _read_cassetter(one, numbers))
    return chain(vcr.read_interactions(document) or (), read)


def read_frames(document: dict[str, Any]) -> Iterator[Pair] | None:
    items = [*map(as_object, as_list(document.get("interactions")))]
    if not any("direction" in item and "data" in item for item in items):
        return None
    # With no address, frames that are for no model can be neither judged nor replayed.
    return None if _address(items) == f"{_HOST}/" else _read_list(items)


def exchanges_of(handshake: Request, heard: Iterable[Heard], numbers: Iterator[int]) -> Iterator[Pair]:
    from wiretest.sockets.transcripts import transcript_of

    slots: list[_Slot] = []

    def add(request: Request) -> _Slot:
        slots.append(_Slot(request))
        return slots[-1]

    def report(error: Exception) -> None:
        raise error

    transcript = transcript_of(handshake, add, report, numbers)
    transcript.opened(handshake.headers.get("sec-websocket-protocol"))
    for from_client, one in heard:
        if isinstance(one, Frame):
            (transcript.sent if from_client else transcript.received)(one)
        else:
            transcript.closed(*(() if from_client else one))
    transcript.closed()
    return ((slot.request, slot.response) for slot in slots)


def _read_cassetter(socket: dict[str, Any], numbers: Iterator[int]) -> Iterator[Pair]:
    handshake = messages.build_request("GET", socket.get("uri"), as_object(socket.get("headers")).items(), b"")
    if not handshake.is_on_socket:
        raise WiretestError("a WebSocket's address does not start with ws:// or wss://")
    return exchanges_of(handshake, map(_cassetter_frame, map(as_object, as_list(socket.get("frames")))), numbers)


def _cassetter_frame(item: dict[str, Any]) -> Heard:
    data = vcr.stored_body(item.get("body"))
    if item.get("frame_type") == "close":
        return _is_from_client(item), (int.from_bytes(data[:2]) or DROPPED, data[2:].decode(errors="replace"))
    return _is_from_client(item), Frame(data, item.get("frame_type") == "binary")


def _read_list(items: list[dict[str, Any]]) -> Iterator[Pair]:
    """A close ends a connection, and what follows is the next."""
    numbers, start = count(1), 0
    for end, item in enumerate(items, 1):
        if item.get("kind") == "close" or end == len(items):
            connection, start = items[start:end], end
            if any("data" in one for one in connection):
                yield from exchanges_of(Request("GET", _address(connection)), map(_listed, connection), numbers)


def _listed(item: dict[str, Any]) -> Heard:
    if item.get("kind") == "close":
        code = item.get("code")
        is_from_client = _FROM_CLIENT.get(as_text(item.get("direction")), False)
        return is_from_client, (code if type(code) is int else DROPPED, as_text(item.get("reason")))
    data = item.get("data")
    frame = Frame.of(data) if isinstance(data, str | bytes) else Frame(messages.from_data(data))
    return _is_from_client(item), frame


def _is_from_client(item: dict[str, Any]) -> bool:
    if (direction := as_text(item.get("direction"))) not in _FROM_CLIENT:
        raise WiretestError("a frame does not say whether it was sent or received; the file may be cut short")
    return _FROM_CLIENT[direction]


def _address(items: list[dict[str, Any]]) -> str:
    """Tell the wire from the frames."""
    events = [as_object(item.get("data")) for item in items]
    kinds = [as_text(event.get("type")) for event in events]
    if any("setup" in event for event in events[:2]):
        return f"{_HOST}/ws/BidiGenerateContent"
    if any(kind.startswith(("session.", "conversation.item.", "input_audio_buffer.")) for kind in kinds):
        models = (as_text(as_object(event.get("session")).get("model")) for event in events)
        return f"{_HOST}/v1/realtime?{urlencode({'model': next(filter(None, models), '')}, errors='replace')}"
    return f"{_HOST}/v1/responses" if "response.create" in kinds else f"{_HOST}/"
