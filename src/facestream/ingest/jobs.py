"""What a worker is given to do. Where it can, a worker decodes for itself, so no pixels cross a pipe."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Generic, Protocol, TypeVar, runtime_checkable

from facestream.errors import UnreadableError
from facestream.records import SLICE_LENGTH, Frame, Recording, Slice
from facestream.settings import Settings
from facestream.sources.inspection import Inspection
from facestream.sources.photos import read_photo
from facestream.sources.reading.readers import StalledError
from facestream.sources.slicing import cut, slice_start
from facestream.times import SECOND, Spans, Time

# Long enough to repay opening the file and seeking, short enough to keep every core busy.
_SHORTEST_SPAN = 10 * SECOND


class OfSlice(Protocol):
    """Anything that was made of one slice."""

    @property
    def slice(self) -> Slice: ...


Product = TypeVar("Product", bound=OfSlice, covariant=True)


class Stage(Protocol[Product]):
    """What is made of each slice: its faces for the writer, or its JPEGs for Kafka."""

    def __call__(self, slice_: Slice, frames: Sequence[Frame], /, *, still: bool = False) -> Product: ...


@runtime_checkable
class TakesManySlices(Protocol[Product]):
    """A stage that does better when it has several slices at once."""

    def each(self, pieces: Iterable[tuple[Slice, list[Frame]]], /) -> Sequence[Product]: ...


@dataclass(frozen=True)
class Outcome(Generic[Product]):
    """What a job gives: a product for each slice, and whether its file was damaged on the way."""

    products: Sequence[Product] = ()
    damaged: bool = False


@dataclass(frozen=True)
class FramesJob:
    """One slice that is decoded already: a camera's, or that of a video in which no worker can seek."""

    slice: Slice
    frames: list[Frame]

    @property
    def start(self) -> Time:
        return self.slice.start

    def __call__(self, stage: Stage[Product]) -> Outcome[Product]:
        return Outcome([stage(self.slice, self.frames)])


@dataclass(frozen=True)
class PhotoJob:
    """A photo, which is a slice of one frame."""

    path: Path
    recording: Recording

    @property
    def start(self) -> Time:
        return self.recording.start

    def __call__(self, stage: Stage[Product]) -> Outcome[Product]:
        slice_ = Slice(self.recording.source, self.recording.camera, self.start, self.recording.end)
        return Outcome([stage(slice_, [Frame(self.start, read_photo(self.path))], still=True)])


@dataclass(frozen=True)
class SpanJob:
    """A stretch of a video, which the worker seeks to and decodes."""

    path: Path
    recording: Recording
    start: Time
    end: Time
    rate: float
    """Of sampling, in frames a second."""
    smallest_face: int
    covered: Spans
    """The times that are counted already, whose frames are dropped."""

    def __call__(self, stage: Stage[Product]) -> Outcome[Product]:
        # Imported here, so that a process which only hands out jobs does not load FFmpeg and OpenCV.
        from facestream.sources.video import open_video

        span = (self.start, self.end)
        with open_video(self.path, track=self.recording.track) as video:
            frames = video.frames(self.recording.start, self.rate, self.smallest_face, self.covered, span)
            slices = cut(frames, self.recording.source, self.recording.camera, self.rate, span)
            products = stage.each(slices) if isinstance(stage, TakesManySlices) else [stage(*own) for own in slices]
            return Outcome(products, video.damaged)

    def slice_by_slice(self) -> list["SpanJob"]:
        """Give the same work as one job for each slice."""
        edges = [self.start, *range(slice_start(self.start) + SLICE_LENGTH, self.end, SLICE_LENGTH), self.end]
        return [replace(self, start=start, end=end) for start, end in pairwise(edges)]


@dataclass(frozen=True)
class Ending:
    """Follows a file's last job, or stands for one that failed. It is not sent to a worker."""

    start: Time
    damaged: bool = False
    error: str | None = None


Job = FramesJob | PhotoJob | SpanJob


def jobs_for(file: Inspection, recording: Recording, covered: Spans, settings: Settings) -> Iterator[Job | Ending]:
    """Give the jobs for what receipts have not `covered` of a file, in order of capture, and then an `Ending`.

    A video with no index is decoded here, as the jobs are asked for. Raises `StalledError` if reading it hangs.
    """
    damaged = False
    rate = settings.frames_per_second
    smallest_face = settings.smallest_face_on(recording.camera)
    if file.still:
        yield PhotoJob(file.path, recording)
    elif not file.is_unindexed_video:
        for start, end in _spans(file, recording):
            if not covered.covers(start, end):
                yield SpanJob(file.path, recording, start, end, rate, smallest_face, covered)
    else:
        from facestream.sources.video import open_video

        try:
            with open_video(file.path, threads=0 if settings.workers > 2 else 1, track=recording.track) as video:
                frames = video.frames(recording.start, rate, smallest_face, covered, None)
                for piece in cut(frames, recording.source, recording.camera, rate, (recording.start, recording.end)):
                    yield FramesJob(*piece)
                damaged = video.damaged
        except StalledError:
            raise
        except UnreadableError as error:
            yield Ending(recording.end, error=str(error))
            return
    yield Ending(recording.end, damaged)


def _spans(file: Inspection, recording: Recording) -> Iterator[tuple[Time, Time]]:
    """Cut a video into spans of whole slices. Each starts just after a key frame, so little is decoded twice."""
    start = recording.start
    for key_frame in file.key_frames:
        boundary = slice_start(recording.start + key_frame + SLICE_LENGTH - 1)
        if boundary - start >= _SHORTEST_SPAN and boundary < recording.end:
            yield start, boundary
            start = boundary
    yield start, recording.end
