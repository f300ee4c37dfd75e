"""The vision of the detect and embed bolts, as run in a worker process. No decoded pixels cross its pipe."""

from dataclasses import replace
from functools import cache

from facestream.inference.worker import observer_for
from facestream.records import Frame, Observation
from facestream.sources.jpeg import from_jpeg
from facestream.sources.kafka.streams import Position
from facestream.storm import wire
from facestream.vision.models import Recipe


def detect(recipe: Recipe, label: wire.Label, packed: str) -> tuple[wire.Label, str, list[Position]]:
    """Find the paths in a slice's field `frames`.

    Gives the label with what was turned away and the brightness, the field `paths`, and the frames with a damaged JPEG.
    """
    # A still picture is sent again byte for byte. Frames that share an array are not searched again.
    decode = cache(from_jpeg)
    decoded = [(moment, decode(jpeg), position) for moment, jpeg, position in wire.unpack_frames(packed)]
    frames = [Frame(moment, image) for moment, image, _ in decoded if image is not None]
    observer = observer_for(recipe)
    paths, turned_away = observer.detect(frames, still=label.still, camera=label.slice.camera)
    damaged = [position for _, image, position in decoded if image is None]
    label = replace(label, turned_away=tuple(turned_away), brightness=observer.brightness(frames, label.slice.camera))
    return label, wire.pack_paths(paths), damaged


def embed(recipe: Recipe, label: wire.Label, packed: str) -> Observation:
    """Give the faces along the paths in a slice's field `paths`."""
    return observer_for(recipe).embed(label.slice, wire.unpack_paths(packed), label.turned_away)
