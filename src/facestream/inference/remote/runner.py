"""Running a pack's models in a pool."""

from collections.abc import Iterator, Sequence

import numpy as np

from facestream.chunks import in_weighed_chunks
from facestream.inference.remote.placement import Placement
from facestream.inference.remote.shared_memory import REGION_BYTES
from facestream.inference.remote.streams import VERSION_OF_STREAM
from facestream.inference.remote.tensors import MOST_IN_A_BATCH, Role, from_pictures, to_candidates
from facestream.records import Floats, Image
from facestream.vision.model_runner import Candidates


class RemoteModelRunner:
    """A `ModelRunner` on a pool's servers. Threads can share it. Its calls raise as `Placement.call` does."""

    def __init__(self, placement: Placement) -> None:
        self._placement = placement

    def detect(self, pictures: Sequence[Image], *, sizes_recur: bool) -> list[Candidates]:
        """Give each picture's candidates."""
        found = []
        for batch in _in_batches(pictures):
            inputs = from_pictures(batch, sizes_recur=sizes_recur)
            found += to_candidates(self._placement.call(Role.DETECTOR, inputs, VERSION_OF_STREAM.get()))
        return found

    def embed(self, faces: Sequence[Image]) -> list[Floats]:
        """Give each face's feature."""
        features: list[Floats] = []
        for batch in _in_batches(faces):
            outputs = self._placement.call(Role.EMBEDDER, {"faces": np.stack(batch)}, VERSION_OF_STREAM.get())
            features += list(outputs["features"])
        return features


def _in_batches(pictures: Sequence[Image]) -> Iterator[list[Image]]:
    """Give batches that a server takes, and that fit in shared memory unless one picture alone does not."""
    return in_weighed_chunks(pictures, lambda own: own.nbytes, most_items=MOST_IN_A_BATCH, most_weight=REGION_BYTES)
