"""Media as bytes: decoding it, telling what it is, finding it inside text, and naming it in few words."""

import hashlib
import io
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import filetype
import pybase64

from wiretest.conversation.spans import spliced

_BASE64 = r"[A-Za-z0-9+/_-]"
# How PNG, JPEG, GIF, WebP and WAV, PDF, MP3, Ogg, FLAC, WebM, TIFF and MP4 files begin once encoded.
_PLAIN_OPENINGS = "iVBORw0KGgo|_9j_|R0lGOD|UklGR|JVBERi0|SUQz|SUQ0|T2dnUw|ZkxhQ|GkXfo|SUkqA|TU0AK"
_OPENINGS = (
    rf"{_PLAIN_OPENINGS}|\\{{0,4}}/9j\\{{0,4}}/|AAAA.GZ0eX|"
    # An MP3 with no tag. So short an opening also occurs in URLs and within other base64.
    rf"//(?<![\w+/:\\-]//)[uN]{_BASE64}{{200}}"
)
_LINE_END = r"(?:\r?\n|\\{1,4}n)"
_ENCODED_MEDIA = re.compile(
    # Wrapped into lines, with the line ends escaped or not; else in one run, perhaps with its slashes escaped.
    rf"(?=(?:{_OPENINGS}))(?:(?:{_BASE64}{{60,76}}+{_LINE_END}){{2,}}+(?:{_BASE64}{{1,76}}+(?! ?\w))?"
    rf"|(?:{_BASE64}++|\\{{1,4}}/)++)={{0,2}}"
)
_SHORTEST = 24
_WRAPPING = re.compile(r"\\+n|\\+|\s")
# A file printed by Python's repr, or as the list of numbers that JavaScript makes of a Buffer.
_PRINTED_MEDIA = re.compile(
    r"""b['"](?:\\+x89PNG|\\+xff\\+xd8\\+xff|GIF8[79]a|RIFF.{4,20}WEBP|%PDF-\d)(?:[^'\\]|\\.){16,}+'?"""
    r"|\[(?:137, ?80, ?78, ?71|255, ?216, ?255)(?:, ?\d+){16,}+\]?"
    r"""|\{(?:\\*"0\\*": ?137, ?\\*"1\\*": ?80|\\*"0\\*": ?255, ?\\*"1\\*": ?216)(?:, ?\\*"\d+\\*": ?\d+){16,}+\}?"""
)
# Substring tests are many times quicker than those two patterns on long prose.
_ENCODED_HINTS = [*_PLAIN_OPENINGS.split("|"), "/9j", "GZ0eX", "//u", "//N"]
_PRINTED_HINTS = ["\\x89PNG", "\\xd8", "GIF8", "RIFF", "%PDF", "137,", "255,"]
_OTHER_BASE64 = re.compile(rf"{_BASE64}{{200,}}+={{0,2}}")


class Embedded(NamedTuple):
    """A media file written out within a string."""

    start: int
    end: int
    media_type: str
    data: bytes | None
    """As much of the file as could be decoded; `None` if it was printed and not base64."""


def decode_base64(encoded: str) -> bytes | None:
    """Decode either alphabet, padded or not. `None` if it is not base64."""
    if "-" in encoded or "_" in encoded:
        encoded = encoded.replace("-", "+").replace("_", "/")
    try:
        return pybase64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    except ValueError:
        return None


def split_data_url(url: str) -> tuple[str, str] | None:
    """The media type and the base64 of a data URL, or `None` for any other string."""
    if not url.startswith("data:"):
        return None
    header, _, encoded = url.partition(",")
    return header[5:].partition(";")[0], encoded


def sniff(data: bytes) -> str | None:
    """The media type that the bytes themselves have."""
    return _sniff_start(bytes(data[:8192])) if data else None


@lru_cache(maxsize=8)
def _sniff_start(start: bytes) -> str | None:
    """Sniff once for the several rules and checks that ask about one image in turn."""
    media_type: str | None = filetype.guess_mime(start)
    return "image/png" if media_type == "image/apng" else media_type


def kind_of(media_type: str) -> str:
    family = media_type.partition("/")[0].lower()
    return family if family in ("image", "audio", "video") else "document"


def dimensions(data: bytes) -> tuple[int, int] | None:
    import imagesize  # Imported here, since it loads urllib.

    try:
        width, height = imagesize.get(io.BytesIO(data))
    except Exception:  # A damaged image can trip the parser in any way; it then has no size.
        return None
    return (width, height) if width > 0 and height > 0 else None


def fingerprint(data: bytes) -> str:
    """The hash that names a file in the media store. Labels hold its start."""
    return hashlib.sha256(data).hexdigest()


def label(data: bytes) -> str:
    """Name a file by type, size and hash, such as `<image/png 64x64 9f2c41d0>`."""
    media_type = sniff(data) or "bytes"
    size = dimensions(data) if media_type.startswith("image/") else None
    return f"<{media_type} {'{}x{}'.format(*size) if size else f'{len(data)}B'} {fingerprint(data)[:8]}>"


def embedded_in(text: str) -> Iterator[Embedded]:
    """The media files that a string spells out, whole or cut short."""
    for match in _ENCODED_MEDIA.finditer(text) if any(hint in text for hint in _ENCODED_HINTS) else ():
        encoded = (_WRAPPING.sub("", match[0]) if "\\" in match[0] or "\n" in match[0] else match[0]).rstrip("=")
        data = decode_base64(encoded[: len(encoded) - (len(encoded) % 4 == 1)])
        if data and len(encoded) >= _SHORTEST and (media_type := sniff(data)):
            yield Embedded(match.start(), match.end(), media_type, data)
    for match in _PRINTED_MEDIA.finditer(text) if any(hint in text for hint in _PRINTED_HINTS) else ():
        yield Embedded(match.start(), match.end(), "application/pdf" if "%PDF" in match[0][:8] else "image/*", None)


def conceal(text: str) -> str:
    """The text with each media file, and any other long base64, replaced by a label."""
    files = sorted(embedded_in(text), key=lambda found: found.start)
    names = ((start, end, label(data) if data else f"<{kind} printed as text>") for start, end, kind, data in files)
    return _OTHER_BASE64.sub(_label_base64, spliced(text, names))


def _label_base64(match: re.Match[str]) -> str:
    run = match[0]
    if len(set(run[:400])) < 8:  # A ruled line or padding, which reads fine as it is.
        return run
    return label(decode_base64(run) or run.encode())
