"""The bytes of a media block, for the rules that look at them in turn."""

from contextlib import suppress
from typing import NamedTuple

import pybase64

from wiretest.conversation import media
from wiretest.conversation.parts import Media


class Decoded(NamedTuple):
    data: bytes | None = None
    media_type: str | None = None
    """The type that the bytes themselves have."""
    is_standard: bool = False
    """The base64 has the standard alphabet, and its padding."""


def decoded(part: Media) -> Decoded:
    """One pass over standard base64. Unlike `Media.data`, it keeps no copy of each image for the rest of the run."""
    if part.encoded and not len(part.encoded) % 4:
        with suppress(ValueError):
            data = pybase64.b64decode(part.encoded, validate=True)
            return Decoded(data, media.sniff(data), is_standard=True)
    return Decoded(part.data, media.sniff(part.data or b""))
