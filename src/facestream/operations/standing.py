"""People's counts at this moment, for events and for the arrivals."""

from bisect import bisect_right
from collections.abc import Collection
from dataclasses import dataclass

from facestream.identity.marks import Mark, all_marks
from facestream.identity.visits import Visit, visits_of
from facestream.operations.context import Context
from facestream.operations.report import choose_window, flag
from facestream.records import PersonId
from facestream.store.contract import Presence
from facestream.times import Time


@dataclass(frozen=True)
class Standing:
    visits: list[Visit[Presence]]
    """In the window."""
    mark: Mark | None
    flagged_at: Time | None
    """The start of the visit that flagged them."""
    starts: list[Time]
    """Of all their visits."""

    def visit_at(self, moment: Time) -> Time:
        """The start of the visit that holds a sighting."""
        return self.starts[max(bisect_right(self.starts, moment) - 1, 0)]


def standings(context: Context, people: Collection[PersonId]) -> dict[PersonId, Standing]:
    if not people:
        return {}
    window, marks, found = choose_window(context), all_marks(context.store, context.clock()), {}
    for person, presences, _ in context.store.timelines_of(people):
        visits, mark = visits_of(presences, context.settings.visit_gap), marks.get(person)
        inside, flagged_at = list(filter(window.holds, visits)), None
        if flag(context, inside, mark):
            short = bisect_right(range(len(inside)), False, key=lambda n: flag(context, inside[: n + 1], mark))
            flagged_at = inside[short].start
        found[person] = Standing(inside, mark, flagged_at, [visit.start for visit in visits])
    return found
