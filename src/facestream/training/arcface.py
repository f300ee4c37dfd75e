"""The additive angular margin loss of ArcFace (Deng and others, 2019)."""

from collections.abc import Sequence
from math import pi

import numpy as np
import tensorflow as tf

from facestream.index.space import unit
from facestream.records import Floats
from facestream.training.faces import SavedFaces
from facestream.training.network import Tensor
from facestream.training.people import Person, common_part

_MARGIN = 0.5
# The slope of the arc cosine is infinite at 1.
_HIGHEST_COSINE = 0.9999


def measured_centres(faces: SavedFaces, people: Sequence[Person]) -> tuple[Floats, Floats]:
    """Give the mean feature, and each person's direction from it, under the starting pack.

    From random centres, the first steps would undo what the model knows.
    """
    means = np.array([faces.mean_feature(person.rows) for person in people])
    mean = common_part(means)
    return mean, unit(means - mean)


def random_centres(people: int, values: int, seed: int) -> tuple[Floats, Floats]:
    """Do as `measured_centres` does for a model that knows nothing."""
    directions = np.random.default_rng(seed).standard_normal((people, values), np.float32)
    return np.zeros(values, np.float32), unit(directions)


class ArcFace:
    """Holds a centre for each person, which is trained too. Make it within the strategy's scope."""

    def __init__(self, mean: Floats, centres: Floats, scale: float) -> None:
        self.mean = tf.Variable(mean, trainable=False)
        self.centres = tf.Variable(centres)
        self._scale = scale

    def losses(self, features: Tensor, labels: Tensor) -> Tensor:
        """Give each face's loss. It is low if the face is nearer its own centre than any other, by the margin."""
        # Centred, as matching scores them.
        vectors = tf.math.l2_normalize(tf.math.l2_normalize(features, axis=1) - self.mean, axis=1)
        cosines = tf.matmul(vectors, tf.math.l2_normalize(self.centres, axis=1), transpose_b=True)
        is_own = tf.one_hot(labels, self.centres.shape[0])
        own = tf.reduce_sum(cosines * is_own, axis=1, keepdims=True)
        angle = tf.acos(tf.clip_by_value(own, -_HIGHEST_COSINE, _HIGHEST_COSINE))
        with_margin = tf.cos(tf.minimum(angle + _MARGIN, pi))
        return tf.nn.softmax_cross_entropy_with_logits(is_own, self._scale * (cosines + is_own * (with_margin - own)))
