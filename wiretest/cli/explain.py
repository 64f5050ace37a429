"""`wiretest rules`: list the rules, or explain one."""

import argparse

from wiretest.cli import CLEAN
from wiretest.reports import rule_pages
from wiretest.rules import RULES, check_rule_names


def add_arguments(parser: argparse.ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group()
    what.add_argument("name", nargs="?", metavar="NAME", help="a rule to explain, with its sources and examples")
    what.add_argument("--markdown", action="store_true", help="print every rule in full, as Markdown")


def run(arguments: argparse.Namespace) -> int:
    if arguments.name is not None:
        check_rule_names([arguments.name])
        print(rule_pages.rule_page(RULES[arguments.name]))
    else:
        print(rule_pages.manual() if arguments.markdown else rule_pages.rule_list())
    return CLEAN
