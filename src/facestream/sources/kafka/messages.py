"""The format of a frame in Kafka: the camera as key, one JPEG as value, and its capture time in the header `time`."""

import io
import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from importlib import import_module
from typing import Any, NamedTuple, TypeAlias

import PIL.Image
from pydantic import TypeAdapter, ValidationError

from facestream.errors import FacestreamError, UnreadableError, UsageError
from facestream.records import MOST_PIXELS, STREAM, Recording
from facestream.times import END_OF_TIME, Time, parse_time, to_datetime

LARGEST_MESSAGE = 16 << 20
_ROOM_FOR_HEADERS = 1 << 16
_LONGEST_NAME = 255
_OURS = "facestream"
SITE_HEADER = "facestream-site"

Decoder: TypeAlias = Callable[[Any], tuple[str, datetime, bytes]]
"""From a kafka-python record to its camera, capture time and JPEG."""


@dataclass(frozen=True, slots=True)
class FromFile:
    """What `feed` adds to a file's frames. Their spans tile the recording, so its receipts end up covering it."""

    recording: Recording
    start: Time
    end: Time
    still: bool


class FrameMessage(NamedTuple):
    """One frame as Kafka carries it. `file` is set if it was fed from a file, and not sent by a camera."""

    camera: str
    time: Time
    jpeg: bytes
    file: FromFile | None = None

    @property
    def source(self) -> str:
        """The source of the frame's slice and receipts: its file's digest, or else its camera's stream."""
        return self.file.recording.source if self.file else STREAM + self.camera


_FROM_FILE = TypeAdapter(FromFile)


def headers_for(message: FrameMessage) -> list[tuple[str, bytes]]:
    """Return a frame's Kafka headers: its time, a sign of the standard format, and what is known of its file."""
    headers = [("time", to_datetime(message.time, UTC).isoformat().encode()), (_OURS, b"")]
    if message.file:
        headers.append(("facestream-file", json.dumps(asdict(message.file)).encode()))
    return headers


def site_header(site: str) -> tuple[str, bytes]:
    """Return the header that says whose a message is, wherever it may be copied to."""
    return SITE_HEADER, site.encode()


def is_of_another_site(headers: Iterable[tuple[str, bytes]], site: str) -> bool:
    """A message that names no site belongs to the one in whose topic it is."""
    return any(name == SITE_HEADER and value != site.encode() for name, value in headers)


def load_decoder(name: str | None) -> Decoder:
    """Import the decoder named as `module:function`, or raise UsageError. None gives the standard one."""
    if name is None:
        return _standard_decoder
    module, _, function = name.partition(":")
    try:
        decoder: Decoder = getattr(import_module(module), function)
    except (ImportError, AttributeError) as error:
        raise UsageError(f"setting cluster.kafka.decoder: {error}") from None
    return decoder


def decode(record: Any, decoder: Decoder, site: str | None = None) -> FrameMessage:
    """Read a kafka-python record as a frame. Raises UnreadableError, with the reason, if it is not one of `site`."""
    if site and is_of_another_site(record.headers, site):
        raise UnreadableError(f"its header {SITE_HEADER!r} names another site")
    headers = dict(record.headers)
    from_file = headers.get("facestream-file")
    if from_file or _OURS in headers:
        # `feed` and `Producer` write the standard format, whatever the site's cameras write.
        decoder = _standard_decoder
    try:
        camera, captured, jpeg = decoder(record)
        if captured.utcoffset() is None:
            raise UnreadableError("its time has no offset")
        message = FrameMessage(checked_camera(camera), parse_time(captured, UTC), bytes(jpeg))
    except FacestreamError as error:
        raise UnreadableError(str(error)) from None
    except Exception as error:  # a user's decoder can raise anything, and its text could hold the picture
        raise UnreadableError(f"the decoder raised {type(error).__name__}") from None
    check_jpeg(message.jpeg)
    if from_file:
        return message._replace(file=_file_of(from_file, message.time))
    return message


def _standard_decoder(record: Any) -> tuple[str, datetime, bytes]:
    time = dict(record.headers).get("time")
    if not record.key:
        raise UnreadableError("it has no key, which names the camera")
    if not time:
        raise UnreadableError("it has no header 'time'")
    try:
        return record.key.decode(), datetime.fromisoformat(time.decode()), record.value or b""
    except ValueError:
        raise UnreadableError("its key is not UTF-8, or its header 'time' is not ISO 8601") from None


def checked_camera(camera: str) -> str:
    """Give a camera's name without spaces around it. Raises UnreadableError if it cannot be a message's key."""
    if not isinstance(camera, str):
        raise UnreadableError(f"its camera's name must be text, not {type(camera).__name__}")
    name = camera.strip()
    if not 0 < len(name.encode()) <= _LONGEST_NAME or "\0" in camera:
        raise UnreadableError(f"its camera's name is empty, over {_LONGEST_NAME} bytes, or holds a NUL")
    return name


def check_size(jpeg: bytes) -> None:
    """Raise UnreadableError if a JPEG is too large for a message."""
    if len(jpeg) > LARGEST_MESSAGE - _ROOM_FOR_HEADERS:
        raise UnreadableError(f"as a JPEG, a frame is over the {LARGEST_MESSAGE >> 20} MB that a message can hold")


def check_jpeg(jpeg: bytes) -> None:
    """Raise UnreadableError unless this is a JPEG of a bearable size.

    It reads the header alone; the detect bolt finds damage further in.
    """
    try:
        with PIL.Image.open(io.BytesIO(jpeg), formats=["JPEG"]) as picture:
            too_large = picture.width * picture.height > MOST_PIXELS
    except PIL.Image.DecompressionBombError:
        too_large = True
    except (OSError, ValueError, SyntaxError):
        raise UnreadableError("its value is not a JPEG") from None
    if too_large:
        raise UnreadableError(f"its picture has over {MOST_PIXELS:,} pixels")


def _file_of(header: bytes, time: Time) -> FromFile:
    with suppress(ValidationError):
        file = _FROM_FILE.validate_json(header)
        if file.recording.start <= file.start <= time < file.end < END_OF_TIME:
            return file
    raise UnreadableError("its header 'facestream-file' is damaged")
