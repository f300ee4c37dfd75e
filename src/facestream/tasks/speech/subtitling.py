"""The work of the task `subtitles`."""

from threading import Event

import numpy as np

from facestream.tasks.contract import Result
from facestream.tasks.media.omissions import sound_warnings
from facestream.tasks.media.sound import read_sound
from facestream.tasks.speech.choices import Format, Size
from facestream.tasks.speech.cues import lingering, write_cues
from facestream.tasks.speech.transcribing import Transcription
from facestream.tasks.speech.utterances import RATE
from facestream.tasks.speech.whisper import Whisper
from facestream.tasks.work import Work
from facestream.texts import timecode
from facestream.words import phrase

# The rest of a large machine is left to the nodes that run beside this one.
_MOST_THREADS = 4


def write_subtitles(work: Work, size: Size, language: str | None, format: Format) -> Result:
    whisper = Whisper(size, work.settings.models, language, threads=min(work.settings.workers, _MOST_THREADS))
    transcription = Transcription(whisper, on_heard=lambda seconds: work.progress(min(seconds / work.media.seconds, 1)))
    damaged = Event()
    frames = read_sound(work.source, rate=RATE, layout="mono", format="flt", frame_size=RATE, on_damage=damaged.set)
    sound = (np.asarray(frame.to_ndarray()[0], np.float32) for frame in frames)
    cues = lingering(transcription.cues(sound), end=work.media.seconds)
    with work.output(f".{format}").open("w", encoding="utf-8") as file:
        count = write_cues(cues, file, format)

    facts = [phrase("task.subtitles.fact.cues", n=count)]
    if transcription.languages and language is None:
        facts.append(phrase("task.subtitles.fact.language", language=", ".join(sorted(transcription.languages))))
    warnings = sound_warnings(work.media, damaged=damaged.is_set() or work.media.cut_short)
    if transcription.is_language_guessed:
        warnings.append(phrase("task.subtitles.warning.language"))
    if transcription.first_unclear is not None:
        seconds = round(transcription.unclear_seconds, 1)
        time = timecode(transcription.first_unclear)
        warnings.append(phrase("task.subtitles.warning.unclear", seconds=seconds, time=time))
    elif not count:
        warnings.append(phrase("task.subtitles.warning.noSpeech"))
    return Result(facts=facts, warnings=warnings)
