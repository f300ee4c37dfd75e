"""The fields of the streams. Storm passes only flat values between workers, so each is one JSON text.

Users' bolts read these fields, so their keys and values must stay as docs/streams.md gives them. Whatever unpacks a
field raises pydantic's `ValidationError` if it is malformed. The message never quotes the field, which holds faces.
"""

from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Annotated, Any, NamedTuple, TypeVar

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, GetPydanticSchema, PlainSerializer, TypeAdapter

from facestream.records import Box, Codes, Face, Flaw, Floats, Frame, Recording, Shortlist, SightingId, Slice
from facestream.sources.jpeg import LazyJpeg, to_jpeg
from facestream.sources.kafka.streams import Cut, Position
from facestream.times import Time
from facestream.vision.detection import Detection
from facestream.vision.tracking import Glimpse

Value = TypeVar("Value")

_LITTLE_ENDIAN_FLOAT32 = "<f4"
_QUOTE_NO_INPUT = ConfigDict(hide_input_in_errors=True)


def _encode_bytes(content: bytes) -> str:
    return b64encode(content).decode()


def _encode_floats(values: Floats) -> str:
    return _encode_bytes(values.astype(_LITTLE_ENDIAN_FLOAT32).tobytes())


def _decode_floats(text: str) -> Floats:
    return np.frombuffer(b64decode(text), _LITTLE_ENDIAN_FLOAT32)


def _encode_code(code: Codes) -> str:
    return code.tobytes().hex()


def _decode_code(text: str) -> Codes:
    return np.frombuffer(bytes.fromhex(text), np.uint8)


def _as_text(encode: Callable[[Value], str], decode: Callable[[str], Value]) -> GetPydanticSchema:
    """Make the annotation for a type that travels as a JSON string."""
    as_text = Annotated[str, AfterValidator(decode), PlainSerializer(encode, return_type=str)]
    return GetPydanticSchema(lambda _, handler: handler.generate_schema(as_text))


# The streams use base64's standard alphabet, whereas pydantic's `ser_json_bytes` is URL-safe.
_Base64 = Annotated[bytes, _as_text(_encode_bytes, b64decode)]
_Base64Floats = Annotated[Floats, _as_text(_encode_floats, _decode_floats)]
_HexCode = Annotated[Codes, _as_text(_encode_code, _decode_code)]


class _LabelJson(BaseModel):
    model_config = _QUOTE_NO_INPUT

    source: str
    camera: str
    start: Time
    end: Time
    previous: Time | None
    recording: Recording | None
    still: bool
    turned_away: tuple[Flaw, ...]
    space: str | None
    # A user's bolt that was written for an earlier release leaves it out.
    brightness: int | None = None
    turn: int | None = None


@dataclass(slots=True)
class _FrameJson:
    time: Time
    jpeg: _Base64
    partition: int
    offset: int


@dataclass(slots=True)
class _GlimpseJson:
    time: Time
    jpeg: _Base64
    origin: tuple[int, int]
    box: Box
    landmarks: list[list[float]]
    score: float
    turn: int = 0


@dataclass(slots=True)
class _FaceJson:
    start: Time
    end: Time
    box: Box
    first_box: Box
    last_box: Box
    quality: float
    flaw: Flaw | None
    feature: _Base64Floats
    crop: _Base64


@dataclass(slots=True)
class _ShortlistJson:
    sightings: list[SightingId]
    distances: list[int]
    reached: int


_FACE_KEYS = [field.name for field in fields(_FaceJson)]

_LABEL = TypeAdapter(_LabelJson)
_FRAMES = TypeAdapter(list[_FrameJson], config=_QUOTE_NO_INPUT)
_PATHS = TypeAdapter(list[list[_GlimpseJson]], config=_QUOTE_NO_INPUT)
_FACES = TypeAdapter(list[_FaceJson], config=_QUOTE_NO_INPUT)
_VECTORS = TypeAdapter(list[_Base64Floats], config=_QUOTE_NO_INPUT)
_CODES = TypeAdapter(list[_HexCode], config=_QUOTE_NO_INPUT)
_SHORTLISTS = TypeAdapter(list[_ShortlistJson], config=_QUOTE_NO_INPUT)


def _pack(field: TypeAdapter[Value], value: Value) -> str:
    # A warning would quote the value.
    return field.dump_json(value, warnings=False).decode()


