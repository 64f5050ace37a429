import io
import random

from PIL import Image


def picture(seed=0, size=(16, 16), format="PNG"):
    """A valid image of noise, so that it differs by seed and does not compress."""
    pixels = random.Random(seed).randbytes(size[0] * size[1] * 3)
    return encoded(Image.frombytes("RGB", size, pixels), format)


def encoded(image, format="PNG", **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


PNG = picture()
