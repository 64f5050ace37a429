"""`wiretest conform`: the scenarios on an agent or a gateway in any language, with no pytest."""

import argparse
import os
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from wiretest.child import supervising
from wiretest.cli import CLEAN, FAILED, FINDINGS, complain
from wiretest.cli.arguments import above_zero, add_command_argument, count
from wiretest.cli.output import add_output_argument, write_report
from wiretest.cli.progress import progress
from wiretest.cli.saving import check_may_save, save_run
from wiretest.errors import WiretestError
from wiretest.scenarios import matrix
from wiretest.scenarios.builtin import SETS
from wiretest.scenarios.cell import Cell
from wiretest.scenarios.choice import choose
from wiretest.scenarios.conform.agent_run import TIMEOUT
from wiretest.scenarios.conform.gateway import run_gateway
from wiretest.scenarios.known_losses import entries_for, read_known_losses
from wiretest.scenarios.scenario import Scenario
from wiretest.session.core import SessionCore
from wiretest.settings.project import project_around

_MOST_JOBS = 4


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = (
        "wiretest conform [options] -- COMMAND [ARGUMENT ...]\n"
        "       wiretest conform --gateway URL --route WIRE=MODEL [options] [-- COMMAND [ARGUMENT ...]]"
    )
    parser.allow_abbrev = False
    parser.epilog = (
        "An agent's COMMAND runs once for each scenario. It finds the model in the base-URL variables that SDKs read, "
        "such as OPENAI_BASE_URL, the user's message in WIRETEST_PROMPT, and its tools at WIRETEST_MCP_URL. {prompt} "
        "and {mcp_url} in its arguments are replaced. `wiretest mcp URL` gives the same tools on stdio. "
        "Exit status: 0 clean, 1 losses or faults, 2 could not do the job."
    )
    add_command_argument(parser)
    add = parser.add_argument
    add("-k", dest="patterns", action="append", default=[], metavar="PATTERN", help="only scenarios whose name has it")
    add("--set", dest="sets", action="append", default=[], choices=SETS, help="results by default; can be repeated")
    add("--known", type=Path, metavar="FILE", help="a YAML or JSON list of the losses to expect")
    add("--allow", action="append", default=[], metavar="RULE", help="waive a rule; can be repeated")
    add(
        "--timeout",
        type=above_zero,
        default=TIMEOUT,
        metavar="SECONDS",
        help="for an agent's run or a gateway's start and each of its replies",
    )
    add("--jobs", type=count, metavar="N", help=f"runs of an agent at once; by default one a core, up to {_MOST_JOBS}")
    add("--format", choices=("text", *matrix.WRITERS), default="text")
    add_output_argument(parser)
    add("--save", type=Path, metavar="FOLDER", help="keep each run of an agent there, for `wiretest show`")
    add = parser.add_argument_group("gateways").add_argument
    add("--gateway", metavar="URL", help="where the gateway listens")
    add("--route", dest="routes", action="append", default=[], metavar="WIRE=MODEL", help="ask it so; can be repeated")
    add("--port", type=int, default=0, help="the proxy's port, for a gateway that is running already")


def run(arguments: argparse.Namespace) -> int:
    command, routes = arguments.command, _routes(arguments)
    scenarios = choose(arguments.sets, arguments.patterns, each_form=bool(routes))
    known = read_known_losses(arguments.known) if arguments.known else []
    options = project_around().options.extended({"allow": arguments.allow, "mode": "replay"})
    cells: list[Cell] = []
    with _saying_why_it_stopped(), supervising(), _progress(cells, len(scenarios) * max(1, len(routes))) as on_cell:
        if routes:
            run_gateway(
                arguments.gateway,
                routes,
                command,
                scenarios,
                known,
                options,
                port=arguments.port,
                timeout=arguments.timeout,
                on_cell=on_cell,
            )
        else:
            from wiretest.scenarios.conform.agent import run_agent  # It needs the extra.

            jobs = arguments.jobs or min(_MOST_JOBS, os.cpu_count() or 1)
            save = _saver(arguments.save, scenarios)
            run_agent(
                command, scenarios, known, options, jobs=jobs, timeout=arguments.timeout, on_cell=on_cell, on_run=save
            )
    # Where nothing could be judged, the error says all, but a program still expects its report.
    is_for_a_reader = arguments.format == "text" and not arguments.output
    if not (is_for_a_reader and _is_stuck(cells)):
        inputs = [arguments.known] if arguments.known else []
        write_report(_report(cells, arguments.format), arguments.output, inputs)
    return _status(cells, reasons_were_shown=is_for_a_reader)


def _routes(arguments: argparse.Namespace) -> list[tuple[str, str]]:
    if arguments.gateway is None:
        if arguments.routes or arguments.port:
            raise WiretestError("--route and --port are for a gateway; add --gateway URL")
        if not arguments.command:
            raise WiretestError("name the agent after `--`, as in `wiretest conform -- node agent.js {prompt}`")
        return []
    if arguments.save:
        raise WiretestError("--save is for an agent; leave it out with --gateway")
    routes = [(wire, model) for wire, _, model in (route.partition("=") for route in arguments.routes)]
    if not routes or not all(wire and model for wire, model in routes):
        raise WiretestError("--gateway needs one or more of --route WIRE=MODEL, such as --route chat=my-model")
    if not 0 <= arguments.port <= 65535:
        raise WiretestError("--port is a number up to 65535")
    return list(dict.fromkeys(routes))


def _saver(folder: Path | None, scenarios: Sequence[Scenario]) -> Callable[[Scenario, SessionCore], None]:
    paths = {scenario.name: folder / f"{scenario.name}.json" for scenario in scenarios} if folder else {}
    for path in paths.values():
        check_may_save(path)

    def save(scenario: Scenario, session: SessionCore) -> None:
        if paths and session.exchanges:
            save_run(session, paths[scenario.name])

    return save


@contextmanager
def _saying_why_it_stopped() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        complain("interrupted; what was started has been stopped, and no report was written")
        raise


@contextmanager
def _progress(cells: list[Cell], total: int) -> Iterator[Callable[[Cell], None]]:
    """Gives the function that adds to `cells`."""
    with progress("scenarios", total) as advance:

        def add(cell: Cell) -> None:
            cells.append(cell)
            advance()

        yield add


def _report(cells: list[Cell], form: str) -> str:
    if form != "text":
        return matrix.WRITERS[form](cells)
    report = matrix.as_text(cells, shutil.get_terminal_size((120, 0)).columns)
    if entries := entries_for(cells):
        report += f"\nTo expect these losses, put this in a file for --known:\n{entries}"
    return report


def _is_stuck(cells: list[Cell]) -> bool:
    return {cell["status"] for cell in cells} - {"skipped"} == {"error"}


def _status(cells: list[Cell], *, reasons_were_shown: bool) -> int:
    sys.stdout.flush()
    statuses = {cell["status"] for cell in cells}
    if errors := [cell for cell in cells if cell["status"] == "error"]:
        more = f"\n{len(errors) - 1} more could not be judged" if errors[1:] else ""
        complain(f"{errors[0]['scenario']}: {errors[0]['problems'][0]}{more}")
        return FAILED
    if statuses <= {"skipped"}:
        reasons = dict.fromkeys(cell["skip_reason"] for cell in cells if not reasons_were_shown)
        complain("\n  ".join(["every scenario was skipped, so nothing was checked", *reasons]))
        return FAILED
    return FINDINGS if "failed" in statuses else CLEAN
