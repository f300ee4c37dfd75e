"""Codes in main memory, searched by the C kernels."""

import mmap
import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from facestream.index import _hamming
from facestream.records import Codes, Neighbours

_LANES = 512
# Untouched pages of a chunk cost no memory, so a small index stays small.
_CHUNK_CODES = 1 << 20
_HUGE_PAGE = 2 << 20
# Below this many comparisons, waking a thread costs more than it saves.
_COMPARISONS_PER_THREAD = 1 << 18


class _Segment(NamedTuple):
    """Part of a chunk as the kernels take it."""

    blocks: NDArray[np.uint8]
    length: int
    """The number of codes to scan."""
    first_row: int


class CpuCodes:
    """The codes of a HammingIndex, in chunks of memory that never move.

    A chunk is an array of blocks of 512 codes, each laid out in bit planes as `native/scan.h` describes.
    """

    def __init__(self, bits: int, threads: int) -> None:
        self.count = 0
        self.kernel = _hamming.kernels()[0]
        self._bits = bits
        self._block_bytes = _hamming.block_bytes(bits)
        self._threads = threads
        self._chunks: list[NDArray[np.uint8]] = []
        self._mapped: mmap.mmap | None = None

    def add(self, codes: Codes) -> None:
        """Append codes, mapping a new chunk whenever the last is full."""
        while len(codes):
            used = self.count % _CHUNK_CODES
            if not used:
                self._mapped = mmap.mmap(-1, _CHUNK_CODES // _LANES * self._block_bytes, mmap.MAP_PRIVATE)
                self._chunks.append(np.frombuffer(self._mapped, np.uint8).reshape(-1, self._block_bytes))
            taken = codes[: _CHUNK_CODES - used]
            codes = codes[len(taken) :]
            self._ask_for_huge_pages(used + len(taken))
            _hamming.put(self._chunks[-1], self._bits, used, np.ascontiguousarray(taken))
            self.count += len(taken)

    def blank(self, rows: Iterable[int]) -> None:
        """Overwrite these rows' codes with zeros."""
        zeros = np.zeros(self._bits // 8, np.uint8)
        for row in rows:
            chunk, within = divmod(row, _CHUNK_CODES)
            _hamming.put(self._chunks[chunk], self._bits, within, zeros)

    def search(self, queries: Codes, k: int, following: Sequence["CpuCodes"] = ()) -> Neighbours:
        """Find each query's `k` nearest codes. A large search is shared among the threads.

        The codes of `following` are searched too, and their rows are numbered on from this one's.
        """
        queries = np.ascontiguousarray(queries)
        segments = _segments_of([self, *following])
        count = sum(segment.length for segment in segments)
        threads = max(min(self._threads, count * len(queries) // _COMPARISONS_PER_THREAD), 1)
        first, *others = _in_shares(segments, threads) if threads > 1 else [segments]
        pending = [_thread_pool(self._threads - 1).submit(self._scan, share, queries, k) for share in others]
        found = self._scan(first, queries, k)
        return _nearest_of([found, *(future.result() for future in pending)], k) if pending else found

    def _scan(self, segments: list[_Segment], queries: Codes, k: int) -> Neighbours:
        k = min(k, sum(segment.length for segment in segments))
        distances = np.empty((len(queries), k), np.int32)
        rows = np.empty((len(queries), k), np.int64)
        _hamming.search(self.kernel, tuple(segments), self._bits, queries, k, distances, rows)
        return distances, rows

    def _ask_for_huge_pages(self, codes: int) -> None:
        """Ask for huge pages under the first `codes` codes of the last chunk.

        They speed up the scan, but only pages that will be full get them, or a small index would waste one.
        """
        length = codes // _LANES * self._block_bytes // _HUGE_PAGE * _HUGE_PAGE
        if self._mapped and length and hasattr(mmap, "MADV_HUGEPAGE"):
            with suppress(OSError):
                self._mapped.madvise(mmap.MADV_HUGEPAGE, 0, length)


def _segments_of(parts: Sequence[CpuCodes]) -> list[_Segment]:
    """Return the filled part of every chunk, with the rows numbered through."""
    segments = []
    row = 0
    for part in parts:
        for chunk, first in zip(part._chunks, range(0, part.count, _CHUNK_CODES), strict=False):
            segments.append(_Segment(chunk, min(part.count - first, _CHUNK_CODES), row))
            row += segments[-1].length
    return segments


def _in_shares(segments: Sequence[_Segment], count: int) -> list[list[_Segment]]:
    """Deal segments out in order, so that each share has about as many codes. They are cut only between blocks."""
    size = -(-sum(segment.length for segment in segments) // count)
    shares: list[list[_Segment]] = [[] for _ in range(count)]
    for blocks, length, row in segments:
        while length > 0:
            share, used = divmod(row, size)
            taken_blocks = -(-(size - used) // _LANES)
            shares[share].append(_Segment(blocks, min(length, taken_blocks * _LANES), row))
            blocks = blocks[taken_blocks:]
            length -= taken_blocks * _LANES
            row += taken_blocks * _LANES
    return shares


def _nearest_of(parts: Sequence[Neighbours], k: int) -> Neighbours:
    """Merge searches of several parts into each query's `k` nearest. The earlier part wins a tie."""
    distances = np.hstack([part[0] for part in parts])
    rows = np.hstack([part[1] for part in parts])
    queries = np.arange(len(rows))[:, None]
    nearest = distances.argsort(axis=1, kind="stable")[:, :k]
    return distances[queries, nearest], rows[queries, nearest]


@cache
def _thread_pool(count: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(count, thread_name_prefix="hamming")


# A forked child inherits the pools but not their threads.
os.register_at_fork(after_in_child=_thread_pool.cache_clear)
