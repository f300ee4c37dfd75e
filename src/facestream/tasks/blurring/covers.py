"""Deciding what to paint over in each frame, from the faces that were found in it and in those around it."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from facestream.records import Box, Image
from facestream.tasks.blurring.following import BRIDGED_SECONDS, FEWEST_NEAR, MOST_NEAR, Seen, Track, Tracks
from facestream.vision.detection import Detection

# A face that comes slowly into view gives faint answers for about so long before it gives a likely one.
_AHEAD_SECONDS = 2
# In face sizes a second: how fast a face that is not found may stray from its course.
_STRAYING = 0.8
_FURTHEST_CARRIED_ON = 2
_FEWEST_CLEAR_MATCHES = 3


class Covers(NamedTuple):
    """Of one frame."""

    boxes: list[Box]
    kept: int
    """How many faces are left sharp."""


def covers_of(
    frames: Iterable[tuple[float, Image]],
    find: Callable[[float, Image], Sequence[Detection]],
    compare: Callable[[Image, Sequence[Track]], None] | None = None,
) -> Iterator[Covers]:
    """Yield each frame's covers. It reads a little ahead, but keeps no pictures.

    `compare` notes which listing each track's latest face matches. Without it, everyone is hidden.
    """
    tracks = Tracks()
    waiting = deque[tuple[int, float]]()

    def next_covers() -> Covers:
        frame, seconds = waiting.popleft()
        tracks.forget_before(frame, seconds)
        return _covers_at(tracks.all, frame, seconds)

    for frame, (seconds, image) in enumerate(frames):
        in_view = tracks.add(frame, seconds, find(seconds, image))
        if compare:
            compare(image, in_view)
        waiting.append((frame, seconds))
        while len(waiting) > MOST_NEAR or (len(waiting) > FEWEST_NEAR and seconds - waiting[0][1] > _AHEAD_SECONDS):
            yield next_covers()
    while waiting:
        yield next_covers()


def _covers_at(tracks: Iterable[Track], frame: int, seconds: float) -> Covers:
    boxes = set[Box]()
    kept = 0
    for track in tracks:
        if not track.is_face:
            continue
        near = [seen for seen in track.seen if seen.is_near(frame, seconds, track.bridged_seconds)]
        if _is_surely_listed(near, frame):
            kept += 1
            continue
        boxes.update(_places(track.seen, frame, seconds, track.bridged_seconds))
        # A faint answer's box can be far off, so it does not stand in for a likely one.
        likely = [seen for seen in track.seen if seen.is_likely]
        boxes.update(_places(likely, frame, seconds, track.bridged_seconds))
    return Covers(sorted(boxes), kept)


def _is_surely_listed(near: Sequence[Seen], frame: int) -> bool:
    """The face must match in this very frame, since a track can pass to a stranger.

    Most of those before it, or most of those after it, must agree, since among many frames a stranger's may match.
    """
    listing = next((seen.listing for seen in near if seen.frame == frame), None)
    if listing is None:
        return False
    for side in ([seen for seen in near if seen.frame <= frame], [seen for seen in near if seen.frame >= frame]):
        matches = [seen for seen in side if seen.listing == listing]
        if 2 * len(matches) > len(side) and sum(seen.is_clear for seen in matches) >= _FEWEST_CLEAR_MATCHES:
            return True
    return False


def _places(sightings: Sequence[Seen], frame: int, seconds: float, bridged_seconds: float) -> list[Box]:
    """Where a face may be in a frame, given where it was found around that time."""
    if own := [seen.box for seen in sightings if seen.frame == frame]:
        return own
    # Each has the nearest first.
    before = [seen for seen in reversed(sightings) if seen.frame < frame]
    after = [seen for seen in sightings if seen.frame > frame]
    places = []
    for side, other_side in ((before, after), (after, before)):
        if side and side[0].is_near(frame, seconds, bridged_seconds):
            nearest = side[0]
            lead_up = [seen for seen in side if seen.is_near(nearest.frame, nearest.seconds, BRIDGED_SECONDS)]
            other = other_side[0] if other_side else lead_up[-1]
            # It may also have stayed, and then moved at once, or the video may have cut.
            places += [nearest.box, _on_course(nearest, other, seconds)]
    return places


def _on_course(nearest: Seen, other: Seen, seconds: float) -> Box:
    """Move a box along the line through two sightings, and widen it by how far the face may have strayed."""
    elapsed = seconds - nearest.seconds
    share = elapsed / (other.seconds - nearest.seconds) if other.seconds != nearest.seconds else 0
    # Two sightings close together say little of where it is much later.
    share = min(max(share, -_FURTHEST_CARRIED_ON), 1)
    x, y, width, height = nearest.box
    x += round(share * (other.box.x + other.box.width / 2 - x - width / 2))
    y += round(share * (other.box.y + other.box.height / 2 - y - height / 2))
    margin = round(_STRAYING * min(abs(elapsed), BRIDGED_SECONDS) * max(width, height) / 2)
    return Box(x - margin, y - margin, width + 2 * margin, height + 2 * margin)
