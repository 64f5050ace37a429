"""Keeps secrets out of everything that wiretest writes or shows.

Three defences: headers are kept by allow-list; a credential is replaced in a place of its own, and where the
text around it gives it away; and a value that was seen as a credential is replaced wherever else it turns up.
"""

import re
import weakref
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase

from wiretest.conversation import jsontext
from wiretest.conversation.http import Request, Response
from wiretest.conversation.resent import Resent
from wiretest.errors import WiretestError
from wiretest.secrets import detection, secret_fields
from wiretest.secrets.detection import REDACTED, plain_name
from wiretest.secrets.error_secrets import scrub_error
from wiretest.secrets.keyring import Keyring
from wiretest.secrets.stream_secrets import blanked, scrub_reply
from wiretest.wires import recognise

# What changes how a provider reads the request.
REQUEST_HEADERS = frozenset(
    {"content-type", "content-encoding", "content-range", "range", "anthropic-beta", "anthropic-version", "openai-beta"}
    | {"copilot-vision-request", "x-initiator", "x-amz-target", "x-goog-upload-command", "x-goog-upload-protocol"}
    | {"x-goog-upload-header-content-type", "mcp-protocol-version"}
)
# What a client needs in order to behave as it did.
RESPONSE_HEADERS = frozenset(
    {"content-type", "content-encoding", "content-disposition", "content-range", "location", "link", "allow"}
    | {"retry-after", "retry-after-ms", "x-should-retry", "www-authenticate", "operation-location"}
    | {"x-amzn-errortype", "x-amzn-query-error", "x-amzn-bedrock-content-type", "x-amz-bucket-region"}
    | {"x-amzn-bedrock-input-token-count", "x-amzn-bedrock-output-token-count", "metadata-flavor"}
    | {"x-goog-upload-url", "x-goog-upload-control-url", "x-goog-upload-status", "x-goog-upload-chunk-granularity"}
    | {"x-goog-upload-size-received", "etag", "last-modified", "x-total-count"}
    | {"request-id", "x-request-id", "x-amzn-requestid", "x-amz-request-id", "apim-request-id", "x-ms-request-id"}
)
_URL = re.compile(r"[a-z]+://[^\s<>\"']+|^/[^\s<>\"']+")
# A larger body is an upload or a query, and no login.
_LARGEST_LOGIN = 16 * 1024


