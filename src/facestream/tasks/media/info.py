"""What a probe finds in a file."""

from typing import NamedTuple

from pydantic import BaseModel

from facestream.errors import UnreadableError

UNSTATED = 2
BT709 = 1


class Size(NamedTuple):
    width: int
    height: int

    def __str__(self) -> str:
        return f"{self.width}\N{MULTIPLICATION SIGN}{self.height}"

    def within(self, width: int | None = None, height: int | None = None) -> "Size":
        """The same shape, made small enough to fit. It is never enlarged."""
        scale = min(1, (width or self.width) / self.width, (height or self.height) / self.height)
        return Size(max(round(self.width * scale), 1), max(round(self.height * scale), 1))

    def even(self) -> "Size":
        """Rounded down to what video encoders take."""
        return Size(max(self.width // 2 * 2, 2), max(self.height // 2 * 2, 2))


class Colours(BaseModel, frozen=True):
    """How a video states its colours, by the numbers of ITU-T H.273."""

    matrix: int = UNSTATED
    primaries: int = UNSTATED
    transfer: int = UNSTATED


class PictureInfo(BaseModel, frozen=True):
    codec: str
    width: int
    height: int
    """Both are as a player shows it: turned upright, and with square pixels."""
    frames_per_second: float
    rotation: int = 0
    """The degrees, anticlockwise, by which a player turns it."""
    seconds: float = 0
    pixel_shape: float = 1
    """A stored pixel's width over its height."""
    colours: Colours = Colours()
    hdr: bool = False
    interlaced: bool = False

    @property
    def size(self) -> Size:
        return Size(self.width, self.height)


class SoundInfo(BaseModel, frozen=True):
    codec: str
    channels: int
    sample_rate: int


class MediaInfo(BaseModel, frozen=True):
    """A file's first video track and first audio track, and what else it has."""

    format: str
    seconds: float
    """From the first frame until both picture and sound have ended."""
    bytes: int
    picture: PictureInfo | None
    sound: SoundInfo | None
    """None also where there is an audio track, but nothing in it can be decoded."""
    video_tracks: int = 0
    audio_tracks: int = 0
    cut_short: bool = False

    def needed_picture(self) -> PictureInfo:
        if self.picture is None:
            raise UnreadableError("it holds no video", "no_picture")
        return self.picture

    def needed_sound(self) -> SoundInfo:
        if self.sound is None:
            raise UnreadableError("it holds no sound", "no_sound")
        return self.sound
