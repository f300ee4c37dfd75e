"""Embedding stored crops again, for a site that moves to another pack."""

from collections.abc import Sequence
from typing import NamedTuple

from facestream.inference.worker import observer_for
from facestream.records import Floats
from facestream.vision.models import Recipe


class CropReading(NamedTuple):
    feature: Floats | None
    """None if there was no picture."""
    is_readable: bool


NO_CROP = CropReading(None, is_readable=False)


def read_crops(recipe: Recipe, jpegs: Sequence[bytes | None]) -> list[CropReading]:
    """Give what the recipe's model makes of each crop. Hand this to a `WorkerPool`."""
    # Here, so that only workers load OpenCV.
    from facestream.sources.jpeg import from_jpeg
    from facestream.vision.embedder import is_crop

    decoded = (from_jpeg(jpeg) if jpeg else None for jpeg in jpegs)
    crops = {place: image for place, image in enumerate(decoded) if image is not None and is_crop(image)}
    readings = observer_for(recipe).read_crops(list(crops.values())) if crops else []
    found = dict(zip(crops, map(CropReading._make, readings), strict=True))
    return [found.get(place, NO_CROP) for place in range(len(jpegs))]
