"""Undoes `Content-Encoding`, so that bodies can be read, scrubbed, and replayed without the codec."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from wiretest.errors import MAX_BODY_BYTES, WiretestError, check_body_size

# Output comes in steps of about this size, so that a bomb is refused before it fills the memory.
_STEP = 2**20
_NEEDS_EXTRA = "a body is compressed with {}, which needs {} or later; run `pip install 'wiretest[compression]'`"


class _NotEncoded(Exception):
    """The codec can go no further in these bytes."""


def decompress(headers: dict[str, str], body: bytes) -> tuple[dict[str, str], bytes]:
    """Decode a body, or as much of a cut one as decodes. One that is not in the named encoding stays as it is."""
    if "content-encoding" not in headers:
        return headers, body
    plain = {name: value for name, value in headers.items() if name not in ("content-encoding", "content-length")}
    names = [name for name in headers["content-encoding"].lower().replace(",", " ").split() if name != "identity"]
    while names and names[-1] in _CODECS:
        codecs = _CODECS[names.pop()]
        body = body and _decode(body, codecs)
    if names:  # The client may know a coding that we do not.
        plain["content-encoding"] = ", ".join(names)
    return plain, body


def has_brotli() -> bool:
    """Whether brotli is installed, and new enough to limit its output."""
    try:
        import brotli

        brotli.Decompressor().process(b"", output_buffer_limit=_STEP)
    except (ImportError, TypeError):
        return False
    return True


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
    """Decode deflate with no header. Plain text often starts like it, so only a whole stream counts."""
    inflater = zlib.decompressobj(-zlib.MAX_WBITS)
    with suppress(zlib.error):
        check_body_size(len(data := inflater.decompress(body, MAX_BODY_BYTES + 1)))
    if not inflater.eof or inflater.unused_data:
        raise _NotEncoded
    yield data


def _unbrotli(body: bytes) -> Iterator[bytes]:
    if not has_brotli():
        raise WiretestError(_NEEDS_EXTRA.format("br", "brotli 1.2"))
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
    try:
        import zstandard

        decoder = zstandard.ZstdDecompressor().decompressobj(read_across_frames=True)
    except (ImportError, TypeError):
        raise WiretestError(_NEEDS_EXTRA.format("zstd", "zstandard 0.22")) from None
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
