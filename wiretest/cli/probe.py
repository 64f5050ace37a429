"""`wiretest probe`: ask a real server, after saying what that will cost."""

import argparse
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

from wiretest.cassettes.files import write_atomically
from wiretest.child import supervising
from wiretest.cli import CLEAN, FAILED, FINDINGS, complain
from wiretest.cli.arguments import above_zero, count
from wiretest.cli.output import add_output_argument, write_report
from wiretest.cli.progress import progress
from wiretest.cli.saving import save_run, shared_media
from wiretest.conversation.http import Request, Response
from wiretest.errors import WiretestError
from wiretest.probe.asker import Asker
from wiretest.probe.destination import Destination, find_destination
from wiretest.probe.reports import WRITERS
from wiretest.probe.run import Probe, Report, disagreements, measurement_of
from wiretest.proxy.asking import ask, http_client
from wiretest.settings import measured
from wiretest.settings.project import Project, forget_projects, project_around
from wiretest.wires.clients import CLIENTS

_RATE, _LOCAL_RATE = 1.0, 10.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.allow_abbrev = False
    parser.epilog = (
        "The key comes from the provider's usual variable, such as OPENAI_API_KEY. "
        "Exit status: 0 if the server and wiretest agree, 1 if not, 2 if it could not be probed to the end."
    )
    add = parser.add_argument
    add("--wire", required=True, help=", ".join(CLIENTS))
    add("--model", required=True)
    add("--url", help="the base URL; by default, where the wire's own SDK would go")
    add("--yes", action="store_true", help="send the requests without asking")
    add(
        "--save",
        action="store_true",
        help=f"have this project's verdicts follow the results; in {measured.MEASURED_FILE}",
    )
    add("--cassette", type=Path, metavar="FILE", help="keep the exchanges, scrubbed, in a new file")
    add("--rate", type=above_zero, metavar="N", help=f"requests a second: {_RATE:g}, or {_LOCAL_RATE:g} on loopback")
    add("--timeout", type=above_zero, default=120.0, metavar="SECONDS", help="for each reply; 120 by default")
    add("--max-tokens", type=count, default=200, metavar="N", help="for each answer; 200 by default")
    add("--format", choices=WRITERS, default="text")
    add_output_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    project = project_around()
    options = project.options
    destination = find_destination(arguments.wire, arguments.model, arguments.url, os.environ, options.known_hosts)
    if arguments.cassette and os.path.lexists(arguments.cassette):
        raise WiretestError(f"{arguments.cassette} exists already; delete it, or name another --cassette")
    probe = Probe(destination, options, arguments.max_tokens)
    requests, tokens = probe.estimate()
    _get_consent(destination, requests, tokens, is_given=arguments.yes)
    is_interrupted = True
    with http_client(destination.url) as http, progress("requests", requests) as advance:

        def send(request: Request) -> Response:
            advance()
            return ask(http, request, arguments.timeout)

        rate = arguments.rate or (_LOCAL_RATE if destination.is_local else _RATE)
        asker = Asker(destination, options, send, 1 / rate)
        with suppress(KeyboardInterrupt), supervising():
            probe.run(asker)
            is_interrupted = False
    report = probe.report(len(asker.log.exchanges))
    write_report(WRITERS[arguments.format](report), arguments.output, [])
    if (path := arguments.cassette) and any(exchange.response.status for exchange in asker.log.exchanges):
        save_run(asker.log, path.absolute(), shared_media(path, project), seen_by_provider=True)
        complain(f"wrote {path}")
    if report["stopped"]:
        unsaved = ", so nothing was saved" if arguments.save else ""
        complain(f"{destination.host} was not probed to the end{unsaved}: {report['stopped']}")
        return 128 + signal.SIGINT if is_interrupted else FAILED
    if arguments.save:
        _save(report, project)
    return FINDINGS if disagreements(report) else CLEAN


def _get_consent(destination: Destination, requests: int, tokens: int, *, is_given: bool) -> None:
    key = f"the key in {destination.key_variable}" if destination.key else "no key"
    if destination.key and destination.url.startswith("http:") and not destination.is_local:
        key += ", unencrypted"
    size = f"roughly {round(tokens, -3):,} tokens in all"
    complain(f"this sends up to {requests} requests to {destination.host}, of {size}, with {key}")
    if is_given:
        return
    if not (sys.stdin and sys.stdin.isatty()):
        raise WiretestError("nothing was sent; add --yes to send them")
    print("Send them? [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise WiretestError("nothing was sent")


def _save(report: Report, project: Project) -> None:
    path, new = project.root / measured.MEASURED_FILE, measurement_of(report)
    # Read anew, since a probe takes minutes and another may have ended meanwhile.
    by_name = {(one.host, one.wire, one.model): one for one in (*measured.read_measurements(path), new)}
    write_atomically(path, measured.as_text(by_name.values()).encode())
    forget_projects()
    complain(f"wrote {path}; verdicts for this host, wire and model now follow it")
