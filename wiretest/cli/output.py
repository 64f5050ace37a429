"""Writes a whole report to standard output, or to the file named by `--output`."""

import argparse
import sys
from pathlib import Path

from wiretest.errors import WiretestError


def add_output_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="write to a file, not to standard output")


def write_report(report: str, output: Path | None, inputs: list[Path]) -> None:
    """Write as UTF-8, which a page declares and GitHub expects, whatever the console's encoding is."""
    data = report.encode(errors="backslashreplace")
    if output is None:
        sys.stdout.flush()
        sys.stdout.buffer.write(data)
        return
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise WiretestError(f"{output} is one of the files being read; choose another --output")
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_bytes(data)
