"""The faces of each step. They follow from the seed and the step's number alone.

So any number of workers sees the same faces, changed in the same ways, and so does a training that is resumed.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from facestream.records import Image
from facestream.training.augmenting import augmented
from facestream.training.faces import SavedFaces
from facestream.training.options import Options
from facestream.training.people import PHOTOS_THAT_COUNT, Person


class Batches:
    def __init__(self, faces: SavedFaces, people: Sequence[Person], options: Options) -> None:
        self._faces = faces
        self._people = people
        self._options = options
        self._lots = np.cumsum([min(person.photos, PHOTOS_THAT_COUNT) for person in people])

    def share(self, step: int, replica: int, replicas: int) -> tuple[Image, NDArray[np.int64]]:
        """Give one replica's share of a step's faces, and whose they are by their place among the people."""
        faces = []
        labels = []
        for place in range(replica, self._options.batch, replicas):
            random = np.random.default_rng((self._options.seed, step, place))
            label = int(np.searchsorted(self._lots, random.integers(self._lots[-1]), side="right"))
            person = self._people[label]
            crop = self._faces.crop(person.first_row + int(random.integers(person.photos)))
            faces.append(augmented(crop, random))
            labels.append(label)
        return np.array(faces), np.array(labels, np.int64)
