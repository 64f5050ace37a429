"""Lists the drift of a whole run, one entry for each cause."""

from collections.abc import Iterable, Iterator

from wiretest.conversation.diagnostic import counted, printable
from wiretest.session.drift import Drift


def drift_lines(found: Iterable[tuple[str, Drift]]) -> Iterator[str]:
    """Take each drift with its test's id."""
    by_cause: dict[str, dict[str, Drift]] = {}
    for test, drift in found:
        by_cause.setdefault(drift.cause, {}).setdefault(test, drift)
    for cause, by_test in by_cause.items():
        test, drift = next(iter(by_test.items()))
        yield f"drift in `{printable(cause)}`: {counted(len(by_test), 'test')}, such as {printable(test)}"
        yield drift.example
