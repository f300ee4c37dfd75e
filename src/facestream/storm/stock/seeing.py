"""The vision of the detect and embed bolts, as run in a worker process. No decoded pixels cross its pipe."""

from dataclasses import replace
from functools import cache

from facestream import records
from facestream.inference.worker import observer_for
from facestream.sources.jpeg import from_jpeg
from facestream.storm.streams import Face, Faces, Frame, Frames, Glimpse, Paths
from facestream.vision.models import Recipe


def detect(recipe: Recipe, record: Frames) -> tuple[Paths, list[Frame]]:
    """Give the paths in a slice's frames, and the frames whose JPEG is damaged."""
    label = record.slice
    # A still picture is sent again byte for byte. Frames that share an array are not searched again.
    decode = cache(from_jpeg)
    frames = [records.Frame(frame.time, image) for frame in record.frames if (image := decode(frame.jpeg)) is not None]
    damaged = [frame for frame in record.frames if decode(frame.jpeg) is None]
    observer = observer_for(recipe)
    paths, turned_away = observer.detect(frames, still=label.still, camera=label.camera)
    label = replace(label, turned_away=tuple(turned_away), brightness=observer.brightness(frames, label.camera))
    return Paths(record.key, label, [list(map(Glimpse.of_seen, path)) for path in paths]), damaged


def embed(recipe: Recipe, record: Paths) -> Faces:
    """Give the faces along a slice's paths, as yet without their vectors."""
    # A user's bolt may have taken every glimpse out of a path.
    paths = [[glimpse.as_seen() for glimpse in path] for path in record.paths if path]
    seen = observer_for(recipe).embed(record.slice.as_slice(), paths, record.slice.turned_away)
    faces = [
        Face(
            face.start,
            face.end,
            face.box,
            face.first_box,
            face.last_box,
            face.quality,
            face.flaw,
            face.feature,
            face.crop,
        )
        for face in seen.faces
    ]
    return Faces(record.key, replace(record.slice, turned_away=seen.turned_away, turn=seen.turn), faces)
