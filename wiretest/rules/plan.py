"""Chooses the rules that a subject is handed to, once for each target."""

from collections import defaultdict
from functools import lru_cache
from typing import Any

from wiretest.rules.catalogue import RULES
from wiretest.rules.measured import as_measured
from wiretest.rules.rule import Rule, Scope
from wiretest.rules.where import Target
from wiretest.wires import WIRES


class Plan(dict[tuple[Any, ...], list[tuple[Rule, Scope]]]):
    """The rules that hold for one target, by a subject's type and the signs that it shows."""

    def __init__(self, target: Target) -> None:
        self.sound: set[int] = set()
        """Digests of tools and settings in which these rules found nothing. Test after test sends the same."""
        self._rules: dict[type, list[tuple[str, Rule, Scope]]] = defaultdict(list)
        for rule in RULES.values():
            # A report on a run is no request to a model, so only rules that name its wire hold for it.
            scopes = (scope for scope in rule.scopes if scope.where.wires or WIRES[target.wire].is_model)
            if scope := as_measured(rule, next((scope for scope in scopes if scope.where.holds(target)), None), target):
                for subject in scope.subjects or rule.subjects:
                    kind, sign = subject if isinstance(subject, tuple) else (subject, "")
                    self._rules[kind].append((sign, rule, scope))

    def __missing__(self, key: tuple[Any, ...]) -> list[tuple[Rule, Scope]]:
        kind, *signs = key
        chosen = {rule.name: (rule, scope) for sign, rule, scope in self._rules[kind] if not sign or sign in signs}
        self[key] = [*chosen.values()]
        return self[key]


plan_for = lru_cache(maxsize=256)(Plan)
