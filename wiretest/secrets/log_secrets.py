"""Removes secrets from log records on their way to a terminal or a file, where no report can be cleaned later."""

import logging
import os
from collections.abc import Callable
from functools import cache, wraps


@cache
def scrub_logs(redact: Callable[[str], str]) -> None:
    """Wrap every handler for good, since pytest and users add theirs at any time. Records stay as they are."""
    original = logging.Handler.format

    @wraps(original)
    def format_record(handler: logging.Handler, record: logging.LogRecord) -> str:
        text = original(handler, record)
        # A test that looks for a leak in `caplog.text` or in a buffer must still find it.
        is_in_memory = hasattr(getattr(handler, "stream", None), "getvalue")
        return text if is_in_memory or getattr(handler, "baseFilename", "") == os.devnull else redact(text)

    logging.Handler.format = format_record  # type: ignore[method-assign, assignment]
