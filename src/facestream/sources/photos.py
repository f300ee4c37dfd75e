"""Reading photos."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import numpy as np
import PIL.Image
import pillow_heif
from PIL import ExifTags, ImageOps

from facestream.errors import UnreadableError
from facestream.records import Image

pillow_heif.register_heif_opener()

# Pillow knows more, but some of its other readers start outside programs.
_FORMATS = ("JPEG", "PNG", "HEIF", "AVIF", "WEBP", "TIFF", "BMP", "GIF", "PPM")


@contextmanager
def _opened(path: Path) -> Iterator[PIL.Image.Image]:
    try:
        with PIL.Image.open(path, formats=_FORMATS) as photo:
            yield photo
    except PIL.UnidentifiedImageError:
        raise UnreadableError("not a photo in a format that facestream reads") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, PIL.Image.DecompressionBombError) as error:
        raise UnreadableError(getattr(error, "strerror", None) or f"damaged photo: {error}") from None


def is_photo(path: Path) -> bool:
    """Judged by content. A moving GIF is a video, and so is a raw stream of JPEGs."""
    if path.suffix.lower() in (".mjpeg", ".mjpg"):
        return False
    try:
        with PIL.Image.open(path, formats=_FORMATS) as photo:
            return not (photo.format == "GIF" and getattr(photo, "is_animated", False))
    except PIL.UnidentifiedImageError:
        return False
    except Exception:
        # It began like a photo; reading it as one names what is wrong.
        return True


def time_taken(path: Path) -> datetime | None:
    with _opened(path) as photo:
        exif = photo.getexif().get_ifd(ExifTags.IFD.Exif)
    taken = str(exif.get(ExifTags.Base.DateTimeOriginal, "")).strip("\0 ").replace(":", "-", 2)
    offset = str(exif.get(ExifTags.Base.OffsetTimeOriginal, "")).strip("\0 :")
    try:
        return datetime.fromisoformat(taken + offset)
    except ValueError:
        return None


def read_photo(path: Path) -> Image:
    with _opened(path) as photo:
        if photo.format in ("WEBP", "PNG", "AVIF") and getattr(photo, "is_animated", False):
            raise UnreadableError(f"it is an animated {photo.format}; save it as a video")
        upright = ImageOps.exif_transpose(photo)
        if upright.mode.startswith("I"):
            # Pillow clips 16-bit grey to 255 where it should scale it.
            upright = PIL.Image.fromarray((np.asarray(upright) >> 8).astype(np.uint8))
        if upright.mode == "P":
            upright = upright.convert("RGBA")
        return np.ascontiguousarray(np.asarray(upright.convert("RGB"))[..., ::-1])
