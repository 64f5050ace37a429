"""What providers refuse or silently lose, judged from the request alone. One module a family of rules."""

from wiretest.checks.rules.catalogue import RULES, check_rule_names
from wiretest.checks.rules.finding import Finding
from wiretest.checks.rules.judge import Judge
from wiretest.checks.rules.rule import Rule

__all__ = ["RULES", "Finding", "Judge", "Rule", "check_rule_names"]
