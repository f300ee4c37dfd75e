"""The records on the counting topology's streams. Their JSON must stay as docs/streams.md gives it.

None shows a picture or a feature in its `repr`, which could reach a log.
"""

import json
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from facestream.records import Box, Fields, Flaw, Floats, Image, Recording, SightingId, Slice
from facestream.records import Frame as DecodedFrame
from facestream.sources.arrays import from_rgb, swap_red_and_blue
from facestream.sources.jpeg import LazyJpeg, from_jpeg, to_jpeg
from facestream.storm.encodings import Base64, Base64Floats, HexCode, Points
from facestream.storm.protocol import RefusedTupleError
from facestream.storm.record import Record
from facestream.times import Time
from facestream.vision import tracking
from facestream.vision.detection import Detection

_MOST_BYTES_OF_FIELDS = 1024


def _check_fields(fields: Fields) -> None:
    """Raise `RefusedTupleError` if they could not be stored and published."""
    for name, value in fields.items():
        if not isinstance(value, str | int | float | None) or (isinstance(value, float) and not np.isfinite(value)):
            kind = value if isinstance(value, float) else type(value)
            raise RefusedTupleError(f"the field {name!r} must be a str, int, finite float, bool or None, not {kind}")
    if fields and len(json.dumps(dict(fields), ensure_ascii=False).encode()) > _MOST_BYTES_OF_FIELDS:
        raise RefusedTupleError(f"as JSON, the fields take more than {_MOST_BYTES_OF_FIELDS:,} bytes")


def _as_rgb(jpeg: bytes) -> Image | None:
    image = from_jpeg(jpeg)
    if image is None:
        return None
    rgb = swap_red_and_blue(image)
    # A mask that was drawn on it would seem to work, and change nothing.
    rgb.flags.writeable = False
    return rgb


@dataclass(frozen=True)
class Label:
    """What is known of a slice: up to 2 s of one camera. Times are microseconds since 1970."""

    source: str
    """The digest of its file, or `camera:` and the camera's name."""
    camera: str
    """The camera's name."""
    start: Time
    """The first moment that it stands for."""
    end: Time
    """The moment after its last."""
    previous: Time | None
    """A moment in the slice before, for which the writer waits."""
    recording: Recording | None
    """Its file's `path`, `start` and `duration`, or None for a camera's stream."""
    still: bool
    """Whether its frame is a photo."""
    turned_away: tuple[Flaw, ...] = ()
    """The cause for each face that has been left out so far."""
    space: str | None = None
    """The version of the space that its vectors and codes are in, from `embed` on."""
    brightness: int | None = None
    """From 0 to 255, from `detect` on."""
    turn: int | None = None
    """The degrees clockwise that put its faces upright, if `embed` found that the camera's `rotate` did not."""
    fields: Fields = field(default_factory=dict)
    """What bolts have attached, for each of its faces."""

    def __post_init__(self) -> None:
        _check_fields(self.fields)

    def as_slice(self) -> Slice:
        return Slice(self.source, self.camera, self.start, self.end, self.previous)


@dataclass(frozen=True)
class Frame:
    """One sampled frame."""

    time: Time
    """When it was captured."""
    jpeg: Base64 = field(repr=False)
    """As it was sent."""
    partition: int
    """Of the topic in Kafka."""
    offset: int
    """Within that partition."""

    @property
    def image(self) -> Image | None:
        """Its pixels in RGB, decoded at each call. To change them, give a copy to `with_image`.

        It is None if the JPEG is damaged. Pass such a frame on, and `detect` reports it.
        """
        return _as_rgb(self.jpeg)

    def with_image(self, image: ArrayLike) -> Self:
        """Give the same frame with these RGB pixels."""
        return replace(self, jpeg=to_jpeg(from_rgb(image)))


@dataclass(frozen=True, eq=False)
class Glimpse:
    """One face in one frame, with the piece of the frame around it."""

    time: Time
    """Its frame's."""
    jpeg: Base64 = field(repr=False)
    """The piece."""
    origin: tuple[int, int]
    """Where the piece's top left corner lies in the frame."""
    box_in_piece: Annotated[Box, Field(alias="box")]
    """`box`, measured from `origin`."""
    landmarks_in_piece: Annotated[Points, Field(alias="landmarks")] = field(repr=False)
    """`landmarks`, measured from `origin`."""
    score: float
    """The detector's, up to 1."""
    turn: int = 0
    """The degrees clockwise that put the face upright."""

    @property
    def box(self) -> Box:
        """The face's `x`, `y`, `width` and `height` in the whole frame."""
        return self.as_seen().in_whole_frame(self.box_in_piece)

    @property
    def landmarks(self) -> Floats:
        """Five rows of x and y in the whole frame: the eyes, the tip of the nose and the corners of the mouth."""
        return self.landmarks_in_piece + np.array(self.origin, np.float32)

    @property
    def image(self) -> Image | None:
        """The piece's pixels in RGB, decoded at each call."""
        return _as_rgb(self.jpeg)

    @classmethod
    def cut_from(cls, image: ArrayLike, time: Time, box: Box, landmarks: ArrayLike, score: float) -> Self:
        """Make a glimpse of a face that a detector of your own has found in a whole RGB frame."""
        detection = Detection(Box(*map(int, box)), np.array(landmarks, np.float32).reshape(5, 2), float(score))
        return cls.of_seen(tracking.Glimpse(DecodedFrame(time, from_rgb(image)), detection))

    @classmethod
    def of_seen(cls, seen: tracking.Glimpse) -> Self:
        frame, found, origin = seen.cut_out()
        return cls(frame.time, to_jpeg(frame.image), origin, found.box, found.landmarks, found.score, found.turn)

    def as_seen(self) -> tracking.Glimpse:
        detection = Detection(self.box_in_piece, self.landmarks_in_piece, self.score, self.turn)
        return tracking.Glimpse(DecodedFrame(self.time, LazyJpeg(self.jpeg)), detection, self.origin)


