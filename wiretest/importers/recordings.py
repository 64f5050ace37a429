"""Reads any recording: a wiretest cassette or another recorder's file, told apart by content."""

import gzip
import json
import re
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from wiretest import cassettes
from wiretest.cassettes.media_store import LFS_POINTER
from wiretest.conversation import jsontext
from wiretest.errors import MAX_FILE_BYTES, LimitError, NotARecordingError, WiretestError
from wiretest.importers.layouts import LAYOUTS
from wiretest.importers.messages import Pair

_HEAD_BYTES = 2**16
_SUFFIXES = (".yaml", ".yml", ".json", ".har", ".toml", ".gz")
_READ_UNCOUNTED = 16 * 2**20
# How a JSON object, or a YAML or TOML mapping, opens after any comments. Other files are not read to their end.
_OPENING = re.compile(
    r"(?:\s++|(?:[#%]|---|<{7}).*+)*+"
    r"""(?:(?P<json>\{)|(?P<yaml>["']?[\w-]++["']?:)|(?P<toml>[\w-]++ *+=|\[\[))"""
)
# A file with one of these that does not parse is a damaged recording. Without, it is someone else's file.
_OWN_MARK = re.compile(r'"wiretest"\s*:\s*(?:\d+\s*(?:,|}\s*\Z)|[^,]*,\s*"(?:media_folder|exchanges)")')
_JSON_MARK = re.compile(
    r'"(?:http_)?interactions"\s*:\s*\[|"log"\s*:\s*\{|"tasks"\s*:\s*\[\s*\{\s*"taskType"|"referenceTaskName"'
)
_YAML_MARK = re.compile(r'^"?(?:(?:http_)?interactions"?:|requests:\s++(?:\[]|- (?:!!|body|method|uri)))', re.MULTILINE)
# Settings and API descriptions use those keys too, so it takes one of these as well to call a file damaged.
_SECOND_MARK = re.compile(
    r"""\b(?:entries|creator|request|responses?|uri|recorded_with|taskType|referenceTaskName)["']?\s*:"""
    r"|!!python/|^<{7} ",
    re.MULTILINE,
)
_TOML_MARK = re.compile(r"^(?:\[\[interactions\]\]|interactions = \[)", re.MULTILINE)
_MARKS = (_OWN_MARK, _JSON_MARK, _YAML_MARK, _TOML_MARK)
_REQUEST_LINE = re.compile(r'^([ -]*+)(?:"?request"?:|\[interactions\.request\])', re.MULTILINE)


def read_recording(path: Path) -> Iterable[Pair]:
    """The file's exchanges in order, with bodies decoded and header names in lower case.

    Raises `NotARecordingError` for a file of another kind and `WiretestError` for a damaged one, whose
    message starts with the path. Bodies are built one at a time, so iterating can raise too.
    """
    try:
        return _naming_errors(path, _read_exchanges(path))
    except WiretestError as error:
        raise _named(path, error) from None


def is_own_cassette(path: Path) -> bool:
    return _is_own(_read_text(path))


def request_lines(path: Path, count: int) -> list[int]:
    """The line on which each of the file's `count` requests starts; empty if its layout does not show that."""
    text = "" if path.suffix == ".gz" else _read_text(path)
    marks = list(_REQUEST_LINE.finditer(text))
    # A `request` key within a body is indented further than the recorder's own.
    indent = min((len(mark[1]) for mark in marks), default=0)
    starts = [mark.start() for mark in marks if len(mark[1]) == indent]
    lines = [1]
    for previous, start in zip([0, *starts], starts, strict=False):
        lines.append(lines[-1] + text.count("\n", previous, start))
    return lines[1:] if len(starts) == count else []


def _read_exchanges(path: Path) -> Iterable[Pair]:
    text = _read_text(path)
    if _is_own(text):
        return ((entry.request, entry.response) for entry in cassettes.parse_cassette(text.encode(), path))
    document = jsontext.as_object(_parse(text))
    for layout in LAYOUTS:
        if (exchanges := layout(document)) is not None:
            return exchanges
    raise _not_a_recording()


def _is_own(text: str) -> bool:
    """The version comes first, or last once a formatter has sorted the keys."""
    return bool(_OWN_MARK.search(text[:256] + text[-64:])) and text.lstrip().startswith(("{", "<"))


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
            data = bytearray(stream.read(_HEAD_BYTES))
            _check_opening(path, data)
            data += stream.read(_READ_UNCOUNTED)
            if len(data) >= _READ_UNCOUNTED:
                # Measured before it is kept, so that a gzip bomb takes no memory.
                if stream.seek(MAX_FILE_BYTES) == MAX_FILE_BYTES and stream.read(1):
                    raise LimitError(f"it is larger than the limit of {MAX_FILE_BYTES // 2**30} GB")
                stream.seek(len(data))
                data += stream.read()
        return _as_text(data)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise WiretestError(f"its gzip data is damaged ({error})") from None
    except OSError as error:
        raise WiretestError(error.strerror or str(error)) from None
    except UnicodeDecodeError as error:
        text = _as_text(data, errors="replace")
        if not any(mark.search(text) for mark in _MARKS):
            raise _not_a_recording() from None
        raise WiretestError(f"byte {error.start} is not valid {error.encoding}; save the file as UTF-8") from None


def _as_text(data: bytearray, errors: str = "strict") -> str:
    """With LF for each line end, which alone the patterns here know. No format keeps a raw CR within a value."""
    return data.decode("utf-8-sig", errors).replace("\r\n", "\n").replace("\r", "\n")


def _check_opening(path: Path, start: bytearray) -> None:
    head = _as_text(start, errors="replace")
    if "\0" in head and any(mark.search(head.replace("\0", "").lstrip("\ufffd")) for mark in _MARKS):
        raise WiretestError("it was saved as UTF-16; save it as UTF-8")
    if start.startswith(LFS_POINTER) and path.suffix in _SUFFIXES:
        raise WiretestError("it is a Git LFS pointer; run `git lfs pull`")
    if not head.strip():
        raise NotARecordingError("it is empty")
    if not _OPENING.match(head):
        raise _not_a_recording()


def _parse(text: str) -> Any:
    opening = _OPENING.match(text)
    syntax = opening.lastgroup if opening else None
    if syntax == "json":
        return _parse_json(text)
    if syntax == "yaml" and _YAML_MARK.search(text):
        return _parse_yaml(text)
    return _parse_toml(text) if syntax == "toml" and _TOML_MARK.search(text) else None


def _parse_json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        if _JSON_MARK.search(text) and _SECOND_MARK.search(text):
            raise WiretestError(f"its JSON is damaged ({error})") from None
        return None


def _parse_yaml(text: str) -> Any:
    from wiretest.importers import yaml_data

    try:
        return yaml_data.parse(text)
    except WiretestError as error:
        if isinstance(error, LimitError) or _SECOND_MARK.search(text):
            raise
        return None


def _parse_toml(text: str) -> Any:
    import tomllib

    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise WiretestError(f"its TOML is damaged ({error})") from None


def _naming_errors(path: Path, exchanges: Iterable[Pair]) -> Iterator[Pair]:
    try:
        yield from exchanges
    except WiretestError as error:
        raise _named(path, error) from None


def _named(path: Path, error: WiretestError) -> WiretestError:
    return error if str(error).startswith(str(path)) else type(error)(f"{path}: {error}")


def _not_a_recording() -> NotARecordingError:
    return NotARecordingError(
        "not a recording of HTTP traffic in a layout that wiretest reads; give a cassette, a HAR file, "
        "or a Conductor execution with its tasks"
    )
