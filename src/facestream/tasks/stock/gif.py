"""A stretch of a video as an animated GIF."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field

from facestream.errors import UsageError
from facestream.tasks.contract import Kind, Result, Task
from facestream.tasks.media.moments import MOST_SECONDS, at_intervals
from facestream.tasks.media.omissions import picture_warnings
from facestream.words import phrase

if TYPE_CHECKING:
    from facestream.tasks.work import Work

_MOST_SECONDS_SHOWN = 60
_MOST_RATE = 30
_MOST_HEIGHT = 2560


class Gif(Task, frozen=True):
    name = "gif"
    shares_pictures = True

    start: float = Field(default=0, ge=0, le=MOST_SECONDS)
    length: float = Field(default=3, ge=0.1, le=_MOST_SECONDS_SHOWN)
    width: int = Field(default=320, ge=16, le=1280)
    rate: float = Field(default=10, ge=1, le=_MOST_RATE)

    def gives(self) -> Kind:
        return Kind.IMAGES

    def run(self, work: Work) -> Result:
        from facestream.tasks.media.animating import write_gif
        from facestream.tasks.media.scaling import Scaler

        picture = work.media.needed_picture()
        if self.start >= picture.seconds:
            raise UsageError(f"the start is past the video's end, at {picture.seconds:.2f} s", "past_the_end")
        length = min(self.length, picture.seconds - self.start)
        times = [self.start + time for time in at_intervals(1 / self.rate, length, _MOST_SECONDS_SHOWN * _MOST_RATE)]
        size = picture.size.within(self.width, _MOST_HEIGHT)
        scaler = Scaler(size, picture.pixel_shape, "bgra")
        write_gif(work.output(".gif"), (scaler.frame(frame) for _, frame in work.pictures_at(times)), size, self.rate)
        facts = [phrase("media.fact.frames", n=len(times), size=str(size))]
        warnings = picture_warnings(work.media)
        if length < self.length:
            warnings.append(phrase("media.warning.shorter", seconds=round(length, 2)))
        return Result(facts=facts, warnings=warnings)

    def score(self, source: Path, outputs: Sequence[Path]) -> float | None:
        from facestream.tasks.media.scoring import likeness, samples_of_video

        samples = []
        for sample in samples_of_video(outputs[0]):
            # A GIF's times are rounded to hundredths of a second.
            number = round(sample.seconds * self.rate)
            samples.append(sample._replace(seconds=self.start + number / self.rate))
        return likeness(source, samples)
