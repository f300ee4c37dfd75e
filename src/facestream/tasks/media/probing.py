"""Finding what a file holds, before any work is done on it.

A file's header can be wrong about its length, so the length is measured. Of an MP4 or Matroska file only the end is
read for that. Other formats have no index to trust, so their packets are read, but not decoded.
"""

from contextlib import suppress
from pathlib import Path

import av
from av.container import InputContainer

from facestream.errors import UnreadableError
from facestream.sources.converting import refuse_large
from facestream.sources.tone_mapping import is_hdr
from facestream.sources.video import Video, is_seekable, open_video, video_tracks
from facestream.tasks.media.info import Colours, MediaInfo, PictureInfo, SoundInfo
from facestream.tasks.media.moments import MOST_HOURS, MOST_SECONDS
from facestream.tasks.media.opening import open_media
from facestream.tasks.media.restarts import Restarts, start_of
from facestream.tasks.media.sound import SoundTrack
from facestream.times import SECOND

# A whole file can end this much before it says it does.
_SLACK_SECONDS = 1
_USUAL_RATE = 25


def probe(source: Path) -> MediaInfo:
    """Raises UnreadableError if it holds neither picture nor sound that can be read."""
    with open_media(source) as container:
        name = container.format.name
        size = container.size
        videos = len(video_tracks(container))
        audios = len(container.streams.audio)
        declared = _declared_seconds(container)
        picture, damaged = _picture_of(container, source) if videos else (None, False)
    picture_seconds = picture.seconds if picture else 0
    sound, sound_seconds = _sound_of(source, picture_seconds) if audios else (None, 0)
    seconds = max(picture_seconds, sound_seconds)
    if seconds <= 0:
        raise UnreadableError("it holds neither picture nor sound that can be decoded", "no_media")
    if seconds > MOST_SECONDS:
        raise UnreadableError(f"it lasts more than {MOST_HOURS} hours", "lasts_too_long")
    return MediaInfo(
        format=name,
        seconds=seconds,
        bytes=size,
        picture=picture,
        sound=sound,
        video_tracks=videos,
        audio_tracks=audios,
        cut_short=damaged or declared > seconds + _SLACK_SECONDS,
    )


def _declared_seconds(container: InputContainer) -> float:
    """The length that the header gives, or 0 where it is a guess or may be that of another track."""
    videos = video_tracks(container)
    has_other_tracks = len(container.streams) > bool(videos) + bool(container.streams.audio)
    if has_other_tracks or not (is_seekable(container) or container.format.name == "flac"):
        return 0
    # Matroska counts its length from zero, wherever its first frame is.
    start = start_of(videos[0]) if videos else 0
    return (container.duration or 0) / av.time_base - start


def _picture_of(container: InputContainer, source: Path) -> tuple[PictureInfo, bool]:
    """Describe the first video track, and say whether it is cut short."""
    stream = video_tracks(container)[0]
    video = Video(container, threads=1)
    first = next((frame for _, frame in video.pictures()), None)
    if first is None:
        raise UnreadableError("none of its frames can be decoded", "no_media")
    quick = _length_by_index(container, video) if is_seekable(container) else _length_by_stamps(source)
    seconds, cut_short = quick or _length_by_survey(source)
    width = max(round(first.width * video.pixel_shape), 1)
    refuse_large(width, first.height)
    rotation = round(first.rotation / 90) * 90 % 360
    is_sideways = rotation in (90, 270)
    picture = PictureInfo(
        codec=stream.codec_context.codec.canonical_name,
        width=first.height if is_sideways else width,
        height=width if is_sideways else first.height,
        frames_per_second=float(stream.guessed_rate or _USUAL_RATE),
        rotation=rotation,
        seconds=seconds,
        pixel_shape=float(video.pixel_shape),
        colours=Colours(matrix=first.colorspace, primaries=first.color_primaries, transfer=first.color_trc),
        hdr=is_hdr(first),
        interlaced=first.interlaced_frame,
    )
    return picture, cut_short


def _length_by_index(container: InputContainer, video: Video) -> tuple[float, bool] | None:
    """None if the file has no index, or nothing is where its index points."""
    if container.duration:
        with suppress(UnreadableError, av.FFmpegError):
            video.seek(container.duration * SECOND // av.time_base)
            survey = video.survey()
            return survey.duration / SECOND, survey.cut_short
    return None


def _length_by_stamps(source: Path) -> tuple[float, bool] | None:
    """None if some frames have no stamps, or the file is damaged."""
    restarts = Restarts()
    with open_media(source) as container, suppress(av.FFmpegError, IndexError):
        stream = video_tracks(container)[0]
        one_frame = 1 / float(stream.guessed_rate or _USUAL_RATE)
        if all(restarts.note_packet(packet, one_frame) for packet in container.demux(stream) if packet.size):
            return restarts.end - start_of(stream), False
    return None


def _length_by_survey(source: Path) -> tuple[float, bool]:
    with open_video(source) as video:
        survey = video.survey()
    return survey.duration / SECOND, survey.cut_short


def _sound_of(source: Path, picture_seconds: float) -> tuple[SoundInfo | None, float]:
    """Describe the first audio track, and say when it ends, if that is after the picture does."""
    with open_media(source) as container:
        track = SoundTrack(container)
        first = next((frame for _, frame in track.frames()), None)
        if first is None:
            return None, 0
        codec = container.streams.audio[0].codec_context.codec.canonical_name
        sound = SoundInfo(codec=codec, channels=first.layout.nb_channels, sample_rate=first.sample_rate)
        return sound, max(track.end(after=picture_seconds), first.samples / first.sample_rate)
