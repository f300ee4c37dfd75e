"""Which visits to split off, when an officer finds that a doubtful link joins two people."""

from collections.abc import Sequence

from facestream.crossings import Crossing
from facestream.index.space import Space
from facestream.matching.confidence import with_vouched_as_one
from facestream.matching.joining import Group, groups_of, join_best_first
from facestream.records import Sighting
from facestream.reports.weighing import Pair
from facestream.times import Time
from facestream.visits import Window


def other_side(
    space: Space, crossings: Sequence[Crossing[Sighting]], window: Window, link: Pair, confirmed_at: Time | None
) -> list[Crossing[Sighting]]:
    """Give each crossing to the side of the link that it is more like, and return the side that was stored later."""
    inside = groups_of(space, [crossing.sightings for crossing in crossings if window.holds(crossing)])
    outside = groups_of(space, [crossing.sightings for crossing in crossings if not window.holds(crossing)])
    groups = [*with_vouched_as_one(inside, confirmed_at), *outside]

    def is_a_side(group: Group) -> bool:
        return any(sighting.id in link.sightings for sighting in group.sightings)

    sides = set(groups)
    for joined in join_best_first(groups, may_join=lambda one, other: not (is_a_side(one) and is_a_side(other))):
        sides = sides.difference(joined.parts or ()) | {joined}
    later = max(sides, key=lambda side: min((sighting.stored, sighting.start) for sighting in side.sightings))
    leaving = set(later.sightings)
    return [crossing for crossing in crossings if crossing.sightings[0] in leaving]
