"""Credentials that a body holds in a field of their own: token exchanges and MCP server settings.

These are replaced by position, so a dummy credential and a real one leave the same bytes.
"""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

from wiretest.conversation import jsontext
from wiretest.conversation.http import Request, Response
from wiretest.conversation.spans import spliced
from wiretest.secrets.detection import (
    REDACTED,
    STAND_IN_JWT,
    in_authorization,
    is_secret_header,
    plain_name,
    redact_form,
    redact_url,
)
from wiretest.secrets.guessing import SHORTEST, SHORTEST_IF_UNSURE, is_credential, is_dummy, is_generated

_JWT = re.compile(r"eyJ[\w-]+\.[\w-]+\.[\w-]*")

_TOKENS = frozenset(
    {"accesstoken", "refreshtoken", "idtoken", "subjecttoken", "actortoken", "sessiontoken", "securitytoken"}
    | {"webidentitytoken", "authorizationtoken", "clientsecret", "clientassertion", "signedjwt"}
    | {"accesskeyid", "secretaccesskey"}
)
_KEYS = frozenset({"apikey", "xapikey", "authorization", "privatekey", "awssecretaccesskey", "awssessiontoken"})
# These are secret only in an object that has, or sits under, one of the given keys.
_SECRET_BESIDE = {
    "token": _TOKENS,
    "value": {"clientsecret"},
    "key": {"authentication"},
    "connectionstring": {"authentication"},
    **{name: {"granttype"} for name in ("assertion", "code", "codeverifier", "devicecode")},
}
_EXPIRIES = frozenset({"expiresin", "expiresat", "expireson", "expiration"})
# What the user, the model or a tool wrote. Nothing under these keys is a credential by its name.
_CONTENT = frozenset(
    {"messages", "input", "inputs", "contents", "content", "system", "systeminstruction", "prompt", "documents"}
    | {"chathistory", "toolresults", "output", "choices", "candidates", "arguments", "args", "structuredcontent"}
    | {"function", "functions", "functiondeclarations", "toolconfig", "inputschema", "inputexamples", "outputschema"}
    | {"schema", "responseschema", "responsejsonschema", "responseformat", "format", "properties", "examples"}
)
_HINTS = (b'token"', b"secret", b"passw", b'key"', b'keyid"', b'assertion"', b'authorization"', b"grant", b'jwt"')
_JSON_TOKEN = re.compile(rb'"(?:[^"\\]++|\\.)*+"|[\[\]{},]', re.DOTALL)
_FORM = re.compile(rb"[\w.%-]+=\S*\s*\Z")
_XML_FIELD = re.compile(rb"(<(?:AccessKeyId|SecretAccessKey|SessionToken|WebIdentityToken)>)([^<]+)")
_FORM_PART = re.compile(rb'(; name="(?:api[_-]?key|(?:access|refresh)_token|client_secret)"\r\n\r\n)([^\r]+)')
_BARE_TOKEN_PATH = re.compile(r"/latest/api/token$|/service-accounts/[^/]+/identity$")
_EXPIRY_DATE = re.compile(rb'(<Expiration>|"(?:Expiration|expiration|expireTime|expires_?[aA]t)" ?: ?")\d{4}-\d\d-\d\d')
_EXPIRY_NUMBER = re.compile(rb'("(?:Expiration|expiration|expires_?(?:[aA]t|[oO]n))" ?: ?"?)\d{10}')

_Path = tuple[str | int, ...]


class _Field(NamedTuple):
    path: _Path
    value: str
    granted: bool = False
    """It is a token that one party issues to the other."""
    spreads: bool = True
    """Its value is a secret wherever else it turns up."""
    instead: str = REDACTED


class Redacted(NamedTuple):
    body: bytes | None
    """`None` if nothing was replaced."""
    secrets: list[str]


def redact_request(request: Request, named: Collection[str]) -> Redacted:
    if not request.size:
        return Redacted(None, [])
    if not isinstance(request.json, dict | list):
        return _redact_other(request.body, named)
    fields = list(_fields(request.json))
    body = _replace_strings(request.body, {field.path: field.instead for field in fields}) if fields else None
    return Redacted(body, credentials_in(field.value for field in fields if field.spreads))


def redact_response(response: Response, request: Request, named: Collection[str]) -> Redacted:
    """Redact a response that is not a model's. A granted token is made to last, or clients would ask again."""
    body = response.body
    if response.status == 200 and body and _BARE_TOKEN_PATH.search(request.path):
        token = body.decode(errors="replace").strip()
        return Redacted(_stand_in(token).encode(), credentials_in([token]))
    if may_hold_fields(body) and isinstance(parsed := jsontext.parse(body), dict | list):
        fields = list(_fields(parsed))
        # A tool may hand any other field to the model, so that is replaced everywhere or nowhere.
        granted = {field.path: _stand_in(field.value) for field in fields if field.granted}
        secrets = credentials_in(field.value for field in fields if field.spreads)
        found = Redacted(_replace_strings(body, granted) if granted else None, secrets)
    else:
        found = _redact_other(body, named)
    lasting = found.body and _EXPIRY_NUMBER.sub(rb"\g<1>4102444800", _EXPIRY_DATE.sub(rb"\g<1>2100-01-01", found.body))
    return Redacted(lasting, found.secrets)


