"""One picture to stand for a video."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from facestream.tasks.contract import Kind, Result, Task
from facestream.tasks.media.moments import MOST_SECONDS, spread_over
from facestream.tasks.media.omissions import picture_warnings
from facestream.words import phrase

if TYPE_CHECKING:
    from facestream.tasks.work import Work

_CANDIDATES = 20


class Cover(Task, frozen=True):
    name = "cover"
    shares_pictures = True

    time: float | None = Field(default=None, ge=0, le=MOST_SECONDS)
    height: int | None = Field(default=None, ge=16, le=4320)
    format: Literal["jpg", "png"] = "jpg"
    quality: int = Field(default=90, ge=1, le=100)

    def gives(self) -> Kind:
        return Kind.IMAGES

    def run(self, work: Work) -> Result:
        from facestream.tasks.media.scaling import Scaler
        from facestream.tasks.media.stills import best_of, save_image

        picture = work.media.needed_picture()
        time, frame = best_of(work.pictures_at(self._candidates_in(picture.seconds)), picture)
        size = picture.size.within(height=self.height)
        save_image(work.output(f".{self.format}"), Scaler(size, picture.pixel_shape).image(frame), self.quality)
        warnings = picture_warnings(work.media)
        if self.time is not None and self.time > picture.seconds:
            warnings.append(phrase("media.warning.coverChosen", seconds=round(picture.seconds, 2)))
        return Result(facts=[phrase("media.fact.cover", seconds=round(time, 2), size=str(size))], warnings=warnings)

    def score(self, source: Path, outputs: Sequence[Path]) -> float | None:
        from facestream.tasks.media.probing import probe
        from facestream.tasks.media.scoring import likeness, samples_of_images
        from facestream.tasks.media.selecting import pictures_at
        from facestream.tasks.media.stills import best_of

        picture = probe(source).needed_picture()
        time, _ = best_of(pictures_at(source, self._candidates_in(picture.seconds)), picture)
        return likeness(source, samples_of_images([(time, outputs[0])]))

    def _candidates_in(self, seconds: float) -> list[float]:
        if self.time is not None and self.time <= seconds:
            return [self.time]
        return spread_over(seconds, _CANDIDATES)
