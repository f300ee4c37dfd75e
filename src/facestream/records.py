"""The product's words as types."""

import base64
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, PositiveFloat

from facestream.errors import UnreadableError
from facestream.times import HOUR, SECOND, Time

Image: TypeAlias = NDArray[np.uint8]
"""Pixels as the camera or file shows them: height x width x 3, in BGR order."""
Floats: TypeAlias = NDArray[np.float32]
Codes: TypeAlias = NDArray[np.uint8]
Neighbours: TypeAlias = tuple[NDArray[np.int32], NDArray[np.int64]]
"""For each query, distances and rows, nearest first."""
PersonId: TypeAlias = str
SightingId: TypeAlias = int
ModelId: TypeAlias = str
"""Stands for an embedder with its preprocessing. A store calls the one with which it began `FIRST_MODEL`."""
Fields: TypeAlias = Mapping[str, str | int | float | bool | None]
"""What users' bolts have attached to a face. It comes out in its sighting's event."""

SLICE_LENGTH = 2 * SECOND
LONGEST_SIGHTING = HOUR
SAMPLING_SHIFT = SECOND // 4
"""A file counted again at another time is sampled at other frames, up to this far from the earlier ones."""
MOST_PIXELS = 120_000_000
MOST_VIDEO_PIXELS = 36_000_000
MOST_FACES = 1000
"""In one photo or frame."""
FIRST_MODEL: ModelId = ""
STREAM = "camera:"
"""With the camera's name after it, the source of a stream's slices."""


def encoded(feature: Floats) -> str:
    """A feature as text, for a document."""
    return base64.b64encode(feature.astype("<f4").tobytes()).decode()


def decoded(features: Collection[str]) -> Floats:
    """Encoded features, as the rows of one array."""
    return np.frombuffer(b"".join(map(base64.b64decode, features)), "<f4").reshape(len(features), -1)


class Box(NamedTuple):
    """`x`, `y`, `width` and `height`, in the pixels of the frame as it was recorded, even if the camera is turned."""

    x: int
    y: int
    width: int
    height: int

    def shared_area(self, other: "Box") -> int:
        across = min(self.x + self.width, other.x + other.width) - max(self.x, other.x)
        down = min(self.y + self.height, other.y + other.height) - max(self.y, other.y)
        return max(across, 0) * max(down, 0)

    @staticmethod
    def around(*boxes: "Box") -> "Box":
        left = min(box.x for box in boxes)
        top = min(box.y for box in boxes)
        right = max(box.x + box.width for box in boxes)
        bottom = max(box.y + box.height for box in boxes)
        return Box(left, top, right - left, bottom - top)

    def overlap(self, other: "Box") -> float:
        """The share of the smaller box that lies inside the other."""
        return self.shared_area(other) / max(min(self.width * self.height, other.width * other.height), 1)

    def distance(self, other: "Box") -> float:
        """How far a face would have to move and grow to get from one box to the other, in face sizes."""
        size = max(self.width + self.height, 1) / 2
        other_size = max(other.width + other.height, 1) / 2
        across = self.x + self.width / 2 - other.x - other.width / 2
        down = self.y + self.height / 2 - other.y - other.height / 2
        return float((across**2 + down**2) ** 0.5 + 2 * abs(size - other_size)) / max(size, other_size)


class LazyImage(Protocol):
    """An image that is converted from the decoder's format only where it is looked at."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, part: tuple[slice, slice], /) -> Image:
        """Give these rows and columns, which must have no step."""
        ...

    def halved(self) -> Image:
        """Give the whole at half its width and height."""
        ...


Pixels: TypeAlias = Image | LazyImage


class Frame(NamedTuple):
    time: Time
    pixels: Pixels

    @property
    def image(self) -> Image:
        """The whole picture. It may be converted at each call."""
        return self.pixels if isinstance(self.pixels, np.ndarray) else self.pixels[:, :]


@dataclass(frozen=True, slots=True)
class Slice:
    """A stretch of one camera's time, from `start` up to but not including `end`."""

    source: str
    camera: str
    start: Time
    end: Time
    previous: Time | None = None
    """A moment in the source's slice before this one, where slices can arrive out of order."""

    @property
    def is_live(self) -> bool:
        """Whether it comes from a stream, as opposed to a file."""
        return self.source.startswith(STREAM)


