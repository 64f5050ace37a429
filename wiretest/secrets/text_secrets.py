"""Finds credentials in free text by what stands before them: a name, a scheme, or the start of a URL.

The text can be JSON-escaped any number of times. A find never holds a quote or half an escape, so JSON stays valid.
A name alone proves nothing, since code and documentation use the same names: the value must look the part too.
"""

import re
from collections.abc import Collection, Iterator
from functools import cache, lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from wiretest.conversation.media import decode_base64
from wiretest.secrets.detection import REDACTED, STAND_IN_JWT, holds_no_secret, plain_name
from wiretest.secrets.guessing import (
    SHORTEST,
    SHORTEST_CODE,
    SHORTEST_IF_UNSURE,
    is_credential,
    is_example,
    is_generated,
    is_random,
    is_strong_password,
    speaks_of_a_secret,
)

_QUOTE = rb"""(?:\\{0,15}+["'`]|&quot;|\\{1,8}+u002[27])"""
_SPACE = rb"(?:[ \t]|\\{1,8}+t){0,40}+"
_EQUALS = rb"(?:=|\\{1,8}+u003d)"
_LINE_BREAK = rb"(?:\s|\\{1,8}+[nrt]){0,80}+"
_STAGES = "prod|production|staging|dev|live|base|bedrock"
# From the end of a name to the start of its value.
_LINK = (
    rb"(?:_(?:\d{1,2}|%(stages)s))?+(?P<name_end>)(?P<closed>%(q)s\]?|\*\*)?"
    rb"(?:,?%(n)s%(q)s?value%(q)s?%(s)s[:=]|(?P<sign>%(s)s(?:: ?str ?=|=>|:=|:(?:\*\*)?|%(e)s)|%%3d|>)"
    rb"|(?P<loose>,(?= ?%(q)s)| is:?(?= )|(?=[ \t])))%(s)s(?P<opened>b?%(q)s)?"
    rb"(?P<scheme>(?:bearer|token|basic|bot|api-?key|key|ssws) )?(?=[^\s,])"
) % {b"q": _QUOTE, b"s": _SPACE, b"e": _EQUALS, b"n": _LINE_BREAK, b"stages": _STAGES.encode()}
_NAME_ENDS = (
    *(rb"key(?:_?id|-data)?+", rb"token", rb"secret", rb"pass(?:word|wd|phrase)?+", rb"pwd"),
    *(rb"sig(?:nature)?+", rb"credentials?+", rb"auth(?:orization)?+", rb"code(?==)"),
)
_NAME_BYTES = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"
_END_OF_ESCAPE = re.compile(rb"(?<=\\)(?:[nrt]|u[\da-fA-F]{4})|(?<=%)[\dA-Fa-f]{2}")
_BEFORE_PARAMETER = (b"?", b"&", b"#", b"&amp;", b"\\u0026", b"%26", b"%3f")
_WORD = re.compile(r"[A-Z]?[a-z\d]+|[A-Z\d]+(?![a-z])")

_ESCAPE = rb"\\{1,8}+(?:/|u00(?:2[bB]|3[dD]))"
_TOKEN = re.compile(rb"(?:[\w.~+/=%%|-]++|:(?=\w)|%s)++" % _ESCAPE)
_ENCODED_TOKEN = re.compile(rb"(?:[\w.~-]++|%(?!26))++")
_BARE_PASSWORD = re.compile(rb"(?:[\w.~+/=%%!@#$^*?:|(){}\[-]++|(?:&|\\{1,8}+u0026)(?![\w;-]{1,40}=)|%s)++" % _ESCAPE)
_QUOTED_PASSWORD = re.compile(rb"""(?:[^\x00-\x20"'`\\&]++|&(?!quot;)|\\{1,8}+(?:/|u(?!002[27])[\da-fA-F]{4}))++""")
_CLOSING_QUOTE = re.compile(_QUOTE)
_UNESCAPE = re.compile(r"\\++(?:u([\da-fA-F]{4}))?")
_LONG_VALUE = 256
_CHOSEN = 12

