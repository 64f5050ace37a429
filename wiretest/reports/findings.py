"""What `wiretest check` prints. Each report writes as it goes, so it holds nothing back in memory."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass

from wiretest.conversation.diagnostic import counted, printable
from wiretest.rules import Finding


@dataclass
class Tally:
    recordings: int = 0
    model_requests: int = 0
    errors: int = 0
    warnings: int = 0
    allowed: int = 0
    skipped: int = 0
    unreadable: int = 0

    def __str__(self) -> str:
        checked = f"Checked {counted(self.model_requests, 'model request')} in {counted(self.recordings, 'recording')}"
        found = [counted(self.errors, "error"), counted(self.warnings, "warning")]
        if self.allowed:
            found.append(f"{self.allowed} allowed")
        return " ".join([f"{checked}: {', '.join(found)}.", *left_out(self.skipped, self.unreadable, "read")])


def left_out(skipped: int, failed: int, verb: str) -> Iterable[str]:
    if skipped:
        yield f"{counted(skipped, 'other file')} skipped."
    if failed:
        yield f"{counted(failed, 'file')} could not be {verb}."


class TextReport:
    """`file:line: severity[rule] what`, which editors and terminals turn into a link."""

    def finding(self, file: str, line: int | None, finding: Finding, status: int) -> None:
        """`status` is that of the recorded answer to the request."""
        place = f"{file}:{line}" if line else file
        print(f"{printable(place)}: {finding.severity}[{finding.rule}] {_with_answer(finding, status)}\n")

    def unreadable(self, file: str, cause: str) -> None:
        """The command has said so on standard error, which is enough for a person."""

    def finish(self, tally: Tally) -> None:
        print(tally)


class GitHubReport(TextReport):
    """Workflow commands, which GitHub Actions shows beside the file in a pull request."""

    def finding(self, file: str, line: int | None, finding: Finding, status: int) -> None:
        message = _with_answer(finding, status)
        self._annotate(finding.severity, message, file=file, line=line, title=f"wiretest: {finding.rule}")

    def unreadable(self, file: str, cause: str) -> None:
        self._annotate("error", printable(cause), file=file, title="wiretest: unreadable file")

    def _annotate(self, level: str, message: str, **properties: str | int | None) -> None:
        escaped = (
            f"{name}={_escape(printable(str(value))).replace(':', '%3A').replace(',', '%2C')}"
            for name, value in properties.items()
            if value
        )
        print(f"::{level} {','.join(escaped)}::{_escape(message)}")


class JsonReport(TextReport):
    """One object, with a finding on each line."""

    def __init__(self) -> None:
        self._unreadable: list[dict[str, str]] = []
        self._last = ""

    def finding(self, file: str, line: int | None, finding: Finding, status: int) -> None:
        # A line waits for the next, since only then is it known to need a comma.
        print(f"  {self._last}," if self._last else '{"findings": [')
        answer = {"status": status, "confirmed": finding.is_confirmed_by(status)}
        self._last = json.dumps({"file": file, "line": line, **asdict(finding), **answer})

    def unreadable(self, file: str, cause: str) -> None:
        self._unreadable.append({"file": file, "cause": cause})

    def finish(self, tally: Tally) -> None:
        print(f"  {self._last}\n]," if self._last else '{"findings": [],')
        print(f'"unreadable": {json.dumps(self._unreadable)},\n"summary": {json.dumps(asdict(tally))}}}')


REPORTS = {"text": TextReport, "json": JsonReport, "github": GitHubReport}


def _with_answer(finding: Finding, status: int) -> str:
    agreement = f"\n  note  the provider agreed: it refused this request with {status}"
    return f"{finding}{agreement if finding.is_confirmed_by(status) else ''}"


def _escape(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
