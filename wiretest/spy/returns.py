"""Finds the text, the media and the failure in whatever a tool returned.

It goes by shape and imports no framework. What is only packaging (types, ids, file names) or is
meant for the application (artifacts, metadata) is left out, since no adapter has to send it.
"""

import dataclasses
import io
import mimetypes
import os
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum
from numbers import Number
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from wiretest.checks.verdicts import File
from wiretest.conversation import jsontext, media
from wiretest.conversation.jsontext import as_text
from wiretest.errors import LimitError


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Keys are in lower case with no underscores, which covers `mimeType` and `mime_type` alike.
_PACKAGING = _words(
    "type kind mimetype mediatype contenttype id callid toolcallid tooluseid meta annotations vendormetadata "
    "cachecontrol cachepoint thoughtsignature"
)
_ENVELOPE_MARKS = _words("iserror structuredcontent toolcallid tooluseid returnvalue")
_FOR_THE_APPLICATION = _words("artifact metadata additionalkwargs responsemetadata name role resulttype tools")
_MEDIA_LABELS = _words("name filename displayname title format encoding detail identifier uri url metadata")
_TEXT_BLOCKS = _words("text input_text output_text text-plain text-content")
_MEDIA_BLOCKS = _words(
    "image audio video document file media binary image_url input_image input_audio input_file "
    "image-url audio-url video-url document-url uploaded-file"
)
_INLINE = _words("data base64 blob bytes")
_REFERENCES = _words("url imageurl filedata fileurl fileuri fileid")
_WRAPPERS = _words("source imageurl file inputaudio")
_PLAIN_STATUSES = _words("ok success error failed failure")
_PAUSES = _words("ApprovalRequired CallDeferred GraphBubbleUp")
"""Exceptions with which pydantic-ai and LangGraph put a call off. They are not its outcome."""
_SOUNDS_FAILED = re.compile(r"\W{0,3}(\w*error|\w*exception|fail|traceback)", re.IGNORECASE)
_DATA_URL_HEAD = re.compile(r"""(!\[[^]]{0,200}]\(|<img src=["'])?(data:[\w.+/;=-]{0,100},)?$""")
"""With the markup that opens an image, which an adapter that takes the image out removes too."""
_LONGEST_PATH = 1024


@dataclass(frozen=True)
class Pixels:
    """A PIL image. It has no bytes until the framework encodes it."""

    image: Any

    def matches(self, data: bytes) -> bool:
        try:
            with sys.modules["PIL.Image"].open(io.BytesIO(data)) as sent:
                return bool(
                    sent.size == self.image.size
                    and sent.convert("RGBA").tobytes() == self.image.convert("RGBA").tobytes()
                )
        except (OSError, ValueError, SyntaxError):
            return False

    def as_png(self) -> bytes:
        self.image.convert("RGBA").save(file := io.BytesIO(), "PNG")
        return file.getvalue()


@dataclass
class Returned:
    texts: list[str] = field(default_factory=list)
    files: list[File | Pixels] = field(default_factory=list)
    error: bool | None = False
    """`None` if the value could be taken either way, such as `{"ok": False}`."""
    progress: list[str] = field(default_factory=list)
    """Text that a generator yielded before its last. Some frameworks send it, and some only show it."""
    is_final: bool = True
    unread: str = ""
    """Describes a value that could not be looked into."""
    scalars: list[object] = field(default_factory=list)
    """Each text, key, number and id, as often as it occurs: all that an adapter could make a text block of."""

    @property
    def is_empty(self) -> bool:
        return not (self.texts or self.files or self.error)

    def add(self, later: "Returned") -> None:
        """Take in a generator's next item."""
        if later.texts:
            self.progress += self.texts
            self.texts = later.texts
        if later.error is not False:
            self.error = self.error or later.error
        self.files += later.files
        self.scalars += later.scalars
        self.is_final, self.unread = True, later.unread or self.unread