@dataclass(frozen=True)
class Label:
    """The field `slice`, which goes with a slice's frames, paths and faces from the spout to the writer."""

    slice: Slice
    recording: Recording | None
    """The file that the slice is from, or None for a camera's."""
    still: bool
    """Whether its frame is a photo."""
    turned_away: tuple[Flaw, ...] = ()
    space: str | None = None
    """The version of the space that the slice's vectors and codes are in."""
    brightness: int | None = None
    """As in `Observation`. The detect bolt measures it."""
    turn: int | None = None
    """As in `Observation`. The embed bolt sets it."""

    def pack(self) -> str:
        """Give the field's text, in which the slice's own keys lie beside the others."""
        label = _LabelJson(
            source=self.slice.source,
            camera=self.slice.camera,
            start=self.slice.start,
            end=self.slice.end,
            previous=self.slice.previous,
            recording=self.recording,
            still=self.still,
            turned_away=self.turned_away,
            space=self.space,
            brightness=self.brightness,
            turn=self.turn,
        )
        return _pack(_LABEL, label)

    @classmethod
    def unpack(cls, text: str) -> "Label":
        """Read the field `slice`."""
        label = _LABEL.validate_json(text)
        slice_ = Slice(label.source, label.camera, label.start, label.end, label.previous)
        return cls(slice_, label.recording, label.still, label.turned_away, label.space, label.brightness, label.turn)


class EncodedFrame(NamedTuple):
    """One frame of the field `frames`, with its place in Kafka."""

    time: Time
    jpeg: bytes
    position: Position


def pack_cut(cut: Cut) -> tuple[str, str]:
    """Give the fields `slice` and `frames` for a slice that was cut from Kafka's messages."""
    file = cut.arrivals[0].message.file
    label = Label(cut.slice, file.recording, file.still) if file else Label(cut.slice, recording=None, still=False)
    frames = [
        _FrameJson(arrival.message.time, arrival.message.jpeg, arrival.position.partition, arrival.position.offset)
        for arrival in cut.arrivals
    ]
    return label.pack(), _pack(_FRAMES, frames)


def unpack_frames(text: str) -> list[EncodedFrame]:
    """Read the field `frames`."""
    frames = _FRAMES.validate_json(text)
    return [EncodedFrame(frame.time, frame.jpeg, Position(frame.partition, frame.offset)) for frame in frames]


def pack_paths(paths: Sequence[Sequence[Glimpse]]) -> str:
    """Give the field `paths`. Of each frame it holds only the piece around the face."""
    return _pack(_PATHS, [[_glimpse_to_json(glimpse.cut_out()) for glimpse in path] for path in paths])


def unpack_paths(text: str) -> list[list[Glimpse]]:
    """Read the field `paths`, whose pictures are decoded only if they are looked at."""
    return [[_glimpse_from_json(glimpse) for glimpse in path] for path in _PATHS.validate_json(text)]


def pack_faces(faces: Sequence[Face]) -> str:
    """Give the field `faces`. Their shortlists travel apart."""
    return _pack(_FACES, [_FaceJson(**_values_of(face)) for face in faces])


def unpack_faces(text: str) -> list[Face]:
    """Read the field `faces`."""
    return [Face(**_values_of(face)) for face in _FACES.validate_json(text)]


def pack_vectors(vectors: Sequence[Floats]) -> str:
    """Give the field `vectors`."""
    return _pack(_VECTORS, list(vectors))


def unpack_vectors(text: str) -> Floats:
    """Read the field `vectors` as one row for each face."""
    return np.array(_VECTORS.validate_json(text), np.float32)


def pack_codes(codes: Codes) -> str:
    """Give the field `codes`, from one row for each face."""
    return _pack(_CODES, list(codes))


def unpack_codes(text: str) -> Codes:
    """Read the field `codes` as one row for each face."""
    return np.array(_CODES.validate_json(text))


def pack_shortlists(shortlists: Iterable[Shortlist]) -> str:
    """Give the field `shortlists`, from one shard's answer for each face."""
    answers = [_ShortlistJson(list(found.sightings), list(found.distances), found.reached) for found in shortlists]
    return _pack(_SHORTLISTS, answers)


def unpack_shortlists(text: str) -> list[Shortlist]:
    """Read the field `shortlists`."""
    return [Shortlist(found.sightings, found.distances, found.reached) for found in _SHORTLISTS.validate_json(text)]


def _values_of(face: Face | _FaceJson) -> dict[str, Any]:
    return {key: getattr(face, key) for key in _FACE_KEYS}


def _glimpse_to_json(glimpse: Glimpse) -> _GlimpseJson:
    return _GlimpseJson(
        time=glimpse.frame.time,
        jpeg=to_jpeg(glimpse.frame.image),
        origin=glimpse.origin,
        box=glimpse.detection.box,
        landmarks=glimpse.detection.landmarks.tolist(),
        score=glimpse.detection.score,
        turn=glimpse.detection.turn,
    )


def _glimpse_from_json(glimpse: _GlimpseJson) -> Glimpse:
    detection = Detection(glimpse.box, np.array(glimpse.landmarks, np.float32), glimpse.score, glimpse.turn)
    return Glimpse(Frame(glimpse.time, LazyJpeg(glimpse.jpeg)), detection, glimpse.origin)
