"""Running a pack's models in this process."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cached_property, lru_cache, partial
from math import ceil

import numpy as np

from facestream.chunks import in_chunks
from facestream.errors import FacestreamError
from facestream.records import Floats, Image
from facestream.vision.model_runner import Candidates
from facestream.vision.models import ModelPaths, Recipe
from facestream.vision.runtimes import Network, load_batch_network, load_network
from facestream.vision.yunet import read_candidates

# The detector is compiled for each size of picture. A camera's region has sizes of its own.
_DETECTORS_KEPT = 40
_DETECTORS_KEPT_PER_CAMERA = 10
# Each holds a copy of the embedder, and few pictures have the faces to keep more busy.
_MOST_THREADS = 8


class LocalModelRunner:
    """A `ModelRunner` on the runtimes that the pack's manifest names. Use it from one thread at a time.

    Each network is loaded at its first use, so a worker that only detects never holds the embedder. A batch is run
    one picture at a time: the workers supply the parallelism.
    """

    def __init__(self, recipe: Recipe, detectors_kept: int = _DETECTORS_KEPT) -> None:
        assert isinstance(recipe.models, ModelPaths)
        self._model = recipe.pack.embedder
        self._path = recipe.models.embedder
        load_detector = partial(load_network, recipe.pack.detector, recipe.models.detector)
        detectors_kept += _DETECTORS_KEPT_PER_CAMERA * len(recipe.cameras)
        self._detector_for = lru_cache(maxsize=detectors_kept)(load_detector)

    def detect(self, pictures: Sequence[Image], *, sizes_recur: bool) -> list[Candidates]:
        """Give each picture's candidates. Raises `FacestreamError` if the detector cannot be loaded."""
        found = []
        for picture in pictures:
            height, width = picture.shape[:2]
            network = self._detector_for((height, width) if sizes_recur else None)
            found.append(read_candidates(network(picture), width))
        return found

    def embed(self, faces: Sequence[Image]) -> list[Floats]:
        """Give each face's feature. Raises `FacestreamError` if the embedder is not as its manifest describes it."""
        return [self._only(self._embedder(face)).ravel() for face in faces]

    def embed_together(self, faces: Sequence[Image]) -> list[Floats]:
        """Do as `embed` does in one run of the network, which keeps a card busy. OpenVINO does not offer it."""
        return list(self._only(self._batch_embedder(np.stack(faces))).reshape(len(faces), -1))

    def _only(self, outputs: dict[str, Floats]) -> Floats:
        if len(outputs) > 1:
            raise FacestreamError(f"{self._path} has the outputs {', '.join(outputs)}; name one as embedder.output")
        (output,) = outputs.values()
        # A copy, because the network's next call overwrites its outputs.
        return np.array(output, np.float32)

    @cached_property
    def _embedder(self) -> Network:
        return load_network(self._model, self._path, (self._model.size, self._model.size), self._model.output)

    @cached_property
    def _batch_embedder(self) -> Network:
        return load_batch_network(self._model, self._path, self._model.output)


class ThreadedModelRunner:
    """A `ModelRunner` that shares the faces of each batch among threads, for a caller with one picture at a time.

    Use it from one thread at a time. Each of its own has an embedder, and so gives the very features of the others.
    """

    def __init__(self, recipe: Recipe, threads: int) -> None:
        self._runners = [LocalModelRunner(recipe) for _ in range(min(threads, _MOST_THREADS))]
        self._threads = ThreadPoolExecutor(len(self._runners) - 1, thread_name_prefix="embedder")

    def detect(self, pictures: Sequence[Image], *, sizes_recur: bool) -> list[Candidates]:
        """As `LocalModelRunner.detect`. A batch of close-ups is too little work to hand over."""
        return self._runners[0].detect(pictures, sizes_recur=sizes_recur)

    def embed(self, faces: Sequence[Image]) -> list[Floats]:
        """As `LocalModelRunner.embed`."""
        if not faces:
            return []
        own, *others = in_chunks(faces, ceil(len(faces) / len(self._runners)))
        helped = [
            self._threads.submit(runner.embed, share) for runner, share in zip(self._runners[1:], others, strict=False)
        ]
        try:
            features = self._runners[0].embed(own)
        finally:
            wait(helped)
        return features + [feature for share in helped for feature in share.result()]
