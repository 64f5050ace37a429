"""The `wiretest` command. It exits with 0 if all is clean, 1 for findings, and 2 if it could not do the job.

Each command is a module with `add_arguments(parser)` and `run(arguments) -> int`. Only the one that
is asked for is imported.
"""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from wiretest.errors import WiretestError

CLEAN, FINDINGS, FAILED = 0, 1, 2
_INTERRUPTED = 130

# The name, its module, and one line of help.
_COMMANDS = {
    "check": ("check", "find what a provider would refuse or ignore in recordings"),
    "show": ("show", "print a recording's conversation, with each tool call and its result"),
    "diff": ("diff", "compare snapshots and cassettes with a git revision, or two paths; losses come first"),
    "rules": ("explain", "list the rules, or explain one"),
    "quirks": ("quirks", "list the ways in which a script can stream, as real servers do"),
    "import": ("import_", "convert other recorders' files to scrubbed cassettes that replay"),
    "probe": ("probe", "ask a real server what it refuses, and what its model sees"),
    "run": ("run", "run a program in any language behind the proxy, and check its model traffic"),
    "conform": ("conform", "run the scenarios on an agent or a gateway in any language, and print what it loses"),
    "mcp": ("mcp", "serve the tools of a `conform` run on stdio"),
}


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        status = _dispatch(sys.argv[1:] if argv is None else argv)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader left, as `head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILED
    except (WiretestError, OSError) as error:
        complain(error)
        return FAILED
    except MemoryError:
        complain("there is not enough memory for this input; try one file at a time")
        return FAILED
    except KeyboardInterrupt:
        return _INTERRUPTED
    return status


def complain(problem: Exception | str) -> None:
    from wiretest.conversation.diagnostic import printable

    if isinstance(problem, OSError) and problem.filename:
        problem = f"{problem.filename}: {problem.strerror}"
    print("wiretest:", "\n".join(map(printable, str(problem).split("\n"))), file=sys.stderr)


def _dispatch(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="wiretest",
        description="Check that a tool's images, error flag and name reach the model.",
        epilog="Exit status: 0 clean, 1 findings, 2 could not do the job.",
    )
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, (module_name, summary) in _COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        if name in argv[:1]:
            module = import_module(f"wiretest.cli.{module_name}")
            module.add_arguments(command)
            command.set_defaults(run_command=module.run)
    try:
        arguments = parser.parse_args(argv)
    except SystemExit as stop:
        return FAILED if stop.code else CLEAN
    if arguments.version:
        from importlib.metadata import version

        print("wiretest", version("wiretest"))
        return CLEAN
    if "run_command" not in arguments:
        parser.print_help(sys.stderr)
        return FAILED
    # Not imported for this, which would make `wiretest mcp` slow to start.
    if projects := sys.modules.get("wiretest.settings.project"):
        projects.forget_projects()
    return int(arguments.run_command(arguments))
