"""The bolt that makes codes."""

from dataclasses import replace

import numpy as np

from facestream.errors import UnreadableError
from facestream.sources.kafka.messages import checked_camera
from facestream.storm.protocol import RefusedTupleError
from facestream.storm.stage import Stage
from facestream.storm.stock.bases import SpaceBolt
from facestream.storm.streams import Codes, Faces, Hashed


class HashBolt(Stage[Faces, Hashed], SpaceBolt):
    """`hash`, a `Stage[Faces, Hashed]`: sends the faces to the writer, and their `Codes` on the stream `codes`."""

    outputs = (Hashed.stream(), Codes.stream("codes"))

    def handle(self, record: Faces) -> Hashed:
        _check(record)
        if not record.faces:
            return Hashed(record.key, record.slice, [])
        space = self._space_for(record.slice.space)
        # From the features, as the writer does: a user's bolt may have changed those, or given no vectors.
        vectors = np.array([space.vectors(face.feature) for face in record.faces])
        self.emit(Codes(record.key, list(space.codes(vectors)), space.version), stream="codes")
        return Hashed(record.key, replace(record.slice, space=space.version), record.faces)


def _check(record: Faces) -> None:
    """Refuse what only a user's bolt can have made, and the writer would store or die of."""
    label = record.slice
    try:
        checked_camera(label.camera)
    except UnreadableError as error:
        raise RefusedTupleError(f"a slice cannot be counted: {error}") from None
    for face in record.faces:
        if not (np.isfinite(face.feature).all() and face.feature.any()):
            raise RefusedTupleError("a face's feature is all zeros, or not finite")
        if not label.start <= face.start <= face.end < label.end:
            raise RefusedTupleError("a face's start and end do not lie within its slice")
        if not 0 < face.quality <= 1:
            raise RefusedTupleError(f"a face's quality must be above 0 and at most 1, not {face.quality}")