_PASSWORD_NAME = re.compile(r"(?:password|passwd|passphrase|(?:^|_)pwd|(?:db|smtp|mail|admin|user|redis|sql)_pass)$")
_KEY_NAME = re.compile(
    r"(?:^|_)(?:(?:api|access|secret|private|auth|account|subscription|signing|encryption|master|admin|app|application"
    r"|license|client|consumer|functions|service|service_role|openai|anthropic|gemini|azure|stripe|storage_account)_?key(?:_data)?|aws_?access_?key_?id"
    r"|(?:access|refresh|auth|oauth|bearer|api|session|security|id|identity|bot|private|personal|sas|github|gitlab"
    r"|slack|npm|hf|vault)_?token|(?:client)?secret|authorization|access_signature|(?:amz|goog)_signature)$"
)
_PARAMETER_NAME = re.compile(r"(?:^|_)(?:sig|signature)$")
_UNSURE_NAME = re.compile(r"(?:^|_)(?:key|token|auth|credentials?|pass)$")
_SUFFIX = re.compile(rf"_(?:\d+|{_STAGES})$")
_GRANT = re.compile(rb"token_?type|expires_?in|refresh_?token", re.IGNORECASE)
_SIGNER = re.compile(r"^x_(?:amz|goog)_credential$")
_IDENTIFIER = re.compile(r"(?=.+[._])[A-Za-z_][\w.]*|.*[(\[].*")
_DOTTED_NAME = re.compile(r"[A-Za-z_]\w*\.[\w.]+")
_CALL = re.compile(r"[\w.]*[(\[]")
_SYMBOL = re.compile(r"[!@#$^&*]")
_HASH_OR_TIME = re.compile(r"\$\w{1,12}\$|(?:pbkdf2|scrypt|sha\d)\w*[$:-]|\d{4}-\d\d-\d\d")
_TYPE_OR_GETTER = re.compile(r"[\w.]*(?:Key|Token|Secret|Password)(?:V\d)?")

_PARAMETER = re.compile(rb"(?:[?&](?:amp;)?|u0026)([\w-]{1,80}+)=")
_BEARER = re.compile(rb"bearer(?: {1,4}|%20)")
_BASIC = re.compile(rb"Basic ((?:[A-Za-z0-9+/=]++|%s)++)" % _ESCAPE)
_COOKIES = re.compile(rb"cookie%s?: ?%s?([^\r\n\"'\\]{1,4096}+)" % (_QUOTE, _QUOTE))
_COOKIE = re.compile(rb"(?:^|; ?)[\w.-]*?(?:sess|sid|auth|token|jwt|login|remember)[\w.-]*+=([\w.~+/=%|:-]++)")
_JWT = re.compile(rb"eyJ[\w-]{8,}+(?:(\.[\w-]*+\.[\w-]{8,}+)(?:\.[\w-]{8,}+\.[\w-]{8,}+)?)?")
_USERINFO = re.compile(
    rb""":\\{0,8}+/\\{0,8}+/(?P<user>[\w.%+~$@-]{0,200}+)"""
    rb"""(?::(?!\d{1,5}[/?#,;)|])(?P<password>[^\s"'`\\<>/]{1,256}|[\w+/=%!-]{1,256})@(?=[\w\[/$-]|\{))?"""
)
_OTHER_LOGINS = [
    re.compile(rb""" (?:-u|--user)[ =]%s?(?P<user>[\w.@-]{1,80}+):(?P<password>[\w.~+=%%!@#$^*?-]{6,256}+)""" % _QUOTE),
    re.compile(rb""":(?P<user>)(?P<password>[\w.~+=%!#$^*?-]{1,128}+)@tcp\("""),
]
_USUAL_PASSWORD = re.compile(
    r"(?:my|your|the|db|user|super|top|some|[\W_])*+(?:pass(?:word|wd)?|pwd?|p|secret|postgres|root|admin|guest|bar"
    r"|(?:api|access)?[_-]?(?:key|token)|x-oauth-basic|group)\d{,3}",
    re.IGNORECASE,
)
_WEBHOOKS = [
    re.compile(start.replace(b"/", rb"\\{0,8}+/") + rb"([\w:-]{20,}+)")
    for start in (rb"hooks\.slack\.com/services/\w++/\w++/", rb"/api/webhooks/\d{10,}+/", rb"api\.telegram\.org/bot")
]


