"""Encoding a video again, as one file or as HLS."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self

from pydantic import Field, model_validator
from pydantic_core import PydanticCustomError

from facestream.tasks.contract import Kind, Result, Task
from facestream.tasks.media.encoders import DEFAULT_QUALITY, Codec, Encoding, Speed
from facestream.words import phrase

if TYPE_CHECKING:
    from facestream.tasks.work import Work


class Transcode(Task, frozen=True):
    name = "transcode"
    shares_pictures = True

    codec: Codec = "h264"
    height: int | None = Field(default=None, ge=64, le=4320)
    quality: int | None = Field(default=None, ge=1, le=100)
    bit_rate: int | None = Field(default=None, ge=20, le=200_000)
    speed: Speed = "fast"
    sound: bool = True
    hls: bool = False
    segment_seconds: float = Field(default=6, ge=1, le=60)

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.quality and self.bit_rate:
            raise PydanticCustomError("quality_and_bit_rate", "give a quality or a bit rate, not both")
        if self.hls and self.codec == "vp9":
            raise PydanticCustomError("vp9_in_hls", "HLS takes h264 or hevc, not vp9")
        return self

    def gives(self) -> Kind:
        return Kind.STREAM if self.hls else Kind.VIDEO

    def run(self, work: Work) -> Result:
        from facestream.tasks.media.deinterlacing import deinterlaced
        from facestream.tasks.media.outputs import HLS_PLAYLIST
        from facestream.tasks.media.writing import VideoWriter

        segment_seconds = self.segment_seconds if self.hls else None
        encoding = Encoding(self.codec, self.quality or DEFAULT_QUALITY, self.bit_rate, self.speed, segment_seconds)
        path = work.output_in_folder(HLS_PLAYLIST) if self.hls else work.output(f".{encoding.encoder.container}")
        with VideoWriter(path, work.source, work.media, encoding, height=self.height, sound=self.sound) as writer:
            for seconds, frame in deinterlaced(work.pictures()):
                writer.write(seconds, frame)
        facts = [phrase("media.fact.picture", codec=self.codec, size=str(writer.size))]
        return Result(facts=facts, warnings=writer.warnings)

    def score(self, source: Path, outputs: Sequence[Path]) -> float | None:
        from facestream.tasks.media.scoring import likeness, samples_of_hls, samples_of_video

        return likeness(source, samples_of_hls(outputs) if self.hls else samples_of_video(outputs[0]))
