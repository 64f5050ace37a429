"""File names for tests: distinct, inside their folder, and valid on Linux, macOS and Windows."""

import hashlib
import os
import re
from collections.abc import Callable
from pathlib import Path

FOREIGN_SUFFIXES = (".yaml", ".yml", ".har", ".toml", ".gz")
"""A file with such a name is another recorder's."""

_LONGEST = 100
_BEFORE_HASH = _LONGEST - 11
_HASH = re.compile(r"~[0-9a-f]{10}$")
_UNSAFE = re.compile(r"[^A-Za-z0-9_.,=+@()\[\]-]+")
_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
_REWRITTEN = re.compile(r"""[<>?%*:|"'/\\]""")
_LONGEST_STEM = 255 - len(".yaml")


def portable_name(text: str) -> str:
    """The text itself if it is plain and lower case. Otherwise what is safe of it, then `~` and a hash of it all.

    Capitals get the hash too, since macOS and Windows would give `a` and `A` one file.
    """
    name = _safe(text)[:_LONGEST].strip(".")
    if not name or _RESERVED.match(name):
        name = f"_{name}"
    if name == text == text.lower():
        return name
    return f"{name[:_BEFORE_HASH]}~{hashlib.sha256(text.encode(errors='surrogatepass')).hexdigest()[:10]}"


def cassette_path(folder: Path, nodeid: str) -> Path:
    """Such as `<folder>/tests/test_agent/test_shot[anthropic].json`."""
    file, _, test = nodeid.partition("::")
    return folder.joinpath(*map(portable_name, file.removesuffix(".py").split("/")), f"{portable_name(test)}.json")


def as_imported(nodeid: str) -> str:
    """Give the id as far as the name of pytest-recording's file shows it, which is all that `wiretest import` knows.

    That name has the innermost class alone, a dash for each sign that Windows forbids, and a hash for a long end.
    """
    file, _, test = nodeid.partition("::")
    function, bracket, parameters = test.partition("[")
    names = function.split("::")[-2:]
    name = ".".join(names) + bracket + _REWRITTEN.sub("-", parameters)
    if len(name) > _LONGEST_STEM:
        digest = hashlib.md5(name.encode(errors="surrogatepass"), usedforsecurity=False).hexdigest()
        name = f"{name[: _LONGEST_STEM - len(digest) - 3]}...{digest}"
    return f"{file}::{name.replace('.', '::', len(names) - 1)}"


def without_hash(name: str) -> str:
    return _HASH.sub("", name)


def may_start_with(name: str, text: str) -> bool:
    """Whether `name` can be the portable name of something that starts with `text`."""
    readable = without_hash(name)
    was_shortened = readable != name and len(readable) == _BEFORE_HASH
    return readable.startswith(_safe(text)[:_BEFORE_HASH] if was_shortened else _safe(text))


def _safe(text: str) -> str:
    return _UNSAFE.sub("_", text.replace("::", "."))


def shortener() -> Callable[[str], str]:
    """Make a function that names a file from the present working folder, wherever the test goes next."""
    folder = os.getcwd() + os.sep  # noqa: PTH109 - much quicker.
    return lambda file: file.removeprefix(folder)