class Flaw(StrEnum):
    """Why a face founds nobody."""

    SMALL = "too small"
    UNCERTAIN = "unclear"
    CUT_OFF = "cut off by the edge"
    TURNED = "turned aside"
    BLURRED = "blurred"
    UNREADABLE = "unreadable"
    REFLECTED = "reflected"


class Shortlist(NamedTuple):
    """The nearest codes among those of the journal's entries up to number `reached`."""

    sightings: Sequence[SightingId]
    distances: Sequence[int]
    reached: int


@dataclass(frozen=True, slots=True)
class Face:
    """One face followed through one slice, before anyone knows whose it is."""

    start: Time
    end: Time
    box: Box
    first_box: Box
    last_box: Box
    quality: float
    flaw: Flaw | None
    feature: Floats
    crop: bytes
    shortlist: Shortlist | None = None
    """From the shards, where there are any."""
    landmarks: Floats | None = None
    """In the frame of `box`. They do not travel between bolts, and are not stored."""
    fields: Fields = field(default_factory=dict)
    model: ModelId = FIRST_MODEL
    """That which made its feature."""

    def require_good(self) -> "Face":
        if self.flaw:
            raise UnreadableError(f"the face is {self.flaw}", "poor_face")
        return self


@dataclass(frozen=True, slots=True)
class Observation:
    """What was seen in a slice. `turned_away` lists faces that must join nobody, or were not worth embedding."""

    slice: Slice
    faces: tuple[Face, ...] = ()
    turned_away: tuple[Flaw, ...] = ()
    brightness: int | None = None
    """Of the watched part of its first frame, from 0 to 255. None if no frame could be read."""
    turn: int | None = None
    """The degrees clockwise that put its faces upright, if the camera's `rotate` did not."""


class Reason(StrEnum):
    """Why a sighting belongs to its person."""

    NEW = "new"
    MATCH = "match"
    CONTINUED = "continued"
    SECOND_LOOK = "second look"
    MERGED = "merged"
    SPLIT = "split"


class Link(NamedTuple):
    person: PersonId
    reason: Reason
    score: float
    threshold: float


@dataclass(slots=True, eq=False)
class Sighting:
    """A stored face. `start` and `end` are the times of its first and last frames."""

    id: SightingId
    source: str
    camera: str
    start: Time
    end: Time
    box: Box
    first_box: Box
    last_box: Box
    quality: float
    feature: Floats
    """All zeros if a repack could make none of its crop. It is then blank, and like nobody."""
    stored: Time
    link: Link
    indexed: bool = False

    @property
    def person(self) -> PersonId:
        return self.link.person

    @property
    def is_blank(self) -> bool:
        return not self.feature.any()

    @property
    def area(self) -> Box:
        """The part of the picture through which the face moved."""
        return Box.around(self.first_box, self.box, self.last_box)


class Fingerprint(NamedTuple):
    """The digest of a video's first packets, which stay the same as the file grows."""

    packets: int
    digest: str


@dataclass(frozen=True, slots=True)
class Recording:
    """A counted file. `source` is the digest of its content; a sighting's offset in it is measured from `start`."""

    source: str
    path: str
    camera: str
    start: Time
    duration: Time
    digest: str = ""
    """Of the content now. It differs from `source` once a recorder has added to the file."""
    fingerprint: Fingerprint | None = None
    time_from: str = ""
    """Where `start` came from, as `run` names it. Empty for a file counted under format 3, which did not note it."""
    track: int = 0
    """Which of the file's video tracks it is. A later one's `source` and `digest` end in "-" and its number from 1."""

    @property
    def file_digest(self) -> str:
        """The digest of the file's content when it was last counted."""
        return (self.digest or self.source).partition("-")[0]

    @property
    def end(self) -> Time:
        return self.start + self.duration


class Calibration(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """How a pack's scores behave."""

    floor: float = Field(gt=0, lt=1)
    """The lowest threshold, however small the crowd."""
    dimensions: float = Field(gt=0)
    """Short of the straight tail, strangers' scores thin out like random directions' in so many dimensions."""
    offset: float = 0
    """Moves that curve to where it was measured."""
    returns: tuple[float, PositiveFloat] | None = None
    """The mean and deviation of the score between two visits of one person."""
    kinds: tuple[str, ...] = Field((), repr=False)
    """The kinds of face whose strangers score higher than the rest, as `matching.density` encodes them."""
