"""Removes secrets from all that a traceback prints of an exception."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

# Some classes build their message from these, and not from `args`.
_SHOWN = ("args", "__notes__", "message", "msg", "reason", "strerror", "filename", "url", "cmd", "body", "detail")
_DEEPEST = 8


def scrub_error(error: BaseException, redact: Callable[[str], str]) -> None:
    """Change the error in place, with its causes and the members of a group. What holds no secret is not touched."""
    pending: list[BaseException | None] = [error]
    seen = set()

    def clean(value: Any, depth: int) -> Any:
        if isinstance(value, BaseException):
            pending.append(value)
        elif isinstance(value, str):
            return value if (text := redact(value)) == value else text
        elif isinstance(value, bytes):
            return value if (data := redact(value.decode("latin-1")).encode("latin-1")) == value else data
        elif type(value) in (tuple, list, dict) and depth < _DEEPEST:
            old = list(value.values() if isinstance(value, dict) else value)
            new = [clean(item, depth + 1) for item in old]
            if any(one is not other for one, other in zip(old, new, strict=True)):
                return dict(zip(value, new, strict=True)) if isinstance(value, dict) else type(value)(new)
        return value

    while pending:
        if (one := pending.pop()) is None or id(one) in seen:
            continue
        seen.add(id(one))
        pending += [one.__cause__, one.__context__, *(one.exceptions if isinstance(one, BaseExceptionGroup) else ())]
        for name in _SHOWN:
            with suppress(Exception):  # A property can be read-only or fail, which must not replace the error.
                if (cleaned := clean(value := getattr(one, name), 0)) is not value:
                    setattr(one, name, cleaned)
