"""HTTP Archives, as browsers, proxies, Playwright and Polly.js write them."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import urlencode

from wiretest.conversation import jsontext
from wiretest.conversation.jsontext import as_list, as_object, as_text
from wiretest.errors import WiretestError
from wiretest.importers import messages
from wiretest.importers.messages import Pair


def read_entries(document: dict[str, Any]) -> Iterator[Pair] | None:
    entries = as_object(document.get("log")).get("entries")
    if not isinstance(entries, list) or (entries and not any("request" in as_object(entry) for entry in entries)):
        return None
    return messages.read_each(map(as_object, entries), _read_entry)


def _read_entry(entry: dict[str, Any]) -> Pair:
    request, response = as_object(entry.get("request")), as_object(entry.get("response"))
    sent, received = _body(as_object(request.get("postData"))), _body(as_object(response.get("content")))
    return (
        messages.build_request(request.get("method"), request.get("url"), _fields(request.get("headers")), sent),
        messages.build_response(response.get("status"), _fields(response.get("headers")), received),
    )


def _fields(fields: Any) -> list[tuple[Any, Any]]:
    return [(field.get("name"), field.get("value")) for field in map(as_object, as_list(fields))]


def _body(content: dict[str, Any]) -> bytes:
    text = as_text(content.get("text"))
    if not text:
        if content.get("_file"):
            raise WiretestError("a body is kept in a separate file; record the HAR with its content embedded")
        form = [tuple(map(messages.from_text, field)) for field in _fields(content.get("params"))]
        return urlencode(form).encode()  # type: ignore[arg-type]
    if "base64" in (content.get("encoding"), content.get("_encoding")):
        decode = messages.from_base64
    elif content.get("_isBinary"):
        decode = messages.from_hex
    else:
        return messages.from_text(text)
    # Polly.js stores a compressed body as a JSON list of its chunks.
    chunks = jsontext.parse(text) if text.startswith("[") else None
    return b"".join(map(decode, chunks if isinstance(chunks, list) else [text]))
