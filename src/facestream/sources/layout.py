"""Placing files on their cameras' timelines, so that guessed times never merge separate visits."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from facestream.errors import FacestreamError
from facestream.records import Recording
from facestream.sources.capture_time import Basis
from facestream.sources.inspection import Inspection
from facestream.times import SECOND, Time

# Recorders round their times and let one file run a little into the next.
TOLERATED_OVERLAP = 2 * SECOND


class OverlapError(FacestreamError):
    """Guessed times would make two recordings of one camera simultaneous."""


@dataclass(frozen=True, slots=True)
class Placement:
    """A file, the recording that it is counted as, and where that recording's start came from."""

    file: Inspection
    recording: Recording
    basis: Basis
    guessed: bool
    """Whether the file's own time is a guess, even if an earlier run has since fixed its place."""

    @property
    def movable(self) -> bool:
        """Whether `lay_out` may move it: its time is a guess, and no earlier run has fixed its place."""
        return self.guessed and self.basis is not Basis.EARLIER_RUN


def refuse_overlaps(placements: Sequence[Placement], counted: Iterable[Recording]) -> None:
    """Raise OverlapError if two recordings of one camera overlap, and the time of either is a guess.

    `counted` holds the recordings of earlier runs, whose times are taken as they stand. A slight overlap is allowed.
    """
    # Each recording, with the basis of its time if that is a guess.
    timeline: list[tuple[Recording, Basis | None]] = []
    for placement in placements:
        if placement.basis is not Basis.EARLIER_RUN:
            timeline.append((placement.recording, placement.basis if placement.guessed else None))
    timeline += [(recording, None) for recording in counted]
    # Those that may not have ended yet: all of them, and the guesses among them.
    running: list[tuple[Recording, Basis | None]] = []
    guesses: list[tuple[Recording, Basis | None]] = []
    for later, basis in sorted(timeline, key=lambda item: (item[0].camera, item[0].start)):
        # Any number of known times may overlap, so those are never compared with each other.
        rivals = running if basis else guesses
        rivals[:] = [item for item in rivals if item[0].camera == later.camera and _end(item[0]) > later.start]
        for earlier, earlier_basis in rivals:
            shorter = min(_end(earlier) - earlier.start, _end(later) - later.start)
            overlap = min(_end(earlier), _end(later)) - later.start
            guess = basis or earlier_basis
            if guess and overlap > min(TOLERATED_OVERLAP, shorter // 2):
                raise OverlapError(
                    f"{earlier.path} and {later.path} would overlap on camera {later.camera} (time from {guess}), "
                    "so separate visits would count as one. Nothing was counted. Add --sequential to lay the files "
                    "out one after another, or run each with its own --start or --camera"
                )
        running.append((later, basis))
        if basis:
            guesses.append((later, basis))


def lay_out(
    placements: Sequence[Placement], counted: Iterable[Recording], visit_gap: Time, now: Time | None
) -> list[Placement]:
    """Put the files with guessed times one after another, too far apart to share a visit.

    All cameras share the one row, because visits span cameras. `now` is None if the user chose the start.
    """
    obstacles = sorted([*counted, *(p.recording for p in placements if not p.guessed)], key=lambda r: r.start)
    queue = [placement for placement in placements if placement.guessed]
    if not queue:
        return list(placements)
    laid = {p.recording.source: p for p in _queue_up(queue, obstacles, visit_gap + SECOND, now)}
    return [laid.get(placement.recording.source, placement) for placement in placements]


def _queue_up(queue: list[Placement], obstacles: list[Recording], pause: Time, now: Time | None) -> list[Placement]:
    """Place the queue from the start of its first file, or earlier if it would then end after `now`."""
    first = queue[0]
    laid = _place_from(first.recording.start, queue, obstacles, pause)
    if now is not None:
        # No window counts the future, so a queue that would reach it moves back, before all else if it must.
        length = sum(placement.recording.duration + pause for placement in queue)
        before_first = min(first.recording.start, now)
        before_all = min((obstacle.start for obstacle in obstacles), default=now)
        for end in (before_first, before_all):
            if laid and laid[-1].recording.end > now:
                laid = _place_from(end - length, queue, obstacles, pause)
    return laid


def _place_from(start: Time, queue: list[Placement], obstacles: list[Recording], pause: Time) -> list[Placement]:
    """Place the movable files in turn from `start`, each `pause` clear of the last and of every obstacle."""
    laid = []
    # Reversed, so that the next obstacle is the one that `pop` takes.
    ahead = obstacles[::-1]
    for placement in queue:
        if placement.movable:
            while ahead and ahead[-1].start < start + placement.recording.duration + pause:
                start = max(start, ahead.pop().end + pause)
            recording = replace(placement.recording, start=start)
            laid.append(replace(placement, recording=recording, basis=Basis.SEQUENTIAL))
            start += placement.recording.duration + pause
    return laid


def _end(recording: Recording) -> Time:
    """When a recording ends, with a photo taken to last a second."""
    return recording.start + max(recording.duration, SECOND)
