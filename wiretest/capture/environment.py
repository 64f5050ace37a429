"""Sets and removes a fixed list of environment variables.

`os.environ` encodes each name and value anew at every access, which for two dozen variables is a sixth
of a short session. This encodes them once, and does the rest as `os.environ` does.
"""

import os
from collections.abc import Iterable, Mapping
from typing import Any

_Pairs = dict[str, tuple[Any, Any]]


class Variables:
    def __init__(self, values: Mapping[str, str], watched: Iterable[str]) -> None:
        """Names are in upper case. Those that are `watched` are only looked for."""
        encode = os.fsencode if os.supports_bytes_environ else str
        self._plain: _Pairs = {name: (name, values.get(name, "")) for name in (*values, *watched)}
        self._encoded: _Pairs = {name: (encode(name), encode(value)) for name, value in self._plain.values()}

    def present(self) -> list[str]:
        held, pairs = self._store()
        return [name for name, (key, _) in pairs.items() if key in held]

    def put(self, names: Iterable[str]) -> None:
        held, pairs = self._store()
        for key, value in map(pairs.__getitem__, names):
            if held is not os.environ:
                os.putenv(key, value)
            held[key] = value

    def take_back(self, names: Iterable[str]) -> list[str]:
        """Gives those that someone has changed since `put`, which stay as they are."""
        held, pairs = self._store()
        changed = []
        for name in names:
            key, value = pairs[name]
            if held.get(key) != value:
                changed.append(name)
                continue
            if held is not os.environ:
                os.unsetenv(key)
            del held[key]
        return changed

    def _store(self) -> tuple[Any, _Pairs]:
        # A test can put a plain dictionary in the place of `os.environ`.
        held = getattr(os.environ, "_data", None)
        return (os.environ, self._plain) if held is None else (held, self._encoded)
