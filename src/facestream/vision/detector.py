"""Finding faces with YuNet: a cheap pass over the shrunken frame, then a close look at the faces that matter."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import prod
from typing import NamedTuple

import cv2
import numpy as np

from facestream.records import MOST_FACES, Box, Floats, Image
from facestream.vision.model_runner import Candidates, ModelRunner
from facestream.vision.motion import Motion
from facestream.vision.turning import Turning, turned_in_place
from facestream.vision.yunet import too_many_faces

# YuNet finds some faces of 10 px, but nearly all only from 20 px, and up to about 300.
_SMALLEST_FOUND = 20
_LARGEST_FOUND = 256
# Each level of the pyramid is this many times smaller than the one before.
_LEVEL_STEP = 6
_SAME_FACE_OVERLAP = 0.6
# In face sizes. Only detections this near to the surest have a say in the landmarks.
_AGREEING_DISTANCE = 0.3
# The side of the grid's cells, in which detections are compared with their neighbours.
_CELL = 512
_CLOSE_UP_SIDE = 128
_CLOSE_UP_FACE = 80
# A network is compiled for each size, so there are few. A call costs as much as this many pixels more.
_TILE_SIDES = (96, 128, 160, 192, 256)
_CALL_PIXELS = 96 * 96


@dataclass(frozen=True, slots=True)
class Detection:
    """One face in one frame, in the frame's pixels."""

    box: Box
    landmarks: Floats
    """Eyes, tip of the nose and corners of the mouth, left to right once the face is upright."""
    score: float
    turn: int = 0
    """The degrees clockwise by which the frame was turned to find it."""


class CloseLook(NamedTuple):
    """A face to detect again: its frame, where it roughly is, and whether to show it to the network mirrored."""

    image: Image
    rough: Detection
    mirrored: bool = False


class _Level(NamedTuple):
    """A shrunken frame: one level of its pyramid."""

    pixels: Image
    padded: Image
    """With black added to the right and below, so that its sides are multiples of 32."""
    to_frame: Floats
    """The width and height of one of its pixels, in the frame's."""

    @classmethod
    def of(cls, image: Image, scale: float, to_frame: Floats | float = 1) -> "_Level":
        """Shrink an image by `scale`. If the image is itself a level, `to_frame` is that level's."""
        height, width = image.shape[:2]
        new_width = max(round(width * scale), 1)
        new_height = max(round(height * scale), 1)
        pixels = resized(image, (new_width, new_height))
        padded = cv2.copyMakeBorder(pixels, 0, -new_height % 32, 0, -new_width % 32, cv2.BORDER_CONSTANT)
        to_image = np.array([width / new_width, height / new_height], np.float32)
        return cls(pixels, np.asarray(padded), to_image * to_frame)

    def scaled(self, box: Box) -> Box:
        """Give a box of the frame in this level's pixels, without what lies outside the level."""
        scale_x, scale_y = self.to_frame.tolist()
        height, width = self.padded.shape[:2]
        left = max(round(box.x / scale_x), 0)
        top = max(round(box.y / scale_y), 0)
        right = min(round((box.x + box.width) / scale_x), width)
        bottom = min(round((box.y + box.height) / scale_y), height)
        return Box(left, top, right - left, bottom - top)

    def smaller_levels(self) -> list["_Level"]:
        """Give the rest of the pyramid, where the network finds the faces that are too large for it here."""
        levels = []
        level = self
        while min(level.pixels.shape[:2]) > _LARGEST_FOUND:
            level = _Level.of(level.pixels, 1 / _LEVEL_STEP, level.to_frame)
            levels.append(level)
        return levels


