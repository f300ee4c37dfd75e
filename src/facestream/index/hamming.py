"""Exact nearest-neighbour search over binary codes."""

import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from facestream.index import _hamming
from facestream.records import Codes
from facestream.settings import usable_cores

Neighbours: TypeAlias = tuple[NDArray[np.int32], NDArray[np.int64]]
_Segment: TypeAlias = tuple[NDArray[np.uint32], int, int]

_LANES = 16
_CACHE_LINE = 64
# Untouched pages of a chunk cost no memory, so a small index stays small.
_CHUNK_CODES = 1 << 15
# Below this many comparisons, waking a thread costs more than it saves.
_COMPARISONS_PER_THREAD = 1 << 18


class HammingIndex:
    """Codes of `bits` bits, packed into rows of uint8. Rows are numbered in the order of adding."""

    def __init__(self, bits: int, device: str = "cpu", threads: int | None = None) -> None:
        if bits <= 0 or bits % 8:
            raise ValueError(f"bits must be a positive multiple of 8, not {bits}")
        if device != "cpu":
            raise ValueError(f"this version searches on device 'cpu' only, not {device!r}")
        if threads is not None and threads < 1:
            raise ValueError(f"threads must be at least 1, not {threads}")
        self.bits = bits
        self.threads = threads or usable_cores()
        self.kernel = _hamming.kernels()[0]
        self._words = -(-bits // 32)
        self._chunks: list[NDArray[np.uint32]] = []
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def add(self, codes: Codes) -> None:
        words = self._as_words(codes, "codes")
        while len(words):
            used = self._count % _CHUNK_CODES
            if not used:
                self._chunks.append(self._new_chunk())
            taken, words = words[: _CHUNK_CODES - used], words[_CHUNK_CODES - used :]
            blocks, lanes = np.divmod(np.arange(used, used + len(taken)), _LANES)
            self._chunks[-1][blocks, :, lanes] = taken
            self._count += len(taken)

    def blank(self, rows: Iterable[int]) -> None:
        """Overwrite these rows' codes with zeros."""
        for row in rows:
            chunk, within = divmod(row, _CHUNK_CODES)
            self._chunks[chunk][within // _LANES, :, within % _LANES] = 0

    def search(self, queries: Codes, k: int) -> Neighbours:
        """Each query's `min(k, len(self))` nearest codes, nearest first; the lower row wins a tie."""
        if k < 1:
            raise ValueError(f"k must be at least 1, not {k}")
        words = self._as_words(queries, "queries")
        count = self._count
        segments = tuple(
            (chunk, min(count - first, _CHUNK_CODES), first)
            for chunk, first in zip(self._chunks, range(0, count, _CHUNK_CODES), strict=False)
        )
        shares = min(self.threads, len(segments), count * len(words) // _COMPARISONS_PER_THREAD)
        if shares <= 1:
            return self._scan(segments, words, k)
        own, *others = (
            segments[len(segments) * n // shares : len(segments) * (n + 1) // shares] for n in range(shares)
        )
        pending = [_helpers(self.threads - 1).submit(self._scan, share, words, k) for share in others]
        return nearest_of([self._scan(own, words, k), *(future.result() for future in pending)], k)

    def _scan(self, segments: tuple[_Segment, ...], queries: NDArray[np.uint32], k: int) -> Neighbours:
        k = min(k, sum(count for _, count, _ in segments))
        distances, rows = np.empty((len(queries), k), np.int32), np.empty((len(queries), k), np.int64)
        _hamming.search(self.kernel, segments, self._words, queries, k, distances, rows)
        return distances, rows

    def _new_chunk(self) -> NDArray[np.uint32]:
        size = _CHUNK_CODES * self._words * 4
        memory = np.zeros(size + _CACHE_LINE, np.uint8)
        aligned = -memory.ctypes.data % _CACHE_LINE
        return memory[aligned : aligned + size].view(np.uint32).reshape(-1, self._words, _LANES)

    def _as_words(self, codes: Codes, name: str) -> NDArray[np.uint32]:
        codes = np.asarray(codes)
        if codes.dtype != np.uint8 or codes.shape[1:] != (self.bits // 8,):
            raise ValueError(f"{name} must be uint8 of shape (n, {self.bits // 8}), not {codes.dtype} {codes.shape}")
        if padding := self._words * 4 - self.bits // 8:
            codes = np.pad(codes, ((0, 0), (0, padding)))
        return np.require(np.ascontiguousarray(codes).view(np.uint32), requirements="A")


def nearest_of(parts: Sequence[Neighbours], k: int) -> Neighbours:
    """Merge searches of several parts; the earlier part wins a tie."""
    distances, rows = np.hstack([part[0] for part in parts]), np.hstack([part[1] for part in parts])
    order = np.argsort(distances, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(distances, order, 1), np.take_along_axis(rows, order, 1)


@cache
def _helpers(count: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(count, thread_name_prefix="hamming")


# A forked child inherits the pools but not their threads.
os.register_at_fork(after_in_child=_helpers.cache_clear)
