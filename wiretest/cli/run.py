"""`wiretest run`: a session and its checks around a program in any language, with no pytest."""

import argparse
import os
import shlex
import sys
from pathlib import Path
from typing import Any

from wiretest.cassettes.files import write_atomically
from wiretest.child import ending_of, run_child, signal_name
from wiretest.cli import CLEAN, FINDINGS, complain
from wiretest.cli.run_arguments import add_arguments
from wiretest.cli.saving import check_may_save, save_run, shared_media
from wiretest.cli.script_file import ScriptFile, read_expectation, read_script_file
from wiretest.conversation.diagnostic import diagnostic, printable
from wiretest.errors import WiretestError
from wiretest.proxy.server import Server
from wiretest.reports.summary import summarise, summary_lines
from wiretest.reports.transcript import conversation_lines
from wiretest.session.core import SessionCore
from wiretest.session.snapshot_files import named_stem, owned_by_command
from wiretest.session.traffic import Traffic
from wiretest.settings.options import Options
from wiretest.settings.project import Project, project_around
from wiretest.stand_in.on_path import StandIn

__all__ = ["add_arguments", "run"]

_RECORD_COMMAND = "wiretest run --mode {mode} --cassette FILE -- COMMAND"


def run(arguments: argparse.Namespace) -> int:
    if not (command := arguments.command):
        raise WiretestError("name the program after `--`, as in `wiretest run --script script.json -- node agent.js`")
    script = read_script_file(arguments.script) if arguments.script else ScriptFile()
    expectations = [*script.expect, *(read_expectation(given, "--survived", Path()) for given in arguments.expect)]
    project = project_around()
    core = SessionCore(arguments.cassette and arguments.cassette.absolute(), _options(arguments, project))
    _check_who_answers(core, has_steps=script.has_steps)
    if arguments.save:
        if not script.has_steps or arguments.mode == "live":
            raise WiretestError("--save keeps a scripted run; keep a provider's with --mode record --cassette FILE")
        check_may_save(arguments.save)
    passed = False
    core.open()
    try:
        for given in [*script.scripts, *([{"steps": [], "quirks": arguments.quirk}] if arguments.quirk else [])]:
            core.script(**given)
        for program in arguments.cli:
            core.outlets.append(StandIn(core, program))
        core.outlets.append(server := Server(core, _upstreams(arguments.upstream)))
        with server:
            outcome = run_child(command, {**os.environ, **server.env})
        if outcome.stopped_by:
            complain(f"stopped by {signal_name(outcome.stopped_by)}; nothing was saved")
            return 128 + outcome.stopped_by
        if outcome.status:
            advice = "see its own output above; no further check ran, and no cassette or snapshot was written"
            headline = f"`{command[0]}` {ending_of(outcome.status)}"
            core.report(diagnostic(headline, note=core.explain_failure(), help=advice))
        else:
            _check(core, expectations)
            if arguments.snapshot and core.exchanges:
                stem = named_stem(arguments.artifacts or project.artifacts, arguments.snapshot)
                _check_snapshots(core, stem, project.root)
        passed = not core.ledger.ever_failed
    finally:
        core.close(passed=passed, write_snapshot=_write_snapshot)
    if arguments.show:
        print(*conversation_lines(core), "", sep="\n", file=sys.stderr)
    if arguments.save:
        save_run(core, arguments.save)  # Also after a failure, which is when one wants to look.
        complain(f"saved the scripted run; read it with `wiretest show {shlex.quote(str(arguments.save))}`")
    return _report(core, Path(command[0]).name)


def _options(arguments: argparse.Namespace, project: Project) -> Options:
    values = {
        "mode": arguments.mode,
        "allow": arguments.allow,
        "ignore": arguments.ignore,
        "variables": arguments.var,
        "ignore_flag": "--ignore",
        "passthrough": arguments.passthrough,
        "secrets": arguments.secret,
        "drift": "accept" if arguments.snapshot_update else project.options.drift,
        "update_snapshots": "all" if arguments.snapshot_update else "none",
        "accept_loss": arguments.accept_loss,
        "error_marker": arguments.error_marker or project.options.error_marker,
        "record_errors": arguments.record_errors,
        "media_folder": arguments.cassette and shared_media(arguments.cassette, project),
        "record_command": _RECORD_COMMAND,
        "accept_flags": "--snapshot-update --accept-loss",
    }
    return project.options.extended(values)


def _upstreams(pairs: list[str]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise WiretestError("--upstream takes NAME=URL, such as openai=https://host/v1")
    return dict(pair.split("=", 1) for pair in pairs)


def _check_who_answers(session: SessionCore, *, has_steps: bool) -> None:
    """Find out before the command runs."""
    path = session.cassette.path
    if session.options.mode == "live":
        return
    if has_steps and path:
        raise WiretestError("give a script's steps or a cassette, not both; beside a cassette a script holds `expect`")
    if not (has_steps or path):
        raise WiretestError("nothing would answer: give --script with steps, --cassette, or --mode live")
    if path and session.cassette.replays:
        if not path.exists():
            raise WiretestError(f"there is no cassette at {path}; record it with --mode record")
        session.cassette.require_sound()


def _check(session: SessionCore, expectations: list[dict[str, Any]]) -> None:
    if not any(exchange.wire for exchange in session.exchanges):
        advice = "have its SDK read the base-URL variables, or give it WIRETEST_URL as its base URL"
        session.report(diagnostic("the command sent no request to a model, so nothing was checked", help=advice))
        expectations = []
    for expectation in expectations:
        try:
            Traffic(session).assert_survived(**expectation)
        except AssertionError as failure:
            session.report(str(failure))
    session.note_leftovers()


def _write_snapshot(path: Path, text: str) -> None:
    write_atomically(path, owned_by_command(text).encode())
    complain(f"wrote the snapshot {path}")


def _check_snapshots(session: SessionCore, stem: Path, root: Path) -> None:
    try:
        failures = [
            session.snapshots.compare(path, text, root) for path, text in session.snapshots.take(stem, session).items()
        ]
    except AssertionError as error:
        failures = [str(error)]
    for failure in filter(None, failures):
        session.report(failure)


def _report(session: SessionCore, program: str) -> int:
    """On standard error, since standard output is the command's."""
    summary = summarise(session, observes=True)
    if session.options.drift == "fail":
        summary["drift"] = []  # The problems have said it.
    problems = session.ledger.take()
    lines = [*([problems, ""] if problems else []), *summary_lines([summary | {"test": printable(program)}])]
    print(*lines, f"wiretest: {'failed' if problems else 'passed'}", sep="\n", file=sys.stderr)
    return FINDINGS if problems else CLEAN
