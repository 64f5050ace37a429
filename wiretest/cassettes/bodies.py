"""A body as a list of short lines that join to its exact bytes.

Text is never parsed and written anew, so no spelling of JSON can be lost. Where it is cut depends on
nearby text alone, so what two requests share is cut alike and can be stored once.
"""

import re
import struct
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby

import xxhash

from wiretest.cassettes.encoded_media import find_media, spell
from wiretest.cassettes.event_openings import usual_opening
from wiretest.cassettes.media_store import file_name
from wiretest.cassettes.schema import AwsEvent, Line, MediaFile
from wiretest.cassettes.values import ValueReader, ValueWriter
from wiretest.conversation.media import sniff
from wiretest.errors import check_body_size
from wiretest.wires.streams import is_aws_stream, join_aws_frame, split_aws_frames

# After a line end, between the objects of a list, after a list, and before a list or a long string.
_BREAK = re.compile(r'(\n|\}, ?(?=\{)|\], ?(?=")|: ?\[(?=\{)|, ?(?="\w+": ?(?:\[\{|"[^"]{100})))')
_WRAPPED = re.compile(r'.{1,110}\Z|.{30,110}(?:, ?(?=")|\\n)|.{30,110}[ ,]|.{1,110}', re.DOTALL)
_WIDTH = 110
_EVENT_WIDTH = 400
_SSE_START = (b"data:", b"event:", b":")
_MULTIPART_START = re.compile(rb"--([\w'()+,./:=?-]{1,70})\r\n")
_EVENT_TYPE = re.compile(rb"\x0b:event-type\x07..(\w{1,200})\r", re.DOTALL)


class BodyWriter:
    def __init__(self, values: ValueWriter) -> None:
        self.files: dict[str, bytes] = {}
        self._values = values
        self._known: dict[str | int, list[Line]] = {}

    def request(self, pieces: Sequence[bytes | str], content_type: str) -> list[Line]:
        """Each request resends the last one's blocks, so a block is looked into only the first time."""
        if not all(map(_is_text, pieces)) or _is_file(pieces[0]):
            return self._binary(b"".join(map(_as_bytes, pieces)), content_type)
        lines: list[Line] = []
        for piece in pieces:
            for block in [piece] if isinstance(piece, str) else _blocks(piece):
                key = block if isinstance(block, str) else xxhash.xxh3_128_intdigest(block)
                if key not in self._known:
                    self._known[key] = self._text(block if isinstance(block, str) else block.decode(), _cut)
                lines += self._known[key]
        return lines

    def response(self, body: bytes, content_type: str) -> list[Line]:
        if not _is_text(body) or _is_file(body):
            return self._binary(body, content_type)
        if body.startswith(_SSE_START):
            return self._text(body.decode(), _cut_events, usual_opening(body).decode())
        return self._text(body.decode(), _cut)

    def _text(self, text: str, cut: Callable[[str], list[str]], event_opening: str = "") -> list[Line]:
        text = self._values.in_body(text, event_opening)
        lines: list[Line] = []
        taken = 0
        for found in find_media(text):
            self.files[found.media.media] = found.data
            lines += [*cut(text[taken : found.start]), found.media]
            taken = found.end
        lines += cut(text[taken:])
        return lines

    def _binary(self, body: bytes, content_type: str) -> list[Line]:
        if is_aws_stream(body):
            return self._aws_stream(body)
        if opening := _MULTIPART_START.match(body):
            return self._multipart(body, opening[1])
        return [self.file(body, content_type)]

    def _aws_stream(self, body: bytes) -> list[Line]:
        lines: list[Line] = []
        taken = 0
        for headers, payload in split_aws_frames(body):
            named = _EVENT_TYPE.match(headers)
            frame = _aws_frame(named[1].decode(), payload) if named else b""
            if not (named and _is_text(payload) and body.startswith(frame, taken)):
                break
            data = self._text(payload.decode(), lambda text: [text])
            lines.append(AwsEvent.model_validate({"aws_event": named[1].decode(), "data": data}))
            taken += len(frame)
        return [*lines, self.file(body[taken:])] if taken < len(body) else lines

    def _multipart(self, body: bytes, boundary: bytes) -> list[Line]:
        mark = self._values.mark("boundary", boundary.decode())
        lines: list[Line] = []
        for part in body.split(b"--" + boundary)[1:]:
            head, gap, rest = part.partition(b"\r\n\r\n")
            content = rest.removesuffix(b"\r\n")
            lines.append(f"--{mark}")
            for section in filter(None, (head + gap, content, rest[len(content) :])):
                as_text = _is_text(section) and not sniff(section)
                lines += self._text(section.decode(), _cut) if as_text else [self.file(section)]
        return lines

    def file(self, data: bytes, content_type: str = "") -> MediaFile:
        name = file_name(data, content_type.partition(";")[0])
        self.files[name] = data
        return MediaFile(media=name, encoding="raw")


