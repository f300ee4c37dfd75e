"""What a probe finds in a file."""

from pydantic import BaseModel


class PictureInfo(BaseModel, frozen=True):
    codec: str
    width: int
    height: int
    """Both are as a player shows it: turned upright, and with square pixels."""
    frames_per_second: float
    rotation: int = 0


class SoundInfo(BaseModel, frozen=True):
    codec: str
    channels: int
    sample_rate: int


class MediaInfo(BaseModel, frozen=True):
    """A file's first video track and first audio track, and what else it has."""

    format: str
    seconds: float
    bytes: int
    picture: PictureInfo | None
    sound: SoundInfo | None
    video_tracks: int = 0
    audio_tracks: int = 0
    cut_short: bool = False
