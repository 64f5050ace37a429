"""Keeps recorded text from being read as Markdown."""

import re

from wiretest.conversation.diagnostic import printable


def escaped(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&#~]|(?<!\w)_|_(?!\w)", r"\\\g<0>", printable(text))


def backticks(text: str, fewest: int) -> str:
    """A run that opens a code span or a fence, and that nothing in the text can close."""
    return "`" * max([fewest, *(len(run) + 1 for run in re.findall("`+", text))])
