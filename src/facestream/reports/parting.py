"""Which visits to split off, when an officer finds that a doubtful link joins two people."""

from collections.abc import Sequence

from facestream.crossings import Crossing
from facestream.matching.joining import Group, groups_of, join_all
from facestream.matching.vouching import Confirmed
from facestream.records import Sighting
from facestream.reports.weighing import Pair, Scales
from facestream.visits import Visit, Window


def other_side(
    scales: Scales, crossings: Sequence[Crossing[Sighting]], window: Window, link: Pair, confirmed: Confirmed | None
) -> list[Visit[Sighting]]:
    """Give each crossing to the side of the link that it is more like, and return the visits of the later side."""
    inside = scales.links().groups_to_join(list(filter(window.holds, crossings)), confirmed)
    outside = groups_of(scales.odds.space, [crossing.sightings for crossing in crossings if not window.holds(crossing)])
    groups = [*inside, *outside]

    def is_a_side(group: Group) -> bool:
        return any(sighting.id in link.sightings for sighting in group.sightings)

    sides = join_all(groups, lambda one, other: not (is_a_side(one) and is_a_side(other)))
    later = max(sides, key=lambda side: min((sighting.stored, sighting.start) for sighting in side.sightings))
    leaving = set(later.sightings)
    return [visit for crossing in crossings for visit in crossing.visits if visit.sightings[0] in leaving]
