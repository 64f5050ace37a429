"""Small valid files for the scenarios. Each seed gives another file, with the same bytes on every machine."""

import hashlib
import struct
import zlib

_SIDE = 64
_TILE = 8
_TILES = _SIDE // _TILE


def png(seed: str) -> bytes:
    """A mosaic of coloured tiles."""
    rows = [b"\0" + bytes(y // _TILE * _TILES + x // _TILE for x in range(_SIDE)) for y in range(_SIDE)]
    chunks = {
        b"IHDR": struct.pack(">IIBBBBB", _SIDE, _SIDE, 8, 3, 0, 0, 0),
        b"PLTE": _noise(seed, 3 * _TILES**2),
        # Not compressed, since builds of zlib compress differently.
        b"IDAT": zlib.compress(b"".join(rows), level=0),
        b"IEND": b"",
    }
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))
        for name, data in chunks.items()
    )


def jpeg(seed: str) -> bytes:
    """A mosaic of grey tiles. Each is a step of 8 to 15 up or down, so one Huffman code is enough."""
    bits, level = "", 0
    for byte in _noise(seed, _TILES**2):
        step = (8 + byte % 8) * (1 if level < 0 else -1)
        level += step
        bits += f"0{step if step > 0 else step + 15:04b}0"
    one_code = b"\1" + bytes(15)
    segments = [
        (0xE0, b"JFIF\0\1\1\0\0\1\0\1\0\0"),
        (0xDB, b"\0" + bytes([48]) * 64),
        (0xC0, struct.pack(">BHHB", 8, _SIDE, _SIDE, 1) + b"\1\x11\0"),
        (0xC4, b"\0" + one_code + b"\4"),
        (0xC4, b"\x10" + one_code + b"\0"),
        (0xDA, b"\1\1\0\0\x3f\0"),
    ]
    head = b"".join(struct.pack(">BBH", 0xFF, marker, len(data) + 2) + data for marker, data in segments)
    return b"\xff\xd8" + head + int(bits, 2).to_bytes(len(bits) // 8) + b"\xff\xd9"


def pdf(line: str) -> bytes:
    """One page that shows a line of letters, digits and spaces."""
    return pdf_page(f"BT /F1 18 Tf 36 72 Td ({line}) Tj ET")


def pdf_page(drawing: str) -> bytes:
    """A page of 432 by 144 points, drawn by these operators. Its font is `/F1`."""
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 432 144] /Contents 4 0 R /Resources <</Font <</F1 5 0 R>> >> >>",
        f"<< /Length {len(drawing)} >>\nstream\n{drawing}\nendstream",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
    ]
    body, index = "%PDF-1.4\n%\xe2\xe3\xcf\xd3\n", "0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        index += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    size = len(objects) + 1
    trailer = f"xref\n0 {size}\n{index}trailer\n<< /Size {size} /Root 1 0 R >>\nstartxref\n{len(body)}\n%%EOF\n"
    return (body + trailer).encode("latin-1")


def _noise(seed: str, length: int) -> bytes:
    return hashlib.shake_128(seed.encode()).digest(length)
