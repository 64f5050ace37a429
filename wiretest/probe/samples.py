"""Files that show a number. Each has a twin that looks the same and has many more bytes."""

import base64
import hashlib
import io

from wiretest.scenarios.sample_media import pdf_page
from wiretest.wires.clients.base import File

PADDING = 2000
"""Bytes that do not compress, so they take over 500 tokens as base64."""
_SIZE = (448, 448)
_SMALL_PRINT = (
    "This page belongs to the shop, which has sold lamps, desks and chairs since it opened.",
    "Orders that arrive before noon leave the same day, and the others on the next.",
    "Goods can be returned within a month, in their box and with this page.",
    "A server that takes only the text from a page still counts these lines.",
)


def showing(kind: str, number: str, *, padded: bool = False) -> File:
    noise = base64.b64encode(hashlib.shake_128(b"padding").digest(PADDING * 3 // 4)).decode() if padded else ""
    return File.of(_picture(number, noise) if kind == "image" else _page(number, noise))


def _picture(number: str, noise: str) -> bytes:
    from PIL import Image, ImageDraw, ImageFont, PngImagePlugin  # Late, since Pillow is slow to load.

    picture, notes, data = Image.new("RGB", _SIZE, "white"), PngImagePlugin.PngInfo(), io.BytesIO()
    middle = (_SIZE[0] / 2, _SIZE[1] / 2)
    ImageDraw.Draw(picture).text(middle, number, "black", ImageFont.load_default(150), anchor="mm")
    if noise:
        notes.add_text("Comment", noise)
    picture.save(data, "PNG", pnginfo=notes)
    return data.getvalue()


def _page(number: str, noise: str) -> bytes:
    small_print = " ".join(f"0 -12 Td ({line}) Tj" for line in _SMALL_PRINT)
    return pdf_page(f"%{noise}\nBT /F1 48 Tf 24 84 Td ({number}) Tj /F1 9 Tf 0 -8 Td {small_print} ET")
