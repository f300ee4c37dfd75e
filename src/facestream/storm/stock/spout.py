"""The spout of slices."""

from contextlib import closing
from functools import cached_property

from facestream.sources.kafka.streams import Cut
from facestream.storm.base import Spout
from facestream.storm.stock.intake import Intake
from facestream.storm.streams import Frame, Frames, Label


class FrameSpout(Spout):
    """`frames`: cuts the site's topic into slices, emits each as `Frames`, and again if it fails.

    Kafka's offsets move past a slice once every bolt that it led to has acked it.
    """

    outputs = (Frames.stream(),)
    exit_on_exception = True

    @cached_property
    def _intake(self) -> Intake:
        intake = Intake(self._task_host, self._opened.session, *self._share, self.warn)
        return self._task_resources.enter_context(closing(intake))

    def next_tuple(self) -> None:
        if taken := self._intake.take():
            key, cut = taken
            self.emit(frames_of(key, cut), tup_id=key)

    def ack(self, key: str) -> None:
        self._intake.done(key)

    def fail(self, key: str) -> None:
        self._intake.failed(key)


def frames_of(key: str, cut: Cut) -> Frames:
    """Give the record of a slice that was cut from Kafka's messages."""
    file = cut.arrivals[0].message.file
    slice_ = cut.slice
    label = Label(
        source=slice_.source,
        camera=slice_.camera,
        start=slice_.start,
        end=slice_.end,
        previous=slice_.previous,
        recording=file.recording if file else None,
        still=bool(file and file.still),
    )
    frames = [Frame(arrival.message.time, arrival.message.jpeg, *arrival.position) for arrival in cut.arrivals]
    return Frames(key, label, frames)
