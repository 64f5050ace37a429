"""`wiretest show`: one recording's conversation."""

import argparse
from pathlib import Path

from wiretest.cli import CLEAN
from wiretest.cli.output import add_output_argument, write_report
from wiretest.errors import WiretestError
from wiretest.importers.recordings import read_recording
from wiretest.reports.transcript import conversation_lines
from wiretest.session.exchange_log import ExchangeLog
from wiretest.settings.project import project_around


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path", type=Path, metavar="PATH", help="a cassette, another recorder's file, or a Conductor execution"
    )
    parser.add_argument("--full", action="store_true", help="print each text whole, and the model's reasoning")
    parser.add_argument("--format", choices=["text", "html"], default="text", help="html is one page, with the images")
    add_output_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.path.is_dir():
        raise WiretestError(f"{arguments.path} is a folder; name one recording, or run `wiretest check` on it")
    traffic = ExchangeLog.of_recording(
        read_recording(arguments.path), arguments.path, project_around(arguments.path).options
    )
    if arguments.format == "html":
        from wiretest.reports.pages.transcript_page import render

        write_report(render(traffic, arguments.path.as_posix()), arguments.output, [arguments.path])
    elif arguments.output:
        lines = conversation_lines(traffic, full=arguments.full)
        write_report("".join(f"{line}\n" for line in lines), arguments.output, [arguments.path])
    else:
        for line in conversation_lines(traffic, full=arguments.full):
            print(line)
    return CLEAN
