"""Finds the credentials in the environment, in headers and in a request's URL.

Whatever is found here is removed wherever else it turns up, so a false find would alter ordinary text.
"""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from urllib.parse import unquote, unquote_plus

from wiretest.conversation.media import decode_base64
from wiretest.secrets.guessing import (
    SHORTEST,
    SHORTEST_CODE,
    SHORTEST_IF_UNSURE,
    is_credential,
    is_dummy,
    is_generated,
    is_random,
)

REDACTED = "REDACTED"
# Clients read a token's claims without checking its signature. This one says only that it lasts until 2100.
STAND_IN_JWT = "eyJhbGciOiJub25lIiwidHlwIjoiSldUIn0.eyJleHAiOjQxMDI0NDQ4MDB9.REDACTED"

_SECRET_VARIABLE = re.compile(
    r"(?:^|_)(?:(?:API|ACCESS|SECRET|PRIVATE|AUTH|OPENAI|ANTHROPIC|MASTER|SIGNING|ENCRYPTION)_?(?:KEYS?|TOKEN)|TOKEN"
    r"|SECRET|PASSWORD|PASSWD|PASSPHRASE|PAT|CREDENTIALS?|ACCESS_KEY_ID|(?:API_KEY|BEARER_TOKEN)_\w+|(?P<unsure>KEY))"
    r"(?:_\d+)?$|^(?:PGPASSWORD|(?P<account>OPENAI_(?:ORG_ID|ORGANIZATION|PROJECT_ID)))$"
)
_NOT_SECRET_NAME = re.compile(
    r"(?:PUBLIC|PUBLISHABLE|SITE|GPG|CACHE|SORT|PARTITION|PRIMARY|PROJECT|OBJECT|S3|ROUTING|IDEMPOTENCY|MODEL)_KEY$"
    r"|(?:^|_)(?:NEXT|PREV|PREVIOUS|PAGE|PAGING|PAGINATION|CONTINUATION|CONTINUE|CURSOR|SCROLL|SYNC|DELTA|SKIP|RESUME"
    r"|RESUMPTION|START|STARTING|AFTER|IDEMPOTENCY|REQUEST|CART|EOS|BOS|PAD|STOP|END|SEP|MASK)_?(?:[A-Z]+_)?TOKEN$"
    r"|(?:^|_)CURSOR$|_(?:FILE|PATH|NAME|HEADER|ENV|VAR|HELPER|LOCATION|PROVIDER|SOURCE|TYPE|MODE|PREFIX|PARAM|FIELD)$"
)
_SECRET_TOKEN = re.compile(r"(?:API|ACCESS|AUTH|SECRET|SESSION)_TOKEN$")
_SECRET_HEADER = re.compile(
    r"(?:^|[-_])(?:auth|authorization|authentication|identity-header|token|secret|password|credentials?|api[-_]?key"
    r"|(?<!idempotency-)(?<!websocket-)(?<!cache-)key)$"
)
_ACCOUNT_HEADERS = ("organization", "organization-id", "account-id", "openai-project")
_SURE_HEADER = re.compile(r"(?<!key)$|(?:api|access|secret|auth|subscription|functions|virtual|master)[-_]?key$")
_NOT_SECRET_HEADER = re.compile(r"(?:page|continuation|next|idempotency|client)-token$")
_SECRET_PARAMETER = re.compile(
    r"(?:x(?:amz|goog))?(?:api(?:key|token)|subscriptionkey|(?:access|auth|bearer|id|refresh|subject|actor|security"
    r"|session|webidentity)token|clientsecret|(?:client|saml)?assertion|authorization|password|secret|signature|sig"
    r"|credential|awsaccesskeyid|codeverifier)|(?P<unsure>key|token)"
)
_SHORTEST_KEY = 12
_USERINFO = re.compile(r"(?<=://)[^/?#\s]*@")
_PARAMETER = re.compile(r"(?<![^?&#])([^=&?#]++)=([^&#]*+)")
_SIGNED_WITH = re.compile(r"Credential=([^/,\s]+)|Signature=([^,\s]+)")


@lru_cache(maxsize=1024)
def plain_name(name: str) -> str:
    """The name in a form that is equal for `api_key`, `apiKey` and `Api-Key`."""
    return name.lower().replace("_", "").replace("-", "")


def holds_no_secret(name: str) -> bool:
    """Whether a name in capitals only sounds secret, as `CACHE_KEY` and `NEXT_PAGE_TOKEN` do."""
    return bool(_NOT_SECRET_NAME.search(name)) and not _SECRET_TOKEN.search(name)


@lru_cache(maxsize=1024)
def in_variable(name: str, value: str) -> list[tuple[str, bool]]:
    """What a variable holds in a credential's place, each with whether it is a credential."""
    name, value = name.upper(), value.strip()
    found = [(secret, True) for secret in _in_userinfo(value)]
    if not (match := _SECRET_VARIABLE.search(name)):
        return found
    if holds_no_secret(name):
        is_secret = False
    elif match["account"]:
        is_secret = _is_account_id(value)
    else:
        is_secret = is_generated(value) if match["unsure"] else is_credential(value)
    return [*found, (value, is_secret)]


def in_header(name: str, value: str, named: Collection[str], *, echoed: bool) -> Iterator[tuple[str, bool]]:
    """What a header holds in a credential's place. With `echoed`, signatures too, which only errors quote."""
    if name in ("cookie", "set-cookie"):
        cookies = (pair.partition("=")[2].strip(' "') for pair in re.split(r"[;,\n]", value))
        yield from ((one, True) for one in cookies if is_credential(one, SHORTEST_IF_UNSURE) and _is_opaque(one))
    elif (is_named := plain_name(name) in named) or is_secret_header(name):
        is_sure = is_named or _SURE_HEADER.search(name)
        for one in in_authorization(value, echoed=echoed):
            yield one, is_credential(one) and bool(is_sure or is_random(one))
    elif name.endswith(_ACCOUNT_HEADERS):
        yield value, _is_account_id(value)


def _is_account_id(value: str) -> bool:
    """Whether the value is an account's id, and not its plain name, which any prompt may hold."""
    return is_credential(value) and " " not in value and (value.startswith(("org-", "proj_")) or is_random(value))


def _is_opaque(cookie: str) -> bool:
    """Whether a cookie is none of a date, a host name or a path, which attributes hold."""
    return not re.fullmatch(r"[a-z.-]*\.[a-z]+|[a-z]{1,12}(?:[-_][a-z]{1,12})+|/.*|.* .*", cookie)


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
        if name in named or (name == "code" and "grant_type=" in form):
            is_secret = True
        # These two are as often a country, a setting or a coin, and two such requests must not look alike.
        elif name == "code":
            is_secret = is_generated(value, SHORTEST_CODE)
        elif secret and secret["unsure"] and not to_model:
            is_secret = is_generated(value, _SHORTEST_KEY) or is_dummy(value)
        else:
            is_secret = bool(secret)
        if not (value and is_secret):
            return match[0]
        spellings = {value, unquote(match[2])} if not name.endswith("credential") else {value.partition("/")[0]}
        found.extend(filter(is_credential, spellings))
        return f"{match[1]}={REDACTED}"

    return _PARAMETER.sub(redact, form), found


def _in_userinfo(url: str) -> list[str]:
    if not (userinfo := _USERINFO.search(url)):
        return []
    user, _, password = map(unquote, userinfo[0][:-1].partition(":"))
    secret, shortest = (password, SHORTEST) if password else (user, SHORTEST_IF_UNSURE)
    return [secret] if is_credential(secret, shortest) else []
