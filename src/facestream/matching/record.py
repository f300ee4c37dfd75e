"""One person's sightings in memory, arranged so that matching takes no longer for someone who passes all day."""

from bisect import bisect_left, insort
from collections.abc import Collection, Iterable, Iterator
from operator import attrgetter

from facestream.records import LONGEST_SIGHTING, Reason, Sighting, SightingId
from facestream.times import Time


def seniority(sighting: Sighting) -> tuple[bool, Time, Time, SightingId]:
    """The least is the sighting that founded a person or, if that is gone, the one that was stored first."""
    return sighting.link.reason != Reason.NEW, sighting.stored, sighting.start, sighting.id


_in_time = attrgetter("start", "id")
_start = attrgetter("start")


class Record:
    """A person's sightings. A sighting's link may change only while it is in no record."""

    def __init__(self, sightings: Iterable[Sighting] = ()) -> None:
        self.sightings = {sighting.id: sighting for sighting in sorted(sightings, key=attrgetter("id"))}
        own = self.sightings.values()
        self.indexed = {sighting for sighting in own if sighting.indexed}
        self._merged = {sighting for sighting in own if sighting.link.reason is Reason.MERGED}
        self._by_start = sorted(own, key=_in_time)
        self._by_seniority = sorted(own, key=seniority)

    def __len__(self) -> int:
        return len(self.sightings)

    def __contains__(self, sighting: Sighting) -> bool:
        return self.sightings.get(sighting.id) is sighting

    def add(self, sighting: Sighting) -> None:
        self.sightings[sighting.id] = sighting
        insort(self._by_start, sighting, key=_in_time)
        insort(self._by_seniority, sighting, key=seniority)
        if sighting.indexed:
            self.indexed.add(sighting)
        if sighting.link.reason is Reason.MERGED:
            self._merged.add(sighting)

    def remove(self, id_: SightingId) -> Sighting:
        sighting = self.sightings.pop(id_)
        del self._by_start[bisect_left(self._by_start, _in_time(sighting), key=_in_time)]
        del self._by_seniority[bisect_left(self._by_seniority, seniority(sighting), key=seniority)]
        self.indexed.discard(sighting)
        self._merged.discard(sighting)
        return sighting

    def latest(self, count: int) -> list[Sighting]:
        """Return the `count` that began last."""
        return self._by_start[-count:]

    def begun(self, first: Time, last: Time) -> list[Sighting]:
        """Return those that began from `first` up to and including `last`."""
        ordered = self._by_start
        return ordered[bisect_left(ordered, first, key=_start) : bisect_left(ordered, last + 1, key=_start)]

    def around(self, sightings: Collection[Sighting]) -> list[Sighting]:
        """Return all that overlap any of `sightings` in time, and perhaps others."""
        first = min(sighting.start for sighting in sightings)
        return self.begun(first - LONGEST_SIGHTING, max(sighting.end for sighting in sightings))

    def founders(self, without: Collection[Sighting]) -> Iterator[Sighting]:
        """Yield the sighting that the person begins with, and then those that an officer has merged in."""
        readable = (sighting for sighting in self._by_seniority if not sighting.is_blank)
        yield from next(([sighting] for sighting in readable if sighting not in without), [])
        yield from self._merged.difference(without)
