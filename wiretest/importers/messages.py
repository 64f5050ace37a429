"""Requests and responses from the loosely typed fields that recorders store."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from wiretest.cassettes.compression import decompress, has_brotli
from wiretest.conversation.http import Request, Response
from wiretest.conversation.media import decode_base64
from wiretest.errors import MAX_NESTING, LimitError, WiretestError, check_body_size

Pair = tuple[Request, Response]

_METHOD = re.compile(r"[A-Za-z_-]+")
# Such as 200 or "200 OK". Browsers write 0 or -1 for a request that got no answer.
_STATUS = re.compile(r"(?:[0-9]{3}|0|-1)\b")
_SIGNATURES = {b"\x1f\x8b\x08": "gzip", b"\x28\xb5\x2f\xfd": "zstd"}
_ARCHIVE_TYPES = ("gzip", "zstd", "tar", "octet-stream")
# These describe the bytes as they travelled, not the decoded body.
_TRANSPORT_HEADERS = ("content-encoding", "content-length", "transfer-encoding")


def read_each(items: Iterable[Any], read: Callable[[Any], Pair]) -> Iterator[Pair]:
    """One exchange at a time, with its number in any error."""
    for number, item in enumerate(items, 1):
        try:
            yield read(item)
        except WiretestError as error:
            raise type(error)(f"exchange {number}: {error}") from None


def build_request(method: Any, url: Any, headers: Iterable[tuple[Any, Any]], body: bytes) -> Request:
    method, url = text_of(method).strip(), text_of(url).strip()
    if not (method and url):
        raise WiretestError("the request has no method or no URL; the file may be cut short")
    if not _METHOD.fullmatch(method):
        raise WiretestError("the request's method is not a word such as POST")
    return Request(method, url, *_decoded(headers, body))


def build_response(status: Any, headers: Iterable[tuple[Any, Any]], body: bytes) -> Response:
    code = _STATUS.match(text_of(status))
    if not code:
        raise WiretestError("the response has no status code; the file may be cut short")
    return Response(max(int(code[0]), 0), *_decoded(headers, body))


def text_of(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return str(value) if isinstance(value, int | float) else ""


def from_text(value: Any) -> bytes:
    return value if isinstance(value, bytes) else text_of(value).encode(errors="surrogatepass")


def from_data(value: Any) -> bytes:
    """A body that was stored parsed. Its spacing and key order are lost, but it is the same JSON."""
    try:
        return json.dumps(value, separators=(",", ":"), default=text_of).encode()
    except RecursionError:
        raise LimitError(f"a body is nested deeper than the limit of {MAX_NESTING} levels") from None


def from_base64(value: Any) -> bytes:
    body = decode_base64("".join(text_of(value).split()))
    if body is None:
        raise WiretestError("a body that is marked as base64 does not decode")
    return body


def from_hex(value: Any) -> bytes:
    try:
        return bytes.fromhex(text_of(value))
    except ValueError:
        raise WiretestError("a body that is marked as binary is not hexadecimal") from None


def _decoded(fields: Iterable[tuple[Any, Any]], body: bytes) -> tuple[dict[str, str], bytes]:
    headers: dict[str, str] = {}
    for stored_name, stored in fields:
        name = text_of(stored_name).lower()
        # Names such as `:authority` are HTTP/2's own, which browsers list with the headers.
        if name and name[0] != ":":
            value = ", ".join(map(text_of, stored)) if isinstance(stored, list) else text_of(stored)
            headers[name] = f"{headers[name]}, {value}" if name in headers else value
    check_body_size(len(body))
    body = _decompressed(headers, body)
    for name in _TRANSPORT_HEADERS:
        headers.pop(name, None)
    return headers, body


def _decompressed(headers: dict[str, str], body: bytes) -> bytes:
    """Recorders drop or redact `Content-Encoding`, or keep it on a body that they decoded, so the bytes decide."""
    if "content-encoding" not in headers and any(kind in headers.get("content-type", "") for kind in _ARCHIVE_TYPES):
        return body
    for signature, encoding in _SIGNATURES.items():
        if body.startswith(signature):
            return decompress({"content-encoding": encoding}, body)[1]
    if _is_text(body):
        return body
    if (declared := decompress(headers, body)[1]) != body:
        return declared
    # These two have no signature, so a guess counts only if it gives text.
    # Without brotli, only a body that should be text is worth the error that asks for it.
    should_be_text = any(kind in headers.get("content-type", "") for kind in ("json", "event-stream"))
    encodings = ("deflate", "br") if should_be_text or has_brotli() else ("deflate",)
    guesses = (decompress({"content-encoding": encoding}, body)[1] for encoding in encodings)
    return next((guess for guess in guesses if guess and _is_text(guess)), body)


def _is_text(body: bytes) -> bool:
    try:
        body.decode()
    except UnicodeDecodeError:
        return False
    return True
