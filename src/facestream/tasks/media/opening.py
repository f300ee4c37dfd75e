"""Opening a video or an audio file, behind the reader's guard against playlists."""

from contextlib import AbstractContextManager
from pathlib import Path

from av.container import InputContainer

from facestream.sources.video import VIDEO_FORMATS, open_guarded

# None of these can name another file or an address.
_AUDIO_FORMATS = "wav,w64,aiff,caf,mp3,flac,aac,ac3,eac3,amr"


def open_media(source: Path) -> AbstractContextManager[InputContainer]:
    """FFmpeg's failures, in the block too, become UnreadableError."""
    return open_guarded(source, f"{VIDEO_FORMATS},{_AUDIO_FORMATS}")
