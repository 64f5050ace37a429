"""Wraps attributes of libraries, as soon as each is imported and never by importing it.

Wrappers are never taken off. A thread can outlive its session, and unwinding in another order than
other tools would undo their patches. So each wrapper must do nothing for code outside a session.
"""

import sys
import threading
from collections.abc import Callable, Iterable, Sequence
from functools import update_wrapper
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

Wrap = Callable[[Any, Any], Any]
"""Takes the original and the module that it was found in, and gives the replacement."""


class Patch:
    def __init__(self, module: str, target: str, wrap: Wrap) -> None:
        self.module = module
        self.target = target
        self._owner, _, self._name = target.rpartition(".")
        self._wrap = wrap

    def apply(self, module: ModuleType) -> bool:
        """False if this version of the library lacks the target. The guard then stands in for the adapter."""
        owner = getattr(module, self._owner, None) if self._owner else module
        original = getattr(owner, self._name, None)
        if original is None:
            return False
        # Compared by identity, because `functools.wraps` copies the mark to whatever wraps us in turn.
        if getattr(original, "_wiretest_wrapper", None) is not original:
            wrapper = self._wrap(original, module)
            if callable(wrapper):
                update_wrapper(wrapper, original, updated=())
            wrapper._wiretest_wrapper = wrapper
            setattr(owner, self._name, wrapper)
        return True


class Patcher:
    """Also an import hook, for libraries that are first imported in the middle of a test."""

    def __init__(self, patches: Iterable[Patch]) -> None:
        self._patches: dict[str, list[Patch]] = {}
        for patch in patches:
            self._patches.setdefault(patch.module, []).append(patch)
        self._searching = threading.local()

    def arm(self) -> None:
        """Checks every patch each time, as undoing a mock that was there first takes ours off with it."""
        if sys.meta_path[0] is not self:
            sys.meta_path[:] = [self, *(finder for finder in sys.meta_path if finder is not self)]
        for name in self._patches:
            if (module := sys.modules.get(name)) is not None:
                self.patch(name, module)

    def patch(self, name: str, module: ModuleType) -> None:
        for patch in self._patches[name]:
            patch.apply(module)

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        # Other hooks search `sys.meta_path` as we do, and so come back here.
        if name not in self._patches or getattr(self._searching, "name", None) == name:
            return None
        self._searching.name = name
        try:
            specs = (finder.find_spec(name, path, target) for finder in sys.meta_path if hasattr(finder, "find_spec"))
            spec = next(filter(None, specs), None)
        finally:
            self._searching.name = None
        if spec is not None and spec.loader is not None:
            spec.loader = _PatchingLoader(self, spec)  # type: ignore[assignment]
        return spec


class _PatchingLoader:
    def __init__(self, patcher: Patcher, spec: ModuleSpec) -> None:
        self._patcher = patcher
        self._spec = spec
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        self._spec.loader = self._loader
        if module.__loader__ is self:
            module.__loader__ = self._loader
        self._loader.exec_module(module)
        self._patcher.patch(self._spec.name, module)
