"""Writes entries as a cassette, laid out for a line diff."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import orjson
from pydantic import BaseModel

from wiretest.cassettes import media_store
from wiretest.cassettes.bodies import BodyWriter
from wiretest.cassettes.entries import Entry
from wiretest.cassettes.files import write_atomically
from wiretest.cassettes.reading import VERSION, check_file_size
from wiretest.cassettes.repeats import HistoryWriter
from wiretest.cassettes.seal import sealed
from wiretest.cassettes.values import VARIABLE, ValueWriter
from wiretest.errors import WiretestError, check_body_size


def write_cassette(path: Path, entries: Iterable[Entry], media_folder: Path | None = None) -> None:
    """Media is saved first, so a cassette never names a file that is not there."""
    named_folder = _relative(media_folder, path.parent) if media_folder else media_store.DEFAULT_FOLDER
    writer = _Writer()
    exchanges = [writer.exchange(entry) for entry in entries]
    document = {
        "wiretest": VERSION,
        "media_folder": named_folder,
        "exchanges": exchanges,
        "values": writer.values.table,
        "digests": writer.digests,
    }
    text = orjson.dumps(document, default=_on_one_line, option=orjson.OPT_INDENT_2)
    check_file_size(len(text), path)
    try:
        for name, data in writer.bodies.files.items():
            media_store.save(media_folder or path.parent / named_folder, name, data)
        write_atomically(path, sealed(text.removesuffix(b"\n}") + b",\n"))
    except OSError as error:
        raise WiretestError(
            f"{path} could not be saved and is unchanged: {error.strerror or error}; "
            "check the free space and the folder's permissions, then record again"
        ) from None


class _Writer:
    def __init__(self) -> None:
        self.values = ValueWriter()
        self.bodies = BodyWriter(self.values)
        self.digests: list[str] = []
        self._history = HistoryWriter()

    def exchange(self, entry: Entry) -> dict[str, Any]:
        request, response = entry.request, entry.response
        check_body_size(max(request.size, len(response.body)))
        self.digests.append(entry.digest)
        self.values.table |= {VARIABLE + name: value for name, value in entry.variables.items()}
        stored: dict[str, Any] = {}
        if entry.wire:
            stored |= {"wire": entry.wire, "model": _encodable(entry.model)}
            stored |= {"stream": entry.stream, "tool_results": entry.results}
        stored["recorded_at"] = self.values.mark("date", entry.recorded_at.isoformat())
        if not entry.seen_by_provider:
            stored["seen_by_provider"] = False
        stored["request"] = {
            "method": entry.method,
            "url": self.values.in_header(_encodable(entry.url)),
            "headers": self._headers(request.headers),
            "body": self._history.shorten(self.bodies.request(request.pieces, request.headers.get("content-type", ""))),
        }
        stored["response"] = {
            "status": int(response.status),
            **({} if response.ending == "complete" else {"ending": response.ending}),
            "headers": self._headers(response.headers),
            "body": self.bodies.response(response.body, response.headers.get("content-type", ""))
            + [self.bodies.file(chunk) for chunk in response.track],
        }
        return stored

    def _headers(self, headers: dict[str, str]) -> dict[str, str]:
        return {_encodable(name): self.values.header(name, _encodable(headers[name])) for name in sorted(headers)}


def _encodable(text: str) -> str:
    """Clients hand over stray bytes in a header as half surrogate pairs, which JSON files cannot hold."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _on_one_line(line: BaseModel) -> orjson.Fragment:
    return orjson.Fragment(line.model_dump_json(exclude_defaults=True))


def _relative(media_folder: Path, start: Path) -> str:
    try:
        return Path(os.path.relpath(media_folder, start)).as_posix()
    except ValueError:
        raise WiretestError(f"{media_folder} and {start} are on different drives; keep them on one") from None
