"""File names for tests: distinct, inside their folder, and valid on Linux, macOS and Windows."""

import hashlib
import re
from pathlib import Path

_LONGEST = 100
_UNSAFE = re.compile(r"[^A-Za-z0-9_.,=+@()\[\]-]+")
_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)


def portable_name(text: str) -> str:
    """The text itself if it is plain and lower case. Otherwise what is safe of it, then `~` and a hash of it all.

    Capitals get the hash too, since macOS and Windows would give `a` and `A` one file.
    """
    name = _UNSAFE.sub("_", text.replace("::", "."))[:_LONGEST].strip(".")
    if not name or _RESERVED.match(name):
        name = f"_{name}"
    if name == text == text.lower():
        return name
    return f"{name[: _LONGEST - 11]}~{hashlib.sha256(text.encode(errors='surrogatepass')).hexdigest()[:10]}"


def cassette_path(folder: Path, nodeid: str) -> Path:
    """Such as `<folder>/tests/test_agent/test_shot[anthropic].json`."""
    file, _, test = nodeid.partition("::")
    return folder.joinpath(*map(portable_name, file.removesuffix(".py").split("/")), f"{portable_name(test)}.json")
