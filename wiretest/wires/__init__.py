"""One module a wire. To add one, write the module, list it here and add a row to the contract suite."""

from wiretest.conversation.http import Request, Response
from wiretest.wires.anthropic import Anthropic
from wiretest.wires.base import Wire

WIRES: dict[str, Wire] = {wire.name: wire for wire in (Anthropic(),)}


def recognise(request: Request) -> Wire | None:
    for wire in WIRES.values():
        if wire.recognises(request):
            return wire
    return None


def answer_side_request(request: Request) -> Response | None:
    return next((response for wire in WIRES.values() if (response := wire.answer_side_request(request))), None)
