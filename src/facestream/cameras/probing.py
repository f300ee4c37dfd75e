"""Asking live cameras for a picture."""

import threading
import time
from collections.abc import Collection
from contextlib import closing
from itertools import islice

from facestream.errors import FacestreamError, UnreadableError, UsageError
from facestream.records import Frame
from facestream.settings import Settings
from facestream.sources.cameras.addresses import cameras_of
from facestream.sources.cameras.following import live_frames

# Longer than a camera is given to answer and to send a picture that can be decoded.
_PATIENCE_SECONDS = 45


def grab_frames(settings: Settings, camera: str, count: int, rate: float) -> list[Frame]:
    """Connect once to a camera of the settings, and give up to `count` frames, `rate` to the second.

    Raises UnreadableError, with the reason, if none comes.
    """
    address = cameras_of(settings, None, camera)[camera]
    stop = threading.Event()
    reasons = []

    def lost(reason: UnreadableError, pause: float) -> None:
        reasons.append(reason)
        stop.set()

    smallest_face = settings.smallest_face_on(camera)
    with closing(live_frames(address, rate, smallest_face, stop, lost, settings.certificate_of(camera))) as stream:
        frames = list(islice(stream, count))
    if not frames:
        raise reasons[0]
    return frames


def probe(settings: Settings, cameras: Collection[str]) -> dict[str, FacestreamError | None]:
    """Ask these cameras at once, and give for each why no picture came, or None if one did.

    A recorder's cameras take turns. One whose turn has not come in time is left out.
    """
    answers: dict[str, FacestreamError | None] = {}

    def ask(camera: str) -> None:
        try:
            grab_frames(settings, camera, count=1, rate=settings.frames_per_second)
            answers[camera] = None
        except (UnreadableError, UsageError) as error:
            answers[camera] = error

    # Daemons, so that one which still waits does not keep the process from ending.
    threads = [threading.Thread(target=ask, args=(camera,), daemon=True) for camera in cameras]
    for thread in threads:
        thread.start()
    deadline = time.monotonic() + _PATIENCE_SECONDS
    for thread in threads:
        thread.join(max(deadline - time.monotonic(), 0))
    return dict(answers)
