"""Following faces from frame to frame, by position alone."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from facestream.records import Box
from facestream.tasks.blurring.finding import LIKELY
from facestream.vision.detection import Detection

BRIDGED_SECONDS = 0.5
"""How long before and after a face is found it is taken to be there."""
_BRIDGED_IN_DOUBT = 0.15
# So many frames are near however far apart they are in time, and no more are near where a file's times stand still.
FEWEST_NEAR = 2
MOST_NEAR = 500
# In face sizes. A face that goes further begins a new track, and is hidden at both places for a while.
_LONGEST_STEP = 1
_LONGEST_BREAK = 2 * BRIDGED_SECONDS
_OFTEN = 8
_SURE = 0.8


@dataclass(slots=True)
class Seen:
    """A face in one frame."""

    frame: int
    seconds: float
    detection: Detection
    listing: str | None = None
    """The listing that it matches, judged by this frame alone."""
    is_clear: bool = False
    """Whether it matched with no flaw."""

    @property
    def box(self) -> Box:
        return self.detection.box

    @property
    def is_likely(self) -> bool:
        return self.detection.score >= LIKELY

    def is_near(self, frame: int, seconds: float, within: float) -> bool:
        """Whether it is within so many seconds of another frame."""
        apart = abs(self.frame - frame)
        return apart <= FEWEST_NEAR or (apart <= MOST_NEAR and abs(self.seconds - seconds) <= within)


@dataclass(eq=False, slots=True)
class Track:
    """What seems to be one face. It can pass from one person to another, at a cut or where they cross."""

    seen: deque[Seen] = field(default_factory=deque)
    times_likely: int = 0
    best_score: float = 0
    compared_at: float | None = None
    """When it was last compared with the list."""

    @property
    def is_face(self) -> bool:
        return self.times_likely > 0

    @property
    def bridged_seconds(self) -> float:
        """Less for what may be a fist or a fold that looked like a face for a moment."""
        is_sure = self.times_likely >= _OFTEN or self.best_score >= _SURE
        return BRIDGED_SECONDS if is_sure else _BRIDGED_IN_DOUBT

    def add(self, seen: Seen) -> None:
        self.seen.append(seen)
        self.times_likely += seen.is_likely
        self.best_score = max(self.best_score, seen.detection.score)


class Tracks:
    """The tracks of a few seconds of a video."""

    def __init__(self) -> None:
        self.all: list[Track] = []

    def add(self, frame: int, seconds: float, faces: Sequence[Detection]) -> list[Track]:
        """Put each of the next frame's faces on a track, and give those tracks."""
        free = [track for track in self.all if track.seen[-1].is_near(frame, seconds, _LONGEST_BREAK)]
        # Likely faces choose first, and tracks of faces are chosen first, so that clutter cannot take either away.
        steps = sorted(
            (face.score < LIKELY, not track.is_face, distance, face_number, track_number)
            for face_number, face in enumerate(faces)
            for track_number, track in enumerate(free)
            if (distance := face.box.distance(track.seen[-1].box)) <= _LONGEST_STEP
        )
        track_of: dict[int, Track] = {}
        taken = set[int]()
        for *_, face_number, track_number in steps:
            if face_number not in track_of and track_number not in taken:
                track_of[face_number] = free[track_number]
                taken.add(track_number)

        for face_number, face in enumerate(faces):
            if face_number not in track_of:
                track_of[face_number] = Track()
                self.all.append(track_of[face_number])
            track_of[face_number].add(Seen(frame, seconds, face))
        return list(track_of.values())

    def forget_before(self, frame: int, seconds: float) -> None:
        """Drop the sightings that neither this frame nor a later one needs."""
        for track in self.all:
            seen = track.seen
            while seen and seen[0].frame < frame and not seen[0].is_near(frame, seconds, _LONGEST_BREAK):
                seen.popleft()
        self.all = [track for track in self.all if track.seen]
