"""The index: codes partitioned by the UTC day of storing, each naming a sighting."""

from array import array
from collections.abc import Collection

import numpy as np
from numpy.typing import ArrayLike

from facestream.index.hamming import HammingIndex
from facestream.records import Codes, Neighbours, SightingId

NOBODY = -1


class DayIndex:
    """A HammingIndex for each day, with the sighting of each row, so that a day can be dropped whole."""

    def __init__(self, bits: int, device: str = "cpu") -> None:
        self._bits = bits
        self._device = device
        self._days: dict[int, tuple[HammingIndex, array[int]]] = {}

    def __len__(self) -> int:
        """The number of codes, blanked ones included."""
        return sum(len(ids) for _, ids in self._days.values())

    def add(self, day: int, ids: ArrayLike, codes: Codes) -> None:
        """Append codes to a day. `ids` holds the sighting of each."""
        if day not in self._days:
            self._days[day] = HammingIndex(self._bits, self._device), array("q")
        index, sightings = self._days[day]
        index.add(codes)
        sightings.frombytes(np.asarray(ids, np.int64).tobytes())

    def remove(self, ids: Collection[SightingId]) -> None:
        """Blank these sightings' codes where they lie. A blank is far from every face, and names NOBODY."""
        if not ids:
            return
        for index, sightings in self._days.values():
            # A view, so writing to it changes the day's own ids.
            day_ids = np.frombuffer(sightings, np.int64)
            rows = np.flatnonzero(np.isin(day_ids, list(ids)))
            day_ids[rows] = NOBODY
            index.blank(rows)

    def drop_days_before(self, first: int) -> None:
        self._days = {day: partition for day, partition in self._days.items() if day >= first}

    def search(self, queries: Codes, k: int) -> Neighbours:
        """For each query, the distances of its k nearest codes and the sightings that they name, nearest first."""
        days = [partition for _, partition in sorted(self._days.items())]
        distances, rows = HammingIndex.search_together([index for index, _ in days], queries, k)
        ids = np.empty_like(rows)
        first_row = 0
        for _, sightings in days:
            if sightings:
                # Rows of later days are clipped to this one's last, and put right when their day comes.
                day_ids = np.frombuffer(sightings, np.int64).take(rows - first_row, mode="clip")
                np.copyto(ids, day_ids, where=rows >= first_row)
            first_row += len(sightings)
        return distances, ids
