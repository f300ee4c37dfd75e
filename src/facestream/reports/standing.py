"""People's counts at this moment, for events and for the arrivals."""

from bisect import bisect_right, insort
from collections.abc import Collection
from dataclasses import dataclass

from facestream.people.marks import Mark, marks_in_force
from facestream.records import PersonId
from facestream.reports.report import flag
from facestream.session.session import Session
from facestream.session.windows import choose_window, meets_rule
from facestream.store.contract import Presence
from facestream.times import Time
from facestream.visits import Visit, visits_of


@dataclass(frozen=True)
class Standing:
    """Where one person stands now: their visits, their mark, and whether they are flagged."""

    visits: list[Visit[Presence]]
    """In the window."""
    mark: Mark | None
    flagged_at: Time | None
    """The start of the visit that flagged them."""
    retained: list[Visit[Presence]]
    """All of their visits, in the window or not."""

    def visit_at(self, moment: Time) -> Visit[Presence]:
        """Return the last retained visit that began by `moment`, or the first of all if none did."""
        return self.retained[max(bisect_right(self.retained, moment, key=lambda visit: visit.start) - 1, 0)]


def standings(session: Session, people: Collection[PersonId]) -> dict[PersonId, Standing]:
    """Return the standing of each of these people. Those with no retained sighting are left out."""
    if not people:
        return {}
    window = choose_window(session)
    marks = marks_in_force(session.store, people, session.clock())
    found = {}
    for person, presences, _ in session.store.timelines_of(people):
        visits = visits_of(presences, session.settings.visit_gap)
        mark = marks.get(person)
        inside = list(filter(window.holds, visits))
        flagged_at = _flagging_visit(session, inside).start if flag(session, inside, mark) else None
        found[person] = Standing(inside, mark, flagged_at, visits)
    return found


def _flagging_visit(session: Session, visits: list[Visit[Presence]]) -> Visit[Presence]:
    """Return the visit with which the person came to meet the rule.

    Visits are taken in the order of storing, since a late camera can bring the fifth visit after a later one.
    """
    known: list[Visit[Presence]] = []
    for visit in sorted(visits, key=lambda visit: visit.sightings[0].stored):
        insort(known, visit, key=lambda other: other.start)
        if meets_rule(session, known):
            break
    return visit
