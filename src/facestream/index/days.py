"""The index: codes partitioned by the UTC day of storing, each naming a sighting."""

from array import array
from collections.abc import Iterable, Sequence

import numpy as np

from facestream.index.hamming import HammingIndex, nearest_of
from facestream.records import Codes, SightingId


class DayIndex:
    def __init__(self, bits: int) -> None:
        self._bits = bits
        self._days: dict[int, tuple[HammingIndex, array[int]]] = {}

    def __len__(self) -> int:
        return sum(len(ids) for _, ids in self._days.values())

    @property
    def days(self) -> list[int]:
        return sorted(self._days)

    def add(self, day: int, ids: Sequence[SightingId], codes: Codes) -> None:
        if day not in self._days:
            self._days[day] = HammingIndex(self._bits), array("q")
        index, named = self._days[day]
        index.add(codes)
        named.extend(ids)

    def drop(self, days: Iterable[int]) -> None:
        for day in days:
            self._days.pop(day, None)

    def shortlists(self, queries: Codes, k: int) -> list[list[SightingId]]:
        """For each query, the sightings that its k nearest codes name, nearest first."""
        if not self._days:
            return [[] for _ in queries]
        parts = []
        for day in self.days:
            index, named = self._days[day]
            distances, rows = index.search(queries, k)
            parts.append((distances, np.frombuffer(named, np.int64)[rows]))
        shortlists: list[list[SightingId]] = nearest_of(parts, k)[1].tolist()
        return shortlists
