"""A sample of the walks past the cameras, and what it says of which cameras see the same travellers.

Each person's walks are looked at alone. Nobody is compared with anybody else.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import permutations
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from facestream.crossings import Direction
from facestream.store.contract import Store, Timeline
from facestream.store.tallies import QUARTER
from facestream.times import DAY, END_OF_TIME, MINUTE, Time

LONGEST_STEP = 50 * MINUTE
"""From one camera to the next in one walk, queue and all."""

MOST_SAMPLED = 3000
_MOMENTS_SAMPLED = 30
# Staff pass so often that they would outvote the travellers.
_MOST_PASSES = 60
# Whoever is back at a camera this soon has not left it.
_SAME_PASS = 2 * MINUTE
# Neighbours share this much of the walks of the quieter of the two. Cameras of lanes side by side share hardly any.
_NEIGHBOURS_SHARE = 0.5
_OTHER_LANES_SHARE = 0.1
_FEWEST_SHARED = 5


class Pass(NamedTuple):
    """When one person came into one camera's view."""

    time: Time
    camera: str


Traveller: TypeAlias = Sequence[Pass]
"""One person's passes, in order."""


class Walk(NamedTuple):
    start: Time
    end: Time
    cameras: frozenset[str]


class Share(NamedTuple):
    """The walks past a camera's neighbours, by whether it saw them, or the camera of another lane did."""

    seen: int
    missed: int
    in_other_lanes: int

    @property
    def total(self) -> int:
        return self.seen + self.missed + self.in_other_lanes

    @property
    def own_part(self) -> float:
        """The share that it saw itself."""
        return self.seen / max(self.total, 1)

    @property
    def covered(self) -> float:
        """The share that it or a lane beside it saw. Nothing tells in which lane the others walked."""
        return (self.seen + self.in_other_lanes) / max(self.total, 1)


def may_share_walks(camera: str, other: str, directions: Mapping[str, Direction]) -> bool:
    """Whether one walk can pass both: it cannot if one faces the way in and the other the way out."""
    return camera not in directions or other not in directions or directions[camera] is directions[other]


def sample_travellers(store: Store, start: Time, faces: NDArray[np.int64]) -> list[Traveller]:
    """Give everyone on a small site, and a bounded sample on a large one.

    `faces` counts the site's faces in each quarter of an hour from `start`, and the sample is spread as they are. Half
    of it is of the last day, which tells how the cameras are now.
    """
    if store.count_people() <= MOST_SAMPLED:
        return _travellers(store.timelines())
    busy = np.flatnonzero(faces)
    if not len(busy):
        return []
    last_day = np.where(np.arange(len(faces)) > busy[-1] - DAY // QUARTER, faces, 0)
    moments = Counter([*_spread_over(faces), *_spread_over(last_day)])
    people_a_moment = MOST_SAMPLED // moments.total()
    people = set[str]()
    for quarter, times in moments.items():
        people.update(store.people_seen(start + quarter * QUARTER, END_OF_TIME, times * people_a_moment))
    return _travellers(store.timelines_of(people))


def _spread_over(faces: NDArray[np.int64]) -> list[int]:
    """Choose quarters of an hour with equal numbers of faces between them."""
    running_total = np.cumsum(faces)
    steps = (np.arange(_MOMENTS_SAMPLED) + 0.5) / _MOMENTS_SAMPLED
    return [int(quarter) for quarter in np.searchsorted(running_total, steps * running_total[-1])]


def _travellers(timelines: Iterable[Timeline]) -> list[Traveller]:
    travellers: list[Traveller] = []
    for timeline in timelines:
        passes = []
        last_seen: dict[str, Time] = {}
        for start, end, camera, _ in sorted(timeline.presences):
            if camera not in last_seen or start - last_seen[camera] > _SAME_PASS:
                passes.append(Pass(start, camera))
            last_seen[camera] = end
        if len(passes) <= _MOST_PASSES:
            travellers.append(passes)
    return travellers


class Walks:
    """The travellers' walks. A walk ends after a long pause, or at a camera that faces the other way."""

    def __init__(self, travellers: Iterable[Traveller], directions: Mapping[str, Direction]) -> None:
        self._directions = directions
        walks = [walk for passes in travellers for walk in self._walks_of(passes)]
        self._starts = np.array([walk.start for walk in walks], np.int64)
        self._ends = np.array([walk.end for walk in walks], np.int64)
        self._past: dict[str, list[int]] = defaultdict(list)
        """The numbers of the walks past each camera."""
        for number, walk in enumerate(walks):
            for camera in walk.cameras:
                self._past[camera].append(number)
        self._together = Counter(pair for walk in walks for pair in permutations(walk.cameras, 2))
        lengths = [walk.end - walk.start for walk in walks if len(walk.cameras) > 1]
        self.usual_length: Time = int(np.quantile(lengths, 0.9)) if lengths else 0
        """Nine in ten walks take no longer."""

    def neighbours_of(self, camera: str) -> list[str]:
        """The cameras that see the same walks as this one."""
        return sorted(
            other
            for other in self._past
            if self._together[camera, other] >= _FEWEST_SHARED and self._overlap(camera, other) >= _NEIGHBOURS_SHARE
        )

    def share_of(self, camera: str, start: Time, end: Time) -> Share:
        """Count the walks past the camera's neighbours that lie between two times."""
        neighbours = self.neighbours_of(camera)
        other_lanes = {
            other
            for other in self._past
            if other != camera
            and may_share_walks(camera, other, self._directions)
            and self._overlap(camera, other) <= _OTHER_LANES_SHARE
        }
        counted = self._past_any(neighbours) & (self._starts >= start) & (self._ends <= end)
        seen = counted & self._past_any([camera])
        elsewhere = counted & ~seen & self._past_any(other_lanes)
        return Share(int(seen.sum()), int((counted & ~seen & ~elsewhere).sum()), int(elsewhere.sum()))

    def _past_any(self, cameras: Iterable[str]) -> NDArray[np.bool_]:
        """For each walk, whether it passed any of these."""
        passed = np.zeros(len(self._starts), bool)
        for camera in cameras:
            passed[self._past.get(camera, [])] = True
        return passed

    def _overlap(self, camera: str, other: str) -> float:
        """The share of the quieter camera's walks that pass both."""
        fewer = min(len(self._past.get(camera, ())), len(self._past.get(other, ())))
        return self._together[camera, other] / max(fewer, 1)

    def _walks_of(self, passes: Traveller) -> list[Walk]:
        runs: list[list[Pass]] = []
        heading = None
        for one in passes:
            direction = self._directions.get(one.camera)
            has_turned = direction and heading and direction is not heading
            if not runs or has_turned or one.time - runs[-1][-1].time > LONGEST_STEP:
                runs.append([])
                heading = None
            runs[-1].append(one)
            heading = heading or direction
        return [Walk(run[0].time, run[-1].time, frozenset(one.camera for one in run)) for run in runs]
