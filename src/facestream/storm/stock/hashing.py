"""The bolt that makes codes."""

from dataclasses import replace

import numpy as np

from facestream.storm.stage import Stage
from facestream.storm.stock.bases import SpaceBolt
from facestream.storm.streams import Codes, Faces, Hashed


class HashBolt(Stage[Faces, Hashed], SpaceBolt):
    """`hash`, a `Stage[Faces, Hashed]`: sends the faces to the writer, and their `Codes` on the stream `codes`."""

    outputs = (Hashed.stream(), Codes.stream("codes"))

    def handle(self, record: Faces) -> Hashed:
        if not record.faces:
            return Hashed(record.key, record.slice, [])
        space = self._space_for(record.slice.space)
        # From the features, as the writer does: a user's bolt may have changed those, or given no vectors.
        vectors = np.array([space.vectors(face.feature) for face in record.faces])
        self.emit(Codes(record.key, list(space.codes(vectors)), space.version), stream="codes")
        return Hashed(record.key, replace(record.slice, space=space.version), record.faces)
