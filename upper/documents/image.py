"""Read an image, and scale it for a model."""

from io import BytesIO

from PIL import Image, ImageOps, UnidentifiedImageError

from upper.documents.kinds import IMAGE
from upper.documents.model import Document, Picture

MAX_SIDE = 1200
_MAX_PNG_BYTES = 400_000
_MAX_FRAMES_SHOWN = 3


def read_image(name: str, data: bytes) -> Document:
    try:
        image = Image.open(BytesIO(data))
    except UnidentifiedImageError:
        raise ValueError("it is in no known image format") from None
    except Image.DecompressionBombError:
        return Document(IMAGE, left_out=["the picture, since it has too many pixels"])
    document = Document(IMAGE, f"A {image.format} image of {image.width} x {image.height} pixels, mode {image.mode}.")
    frames: int = getattr(image, "n_frames", 1)
    if frames == 1:
        document.pictures.append(as_picture(name, ImageOps.exif_transpose(image)))
        return document
    document.text += f" It has {frames} frames."
    for number in sorted({0, frames // 2, frames - 1}):
        image.seek(number)
        document.pictures.append(as_picture(f"{name}, frame {number + 1}", image))
    if frames > _MAX_FRAMES_SHOWN:
        document.left_out.append("all frames but the first, the middle and the last")
    return document


def as_picture(label: str, image: Image.Image) -> Picture:
    """Scale an image down and put it on white. Drawings stay sharp as PNG, and photographs become JPEG."""
    scaled = image.convert("RGBA")
    scaled.thumbnail((MAX_SIDE, MAX_SIDE))
    flat = Image.new("RGB", scaled.size, "white")
    flat.paste(scaled, mask=scaled)
    png = BytesIO()
    flat.save(png, "PNG")
    if png.tell() <= _MAX_PNG_BYTES:
        return Picture(label, "image/png", png.getvalue())
    jpeg = BytesIO()
    flat.save(jpeg, "JPEG", quality=85)
    return Picture(label, "image/jpeg", jpeg.getvalue())
