"""Finding what a file holds, before any work is done on it."""

from pathlib import Path

from facestream.sources.video import open_video
from facestream.tasks.media.info import MediaInfo, PictureInfo
from facestream.times import SECOND


def probe(source: Path) -> MediaInfo:
    """Raises UnreadableError if it holds neither picture nor sound that can be read."""
    with open_video(source) as video:
        survey = video.survey()
    with open_video(source) as video:
        height, width = video.converter.upright(next(video.pictures())[1]).shape[:2]
    picture = PictureInfo(codec="", width=width, height=height, frames_per_second=25)
    return MediaInfo(format="", seconds=survey.duration / SECOND, bytes=0, picture=picture, sound=None)
