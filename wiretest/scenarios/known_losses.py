"""The losses that a scenario's test or a file says are expected."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import yaml

from wiretest.conversation.outcomes import SCENARIO_LOSSES, Item
from wiretest.errors import WiretestError
from wiretest.rules import RULES
from wiretest.scenarios.builtin import SCENARIOS
from wiretest.scenarios.scenario import Scenario
from wiretest.wires import WIRES

_ITEM_OF_LOSS = {f"{item} {outcome}": item for item, outcomes in SCENARIO_LOSSES.items() for outcome in outcomes}
_ARROW = re.compile(r"\s*(?:→|->)\s*")
_FILE_KEYS: dict[str, tuple[tuple[type, ...], str]] = {
    **dict.fromkeys(("loss", "scenario", "wire"), ((str, list), "a name or a list of names")),
    **dict.fromkeys(("reason", "kind"), ((str,), "text")),
    "stream": ((bool,), "true or false"),
}


@dataclass(frozen=True)
class KnownLoss:
    """One `wiretest_known_loss` marker, or one entry of a file."""

    losses: tuple[str, ...]
    reason: str
    kind: str
    scenarios: tuple[str, ...]
    wires: tuple[str, ...]
    stream: bool | None

    def applies_to(self, scenario: Scenario, wire: str) -> bool:
        if self.stream not in (None, scenario.stream) or not any(_names_wire(name, wire) for name in self.wires):
            return False
        if self.scenarios:
            return any(fnmatchcase(scenario.name, name) for name in self.scenarios)
        return all(_can_show(scenario, loss) for loss in self.losses)


def known_loss(
    *losses: str,
    reason: str = "",
    kind: str = "bug",
    scenario: str | Sequence[str] = (),
    wire: str | Sequence[str] = "*",
    stream: bool | None = None,
) -> KnownLoss:
    """Read a marker's arguments, and refuse one that names nothing, since it would never apply."""
    known = KnownLoss(losses, reason, kind, _names(scenario), _names(wire), stream)
    if not losses:
        raise WiretestError('name the loss as the matrix does, as in `wiretest_known_loss("image lost", wire=...)`')
    for loss in losses:
        if not re.fullmatch(r"crash \w+", str(loss)):
            _require("loss", str(loss), [*_ITEM_OF_LOSS, *RULES])
    for name in known.scenarios:
        _require("scenario", name, [scenario.name for scenario in SCENARIOS], is_pattern=True)
    for name in (side for wire in known.wires for side in _ARROW.split(wire)):
        if not any(name.startswith(f"{wire}-") for wire in WIRES):
            _require("wire", name, list(WIRES), is_pattern=True)
    return known


def _names_wire(pattern: str, wire: str) -> bool:
    """A gateway's route reads `in → out`. A pattern with no arrow is for the wire that goes out."""
    patterns, sides = _ARROW.split(pattern), _ARROW.split(wire)
    return len(patterns) <= len(sides) and all(map(fnmatchcase, reversed(sides), reversed(patterns)))


def _names(value: str | Sequence[str]) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else tuple(value)


def _require(noun: str, name: str, names: list[str], *, is_pattern: bool = False) -> None:
    if not any(fnmatchcase(other, name) if is_pattern else other == name for other in names):
        [closest] = get_close_matches(name.lower(), names, n=1, cutoff=0)
        raise WiretestError(f"there is no {noun} {name!r}; did you mean {closest!r}?")


def _can_show(scenario: Scenario, loss: str) -> bool:
    """Whether the scenario has the thing that the loss is about."""
    outputs = [] if scenario.cut else [answer.output for answer in scenario.answers]
    at_stake = {
        Item.TEXT: any(output.text for output in outputs),
        Item.IMAGE: any(output.images for output in outputs) and any(turn.vision for turn in scenario.turns),
        Item.DOCUMENT: any(output.documents for output in outputs),
        Item.ERROR_FLAG: any(output.failed == (loss == "error flag lost") for output in outputs),
        Item.CUT_CALL: bool(scenario.cut),
        Item.CACHE_PREFIX: scenario.upset in ("reload", "429"),
        Item.NOTE: not scenario.vision,
        Item.UNSEEN_IMAGE: not scenario.vision,
    }
    return at_stake.get(_ITEM_OF_LOSS.get(loss, Item.RESULT), True)


def read_known_losses(path: Path) -> list[KnownLoss]:
    """Read a YAML or JSON list, each of whose entries has `loss` and any of the marker's keywords."""
    try:
        entries = _parsed(path.read_bytes())
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise WiretestError(f"{path} is neither YAML nor JSON: {' '.join(str(error).split())[:300]}") from None
    if not isinstance(entries, list | None):
        raise WiretestError(f'{path} must hold a list, such as [{{"loss": "image lost", "wire": "chat"}}]')
    known = []
    for number, entry in enumerate(entries or (), 1):
        try:
            known.append(_read_entry(entry))
        except WiretestError as error:
            raise WiretestError(f"{path}: entry {number}: {error}") from None
    return known


def entries_for(cells: Iterable[Mapping[str, Any]]) -> str:
    """The lines of a file that would expect exactly the new losses of these cells."""
    forms: dict[tuple[str, str, str], set[bool | None]] = defaultdict(set)
    ran: dict[tuple[str, str], set[bool | None]] = defaultdict(set)
    for cell in cells:
        ran[cell["wire"], cell["scenario"]].add(cell["stream"])
        for loss in (loss for loss in cell["losses"] if not loss["known"]):
            forms[loss["loss"], cell["wire"], cell["scenario"]].add(cell["stream"])
    scenarios: dict[tuple[str, str, bool | None], list[str]] = defaultdict(list)
    for (name, wire, scenario), seen in sorted(forms.items()):
        scenarios[name, wire, None if seen == ran[wire, scenario] else seen.pop()].append(scenario)
    entries = (
        {"loss": name, "wire": wire, "scenario": names} | ({} if stream is None else {"stream": stream})
        for (name, wire, stream), names in scenarios.items()
    )
    style: dict[str, Any] = {"default_flow_style": True, "sort_keys": False, "allow_unicode": True, "width": 1000}
    return "".join(f"- {yaml.safe_dump(entry, **style)}" for entry in entries)


def _parsed(data: bytes) -> Any:
    try:
        return json.loads(data)  # YAML would refuse the tabs that JSON may be indented with.
    except ValueError:
        return yaml.safe_load(data)


def _read_entry(entry: object) -> KnownLoss:
    if not isinstance(entry, dict) or not entry.get("loss"):
        raise WiretestError("give it a `loss`, named as the matrix does, such as `loss: image lost`")
    for key, value in entry.items():
        _require("key", str(key), list(_FILE_KEYS))
        kinds, words = _FILE_KEYS[key]
        if not isinstance(value, kinds) or (isinstance(value, list) and {type(one) for one in value} != {str}):
            raise WiretestError(f"`{key}` must be {words}")
    return known_loss(*_names(entry["loss"]), **{key: value for key, value in entry.items() if key != "loss"})
