"""One fault in one request, as users see it."""

from dataclasses import dataclass
from typing import Literal

from wiretest.conversation.diagnostic import diagnostic, subject

Severity = Literal["error", "warning"]
Effect = Literal["rejected", "lost"]
REFUSALS = (400, 413, 415, 422)
"""The statuses that are about a request's body."""
_SURENESS = {"A": "certain", "B": "likely", "C": "possible"}


@dataclass(frozen=True)
class Finding:
    rule: str
    severity: Severity
    effect: Effect
    """Whether the provider refuses the request, or accepts it while the model misses something."""
    exchange: int
    """The index of the first exchange that has the fault."""
    location: str
    """A JSON path in the request body."""
    message: str
    tool: str = ""
    wire: str = ""
    sent: str = ""
    help: str = ""
    was: str = ""
    """What an earlier request had in place of `sent`."""
    grade: str = ""
    """Of the evidence for the rule on this wire, host and model: `A`, `B` or `C`."""
    source: str = ""
    """Where that evidence is."""
    doubt: str = ""
    """Why it only warns in spite of a grade of A or B."""

    @property
    def basis(self) -> str:
        """How sure it is and on what evidence, in one line."""
        sureness = f"a warning since {self.doubt}" if self.doubt else _SURENESS.get(self.grade)
        return f"grade {self.grade}, {sureness}: {self.source}" if self.grade else ""

    def is_confirmed_by(self, status: int) -> bool:
        """Whether the provider's answer to that request agrees."""
        return self.effect == "rejected" and status in REFUSALS

    def __str__(self) -> str:
        pointer = f"see `wiretest rules {self.rule}`"
        return diagnostic(
            f"{subject(self.tool, self.wire, self.exchange)}: {self.message}",
            at=self.location,
            was=self.was,
            sent=self.sent,
            help=f"{self.help}; {pointer}" if self.help else pointer,
            basis=self.basis,
        )
