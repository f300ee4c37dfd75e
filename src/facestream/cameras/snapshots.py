"""A picture for an installer: what a camera sees, with its region and the sizes of its faces."""

import difflib
import io
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from statistics import median_low

import numpy as np
import PIL.Image

from facestream.cameras.coverage import MINUTES_A_QUARTER, last_filmed, read_coverage
from facestream.cameras.looking import FRAMES_LOOKED_AT, Look, look_at_files, look_at_frames
from facestream.cameras.probing import grab_frames
from facestream.errors import NotFoundError, UnreadableError
from facestream.records import Box, Recording
from facestream.session.audit import audit
from facestream.session.inference import Inference
from facestream.session.session import Session
from facestream.times import DAY, HOUR, Time
from facestream.vision.models import CameraView
from facestream.writer.recordings import FORGOTTEN_PATH, recordings_during

_LIVE_FRAMES_A_SECOND = 2
_MOST_EARLIER_FACES = 60
# Every camera's sightings of these hours are gone through.
_MOST_HOURS_READ = 3


@dataclass(frozen=True)
class Snapshot:
    """The drawing, and what it shows in figures. Sizes are in pixels, as `smallest_face` means them."""

    camera: str
    jpeg: bytes = field(repr=False)
    taken: datetime | None
    """None for a file that was given."""
    is_live: bool
    width: int
    height: int
    is_dark: bool
    smallest_face: int
    faces: dict[str, int]
    """In the frames that were looked at: how many are 'counted', 'too small' and 'outside the region'."""
    face_sizes: tuple[int, int, int] | None
    """The smallest, the median and the largest of those, and of the camera's latest sightings."""

    def as_png(self) -> bytes:
        png = io.BytesIO()
        PIL.Image.open(io.BytesIO(self.jpeg)).save(png, "PNG")
        return png.getvalue()


def take_snapshot(session: Session, inference: Inference, camera: str, file: Path | None = None) -> Snapshot:
    """Draw on a frame of `file`, or else of the live camera, or else of its latest files. The faces are hidden.

    Raises NotFoundError if there is no such camera or no picture of it, and UnreadableError if that cannot be read.
    """
    settings = session.settings
    listed = next((own for own in settings.cameras if own.name == camera), None)
    filmed = last_filmed(session.store)
    if listed is None and camera not in filmed and file is None:
        known = [*(own.name for own in settings.cameras), *filmed]
        hint = "".join(f"; the nearest is {name!r}" for name in difflib.get_close_matches(camera, known, 1, 0))
        raise NotFoundError(f"no camera is named {camera!r}, in the settings or in the footage{hint}")
    region = listed.region if listed else None
    view = CameraView(camera, region, settings.smallest_face_on(camera), listed.rotate if listed else 0)
    earlier = _latest_faces(session, camera, filmed[camera]) if camera in filmed and file is None else []
    is_live = file is None and bool(listed and listed.address)
    recipe = inference.recipe
    audit(session, "snapshot", details=[camera])
    if is_live:
        try:
            frames = grab_frames(settings, camera, FRAMES_LOOKED_AT, _LIVE_FRAMES_A_SECOND)
        except UnreadableError as error:
            raise UnreadableError(f"{camera} gives no picture: {error}") from None
        look = inference.in_worker(look_at_frames, recipe, view, frames, earlier)
    else:
        given = [Recording("", str(file), camera, start=0, duration=0)] if file else None
        files = given or _latest_files(session, camera, filmed.get(camera))[:FRAMES_LOOKED_AT]
        look = inference.in_worker(look_at_files, recipe, view, files, earlier)
    return _snapshot_of(look, view, taken=None if file else session.local(look.time), is_live=is_live)


def _snapshot_of(look: Look, view: CameraView, taken: datetime | None, *, is_live: bool) -> Snapshot:
    return Snapshot(
        camera=view.camera,
        jpeg=look.jpeg,
        taken=taken,
        is_live=is_live,
        width=look.width,
        height=look.height,
        is_dark=look.is_dark,
        smallest_face=view.smallest_face,
        faces={str(fit): count for fit, count in look.faces.most_common()},
        face_sizes=(look.sizes[0], median_low(look.sizes), look.sizes[-1]) if look.sizes else None,
    )


def _latest_files(session: Session, camera: str, last: Time | None) -> list[Recording]:
    """Those of its last day that are still where they were counted, newest first."""
    counted = [] if last is None else recordings_during(session.store, camera, last - DAY, last + HOUR)
    named = [file for file in counted if file.camera == camera and file.path != FORGOTTEN_PATH]
    if files := [file for file in sorted(named, key=lambda file: -file.start) if Path(file.path).exists()]:
        return files
    why = "its latest files are gone" if counted else "no file of it has been counted"
    raise NotFoundError(
        f"there is no picture of {camera}: {why}, and the settings give no address. Give a video or photo with --from"
    )


def _latest_faces(session: Session, camera: str, last: Time) -> list[Box]:
    """The boxes of some of the camera's sightings, from the end of its last day."""
    coverage = read_coverage(session, last - DAY, last)
    from_the_end = np.cumsum(coverage.of(camera).faces[::-1])
    if not from_the_end[-1]:
        return []
    quarters = int(np.searchsorted(from_the_end, min(from_the_end[-1], _MOST_EARLIER_FACES))) + 1
    since = coverage.time_of((len(from_the_end) - quarters) * MINUTES_A_QUARTER)
    glimpses = session.store.glimpses([camera], since, min(last, since + HOUR * _MOST_HOURS_READ))
    return [glimpse.box for glimpse in sorted(glimpses, key=lambda glimpse: glimpse.start)[-_MOST_EARLIER_FACES:]]
