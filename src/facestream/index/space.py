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
_FEW_VECTORS = 256


def unit(vectors: Floats) -> Floats:
    if vectors.ndim == 1:
        return np.asarray(vectors / max(math.sqrt(vectors.dot(vectors)), 1e-12), np.float32)
    length = np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True))
    return np.asarray(vectors / np.maximum(length, 1e-12), np.float32)


def _times(vectors: Floats, matrix: Floats) -> Floats:
    """For a few vectors, BLAS would wake its threads, which then spin on the cores that the search needs."""
    if vectors.size <= _FEW_VECTORS * len(matrix):
        return np.asarray(np.einsum("...i,ij->...j", vectors, matrix))
    return vectors @ matrix


@dataclass(frozen=True, eq=False)
class Space:
    mean: Floats
    projection: Floats
    rotation: Floats

    @classmethod
    def fit(cls, features: Floats, bits: int, dimensions: int = MOST_DIMENSIONS) -> "Space":
        """Centre, keep the principal components, and rotate at random."""
        features = unit(features)
        mean = features.mean(axis=0)
        _, components = np.linalg.eigh(np.cov(features - mean, rowvar=False))
        projection = np.array(components[:, ::-1][:, :dimensions], np.float32)
        return cls(mean, projection, random_rotation(projection.shape[1], bits))

    def with_bits(self, bits: int) -> "Space":
        return self if bits == self.bits else replace(self, rotation=random_rotation(len(self.rotation), bits))

    @classmethod
    def from_bytes(cls, saved: bytes) -> "Space":
        with np.load(io.BytesIO(saved)) as arrays:
            return cls(arrays["mean"], arrays["projection"], arrays["rotation"])

    def to_bytes(self) -> bytes:
        saved = io.BytesIO()
        np.savez(saved, mean=self.mean, projection=self.projection, rotation=self.rotation)
        return saved.getvalue()

    @cached_property
    def version(self) -> str:
        return hashlib.sha256(self.mean.tobytes() + self.projection.tobytes() + self.rotation.tobytes()).hexdigest()[:8]

    @property
    def bits(self) -> int:
        return int(self.rotation.shape[1])

    def vectors(self, features: Floats) -> Floats:
        if features.shape[-1] != len(self.mean):
            raise FacestreamError(
                f"the embedder gives {features.shape[-1]} values, but the space is for {len(self.mean)}"
            )
        return unit(_times(unit(features) - self.mean, self.projection))

    def codes(self, vectors: Floats) -> Codes:
        return np.packbits(_times(vectors, self.rotation) > 0, axis=-1)
