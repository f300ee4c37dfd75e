"""An open site's worker processes, and the models that they are to load."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TypeVar

from facestream.errors import FacestreamError
from facestream.inference.pool import WorkerPool
from facestream.matching.fits import read_fit
from facestream.session.session import Session
from facestream.vision.models import CameraView, Recipe, digest_of, locate_models
from facestream.vision.pack import Pack

Result = TypeVar("Result")


class Inference:
    """Owns a site's worker processes. Nothing is loaded or started before it is needed. Close it."""

    def __init__(self, session: Session, pack: Pack) -> None:
        self._store = session.store
        self._settings = session.settings
        self._pack = pack
        self._pool: WorkerPool | None = None
        self._single_worker: WorkerPool | None = None

    def close(self) -> None:
        """End every worker, whatever it has in hand."""
        self._stop_pool()
        if self._single_worker:
            self._single_worker.close()

    @cached_property
    def recipe(self) -> Recipe:
        """What a worker needs to load the models. Raises if they are missing, or are not the store's."""
        settings = self._settings
        paths = locate_models(self._pack, settings.models)
        fit = read_fit(self._store)
        if fit and fit.embedder != (self._pack.embedder.sha256 or digest_of(paths.embedder)):
            raise FacestreamError(
                f"{settings.place} was counted with another model than {paths.embedder}, of SHA-256 {fit.embedder}"
            )
        views = [
            CameraView(camera.name, camera.region, settings.smallest_face_on(camera.name), camera.rotate)
            for camera in settings.cameras
        ]
        return Recipe(self._pack, paths, settings.smallest_face, tuple(views))

    @property
    def pool(self) -> WorkerPool:
        """The pool for counts, with as many workers as the settings say."""
        self._pool = self._pool or WorkerPool(self._settings.workers)
        return self._pool

    @contextmanager
    def workers(self) -> Iterator[WorkerPool]:
        """Lend the pool to a block. It stays for the next call, unless an error leaves it with work in hand."""
        try:
            yield self.pool
        except BaseException:
            self._stop_pool()
            raise

    def in_worker(self, function: Callable[..., Result], *arguments: object) -> Result:
        """Call a function in a worker, and give its result. It raises as the futures of `WorkerPool.submit` do.

        A picture that crashes a decoder then takes nothing else with it.
        """
        self._single_worker = self._single_worker or WorkerPool(1)
        return self._single_worker.submit(function, *arguments).result()

    def _stop_pool(self) -> None:
        if self._pool:
            self._pool.close()
            self._pool = None
