"""A file's sound by itself."""

from __future__ import annotations

from contextlib import closing
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from facestream.tasks.contract import Kind, Need, Result, Task
from facestream.tasks.media.omissions import downmix_warnings, sound_warnings
from facestream.words import phrase

if TYPE_CHECKING:
    from facestream.tasks.work import Work

# FFmpeg's names for each format's container and encoder.
_FORMATS = {
    "m4a": ("ipod", "aac"),
    "mp3": ("mp3", "libmp3lame"),
    "opus": ("opus", "libopus"),
    "flac": ("flac", "flac"),
    "wav": ("wav", "pcm_s16le"),
}
_SECONDS_A_STEP = 10


class Audio(Task, frozen=True):
    name = "audio"
    needs = frozenset({Need.SOUND})

    format: Literal["m4a", "mp3", "opus", "flac", "wav"] = "m4a"
    bit_rate: int = Field(default=128, ge=16, le=320)
    sample_rate: int | None = Field(default=None, ge=8000, le=96_000)
    mono: bool = False

    def gives(self) -> Kind:
        return Kind.AUDIO

    def run(self, work: Work) -> Result:
        from facestream.tasks.media.outputs import open_output
        from facestream.tasks.media.sound_writing import SoundWriter

        container, encoder = _FORMATS[self.format]
        sound = work.media.needed_sound()
        with open_output(work.output(f".{self.format}"), container) as output:
            writer = SoundWriter(
                output, work.source, sound, encoder, kbits=self.bit_rate, sample_rate=self.sample_rate, mono=self.mono
            )
            with closing(writer):
                while writer.write_until(writer.seconds + _SECONDS_A_STEP):
                    work.progress(min(writer.seconds / work.media.seconds, 1))
                writer.finish()
        warnings = sound_warnings(work.media, damaged=writer.damaged or work.media.cut_short)
        if not self.mono:
            warnings += downmix_warnings(work.media)
        if self.sample_rate not in (None, writer.sample_rate):
            warnings.append(phrase("media.warning.otherRate", rate=writer.sample_rate))
        facts = [phrase("media.fact.sound", codec=self.format, rate=writer.sample_rate, n=writer.channels)]
        return Result(facts=facts, warnings=warnings)
