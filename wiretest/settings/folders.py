"""The variables that every run has."""

import os
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache

from wiretest.conversation.variables import HOME, REAL, ROOT, TEMPDIR

_real_path = lru_cache(maxsize=8)(os.path.realpath)


def with_folders(given: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Add the working, home and temporary folders. Of two names for one value, the first counts."""
    variables = dict(given)
    with suppress(OSError):  # A test may have deleted its working folder.
        variables.setdefault(ROOT, os.getcwd())  # noqa: PTH109 - much quicker.
    for name, folder in ((HOME, os.path.expanduser("~")), (TEMPDIR, tempfile.gettempdir())):  # noqa: PTH111
        if name not in variables:
            variables[name] = folder.rstrip(os.sep)
            if (real := _real_path(folder)) != variables[name]:
                variables[name + REAL] = real
    # A value such as `/` is everywhere, and stands for nothing.
    return {name: value for name, value in variables.items() if any(map(str.isalnum, value)) and value.isprintable()}
