"""The VCR family: vcrpy and its custom serializers, cassetter, Ruby VCR, Betamax and go-vcr.

They differ field by field, even within one file, so each field is looked for under all its names.
"""

from collections.abc import Iterator
from typing import Any

from wiretest.conversation.jsontext import as_list, as_object
from wiretest.errors import WiretestError
from wiretest.importers import messages
from wiretest.importers.messages import Pair


def read_interactions(document: dict[str, Any]) -> Iterator[Pair] | None:
    interactions = document.get("interactions", document.get("http_interactions"))
    # Pact contracts and gRPC samples are listed under the same word.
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
    return stored_body(next((message[key] for key in ("body", "content", "_body") if key in message), None))


def stored_body(body: Any) -> bytes:
    match body:
        case {"base64_string": encoded} if encoded:
            return messages.from_base64(encoded)
        case {"string": dict() | list() as data} | {"type": "json", "content": data}:
            return messages.from_data(data)
        case {"string": text} | {"type": "text", "content": text}:
            return messages.from_text(text)
        case {"type": "binary", "content": digits}:
            return messages.from_hex(digits)
        case dict() if body == {"type": "none"} or body.keys() <= {"encoding", "base64_string"}:
            return b""
        # vcrpy dumps whatever object the client gave it: a `BytesIO`, a `bytearray`, an iterator of chunks.
        case {"state": [bytes() as content, *_]}:
            return content
        case [str() as text, "latin-1"]:
            return text.encode("latin-1", errors="replace")
        case {"args": [list() as chunks], "state": int()} | [*chunks] if all(
            isinstance(chunk, bytes | str) for chunk in chunks
        ):
            return b"".join(map(messages.from_text, chunks))
        case dict() | list():  # What was given to aiohttp as `json=`.
            return messages.from_data(body)
    return messages.from_text(body)
