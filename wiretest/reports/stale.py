"""Lists the drift of a whole run, one entry for each cause."""

from collections.abc import Iterable, Iterator

from wiretest.conversation.diagnostic import counted, printable
from wiretest.session.drift import REPEATED, UNUSED, WHOLE_BODY, Drift, ignore_lines

_EXAMPLES = 6
_MORE_CAUSES = 12
_FILES = 5


def drift_lines(found: Iterable[tuple[str, Drift]], *, in_full: bool = False) -> Iterator[str]:
    """Take each drift with its test's id. The most common causes come first, and only they get an example."""
    by_cause: dict[str, list[tuple[str, Drift]]] = {}
    # Sorted, so that the example does not depend on which worker finished first.
    for test, drift in sorted(found):
        by_cause.setdefault(drift.cause, []).append((test, drift))
    tests = {cause: len({test for test, _ in cases}) for cause, cases in by_cause.items()}
    causes = sorted(by_cause, key=lambda cause: (-tests[cause], cause))
    for cause in causes[:_EXAMPLES]:
        test, drift = min(by_cause[cause], key=lambda case: not case[1].ignore)
        yield f"drift in {_counted_cause(cause, tests[cause])}, such as {printable(test)}"
        yield from drift.example.splitlines()
        yield from ignore_lines(drift for _, drift in by_cause[cause])
    if rest := causes[_EXAMPLES:]:
        named = rest if in_full else rest[:_MORE_CAUSES]
        yield from (f"drift in {_counted_cause(cause, tests[cause])}" for cause in named)
        if len(rest) > len(named):
            yield f"… and {counted(len(rest) - len(named), 'rarer cause')}, which -v names"
        yield from ignore_lines(drift for cause in rest for _, drift in by_cause[cause])
    if files := sorted({drift.file for cases in by_cause.values() for _, drift in cases}):
        yield f"{counted(len(files), 'stale cassette')}:"
        yield from name_lines(files, None if in_full else _FILES)


def name_lines(names: list[str], most: int | None) -> Iterator[str]:
    yield from (f"  {printable(name)}" for name in names[:most])
    if most is not None and len(names) > most:
        yield f"  … and {len(names) - most} more, which -v names"


def _counted_cause(cause: str, tests: int) -> str:
    name = cause if cause in (UNUSED, REPEATED, WHOLE_BODY) else f"`{printable(cause)}`"
    return f"{name}: {counted(tests, 'test')}"
