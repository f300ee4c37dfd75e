"""Finding the faces in a slice's frames, while showing the network as few pixels as will do.

The first frame is searched everywhere, and later ones only where they have changed. Where most of the picture changes,
as in a crowd, it is searched everywhere once a second. The frames between get a glance at half the size, which finds
the larger faces and gives hints of the smaller. Each hint, and each place where a face was lost, is then searched.
"""

from collections.abc import Sequence

import numpy as np

from facestream.records import MOST_FACES, Box, Frame
from facestream.times import SECOND, Time
from facestream.vision.detection import Detection, distinct, in_frame
from facestream.vision.levels import LARGEST_FOUND, SMALLEST_FOUND, Level, cost_of, scale_for, tile_for
from facestream.vision.model_runner import Candidates, ModelRunner
from facestream.vision.motion import Motion
from facestream.vision.pixels import window

# A little under a second, since frames are not evenly spaced.
_LONGEST_GLANCING = SECOND * 9 // 10
# A little over half, which is what the padding of a 1080p frame leaves room for.
_GLANCE_SCALE = 8 / 15
# What the tiles after a glance are expected to cost, in pixels. In a small picture, glancing saves nothing.
_COST_OF_HINTS = 75_000
# The network's very limit. Only a face that fills the picture comes near it.
_LARGEST_AT_A_GLANCE = 288
# Clutter gives many hints fainter than this, so only the best of them is followed.
_FAINT = 0.2
_MOST_FAINT_HINTS = 1
# A large face is never too small to score well, so a faint hint of one is no face.
_LEAST_LARGE_HINT = 0.25
# In face sizes: how far around a hint or a lost face is searched, and how far a face moves without being lost.
_AROUND_A_HINT = 0.5
_AROUND_A_LOST_FACE = 1
_USUAL_STEP = 1


