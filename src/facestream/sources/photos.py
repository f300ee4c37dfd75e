"""Reading photos."""

import io
import struct
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TypeAlias

import numpy as np
import PIL.Image
import pillow_heif

# Left to find these three readers itself, Pillow would import all fifty of its own.
from PIL import AvifImagePlugin, ExifTags, ImageOps, TiffImagePlugin, WebPImagePlugin  # noqa: F401

from facestream.errors import UnreadableError
from facestream.records import MOST_PIXELS, Image
from facestream.sources.arrays import swap_red_and_blue
from facestream.sources.reading.files import open_file

pillow_heif.register_heif_opener()
# It warns of sizes that phones take. Our own limit is checked before any pixel is read.
warnings.filterwarnings("ignore", category=PIL.Image.DecompressionBombWarning)

# Pillow knows more, but some of its other readers start outside programs.
_FORMATS = ("JPEG", "PNG", "HEIF", "AVIF", "WEBP", "TIFF", "BMP", "GIF", "PPM")


@dataclass(frozen=True)
class Upload:
    """A photo that is never written to disk."""

    name: str
    content: bytes = field(repr=False)

    def __str__(self) -> str:
        return self.name


Photo: TypeAlias = Path | Upload


@contextmanager
def _opened(source: Photo) -> Iterator[PIL.Image.Image]:
    """Open a photo for the block, refusing one that is too large. Pillow's failures become UnreadableError."""
    try:
        with (
            open_file(source) if isinstance(source, Path) else io.BytesIO(source.content) as file,
            PIL.Image.open(file, "r", _FORMATS) as photo,
        ):
            if photo.width * photo.height > MOST_PIXELS:
                raise PIL.Image.DecompressionBombError
            yield photo
    except PIL.Image.DecompressionBombError:
        raise UnreadableError(f"it has more than {MOST_PIXELS // 10**6} megapixels", "too_large") from None
    except PIL.UnidentifiedImageError:
        raise UnreadableError("not a photo in a format that facestream reads", "not_a_photo") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, struct.error, TypeError) as error:
        # Damaged tags raise TypeError inside Pillow. One raised here is a wrong call, and so a bug.
        if isinstance(error, TypeError) and traceback.extract_tb(error.__traceback__)[-1].filename == __file__:
            raise
        raise UnreadableError(getattr(error, "strerror", None) or f"damaged photo: {error}", "not_a_photo") from None


def is_photo(path: Path) -> bool:
    """Whether a file's content is a photo. A moving GIF is a video, and so is a raw stream of JPEGs."""
    if path.suffix.lower() in (".mjpeg", ".mjpg"):
        return False
    with open_file(path) as file:
        try:
            with PIL.Image.open(file, formats=_FORMATS) as photo:
                return not (photo.format == "GIF" and getattr(photo, "is_animated", False))
        except PIL.UnidentifiedImageError:
            return False
        except Exception:
            # It began like a photo; reading it as one names what is wrong.
            return True


def time_taken(path: Path) -> datetime | None:
    """Return when EXIF says that a photo was taken, or None. It has a zone only if EXIF gives an offset."""
    with _opened(path) as photo:
        exif = photo.getexif().get_ifd(ExifTags.IFD.Exif)
    # EXIF writes a date with colons, as in 2025:03:03 14:05:30.
    taken = str(exif.get(ExifTags.Base.DateTimeOriginal, "")).strip("\0 ").replace(":", "-", 2)
    offset = str(exif.get(ExifTags.Base.OffsetTimeOriginal, "")).strip("\0 :")
    try:
        return datetime.fromisoformat(taken + offset)
    except ValueError:
        return None


def read_photo(source: Photo) -> Image:
    """Decode a photo into upright BGR pixels.

    Raises UnreadableError if it is no photo, is damaged or too large, or is an animated WebP, PNG or AVIF.
    """
    with _opened(source) as photo:
        if photo.format in ("WEBP", "PNG", "AVIF") and getattr(photo, "is_animated", False):
            raise UnreadableError(f"it is an animated {photo.format}; save it as a video", "not_a_photo")
        ImageOps.exif_transpose(photo, in_place=True)
        upright = photo
        if upright.mode.startswith("I"):
            # Pillow clips 16-bit grey to 255 where it should scale it.
            upright = PIL.Image.fromarray((np.asarray(upright) >> 8).astype(np.uint8))
        if upright.mode == "P":
            upright = upright.convert("RGBA")
        return swap_red_and_blue(np.asarray(upright if upright.mode == "RGB" else upright.convert("RGB")))
