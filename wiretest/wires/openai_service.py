"""What Chat Completions and Responses share around a generation: errors and the list of models."""

import re
from typing import Any

from wiretest.conversation.exchange import Exchange
from wiretest.conversation.http import Request, Response
from wiretest.wires.base import json_response
from wiretest.wires.hosts import provider_of

CREATED = 1767225600
"""Scripted replies are the same in every run, so they all carry this time."""

_MODELS_PATH = re.compile(r"/models(?:/(?P<model>.+))?$")
_CLIENT = re.compile(r"(?:Async)?(?:Azure)?OpenAI/|(?:Async)?Groq/|mistral-client")
_OTHER_MODEL_LISTS = ("anthropic", "cohere", "gemini", "vertex")
_ERRORS = {
    401: ("invalid_request_error", "invalid_api_key"),
    404: ("invalid_request_error", "model_not_found"),
    429: ("rate_limit_error", "rate_limit_exceeded"),
}


def is_for_openai_api(request: Request) -> bool:
    """Whether the host or the client shows that a model is meant. Paths such as `/v1/models` are common."""
    if _CLIENT.match(request.headers.get("user-agent", "")):
        return True
    return provider_of(request) not in ("", *_OTHER_MODEL_LISTS)


def answer_models(request: Request) -> Response | None:
    asked = _MODELS_PATH.search(request.path) if request.method == "GET" else None
    if not (asked and is_for_openai_api(request)):
        return None
    model = {"id": asked["model"] or "scripted", "object": "model", "created": CREATED, "owned_by": "wiretest"}
    return json_response(model if asked["model"] else {"object": "list", "data": [model]})


def write_error(exchange: Exchange, status: int, message: str) -> Response:
    kind, code = _ERRORS.get(status, ("server_error" if status >= 500 else "invalid_request_error", None))
    error: dict[str, Any] = {"message": message, "type": kind, "param": None, "code": code}
    if exchange.provider == "xai":
        return json_response({"code": code or kind, "error": message}, status)
    if exchange.provider == "mistral":
        return json_response({"object": "error", **error}, status)
    return json_response({"error": {**error, "code": status} if exchange.provider == "openrouter" else error}, status)
