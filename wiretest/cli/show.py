"""`wiretest show`: one recording's conversation."""

import argparse
from pathlib import Path

from wiretest.cli import CLEAN
from wiretest.conversation.errors import WiretestError
from wiretest.reports.conversation import conversation_lines
from wiretest.session.traffic import load


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", type=Path, metavar="PATH", help="a wiretest cassette, or another recorder's file")
    parser.add_argument("--full", action="store_true", help="print each text whole, and the model's reasoning")


def run(arguments: argparse.Namespace) -> int:
    if arguments.path.is_dir():
        raise WiretestError(f"{arguments.path} is a folder; name one recording, or run `wiretest check` on it")
    for line in conversation_lines(load(arguments.path), full=arguments.full):
        print(line)
    return CLEAN
