"""Applies the user's `ignore` list, which names values that drift, snapshots and reviews look past."""

import copy
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

from wiretest.conversation.jsontext import child_path
from wiretest.conversation.noise import without_port
from wiretest.errors import WiretestError

_KEY = r"(?:[A-Za-z_][\w-]*|\*)"
_INDEX = r"""\[(?:\d+|\*|"[^"]*"|'[^']*')\]"""
_PATH = re.compile(rf"(?:\$?\.{{0,2}}{_KEY}|\$(?=\[))(?:\.{{1,2}}{_KEY}|{_INDEX})*")
_SEGMENT = re.compile(rf"(\.\.)?({_KEY}|{_INDEX})")
_ANY_SEGMENT = r"(?:\.[^.\[]+|\[[^\]]*\])"

Ignored = Sequence[str | re.Pattern[str]]
OMIT = object()
Visit = Callable[[str, Any], Any]
"""Given a value and the key above it, returns the same value to go on into it, another to replace it, or `OMIT`."""


def is_path(entry: str) -> bool:
    return bool(_PATH.fullmatch(entry))


class Volatile:
    """The user's `ignore` list: JSON paths to leave out, and patterns to blank within strings."""

    def __init__(self, ignore: Ignored = (), variables: Mapping[str, str] | None = None) -> None:
        self.variables = dict(variables or {})
        """This run's values that differ between runs. They are masked only by way of `also_masking`."""
        self._mask_variables: Callable[[str], str] = str
        self._patterns: list[re.Pattern[str]] = []
        paths = []
        for item in ignore:
            if isinstance(item, str) and "[-" in item and _PATH.fullmatch(item.replace("[-", "[")):
                raise WiretestError(f"ignore: {item!r} counts from the end; give the index from the start, or `[*]`")
            if reads_as_path := isinstance(item, str) and is_path(item):
                paths.append(_path_pattern(str(item)))
            # `run-.*` reads both ways.
            if not reads_as_path or str(item).endswith(".*"):
                self._patterns.append(_compile(item))
        self._paths = re.compile("|".join(paths)) if paths else None

    def also_masking(self, mask: Callable[[str], str]) -> Self:
        other = copy.copy(self)
        other._mask_variables = mask
        return other

    def mask(self, text: str) -> str:
        for pattern in self._patterns:
            text = pattern.sub("<ignored>", text)
        return without_port(self._mask_variables(text))

    def rewrite(self, value: Any, path: str, visit: Visit, payload_keys: frozenset[str], key: str | None = "") -> Any:
        """A copy of a JSON value without the ignored paths, with `visit` applied to all else.

        Inside a tool's own JSON, which lies under `payload_keys`, `visit` is given no key.
        """
        if self._paths and self._paths.fullmatch(path if path.startswith("[") else f".{path}"):
            return OMIT
        seen = visit(key or "", value)
        if seen is not value or not isinstance(value, dict | list):
            return seen
        # Loops and not comprehensions, which would double the depth of the stack.
        kept: dict[Any, Any] = {}
        for name, member in value.items() if isinstance(value, dict) else enumerate(value):
            inner = None if key is None or key in payload_keys else key if isinstance(name, int) else name
            member = self.rewrite(member, child_path(path, name) if self._paths else "", visit, payload_keys, inner)
            if member is not OMIT:
                kept[self._mask_variables(name) if isinstance(name, str) and "/" in name else name] = member
        return kept if isinstance(value, dict) else list(kept.values())


def _path_pattern(path: str) -> str:
    pattern = ""
    for anywhere, segment in _SEGMENT.findall(path):
        pattern += f"{_ANY_SEGMENT}*" if anywhere else ""
        if segment in ("*", "[*]"):
            pattern += _ANY_SEGMENT
        elif segment[1:-1].isdigit() and segment[0] == "[":
            pattern += re.escape(segment)
        else:
            pattern += re.escape(child_path("$", segment.strip("[]\"'"))[1:])
    return f"(?:{pattern})"


def _compile(pattern: str | re.Pattern[str]) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except re.error as error:
        raise WiretestError(
            f"ignore: {pattern!r} is neither a JSON path, such as `metadata.user_id`, "
            f"nor a regular expression ({error})"
        ) from None