class FoundSecret(NamedTuple):
    start: int
    end: int
    values: tuple[str, ...]
    """The forms of it that are worth looking for elsewhere."""


def find_in_text(data: bytes, named: Collection[str] = ()) -> list[FoundSecret]:
    """Find the credentials that a text gives away. In a URL, any value under a name in `named` is one."""
    if _is_base64(data):
        return []
    lowered = data.lower()
    found = [*_after_names(data, lowered), *_after_schemes(data, lowered), *_logins(data), *_by_form(data)]
    for match in _PARAMETER.finditer(data) if named else ():
        if plain_name(match[1].decode()) in named and (value := _TOKEN.match(data, match.end())):
            found.append(_found(*value.span(), _text(value[0])))
    return found


def _is_base64(data: bytes) -> bool:
    start = data.find(b";base64,", 0, 100) + 8 if data.startswith(b"data:") else 0
    return all(data.find(mark, start, len(data) - 2) < 0 for mark in (b":", b" ", b".", b"=", b">", b"%", b"\t"))


def _text(raw: bytes) -> str:
    return _UNESCAPE.sub(lambda escape: chr(int(escape[1], 16)) if escape[1] else "", raw.decode(errors="replace"))


def _found(start: int, end: int, *values: str) -> FoundSecret:
    forms = dict.fromkeys(form for value in values for form in (value, unquote(value)))
    return FoundSecret(start, end, tuple(form for form in forms if _is_distinctive(form)))


def _is_distinctive(value: str) -> bool:
    """Whether to look for the value elsewhere too. A weak password could be a piece of any text."""
    return is_credential(value) and (len(value) > 11 or is_random(value) or is_strong_password(value))


def _name_before(data: bytes, end: int) -> tuple[bytes, str]:
    """What precedes the name that ends here, and the name."""
    window = data[max(end - 80, 0) : end]
    start = len(window.rstrip(_NAME_BYTES))
    if escape := _END_OF_ESCAPE.match(window, start):
        start = escape.end()
    return window[:start].lower(), window[start:].decode()


@lru_cache(maxsize=1024)
def _in_words(name: str) -> str:
    return _SUFFIX.sub("", "_".join(_WORD.findall(name)).lower())


@cache
def _links() -> list[re.Pattern[bytes]]:
    """A pattern for each end of a name, since a fixed start is found much faster. Compiled on first use."""
    return [re.compile(end + _LINK) for end in _NAME_ENDS]


def _after_names(data: bytes, lowered: bytes) -> Iterator[FoundSecret]:
    for pattern in _links():
        judged = 0
        for link in pattern.finditer(lowered):
            if link.start() < judged:
                continue
            start = link.end()
            end, is_secret = _judge(data, link)
            if is_secret:
                yield _found(start, end, _text(data[start:end]))
            if end - start > _LONG_VALUE:  # Or a long value full of names would be read once for each.
                judged = end


class _Naming(NamedTuple):
    """How a value is tied to the name before it."""

    name: str
    """In lower case, with `_` between its words."""
    is_capitals: bool
    in_url: bool
    is_setting: bool
    """As a URL, a shell, an .env file or a connection string writes it, and code does not."""
    in_json: bool
    is_literal: bool
    """The value cannot be a name in code."""
    is_loose: bool
    """Only a space, a comma or "is" comes between, as in prose."""
    has_scheme: bool

    @classmethod
    def of(cls, data: bytes, link: re.Match[bytes]) -> "_Naming":
        before, written = _name_before(data, link.start("name_end"))
        name = _in_words(written)
        if name in ("key", "token") and before.endswith(b" "):  # As in "API key: ...".
            name = f"{_in_words(_name_before(before, len(before) - 1)[1])}_{name}".lstrip("_")
        equals = link["sign"] in (b"=", b"%3d") or (link["sign"] or b"").endswith(b"u003d")
        in_url = equals and not link["opened"] and (before.endswith(_BEFORE_PARAMETER) or written == "sig")
        is_setting = in_url or (equals and (written.isupper() or before.endswith(b";")))
        has_scheme, is_loose = bool(link["scheme"]), link["loose"] is not None
        is_literal = is_setting or has_scheme or bool(link["opened"])
        return cls(name, written.isupper(), in_url, is_setting, bool(link["closed"]), is_literal, is_loose, has_scheme)


