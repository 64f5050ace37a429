"""The end of a program's own output, safe to put under a failure."""

import re

from wiretest.conversation.diagnostic import printable
from wiretest.conversation.media import conceal
from wiretest.secrets.scrubbing import Scrubber

_LINES, _LINE_LENGTH = 12, 300
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


def last_lines(output: str, scrubber: Scrubber) -> list[str]:
    # Shorten last, or half of a secret would go unrecognised.
    lines = conceal(scrubber.text(_COLOUR.sub("", output))).splitlines()
    return [f"  | {printable(line[:_LINE_LENGTH].expandtabs())}" for line in lines if line.strip()][-_LINES:]
