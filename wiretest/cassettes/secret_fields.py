"""Credentials that a body holds in a field of their own: token exchanges and MCP server settings.

These are replaced by position, so a dummy credential and a real one leave the same bytes.
"""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

from wiretest.cassettes.credentials import REDACTED, in_authorization, is_credential, plain_name, redact_form
from wiretest.conversation import jsontext
from wiretest.conversation.http import Request, Response

# Clients read a token's claims without checking its signature. This one says only that it lasts until 2100.
STAND_IN_JWT = "eyJhbGciOiJub25lIiwidHlwIjoiSldUIn0.eyJleHAiOjQxMDI0NDQ4MDB9.REDACTED"
_JWT = re.compile(r"eyJ[\w-]+\.[\w-]+\.[\w-]*")

_TOKENS = frozenset(
    {"accesstoken", "refreshtoken", "idtoken", "subjecttoken", "actortoken", "sessiontoken", "securitytoken"}
    | {"webidentitytoken", "authorizationtoken", "clientsecret", "clientassertion", "signedjwt"}
    | {"accesskeyid", "secretaccesskey"}
)
_KEYS = frozenset({"apikey", "xapikey", "authorization", "privatekey", "awssecretaccesskey", "awssessiontoken"})
# These are secret only beside a field that shows the object to be a grant.
_IN_A_GRANT = frozenset({"token", "password", "assertion", "code", "codeverifier", "devicecode", "key", "secret"})
_GRANT_SIGNS = _TOKENS | {"granttype", "expiresin", "expiresat", "expireson", "expiration", "refreshin"}
# What the user, the model or a tool wrote. Nothing under these keys is a credential by its name.
_CONTENT = frozenset(
    {"messages", "input", "inputs", "contents", "content", "system", "systeminstruction", "prompt", "documents"}
    | {"chathistory", "toolresults", "output", "choices", "candidates", "arguments", "args", "structuredcontent"}
    | {"function", "functions", "functiondeclarations", "toolconfig", "inputschema", "inputexamples", "outputschema"}
    | {"schema", "responseschema", "responsejsonschema", "responseformat", "format", "properties", "examples"}
)
_HINTS = (b'token"', b"secret", b'key"', b'keyid"', b'assertion"', b'authorization"', b"grant", b'jwt"')
_JSON_TOKEN = re.compile(rb'"(?:[^"\\]++|\\.)*+"|[\[\]{},]', re.DOTALL)
_FORM = re.compile(rb"[\w.%-]+=\S*\s*\Z")
_XML_FIELD = re.compile(rb"(<(?:AccessKeyId|SecretAccessKey|SessionToken|WebIdentityToken)>)([^<]+)")
_FORM_PART = re.compile(rb'(; name="(?:api[_-]?key|(?:access|refresh)_token|client_secret)"\r\n\r\n)([^\r]+)')
_BARE_TOKEN_PATH = re.compile(r"/latest/api/token$|/service-accounts/[^/]+/identity$")
_EXPIRY_DATE = re.compile(rb'(<Expiration>|"(?:Expiration|expiration|expireTime|expires_?[aA]t)" ?: ?")\d{4}-\d\d-\d\d')
_EXPIRY_NUMBER = re.compile(rb'("(?:Expiration|expiration|expires_?(?:[aA]t|[oO]n))" ?: ?"?)\d{10}')

_Path = tuple[str | int, ...]


class Redacted(NamedTuple):
    body: bytes | None
    """`None` if nothing was replaced."""
    secrets: list[str]


def redact_request(request: Request, named: Collection[str]) -> Redacted:
    if not request.size:
        return Redacted(None, [])
    if not isinstance(request.json, dict | list):
        return _redact_other(request.body, named)
    fields = {path: value for path, value, _ in _fields(request.json)}
    body = _replace_strings(request.body, dict.fromkeys(fields, REDACTED)) if fields else None
    return Redacted(body, _credentials(fields.values()))


def redact_response(response: Response, request: Request, named: Collection[str]) -> Redacted:
    """For traffic that is not a model's. A granted token is made to last, or clients would ask for another."""
    body = response.body
    if response.status == 200 and body and _BARE_TOKEN_PATH.search(request.path):
        token = body.decode(errors="replace").strip()
        return Redacted(_stand_in(token).encode(), _credentials([token]))
    lowered = body.lower()
    if any(hint in lowered for hint in _HINTS) and isinstance(parsed := jsontext.parse(body), dict | list):
        fields = list(_fields(parsed))
        # A tool may hand any other field to the model, so that is replaced everywhere or nowhere.
        granted = {path: _stand_in(value) for path, value, is_token in fields if is_token}
        found = Redacted(_replace_strings(body, granted) if granted else None, _credentials(one[1] for one in fields))
    else:
        found = _redact_other(body, named)
    if found.body is None:
        return found
    return found._replace(
        body=_EXPIRY_NUMBER.sub(rb"\g<1>4102444800", _EXPIRY_DATE.sub(rb"\g<1>2100-01-01", found.body))
    )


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
        secrets = _credentials(value.decode(errors="replace") for _, value in pattern.findall(body))
        redacted = pattern.sub(rb"\1" + REDACTED.encode(), body)
    return Redacted(None if redacted == body else redacted, secrets)


def _stand_in(token: str) -> str:
    return STAND_IN_JWT if _JWT.fullmatch(token) else REDACTED


def _credentials(values: Iterable[str]) -> list[str]:
    return [secret for value in values for secret in in_authorization(value) if is_credential(secret)]


def _fields(root: Any) -> Iterator[tuple[_Path, str, bool]]:
    """The path and value of each secret string, and whether it is a granted token."""
    pending: list[tuple[_Path, Any]] = [((), root)]
    while pending:
        path, node = pending.pop()
        if isinstance(node, list):
            pending += [((*path, at), item) for at, item in enumerate(node) if isinstance(item, dict | list)]
            continue
        names = {key: plain_name(key) for key in node}
        is_grant = not _GRANT_SIGNS.isdisjoint(names.values()) or path[-1:] == ("authentication",)
        is_tool = "name" in node and path[-2:-1] == ("tools",)
        for key, name in names.items():
            value = node[key]
            if isinstance(value, str):
                is_token = name in _TOKENS or (
                    is_grant and name in _IN_A_GRANT and (name, value) != ("code", "Success")
                )
                if value and (is_token or name in _KEYS):
                    yield (*path, key), value, is_token
            elif name == "headers" and isinstance(value, dict) and _is_server(names.values()):
                yield from _server_headers((*path, key), value)
            elif isinstance(value, dict | list) and name not in _CONTENT and not (is_tool and name == "parameters"):
                pending.append(((*path, key), value))


def _is_server(names: Collection[str]) -> bool:
    return any(name in names for name in ("serverurl", "serverlabel", "url"))


def _server_headers(path: _Path, headers: dict[str, Any]) -> Iterator[tuple[_Path, str, bool]]:
    """An MCP server can take its credential in a header of any name."""
    for name, value in headers.items():
        if value and isinstance(value, str) and name.lower() not in ("accept", "content-type", "user-agent"):
            yield (*path, name), value, False


def _replace_strings(body: bytes, replacements: dict[_Path, str]) -> bytes:
    """Replace the strings at these paths of a valid JSON text, and keep every other byte."""
    deepest = max(map(len, replacements))
    parts, taken = [], 0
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
            parts += [body[taken : match.start() + 1], replacement.encode()]
            taken = match.end() - 1
    return b"".join([*parts, body[taken:]])