def _judge(data: bytes, link: re.Match[bytes]) -> tuple[int, bool]:
    """Where the value after a name ends, and whether it is a secret."""
    start, place = link.end(), _Naming.of(data, link)
    is_password = bool(_PASSWORD_NAME.search(place.name))
    if link["sign"] == b"%3d":
        pattern = _ENCODED_TOKEN
    elif is_password or place.name.endswith(("secret", "secret_key")):
        pattern = _QUOTED_PASSWORD if link["opened"] else _BARE_PASSWORD
    else:
        pattern = _TOKEN
    if not (match := pattern.match(data, start)):
        return start, False
    raw, after = match[0], data[match.end() : match.end() + 1]
    if not (pattern is _QUOTED_PASSWORD and _CLOSING_QUOTE.match(data, match.end())):
        # A call, a value that is cut short, or a sentence in quotes.
        if after in (b"(", b"[") or raw.endswith(b"...") or (pattern is _QUOTED_PASSWORD and after == b" "):
            return match.end(), False
        raw = raw.rstrip(b".,:)}|?")
    end = start + len(raw)
    value = unquote(_text(raw)) if place.in_url else _text(raw)
    if place.in_url and _SIGNER.match(place.name):  # It holds the day of signing too.
        return end, value != REDACTED and not is_example(value.replace(REDACTED, "id"))
    if value == STAND_IN_JWT or is_example(value) or (REDACTED in value and not is_random(value)):
        return end, False
    if not place.is_literal and (_TYPE_OR_GETTER.fullmatch(value[:_LONG_VALUE]) or _is_dotted_name(value)):
        return end, False
    if is_password and not place.is_loose:
        return end, _is_password(value, place)
    if is_password or _KEY_NAME.search(place.name) or (place.in_url and _PARAMETER_NAME.search(place.name)):
        return end, _is_key(value, place)
    shortest = SHORTEST_CODE if place.name == "code" else SHORTEST_IF_UNSURE
    return end, _may_hold_a_key(place, data[max(start - 200, 0) : end + 200]) and is_generated(value, shortest)


def _may_hold_a_key(place: _Naming, around: bytes) -> bool:
    """Whether a name that holds ordinary values too can hold a key in this place."""
    name = place.name
    if place.is_loose or holds_no_secret(name.upper()) or (name == "client_token" and not place.is_capitals):
        return False
    if name == "signature":  # Elsewhere this is what signs a model's reasoning.
        return not place.in_json and b"SignedHeaders=" in around
    if place.in_url:
        return name in ("key", "code") or (bool(_UNSURE_NAME.search(name)) and not name.endswith("key"))
    if place.is_capitals:
        return bool(_UNSURE_NAME.search(name)) and name != "key"
    # In JSON, a cart or an order has a token too. Docker keeps a login under `auth`.
    is_granted = name == "token" and bool(_GRANT.search(around))
    return name == "auth" or is_granted or (name.endswith("token") and not place.in_json)


def _is_dotted_name(value: str) -> bool:
    return bool(_DOTTED_NAME.fullmatch(value[:_LONG_VALUE])) and not is_random(max(value.split("."), key=len))


def _is_key(value: str, place: _Naming) -> bool:
    if place.is_loose:
        return is_generated(value, _CHOSEN)
    if is_generated(value, SHORTEST) or (place.in_url and is_credential(value) and not speaks_of_a_secret(value)):
        return True
    if len(value) > 2 * _CHOSEN and is_strong_password(value) and (value.isalnum() or _SYMBOL.search(value)):
        return place.is_literal or value.isalnum()
    # A key that a person made up, such as `prod-7741-live`.
    return (place.is_setting or place.has_scheme) and is_credential(value, _CHOSEN) and any(map(str.isdigit, value))


