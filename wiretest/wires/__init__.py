"""One module or package a wire. To add one, write it, list it here and add a row to the contract suite."""

from functools import cached_property
from importlib import import_module
from typing import Any, cast

from wiretest.conversation.http import Request, Response
from wiretest.wires.anthropic import Anthropic
from wiretest.wires.base import Wire
from wiretest.wires.bedrock_converse import BedrockConverse
from wiretest.wires.cohere import Cohere
from wiretest.wires.conductor import Conductor
from wiretest.wires.gemini import Gemini
from wiretest.wires.gemini_interactions import GeminiInteractions
from wiretest.wires.ollama import Ollama
from wiretest.wires.openai_chat import OpenAIChat
from wiretest.wires.openai_responses import OpenAIResponses, is_responses_socket
from wiretest.wires.text import TextWire


class _OnDemand:
    """Stands for a wire that only WebSockets speak, which is imported when the first is opened or read."""

    history_key = "frames"

    def __init__(self, name: str, kind: str) -> None:
        self.name, self._kind = name, kind

    @cached_property
    def _wire(self) -> Any:
        return getattr(import_module(f"{__name__}.{self.name.replace('-', '_')}"), self._kind)()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._wire, name)

    def recognises(self, request: Request) -> bool:
        return request.is_on_socket and self._wire.recognises(request)

    def answer_side_request(self, request: Request) -> None:
        return None

    def retrieved_id(self, request: Request) -> str:
        return ""


_DUPLEX = [_OnDemand("openai-realtime", "OpenAIRealtime"), _OnDemand("gemini-live", "GeminiLive")]
WIRES: dict[str, Wire] = {
    wire.name: wire
    for wire in (
        OpenAIChat(),
        OpenAIResponses(),
        Anthropic(),
        Gemini(),
        GeminiInteractions(),
        BedrockConverse(),
        Cohere(),
        Ollama(),
        TextWire(),
        Conductor(),
        *cast("list[Wire]", _DUPLEX),
    )
}


def recognise(request: Request) -> Wire | None:
    for wire in WIRES.values():
        if wire.recognises(request):
            return wire
    return None


def socket_wire(handshake: Request) -> str:
    """The wire that a WebSocket speaks, or nothing if it is for no model."""
    if is_responses_socket(handshake):
        return OpenAIResponses.name
    return next((wire.name for wire in _DUPLEX if wire.is_at(handshake)), "")


def wire_of_dialect(dialect: str) -> str:
    """The wire of a dialect, such as `gemini` for `gemini-2`. Empty if it is no dialect."""
    return max((wire for wire in WIRES if f"{dialect}-".startswith(f"{wire}-")), key=len, default="")


def answer_side_request(request: Request) -> Response | None:
    return next((response for wire in WIRES.values() if (response := wire.answer_side_request(request))), None)
