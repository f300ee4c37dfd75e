"""People's counts at this moment, for events and for the arrivals."""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from facestream.crossings import Crossing
from facestream.people.marks import Mark, marks_in_force
from facestream.records import PersonId
from facestream.reports.flags import in_force
from facestream.rules import Count, Flag
from facestream.session.session import Session
from facestream.session.windows import choose_window
from facestream.store.contract import Presence
from facestream.times import Time
from facestream.visits import Timed, Visit

Stretch = TypeVar("Stretch", bound=Timed)


@dataclass(frozen=True)
class Standing:
    """Where one person stands now: their count, their mark, and their flags."""

    count: Count[Presence]
    """In the window."""
    mark: Mark | None
    flags: Sequence[Flag]
    """Empty if the mark lifts them."""
    flagged_at: Time | None
    """The start of the visit that flagged them."""
    retained: list[Crossing[Presence]]
    """All of their crossings, in the window or not."""

    def crossing_at(self, moment: Time) -> Crossing[Presence]:
        return _under_way(self.retained, moment)

    def visit_at(self, moment: Time) -> Visit[Presence]:
        return _under_way(self.crossing_at(moment).visits, moment)


def standings(session: Session, people: Collection[PersonId]) -> dict[PersonId, Standing]:
    """Return the standing of each of these people. Those with no retained sighting are left out."""
    if not people:
        return {}
    window = choose_window(session)
    marks = marks_in_force(session.store, people, session.clock())
    found = {}
    for person, presences, _ in session.store.timelines_of(people):
        crossings = session.rulebook.crossings(presences)
        count = session.rulebook.count(crossings, window)
        mark = marks.get(person)
        flags = in_force(count.flags, mark)
        flagged_at = _flagging_visit(session, count).start if flags else None
        found[person] = Standing(count, mark, flags, flagged_at, crossings)
    return found


def meet_a_rule(session: Session, visits: Iterable[Visit[Presence]]) -> bool:
    """Whether these visits alone would flag a person who has no mark."""
    presences = (presence for visit in visits for presence in visit.sightings)
    return bool(session.rulebook.flags(session.rulebook.crossings(presences)))


def _flagging_visit(session: Session, count: Count[Presence]) -> Visit[Presence]:
    """Return the visit with which the person came to meet a rule.

    Visits are taken in the order of storing, since a late camera can bring the fifth entry after a later one.
    """
    visits = [visit for crossing in count.crossings for visit in crossing.visits]
    visits.sort(key=lambda visit: visit.sightings[0].stored)
    for known in range(session.rulebook.fewest_crossings, len(visits)):
        if meet_a_rule(session, visits[:known]):
            return visits[known - 1]
    return visits[-1]


def _under_way(stretches: Sequence[Stretch], moment: Time) -> Stretch:
    """Return the last that began by `moment`, or the first of all if none did."""
    return stretches[max(bisect_right(stretches, moment, key=lambda stretch: stretch.start) - 1, 0)]
