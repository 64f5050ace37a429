"""Problems that fail the test whatever the code under test catches."""

from collections.abc import Callable

_SHOWN = 10


class Miss(Exception):
    """Nothing can answer a request. The session notes the message and stops the request."""


class Ledger:
    def __init__(self, redact: Callable[[str], str]) -> None:
        self._redact = redact
        self._problems: dict[str, bool] = {}
        self.ever_failed = False
        self.on_late_problem: Callable[[str], None] | None = None
        """Hears of a problem that came too late to be raised, from a thread that outlived the session."""

    def add(self, problem: str, *, leads: bool = False) -> str:
        """One that `leads` is shown before the others, as a loss is before the drift that it explains."""
        problem = self._redact(problem)
        self._problems[problem] = leads
        self.ever_failed = True
        return problem

    def withdraw(self, problem: str) -> None:
        """Take out a problem that a fuller one is about to replace."""
        self._problems.pop(problem, None)

    def drain(self) -> list[str]:
        """The problems since the last call, one by one."""
        problems, self._problems = self._problems, {}
        return sorted(problems, key=problems.__getitem__, reverse=True)

    def take(self) -> str:
        """The problems since the last call as one message, which is empty if there were none."""
        problems = self.drain()
        more = [f"… and {len(problems) - _SHOWN} more"] if len(problems) > _SHOWN else []
        return "\n\n".join(problems[:_SHOWN] + more)
