import io

import pytest
from PIL import Image, ImageDraw

from tests.support.pictures import encoded, picture
from wiretest.checks.pictures import is_same_picture


def page(status):
    image = Image.new("RGB", (480, 300), "white")
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 0, 480, 30), fill="navy")
    draw.text((20, 50), "Two lamps and a desk\n" * 5 + status, fill="black", font_size=16)
    return image


def disc(colour):
    image = Image.new("RGBA", (64, 64))
    ImageDraw.Draw(image).ellipse((8, 8, 56, 56), fill=colour)
    return image


def halved(image, resampling=None):
    return image.resize((image.width // 2, image.height // 2), resampling)


PAIRS = {
    "page": (page("Paid"), page("Declined")),
    "disc": (disc((255, 0, 0)), disc((0, 130, 0))),  # Equally bright.
    "noise": tuple(Image.open(io.BytesIO(picture(seed, (64, 64)))) for seed in (0, 1)),
}
CHANGES = {
    "jpeg": lambda image: encoded(image.convert("RGB"), "JPEG", quality=40),
    "webp": lambda image: encoded(image, "WEBP", quality=60),
    "gif": lambda image: encoded(image, "GIF"),
    "halved": lambda image: encoded(halved(image)),
    "halved-roughly": lambda image: encoded(halved(image, Image.Resampling.NEAREST).convert("RGB"), "JPEG"),
    "squeezed": lambda image: encoded(image.resize((image.width // 2, image.height))),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
@pytest.mark.parametrize(("one", "other"), PAIRS.values(), ids=PAIRS)
def test_a_picture_is_told_from_another_through_each_change(one, other, change):
    assert (is_same_picture(encoded(one), change(one)), is_same_picture(encoded(one), change(other))) == (True, False)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda image: encoded(image.resize((1, 1))),
        lambda image: encoded(image.crop((0, 0, 240, 150))),
        lambda image: encoded(image.rotate(180)),
        lambda image: encoded(Image.new("RGB", image.size, "white")),
        lambda image: encoded(image)[:300],
    ],
)
def test_a_spoilt_picture_is_not_the_same(spoil):
    assert not is_same_picture(encoded(page("Paid")), spoil(page("Paid")))


def test_a_photo_may_be_turned_upright():
    exif = Image.Exif()
    exif[0x0112] = 6
    sideways = encoded(page("Paid").transpose(Image.Transpose.ROTATE_90), "JPEG", exif=exif, quality=95)
    assert is_same_picture(sideways, encoded(halved(page("Paid")), "JPEG"))