def may_hold_fields(body: bytes) -> bool:
    """Whether the body is worth parsing for credentials. Most JSON is not."""
    lowered = body.lower()
    return any(hint in lowered for hint in _HINTS)


def named_fields(names: Collection[str]) -> re.Pattern[bytes]:
    """Matches a string under one of the user's own keys, also in JSON within a string. Group 3 is its text."""
    keys = "|".join("[_-]?".join(map(re.escape, name)) for name in names).encode()
    return re.compile(rb'("(?:%s)(\\*)"\s*:\s*\2")((?:[^"\\]++|(?!\2")\\++"?)++)(?=\2")' % keys, re.IGNORECASE)


def _redact_other(body: bytes, named: Collection[str]) -> Redacted:
    if _FORM.match(body):
        form, secrets = redact_form(body.decode("latin-1"), named)
        redacted = form.encode("latin-1")
    else:
        pattern = _FORM_PART if body.startswith(b"--") else _XML_FIELD
        secrets = credentials_in(value.decode(errors="replace") for _, value in pattern.findall(body))
        redacted = pattern.sub(rb"\1" + REDACTED.encode(), body)
    return Redacted(None if redacted == body else redacted, secrets)


def _stand_in(token: str) -> str:
    return STAND_IN_JWT if _JWT.fullmatch(token) else REDACTED


def credentials_in(values: Iterable[str]) -> list[str]:
    return [secret for value in values for secret in in_authorization(value) if is_credential(secret)]


def _fields(root: Any) -> Iterator[_Field]:
    pending: list[tuple[_Path, Any]] = [((), root)]
    while pending:
        path, node = pending.pop()
        if isinstance(node, list):
            pending += [((*path, at), item) for at, item in enumerate(node) if isinstance(item, dict | list)]
            continue
        above = [plain_name(step) for step in path if isinstance(step, str)]
        names = {key: plain_name(key) for key in node}
        for key, name in names.items():
            value = node[key]
            if isinstance(value, dict | list):
                if name == "headers" and isinstance(value, dict) and ("tools" in above or "mcpservers" in above):
                    yield from _server_headers((*path, key), value)
                elif name not in _CONTENT and (name != "parameters" or "tools" not in above):
                    pending.append(((*path, key), value))
            elif not (value and isinstance(value, str)):
                continue
            elif name in _TOKENS or (name in _SECRET_BESIDE and _SECRET_BESIDE[name] & {*names.values(), *above[-1:]}):
                yield _Field((*path, key), value, granted=True)
            elif name == "token" and _EXPIRIES.intersection(names.values()):
                if is_generated(value, SHORTEST) or is_dummy(value):  # Coupons and coins expire too.
                    yield _Field((*path, key), value, granted=True)
            elif name in _KEYS:
                yield _Field((*path, key), value)
            elif name == "password":  # Outside a grant it is most likely a tool's argument, passed on.
                yield _Field((*path, key), value, spreads="granttype" in names.values())
            elif name in ("url", "serverurl") and ("tools" in above or "mcpservers" in above):
                url, in_url = redact_url(value, ())
                if url != value:
                    yield from (_Field((*path, key), secret, instead=url) for secret in in_url or [""])


def _server_headers(path: _Path, headers: dict[str, Any]) -> Iterator[_Field]:
    """The headers for an MCP server, which can take its credential under any name."""
    for name, value in headers.items():
        if value and isinstance(value, str) and name.lower() not in ("accept", "content-type", "user-agent"):
            yield _Field(
                (*path, name), value, spreads=is_secret_header(name.lower()) or len(value) >= SHORTEST_IF_UNSURE
            )


def _replace_strings(body: bytes, replacements: dict[_Path, str]) -> bytes:
    """Replace the strings at these paths of a valid JSON text, and keep every other byte."""
    if b"\0" in body:  # JSON in UTF-16, which the pattern would misread.
        return body
    deepest = max(map(len, replacements))
    spans = []
    path: list[Any] = []  # In an object, the last step is `None` until its key is read.
    for match in _JSON_TOKEN.finditer(body):
        first = body[match.start()]
        if first in b"[{":
            path.append(0 if first == ord("[") else None)
        elif first in b"]}":
            path.pop()
        elif first == ord(","):
            path[-1] = path[-1] + 1 if isinstance(path[-1], int) else None
        elif path[-1] is None:
            path[-1] = json.loads(match[0]) if len(path) <= deepest else ""
        elif len(path) <= deepest and (replacement := replacements.get(tuple(path))):
            spans.append((match.start(), match.end(), json.dumps(replacement).encode()))
    return spliced(body, spans)