def read_return(value: Any) -> Returned:
    """Copy out what a tool returned, so that later changes to the value or to a file that it names do not count."""
    reader = _ReturnReader()
    try:
        reader.read(value, speaks_for_call=True)
    except (RecursionError, LimitError):
        return Returned(error=None, unread="a value that is nested too deeply")
    except Exception as error:  # The user's own objects can raise anything, and a spy must not break the tool.
        return Returned(error=None, unread=f"a value that raised {type(error).__name__} when it was read")
    reader.found.texts = list(dict.fromkeys(reader.found.texts))
    return reader.found


def fields_of(value: Any) -> Mapping[Any, Any] | None:
    """The members of a mapping, or of any kind of record. `None` for other values."""
    kind = type(value)
    if isinstance(value, Mapping):
        return value
    if isinstance(declared := getattr(kind, "model_fields", None), dict):
        return {name: item for name, item in value if not getattr(declared.get(name), "exclude", False)}
    if dataclasses.is_dataclass(kind):
        names = [member.name for member in dataclasses.fields(kind)]
    elif hasattr(kind, "__attrs_attrs__"):
        names = [member.name for member in kind.__attrs_attrs__]
    elif isinstance(value, tuple) and hasattr(kind, "_fields"):
        names = kind._fields
    elif isinstance(value, SimpleNamespace) or "content" in getattr(value, "__dict__", ()):
        names = list(vars(value))
    else:
        return None
    return {name: getattr(value, name, None) for name in names if not name.startswith("_")}


