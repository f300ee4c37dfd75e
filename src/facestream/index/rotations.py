"""Rotations that turn vectors into bits: random, or learnt by iterative quantisation (ITQ)."""

import numpy as np

from facestream.index.hamming import HammingIndex
from facestream.records import Floats

_ITQ_ROUNDS = 30
_ITQ_VECTORS = 10_000
_QUERIES = 2000
_NEIGHBOURS = 8


def random_rotation(dimensions: int, bits: int) -> Floats:
    """Put random rotations side by side, as many as it takes to give `bits` columns.

    The seed is fixed, so the same arguments give the same matrix.
    """
    random = np.random.default_rng(0)
    blocks = []
    for _ in range(0, bits, dimensions):
        orthogonal, _ = np.linalg.qr(random.standard_normal((dimensions, dimensions)))
        blocks.append(orthogonal)
    return np.hstack(blocks)[:, :bits].astype(np.float32)


def itq_rotation(vectors: Floats, bits: int) -> Floats:
    """Turn a random rotation, round by round, until the vectors lie close to the corners that their codes name."""
    vectors = vectors[:_ITQ_VECTORS]
    rotation = random_rotation(vectors.shape[1], bits)
    for _ in range(_ITQ_ROUNDS):
        left, _, right = np.linalg.svd(vectors.T @ np.sign(vectors @ rotation), full_matrices=False)
        rotation = left @ right
    return np.asarray(rotation, np.float32)


def neighbours_kept(rotation: Floats, vectors: Floats) -> float:
    """The share of each vector's nearest by cosine that are also its nearest by code."""
    queries, others = np.split(vectors, [min(_QUERIES, len(vectors) // 2)])
    exact = np.argpartition(-queries @ others.T, _NEIGHBOURS, axis=1)[:, :_NEIGHBOURS]
    index = HammingIndex(rotation.shape[1])
    index.add(np.packbits(others @ rotation > 0, axis=1))
    _, found = index.search(np.packbits(queries @ rotation > 0, axis=1), _NEIGHBOURS)
    return float((exact[:, :, None] == found[:, None, :]).any(axis=2).mean())


def better_rotation(learnt: Floats, held_out: Floats, bits: int) -> tuple[Floats, dict[str, float]]:
    """Choose between a random rotation and one that ITQ learns from the vectors `learnt`.

    Both are judged on `held_out`, the vectors of other people. Returns the better, and the `neighbours_kept` of each by
    name.
    """
    rotations = {"random": random_rotation(learnt.shape[1], bits), "ITQ": itq_rotation(learnt, bits)}
    kept = {name: neighbours_kept(rotation, held_out) for name, rotation in rotations.items()}
    best = max(kept, key=lambda name: kept[name])
    return rotations[best], kept
