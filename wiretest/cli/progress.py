"""A progress bar on standard error, if that is a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress(noun: str, total: int, done: int = 0) -> Iterator[Callable[[], None]]:
    """Gives the function that counts one more."""
    if not sys.stderr.isatty():
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True, soft_wrap=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    # Output goes above the bar if it shares the terminal, and stays where it was sent if it does not.
    with Progress(*columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task(noun, total=total, completed=done)
        yield lambda: bar.advance(task)
