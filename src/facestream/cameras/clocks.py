"""Judging each camera's clock against those of the others. It reads no store.

Cameras along one walk see a traveller minutes apart. If nearly all of a camera's travellers reach the others hours
earlier or later, and all by the same amount, that amount is an error of a clock.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

import numpy as np

from facestream.cameras.coverage import Coverage
from facestream.cameras.walks import LONGEST_STEP, Traveller, may_share_walks
from facestream.crossings import Direction
from facestream.times import HOUR, MINUTE, Time
from facestream.writer.cameras import Heard

# A clock is judged by the camera's latest passes, so that one which has just gone wrong or been set is noticed.
_LATEST_PASSES = 60
_FEWEST_PEOPLE = 8
# A camera is in step if this share of its passes are part of a walk past others.
_LEAST_IN_STEP = 0.25
_CLOSE_AGREEMENT = 15 * MINUTE
# An offset must hold for this share of the passes, to within this span.
_LEAST_SUPPORT = 0.5
_SPAN = 20 * MINUTE
# A third camera sides with the one of two whose hours of footage differ from its own by this much less.
_FAR_CLOSER = 3
# Failing that, so many more travellers must come and go by turns under one of the two clocks.
_FEWEST_IN_TURN = 3
# A stream's frames are stored within this long of their capture, and so far off that is no mere backlog.
_PROMPT = MINUTE
_SURELY_AHEAD = 5 * MINUTE


class ClockReading(NamedTuple):
    """How far a camera's times are ahead of those of `others`. The time to walk between them is part of it."""

    offset: Time
    others: list[str]
    """Empty if it was read against this machine's clock."""
    is_wrong: bool = False
    is_disputed: bool = False
    """One of two clocks is wrong, and nothing tells which."""


class _Passing(NamedTuple):
    """One pass, with how long after each of the same person's passes at other cameras it came."""

    time: Time
    traveller: int
    delays: list[tuple[Time, str]]

    @property
    def nearby(self) -> list[tuple[Time, str]]:
        return [(delay, camera) for delay, camera in self.delays if abs(delay) <= LONGEST_STEP]


def read_clocks(
    travellers: Sequence[Traveller], coverage: Coverage, directions: Mapping[str, Direction]
) -> dict[str, ClockReading]:
    """Give a reading for each camera that shares enough travellers with others."""
    passings = _passings(travellers, directions)
    ever_in_step = {camera: found for camera, own in passings.items() if (found := _in_step(own))}
    readings = {}
    disagreements: dict[str, dict[str, Time]] = defaultdict(dict)
    for camera, own in passings.items():
        if (reading := _reading(own)) is None:
            continue
        if abs(reading.offset) <= LONGEST_STEP:
            readings[camera] = reading
            continue
        for other in reading.others:
            disagreements[camera][other] = reading.offset
            disagreements[other].setdefault(camera, -reading.offset)

    def standing(camera: str) -> int:
        """Lower for a camera that more others contradict, or that none has ever closely agreed with."""
        has_agreed = camera in ever_in_step and abs(ever_in_step[camera].offset) <= _CLOSE_AGREEMENT
        # A wrong clock is off by one amount from them all.
        offsets = disagreements[camera].values()
        contradicting = max(sum(abs(offset - other) <= _SPAN for other in offsets) for offset in offsets)
        return has_agreed - 2 * contradicting

    for camera, offsets in disagreements.items():
        other = max(sorted(offsets), key=standing)
        lead = (
            standing(camera) - standing(other)
            or _votes_for(camera, other, coverage, directions)
            or _lead_in_turns(camera, other, travellers, directions)
        )
        if lead <= 0:
            alike = {name: offset for name, offset in offsets.items() if abs(offset - offsets[other]) <= _SPAN}
            offset = median_low(alike.values())
            readings[camera] = ClockReading(offset, sorted(alike), is_wrong=lead < 0, is_disputed=lead == 0)
    return readings


def read_streams_clocks(streams: Mapping[str, Heard]) -> dict[str, ClockReading]:
    """Find the streams whose frames are dated far from when they were stored.

    One that is behind may only be waiting in a backlog, or be a replay. It is blamed if most of the others are prompt.
    """
    # The last frames of one that stopped during a backlog would look late for ever.
    lately = max((heard.stored for heard in streams.values()), default=0) - HOUR
    offsets = {camera: heard.captured - heard.stored for camera, heard in streams.items() if heard.stored > lately}
    prompt = sorted(camera for camera, offset in offsets.items() if abs(offset) <= _PROMPT)
    are_most_prompt = 2 * len(prompt) >= len(offsets)
    return {
        camera: ClockReading(offset, [], is_wrong=True)
        for camera, offset in offsets.items()
        if offset > _SURELY_AHEAD or (offset < -LONGEST_STEP and are_most_prompt)
    }