class _ReturnReader:
    def __init__(self) -> None:
        self.found = Returned()
        self._open: set[int] = set()

    def read(self, value: Any, *, speaks_for_call: bool = False) -> None:
        """Add what the value holds. A failure counts only where it `speaks_for_call`: in a list of rows it is data."""
        if isinstance(value, Enum | Number):
            self.found.scalars.append(value.value if isinstance(value, Enum) else value)
            return
        if value is None or id(value) in self._open:
            return
        self._open.add(id(value))
        if isinstance(value, str):
            if speaks_for_call and _SOUNDS_FAILED.match(value):
                self._doubt()
            if not self._read_image_file(value):
                self._read_text(value)
        elif isinstance(value, bytes | bytearray | memoryview | io.BytesIO):
            self._read_bytes(value.getvalue() if isinstance(value, io.BytesIO) else bytes(value))
        elif isinstance(value, os.PathLike):
            if not self._read_image_file(value):
                self._add_text(os.fsdecode(value))
        elif (pil := sys.modules.get("PIL.Image")) and isinstance(value, pil.Image):
            self.found.files.append(Pixels(value.copy()))
        elif isinstance(value, BaseException):
            self._read_exception(value, speaks_for_call)
        elif convert := getattr(type(value), "to_image_content", getattr(type(value), "to_audio_content", None)):
            self.read(convert(value))  # An MCP server's `Image` or `Audio`.
        elif (members := fields_of(value)) is not None:
            self._read_record(members, speaks_for_call)
        elif isinstance(value, list | tuple | set | frozenset):
            for item in value:
                self.read(item)
        else:
            self.found.unread = f"a value of type {type(value).__name__}"
        self._open.remove(id(value))

    def _read_exception(self, error: BaseException, speaks_for_call: bool) -> None:
        if speaks_for_call:
            self.found.error = True
            self.found.is_final = _PAUSES.isdisjoint(kind.__name__ for kind in type(error).__mro__)
        if isinstance(blocks := getattr(error, "content", None), list):
            self.read(blocks)
        elif len(error.args) == 1 and isinstance(error.args[0], str) and isinstance(error, KeyError):
            self._read_text(error.args[0])  # Its `str` adds quotes.
        else:
            self._read_text(str(error))

    def _read_record(self, members: Mapping[Any, Any], speaks_for_call: bool) -> None:
        record = _by_plain_key(members)
        audience = (fields_of(record.get("annotations")) or {}).get("audience")
        if isinstance(audience, list) and audience and "assistant" not in audience:
            return
        if self._read_block(record):
            return
        if _is_failed_outcome(record):
            self._doubt()  # The tool itself ran, and an adapter may or may not call that a failure.
        if speaks_for_call and _is_interim(record):
            self.found.is_final = False
            return
        is_envelope = "content" in record and not _ENVELOPE_MARKS.isdisjoint(record)
        if speaks_for_call or is_envelope:
            self._read_failure(record)
        skipped = set(_PACKAGING | _FOR_THE_APPLICATION if is_envelope or "returnvalue" in record else _PACKAGING)
        if is_envelope and isinstance(record["content"], list) and record["content"]:
            skipped.add("structuredcontent")
        if {"cachescope", "ttlms"} <= record.keys() or as_text(record.get("resulttype")) == "complete":
            skipped |= {"cachescope", "resulttype"}  # MCP's results have these by default.
        if as_text(record.get("status")) in _PLAIN_STATUSES:
            skipped.add("status")
        if "goto" in record and "update" in record:
            # Of a LangGraph command, only the messages are for the model.
            self.read((fields_of(record["update"]) or {}).get("messages"))
            return
        files = self.found.files
        start, labels = len(files), []
        self.found.scalars += members
        for key, item in members.items():
            if (plain := _plain(key)) in skipped:
                self.found.scalars += [item] if isinstance(item, str | Number) else []
            elif plain in _MEDIA_LABELS:
                labels.append(item)
            else:
                before = len(files)
                self.read(item, speaks_for_call=speaks_for_call and plain in ("result", "output", "response"))
                # A record may give one image twice, say as bytes and as a path.
                files[before:] = [file for file in files[before:] if file not in files[start:before]]
        if len(files) == start:
            self.read(labels)

    def _read_failure(self, record: dict[str, Any]) -> None:
        flag, error = record.get("iserror", record.get("failed")), record.get("error")
        has_error = error and (error is True or isinstance(error, str | BaseException) or fields_of(error))
        has_status = as_text(record.get("status")) == "error" and record.keys() & {"content", "message", "errormessage"}
        if isinstance(flag, bool):
            self.found.error = flag or self.found.error
        elif has_error or has_status:
            self.found.error = True
        elif (
            any(record.get(key) is False for key in ("ok", "success"))
            or any(isinstance(record.get(key), int) and record[key] for key in ("exitcode", "returncode"))
            or _SOUNDS_FAILED.match(as_text(record.get("status")))
        ):
            self._doubt()

    def _read_block(self, record: dict[str, Any]) -> bool:
        """Read a content block of MCP, a provider or a framework. False if the record is none."""
        kind = as_text(record.get("type")) or as_text(record.get("kind"))
        if kind in _TEXT_BLOCKS and isinstance(text := record.get("text", record.get("content")), str):
            self._read_text(text)
        elif kind == "resource_link" and "uri" in record:
            self._add_text(str(record["uri"]))
        elif kind == "resource" and (resource := fields_of(record.get("resource"))):
            self._read_text(as_text(resource.get("text")))
            self._read_bytes(media.decode_base64(as_text(resource.get("blob"))) or b"")
        elif record.keys() - {"meta"} == {"uri", "mimetype", "text"}:
            self._read_text(as_text(record["text"]))  # The same resource, as MCP's `read_resource` gives it.
        elif kind in _MEDIA_BLOCKS or "mimetype" in record or "mediatype" in record:
            # A directory listing has entries of the type `file` too, whose URLs are only text.
            is_reference = "fileuri" in record or (kind in _MEDIA_BLOCKS and (kind != "file" or "url" not in record))
            files = list(_payloads(record, by_reference=is_reference or (kind == "file" and "mimetype" in record)))
            if not files:
                return False
            self.found.files.append(files[0])
            self.read([record.get(key) for key in ("text", "caption")])
            if "iserror" in record:
                self._read_failure(record)
        else:
            return False
        return True

    def _read_image_file(self, path: str | os.PathLike[str]) -> bool:
        if isinstance(path, str) and (
            len(path) > _LONGEST_PATH
            or not (path.endswith(".webp") or (mimetypes.guess_type(path)[0] or "").startswith("image/"))
        ):
            return False
        try:
            if not Path(path).is_file():
                return False
            with Path(path).open("rb") as file:
                if not (media.sniff(head := file.read(8192)) or "").startswith("image/"):
                    return False
                self.found.files.append(head + file.read())
        except OSError:
            return False
        return True

    def _read_bytes(self, data: bytes) -> None:
        try:
            text = data.decode()
        except UnicodeDecodeError:
            text = None
        if text is None or "\0" in text or data.startswith(b"%PDF-"):
            self.found.files.append(data)
        else:
            self._read_text(text)

    def _read_text(self, text: str) -> None:
        """Add a text, or JSON value by value, since adapters lay it out anew or send MCP's structured copy."""
        parsed = jsontext.parse(text) if text.lstrip().startswith(("{", "[")) else None
        if isinstance(parsed, dict) and (inner := read_return(parsed)).error is not False:
            self.found.error = self.found.error or (True if inner.error and "isError" in parsed else None)
        if parsed and any(media.embedded_in(text)):
            self.read(parsed)
            return
        for piece in list(_spelled_in(parsed)) or [text]:
            taken = 0
            for found in media.embedded_in(piece):
                if found.data:
                    self._add_text(_DATA_URL_HEAD.sub("", piece[taken : found.start]))
                    self.found.files.append(found.data)
                    taken = found.end
            # The brackets or quotes that closed a data URL go with it.
            self._add_text(piece[taken:].lstrip(")\"'>") if taken else piece)

    def _add_text(self, text: str) -> None:
        if text := text.strip():
            self.found.texts.append(text)
            self.found.scalars.append(text)

    def _doubt(self) -> None:
        self.found.error = self.found.error or None


