"""The scenarios that a marker, or `--set` and `-k`, ask for."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase

from wiretest.errors import WiretestError
from wiretest.scenarios.builtin import SETS
from wiretest.scenarios.scenario import Scenario


def choose(sets: Sequence[str], patterns: Sequence[str], *, each_form: bool) -> list[Scenario]:
    """With no sets, patterns search them all. With `each_form`, a scenario comes plain and streamed."""
    if unknown := [name for name in sets if not isinstance(name, str) or name not in SETS]:
        raise WiretestError(f"there is no scenario set {unknown[0]!r}; choose among {', '.join(SETS)}")
    scenarios = [one for name in dict.fromkeys(sets or (SETS if patterns else ["results"])) for one in SETS[name]]
    names = [one.name for one in scenarios]
    chosen = set()
    for pattern in (one.strip() for given in patterns for one in re.split(",| or ", given)):
        if not (found := _matching(pattern, names)):
            raise WiretestError(f"no scenario's name matches {pattern!r}; there are {', '.join(names)}")
        chosen.update(found)
    forms = []
    for one in scenarios:
        if one.name in chosen or not patterns:
            forms += [one, replace(one, stream=True)] if each_form and not one.stream else [one]
    return forms


def _matching(pattern: str, names: list[str]) -> list[str]:
    """A pattern has the shell's wildcards, or else it is a regular expression, of which part of a name is one."""
    if {"*", "?"} & set(pattern) and (found := [name for name in names if fnmatchcase(name, pattern)]):
        return found
    with suppress(re.error):
        return [name for name in names if pattern and re.search(pattern, name, re.IGNORECASE)]
    return []