def _passings(travellers: Iterable[Traveller], directions: Mapping[str, Direction]) -> dict[str, list[_Passing]]:
    """Each camera's passes, in order."""
    passings = defaultdict(list)
    for number, passes in enumerate(travellers):
        for time, camera in passes:
            delays = [
                (time - other.time, other.camera)
                for other in passes
                if other.camera != camera and may_share_walks(camera, other.camera, directions)
            ]
            passings[camera].append(_Passing(time, number, delays))
    return {camera: sorted(own) for camera, own in passings.items()}


def _reading(passings: list[_Passing]) -> ClockReading | None:
    """Read a clock from a camera's passes. An offset of hours must be well borne out, as people keep regular hours."""
    latest = passings[-_LATEST_PASSES:]
    if in_step := _in_step(latest):
        return in_step
    # One that has had neighbours is compared only with them. If they have failed, it is not held against the way out.
    neighbours = _often_nearby(passings)
    return _commonest_delay(latest, neighbours) if neighbours else _commonest_delay(passings, None)


def _in_step(passings: list[_Passing]) -> ClockReading | None:
    """A reading from the passes that are part of a walk past other cameras, if they are more than chance."""
    in_walks = [nearby for passing in passings if (nearby := passing.nearby)]
    if len(in_walks) < max(_FEWEST_PEOPLE, _LEAST_IN_STEP * len(passings)):
        return None
    return _summary([found for nearby in in_walks for found in nearby])


def _often_nearby(passings: list[_Passing]) -> set[str]:
    """The cameras of many of these walks. The few people who turn round at once do not add the way out."""
    cameras = Counter(camera for passing in passings for camera in {camera for _, camera in passing.nearby})
    return {camera for camera, count in cameras.items() if count >= _LEAST_IN_STEP * len(passings)}


def _commonest_delay(passings: list[_Passing], among: set[str] | None) -> ClockReading | None:
    """A reading from the delay that most passes share, if there is one and it is too long for a walk."""
    delays = sorted(
        (delay, camera, number)
        for number, passing in enumerate(passings)
        for delay, camera in passing.delays
        if among is None or camera in among
    )
    if not delays:
        return None
    lengths = np.array([delay for delay, _, _ in delays])
    ends = np.searchsorted(lengths, lengths + _SPAN)
    first = int(np.argmax(ends - np.arange(len(ends))))
    within = delays[first : ends[first]]
    supporting = {number for _, _, number in within}
    people = {passings[number].traveller for number in supporting}
    if len(people) < _FEWEST_PEOPLE or len(supporting) < _LEAST_SUPPORT * len(passings):
        return None
    reading = _summary([(delay, camera) for delay, camera, _ in within])
    return reading if abs(reading.offset) > LONGEST_STEP else None


def _summary(delays: list[tuple[Time, str]]) -> ClockReading:
    """The median delay, and the cameras that have more than a stray part in it."""
    cameras = Counter(camera for _, camera in delays)
    most = max(cameras.values())
    others = sorted(camera for camera, count in cameras.items() if 2 * count >= most)
    return ClockReading(median_low(delay for delay, _ in delays), others)


def _votes_for(camera: str, other: str, coverage: Coverage, directions: Mapping[str, Direction]) -> int:
    """How many more cameras of its direction film at the same hours as `camera` than at the same as `other`."""
    votes = 0
    for name, footage in coverage.cameras.items():
        # With no directions, it would side with whichever stands on its own way.
        if name not in (camera, other) and directions.get(name) is directions.get(camera) is not None:
            ours = int((footage.filmed_quarters != coverage.of(camera).filmed_quarters).sum())
            theirs = int((footage.filmed_quarters != coverage.of(other).filmed_quarters).sum())
            votes += (_FAR_CLOSER * ours < theirs) - (_FAR_CLOSER * theirs < ours)
    return votes


def _lead_in_turns(
    camera: str, other: str, travellers: Iterable[Traveller], directions: Mapping[str, Direction]
) -> int:
    """Give 1 if people's entries and exits alternate clearly better by `camera` than by `other`, and -1 if worse.

    By a wrong clock, someone who makes two trips in a day seems to enter twice and then leave twice.
    """
    opposite = {name for name in directions if not may_share_walks(camera, name, directions)}

    def turns(passes: Traveller, by: str) -> int:
        is_outward = [one.camera in opposite for one in passes if one.camera == by or one.camera in opposite]
        return sum(earlier != later for earlier, later in pairwise(is_outward))

    better = worse = 0
    for passes in travellers:
        counts = Counter(one.camera for one in passes)
        if counts[camera] == counts[other]:
            difference = turns(passes, camera) - turns(passes, other)
            better += difference > 0
            worse += difference < 0
    if max(better, worse) < _FEWEST_IN_TURN + _FAR_CLOSER * min(better, worse):
        return 0
    return 1 if better > worse else -1
