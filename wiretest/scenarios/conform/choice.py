"""The scenarios that `--set` and `-k` ask for."""

import re
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase

from wiretest.errors import WiretestError
from wiretest.scenarios.builtin import SETS, in_each_form
from wiretest.scenarios.scenario import Scenario


def choose(sets: Sequence[str], patterns: Sequence[str], *, each_form: bool) -> list[Scenario]:
    """With patterns and no sets, every set is searched. Without `each_form`, a scenario comes once."""
    scenarios = list(in_each_form(sets or (list(SETS) if patterns else ())))
    if not each_form:
        scenarios = list({one.name: one for one in reversed(scenarios)}.values())[::-1]
    names = list(dict.fromkeys(one.name for one in scenarios))
    chosen = set()
    for pattern in (one.strip() for given in patterns for one in re.split(",| or ", given)):
        if not (found := _matching(pattern, names)):
            raise WiretestError(f"no scenario's name matches {pattern!r}; there are {', '.join(names)}")
        chosen.update(found)
    return [one for one in scenarios if one.name in chosen or not patterns]


def _matching(pattern: str, names: list[str]) -> list[str]:
    """A pattern has the shell's wildcards, or else it is a regular expression, of which part of a name is one."""
    if {"*", "?"} & set(pattern) and (found := [name for name in names if fnmatchcase(name, pattern)]):
        return found
    with suppress(re.error):
        return [name for name in names if pattern and re.search(pattern, name, re.IGNORECASE)]
    return []
