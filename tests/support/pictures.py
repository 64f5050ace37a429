import io
import random

from PIL import Image


def picture(seed=0, size=(16, 16), format="PNG"):
    """A valid image of noise, so that it differs by seed and does not compress."""
    pixels = random.Random(seed).randbytes(size[0] * size[1] * 3)
    file = io.BytesIO()
    Image.frombytes("RGB", size, pixels).save(file, format)
    return file.getvalue()


PNG = picture()
