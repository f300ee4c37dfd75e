"""The bolts that run the models."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

from facestream.errors import ServiceError, UnreadableError
from facestream.inference.remote.streams import on_version
from facestream.inference.worker import try_models
from facestream.sources.kafka.messages import FrameMessage, headers_for
from facestream.sources.kafka.streams import Position
from facestream.storm.host import DeadLetterBox
from facestream.storm.stage import Stage
from facestream.storm.stock import seeing
from facestream.storm.stock.bases import SlowBolt, SpaceBolt
from facestream.storm.streams import Faces, Frame, Frames, Label, Paths

Result = TypeVar("Result")

# The place in Kafka that is given for a dead letter which holds no frame.
_NO_FRAME = Position(-1, -1)


class _SeeingBolt(SlowBolt):
    @cached_property
    def _dead_letters(self) -> DeadLetterBox:
        return self._task_host.dead_letters()

    def _with_models(self, label: Label, function: Callable[..., Result], *arguments: object) -> Result:
        recipe = self._opened.inference.recipe
        version = self._opened.inference.version_of(label.source)
        result: Result = self._task_host.run_models(self._opened, on_version, version, function, recipe, *arguments)
        return result

    def _set_aside(self, label: Label, error: UnreadableError) -> str:
        """Warn that a slice is set aside, and give the reason for its dead letters.

        Raises `ServiceError` if the models fail without the slice too, since the fault is then the machine's.
        """
        try:
            self._with_models(label, try_models)
        except UnreadableError:
            raise ServiceError(f"no worker can run the models on this machine: {error}") from None
        began = self._opened.session.local(label.start).isoformat(timespec="seconds")
        reason = f"{label.camera}: the slice of {began} was set aside: {error}"
        self.warn(reason)
        return reason


class DetectBolt(Stage[Frames, Paths], _SeeingBolt):
    """`detect`, a `Stage[Frames, Paths]`: finds and follows the faces. Frames that it cannot read are dead letters."""

    def handle(self, record: Frames) -> Paths:
        self._refuse_if_stale(record.key)
        try:
            paths, damaged = self._with_models(record.slice, seeing.detect, record)
        except UnreadableError as error:
            reason = self._set_aside(record.slice, error)
            for frame in record.frames:
                self._send_dead_letter(record.slice, frame, reason)
            # It still goes on, so that the writer gives it a receipt.
            return Paths(record.key, record.slice, [])
        for frame in damaged:
            self._send_dead_letter(record.slice, frame, "its JPEG is damaged")
        return paths

    def _send_dead_letter(self, label: Label, frame: Frame, reason: str) -> None:
        headers = headers_for(FrameMessage("", frame.time, frame.jpeg))
        position = Position(frame.partition, frame.offset)
        self._dead_letters.send(position, reason, label.camera.encode(), frame.jpeg, headers)


class EmbedBolt(Stage[Paths, Faces], _SeeingBolt, SpaceBolt):
    """`embed`, a `Stage[Paths, Faces]`: makes a face of each path that the model can read."""

    def handle(self, record: Paths) -> Faces:
        self._refuse_if_stale(record.key)
        # First, so that the models are never older than the space, should the site be repacked.
        space = self._space_for(None)
        try:
            seen = self._with_models(record.slice, seeing.embed, record)
        except UnreadableError as error:
            reason = self._set_aside(record.slice, error)
            self._dead_letters.send(_NO_FRAME, reason, record.slice.camera.encode(), None, [])
            seen = Faces(record.key, record.slice, [])
        faces = [replace(face, vector=space.vectors(face.feature)) for face in seen.faces]
        return Faces(record.key, replace(seen.slice, space=space.version), faces)
