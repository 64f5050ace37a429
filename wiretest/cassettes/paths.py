"""File names for tests: distinct, inside their folder, and valid on Linux, macOS and Windows."""

import hashlib
import re
from pathlib import Path

_LONGEST = 100
_BEFORE_HASH = _LONGEST - 11
_HASH = re.compile(r"~[0-9a-f]{10}$")
_UNSAFE = re.compile(r"[^A-Za-z0-9_.,=+@()\[\]-]+")
_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)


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


def without_hash(name: str) -> str:
    return _HASH.sub("", name)


def may_start_with(name: str, text: str) -> bool:
    """Whether `name` can be the portable name of something that starts with `text`."""
    readable = without_hash(name)
    was_shortened = readable != name and len(readable) == _BEFORE_HASH
    return readable.startswith(_safe(text)[:_BEFORE_HASH] if was_shortened else _safe(text))


def _safe(text: str) -> str:
    return _UNSAFE.sub("_", text.replace("::", "."))