class Detector:
    """Chooses the pictures that the network is shown, and turns its candidates into faces in the frame.

    Its methods raise `UnreadableError` for a frame that shows more than `MOST_FACES` faces.
    """

    def __init__(self, models: ModelRunner) -> None:
        self._models = models

    def detect(
        self, images: Sequence[Image], smallest_face: int, *, still: bool, turn: int = 0
    ) -> list[list[Detection]]:
        """Give every face in each of a slice's frames, roughly. `still` says that the frame is a photo.

        After the first frame, it looks only where something has changed. The network is shown the frames turned by
        `turn` degrees clockwise.
        """
        if turn:
            return self._detect_turned(images, smallest_face, turn, still=still)
        found: list[list[Detection]] = []
        motion = None
        for number, image in enumerate(images):
            # The decoder repeats the same array for a frame that shows nothing new.
            if number and image is images[number - 1]:
                found.append(found[-1])
                continue
            level = _Level.of(image, _scale_for(image, smallest_face))
            if motion and image.shape == images[number - 1].shape:
                found.append(self._detect_changes(level, motion, found[-1]))
            else:
                motion = Motion(level.padded) if len(images) > 1 else None
                found.append(self._detect_everywhere(level, still=still))
        return found

    def look_closely(self, looks: Sequence[CloseLook]) -> list[Detection | None]:
        """Detect faces again at the size that suits the network, for exact landmarks.

        Gives one detection for each look, or None where no face is there after all.
        """
        squares = [_square_around(look.rough.box) for look in looks]
        close_ups = [_close_up(look, square) for look, square in zip(looks, squares, strict=True)]
        answers = self._models.detect(close_ups, sizes_recur=True)
        return [
            _face_in_close_up(look, square, candidates)
            for look, square, candidates in zip(looks, squares, answers, strict=True)
        ]

    def _detect_turned(
        self, images: Sequence[Image], smallest_face: int, turn: int, *, still: bool
    ) -> list[list[Detection]]:
        # Turning a frame costs less once it is shrunk. Frames that shared an array still do.
        canvases: dict[int, Image] = {}
        for image in images:
            if id(image) not in canvases:
                shrunk = _Level.of(image, _scale_for(image, smallest_face)).pixels
                canvases[id(image)] = Turning.of_whole(image, turn).apply(shrunk)
        on_canvases = self.detect([canvases[id(image)] for image in images], _SMALLEST_FOUND, still=still)
        found = []
        for image, faces in zip(images, on_canvases, strict=True):
            turning = Turning.of_whole(image, turn)
            pixel = turning.width / canvases[id(image)].shape[1]
            found.append([_turned_back(face, turning, pixel) for face in faces])
        return found

    def _detect_everywhere(self, level: _Level, *, still: bool) -> list[Detection]:
        return _distinct(self._detect_in_levels([level, *level.smaller_levels()], still=still))

    def _detect_changes(self, level: _Level, motion: Motion, before: list[Detection]) -> list[Detection]:
        """Keep the faces of the frame before where nothing has moved, and detect afresh where something has."""
        boxes = [level.scaled(face.box) for face in before]
        regions = motion.regions(level.padded, boxes)
        if not regions:
            return before
        height, width = level.padded.shape[:2]
        tiles = [_tile_for(region, width, height) for region in regions]
        cost_of_tiles = sum(tile.width * tile.height + _CALL_PIXELS for tile in tiles)
        if cost_of_tiles >= width * height:
            return self._detect_everywhere(level, still=False)

        found = [
            face for face, box in zip(before, boxes, strict=True) if all(region.overlap(box) < 1 for region in regions)
        ]
        answers = self._models.detect([window(level.padded, tile) for tile in tiles], sizes_recur=True)
        for region, tile, candidates in zip(regions, tiles, answers, strict=True):
            corner = np.array([tile.x, tile.y], np.float32) * level.to_frame
            in_tile = _in_frame(candidates, level.to_frame, corner)
            # A tile is larger than its region, and may cut through a face that has not moved.
            found += [face for face in in_tile if region.overlap(level.scaled(face.box)) > 0.5]
        if any(max(region.width, region.height) > _LARGEST_FOUND * 3 // 4 for region in regions):
            found += self._detect_in_levels(level.smaller_levels(), still=False)
        return _distinct(found)

    def _detect_in_levels(self, levels: Sequence[_Level], *, still: bool) -> list[Detection]:
        # Photos come in all sizes, whereas a camera's frames keep theirs.
        answers = self._models.detect([level.padded for level in levels], sizes_recur=not still)
        found = []
        for level, candidates in zip(levels, answers, strict=True):
            found += _in_frame(candidates, level.to_frame, corner=np.zeros(2, np.float32))
        return found


def window(image: Image, box: Box) -> Image:
    """Give a copy of the pixels in a box, black where the box leaves the image."""
    left = max(box.x, 0)
    top = max(box.y, 0)
    inside = image[top : max(box.y + box.height, 0), left : max(box.x + box.width, 0)]
    height, width = inside.shape[:2]
    pixels = np.zeros((box.height, box.width, 3), np.uint8)
    pixels[top - box.y : top - box.y + height, left - box.x : left - box.x + width] = inside
    return pixels


def resized(image: Image, size: tuple[int, int]) -> Image:
    """Give an image at another `size`, which is its width and height."""
    width, height = size
    # Halving first avoids aliasing at a fraction of the cost of INTER_AREA with an odd ratio.
    while image.shape[1] > 2 * width and image.shape[0] > 2 * height:
        image = np.asarray(cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2)))
    return np.asarray(cv2.resize(image, size))