class BodyReader:
    def __init__(self, values: ValueReader, load: Callable[[str], bytes]) -> None:
        self._values = values
        self._load = load
        self._spelled: dict[MediaFile, bytes] = {}

    def join(self, lines: Iterable[Line]) -> bytes:
        parts, size = [], 0
        for kind, group in groupby(lines, type):
            for line in [_join_text(list(group))] if kind is str else group:  # type: ignore[arg-type]
                parts.append(self._bytes_of(line))
                size += len(parts[-1])
                check_body_size(size)
        return b"".join(parts)

    def _bytes_of(self, line: Line) -> bytes:
        if isinstance(line, str):
            return self._values.fill(line).encode()
        if isinstance(line, AwsEvent):
            return _aws_frame(line.aws_event, self.join(line.data))
        if line not in self._spelled:
            self._spelled[line] = spell(line, self._load(line.media))
        return self._spelled[line]


def _join_text(lines: list[str]) -> str:
    check_body_size(sum(map(len, lines)))
    return "".join(lines)


def _as_bytes(piece: bytes | str) -> bytes:
    return piece.encode() if isinstance(piece, str) else piece


def _is_text(piece: bytes | str) -> bool:
    if isinstance(piece, str):
        return True
    try:
        return b"\0" not in piece and (piece.isascii() or bool(piece.decode()))
    except UnicodeDecodeError:
        return False


def _is_file(start: bytes | str) -> bool:
    """Valid text that is a file all the same, or can hold one."""
    return isinstance(start, bytes) and (start.startswith(b"%PDF-") or bool(_MULTIPART_START.match(start)))


def _blocks(piece: bytes) -> list[bytes]:
    """Cut between the objects of a list, which is quick to do and parts one message from the next."""
    gap = b"}, " if b"}, {" in piece[:4096] else b"},"
    *blocks, last = piece.split(gap + b"{")
    if not blocks:
        return [last]
    return [blocks[0] + gap, *[b"{" + block + gap for block in blocks[1:]], b"{" + last]


def _cut(text: str) -> list[str]:
    parts = _BREAK.split(text)
    lines = map(str.__add__, parts[::2], [*parts[1::2], ""])
    return [short for line in lines if line for short in (_WRAPPED.findall(line) if len(line) > _WIDTH else [line])]


def _cut_events(text: str) -> list[str]:
    """One event a line, unless it is long."""
    gap = "\r\n\r\n" if "\r" in text else "\n\n"
    *events, rest = text.split(gap)
    if max(map(len, events), default=0) <= _EVENT_WIDTH:
        return [event + gap for event in events] + _cut(rest)
    cut = (_cut(event + gap) if len(event) > _EVENT_WIDTH else [event + gap] for event in events)
    return [line for lines in cut for line in lines] + _cut(rest)


def _aws_frame(event_type: str, payload: bytes) -> bytes:
    name = event_type.encode()
    usual = b"\r:content-type\x07\x00\x10application/json\r:message-type\x07\x00\x05event"
    return join_aws_frame(b"\x0b:event-type\x07" + struct.pack(">H", len(name)) + name + usual, payload)
