"""Reading a file's sound, in step with its pictures."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import groupby
from pathlib import Path
from typing import Any, TypeAlias

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from facestream.sources.video import is_seekable, video_tracks
from facestream.tasks.media.opening import open_media
from facestream.tasks.media.restarts import Restarts, start_of

Samples: TypeAlias = NDArray[Any]
"""A row for each moment, and a column for each channel."""

# Stamps jitter, and every correction can be heard. So sound is moved only once it is this far out of step.
_MOST_DRIFT_SECONDS = 0.03
# In whole numbers FFmpeg scales a downmix so that it cannot clip. In floating point it does not.
_WORKING_FORMAT = "s32"


def read_sound(
    source: Path,
    *,
    rate: int,
    layout: str,
    format: str,
    frame_size: int | None = None,
    on_damage: Callable[[], object] = lambda: None,
) -> Generator[av.AudioFrame, None, None]:
    """Yield the first audio track with no gaps, from the moment of the video's first frame. Stamps count samples.

    Silence stands for whatever is missing, and `on_damage` is called at the end if some could not be decoded.
    With `frame_size`, every frame but the last has that many samples.
    """
    packer = av.AudioResampler(format, layout, rate, frame_size)
    position = 0
    with open_media(source) as container:
        track = SoundTrack(container)
        for samples in _gapless(_resampled(track.frames(), rate, layout), rate):
            frame = av.AudioFrame.from_ndarray(samples.reshape(1, -1), _WORKING_FORMAT, layout)
            frame.sample_rate = rate
            frame.time_base = Fraction(1, rate)
            frame.pts = position
            position += len(samples)
            yield from packer.resample(frame)
        if position:
            yield from filter(None, packer.resample(None))
    if track.damaged:
        on_damage()


class SoundTrack:
    """A file's first audio track. Its times are seconds after the video's first frame, or else after its own start."""

    def __init__(self, container: InputContainer) -> None:
        self._container = container
        self._stream = container.streams.audio[0]
        self._video = next(iter(video_tracks(container)), None)
        self._origin = start_of(self._video or self._stream)
        self._may_restart = not is_seekable(container)
        self._own_restarts = Restarts()
        self._video_restarts = Restarts()
        self.damaged = False

    def frames(self) -> Iterator[tuple[float | None, av.AudioFrame]]:
        """Yield what can be decoded, each frame with its time if it has a stamp."""
        if self._stream.codec_context is None:
            return
        for packet in self._packets():
            try:
                frames = self._stream.codec_context.decode(packet)
            except av.FFmpegError:
                self.damaged = True
                continue
            for frame in frames:
                yield self._seconds(frame.pts), frame

    def end(self, after: float) -> float:
        """When the sound ends, or 0 if no more of it is found. What is before `after` need not be read."""
        if after and not self._may_restart:
            # Where that fails, reading goes on from where it was.
            with suppress(av.FFmpegError):
                self._container.seek(int((self._origin + after) * av.time_base))
        ends = (self._seconds(p.pts + (p.duration or 0)) for p in self._packets() if p.pts is not None)
        return max(filter(None, ends), default=0)

    def _packets(self) -> Iterator["av.Packet[Any]"]:
        streams = (self._stream, self._video) if self._video and self._may_restart else (self._stream,)
        try:
            for packet in self._container.demux(streams):
                is_sound = isinstance(packet.stream, av.AudioStream)
                if self._may_restart:
                    restarts = self._own_restarts if is_sound else self._video_restarts
                    restarts.note_packet(packet)
                if is_sound:
                    yield packet
        except (av.FFmpegError, IndexError):
            self.damaged = True

    def _seconds(self, stamp: int | None) -> float | None:
        if stamp is None:
            return None
        # A part's sound can be shorter or longer than its picture, so the next part goes where its picture goes.
        part = len(self._own_restarts.shifts) - 1
        restarts = self._video_restarts if part < len(self._video_restarts.shifts) else self._own_restarts
        return stamp * float(self._stream.time_base or 0) + restarts.shifts[part] - self._origin


def _resampled(
    frames: Iterable[tuple[float | None, av.AudioFrame]], rate: int, layout: str
) -> Iterator[tuple[float | None, Samples]]:
    # A broadcast can change its channels or its rate midway, and a resampler takes only one kind.
    for _, alike in groupby(frames, lambda timed: (timed[1].format.name, timed[1].layout.name, timed[1].sample_rate)):
        resampler = av.AudioResampler(_WORKING_FORMAT, layout, rate)
        for seconds, frame in alike:
            for converted in resampler.resample(frame):
                yield seconds, _samples_of(converted)
                seconds = None
        for converted in filter(None, resampler.resample(None)):
            yield None, _samples_of(converted)


def _samples_of(frame: av.AudioFrame) -> Samples:
    return frame.to_ndarray().reshape(frame.samples, -1)


def _gapless(pieces: Iterable[tuple[float | None, Samples]], rate: int) -> Iterator[Samples]:
    """Put each piece at its time, with silence before it or with its start cut off."""
    position = 0
    # The first piece is placed exactly.
    tolerance = 0.0
    for seconds, samples in pieces:
        gap = 0 if seconds is None else round(seconds * rate) - position
        if abs(gap) <= tolerance:
            gap = 0
        for filled in range(0, gap, rate):
            yield np.zeros((min(gap - filled, rate), samples.shape[1]), samples.dtype)
        kept = samples[max(-gap, 0) :]
        position += max(gap, 0) + len(kept)
        tolerance = _MOST_DRIFT_SECONDS * rate if len(kept) else 0
        if len(kept):
            yield kept
