"""The VCR family: vcrpy and its custom serializers, cassetter, Ruby VCR, Betamax and go-vcr.

They differ field by field, even within one file, so each field is looked for under all its names.
"""

from collections.abc import Iterator
from typing import Any

from wiretest.cassettes.foreign import messages
from wiretest.cassettes.foreign.messages import Pair
from wiretest.conversation.errors import WiretestError
from wiretest.conversation.jsontext import as_list, as_object


def read_interactions(document: dict[str, Any]) -> Iterator[Pair] | None:
    interactions = document.get("interactions", document.get("http_interactions"))
    # Pact contracts, WebSocket frames and gRPC samples are listed under the same word.
    if not isinstance(interactions, list) or "consumer" in document:
        return None
    if interactions and not any(_is_http(as_object(item)) for item in interactions):
        return None
    halves = ((item.get("request"), item.get("response")) for item in map(as_object, interactions))
    return messages.read_each(halves, _read_pair)


def read_parallel_lists(document: dict[str, Any]) -> Iterator[Pair] | None:
    """vcrpy's cassette as it is held in memory, which LangChain's serializer writes."""
    requests, responses = document.get("requests"), as_list(document.get("responses"))
    if not isinstance(requests, list):
        return None
    if not (any("uri" in as_object(request) for request in requests) or document == {"requests": [], "responses": []}):
        return None
    if len(requests) != len(responses):
        raise WiretestError(f"it has {len(requests)} requests but {len(responses)} responses; it may be cut short")
    return messages.read_each(zip(requests, responses, strict=True), _read_pair)


def _is_http(interaction: dict[str, Any]) -> bool:
    return not as_object(interaction.get("request")).keys().isdisjoint(("uri", "url", "body", "headers", "proto"))


def _read_pair(halves: tuple[Any, Any]) -> Pair:
    request, response = map(as_object, halves)
    status = response.get("status")
    if isinstance(status, dict):
        status = status.get("code")
    return (
        messages.build_request(
            request.get("method"), request.get("uri") or request.get("url"), _headers(request), _body(request)
        ),
        messages.build_response(
            response.get("status_code") or response.get("code") or status, _headers(response), _body(response)
        ),
    )


def _headers(message: dict[str, Any]) -> list[tuple[Any, Any]]:
    return list(as_object(message.get("headers")).items())


def _body(message: dict[str, Any]) -> bytes:
    if "parsed_body" in message:
        return messages.from_data(message["parsed_body"])
    if "body_type" in message:
        # cassetter's TOML, where JSON stays text.
        read = messages.from_hex if message["body_type"] == "binary" else messages.from_text
        return read(message.get("body_content"))
    # `_body` is the attribute of a vcrpy request that was dumped as an object.
    body = next((message[key] for key in ("body", "content", "_body") if key in message), None)
    if isinstance(body, list):
        return b"".join(map(messages.from_text, body)) if _are_chunks(body) else messages.from_data(body)
    return _wrapped_body(body) if isinstance(body, dict) else messages.from_text(body)


def _are_chunks(body: list[Any]) -> bool:
    return all(isinstance(chunk, bytes | str) for chunk in body)


def _wrapped_body(body: dict[str, Any]) -> bytes:
    match body:
        case {"base64_string": encoded} if encoded:
            return messages.from_base64(encoded)
        case {"string": dict() | list() as data}:
            return messages.from_data(data)
        case {"string": text}:
            return messages.from_text(text)
        case {"type": "json", "content": data}:
            return messages.from_data(data)
        case {"type": "binary", "content": digits}:
            return messages.from_hex(digits)
        case {"type": "text", "content": text}:
            return messages.from_text(text)
        case {"state": [bytes() as content, *_]}:  # A `BytesIO`, as botocore sends.
            return content
    if body == {"type": "none"} or body.keys() <= {"encoding", "base64_string"}:
        return b""
    # vcrpy stores what was given to aiohttp as `json=` as it is.
    return messages.from_data(body)
