"""Tells a credential from a placeholder, and finds those in the environment, headers and URLs.

Whatever is found here is removed wherever else it turns up, so a false find would alter ordinary text.
"""

import os
import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from itertools import chain, starmap
from typing import Any
from urllib.parse import unquote, unquote_plus

from wiretest.conversation.media import decode_base64

REDACTED = "REDACTED"
SHORTEST = 8
# For names such as `key`, `code` and a cookie's, which hold ordinary values too.
SHORTEST_IF_UNSURE = 16

_PLACEHOLDER = re.compile(
    r"(?:test(?:ing)?|dummy|fake|mock|example|placeholder|changeme|empty|none|unused|not|no|needed|required|set|your"
    r"|my|here|local|ollama|lm|studio|sk|ant|api|key|token|password|access|openai|anthropic|google|gemini"
    r"|redacted|x++|[\W_])++",
    re.IGNORECASE,
)
_ORDINARY = re.compile(
    r"[A-Za-z][a-z]{0,11}|[A-Z]{1,11}|[\d.]{1,15}|<.*>|\[.*\]"  # A word, a number or a tokeniser's mark.
    r"|[a-z][a-z+]*://.*|[A-Z][a-z]+/[A-Za-z_]+"  # A URL or a time zone.
    # A path. A key in base64 can start with a slash too, but is long and has capitals.
    r"|(?:~|\.{1,2}|[A-Za-z]:)[/\\].*|/(?:.{0,30}|[^A-Z]*|.*[._ -].*)|[\w./\\ -]+\.(?:json|pem|txt|key|p12)"
)
_SECRET_VARIABLE = re.compile(
    r"(?:^|_)(?:(?:API|ACCESS|SECRET|PRIVATE|AUTH)_?(?:KEYS?|TOKEN)|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|PAT"
    r"|CREDENTIALS?|ACCESS_KEY_ID|(?:API_KEY|BEARER_TOKEN)_\w+|(?P<unsure>KEY))(?:_\d+)?$"
    r"|^OPENAI_(?:ORG_ID|ORGANIZATION|PROJECT_ID)$"
)
_NOT_SECRET_VARIABLE = re.compile(
    r"(?:PUBLIC|GPG|CACHE|SORT|PARTITION|PRIMARY|PROJECT|OBJECT|S3|ROUTING|IDEMPOTENCY)_KEY$"
    r"|_(?:FILE|PATH|NAME|HEADER|ENV|VAR|HELPER|LOCATION)$"
)
_SECRET_HEADER = re.compile(
    r"(?:^|[-_])(?:auth|authorization|authentication|identity-header|token|secret|password|credentials?|api[-_]?key"
    r"|(?<!idempotency-)(?<!websocket-)(?<!cache-)key)$"
)
_ACCOUNT_HEADERS = ("organization", "organization-id", "account-id", "openai-project")
_ACCOUNT_ID = re.compile(r"\d|^(?:org|proj)[-_]")
_NOT_SECRET_HEADER = re.compile(r"(?:page|continuation|next|idempotency|client)-token$")
_SECRET_PARAMETER = re.compile(
    r"(?:x(?:amz|goog))?(?:api(?:key|token)|subscriptionkey|(?:access|auth|bearer|id|refresh|subject|actor|security"
    r"|session|webidentity)token|clientsecret|(?:client|saml)?assertion|authorization|password|secret|signature|sig"
    r"|credential|awsaccesskeyid|codeverifier)|(?P<unsure>key|token)"
)
_USERINFO = re.compile(r"(?<=://)[^/?#\s]*@")
_PARAMETER = re.compile(r"(?<![^?&#])([^=&?#]++)=([^&#]*+)")
_SIGNED_WITH = re.compile(r"Credential=([^/,\s]+)|Signature=([^,\s]+)")


@lru_cache(maxsize=256)
def is_credential(value: str, shortest: int = SHORTEST) -> bool:
    """False for `test`, `ollama`, `not-needed`, a path and the like."""
    return len(value) >= shortest and not _PLACEHOLDER.fullmatch(value) and not _ORDINARY.fullmatch(value)


@lru_cache(maxsize=1024)
def plain_name(name: str) -> str:
    """`api_key`, `apiKey` and `Api-Key` are one name."""
    return name.lower().replace("_", "").replace("-", "")


def undecoded_environment() -> Any:
    """`os.environ` decodes each name and value at every access, which is slow."""
    return getattr(os.environ, "_data", os.environ)