class Scanner:
    """Finds the faces in one slice's frames, given in order. `still` says that the frame is a photo."""

    def __init__(self, models: ModelRunner, smallest_face: int, *, still: bool) -> None:
        self._models = models
        self._smallest_face = smallest_face
        self._still = still
        self._previous: Frame | None = None
        self._faces: list[Detection] = []
        # The frame that was last searched everywhere, and what has been seen at each place since.
        self._searched: Level | None = None
        self._searched_at: Time = 0
        self._motion: Motion | None = None
        self._is_glancing = False

    def faces_in(self, frame: Frame) -> list[Detection]:
        """Give the faces in the next frame, roughly."""
        previous = self._previous
        self._previous = frame
        # The decoder repeats the same pixels for a frame that shows nothing new.
        if previous and frame.pixels is previous.pixels:
            return self._faces
        level = Level.of(frame.pixels, scale_for(frame.pixels, self._smallest_face))
        found = None
        if previous and frame.pixels.shape == previous.pixels.shape:
            found = self._by_a_shortcut(level, may_glance=frame.time - self._searched_at < _LONGEST_GLANCING)
        if found is None:
            found = self._in_level(level) + self._close_ups(level.smaller_levels())
            self._searched = level
            self._searched_at = frame.time
            self._motion = None
            self._is_glancing = False
        self._faces = distinct(found)
        return self._faces

    def _by_a_shortcut(self, level: Level, *, may_glance: bool) -> list[Detection] | None:
        """Give the detections in a frame that follows another, or None if it has to be searched everywhere."""
        # What a glance has missed may not move again, so only a search everywhere ends the glancing.
        if self._is_glancing:
            return self._at_a_glance(level) if may_glance else None
        assert self._searched
        self._motion = self._motion or Motion(self._searched.padded())
        regions = self._motion.regions(level.padded(), [level.scaled(face.box) for face in self._faces])
        cost = cost_of(tile_for(region, level) for region in regions)
        cost_of_glance = level.area * _GLANCE_SCALE**2 + _COST_OF_HINTS
        if may_glance and cost_of_glance < min(cost, level.area):
            self._is_glancing = True
            return self._at_a_glance(level)
        return self._where_changed(level, regions) if cost < level.area else None

    def _where_changed(self, level: Level, regions: list[Box]) -> list[Detection]:
        """Keep the faces of the frame before where nothing has moved, and detect afresh where something has."""
        found = [face for face in self._faces if all(region.overlap(level.scaled(face.box)) < 1 for region in regions)]
        found += self._in_regions(level, regions)
        if any(max(region.width, region.height) > LARGEST_FOUND * 3 // 4 for region in regions):
            found += self._close_ups(level.smaller_levels())
        return found

    def _at_a_glance(self, level: Level) -> list[Detection] | None:
        """Give None if the glance leaves so many doubts that searching everywhere costs less."""
        small = Level.of(level.pixels, _GLANCE_SCALE, level.to_frame)
        (candidates,) = self._models.detect([small.padded()], sizes_recur=True)
        plain = [face for face in in_frame(candidates, small.to_frame) if small.shows_well(face.box)]
        plain = distinct(plain + self._close_ups(small.smaller_levels(_LARGEST_AT_A_GLANCE)))
        hints = _hints(candidates, small, plain)
        seen = [*hints, *(face.box for face in plain)]
        lost = [face.box for face in self._faces if all(face.box.distance(box) > _USUAL_STEP for box in seen)]
        regions = [level.scaled(_widened(box, _AROUND_A_HINT)) for box in hints]
        regions += [level.scaled(_widened(box, _AROUND_A_LOST_FACE)) for box in lost]
        if cost_of(tile_for(region, level) for region in regions) >= level.area:
            return None
        return plain + self._in_regions(level, regions)

    def _in_regions(self, level: Level, regions: list[Box]) -> list[Detection]:
        tiles = [tile_for(region, level) for region in regions]
        answers = self._models.detect([window(level.pixels, tile) for tile in tiles], sizes_recur=True)
        found = []
        for region, tile, candidates in zip(regions, tiles, answers, strict=True):
            corner = np.array([tile.x, tile.y], np.float32) * level.to_frame
            in_tile = in_frame(candidates, level.to_frame, corner)
            # A tile is larger than its region, and may cut through a face that lies beside it.
            found += [face for face in in_tile if region.overlap(level.scaled(face.box)) > 0.5]
        return found

    def _close_ups(self, smaller_levels: Sequence[Level]) -> list[Detection]:
        # A speck here is a face that the level above shows well. Its loose box would begin a second path.
        return [
            face
            for level in smaller_levels
            for face in self._in_level(level)
            if self._still or level.shows_well(face.box)
        ]

    def _in_level(self, level: Level) -> list[Detection]:
        # Photos come in all sizes, whereas a camera's frames keep theirs.
        (candidates,) = self._models.detect([level.padded()], sizes_recur=not self._still)
        return in_frame(candidates, level.to_frame)


def _hints(candidates: Candidates, level: Level, plain: Sequence[Detection]) -> list[Box]:
    """Give the places in the frame, beside the `plain` faces, where a level's candidates suggest another."""
    centres = candidates.centres * level.to_frame
    # A faint hint's size is a guess, and no wanted face is smaller than this.
    sides = np.maximum(candidates.sizes.max(axis=1), SMALLEST_FOUND * _GLANCE_SCALE)
    scores = np.where((sides < 2 * SMALLEST_FOUND) | (candidates.scores > _LEAST_LARGE_HINT), candidates.scores, 0)

    def rule_out(box: Box) -> None:
        scores[((centres >= (box.x, box.y)) & (centres <= (box.x + box.width, box.y + box.height))).all(axis=1)] = 0

    for face in plain:
        rule_out(face.box)
    hints: list[Box] = []
    faint_ones = 0
    while scores.any() and len(hints) < MOST_FACES:
        surest = scores.argmax()
        faint_ones += scores[surest] < _FAINT
        if faint_ones > _MOST_FAINT_HINTS:
            break
        side = round(sides[surest] * level.to_frame.max())
        x, y = (round(middle - side / 2) for middle in centres[surest].tolist())
        hints.append(Box(x, y, side, side))
        rule_out(hints[-1])
    return hints


def _widened(box: Box, sizes: float) -> Box:
    margin = round(sizes * max(box.width, box.height))
    return Box(box.x - margin, box.y - margin, box.width + 2 * margin, box.height + 2 * margin)
