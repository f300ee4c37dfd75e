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
from facestream.vision.models import Recipe
from facestream.vision.runtimes import Network, load_network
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

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        load_detector = partial(load_network, recipe.pack.detector, recipe.paths.detector)
        detectors_kept = _DETECTORS_KEPT + _DETECTORS_KEPT_PER_CAMERA * len(recipe.cameras)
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
        features = []
        for face in faces:
            outputs = self._embedder(face)
            if len(outputs) > 1:
                path = self._recipe.paths.embedder
                raise FacestreamError(f"{path} has the outputs {', '.join(outputs)}; name one as embedder.output")
            (output,) = outputs.values()
            # A copy, because the network's next call overwrites its outputs.
            features.append(np.array(output, np.float32).ravel())
        return features

    @cached_property
    def _embedder(self) -> Network:
        model = self._recipe.pack.embedder
        return load_network(model, self._recipe.paths.embedder, (model.size, model.size), model.output)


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
