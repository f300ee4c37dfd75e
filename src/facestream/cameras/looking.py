"""The part of a snapshot that runs in a worker: decoding a few frames, finding their faces, and drawing."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from facestream.errors import UnreadableError
from facestream.inference.worker import observer_for
from facestream.records import Box, Frame, Recording, Slice
from facestream.sources.jpeg import to_jpeg
from facestream.sources.photos import is_photo, read_photo
from facestream.sources.video import open_video
from facestream.times import SECOND, Time
from facestream.vision.annotating import Fit, annotated, fit_of, side_of, with_faces_hidden
from facestream.vision.brightness import brightness
from facestream.vision.models import CameraView, Recipe
from facestream.vision.tracking import region_in
from facestream.writer.footage import DARKEST_USABLE

FRAMES_LOOKED_AT = 8
# Faces are looked for down to this size and all over the picture, to show what the settings leave out.
_SMALLEST_SHOWN = 20


class Look(NamedTuple):
    """What a few frames of a camera show. `time` is that of the one that is drawn."""

    jpeg: bytes
    time: Time
    width: int
    height: int
    is_dark: bool
    faces: Counter[Fit]
    """In all the frames."""
    sizes: list[int]
    """Of those faces, and of the earlier ones."""


class _Seen(NamedTuple):
    frame: Frame
    faces: list[Box]
    perhaps_faces: list[Box]


def look_at_files(recipe: Recipe, view: CameraView, files: Sequence[Recording], earlier: Sequence[Box]) -> Look:
    """As `look_at_frames`, for a camera's latest files, newest first. Raises UnreadableError if none can be read."""
    frames: list[Frame] = []
    failure = UnreadableError("it holds no frames")
    for file in files:
        try:
            frames += _frames_of(file)
        except UnreadableError as error:
            failure = UnreadableError(f"{file.path}: {error}", error.code)
        if len(frames) >= FRAMES_LOOKED_AT:
            break
    if not frames:
        raise failure
    return look_at_frames(recipe, view, sorted(frames, key=lambda frame: frame.time), earlier)


def look_at_frames(recipe: Recipe, view: CameraView, frames: Sequence[Frame], earlier: Sequence[Box]) -> Look:
    """Draw the latest of the frames with the most faces, or the very latest if that is dark."""
    latest = frames[-1].image
    height, width = latest.shape[:2]
    region = region_in(latest, view.region)
    watched = latest[region.y : region.y + region.height, region.x : region.x + region.width]
    is_dark = brightness(watched) < DARKEST_USABLE
    whole_view = CameraView("", None, min(view.smallest_face, _SMALLEST_SHOWN), view.rotate)
    everywhere = recipe._replace(cameras=(whole_view,))
    seen = [_faces_in(everywhere, frame) for frame in frames if frame.image.shape == latest.shape]
    shown = seen[-1] if is_dark else max(reversed(seen), key=lambda one: len(one.faces))
    found = [face for one in seen for face in one.faces]
    others = [*earlier, *(face for one in seen if one is not shown for face in one.faces)]
    hidden = with_faces_hidden(shown.frame.image, [*shown.perhaps_faces, *shown.faces])
    return Look(
        jpeg=to_jpeg(annotated(hidden, region, view.smallest_face, shown.faces, others)),
        time=shown.frame.time,
        width=width,
        height=height,
        is_dark=is_dark and not shown.faces,
        faces=Counter(fit_of(face, region, view.smallest_face) for face in found),
        sizes=sorted(map(side_of, [*found, *earlier])),
    )


def _faces_in(recipe: Recipe, frame: Frame) -> _Seen:
    observer = observer_for(recipe)
    paths, _ = observer.detect([frame], still=True)
    observation = observer.embed(Slice("", "", frame.time, frame.time + 1), paths, ())
    return _Seen(frame, [face.box for face in observation.faces], [path[0].detection.box for path in paths])


def _frames_of(file: Recording) -> list[Frame]:
    """A photo's frame, or frames from all along a video."""
    path = Path(file.path)
    if is_photo(path):
        return [Frame(file.start, read_photo(path))]
    with open_video(path, track=file.track) as video:
        survey = video.survey()
    step = max(survey.duration // FRAMES_LOOKED_AT, 1)
    frames = []
    with open_video(path, track=file.track) as video:
        if survey.key_frames:
            for start in range(step // 2, survey.duration, step):
                if found := next(video.pictures((start, survey.duration)), None):
                    frames.append(Frame(file.start + found[0], video.converter.upright(found[1])))
            return frames
        # With no index, only its beginning can be reached quickly.
        step = min(step, 2 * SECOND)
        for offset, picture in video.pictures((0, FRAMES_LOOKED_AT * step)):
            if offset >= len(frames) * step:
                frames.append(Frame(file.start + offset, video.converter.upright(picture)))
    return frames
