"""Noticing files that are given one camera, but seem to be from two: by their times, or by their names."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from facestream.ingest.naming import Namer
from facestream.records import Recording
from facestream.session.session import Session
from facestream.sources.camera_names import names_in
from facestream.sources.capture_time import Basis
from facestream.sources.layout import Placement
from facestream.times import SECOND
from facestream.writer.recordings import FORGOTTEN_PATH, recordings_during

# A recorder that is set off by motion begins each clip some seconds early, perhaps before the last one ended.
_LONGEST_LEAD_IN = 30 * SECOND
# A photo's recording lasts one tick.
_PHOTO_DURATION = 1


class Clash(NamedTuple):
    advice: str
    refuses: bool
    """Whether the file must not be counted, since it may be given another camera's direction."""


def simultaneous(session: Session, placements: Sequence[Placement], redone: set[str], namer: Namer) -> dict[str, Clash]:
    """By source, give the new videos that overlap another of their camera, from this count or an earlier one.

    `redone` holds the sources that are counted afresh, whose old places are free.
    """
    new_by_camera: dict[str, dict[str, Placement]] = defaultdict(dict)
    for placement in placements:
        if placement.basis is not Basis.EARLIER_RUN and not placement.file.still:
            new_by_camera[placement.recording.camera][placement.recording.source] = placement
    clashes: dict[str, Clash] = {}
    for camera, new in new_by_camera.items():
        videos = [placement.recording for placement in new.values()]
        start = min(video.start for video in videos)
        end = max(video.end for video in videos)
        for counted in recordings_during(session.store, camera, start, end):
            if counted.source not in redone and counted.duration > _PHOTO_DURATION and counted.camera == camera:
                videos.append(counted)
        has_direction = camera in session.rulebook.directions
        for video, other in _overlapping(videos):
            known = clashes.get(video.source)
            if video.source in new and not (known and known.refuses):
                is_doubted = has_direction and _is_named_otherwise(video, other)
                refuses = is_doubted and not namer.name(new[video.source].file.path).is_stated
                clashes[video.source] = Clash(_advice(video, other, refuses), refuses)
    return clashes


def named_differently(placements: Sequence[Placement], namer: Namer) -> dict[str, Clash]:
    """By source, give the first new file of each channel or recorder that shares its camera with another, unasked."""
    firsts: dict[str, dict[str, Placement]] = defaultdict(dict)
    for placement in placements:
        path = placement.file.path
        name = names_in(path).in_full
        if name and placement.basis is not Basis.EARLIER_RUN and not namer.name(path).is_stated:
            firsts[placement.recording.camera].setdefault(name, placement)
    return {
        placement.recording.source: Clash(
            f"it is counted as camera {camera}, as are files with other names. "
            f'Put "{name}" in the aliases of the right camera',
            refuses=False,
        )
        for camera, by_name in firsts.items()
        if len(by_name) > 1
        for name, placement in by_name.items()
    }


def _overlapping(videos: Iterable[Recording]) -> Iterator[tuple[Recording, Recording]]:
    """Yield pairs of videos that overlap, both ways round. Each is compared only with the one that runs on longest."""
    running = None
    for video in sorted(videos, key=attrgetter("start")):
        if running:
            overlap = min(running.end, video.end) - video.start
            if overlap >= min(_LONGEST_LEAD_IN, running.duration / 2, video.duration / 2):
                yield video, running
                yield running, video
        if running is None or video.end > running.end:
            running = video


def _is_named_otherwise(video: Recording, other: Recording) -> bool:
    """Whether the two paths name different channels or recorders."""
    if other.path == FORGOTTEN_PATH:
        return False
    return names_in(Path(video.path)).in_full != names_in(Path(other.path)).in_full


def _advice(video: Recording, other: Recording, refuses: bool) -> str:
    found = f"camera {video.camera} has another recording at this time, {other.path}"
    own_name = names_in(Path(video.path)).in_full
    if refuses and own_name:
        return f'{found}, and its direction may be wrong for one. Put "{own_name}" in the aliases of the right camera'
    if refuses:
        return f"{found}, and its direction may be wrong for one. Give this file's --camera"
    return f"{found}. If they are two cameras', tell them apart with --camera, a pattern or aliases, and --redo"
