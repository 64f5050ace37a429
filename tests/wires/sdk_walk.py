"""Lists what an installed SDK knows, and holds that against what wiretest handles."""

import re
import typing
from functools import cache
from importlib import import_module
from pathlib import Path


def words_in(hint, key="type"):
    """The literals of an enum, or the values that the members of a union have under `key`."""
    if isinstance(hint, str):
        return {hint}
    if hasattr(hint, "__value__"):
        return words_in(hint.__value__, key)
    if isinstance(hint, type) and hasattr(hint, "model_fields"):
        hint.model_rebuild()
        return words_in(hint.model_fields[key].annotation, key)
    if isinstance(hint, type) and issubclass(hint, dict):
        return words_in(typing.get_type_hints(hint)[key], key)
    return {word for member in typing.get_args(hint) for word in words_in(member, key)}


@cache
def source_of(package):
    """The SDK's clients, without its generated types and its tests."""
    root = Path(import_module(package).__file__).parent
    files = (file.relative_to(root) for file in root.rglob("*.py"))
    skipped = {"types", "types.py", "tests", "resources"}
    return "\n".join((root / file).read_text("utf-8") for file in files if skipped.isdisjoint(file.parts))


def quoted_in(package, pattern):
    return set(re.findall(rf"""["']{pattern}["']""", source_of(package)))


def assert_accounted_for(members, is_handled, left_out=None):
    """`left_out` has, for each reason, the members that it holds for."""
    listed = {member for members in (left_out or {}).values() for member in members.split()}
    assert members, "the walk found nothing; the SDK has moved this"
    unhandled = {member for member in members if not is_handled(member)}
    assert not (new := unhandled - listed), f"new in the SDK; handle them, or list them with a reason: {sorted(new)}"
    assert not (old := listed - unhandled), (
        f"handled by now, or gone from the SDK; take them off the list: {sorted(old)}"
    )