def _plain(key: Any) -> str:
    return str(key).replace("_", "").lower()


def _by_plain_key(members: Mapping[Any, Any]) -> dict[str, Any]:
    return {_plain(key): item for key, item in members.items()}


def _is_interim(record: dict[str, Any]) -> bool:
    """Whether an MCP server asks for more input, or hands out a task whose result comes later."""
    task = _by_plain_key(fields_of(record.get("task")) or {})
    return as_text(record.get("resulttype")) in ("input_required", "task") or {"taskid", "ttl"} <= task.keys()


def _is_failed_outcome(record: dict[str, Any]) -> bool:
    """Whether this is the outcome of a shell's command, and no success."""
    kind = as_text(record.get("type"))
    return kind == "timeout" or (kind == "exit" and record.get("exitcode") != 0)


def _payloads(block: dict[str, Any], *, by_reference: bool) -> Iterator[File]:
    if as_text(block.get("type")) == "text":
        return  # A document's plain text, which can pass for base64.
    for key, item in block.items():
        if key in _WRAPPERS and (inner := fields_of(item)):
            yield from _payloads(_by_plain_key(inner), by_reference=by_reference)
        elif key in _INLINE and isinstance(item, bytes | bytearray) and item:
            yield bytes(item)
        elif key in _INLINE | _REFERENCES and isinstance(item, str) and item:
            data_url = media.split_data_url(item)
            if data_url or key in _INLINE or key == "filedata":
                data = media.decode_base64("".join((data_url[1] if data_url else item).split()))
                # An ordinary word can be valid base64.
                if data and (data_url or by_reference or media.sniff(data)):
                    yield data
            elif by_reference:
                yield item


def _spelled_in(value: Any) -> Iterator[str]:
    """The keys and values of JSON that read the same however it is written."""
    if isinstance(value, dict | list):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _spelled_in(item)
    elif isinstance(value, str):
        yield value
    elif type(value) in (int, float) and "e" not in repr(value):
        yield repr(value).removesuffix(".0")
