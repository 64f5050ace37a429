"""Reads lists as people type them: with commas, spaces, quotes, brackets and comments.

Each function takes one line or item and gives its entries. What it cannot make sense of raises `ValueError`.
"""

import os
import re
from collections.abc import Mapping
from typing import Any
from uuid import UUID

from wiretest.conversation.volatile import is_path
from wiretest.rules.where import JUDGED_PROVIDERS

_COMMENT = re.compile(r"(?:^|\s+)(?:#(?!\S)|##+|;\s).*")
_NOTE = re.compile(r"(?:^|\s+)[#;].*")
"""A comment where no entry can start with its mark."""
_SEPARATOR = re.compile(r"[\s,]+")
_LIST = re.compile(r"\[(?![\da-fA-F]*:)(.*)\],?")
_QUOTED_LIST = re.compile(r"""\[\s*["'](\S{2}.*?)["'],?\s*\]""")
_HOST = re.compile(r"(?:\w+://)?(?:[\w*?.-]+|\[[\da-fA-F:.]+\]|[\da-fA-F]*:[\da-fA-F:.]+)(?::\d+)?/?")
_PREFIX = re.compile(r"(?i)(name|value):\s*(.*)", re.DOTALL)
_NEXT_PREFIX = re.compile(r"""(?i)["']?[\s,]+["']?(?=(?:name|value):)""")
_NEAR_PREFIX = re.compile(r"(?i)(?:names|values|env|var|variable|header|query|param|key|field|literal|regex):")
_VARIABLE = re.compile(r"\$\{?(\w+)\}?|%(\w+)%")
_PLAIN_WORD = re.compile(r"[A-Za-z]?[a-z]*")


def without_comment(line: str) -> str:
    return _COMMENT.sub("", line).strip()


def words(line: str) -> list[str]:
    return _pieces(_NOTE.sub("", line))


def hosts(line: str) -> list[str]:
    found = words(line)
    if not all(map(_HOST.fullmatch, found)):
        # The entry is not shown, since a URL can hold a key.
        raise ValueError("an entry is no host; write `host`, `host:port` or `*.domain`, with no path")
    return found


def named_hosts(line: str) -> list[str]:
    found = words(re.sub(r"\s*=\s*", "=", line))
    for host, _, provider in (entry.partition("=") for entry in found):
        if not (_HOST.fullmatch(host) and provider):
            raise ValueError("write `HOST=PROVIDER`, such as `llm.example.com:8443=anthropic`, with no path")
        if provider not in JUDGED_PROVIDERS:
            raise ValueError(f"there is no provider {provider[:40]!r}; use one of {', '.join(JUDGED_PROVIDERS)}")
    return found


def header_names(line: str) -> list[str]:
    found = [name.lower() for name in words(line)]
    if not all(re.fullmatch(r"[a-z0-9_.*-]+", name) for name in found):
        raise ValueError("an entry is no header's name; write names such as `x-ratelimit-*`, with no values")
    return found


def volatile_values(line: str) -> list[str]:
    """A regular expression can hold anything, so the line stays one beside whatever else it reads as."""
    bare = without_comment(line)
    if quoted := _QUOTED_LIST.fullmatch(bare):
        return re.split(r"""["']\s*,\s*["']""", quoted[1])
    pieces = _pieces(bare) if ", " in bare or not bare.startswith("[") else []
    # `Today is .*` is no list of paths.
    if pieces and all(is_path(piece) and not piece.endswith("*") and not piece.istitle() for piece in pieces):
        return [*pieces, bare] if " " in bare and "," not in bare and "*" not in bare else pieces
    if ", " in bare and any(is_path(one) and re.search(r"\w[.\[]\w", one) for one in bare.split(", ")):
        raise ValueError(f"{bare!r} mixes a JSON path with a pattern; put each on a line of its own")
    return [*dict.fromkeys((line, bare if without_comment(line) != line.strip() else line))] if bare else []


def variables(given: Any) -> dict[str, str]:
    """Read a mapping, or a list of `NAME=VALUE`. No value is shown in an error, since it could be a secret."""
    if isinstance(given, list | tuple) and all(isinstance(one, str) and "=" in one for one in given):
        given = dict(one.split("=", 1) for one in given)
    if not isinstance(given, Mapping):
        raise ValueError('give names with their values, as in `variables={"NAME": value}` or `--var NAME=VALUE`')
    found = {}
    for name, value in given.items():
        if not (isinstance(name, str) and re.fullmatch(r"[\w.-]+", name)):
            raise ValueError("a variable's name is made of letters, digits, `_`, `.` and `-`")
        if isinstance(value, bool) or not isinstance(value, str | int | os.PathLike | UUID) or value == "":
            raise ValueError(f"the value of `{name}` must be a text that is not empty, a path, an integer or a UUID")
        text = os.fsdecode(value) if isinstance(value, os.PathLike) else str(value)
        found[name] = text.rstrip("/") if text.startswith("/") else text
    return found


def secrets(line: str) -> list[str]:
    """A secret can hold any character. Where a line reads in two ways, both are removed."""
    if listed := _LIST.fullmatch(line):
        return [f"value:{line}", *(entry for item in listed[1].split(",") for entry in secrets(item.strip()))]
    return [entry for part in _NEXT_PREFIX.split(line) if part for entry in _secrets_in(part)]


def _secrets_in(text: str) -> list[str]:
    prefixed = _PREFIX.fullmatch(text.lstrip("\"'"))
    kind, rest = (prefixed[1].lower(), prefixed[2]) if prefixed else ("", text)
    if kind == "name":
        if not (names := words(rest)):
            raise ValueError("`name:` has no name after it")
        return [f"name:{_VARIABLE.sub(_name_in, name)}" for name in names]
    bare = without_comment(rest)
    if kind == "value":
        return [f"value:{one}" for one in dict.fromkeys((rest, bare, bare.rstrip(",").strip("\"'"))) if one]
    entries = [f"value:{one}" for one in dict.fromkeys((rest, bare)) if bare and [one] != words(one)]
    for piece in (pieces := words(bare)):
        if wrong := _NEAR_PREFIX.match(piece):
            raise ValueError(f"there is no prefix `{wrong[0]}`; write `name:` or `value:`")
        if variable := _VARIABLE.fullmatch(piece):
            entries.append(f"name:{_name_in(variable)}")
        # A word of a passphrase is no secret by itself.
        entries.append(f"name:{piece}" if len(pieces) > 1 and _PLAIN_WORD.fullmatch(piece) else piece)
    return entries


def _name_in(variable: re.Match[str]) -> str:
    return variable[1] or variable[2]


def _pieces(text: str) -> list[str]:
    listed = _LIST.fullmatch(text.strip())
    pieces = (piece.strip("\"'") for piece in _SEPARATOR.split(listed[1] if listed else text))
    return [piece for piece in pieces if piece not in ("", "[", "]")]
