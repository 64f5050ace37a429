"""What a part says to the model, whatever it is wrapped in."""

import re
from collections.abc import Iterator

from wiretest.conversation.parts import Data, Part, Text

SPEAKS_OF_MEDIA = re.compile(r"(?i)image|screenshot|picture|photo|attach|see file|next message|following message")


def words_of(part: Part) -> Iterator[str]:
    """Its strings and numbers, by key. A wrapper with nothing in it, such as `{"output": ""}`, says nothing."""
    pending = [part.value] if isinstance(part, Data) else [part.text] if isinstance(part, Text) else []
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            pending += [value[key] for key in sorted(value, reverse=True)]
        elif isinstance(value, list):
            pending += reversed(value)
        elif value is not None and str(value).strip():
            yield str(value)
