"""Saying what a file holds."""

from __future__ import annotations

from typing import TYPE_CHECKING

from facestream.tasks.contract import Kind, Need, Result, Task
from facestream.tasks.media.omissions import picture_warnings, sound_warnings
from facestream.words import phrase

if TYPE_CHECKING:
    from facestream.tasks.work import Work


class Probe(Task, frozen=True):
    name = "probe"
    needs = frozenset[Need]()
    answers = ("sound", "silent")

    def gives(self) -> Kind:
        return Kind.REPORT

    def run(self, work: Work) -> Result:
        media = work.media
        work.output(".json").write_text(media.model_dump_json(indent=2) + "\n")
        facts = [phrase("media.fact.seconds", seconds=round(media.seconds, 2))]
        if picture := media.picture:
            facts.append(phrase("media.fact.picture", codec=picture.codec, size=str(picture.size)))
            facts.append(phrase("media.fact.rate", rate=round(picture.frames_per_second, 2)))
        if sound := media.sound:
            facts.append(phrase("media.fact.sound", codec=sound.codec, rate=sound.sample_rate, n=sound.channels))
        warnings = [*picture_warnings(media), *sound_warnings(media)]
        if media.cut_short:
            warnings.append(phrase("media.warning.cutShort", seconds=round(media.seconds, 2)))
        return Result("sound" if media.sound else "silent", facts, warnings)
