"""Which of a person's sightings an officer has said are one individual's, by a confirmation or a merge."""

from collections.abc import Sequence
from typing import NamedTuple

from facestream.crossings import Crossing
from facestream.records import Reason, Sighting, SightingId
from facestream.times import Time

_FOUNDING = (Reason.NEW, Reason.SPLIT)


class Confirmed(NamedTuple):
    """An officer's word that all of the sightings which a person had at one moment are one individual's."""

    at: Time
    unseen: frozenset[SightingId] = frozenset()
    """Those that were stored by then, but came to the person later."""

    def covers(self, sighting: Sighting) -> bool:
        return sighting.stored <= self.at and sighting.id not in self.unseen


def vouched_for(crossings: Sequence[Crossing[Sighting]], confirmed: Confirmed | None) -> set[Sighting]:
    """Return the sightings that are confirmed or merged in, with those that they were merged with."""
    sightings = [sighting for crossing in crossings for sighting in crossing.sightings]
    merged = {sighting for sighting in sightings if sighting.link.reason is Reason.MERGED}
    covered = set(filter(confirmed.covers, sightings)) if confirmed else set()
    if merged and covered <= merged:
        return merged.union(_merged_with(crossings, merged))
    return merged | covered


def _merged_with(crossings: Sequence[Crossing[Sighting]], merged: set[Sighting]) -> list[Sighting]:
    """Return the person's own first crossing, of those that were surely theirs when the officer merged.

    The first in the window can be a stranger's that came later. So it must have founded the person, or be older than
    something that was merged in.
    """
    merged_after = max(sighting.stored for sighting in merged)

    def was_there(sighting: Sighting) -> bool:
        return sighting.link.reason in _FOUNDING or sighting.stored <= merged_after

    own = ([sighting for sighting in _never_moved(crossing) if sighting not in merged] for crossing in crossings)
    shown = (sightings for sightings in own if any(map(was_there, sightings)))
    return min(shown, key=lambda sightings: min(sighting.stored for sighting in sightings), default=[])


def _never_moved(crossing: Crossing[Sighting]) -> list[Sighting]:
    """A second look can bring a visit long after it was stored."""
    return [
        sighting
        for visit in crossing.visits
        if all(own.link.reason is not Reason.SECOND_LOOK for own in visit.sightings)
        for sighting in visit.sightings
    ]
