"""What providers refuse or silently lose, judged from the request alone. One module a family of rules."""

from wiretest.rules.catalogue import RULES, check_rule_names
from wiretest.rules.finding import Finding
from wiretest.rules.judge import Judge
from wiretest.rules.rule import Rule

__all__ = ["RULES", "Finding", "Judge", "Rule", "check_rule_names"]
