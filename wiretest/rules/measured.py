"""How what was measured on a host changes the scope of a rule there."""

from dataclasses import replace

from wiretest.conversation.measurement import Measurement
from wiretest.rules.finding import Effect
from wiretest.rules.rule import Rule, Scope
from wiretest.rules.where import Target, Where, target_of

BY_FATE = ("media-in-result", "image-in-error-result")
"""The rules that go by what the model was found to see, and not by their examples."""
ONLY_IF_MEASURED = Scope(Where(), "C", "")


def measured_scope(measured: Measurement, effect: Effect) -> Scope:
    return Scope(Where(), "A", measured.source, effect=effect)


def as_measured(rule: Rule, scope: Scope | None, target: Target) -> Scope | None:
    """`scope` is the row of the rule that holds for the target, if one does."""
    if (measured := target.measured) is None:
        return scope
    if rule.name in BY_FATE:
        return scope or ONLY_IF_MEASURED
    answer = dict(measured.rules).get(rule.name)
    if answer == "refused":
        known = _scope_of_example(rule) or scope
        return known and replace(
            known, grade="A", source=measured.source, effect="rejected", unsettled=False, repairable=False
        )
    if answer == "accepted" and scope and scope.effect == "rejected" and scope.severity == "error":
        # One example was accepted, which does not show that every such fault is. So the rule still warns.
        return replace(scope, source=f"its example was accepted, as {measured.source}", unsettled=True)
    return scope


def _scope_of_example(rule: Rule) -> Scope | None:
    """The row under whose terms the bad example is a fault."""
    target = target_of(rule.bad.read())
    return next((scope for scope in rule.scopes if scope.where.holds(target)), None)
