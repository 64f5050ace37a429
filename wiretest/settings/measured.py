"""The file in a project's root where `wiretest probe --save` keeps its results."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, get_args

from wiretest.conversation.measurement import Answer, Fate, Measurement, Position
from wiretest.errors import WiretestError
from wiretest.settings import lists

MEASURED_FILE = "wiretest-measured.json"
_FORMAT_KEY, _FORMAT = "wiretest_measured", 1
_NAMES = ("host", "wire", "model", "date")


def read_measurements(path: Path) -> tuple[Measurement, ...]:
    """Empty if there is no such file. A rule or a kind that this release does not know is kept, and does nothing."""
    if not path.is_file():
        return ()
    try:
        match json.loads(path.read_bytes()):
            case {"wiretest_measured": 1, "models": list(entries)}:
                return tuple(map(_read_entry, entries))
        raise ValueError(f"it needs `{_FORMAT_KEY}: {_FORMAT}` and a list of `models`")
    except (ValueError, RecursionError) as error:
        advice = "mend it, or delete it and run `wiretest probe --save` again"
        raise WiretestError(f"{path} cannot be read: {error}; {advice}") from None


def as_text(measurements: Iterable[Measurement]) -> str:
    entries = []
    for one in sorted(measurements, key=lambda one: (one.host, one.wire, one.model)):
        media: dict[str, dict[str, str]] = {}
        for kind, position, fate in one.media:
            media.setdefault(kind, {})[position] = fate
        entries.append({name: getattr(one, name) for name in _NAMES} | {"media": media, "rules": dict(one.rules)})
    return json.dumps({_FORMAT_KEY: _FORMAT, "models": entries}, indent=2) + "\n"


def _read_entry(entry: Any) -> Measurement:
    if not isinstance(entry, dict) or not all(isinstance(entry.get(name), str) for name in _NAMES):
        raise ValueError(f"each of its models needs text for {', '.join(_NAMES)}")
    if lists.hosts(entry["host"]) != [entry["host"]]:
        raise ValueError("a `host` names one host")
    media = [
        (kind, _one_of(position, Position), _one_of(fate, Fate))
        for kind, places in _members(entry.get("media", {}))
        for position, fate in _members(places)
    ]
    rules = [(rule, _one_of(answer, Answer)) for rule, answer in _members(entry.get("rules", {}))]
    return Measurement(entry["host"], entry["wire"], entry["model"], entry["date"], tuple(media), tuple(rules))


def _members(value: Any) -> Iterable[tuple[str, Any]]:
    if not isinstance(value, dict):
        raise ValueError("`media`, each of its kinds, and `rules` are objects")
    return value.items()


def _one_of(word: Any, words: Any) -> Any:
    if word not in get_args(words):
        raise ValueError(f"{str(word)[:40]!r} is none of {', '.join(get_args(words))}")
    return word