def in_environment() -> Iterator[str]:
    # Each test asks, and decoding every variable anew is most of the work.
    undecoded = undecoded_environment()
    return chain.from_iterable(starmap(_in_variable, list(undecoded.items())))


@lru_cache(maxsize=1024)
def _in_variable(raw_name: str | bytes, raw_value: str | bytes) -> list[str]:
    name, value = os.fsdecode(raw_name).upper(), os.fsdecode(raw_value).strip()
    match = None if _NOT_SECRET_VARIABLE.search(name) else _SECRET_VARIABLE.search(name)
    if match and is_credential(value, SHORTEST_IF_UNSURE if match["unsure"] else SHORTEST):
        return [value]
    return _in_userinfo(value)


def in_headers(headers: dict[str, str], named: Collection[str], *, echoed: bool) -> Iterator[str]:
    """`echoed` says that the response is an error, the only kind that quotes a request's signature."""
    for name, value in headers.items():
        if name in ("cookie", "set-cookie"):
            cookies = (pair.partition("=")[2].strip(' "') for pair in re.split(r"[;,\n]", value))
            yield from (one for one in cookies if is_credential(one, SHORTEST_IF_UNSURE) and _is_opaque(one))
        elif is_secret_header(name) or (named and plain_name(name) in named):
            yield from filter(is_credential, in_authorization(value, echoed=echoed))
        # These can hold the company's plain name instead of an id, and so can any prompt.
        elif name.endswith(_ACCOUNT_HEADERS) and _ACCOUNT_ID.search(value) and is_credential(value):
            yield value


def _is_opaque(cookie: str) -> bool:
    """Not a date, a host name or a path, which attributes hold."""
    return not re.fullmatch(r"[a-z.-]*\.[a-z]+|/.*|.* .*", cookie)


@lru_cache(maxsize=512)
def is_secret_header(name: str) -> bool:
    return bool(_SECRET_HEADER.search(name)) and not _NOT_SECRET_HEADER.search(name)


def in_authorization(value: str, *, echoed: bool = False) -> list[str]:
    """The secret parts of a value such as `Bearer ...`."""
    scheme, _, rest = value.strip().partition(" ")
    if signed := _SIGNED_WITH.findall(rest):
        return [key_id or signature for key_id, signature in signed if key_id or echoed]
    if scheme.lower() == "basic" and (pair := decode_base64(rest)):
        user, _, password = pair.decode(errors="replace").partition(":")
        return [rest, password or user]
    return [rest.strip() if rest and scheme.isalpha() else value.strip()]


def redact_url(url: str, named: Collection[str], *, to_model: bool = False) -> tuple[str, list[str]]:
    """The URL without its credentials, and those that are worth looking for elsewhere."""
    found: list[str] = []
    if "@" in url:
        found += _in_userinfo(url)
        url = _USERINFO.sub("", url, count=1)
    start, mark, query = url.partition("?")
    if query:
        query, in_query = redact_form(query, named, to_model=to_model)
        found += in_query
    return start + mark + query, found


def redact_form(form: str, named: Collection[str], *, to_model: bool = False) -> tuple[str, list[str]]:
    found: list[str] = []

    def redact(match: re.Match[str]) -> str:
        name, value = plain_name(unquote(match[1])), unquote_plus(match[2])
        secret = _SECRET_PARAMETER.fullmatch(name)
        # A `code` is an OAuth grant or an Azure Functions key if it is long, and else a country, say.
        is_code = name == "code" and ("grant_type=" in form or is_credential(value, SHORTEST_IF_UNSURE))
        if not (value and (secret or is_code or name in named)):
            return match[0]
        spellings = {value, unquote(match[2])} if not name.endswith("credential") else {value.partition("/")[0]}
        unsure = secret and secret["unsure"] and not (to_model or name in named)
        shortest = SHORTEST_IF_UNSURE if unsure else SHORTEST
        found.extend(spelling for spelling in spellings if is_credential(spelling, shortest))
        return f"{match[1]}={REDACTED}"

    return _PARAMETER.sub(redact, form), found


def _in_userinfo(url: str) -> list[str]:
    if not (userinfo := _USERINFO.search(url)):
        return []
    user, _, password = map(unquote, userinfo[0][:-1].partition(":"))
    secret, shortest = (password, SHORTEST) if password else (user, SHORTEST_IF_UNSURE)
    return [secret] if is_credential(secret, shortest) else []
