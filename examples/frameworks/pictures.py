import io

from PIL import Image, ImageDraw


def png(page):
    """A small picture that differs by page."""
    image, file = Image.new("RGB", (64, 64), "white"), io.BytesIO()
    ImageDraw.Draw(image).text((4, 4), page, fill="black")
    image.save(file, "PNG")
    return file.getvalue()
