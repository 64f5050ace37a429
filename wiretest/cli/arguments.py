"""The kinds of argument that several commands take."""

import argparse
import math
from typing import Any


def above_zero(text: str) -> float:
    if not 0 < (number := float(text)) < math.inf:
        raise argparse.ArgumentTypeError("give a number above 0")
    return number


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("give a whole number, from 1 up")
    return int(text)


def add_command_argument(parser: argparse.ArgumentParser) -> None:
    summary = "the program, after `--`"
    parser.add_argument("command", nargs=argparse.REMAINDER, action=_WithoutDashes, metavar="COMMAND", help=summary)


class _WithoutDashes(argparse.Action):
    def __call__(self, parser: object, namespace: argparse.Namespace, values: Any, flag: object = None) -> None:
        namespace.command = values[1:] if values[:1] == ["--"] else values
