"""Opens a cassette. Bodies are put together, and media is read, only when they are asked for."""

import codecs
import os
import re
from collections.abc import Callable
from datetime import date
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any

from pydantic import ValidationError

from wiretest.cassettes import media_store, seal
from wiretest.cassettes.bodies import BodyReader
from wiretest.cassettes.entries import Entry
from wiretest.cassettes.repeats import HistoryReader
from wiretest.cassettes.schema import AwsEvent, Document, MediaFile, StoredExchange
from wiretest.cassettes.values import ValueReader
from wiretest.conversation.http import Request, Response, is_socket_url
from wiretest.conversation.resent import Resent
from wiretest.errors import MAX_FILE_BYTES, LimitError, WiretestError

VERSION = 1
FindMedia = Callable[[str], bytes | None]
"""Gives a media file by its name from elsewhere than the media folder, such as a git revision."""
_OPENING = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?:<<<<<<<.*\s*)?\{\s*(?:<<<<<<<.*\s*)?"wiretest"\s*:')
_CONFLICT = re.compile(rb"^(?:<{7}|>{7})(?: |\r?$)", re.MULTILINE)
_REMEDY = "restore it from version control, or record it again with --wiretest=rerecord"


def is_cassette(content: Any) -> bool:
    """Recognise a cassette from its parsed content, or from its first bytes, which works for a damaged one too."""
    if isinstance(content, bytes):
        return bool(_OPENING.match(content))
    return isinstance(content, dict) and "wiretest" in content


def read_cassette(path: Path, *, with_media: bool = False, with_tracks: bool = True) -> list[Entry]:
    """Read a cassette. `with_media` reads its media too, so that the entries never touch the disk again.

    Only playing a socket needs its track, which can be most of the cassette.
    """
    cassette = _Cassette(data := _read(path), path)
    for stored in () if with_tracks else cassette.document.exchanges:
        del stored.response.body[_start_of_track(stored) :]
    if with_media and b'"media"' in data:
        cassette.media.fetched = {file.name: media_store.read(file) for file in cassette.media_files}
    return cassette.entries()


def parse_cassette(data: bytes, path: Path, find_media: FindMedia | None = None) -> list[Entry]:
    """Read a cassette from its bytes. `path` is where the search for media starts, and names the file in errors."""
    return _Cassette(data, path, find_media).entries()


def media_files(path: Path) -> set[Path]:
    """List the media files that the cassette names, whether or not they exist."""
    return _Cassette(_read(path), path).media_files


def check_file_size(size: int, path: Path) -> None:
    if size > MAX_FILE_BYTES:
        raise LimitError(f"{path} holds more than the limit of {MAX_FILE_BYTES // 2**30} GB; split the test")


def _read(path: Path) -> bytes:
    try:
        with path.open("rb", buffering=0) as file:
            check_file_size(os.fstat(file.fileno()).st_size, path)
            return file.readall()
    except FileNotFoundError:
        raise
    except OSError as error:
        raise WiretestError(f"{path} cannot be read: {error.strerror}") from None


class _MediaFiles:
    def __init__(self, cassette: Path, folder: str, find_media: FindMedia | None) -> None:
        self._cassette = cassette
        self._absolute = cassette.absolute()  # Media is read later, when the test may be in another directory.
        self._named = folder
        self._find_media = find_media
        self.fetched: dict[str, bytes | None] = {}

    def load(self, name: str) -> bytes:
        if found := self._find_media and self._find_media(name):
            return found
        data = self.fetched[name] if name in self.fetched else media_store.read(self.folder / name)
        return media_store.verified(data, self.folder / name, self._cassette)

    @cached_property
    def folder(self) -> Path:
        # On Windows, merely looking at a path such as //host/share contacts that host.
        if PureWindowsPath(self._named).anchor or "\0" in self._named:
            raise _damaged(self._cassette, "`media_folder` is not a relative path")
        named = Path(os.path.normpath(self._absolute.parent / self._named))
        if named.is_dir():
            return named
        # The cassette may have been moved, along with its test, to another depth.
        above = (parent / media_store.DEFAULT_FOLDER for parent in self._absolute.resolve().parents)
        return next(filter(Path.is_dir, above), named)


class _Cassette:
    def __init__(self, data: bytes, path: Path, find_media: FindMedia | None = None) -> None:
        self.path = path
        data = data.removeprefix(codecs.BOM_UTF8)
        self.document = _parse(data, path)
        self.sealed = seal.is_intact(data) and len(self.document.digests) == len(self.document.exchanges)
        self.values = ValueReader(self.document.values)
        self.media = _MediaFiles(path, self.document.media_folder, find_media)
        self.bodies = BodyReader(self.values, self.media.load)
        self.history = HistoryReader([stored.request.body for stored in self.document.exchanges])
        self.resent = Resent()
        self._held = 0

    @property
    def media_files(self) -> set[Path]:
        lines = (line for stored in self.document.exchanges for line in (*stored.request.body, *stored.response.body))
        parts = (part for line in lines for part in (line.data if type(line) is AwsEvent else [line]))
        return {self.media.folder / name for name in {part.media for part in parts if type(part) is MediaFile}}

    def entries(self) -> list[Entry]:
        try:
            return [
                Entry(
                    stored.request.method,
                    self.values.fill(stored.request.url),
                    stored.wire,
                    stored.model,
                    stored.stream,
                    stored.tool_results,
                    date.fromisoformat(self.values.fill(stored.recorded_at)),
                    stored.seen_by_provider,
                    _Stored(self, index),
                    self.values.variables,
                )
                for index, stored in enumerate(self.document.exchanges)
            ]
        except ValueError as error:
            raise _damaged(self.path, str(error)) from None

    def request(self, index: int) -> Request:
        stored = self.document.exchanges[index].request
        try:
            body = self.bodies.join(self.history.lines(index))
            request = Request(stored.method, self.values.fill(stored.url), self._headers(stored.headers), body)
        except ValueError as error:
            raise _damaged(self.path, str(error)) from None
        request.share(self.resent)
        self._hold(sum(map(len, request.outline)))
        return request

    def response(self, index: int) -> Response:
        stored = self.document.exchanges[index].response
        end = _start_of_track(self.document.exchanges[index])
        track = [self.bodies.join([line]) for line in stored.body[end:]]
        try:
            headers, body = self._headers(stored.headers), self.bodies.join(stored.body[:end])
        except ValueError as error:
            raise _damaged(self.path, str(error)) from None
        self._hold(len(body))
        return Response(stored.status, headers, body, stored.ending, track=track or ())

    def _hold(self, size: int) -> None:
        """Count unfolded bytes, since repeats let a small file stand for far more than the memory holds."""
        self._held += size
        check_file_size(self._held, self.path)

    def _headers(self, headers: dict[str, str]) -> dict[str, str]:
        return {name: self.values.fill(value) for name, value in headers.items()}


class _Stored:
    def __init__(self, cassette: _Cassette, index: int) -> None:
        self._cassette = cassette
        self._index = index
        self._request: Request | None = None
        self._response: Response | None = None

    @property
    def digest(self) -> str:
        return self._cassette.document.digests[self._index] if self._cassette.sealed else self.request.digest

    @property
    def request(self) -> Request:
        self._request = self._request or self._cassette.request(self._index)
        return self._request

    @property
    def response(self) -> Response:
        self._response = self._response or self._cassette.response(self._index)
        return self._response


def _start_of_track(stored: StoredExchange) -> int:
    lines, end = stored.response.body, len(stored.response.body)
    while end and is_socket_url(stored.request.url) and getattr(lines[end - 1], "encoding", "") == "raw":
        end -= 1
    return end


def _parse(data: bytes, path: Path) -> Document:
    check_file_size(len(data), path)
    try:
        return Document.model_validate_json(data)
    except ValidationError as error:
        faults = error.errors()  # Never the error's own text, which quotes the input.
    if faults[0]["type"] == "json_invalid":
        raise _not_json(data, path, faults[0]["ctx"]["error"])
    for fault in faults:
        if fault["loc"] == () or (fault["loc"], fault["type"]) == (("wiretest",), "missing"):
            advice = "convert another recorder's file with `wiretest import`"
            raise WiretestError(f"{path} is not a wiretest cassette; {advice}")
        if fault["loc"] == ("wiretest",) and isinstance(version := fault["input"], int) and version > VERSION:
            newer = f"which is newer than this release reads ({VERSION})"
            raise WiretestError(f"{path} has format version {version}, {newer}; upgrade wiretest")
    raise _damaged(path, f"{'.'.join(map(str, faults[0]['loc']))!a}: {faults[0]['msg']}")


def _not_json(data: bytes, path: Path, error: str) -> WiretestError:
    if data.startswith(media_store.LFS_POINTER):
        return WiretestError(f"{path} {media_store.LFS_HELP}")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return WiretestError(f"{path} was saved as UTF-16; save it as UTF-8")
    if marker := _CONFLICT.search(data):
        line = data.count(b"\n", 0, marker.start()) + 1
        return WiretestError(
            f"{path} has a merge conflict at line {line}; take one side whole "
            "(`git checkout --ours` or `--theirs`), or record it again with --wiretest=rerecord"
        )
    fault, _, place = error.rpartition(" at ")
    return _damaged(path, f"it is not valid JSON at {place} ({fault})" if data.strip() else "it is empty")


def _damaged(path: Path, cause: str) -> WiretestError:
    return WiretestError(f"{path} is damaged: {cause}; {_REMEDY}")
