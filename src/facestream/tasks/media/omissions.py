"""What a task leaves out of its input."""

from facestream.tasks.media.info import MediaInfo
from facestream.words import Phrase, phrase


def picture_warnings(media: MediaInfo) -> list[Phrase]:
    if media.video_tracks > 1:
        return [phrase("media.warning.videoTracks", n=media.video_tracks)]
    return []


def sound_warnings(media: MediaInfo, *, damaged: bool = False) -> list[Phrase]:
    warnings = []
    if media.audio_tracks and media.sound is None:
        warnings.append(phrase("media.warning.soundUnreadable"))
    elif media.audio_tracks > 1:
        warnings.append(phrase("media.warning.audioTracks", n=media.audio_tracks))
    if damaged:
        warnings.append(phrase("media.warning.soundDamaged"))
    return warnings


def downmix_warnings(media: MediaInfo) -> list[Phrase]:
    if media.sound and media.sound.channels > 2:
        return [phrase("media.warning.downmixed", n=media.sound.channels)]
    return []
