"""Answers a refused request with an error that no SDK retries, in process and at the proxy alike."""

from contextlib import suppress

from wiretest.conversation.exchange import Exchange
from wiretest.conversation.http import Request, Response
from wiretest.errors import WiretestError
from wiretest.wires import recognise
from wiretest.wires.base import json_response
from wiretest.wires.hosts import provider_of


def refusal_response(request: Request, problem: str) -> Response:
    """Give a 400 in the error shape of the request's wire."""
    message, wire = f"wiretest: {problem}", None
    with suppress(WiretestError):  # The body is past a limit, which is what was refused.
        wire = recognise(request)
    exchange = Exchange(0, request)
    exchange.provider = provider_of(request)
    response = wire.write_error(exchange, 400, message) if wire else error_response(400, message)
    response.headers["x-should-retry"] = "false"
    return response


def error_response(status: int, message: str) -> Response:
    """Give an error for a request on no wire, in the shape whose message most SDKs show."""
    return json_response({"error": {"type": "invalid_request_error", "message": message}}, status)