def _is_password(value: str, place: _Naming) -> bool:
    if _USUAL_PASSWORD.fullmatch(value) or _HASH_OR_TIME.match(value):
        return False
    if not place.is_literal and _IDENTIFIER.fullmatch(value[:_LONG_VALUE]):
        return is_generated(value) and not _CALL.match(value)
    if is_generated(value, SHORTEST) or is_strong_password(value):
        return True
    is_phrase = value.count("-") > 1 and not speaks_of_a_secret(value)
    # A weak one in JSON is most likely a test's own argument for a tool, which needs it on replay.
    shortest = SHORTEST_IF_UNSURE if place.in_json and not place.is_setting else SHORTEST
    return is_credential(value, shortest) and (is_phrase or any(map(str.isdigit, value)))


def _after_schemes(data: bytes, lowered: bytes) -> Iterator[FoundSecret]:
    end = 0
    for scheme in _BEARER.finditer(lowered):
        if scheme.start() >= end and (token := _TOKEN.match(data, scheme.end())):
            raw = token[0].rstrip(b".")
            end, value = token.start() + len(raw), _text(raw)
            if value != STAND_IN_JWT and not token[0].endswith(b"...") and is_generated(value, 12):
                yield _found(token.start(), end, value)
    for match in _BASIC.finditer(data):
        user, colon, password = (decode_base64(value := _text(match[1])) or b"").decode("latin-1").partition(":")
        is_pair = colon and (user + password).isascii() and (user + password).isprintable()
        if is_pair and (_is_login(user, password) if password else is_generated(user)):
            yield _found(*match.span(1), value, password or user)
    for header in _COOKIES.finditer(lowered):
        for cookie in _COOKIE.finditer(header[1]):
            start, end = (header.start(1) + at for at in cookie.span(1))
            if is_generated(value := _text(data[start:end])):
                yield _found(start, end, value)


def _is_login(user: str, password: str) -> bool:
    return password != user and not (
        is_example(password) or _USUAL_PASSWORD.fullmatch(password) or REDACTED in password
    )


def _logins(data: bytes) -> Iterator[FoundSecret]:
    for match in _USERINFO.finditer(data):
        user, at, _ = _text(match["user"]).rpartition("@")
        if not at:
            user = _text(match["user"])
        if match["password"] and _is_login(user, password := _text(match["password"])):
            if "/" not in password or is_generated(password):  # Or it is a path, as in `host:PORT/@me`.
                yield _found(*match.span("password"), password)
        elif (at or match["password"]) and data.endswith((b"http", b"https"), 0, match.start()) and is_generated(user):
            yield _found(match.start("user"), match.start("user") + len(user), user)
    for pattern, hint in zip(_OTHER_LOGINS, (b"curl ", b"@tcp("), strict=True):
        for match in pattern.finditer(data) if hint in data else ():
            if _is_login(_text(match["user"]), password := _text(match["password"])) and not password.isdigit():
                yield _found(*match.span("password"), password)


def _by_form(data: bytes) -> Iterator[FoundSecret]:
    for match in _JWT.finditer(data):
        if not match[1] or REDACTED.encode() in match[0]:
            continue
        header = match[0].partition(b".")[0].decode()
        before = data[max(match.start() - 80, 0) : match.start()].rstrip(b"\\\"': =")
        name = _in_words(_name_before(before, len(before))[1]).upper()
        is_signed = b'"alg"' in (decode_base64(header[: len(header) // 4 * 4]) or b"")
        if is_signed and not is_example(match[0].rpartition(b".")[2].decode()) and not holds_no_secret(name):
            yield _found(*match.span(), match[0].decode())
    for pattern in _WEBHOOKS:
        for match in pattern.finditer(data):
            if is_generated(value := match[1].decode()):
                yield _found(*match.span(1), value)
