"""The mean, projection and rotation that turn a feature into a vector and a binary code."""

import hashlib
import io
import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from facestream.errors import FacestreamError
from facestream.index.rotations import random_rotation
from facestream.records import Codes, Floats

MOST_DIMENSIONS = 256
FEW_VECTORS = 256
"""Up to so many at once, a vector is rounded the same whichever others come with it."""


def unit(vectors: Floats) -> Floats:
    """Scale a vector, or each row of an array, to length one. A vector of zeros stays as it is."""
    if vectors.ndim == 1:
        return np.asarray(vectors / max(math.sqrt(vectors.dot(vectors)), 1e-12), np.float32)
    length = np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True))
    return np.asarray(vectors / np.maximum(length, 1e-12), np.float32)


def _multiply(vectors: Floats, matrix: Floats) -> Floats:
    """Compute `vectors @ matrix`, without BLAS if the vectors are few.

    BLAS would wake its threads, which then spin on the cores that the search needs.
    """
    if vectors.size <= FEW_VECTORS * len(matrix):
        return np.asarray(np.einsum("...i,ij->...j", vectors, matrix))
    return vectors @ matrix


@dataclass(frozen=True, eq=False)
class Space:
    """Turns an embedder's features into vectors, which are scored, and vectors into codes, which are searched."""

    mean: Floats
    projection: Floats
    rotation: Floats

    @classmethod
    def fit(cls, features: Floats, bits: int, dimensions: int = MOST_DIMENSIONS) -> "Space":
        """Fit a space to features: centre them, keep up to `dimensions` principal components, and rotate at random."""
        features = unit(features)
        mean = features.mean(axis=0)
        _, components = np.linalg.eigh(np.cov(features - mean, rowvar=False))
        # They come weakest first.
        projection = np.array(components[:, ::-1][:, :dimensions], np.float32)
        return cls(mean, projection, random_rotation(projection.shape[1], bits))

    def with_bits(self, bits: int) -> "Space":
        """Return a space with the same vectors and codes of `bits` bits. A new length gets a random rotation."""
        if bits == self.bits:
            return self
        return replace(self, rotation=random_rotation(len(self.rotation), bits))

    @classmethod
    def from_bytes(cls, saved: bytes) -> "Space":
        """Load a space that `to_bytes` saved."""
        with np.load(io.BytesIO(saved)) as arrays:
            return cls(arrays["mean"], arrays["projection"], arrays["rotation"])

    def to_bytes(self) -> bytes:
        """Save the three arrays as the content of an .npz file."""
        saved = io.BytesIO()
        np.savez(saved, mean=self.mean, projection=self.projection, rotation=self.rotation)
        return saved.getvalue()

    @cached_property
    def version(self) -> str:
        """A short digest of the arrays. Stored codes carry it, to say which space they are in."""
        return hashlib.sha256(self.mean.tobytes() + self.projection.tobytes() + self.rotation.tobytes()).hexdigest()[:8]

    @property
    def bits(self) -> int:
        return int(self.rotation.shape[1])

    def vectors(self, features: Floats) -> Floats:
        """Centre and project one feature, or an array of them, into vectors of length one.

        A blank feature, of zeros, gives a vector of zeros, which scores 0 against any other.
        Raises FacestreamError if the features are not of the length that the space was fitted to.
        """
        if features.shape[-1] != len(self.mean):
            raise FacestreamError(
                f"the embedder gives {features.shape[-1]} values, but the space is for {len(self.mean)}"
            )
        centred = unit(features) - self.mean * features.any(axis=-1, keepdims=True)
        return unit(_multiply(centred, self.projection))

    def codes(self, vectors: Floats) -> Codes:
        """Hash vectors into packed bits: one for each column of the rotation, set where the product is positive."""
        return np.packbits(_multiply(vectors, self.rotation) > 0, axis=-1)
