"""Adds environment variables and takes them back, many at a time.

`os.environ` encodes each name and value anew at every access, which for two dozen variables is a sixth
of a short session. This encodes them once, and does the rest as `os.environ` does.
"""

import os
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

Added = dict[Any, Any]
"""Names and values in the form in which the environment holds them."""

_encode: Callable[[str], Any] = os.fsencode if os.supports_bytes_environ else str


class Supplier:
    def __init__(self, choose: Callable[[Iterable[str]], dict[str, str]], names: Iterable[str]) -> None:
        """`choose` hears which of `names` are set, and gives the variables to add. Names are in upper case."""
        self._choose = choose
        self._names = {_encode(name): name for name in names}
        self._choose_encoded = lru_cache(maxsize=16)(self._encoded_choice)

    def supply(self) -> Added:
        held = _held()
        if held is os.environ:
            added = self._choose(held)
        else:
            added = self._choose_encoded(frozenset(self._names.keys() & held.keys()))
            list(map(os.putenv, added, added.values()))
        held.update(added)
        return added

    def _encoded_choice(self, present: frozenset[Any]) -> Added:
        chosen = self._choose(self._names[name] for name in present)
        return {_encode(name): _encode(value) for name, value in chosen.items()}


def take_back(added: Added) -> Added:
    """Gives those that someone has changed since, which stay as they are."""
    held = _held()
    changed = {name: value for name, value in added.items() if held.get(name) != value}
    unchanged = added.keys() - changed.keys()
    if held is not os.environ:
        list(map(os.unsetenv, unchanged))
    list(map(held.pop, unchanged))
    return changed


def _held() -> Any:
    # A test can put a plain dictionary in the place of `os.environ`.
    return getattr(os.environ, "_data", os.environ)