def moved_part(before: Image, image: Image, smallest_face: int) -> Image | None:
    """Give a part of an image that holds all that differs from the one before, or None if nothing does.

    It is a square of one size, or else the whole image, because each new size costs the network more than a search.
    """
    if image is before:
        return None
    if image.shape != before.shape:
        return image
    scale = _scale_for(image, smallest_face)
    regions = Motion(_Level.of(before, scale).padded).regions(_Level.of(image, scale).padded, [])
    if not regions:
        return None
    moved = Box(*(round(side / scale) for side in Box.around(*regions)))
    side = int(_LARGEST_FOUND / scale)
    if max(moved.width, moved.height) + smallest_face > side or side**2 >= prod(image.shape[:2]):
        return image
    return window(image, Box(moved.x + (moved.width - side) // 2, moved.y + (moved.height - side) // 2, side, side))


def _scale_for(image: Image, smallest_face: int) -> float:
    return min(1.0, max(_SMALLEST_FOUND / smallest_face, _LARGEST_FOUND / int(max(image.shape[:2]))))


def _turned_back(face: Detection, turning: Turning, pixel: float) -> Detection:
    """Move a face from a turning's canvas into the frame."""
    box = turning.box_in_frame(face.box, pixel)
    return Detection(box, turning.points_in_frame(face.landmarks, pixel), face.score, turning.turn)


def _tile_for(region: Box, width: int, height: int) -> Box:
    """Give the smallest square that holds a region; or else a column, as a walking body needs; or else the whole."""
    squares = [(side, side) for side in _TILE_SIDES]
    columns = [(side, height) for side in _TILE_SIDES[1::2]]
    sizes = [*squares, *columns, (width, height)]
    large_enough = [size for size in sizes if size[0] >= region.width and size[1] >= region.height]
    tile_width, tile_height = min(large_enough, key=prod)
    left = min(region.x + (region.width - tile_width) // 2, width - tile_width)
    top = min(region.y + (region.height - tile_height) // 2, height - tile_height)
    return Box(max(left, 0), max(top, 0), tile_width, tile_height)


def _square_around(face: Box) -> Box:
    """Give the part of the frame that a face's close-up shows."""
    side = max(round(max(face.width, face.height) * _CLOSE_UP_SIDE / _CLOSE_UP_FACE), 2)
    left = face.x + (face.width - side) // 2
    top = face.y + (face.height - side) // 2
    return Box(left, top, side, side)


def _close_up(look: CloseLook, square: Box) -> Image:
    pixels = resized(window(look.image, square), (_CLOSE_UP_SIDE, _CLOSE_UP_SIDE))
    pixels = turned_in_place(pixels, look.rough.turn)
    return np.asarray(cv2.flip(pixels, 1)) if look.mirrored else pixels


def _face_in_close_up(look: CloseLook, square: Box, candidates: Candidates) -> Detection | None:
    """Pick the face that was looked for. A close-up may show its neighbours too."""
    to_frame = np.full(2, square.width / _CLOSE_UP_SIDE, np.float32)
    corner = np.array([square.x, square.y], np.float32)
    found = _distinct(_in_frame(candidates, to_frame, corner))
    if look.mirrored:
        found = [_reflected(face, square) for face in found]
    if look.rough.turn:
        turning = Turning(square, look.rough.turn, square.width, square.height)
        found = [_turned_back(_from_corner(face, square), turning, pixel=1) for face in found]
    nearest = min(found, key=lambda face: face.box.distance(look.rough.box), default=None)
    if nearest and nearest.box.overlap(look.rough.box) > _SAME_FACE_OVERLAP:
        return nearest
    return None


def _from_corner(face: Detection, square: Box) -> Detection:
    """Measure a face from the corner of the square in which it was found."""
    box = face.box._replace(x=face.box.x - square.x, y=face.box.y - square.y)
    return replace(face, box=box, landmarks=face.landmarks - np.array([square.x, square.y], np.float32))


def _reflected(face: Detection, square: Box) -> Detection:
    """Undo the mirroring of the square in which a face was found."""
    sum_of_edges = 2 * square.x + square.width
    # The eyes change places, and so do the corners of the mouth.
    landmarks = face.landmarks[[1, 0, 2, 4, 3]]
    landmarks[:, 0] = sum_of_edges - landmarks[:, 0]
    box = face.box._replace(x=sum_of_edges - face.box.x - face.box.width)
    return Detection(box, landmarks, face.score)


def _in_frame(candidates: Candidates, to_frame: Floats, corner: Floats) -> list[Detection]:
    """Move candidates into the frame, from a picture whose top left `corner` and size of pixel are given."""
    if not len(candidates.scores):
        return []
    sizes = candidates.sizes * to_frame
    top_lefts = candidates.centres * to_frame + corner - sizes / 2
    boxes = np.hstack([top_lefts, sizes]).round().astype(int)
    landmarks = candidates.landmarks * to_frame + corner
    return list(map(Detection, map(Box._make, boxes.tolist()), landmarks, candidates.scores.tolist()))


def _cells_of(box: Box) -> list[tuple[int, int]]:
    columns = range(box.x // _CELL, (box.x + box.width) // _CELL + 1)
    rows = range(box.y // _CELL, (box.y + box.height) // _CELL + 1)
    return list(product(columns, rows))


def _distinct(found: list[Detection]) -> list[Detection]:
    """Suppress non-maxima: give one detection for each face.

    It has the surest box, and the mean landmarks of the detections that agree with it.
    """
    # Each group is one face's detections, the surest first.
    groups: list[list[Detection]] = []
    # A crowd would otherwise cost the square of its size.
    groups_in_cell: dict[tuple[int, int], list[int]] = defaultdict(list)
    for detection in sorted(found, key=lambda detection: -detection.score):
        cells = _cells_of(detection.box)
        numbers = sorted({number for cell in cells for number in groups_in_cell[cell]})
        nearby = (groups[number] for number in numbers)
        same_face = next((group for group in nearby if group[0].box.overlap(detection.box) > _SAME_FACE_OVERLAP), None)
        if same_face is None:
            if len(groups) == MOST_FACES:
                raise too_many_faces()
            for cell in cells:
                groups_in_cell[cell].append(len(groups))
            groups.append([detection])
        elif same_face[0].box.distance(detection.box) < _AGREEING_DISTANCE:
            same_face.append(detection)
    return [_merged(group) for group in groups]


def _merged(group: list[Detection]) -> Detection:
    surest = group[0]
    landmarks = np.mean([detection.landmarks for detection in group], axis=0)
    return Detection(surest.box, landmarks, surest.score)
