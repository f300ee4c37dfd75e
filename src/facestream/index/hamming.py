"""Exact nearest-neighbour search over binary codes."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from facestream.index.cpu import CpuCodes
from facestream.index.gpu import GpuCodes
from facestream.records import Codes, Neighbours
from facestream.starting import usable_cores


class HammingIndex:
    """Codes of `bits` bits, packed into rows of uint8. Rows are numbered in the order of adding.

    `device` is "cpu" or "cuda". A search on the CPU uses up to `threads` threads, by default one for each usable core.
    """

    def __init__(self, bits: int, device: str = "cpu", threads: int | None = None) -> None:
        if bits <= 0 or bits % 8:
            raise ValueError(f"bits must be a positive multiple of 8, not {bits}")
        if device not in ("cpu", "cuda"):
            raise ValueError(f"device must be 'cpu' or 'cuda', not {device!r}")
        if threads is not None and threads < 1:
            raise ValueError(f"threads must be at least 1, not {threads}")
        self.bits = bits
        self.threads = threads or usable_cores()
        self._codes = CpuCodes(bits, self.threads) if device == "cpu" else GpuCodes(bits)

    def __len__(self) -> int:
        return self._codes.count

    @property
    def kernel(self) -> str:
        """The name of the routine that searches. On the CPU it can be set to a slower one."""
        return self._codes.kernel

    @kernel.setter
    def kernel(self, name: str) -> None:
        self._codes.kernel = name

    def add(self, codes: Codes) -> None:
        """Append codes. Raises ValueError unless they are uint8 of shape (n, bits / 8)."""
        self._codes.add(self._checked(codes, "codes"))

    def blank(self, rows: Iterable[int]) -> None:
        """Overwrite these rows' codes with zeros."""
        self._codes.blank(rows)

    def search(self, queries: Codes, k: int) -> Neighbours:
        """Return the distances and the rows of each query's `min(k, len(self))` nearest codes.

        They come nearest first, and the lower row wins a tie. Raises ValueError if `k` is under 1, or if the queries
        are not shaped as `add` takes codes.
        """
        if k < 1:
            raise ValueError(f"k must be at least 1, not {k}")
        return self._codes.search(self._checked(queries, "queries"), min(int(k), len(self)))

    @staticmethod
    def search_together(indexes: Sequence["HammingIndex"], queries: Codes, k: int) -> Neighbours:
        """Search indexes with the same bits and device as if their codes had been added to one, in this order."""
        if not indexes:
            return np.empty((len(queries), 0), np.int32), np.empty((len(queries), 0), np.int64)
        # In one pass, so that what the first has found rules out most codes of the others.
        parts: list[Any] = [index._codes for index in indexes]
        first, *following = parts
        queries = indexes[0]._checked(queries, "queries")
        found: Neighbours = first.search(queries, min(k, sum(map(len, indexes))), following)
        return found

    def _checked(self, codes: Codes, name: str) -> Codes:
        codes = np.asarray(codes)
        if codes.dtype != np.uint8 or codes.shape[1:] != (self.bits // 8,):
            raise ValueError(f"{name} must be uint8 of shape (n, {self.bits // 8}), not {codes.dtype} {codes.shape}")
        return codes