class Scrubber:
    """Removes secrets from requests, responses, text and exceptions. Safe to use from any thread.

    Each of `secrets` is tried as the name of an environment variable, a header, a query parameter and a
    JSON key. It is a literal secret too, unless it is a variable that is set or the text at hand uses it
    as a key. The prefixes `name:` and `value:` settle which is meant.
    """

    def __init__(self, secrets: Iterable[str] = (), headers: Sequence[str] = ()) -> None:
        """`headers` are patterns of more response headers to keep."""
        self._more_headers = headers
        self.keyring = Keyring(secrets)
        self.keyring.read_bodies = weakref.WeakMethod(self._catch_up)
        self._named, self._known, self._lock = self.keyring.named, self.keyring.known, self.keyring.lock
        self._named_fields = secret_fields.named_fields(self._named) if self._named else None
        self._unread: list[tuple[Request, Response | None]] = []
        self._read: dict[Request, tuple[str, None]] = {}
        self._resent = Resent()
        self._learned_strings: set[str] = set()
        self._clean_strings: dict[str, tuple[int, str]] = {}

    def learn_environment(self) -> None:
        """Note the variables now, since a test's can be gone by the time that it saves."""
        self.keyring.learn_environment()

    def learn(self, request: Request, response: Response | None = None) -> None:
        """Note an exchange, whose credentials are looked for once something is scrubbed."""
        with self._lock:
            self.keyring.note(request)
            self._unread.append((request, response))
            # An error can echo a credential and a service can grant one, to be logged when the bodies are gone.
            if response and (
                response.status >= 400 or (len(response.body) < _LARGEST_LOGIN and not recognise(request))
            ):
                self._read_exchange(*self._unread.pop())

    def learn_unrecorded(self, request: Request) -> None:
        """Note the credentials of a request that is left alone. A tool can still hand them to the model."""
        with self._lock, suppress(WiretestError):
            self.keyring.note(request)
            if 0 < request.size < _LARGEST_LOGIN:
                body = request.body
                if self._named or not body.startswith((b"{", b"[")) or secret_fields.may_hold_fields(body):
                    self._add(secret_fields.redact_request(request, self._named).secrets)
                    self._redact_named(body)
                    self.keyring.learn_login(body)

    def exception(self, error: BaseException) -> None:
        """Remove secrets from an exception and those that it is chained to or groups, in place."""
        with self._lock:
            self._catch_up()
            scrub_error(error, self.keyring.remove_from)

    def request(self, request: Request) -> Request:
        with self._lock:
            self._catch_up()
            url, body = self._read_request(request)
            if body is not None:
                request = request.with_body(body)
                request.share(self._resent)
            headers = self._headers(request.headers, REQUEST_HEADERS.__contains__)
            return request.edited(self._string(url), headers, self._known.remove_from, self._string)

    def response(self, response: Response, request: Request) -> Response:
        with self._lock:
            self._catch_up()
            body = scrub_reply(self._read_response(response, request), self._known)
            headers = self._headers(response.headers, self.keeps_header)
            if response.ending == "cut" and "content-length" in response.headers:  # Some clients then raise no error.
                headers["content-length"] = str(len(body) + 1)
            if "mcp-session-id" in response.headers:  # It grants access, but a client without one acts differently.
                headers["mcp-session-id"] = REDACTED
            track = [blanked(chunk, self._known) for chunk in response.track]
            return Response(response.status, headers, body, response.ending, track=track or ())

    def keeps_header(self, name: str) -> bool:
        """Whether a cassette stores this response header. No pattern brings in a cookie or a credential."""
        is_asked_for = any(fnmatchcase(name, pattern) for pattern in self._more_headers)
        return name in RESPONSE_HEADERS or (
            is_asked_for and name != "set-cookie" and not detection.is_secret_header(name)
        )

    def text(self, text: str) -> str:
        """Remove secrets from any text, plain or JSON. Doing it twice changes nothing more."""
        with self._lock:
            self._catch_up()
            return self.keyring.remove_from(text)

    def _catch_up(self) -> None:
        with self._lock:
            self.keyring.catch_up()
            while self._unread:
                self._read_exchange(*self._unread.pop())

    def _read_exchange(self, request: Request, response: Response | None) -> None:
        with suppress(WiretestError):  # Whoever reads the body reports that it is beyond a limit.
            self._read_request(request)
            if response is not None:
                scrub_reply(self._read_response(response, request), self._known)

    def _add(self, values: Iterable[str], source: str = "") -> None:
        for value in values:
            self._known.add(value, source)

    def _read_request(self, request: Request) -> tuple[str, bytes | None]:
        """Learn its credentials. Gives the URL without them, and the body too if it had any."""
        if request in self._read:
            return self._read[request]
        to_model = bool(request.query and recognise(request))
        url, in_url = detection.redact_url(request.url, self._named, to_model=to_model)
        body, in_body = secret_fields.redact_request(request, self._named)
        self._add(in_url, "a request's URL")
        self._add(in_body, "a field of a request")
        self.keyring.learn_headers(request.headers.items())
        for piece in request.pieces:
            if isinstance(piece, bytes):
                self._known.learn_from(piece)
            elif piece not in self._learned_strings:
                self._learned_strings.add(piece)
                self._known.learn_from(piece.encode())
        named = self._named_fields
        # A long value is a piece of its own, and its key ends the piece before.
        if named and any(named.search(piece + b'x"') for piece in request.outline):
            body = self._redact_named(body or request.body)
        if body is None:  # An edited body is a copy of the whole history, too much to hold for each request.
            self._read[request] = url, None
        return url, body

    def _read_response(self, response: Response, request: Request) -> bytes:
        self.keyring.learn_headers(response.headers.items())
        if response.status >= 400:
            self.keyring.learn_headers(request.headers.items(), echoed=True)
        body = None
        if recognise(request) is None:
            body, secrets = secret_fields.redact_response(response, request, self._named)
            self._add(secrets, "a field of a response")
        return self._redact_named(body or response.body)

    def _redact_named(self, body: bytes) -> bytes:
        def redact(match: re.Match[bytes]) -> bytes:
            value = match[3].decode(errors="replace")
            for _ in range(len(match[2]).bit_length() + 1):  # Once for each level of JSON within JSON.
                value = jsontext.as_text(jsontext.parse(f'"{value}"'))
            self._add(secret_fields.credentials_in([value]))
            return match[1] + REDACTED.encode()

        return self._named_fields.sub(redact, body) if self._named_fields else body

    def _string(self, text: str) -> str:
        """Scrub a string, which is searched once however often it is sent."""
        count, clean = self._clean_strings.get(text, (-1, ""))
        if count != self._known.count:
            clean = self.keyring.remove_from(text)
            self._clean_strings[text] = self._known.count, clean
        return clean

    def _headers(self, headers: dict[str, str], is_kept: Callable[[str], bool]) -> dict[str, str]:
        kept = ((name, value) for name, value in headers.items() if is_kept(name))
        return {name: self._header(value) for name, value in kept if plain_name(name) not in self._named}

    def _header(self, value: str) -> str:
        if "?" in value or "@" in value:
            value = _URL.sub(lambda url: detection.redact_url(url[0], self._named)[0], value)
        return self._string(value)
