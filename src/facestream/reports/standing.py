"""People's counts at this moment, for events and for the arrivals."""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import TypeVar

from facestream.crossings import Crossing
from facestream.matching.vouching import Confirmed
from facestream.people.marks import Mark, confirmed_by, marks_in_force
from facestream.records import PersonId, Reason, Sighting
from facestream.reports.flags import claim_of
from facestream.reports.weighing import NOTHING_MET, Scales, Weighed, scales_of
from facestream.rules import Count
from facestream.session.session import Session
from facestream.session.windows import choose_window
from facestream.store.contract import Presence
from facestream.times import Time
from facestream.visits import Timed, Visit

Stretch = TypeVar("Stretch", bound=Timed)


class Grounds:
    """The crossings by which one person meets a rule, and how they came to be flagged."""

    def __init__(self, scales: Scales, crossings: Sequence[Crossing[Sighting]], confirmed: Confirmed | None) -> None:
        self._scales = scales
        self._crossings = crossings
        self._confirmed = confirmed
        # In the order of storing, since a late camera can bring the fifth entry after a later one.
        visits = (visit for crossing in crossings for visit in crossing.visits)
        self._visits = sorted(visits, key=lambda visit: visit.sightings[0].stored)

    @cached_property
    def weighed(self) -> Weighed:
        return self._scales.weigh(self._crossings, self._confirmed)

    @cached_property
    def flagging(self) -> Sighting | None:
        """The sighting with which they came to be flagged, if they are.

        It is the first of its visit, unless the link was doubtful until a later one.
        """
        if not self.weighed.flags:
            return None
        known: list[Sighting] = []
        for visit in self._visits:
            if visit is self._visits[-1] or self._would_flag([*known, *visit.sightings], self._confirmed):
                break
            known += visit.sightings
        *earlier, last = sorted(visit.sightings, key=attrgetter("stored"))
        for sighting in earlier:
            known.append(sighting)
            if self._would_flag(known, self._confirmed):
                return sighting
        return last

    def is_brought_by(self, seen: Sighting) -> bool:
        """Whether this sighting flagged them. A second look can, with a visit that was stored long ago."""
        if self.flagging is None:
            return False
        if seen.id == self.flagging.id:
            return not self.is_by_confirmation(None)
        if seen.link.reason is not Reason.SECOND_LOOK:
            return False
        own = next((visit for visit in self._visits if visit.sightings[0].id == seen.id), None)
        if own is None or self.flagging in own.sightings:
            return False
        others = (sighting for visit in self._visits if visit is not own for sighting in visit.sightings)
        return not self._would_flag(others, self._confirmed)

    def is_by_confirmation(self, earlier: Confirmed | None) -> bool:
        """Whether the officer's confirmation made a flag of one to check. `earlier` is the one before."""
        confirmed = self._confirmed
        if confirmed is None:
            return False
        then = [sighting for visit in self._visits for sighting in visit.sightings if confirmed.covers(sighting)]
        return self._would_flag(then, confirmed) and not self._would_flag(then, earlier)

    def _would_flag(self, sightings: Iterable[Sighting], confirmed: Confirmed | None) -> bool:
        return bool(self._scales.weigh_sightings(sightings, confirmed).flags)


@dataclass(frozen=True)
class Standing:
    """Where one person stands now: their count, their mark, and their flags."""

    count: Count[Presence]
    """In the window."""
    mark: Mark | None
    retained: list[Crossing[Presence]]
    """All of their crossings, in the window or not."""
    grounds: Grounds | None
    """None if they meet no rule, or the mark lifts it."""

    @property
    def weighed(self) -> Weighed:
        return self.grounds.weighed if self.grounds else NOTHING_MET

    @property
    def flagged_at(self) -> Time | None:
        """The start of the visit that flagged them."""
        flagging = self.grounds and self.grounds.flagging
        return self.visit_at(flagging.start).start if flagging else None

    def crossing_at(self, moment: Time) -> Crossing[Presence]:
        return _under_way(self.retained, moment)

    def visit_at(self, moment: Time) -> Visit[Presence]:
        return _under_way(self.crossing_at(moment).visits, moment)


def standings(session: Session, people: Collection[PersonId]) -> dict[PersonId, Standing]:
    """Return the standing of each of these people. Those with no retained sighting are left out."""
    if not people:
        return {}
    rulebook = session.rulebook
    window = choose_window(session)
    marks = marks_in_force(session.store, people, session.clock())
    retained = {person: rulebook.crossings(presences) for person, presences, _ in session.store.timelines_of(people)}
    counts = {person: rulebook.count(crossings, window) for person, crossings in retained.items()}
    grounds = {}
    if claiming := [who for who, own in counts.items() if claim_of(who, own.crossings, own.flags, marks.get(who))]:
        scales = scales_of(session)
        for person, sightings in session.store.sightings_by_person(claiming).items():
            crossings = list(filter(window.holds, rulebook.crossings(sightings)))
            grounds[person] = Grounds(scales, crossings, confirmed_by(marks.get(person)))
    return {
        person: Standing(counts[person], marks.get(person), retained[person], grounds.get(person)) for person in counts
    }


def _under_way(stretches: Sequence[Stretch], moment: Time) -> Stretch:
    """Return the last that began by `moment`, or the first of all if none did."""
    return stretches[max(bisect_right(stretches, moment, key=lambda stretch: stretch.start) - 1, 0)]
