"""Undoes `Content-Encoding`, so that bodies can be read, scrubbed, and replayed without the codec."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from wiretest.errors import check_body_size

# Output comes in steps of about this size, so that a bomb is refused before it fills the memory.
_STEP = 2**20


class _NotEncoded(Exception):
    """The codec can go no further in these bytes."""


def decompress(headers: dict[str, str], body: bytes) -> tuple[dict[str, str], bytes]:
    """A cut stream gives as much as decodes. A body that is not in the named encoding stays as it is."""
    if "content-encoding" not in headers:
        return headers, body
    plain = {name: value for name, value in headers.items() if name not in ("content-encoding", "content-length")}
    names = [name for name in headers["content-encoding"].lower().replace(",", " ").split() if name != "identity"]
    while names and names[-1] in _CODECS:
        body = _decode(body, _CODECS[names.pop()])
    if names:  # The client may know a coding that we do not.
        plain["content-encoding"] = ", ".join(names)
    return plain, body


def _decode(body: bytes, codecs: list[Callable[[bytes], Iterator[bytes]]]) -> bytes:
    for codec in codecs:
        steps, size = [], 0
        with suppress(_NotEncoded):
            for step in codec(body):
                size += len(step)
                check_body_size(size)
                steps.append(step)
            return b"".join(steps)
        if size:
            return b"".join(steps)
    return body


def _inflate(window: int, body: bytes) -> Iterator[bytes]:
    inflater = zlib.decompressobj(window)
    try:
        for data in _slices(body, 2**10):  # Deflate grows a thousandfold at most.
            while data:
                if inflater.eof:
                    inflater = zlib.decompressobj(window)  # A gzip body can be several files in a row.
                yield inflater.decompress(data)
                data = inflater.unused_data
    except zlib.error:
        raise _NotEncoded from None


def _inflate_bare(body: bytes) -> Iterator[bytes]:
    """Bare deflate has no signature and plain text often starts like it, so only a whole stream counts."""
    inflater, size = zlib.decompressobj(-zlib.MAX_WBITS), 0
    with suppress(zlib.error):
        for data in _slices(body, 2**10):
            size += len(inflater.decompress(data))
            check_body_size(size)
    if not inflater.eof or inflater.unused_data:
        raise _NotEncoded
    yield zlib.decompress(body, -zlib.MAX_WBITS)


def _unbrotli(body: bytes) -> Iterator[bytes]:
    import brotli

    decoder = brotli.Decompressor()
    try:
        step = decoder.process(body, output_buffer_limit=_STEP)
        # Brotli has no signature either: text can pass for the start of a stream that has given nothing yet.
        if not step and not decoder.is_finished():
            raise _NotEncoded
        while step:
            yield step
            step = b"" if decoder.is_finished() else decoder.process(b"", output_buffer_limit=_STEP)
    except brotli.error:
        raise _NotEncoded from None


def _unzstd(body: bytes) -> Iterator[bytes]:
    import zstandard

    decoder = zstandard.ZstdDecompressor().decompressobj(read_across_frames=True)
    try:
        yield from map(decoder.decompress, _slices(body, 2**8))  # Four bytes can stand for 128 KB.
    except zstandard.ZstdError:
        raise _NotEncoded from None


def _slices(body: bytes, size: int) -> Iterator[bytes]:
    return (body[start : start + size] for start in range(0, len(body), size))


_gunzip = partial(_inflate, zlib.MAX_WBITS | 16)
_CODECS: dict[str, list[Callable[[bytes], Iterator[bytes]]]] = {
    "gzip": [_gunzip],
    "x-gzip": [_gunzip],
    "deflate": [partial(_inflate, zlib.MAX_WBITS), _inflate_bare],
    "br": [_unbrotli],
    "zstd": [_unzstd],
}
