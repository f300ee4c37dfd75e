"""An open site's worker processes, and the models that they are to load."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

from facestream.errors import FacestreamError
from facestream.inference.pool import WorkerPool
from facestream.inference.remote.streams import StreamVersions
from facestream.inference.worker import placement_of
from facestream.matching.fits import read_fit
from facestream.records import ModelId
from facestream.session.pinned_pack import PinnedPack
from facestream.session.session import Session
from facestream.vision.models import Recipe, recipe_for

if TYPE_CHECKING:
    from facestream.inference.remote.placement import Placement
    from facestream.inference.remote.server import ServerStatus

Result = TypeVar("Result")


class Inference:
    """Owns a site's worker processes. Nothing is loaded or started before it is needed. Close it."""

    def __init__(self, session: Session, pinned: PinnedPack) -> None:
        self.last_recipe: Recipe | None = None
        """What `recipe` last gave. Any thread may read it."""
        self._model: ModelId | None = None
        self._store = session.store
        self._settings = session.settings
        self._pinned = pinned
        self._placement: Placement | None = None
        self._versions = StreamVersions()
        self._pool: WorkerPool | None = None
        self._single_worker: WorkerPool | None = None

    def close(self) -> None:
        """End every worker, whatever it has in hand."""
        self._stop_pool()
        if self._single_worker:
            self._single_worker.close()

    @property
    def recipe(self) -> Recipe:
        """What a worker needs to load the models. Raises if they are missing, or are not the store's.

        It is the new pack's, from when the store has caught up with a repack.
        """
        if self.last_recipe is None or self._model != self._store.model:
            self.last_recipe = self._new_recipe()
            self._model = self._store.model
        return self.last_recipe

    def _new_recipe(self) -> Recipe:
        fit = read_fit(self._store)
        recipe = recipe_for(self._pinned.pack, self._settings, fit.embedder if fit else None)
        if fit and fit.embedder != recipe.digest:
            raise FacestreamError(
                f"{self._settings.place} was counted with another model than {recipe.embedder_file}, "
                f"of SHA-256 {fit.embedder}"
            )
        self._versions = StreamVersions()
        self._placement = placement_of(recipe)
        return recipe

    def server_statuses(self) -> list["ServerStatus"]:
        """Check each of the pool's servers. There are none if the models run in the workers."""
        placement = placement_of(self.recipe) if self._settings.pool else None
        return placement.statuses() if placement else []

    def new_pool(self, size: int) -> WorkerPool:
        """Make a pool of workers that keeps each stream on one version of the models. Close it."""
        return WorkerPool(size, self.version_of)

    def version_of(self, stream: str) -> int | None:
        """Give the version of the models that a stream uses, or None if they do not run on servers.

        It is for the last `recipe`, and reads nothing of the store, so any thread may call it.
        """
        return self._versions.of(stream, self._placement.version_for) if self._placement else None

    @property
    def pool(self) -> WorkerPool:
        """The pool for counts, with as many workers as the settings say."""
        self._pool = self._pool or self.new_pool(self._settings.workers)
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
