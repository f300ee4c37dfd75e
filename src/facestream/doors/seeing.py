"""The doors' own workers, so that no count and no search can keep a door waiting."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from typing import TypeVar

from facestream.errors import FacestreamError, UnreadableError
from facestream.inference.pool import WorkerPool
from facestream.inference.remote.streams import StreamVersions
from facestream.inference.worker import placement_of, try_models
from facestream.recognition.liveness.evidence import Evidence
from facestream.recognition.liveness.models import LivenessModels, locate_liveness_models
from facestream.recognition.looks import Look, is_same_face, look_at
from facestream.records import Face, Frame
from facestream.session.opening import OpenSite
from facestream.settings import Settings
from facestream.settings.doors import DoorSettings
from facestream.sources.photos import Upload, read_photo
from facestream.times import Time
from facestream.vision.models import CameraView, Recipe

Result = TypeVar("Result")
_LOADING_SECONDS = 120
_LOOKING_SECONDS = 20


class ModelAwayError(FacestreamError):
    """A frame could not be looked at, through no fault of its own."""


class Seeing:
    """Looks at the frames of a server's doors. Threads can share it. Close it."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._versions = StreamVersions()
        self._pool = WorkerPool(min(len(settings.doors), settings.workers), self._version_of)
        self._replacing = threading.Lock()
        self._recipe: Recipe | None = None
        self._liveness: LivenessModels | None = None
        self._problem: FacestreamError | None = ModelAwayError("the models are being loaded", "door_starting")
        self._liveness_problem: FacestreamError | None = None

    def close(self) -> None:
        self._pool.close()

    def problem_of(self, door: DoorSettings) -> FacestreamError | None:
        """Why this door's frames cannot be looked at now."""
        return self._problem or (self._liveness_problem if door.liveness else None)

    def load(self, site: OpenSite) -> None:
        """Find the models, and have every worker load them. A failure is kept, for `problem_of`."""
        doors = self._settings.doors
        try:
            if any(door.liveness for door in doors):
                self._liveness = locate_liveness_models(self._settings.models)
            self._liveness_problem = None
        except FacestreamError as error:
            self._liveness_problem = error
        try:
            views = tuple(_view_of(door, self._settings) for door in doors)
            self._recipe = site.inference.recipe._replace(cameras=views, mirror=False)
            for loading in [self._pool.submit(_warm_up, self._recipe, self._liveness) for _ in range(self._pool.size)]:
                loading.result(_LOADING_SECONDS)
            self._problem = None
        except FacestreamError as error:
            self._problem = error
        except (TimeoutError, CancelledError):
            self._problem = ModelAwayError("the models did not load in time", "model_away")

    def look(self, door: DoorSettings, frame: Frame, earlier: Sequence[Evidence]) -> Look | None:
        """The nearest face in a camera's frame. Raises ModelAwayError, or UnreadableError if the frame is at fault."""
        return self._in_worker(door, look_at, frame, earlier)

    def look_at_jpeg(self, door: DoorSettings, time: Time, jpeg: bytes, earlier: Sequence[Evidence]) -> Look | None:
        """The same for a kiosk's frame."""
        return self._in_worker(door, _look_at_jpeg, time, jpeg, earlier)

    def is_same_face(self, one: Face, other: Face) -> bool:
        assert self._recipe
        return is_same_face(self._recipe, one, other)

    def _in_worker(self, door: DoorSettings, function: Callable[..., Result], *arguments: object) -> Result:
        if problem := self.problem_of(door):
            raise ModelAwayError(str(problem), problem.code or "model_away")
        pool = self._pool
        liveness = self._liveness if door.liveness else None
        try:
            looking = pool.submit(function, self._recipe, liveness, door.name, *arguments, stream=door.name)
            return looking.result(_LOOKING_SECONDS)
        except UnreadableError:
            raise
        except (FacestreamError, TimeoutError, CancelledError, RuntimeError) as error:
            # The last two are what another door's thread meets while the pool is replaced.
            if isinstance(error, TimeoutError):
                self._replace(pool)
            raise ModelAwayError(str(error) or "a worker did not answer", "model_away") from None

    def _version_of(self, door: str) -> int | None:
        placement = placement_of(self._recipe) if self._recipe else None
        return self._versions.of(door, placement.version_for) if placement else None

    def _replace(self, hung: WorkerPool) -> None:
        with self._replacing:
            if self._pool is hung:
                self._pool = WorkerPool(hung.size, self._version_of)
                hung.close()


def _view_of(door: DoorSettings, settings: Settings) -> CameraView:
    for camera in settings.cameras:
        if camera.name == door.camera:
            return CameraView(door.name, door.region or camera.region, door.smallest_face, camera.rotate)
    return CameraView(door.name, door.region, door.smallest_face)


def _warm_up(recipe: Recipe, liveness: LivenessModels | None) -> None:
    """Load every network, so that the first face waits for none."""
    try_models(recipe)
    if liveness:
        from facestream.recognition.liveness.gathering import appearance_by

        appearance_by(liveness)


def _look_at_jpeg(
    recipe: Recipe, liveness: LivenessModels | None, door: str, time: Time, jpeg: bytes, earlier: Sequence[Evidence]
) -> Look | None:
    """It is decoded in the worker, where a bad one can harm nothing else."""
    return look_at(recipe, liveness, door, Frame(time, read_photo(Upload("a frame", jpeg))), earlier)
