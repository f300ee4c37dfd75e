"""What must be known of a file before it is counted."""

import os
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from facestream.errors import UnreadableError
from facestream.records import Fingerprint
from facestream.sources.photos import is_photo, time_taken
from facestream.sources.prefixes import Opening, Prefixes
from facestream.sources.reading.files import digest_of, status_of
from facestream.sources.reading.readers import StalledError
from facestream.times import Time


@dataclass(frozen=True, slots=True)
class Inspection:
    """What a file says of itself. The fields from `duration` on are a video's, as its Survey gives them."""

    path: Path
    source: str
    """The digest of the content, by which a copy is known."""
    modified: Time
    created: datetime | None
    still: bool
    duration: Time = 1
    key_frames: tuple[Time, ...] = ()
    cut_short: bool = False
    fingerprint: Fingerprint | None = None
    opening: Opening | None = None
    track: int = 0
    after_first_track: Time = 0
    """How much later than the file's first video track this one begins."""
    later_tracks: "tuple[Inspection | UnreadableError, ...]" = ()
    """Of a file's first video track: each of the others, or why it cannot be read."""

    @property
    def is_unindexed_video(self) -> bool:
        """Whether this is a video in whose middle no worker can start. The main process decodes those."""
        return not self.still and not self.key_frames


def inspect_file(path: Path) -> tuple[Inspection, Prefixes]:
    """Read a photo's tags or a video's packets, decoding neither. Raises UnreadableError.

    A video's prefixes are returned separately, as they are too large to hold for every file of a run.
    """
    # Imported here, so that a process which only plans does not load FFmpeg and OpenCV.
    from facestream.sources.video import open_video

    status = status_of(path)
    if not status.st_size:
        raise UnreadableError("the file is empty")
    source = digest_of(path)[:32]
    if is_photo(path):
        return Inspection(path, source, modified_time(status), time_taken(path), still=True), Prefixes()
    with open_video(path) as video:
        survey = video.survey()
    inspection = Inspection(
        path,
        source,
        # Read again, in case the recorder has added to what was surveyed.
        modified_time(status_of(path)),
        survey.created,
        still=False,
        duration=survey.duration,
        key_frames=survey.key_frames,
        cut_short=survey.cut_short,
        fingerprint=survey.fingerprint,
        opening=survey.prefixes.opening() if survey.prefixes.packets else None,
    )
    later_tracks = tuple(_inspect_track(inspection, track) for track in range(1, video.tracks))
    return replace(inspection, later_tracks=later_tracks), survey.prefixes


def _inspect_track(first: Inspection, track: int) -> Inspection | UnreadableError:
    from facestream.sources.video import open_video

    try:
        with open_video(first.path, track=track) as video:
            survey = video.survey()
    except StalledError:
        raise
    except UnreadableError as error:
        return UnreadableError(f"its video track {track + 1}: {error}")
    return replace(
        first,
        duration=survey.duration,
        key_frames=survey.key_frames,
        cut_short=survey.cut_short,
        fingerprint=None,
        opening=None,
        track=track,
        after_first_track=video.after_first_track,
    )


def modified_time(status: os.stat_result) -> Time:
    return status.st_mtime_ns // 1000


def moves_within(path: Path, packets: int, smallest_face: int) -> bool:
    """Whether a video's picture changes within its first `packets` packets."""
    from facestream.sources.video import open_video

    with open_video(path) as video:
        return video.moves(packets, smallest_face)
