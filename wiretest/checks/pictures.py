"""Tells whether one image is another, resized or re-encoded.

The original is brought to the size of what was sent, in each way that adapters resize. Small patches are then
compared: averaging hides a codec's noise, while a changed word or button still stands out.
"""

import io
from collections.abc import Iterator

from PIL import Image, ImageChops, ImageOps, ImageStat

_FILTERS = [Image.Resampling[name] for name in ("LANCZOS", "BICUBIC", "BILINEAR", "BOX", "NEAREST")]
# For brightness and the two bands of colour, which JPEG stores coarsely: a patch's side, and how far it may be off.
# A lossless file gets half of that.
_PATCHES = ((4, 28), (16, 24), (16, 24))
_MOST_ON_AVERAGE = 8
_SMALLEST_SIDE = 8


def is_same_picture(original: bytes, sent: bytes) -> bool:
    try:
        stored, encoded = Image.open(io.BytesIO(original)), Image.open(io.BytesIO(sent))
        leeway = 0.5 if encoded.format == "PNG" and encoded.mode != "P" else 1
        theirs = ImageOps.exif_transpose(encoded)
        # A few pixels hold only the average colour, which many pictures share.
        if max(theirs.size) < min(_SMALLEST_SIDE, max(stored.size) / 4):
            return False
        # An adapter may turn a photo upright, or drop the tag that says how.
        poses = [ImageOps.exif_transpose(stored), *([stored] if stored.getexif() else [])]
        target = next(_flattened(theirs))
        flat = (one for pose in poses for one in _flattened(pose))
        return any(_looks_alike(resized, target, leeway) for one in flat for resized in _resized(one, target.size))
    except Exception:  # A damaged image can trip a decoder in any way, and is then no picture.
        return False


def _flattened(image: Image.Image) -> Iterator[Image.Image]:
    """The image in RGB, in each way that converting it deals with transparency."""
    if image.has_transparency_data:
        image = image.convert("RGBA")
        for colour in ("white", "black"):
            yield Image.alpha_composite(Image.new("RGBA", image.size, colour), image).convert("RGB")
    yield image.convert("RGB")


def _resized(image: Image.Image, size: tuple[int, int]) -> Iterator[Image.Image]:
    if image.size == size:
        yield image
        return
    yield from (image.resize(size, resampling) for resampling in _FILTERS)
    if (factor := round(image.width / size[0])) > 1 and (reduced := image.reduce(factor)).size == size:
        yield reduced
    # With no smoothing, as OpenCV and browsers' canvases do.
    yield image.transform(size, Image.Transform.EXTENT, (0, 0, *image.size), Image.Resampling.BILINEAR)


def _looks_alike(one: Image.Image, other: Image.Image, leeway: float) -> bool:
    ours, theirs = one.convert("YCbCr").split(), other.convert("YCbCr").split()
    # Fine texture averages to grey in a patch, so the pixels must also differ less than the picture varies.
    if _difference(ours[0], theirs[0]).rms[0] > 0.7 * ImageStat.Stat(ours[0]).stddev[0] + 2:
        return False
    for our, their, (side, most) in zip(ours, theirs, _PATCHES, strict=True):
        grid = (max(one.width // side, 1), max(one.height // side, 1))
        difference = _difference(*(band.resize(grid, Image.Resampling.BOX) for band in (our, their)))
        if difference.extrema[0][1] > most * leeway or difference.mean[0] > _MOST_ON_AVERAGE:
            return False
    return True


def _difference(one: Image.Image, other: Image.Image) -> ImageStat.Stat:
    return ImageStat.Stat(ImageChops.difference(one, other))
