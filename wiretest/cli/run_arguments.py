"""Declares the command line of `wiretest run`."""

import argparse
from pathlib import Path
from typing import Any, get_args

from wiretest.cli.arguments import add_command_argument
from wiretest.cli.script_file import STEP_FORMS
from wiretest.settings.options import Mode


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "wiretest run [options] -- COMMAND [ARGUMENT ...]"
    parser.allow_abbrev = False
    parser.epilog = (
        'A script is a JSON list of steps, or {"steps": [...], "expect": [{"tool": ..., "text": ..., "image": FILE, '
        f'"error": true}}]}}. A step is {STEP_FORMS}. COMMAND finds the proxy in the base-URL variables that SDKs '
        "read, such as OPENAI_BASE_URL, and in WIRETEST_URL. "
        "Exit status: 0 passed, 1 the command or a check failed, 2 could not do the job."
    )
    add_command_argument(parser)

    answers = parser.add_argument_group("who answers")
    answers.add_argument("--script", type=Path, metavar="FILE", help="a JSON file of steps, checks or both")
    answers.add_argument("--cassette", type=Path, metavar="FILE", help="the cassette to replay or record")
    answers.add_argument("--mode", choices=get_args(Mode), default="replay", help="as pytest's --wiretest")
    answers.add_argument("--record-errors", action="store_true", help="keep a 401, 403, 429 or 5xx in the recording")
    _add_list(answers, "--quirk", "NAME", "stream as some real server does; see `wiretest quirks`")
    answers.add_argument("--show", action="store_true", help="print the conversation, with the tools that were offered")
    answers.add_argument("--save", type=Path, metavar="FILE", help="keep a scripted run for `wiretest show`")
    _add_list(answers, "--upstream", "NAME=URL", "where a provider's requests go, such as openai=https://host/v1")
    _add_list(answers, "--cli", "PROGRAM", "stand in for a model's command, such as claude")

    checks = parser.add_argument_group("checks", "Each flag after --survived TOOL adds to that check.")
    checks.set_defaults(expect=[])
    checks.add_argument("--survived", dest="tool", action=_Expect, help="check that this tool's result was sent")
    checks.add_argument("--text", action=_Expect, help="with this text")
    checks.add_argument("--image", action=_Expect, metavar="FILE", help="with this image")
    checks.add_argument("--error", action=_Expect, nargs=0, const=True, help="marked as an error")
    checks.add_argument("--no-error", dest="error", action=_Expect, nargs=0, const=False, help="not marked as one")
    checks.add_argument("--call", action=_Expect, type=int, metavar="INDEX", help="on this call alone, counted from 0")
    checks.add_argument("--allow-altered", action=_Expect, nargs=0, const=True, help="the image may be resized")

    snapshots = parser.add_argument_group("snapshots")
    snapshots.add_argument("--snapshot", metavar="NAME", help="compare with __artifacts__/NAME.<wire>.json")
    snapshots.add_argument("--snapshot-update", action="store_true", help="write snapshots, and accept drift")
    snapshots.add_argument("--accept-loss", action="store_true", help="with --snapshot-update, accept losses too")
    snapshots.add_argument("--artifacts", type=Path, metavar="FOLDER", help="keep snapshots in this folder")

    settings = parser.add_argument_group("settings", "These add to the project's wiretest_* pytest options.")
    _add_list(settings, "--allow", "RULE", "waive a rule")
    _add_list(settings, "--ignore", "PATH", "a JSON path or a pattern of a volatile value")
    _add_list(settings, "--var", "NAME=VALUE", "a value that differs between runs, and stands for the recorded one")
    _add_list(settings, "--passthrough", "HOST", "leave this provider's host alone")
    _add_list(settings, "--secret", "NAME", "one more variable, header, query parameter or JSON key to scrub")
    settings.add_argument("--error-marker", metavar="TEXT", help="what marks a failed result on a wire with no flag")


def _add_list(group: Any, flag: str, metavar: str, summary: str) -> None:
    group.add_argument(flag, action="append", default=[], metavar=metavar, help=f"{summary}; can be repeated")


class _Expect(argparse.Action):
    """Builds the same objects as a script file's `expect`."""

    def __call__(
        self, parser: argparse.ArgumentParser, namespace: argparse.Namespace, values: Any, flag: str | None = None
    ) -> None:
        if self.dest == "tool":
            namespace.expect.append({"tool": values})
        elif not namespace.expect:
            parser.error(f"{flag} must come after --survived TOOL")
        elif self.dest in ("text", "image"):
            namespace.expect[-1].setdefault(self.dest, []).append(values)
        else:
            namespace.expect[-1][self.dest] = self.const if self.nargs == 0 else values
