"""Tells by its looks alone whether a value is a credential, a placeholder or ordinary text."""

import re
from functools import lru_cache

SHORTEST = 8
# For names such as `key`, `code` and a cookie's, which hold ordinary values too.
SHORTEST_IF_UNSURE = 16
# A shorter `code` is a coupon's, and no OAuth grant or Azure Functions key.
SHORTEST_CODE = 20

_MADE_UP = r"test(?:ing)?|dummy|fake|mock|example|sample|placeholder|(?:change|replace)[-_]?me"
_PLACEHOLDER = re.compile(
    rf"(?:{_MADE_UP}|empty|none|unused|not|no|needed|required|set|your|my|here|local|ollama|lm|studio|sk|ant|api|key"
    r"|token|password|access|openai|anthropic|google|gemini|redacted|x++|[\W_])++",
    re.IGNORECASE,
)
_DUMMY_WORD = re.compile(rf"(?<![a-z])(?:{_MADE_UP}|your|my|here|value|x{{3,}})(?![a-z])", re.IGNORECASE)
_SECRET_WORD = re.compile(
    r"(?<![a-z])(?:key|token|secret|pass(?:word)?|pwd|credentials?|unset)(?![a-z])", re.IGNORECASE
)
# A variable, a format field or a mask, which stands where the value would.
_TEMPLATE = re.compile(
    r"\$(?:[{(]|[A-Z_][A-Z_\d]*$|[a-z_]+$)|[{<\[]|#\{|%(?:[s({]|[A-Z_]+%)|.*(?:\*\*\*|\.\.\.|\{\w*\})"
)
_DOCUMENTED = re.compile(r"EXAMPLE|[xX]{6}|^(?=.{,19}$).*(?:123456|abc123)")
_ORDINARY = re.compile(
    r"[A-Za-z][a-z]{0,11}|[A-Z]{1,11}|[\d.]{1,15}|<.*>|\[.*\]"  # A word, a number or a tokeniser's mark.
    r"|[a-z][a-z+]*://.*|[A-Z][a-z]+/[A-Za-z_]+"  # A URL or a time zone.
    # A path. A key in base64 can start with a slash too, but is long and has capitals.
    r"|(?:~|\.{1,2}|[A-Za-z]:)[/\\].*|/(?:.{0,30}|[^A-Z]*|.*[._ -].*)|[\w./\\ -]+\.(?:json|pem|txt|key|p12)"
)
_LONG_WORD = re.compile(r"[A-Za-z][a-z]{,17}|[A-Z]{,18}")
_MODEL = re.compile(
    r"(?:[\w-]+[./:]){,2}(?:claude|gpt|gemini|gemma|llama|mistral|qwen|deepseek|grok|nova|command)[\w.:@-]*\d[\w.:@-]*",
    re.IGNORECASE,
)
_SEGMENT = re.compile(r"[A-Za-z0-9]+")
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_UNPRONOUNCEABLE = re.compile(r"^[^aeiouy]*$|[^aeiouy]{6}|q[^ul]|[jvx][^aeiouyptcs]", re.IGNORECASE)
_HEX = re.compile(r"(?=\d*[a-f])[\da-f]{16,}|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}", re.IGNORECASE)
_MIXED_BASE64 = re.compile(r"(?=.*[a-z])(?=.*[G-Z])[A-Za-z\d+/]{24,}=*")
_ADDRESS = re.compile(r"0x[\da-fA-F]{40}")
_LONGEST_JUDGED = 200


@lru_cache(maxsize=256)
def is_credential(value: str, shortest: int = SHORTEST) -> bool:
    """Whether a value in a credential's place is one. False for `test`, `not-needed`, a path, a model and the like."""
    start = value[:_LONGEST_JUDGED]
    if len(value) < shortest or _PLACEHOLDER.fullmatch(start) or _ORDINARY.fullmatch(start):
        return False
    return not (_LONG_WORD.fullmatch(start) or _MODEL.fullmatch(start)) or is_random(value)


def is_generated(value: str, shortest: int = SHORTEST_IF_UNSURE) -> bool:
    """Whether a value is a key that a machine made, which is what it takes where a place holds ordinary values too."""
    return is_credential(value, shortest) and is_random(value) and not is_example(value)


def is_random(value: str) -> bool:
    """Whether some part of a value is made of neither words nor numbers. An account on a blockchain is public."""
    value = value[:_LONGEST_JUDGED]
    if _HEX.fullmatch(value):
        return True
    if _MIXED_BASE64.fullmatch(value) and len(_PIECE.findall(value)) * 3 > len(value):
        return True
    jumbled = 0
    for segment in () if _ADDRESS.fullmatch(value) else _SEGMENT.findall(value):
        pieces = _PIECE.findall(segment)
        in_words = sum(len(piece) for piece in pieces if len(piece) > 2 and not _UNPRONOUNCEABLE.search(piece))
        numbers = sum(map(str.isdigit, pieces))
        if len(segment) < SHORTEST:
            jumbled += len(segment) > 3 and len(pieces) > 2 and numbers > 0
        elif (
            _HEX.fullmatch(segment)
            or numbers > 2
            or (numbers > 1 and len(segment) >= SHORTEST_IF_UNSURE)
            or (in_words < 0.6 * len(segment) and (len(pieces) > 3 or len(segment) >= SHORTEST_IF_UNSURE))
        ):
            return True
    return jumbled > 1


def is_strong_password(value: str) -> bool:
    """Whether a value mixes a digit with both cases or with a symbol, as rules for passwords demand."""
    mixed = value.lower() != value != value.upper() or re.search(r"[!@#$%^&*?]", value)
    return bool(mixed and re.search(r"\d", value)) and is_credential(value) and not is_example(value)


def is_example(value: str) -> bool:
    """Whether a value is what documentation and templates put in a credential's place."""
    value = value[:_LONGEST_JUDGED]
    if _PLACEHOLDER.fullmatch(value) or _TEMPLATE.match(value) or _DOCUMENTED.search(value):
        return True
    return bool(_DUMMY_WORD.search(value)) and not is_random(value)


def is_dummy(value: str) -> bool:
    """Whether a value says that it is a made-up key, as `test` and `dummy-key` do."""
    return bool(re.search(_MADE_UP, value, re.IGNORECASE) and _PLACEHOLDER.fullmatch(value.removeprefix("wire")))


def speaks_of_a_secret(value: str) -> bool:
    """Whether a value names a secret, as `db_password` and `not-a-real-key` do."""
    return bool(_SECRET_WORD.search(value))
