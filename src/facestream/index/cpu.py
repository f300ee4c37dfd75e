"""Codes in main memory, searched by the C kernels."""

import mmap
import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from facestream.index import _hamming
from facestream.records import Codes, Neighbours

_Segment: TypeAlias = tuple[NDArray[np.uint32], int, int]
"""Part of a chunk as the kernels take it: its blocks, the number of codes to scan, and the row of the first."""

_LANES = 16
# Untouched pages of a chunk cost no memory, so a small index stays small.
_CHUNK_CODES = 1 << 20
_HUGE_PAGE = 2 << 20
_CODES_AT_ONCE = 1 << 13
# Below this many comparisons, waking a thread costs more than it saves.
_COMPARISONS_PER_THREAD = 1 << 17


class CpuCodes:
    """The codes of a HammingIndex, in chunks of memory that never move.

    A chunk is an array of blocks of 16 codes. A block holds the first 32-bit word of each of its codes, then the second
    of each, and so on, so that a kernel can compare many codes at once.
    """

    def __init__(self, bits: int, threads: int) -> None:
        self.count = 0
        self.kernel = _hamming.kernels()[0]
        self._words = -(-bits // 32)
        self._threads = threads
        self._chunks: list[NDArray[np.uint32]] = []
        self._mapped: mmap.mmap | None = None

    def add(self, codes: Codes) -> None:
        """Append codes, mapping a new chunk whenever the last is full."""
        while len(codes):
            used = self.count % _CHUNK_CODES
            if not used:
                self._mapped = mmap.mmap(-1, _CHUNK_CODES * self._words * 4, mmap.MAP_PRIVATE)
                self._chunks.append(np.frombuffer(self._mapped, np.uint32).reshape(-1, self._words, _LANES))
            taken, codes = np.split(codes, [_CHUNK_CODES - used])
            self._ask_for_huge_pages(used + len(taken))
            for first in range(0, len(taken), _CODES_AT_ONCE):
                self._write(used + first, self._as_words(taken[first : first + _CODES_AT_ONCE]))
            self.count += len(taken)

    def blank(self, rows: Iterable[int]) -> None:
        """Overwrite these rows' codes with zeros."""
        for row in rows:
            chunk, within = divmod(row, _CHUNK_CODES)
            self._chunks[chunk][within // _LANES, :, within % _LANES] = 0

    def search(self, queries: Codes, k: int) -> Neighbours:
        """Find each query's `k` nearest codes. A large search is shared among the threads."""
        words = self._as_words(queries)
        count = self.count
        shares = max(min(self._threads, count * len(words) // _COMPARISONS_PER_THREAD), 1)
        # Each share begins at the start of a block.
        edges = [count * n // shares // _LANES * _LANES for n in range(shares)] + [count]
        pending = [
            _thread_pool(self._threads - 1).submit(self._scan, edges[n], edges[n + 1], words, k)
            for n in range(1, shares)
        ]
        first_share = self._scan(0, edges[1], words, k)
        if not pending:
            return first_share
        return nearest_of([first_share, *(future.result() for future in pending)], k)

    def _scan(self, start: int, end: int, queries: NDArray[np.uint32], k: int) -> Neighbours:
        """Search the rows from `start`, which must begin a block, up to `end`."""
        segments: list[_Segment] = []
        k = min(k, end - start)
        while start < end:
            chunk, within = divmod(start, _CHUNK_CODES)
            length = min(end - start, _CHUNK_CODES - within)
            segments.append((self._chunks[chunk][within // _LANES :], length, start))
            start += length
        distances = np.empty((len(queries), k), np.int32)
        rows = np.empty((len(queries), k), np.int64)
        _hamming.search(self.kernel, tuple(segments), self._words, queries, k, distances, rows)
        return distances, rows

    def _write(self, first: int, words: NDArray[np.uint32]) -> None:
        """Copy codes into the last chunk, from its row `first` on.

        The head fills up a block that is already begun, the middle makes whole blocks, and the tail begins another.
        """
        chunk = self._chunks[-1]
        head = min(-first % _LANES, len(words))
        block = -(-first // _LANES)
        whole = (len(words) - head) // _LANES
        chunk[first // _LANES, :, first % _LANES :][:, :head] = words[:head].T
        middle, tail = np.split(words[head:], [whole * _LANES])
        chunk[block : block + whole] = middle.reshape(whole, _LANES, self._words).transpose(0, 2, 1)
        if len(tail):
            chunk[block + whole, :, : len(tail)] = tail.T

    def _ask_for_huge_pages(self, codes: int) -> None:
        """Ask for huge pages under the first `codes` codes of the last chunk.

        They speed up the scan, but only pages that will be full get them, or a small index would waste one.
        """
        length = codes * self._words * 4 // _HUGE_PAGE * _HUGE_PAGE
        if self._mapped and length and hasattr(mmap, "MADV_HUGEPAGE"):
            with suppress(OSError):
                self._mapped.madvise(mmap.MADV_HUGEPAGE, 0, length)

    def _as_words(self, codes: Codes) -> NDArray[np.uint32]:
        """View codes as aligned 32-bit words, padding the last word with zeros."""
        if padding := self._words * 4 - codes.shape[1]:
            codes = np.pad(codes, ((0, 0), (0, padding)))
        return np.require(np.ascontiguousarray(codes).view(np.uint32), requirements="A")


def nearest_of(parts: Sequence[Neighbours], k: int) -> Neighbours:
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
