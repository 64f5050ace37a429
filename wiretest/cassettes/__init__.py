"""Cassettes: their format and their media.

Names are imported on first use, since the plugin needs `paths` without pydantic.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wiretest.cassettes.entries import Entry
    from wiretest.cassettes.reading import is_cassette, media_files, parse_cassette, read_cassette
    from wiretest.cassettes.writing import write_cassette

__all__ = ["Entry", "is_cassette", "media_files", "parse_cassette", "read_cassette", "write_cassette"]
_HOMES = {"Entry": "entries", "write_cassette": "writing"}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"{__name__}.{_HOMES.get(name, 'reading')}"), name)
    return globals()[name]
