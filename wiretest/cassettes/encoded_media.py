"""Finds base64 files in text, and spells them again exactly as they were."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import pybase64

from wiretest.cassettes.media_store import file_name
from wiretest.cassettes.schema import MediaFile
from wiretest.conversation.media import decode_base64, embedded_in, sniff
from wiretest.conversation.spans import Runs

_RUNS = Runs("+/_-=\\\r\n", shortest=32)
_DATA_URL = re.compile(r"data:([\w.+-]+)\\*/([\w.+-]+)[^,\"]{0,100};base64,\Z")
_LINE_END = re.compile(r"(?:\\+r|\r)?(?:\\+n|\n)")
_TRAILING_LINE_ENDS = re.compile(r"(?:\\+[rn]|[\\\r\n])+\Z")
_ESCAPES = {"/": re.compile(r"\\+(?:/|u002[fF])"), "+": re.compile(r"\\+u002[bB]"), "=": re.compile(r"\\+u003[dD]")}
_MEDIA_TYPES = ("image/", "audio/", "video/", "application/pdf")
# Base64 of no known type is a file from this many bytes on: raw audio, say. Shorter runs are ids and hashes.
_UNKNOWN_FILE_SIZE = 768
_WIDEST_WRAP = 128
_TOO_DEEP = "\\" * 16


class FoundMedia(NamedTuple):
    start: int
    end: int
    media: MediaFile
    data: bytes


def find_media(text: str) -> Iterator[FoundMedia]:
    # One byte a character, so that positions agree.
    for start, end in _RUNS.spans(text.encode("ascii", "replace")):
        url = _DATA_URL.search(text, max(start - 200, 0), start) if text[start - 1 : start] == "," else None
        if found := _read(text, start, end, f"{url[1]}/{url[2]}" if url else ""):
            yield found
            start = found.end
        taken = 0
        for inner in embedded_in(text[start:end]):
            if inner.start >= taken and (found := _read(text, start + inner.start, start + inner.end, "")):
                taken = inner.end
                yield found


def spell(media: MediaFile, data: bytes) -> bytes:
    if media.encoding == "raw":
        return data
    encoded = pybase64.b64encode(data, b"-_" if media.encoding == "base64url" else None)
    if not media.padded:
        encoded = encoded.rstrip(b"=")
    if media.wrap:
        width, line_end = media.wrap
        encoded = line_end.encode().join([encoded[at : at + width] for at in range(0, len(encoded), width)])
    for character, escape in dict(media.escapes).items():
        encoded = encoded.replace(character.encode(), escape.encode())
    return encoded


def _read(text: str, start: int, end: int, declared_type: str) -> FoundMedia | None:
    """The file that the span spells, if it is one and `spell` gives the same characters back."""
    if tail := _TRAILING_LINE_ENDS.search(text, max(start, end - 16), end):
        end = tail.start()
    encoded = written = text[start:end]
    spelling: dict[str, Any] = {}
    if _TOO_DEEP in encoded:  # No encoder writes this, and the patterns below would crawl over it.
        return None
    if "\\" in encoded or "\n" in encoded:
        escapes = {plain: match[0] for plain, pattern in _ESCAPES.items() if (match := pattern.search(encoded))}
        for plain, escape in escapes.items():
            encoded = encoded.replace(escape, plain)
        spelling["escapes"] = tuple(escapes.items())
        if line_end := _LINE_END.search(encoded):
            if (
                line_end.start() > _WIDEST_WRAP and line_end[0] in written
            ):  # The file ends here, and a word follows on the next line.
                return _read(text, start, start + len(written.partition(line_end[0])[0]), declared_type)
            spelling["wrap"] = (line_end.start(), line_end[0])
            encoded = encoded.replace(line_end[0], "")
    data = decode_base64(encoded)
    if not data or not (declared_type or _is_file(encoded, data)):
        return None
    try:
        media = MediaFile(
            media=file_name(data, declared_type),
            encoding="base64url" if "-" in encoded or "_" in encoded else "base64",
            padded=len(encoded) % 4 == 0,
            **spelling,
        )
    except ValueError:  # A spelling that the format has no words for stays text.
        return None
    return FoundMedia(start, end, media, data) if spell(media, data) == written.encode() else None


def _is_file(encoded: str, data: bytes) -> bool:
    if (sniff(data) or "").startswith(_MEDIA_TYPES):
        return True
    # Hexadecimal, a ruled line and a list of words all decode too, but use few of the 64 characters.
    return len(data) >= _UNKNOWN_FILE_SIZE and len(set(encoded[:4096])) > 40 and encoded != encoded.lower()