@dataclass(frozen=True, eq=False)
class Face:
    """One face followed through one slice, before anyone knows whose it is. Boxes are in the whole frame."""

    start: Time
    """The time of its first frame."""
    end: Time
    """The time of its last."""
    box: Box
    """In its best frame."""
    first_box: Box
    """In its first frame."""
    last_box: Box
    """In its last."""
    quality: float
    """From 0 to 1."""
    flaw: Flaw | None
    """Why it can found nobody, though it may continue a track. None for a good face."""
    feature: Base64Floats = field(repr=False)
    """The embedder's answer, of length one. The writer goes by this."""
    crop: Base64 = field(repr=False)
    """A JPEG of 144 px."""
    fields: Fields = field(default_factory=dict)
    """What bolts have attached to this face alone."""
    vector: Annotated[Base64Floats | None, Field(exclude=True)] = field(default=None, repr=False)
    """The feature in the site's space. Only `Faces` carries it."""

    def __post_init__(self) -> None:
        _check_fields(self.fields)

    def with_fields(self, **fields: str | int | float | bool | None) -> Self:
        """Give the same face with these fields, which come out in its event. They win over the slice's."""
        return replace(self, fields={**self.fields, **fields})


@dataclass(frozen=True, eq=False)
class SliceRecord(Record):
    """What `Frames`, `Paths`, `Faces` and `Hashed` share. Change one with `dataclasses.replace`."""

    key: str
    """Names one attempt at one slice, so a spout must give a replayed slice a new one."""
    slice: Label
    """Its `Label`, with the camera and the times."""

    def with_fields(self, **fields: str | int | float | bool | None) -> Self:
        """Give the same record with these fields, which come out in the event of each of its faces.

        A slice's fields may take 1,024 bytes of JSON, and so may each face's.
        """
        return replace(self, slice=replace(self.slice, fields={**self.slice.fields, **fields}))


@dataclass(frozen=True, eq=False)
class Frames(SliceRecord):
    """From `frames`: a slice's frames."""

    frames: list[Frame]
    """Each a `Frame`, in order of time."""


@dataclass(frozen=True, eq=False)
class Paths(SliceRecord):
    """From `detect`: where the faces are."""

    paths: list[list[Glimpse]]
    """For each face, a list with a `Glimpse` for each frame that shows it."""


@dataclass(frozen=True, eq=False)
class Hashed(SliceRecord):
    """From `hash`, for the writer. Its faces are in the order of the slice's `Codes`."""

    faces: list[Face]
    """Each a `Face`, with no vector."""


@dataclass(frozen=True, eq=False)
class _FacesAndVectors(Hashed):
    vectors: list[Base64Floats] = field(repr=False)


@dataclass(frozen=True, eq=False)
class Faces(SliceRecord):
    """From `embed`: a slice's faces, each with its feature and vector."""

    faces: list[Face]
    """Each a `Face`."""

    # In the tuple the vectors are a field of their own. Here each lies in its face, so that they go when that does.

    @classmethod
    def field_names(cls) -> list[str]:
        return _FacesAndVectors.field_names()

    @classmethod
    def of(cls, tup: Any) -> Self:
        read = _FacesAndVectors.of(tup)
        if len(read.vectors) != len(read.faces):
            return cls(read.key, read.slice, read.faces)
        faces = [replace(face, vector=vector) for face, vector in zip(read.faces, read.vectors, strict=True)]
        return cls(read.key, read.slice, faces)

    def to_values(self) -> list[Any]:
        vectors = [face.vector for face in self.faces if face.vector is not None]
        is_whole = len(vectors) == len(self.faces)
        return _FacesAndVectors(self.key, self.slice, self.faces, vectors if is_whole else []).to_values()


@dataclass(frozen=True, eq=False)
class Codes(Record):
    """From the stream `codes` of `hash`, for every shard. A slice with no face has none."""

    key: str
    """That of the slice's other records."""
    codes: list[HexCode] = field(repr=False)
    """For each face, its packed bits."""
    space: str
    """Their version."""


@dataclass(frozen=True)
class ShardsAnswer:
    """The nearest codes to one face's, among one shard's up to the commit `reached`."""

    sightings: list[SightingId]
    distances: list[int]
    reached: int


@dataclass(frozen=True)
class Shortlists(Record):
    """From each shard of `search`."""

    key: str
    """That of the slice's other records."""
    shortlists: list[ShardsAnswer]
    """For each face: the nearest `sightings`, their `distances`, and the commit that the shard has `reached`."""


@dataclass(frozen=True)
class Committed(Record):
    """From `writer`, after each commit."""

    position: int
    """The number of the journal's last commit."""


@dataclass(frozen=True)
class Event(Record):
    """From `events`: one event. `record["flagged"]` and `record.get("flagged")` read its keys."""

    event: dict[str, Any]
    """The whole of it, as the API gives it."""

    @property
    def type(self) -> str:
        """Such as `sighting`, `alert`, `corrected` or `erased`. Which keys it has depends on this."""
        return str(self.event["type"])

    @property
    def person(self) -> str:
        """The id of the person whom it is about. It is empty for a door's event."""
        return str(self.event["person"] or "")

    def __getitem__(self, name: str) -> Any:
        return self.event[name]

    def get(self, name: str, default: Any = None) -> Any:
        return self.event.get(name, default)
