"""One module or package a wire. To add one, write it, list it here and add a row to the contract suite."""

from wiretest.conversation.http import Request, Response
from wiretest.wires.anthropic import Anthropic
from wiretest.wires.base import Wire
from wiretest.wires.bedrock_converse import BedrockConverse
from wiretest.wires.cohere import Cohere
from wiretest.wires.conductor import Conductor
from wiretest.wires.duplex import DuplexWire
from wiretest.wires.gemini import Gemini
from wiretest.wires.gemini_interactions import GeminiInteractions
from wiretest.wires.gemini_live import GeminiLive
from wiretest.wires.ollama import Ollama
from wiretest.wires.openai_chat import OpenAIChat
from wiretest.wires.openai_realtime import OpenAIRealtime
from wiretest.wires.openai_responses import OpenAIResponses, is_responses_socket
from wiretest.wires.text import TextWire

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
        OpenAIRealtime(),
        GeminiLive(),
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
    return next((name for name, wire in WIRES.items() if isinstance(wire, DuplexWire) and wire.is_at(handshake)), "")


def wire_of_dialect(dialect: str) -> str:
    """The wire of a dialect, such as `gemini` for `gemini-2`. Empty if it is no dialect."""
    return max((wire for wire in WIRES if f"{dialect}-".startswith(f"{wire}-")), key=len, default="")


def answer_side_request(request: Request) -> Response | None:
    return next((response for wire in WIRES.values() if (response := wire.answer_side_request(request))), None)
