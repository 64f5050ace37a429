"""`wiretest check`: the rules, run over recordings as a linter runs over source files."""

import argparse
from functools import lru_cache
from pathlib import Path

from wiretest.cli import CLEAN, FAILED, FINDINGS, complain
from wiretest.cli.walk import FoundFile, add_paths_argument, walk
from wiretest.conversation import jsontext
from wiretest.conversation.http import Request
from wiretest.errors import NotARecordingError, WiretestError
from wiretest.importers.recordings import read_recording, request_lines
from wiretest.reports.findings import REPORTS, Tally
from wiretest.session.drift import is_left_out
from wiretest.session.exchange_log import ExchangeLog
from wiretest.settings.project import project_around
from wiretest.wires import recognise

_ANY_PROMPT = b'{"model": "", "messages": [{}], "contents": [], "input": ""}'
"""It fits every wire, so that the address alone decides."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_paths_argument(parser)
    parser.add_argument("--format", choices=REPORTS, default="text", help="how to print findings (default: text)")
    parser.add_argument(
        "--allow",
        action="append",
        default=[],
        metavar="RULE[@PATTERN]",
        help="waive a rule in all files, or in those that match, as `wiretest_allow` does; repeat it, or use commas",
    )
    parser.add_argument("--strict", action="store_true", help="exit with 1 for warnings too")
    parser.add_argument("--allow-empty", action="store_true", help="exit with 0 if there is no model request to check")


def run(arguments: argparse.Namespace) -> int:
    check = _Check(arguments)
    for found in walk(arguments.paths, check.unlisted, "Checking"):
        check.file(found)
    tally = check.tally
    check.report.finish(tally)
    if tally.unreadable:
        return FAILED
    if not tally.model_requests and not arguments.allow_empty:
        cause = "no recording holds a request to a model" if tally.recordings else "no recording was found"
        raise WiretestError(f"nothing was checked: {cause}")
    return FINDINGS if tally.errors or (arguments.strict and tally.warnings) else CLEAN


def _why_unchecked(request: Request) -> str:
    """Of a request that was read as other traffic, and may have been for a model."""
    if is_left_out(request) and recognise(request.with_body(_ANY_PROMPT)):
        return "the recorder left out its body"
    return "its body is not valid JSON" if _is_broken_json(request.body) else ""


def _is_broken_json(body: bytes) -> bool:
    """A filter that cut or garbled a model request would otherwise make it pass for other traffic."""
    first_line = body.partition(b"\n")[0]  # A batch upload has an object on each line.
    return body.startswith(b"{") and jsontext.parse(first_line) is None and jsontext.parse(body) is None


class _Check:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.report = REPORTS[arguments.format]()
        self.tally = Tally()
        self._expects_others = arguments.allow_empty
        self._options_in = lru_cache(maxsize=16)(
            lambda project: project.options.extended({"allow": arguments.allow}, "--")
        )
        self._options_in(project_around())  # A misspelt rule shows even if nothing is found.

    def file(self, found: FoundFile) -> None:
        path = found.path
        try:
            pairs = read_recording(path)
            traffic = ExchangeLog.of_recording(pairs, path, self._options_in(project_around(path)))
            findings = list(traffic.findings)
            unchecked = {
                one.index: why for one in traffic.exchanges if not one.wire and (why := _why_unchecked(one.request))
            }
            # A pipe, such as /dev/stdin, cannot be read a second time.
            lines = request_lines(path, len(traffic.exchanges)) if findings and path.is_file() else []
        except NotARecordingError as error:
            self.tally.skipped += 1
            if found.under is None and not self._expects_others:
                complain(f"skipped {error}")
            return
        except (WiretestError, OSError) as error:
            self._unreadable(path, str(error))
            return
        self.tally.recordings += 1
        self.tally.model_requests += sum(exchange.wire is not None for exchange in traffic.exchanges)
        for index, why in unchecked.items():
            complain(f"{path}: request {index + 1} was not checked: {why}")
        counted = traffic.options.unwaived(findings)
        self.tally.allowed += len(findings) - len(counted)
        for finding in counted:
            self.tally.errors += finding.severity == "error"
            self.tally.warnings += finding.severity == "warning"
            status = traffic.exchanges[finding.exchange].response.status
            self.report.finding(path.as_posix(), lines[finding.exchange] if lines else None, finding, status)

    def unlisted(self, error: OSError) -> None:
        self._unreadable(Path(error.filename), error.strerror or "it cannot be listed")

    def _unreadable(self, path: Path, problem: str) -> None:
        cause = problem.removeprefix(str(path)).lstrip(": ")
        self.tally.unreadable += 1
        complain(problem if problem.startswith(str(path)) else f"{path}: {cause}")
        self.report.unreadable(path.as_posix(), cause)
