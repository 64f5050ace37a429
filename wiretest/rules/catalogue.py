"""Every rule, by name. A new rule is one function in a family's module; a new family is also listed here."""

import difflib
from collections.abc import Iterable

from wiretest.errors import WiretestError
from wiretest.rules import (
    caches,
    content,
    declarations,
    echo,
    executions,
    fields,
    later_results,
    limits,
    media_as_text,
    media_bytes,
    media_demands,
    media_placement,
    names,
    ordering,
    pairing,
    prompts,
    reasoning,
    roles,
    schemas,
    server_state,
    server_tools,
    shapes,
    signatures,
    values,
)
from wiretest.rules.rule import Rule

_MODULES = {
    "Media sent as text": media_as_text,
    "Media in the wrong place": media_placement,
    "Media that a host does not take": media_demands,
    "Damaged media": media_bytes,
    "Calls and results": pairing,
    "Provider-run tools": server_tools,
    "Order": ordering,
    "Roles": roles,
    "Names and ids": names,
    "The model's turn": echo,
    "Reasoning": reasoning,
    "Signatures": signatures,
    "Content": content,
    "Results in later requests": later_results,
    "Shapes": shapes,
    "Fields": fields,
    "Values": values,
    "Declarations": declarations,
    "Schemas": schemas,
    "Limits and settings": limits,
    "Server state": server_state,
    "Prompt caches": caches,
    "Prompts on the text wire": prompts,
    "Conductor executions": executions,
}
FAMILIES = {
    title: [value for value in vars(module).values() if isinstance(value, Rule)] for title, module in _MODULES.items()
}
RULES = {rule.name: rule for family in FAMILIES.values() for rule in family}


def check_rule_names(names: Iterable[str]) -> None:
    for name in names:
        if name not in RULES:
            guess = "".join(f"did you mean {close!r}? " for close in difflib.get_close_matches(name, RULES, 1, 0.4))
            raise WiretestError(f"there is no rule {name!r}; {guess}`wiretest rules` lists them all")
