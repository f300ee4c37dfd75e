"""Sheets of small pictures, with the WebVTT file by which a player shows them along its seek bar."""

from __future__ import annotations

import math
from itertools import islice
from typing import TYPE_CHECKING

from pydantic import Field

from facestream.tasks.contract import Kind, Result, Task
from facestream.tasks.media.moments import MOST_SECONDS, at_intervals
from facestream.tasks.media.omissions import picture_warnings
from facestream.texts import timecode
from facestream.words import phrase

if TYPE_CHECKING:
    from facestream.tasks.work import Work

MOST_TILES = 10_000
LONGEST_SIDE = 4096
"""Of a sheet, in pixels. Phones may not show a larger picture."""
MOST_TILES_BY_DEFAULT = 100


class Sprites(Task, frozen=True):
    name = "sprites"
    shares_pictures = True

    every: float | None = Field(default=None, ge=0.1, le=MOST_SECONDS)
    width: int = Field(default=160, ge=16, le=640)
    columns: int = Field(default=10, ge=1, le=50)
    rows: int = Field(default=10, ge=1, le=50)
    quality: int = Field(default=75, ge=1, le=100)

    def gives(self) -> Kind:
        return Kind.IMAGES

    def run(self, work: Work) -> Result:
        from facestream.tasks.media.scaling import Scaler
        from facestream.tasks.media.stills import save_image, tiled

        picture = work.media.needed_picture()
        every = self.every or math.ceil(picture.seconds / MOST_TILES_BY_DEFAULT)
        times = at_intervals(every, picture.seconds, MOST_TILES)
        size = picture.size.within(self.width, LONGEST_SIDE)
        columns = min(self.columns, LONGEST_SIDE // size.width)
        rows = min(self.rows, LONGEST_SIDE // size.height)
        scaler = Scaler(size, picture.pixel_shape)
        tiles = (scaler.image(frame) for _, frame in work.pictures_at(times))
        places = []
        for number in range(1, math.ceil(len(times) / (columns * rows)) + 1):
            name = f"sheet_{number:04}.jpg"
            sheet, corners = tiled(list(islice(tiles, columns * rows)), columns)
            save_image(work.output_in_folder(name), sheet, self.quality)
            places += [f"{name}#xywh={left},{top},{size.width},{size.height}" for left, top in corners]
        ends = [*times[1:], work.media.seconds]
        cues = map(_cue, times, ends, places)
        work.output_in_folder("sprites.vtt").write_text("\n".join(["WEBVTT\n", *cues]))
        facts = [phrase("media.fact.images", n=len(times), size=str(size))]
        return Result(facts=facts, warnings=picture_warnings(work.media))


def _cue(start: float, end: float, place: str) -> str:
    return f"{timecode(start)} --> {timecode(end)}\n{place}\n"
