"""Pictures of a video at given times, or at intervals."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field, model_validator
from pydantic_core import PydanticCustomError

from facestream.errors import UsageError
from facestream.tasks.contract import Kind, Result, Task
from facestream.tasks.media.moments import MOST_SECONDS, at_intervals, spread_over
from facestream.tasks.media.omissions import picture_warnings
from facestream.words import phrase

if TYPE_CHECKING:
    from facestream.tasks.work import Work

MOST_SNAPSHOTS = 1000
SNAPSHOTS_BY_DEFAULT = 5


class Snapshots(Task, frozen=True):
    name = "snapshots"
    shares_pictures = True

    times: list[Annotated[float, Field(ge=0, le=MOST_SECONDS)]] | None = Field(
        default=None, min_length=1, max_length=MOST_SNAPSHOTS
    )
    every: float | None = Field(default=None, ge=0.01, le=MOST_SECONDS)
    height: int | None = Field(default=None, ge=16, le=4320)
    format: Literal["jpg", "png"] = "jpg"
    quality: int = Field(default=85, ge=1, le=100)

    @model_validator(mode="after")
    def _has_one_way(self) -> Self:
        if self.times and self.every:
            raise PydanticCustomError("times_and_every", "give times or an interval, not both")
        return self

    def gives(self) -> Kind:
        return Kind.IMAGES

    def run(self, work: Work) -> Result:
        from facestream.tasks.media.scaling import Scaler
        from facestream.tasks.media.stills import save_image

        picture = work.media.needed_picture()
        wanted = self._times_in(picture.seconds)
        times = [time for time in wanted if time <= picture.seconds]
        if not times:
            raise UsageError(f"every time is past the video's end, at {picture.seconds:.2f} s", "past_the_end")
        size = picture.size.within(height=self.height)
        scaler = Scaler(size, picture.pixel_shape)
        for number, (time, (_, frame)) in enumerate(zip(times, work.pictures_at(times), strict=True), 1):
            path = work.output_in_folder(f"{number:04}_{time:.3f}s.{self.format}")
            save_image(path, scaler.image(frame), self.quality)
        warnings = picture_warnings(work.media)
        if missed := len(wanted) - len(times):
            warnings.append(phrase("media.warning.pastTheEnd", n=missed, seconds=round(picture.seconds, 2)))
        return Result(facts=[phrase("media.fact.images", n=len(times), size=str(size))], warnings=warnings)

    def score(self, source: Path, outputs: Sequence[Path]) -> float | None:
        from facestream.tasks.media.probing import probe
        from facestream.tasks.media.scoring import likeness, samples_of_images

        times = self._times_in(probe(source).needed_picture().seconds)
        return likeness(source, samples_of_images(list(zip(times, sorted(outputs), strict=False))))

    def _times_in(self, seconds: float) -> list[float]:
        if self.times:
            return sorted(set(self.times))
        if self.every:
            return at_intervals(self.every, seconds, MOST_SNAPSHOTS)
        return spread_over(seconds, SNAPSHOTS_BY_DEFAULT)
