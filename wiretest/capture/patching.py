"""Wraps attributes of libraries as soon as each is imported, and says so when a target has moved.

Wrappers stay on. A thread can outlive its session, and unwinding in another order than other tools
would undo their patches. So each wrapper must do nothing for code outside a session.
"""

import sys
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, partial, update_wrapper
from importlib import import_module
from operator import attrgetter
from types import ModuleType
from typing import Any

import wrapt
from wrapt.importer import ImportHookFinder  # type: ignore[import-untyped]

from wiretest.capture.relay import guarding

Wrap = Callable[[Any, Any], Any]
"""Takes the original and the module that it was found in, and gives the replacement."""


class Patch:
    def __init__(
        self, module: str, target: str, wrap: Wrap, *, used_by: Iterable[str] = (), optional: bool = False
    ) -> None:
        """If the target is missing, a call to one of `used_by` fails the test. With none of those, it is a warning.

        An `optional` target is one that only some versions have.
        """
        self.module = module
        self.target = target
        self._wrap = wrap
        self._used_by = tuple(used_by)
        self._optional = optional
        self._wrapper: Any = None

    def apply(self, module: ModuleType) -> bool:
        """Wrap the target unless that is done. False if this version of the library lacks it."""
        owner, name = _locate(module, self.target)
        original = getattr(owner, name, None)
        if original is not None and not _is_ours(original):
            setattr(owner, name, self._wrapper_for(original, module))
        return original is not None

    def _wrapper_for(self, original: Any, module: ModuleType) -> Any:
        # A patch that was removed comes back with each session.
        if getattr(self._wrapper, "__wrapped__", None) is not original:
            self._wrapper = wrapper = self._wrap(original, module)
            if callable(wrapper) and wrapper is not original:
                update_wrapper(wrapper, original, updated=())
            wrapper._wiretest_wrapper = wrapper
        return self._wrapper

    def remove(self, module: ModuleType) -> None:
        """Put the original back, unless another tool has wrapped ours since."""
        owner, name = _locate(module, self.target)
        wrapper: Any = getattr(owner, name, None)
        if _is_ours(wrapper):
            setattr(owner, name, wrapper.__wrapped__)

    def apply_or_complain(self, module: ModuleType) -> bool:
        if (is_applied := self.apply(module)) or self._optional:
            return is_applied
        refusing = [Patch(self.module, entry, self._wrap_refusing).apply(module) for entry in self._used_by]
        if not any(refusing):
            warn_once(f"{describe_missing(self.module, self.target)}, and goes on without what it does there")
        return False

    def _wrap_refusing(self, original: Any, module: ModuleType) -> Any:
        def refuse(*args: Any, **kwargs: Any) -> Any:
            if not self.apply(module) and (route := guarding()) is not None:
                raise route.refuse(
                    f"{describe_missing(self.module, self.target)}, so it cannot see that library's traffic; "
                    "upgrade wiretest, or use another version of the library"
                )
            return original(*args, **kwargs)

        return refuse


class Patcher(ImportHookFinder):  # type: ignore[misc]
    """Applies patches to the modules that are loaded, and through wrapt to each that is imported later."""

    def __init__(self, patches: Iterable[Patch]) -> None:
        super().__init__()
        self._patches: dict[str, list[Patch]] = {}
        for patch in patches:
            self._patches.setdefault(patch.module, []).append(patch)
        self._applied: dict[str, tuple[Callable[[ModuleType], object], object]] = {}
        """For each module that has all its patches, what reads their targets, and what it then gave."""

    def arm(self) -> None:
        """Check every patch anew, as undoing a mock that was there first takes ours off with it."""
        if sys.meta_path[0] is not self:
            sys.meta_path[:] = [self, *(finder for finder in sys.meta_path if finder is not self)]
        for name in self._patches:
            if (module := sys.modules.get(name)) is not None and not self._is_as_left(name, module):
                self._patch(name, module)

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> Any:
        if fullname not in self._patches:
            return None
        # A hook runs once, so each import registers its own. It would run too early for a module being reloaded.
        loaded = sys.modules.pop(fullname, None)
        wrapt.register_post_import_hook(partial(self._patch, fullname), fullname)
        if loaded is not None:
            sys.modules[fullname] = loaded
        return super().find_spec(fullname, path, target)

    def _patch(self, name: str, module: ModuleType) -> None:
        applied = [patch.target for patch in self._patches[name] if patch.apply_or_complain(module)]
        if len(applied) == len(self._patches[name]):
            read = attrgetter(*applied)
            self._applied[name] = read, read(module)

    def _is_as_left(self, name: str, module: ModuleType) -> bool:
        try:
            read, wrappers = self._applied[name]
            return read(module) == wrappers
        except (KeyError, AttributeError):
            return False


def describe_missing(module: str, target: str) -> str:
    library = module.partition(".")[0]
    names = getattr(sys.modules.get(library), "__dict__", {})
    version = names.get("__version__") or names.get("version") or "(version unknown)"
    if library in sys.stdlib_module_names:
        library, version = "Python", sys.version.split()[0]
    return f"wiretest cannot find `{module}.{target}` in {library} {version}"


@cache
def warn_once(message: str) -> None:
    with suppress(RuntimeWarning):  # Where warnings are errors, it would fail whichever test came first.
        warnings.warn(message, RuntimeWarning, stacklevel=2)


def _locate(module: ModuleType, target: str) -> tuple[Any, str]:
    """Find the target's owner, which can be in a submodule that the library loads late."""
    owner: Any = module
    *path, name = target.split(".")
    for part in path:
        if hasattr(owner, "__path__") and not hasattr(owner, part):
            with suppress(ImportError):
                import_module(f"{owner.__name__}.{part}")
        owner = getattr(owner, part, None)
    return (owner, name) if owner is not None else (None, "")


def _is_ours(value: Any) -> bool:
    # Compared by identity, because `functools.wraps` copies the mark to whatever wraps us in turn.
    return value is not None and getattr(value, "_wiretest_wrapper", None) is value
