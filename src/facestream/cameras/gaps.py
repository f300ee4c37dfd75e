"""Telling the gaps in a camera's footage that are outages from those that are not. It reads no store.

Most gaps are harmless: a camera that records on motion has thousands, and a hall may close at night. So a gap is an
outage only where the camera's own habit, or the cameras that are usually busy with it, say that it should have filmed.
"""

from collections.abc import Iterator, Mapping
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from facestream.cameras.coverage import (
    MINUTES_A_DAY,
    MINUTES_A_QUARTER,
    QUARTERS_A_DAY,
    QUARTERS_AN_HOUR,
    Counts,
    Coverage,
    Flags,
    Footage,
)
from facestream.cameras.walks import may_share_walks
from facestream.crossings import Direction

# In minutes.
_SHORTEST_OUTAGE = 10
_SHORTEST_STEADY_STREAM = 60
_ABOUT_A_DAY = 23 * 60
# A camera films round the clock if it has this share of all the minutes from its first to its last.
_ROUND_THE_CLOCK = 0.9
# What happens on this share of the occasions, and on at least so many, is a habit.
_HABIT = 0.75
_FEWEST_OCCASIONS = 2
# A partner is a camera that is busy in this share of the same quarters of an hour, and nearly as many as any other is.
_LEAST_LIKENESS = 0.6
_LIKENESS_MARGIN = 0.15
# The busy quarters of an hour that a camera must miss: of a partner, or of any camera.
_MISSED_OF_A_PARTNER = 6
_MISSED_OF_ANY = 24
# A quiet site has few busy quarters. So it is enough to miss these faces: a partner's in a day, or anyone's in two.
_FACES_MISSED_OF_A_PARTNER = 8
_FACES_MISSED_OF_ANY = 20
# With less than this share of its usual faces, a camera is not busy. It may be seeing only the night guard.
_LEAST_OF_USUAL = 0.25
# What the others must have seen before a camera with no usable footage at all is blamed.
_QUARTERS_BEFORE_BLAME = 8
_FACES_BEFORE_BLAME = 20


class Cause(StrEnum):
    """Why a camera saw nothing."""

    NO_FOOTAGE = "no footage"
    DARK = "dark"
    OVER_QUOTA = "over quota"
    """It filmed, and was not counted. Such an outage is recorded, and not judged from the gaps."""


class Gap(NamedTuple):
    """The minutes from `start` up to `end`, as the coverage numbers them."""

    start: int
    end: int
    cause: Cause

    @property
    def quarters(self) -> slice:
        """The quarters of an hour that lie wholly within it."""
        return slice(-(-self.start // MINUTES_A_QUARTER), self.end // MINUTES_A_QUARTER)


class GapJudge:
    """Finds one camera's outages, up to the minute `until`.

    A camera that `is_live` is expected to go on. The footage of any other may simply be all that there is to count.
    """

    def __init__(
        self, coverage: Coverage, camera: str, directions: Mapping[str, Direction], until: int, *, is_live: bool
    ) -> None:
        self._coverage = coverage
        self._is_live = is_live
        self._own = coverage.of(camera)
        self._others = {name: footage for name, footage in coverage.cameras.items() if name != camera}
        self._same_way = [name for name in self._others if may_share_walks(camera, name, directions)]
        self._surely_same_way = [name for name in self._same_way if camera in directions and name in directions]
        self._since, site_end = coverage.extent or (0, 0)
        self._site_minutes = site_end - self._since
        is_expected_to_go_on = is_live or self._site_minutes >= MINUTES_A_DAY
        self._until = until if is_expected_to_go_on else min(until, site_end)

    def outages(self, start: int, end: int) -> list[Gap]:
        """Give the whole of each outage that touches the minutes from `start` up to `end`, earliest first."""
        if self._until <= self._since:
            return []
        if self._own.lit.any():
            found = [self._part_missed(gap) for gap in self._gaps(start, end)]
        else:
            found = [self._with_nothing_usable()]
        return [outage for outage in found if outage and max(outage.start, start) < min(outage.end, end)]

    def _gaps(self, start: int, end: int) -> Iterator[Gap]:
        """Yield the runs with no usable minute. One that holds dark footage is cut where that begins and ends."""
        lit = self._own.lit[self._since : self._until]
        edges = np.flatnonzero(np.diff(lit, prepend=True, append=True)).reshape(-1, 2) + self._since
        are_wanted = (edges[:, 1] - edges[:, 0] >= _SHORTEST_OUTAGE) & (edges[:, 0] < end) & (edges[:, 1] > start)
        for first, last in edges[are_wanted].tolist():
            dark = np.flatnonzero(self._own.filmed[first:last]) + first
            if not len(dark):
                yield Gap(first, last, Cause.NO_FOOTAGE)
                continue
            pieces = [
                Gap(first, int(dark[0]), Cause.NO_FOOTAGE),
                Gap(int(dark[0]), int(dark[-1]) + 1, Cause.DARK),
                Gap(int(dark[-1]) + 1, last, Cause.NO_FOOTAGE),
            ]
            yield from (piece for piece in pieces if piece.end - piece.start >= _SHORTEST_OUTAGE)

    def _part_missed(self, gap: Gap) -> Gap | None:
        """Cut a gap down to the part in which the camera should have filmed, if there is any."""
        if gap.cause is Cause.NO_FOOTAGE and self.films_round_the_clock:
            return gap
        if gap.cause is Cause.DARK and self._is_dark_all_day(gap):
            return gap
        quarters = gap.quarters
        if quarters.stop <= quarters.start:
            return None
        compared = self._in_service.copy()
        compared[quarters] = False
        missed = self._usually_filmed(quarters, compared) | self._missed_while_others_were_busy(quarters, compared)
        if not missed.any():
            return None
        first, last = np.flatnonzero(missed)[[0, -1]].tolist()
        start = gap.start if first == 0 else (quarters.start + first) * MINUTES_A_QUARTER
        end = gap.end if last == len(missed) - 1 else (quarters.start + last + 1) * MINUTES_A_QUARTER
        return Gap(start, end, gap.cause)

    def _is_dark_all_day(self, gap: Gap) -> bool:
        """No night lasts a day while people pass other cameras."""
        were_people_about = any(other.faces[gap.quarters].any() for other in self._others.values())
        return gap.end - gap.start >= MINUTES_A_DAY and were_people_about

    def _usually_filmed(self, quarters: slice, compared: Flags) -> Flags:
        """Of these quarters of an hour, those of which the camera usually has every minute at that time of day."""
        time_of_day = self._coverage.time_of_day
        is_whole = self._own.lit_minutes == MINUTES_A_QUARTER
        days = np.bincount(time_of_day[compared], minlength=QUARTERS_A_DAY)
        whole = np.bincount(time_of_day[compared & is_whole], minlength=QUARTERS_A_DAY)
        is_habit: Flags = (whole >= _FEWEST_OCCASIONS) & (whole >= _HABIT * days)
        return is_habit[time_of_day[quarters]]

    def _missed_while_others_were_busy(self, quarters: slice, compared: Flags) -> Flags:
        """Of these quarters of an hour, those in which another camera was busy, if there are too many for chance."""
        missed = np.zeros(quarters.stop - quarters.start, bool)
        if len(missed) < _MISSED_OF_A_PARTNER:
            return missed
        partners = self._partners(compared)
        for name, other in self._others.items():
            faces = other.faces[quarters]
            if self.is_only_a_sample and _may_be_another_recording(faces):
                continue
            fewest = _MISSED_OF_A_PARTNER if name in partners else _MISSED_OF_ANY
            if self._went_on_for_days(faces, is_partner=name in partners):
                missed |= faces > 0
            elif np.count_nonzero(faces) >= fewest:
                expected = self._expected_with(other, quarters, compared)
                if np.count_nonzero(expected) >= fewest:
                    missed |= expected
        return missed

    def _went_on_for_days(self, faces: Counts, *, is_partner: bool) -> bool:
        """Whether another camera, whose `faces` during a gap these are, saw enough for long enough to need no habit."""
        days = (len(faces) - int(np.argmax(faces[::-1] > 0))) // QUARTERS_A_DAY
        if is_partner:
            return days >= 1 and int(faces.sum()) >= _FACES_MISSED_OF_A_PARTNER
        return days >= 2 and min(int(faces.sum()), int(self._own.faces.sum())) >= _FACES_MISSED_OF_ANY

    def _partners(self, compared: Flags) -> set[str]:
        """The cameras that are busy when this one is, and quiet when it is."""
        own = compared & (self._own.faces > 0)
        likeness = {}
        for name in self._same_way:
            other = compared & (self._others[name].faces > 0)
            likeness[name] = int((own & other).sum()) / max(int((own | other).sum()), 1)
        least = max(_LEAST_LIKENESS, max(likeness.values(), default=0) - _LIKENESS_MARGIN)
        return {name for name, value in likeness.items() if value >= least}

    def _expected_with(self, other: Footage, quarters: slice, compared: Flags) -> Flags:
        """Of these quarters of an hour, those in which the other was busy, at an hour when this one then films too."""
        usual_faces = other.faces.sum() / np.count_nonzero(other.faces)
        is_busy = other.faces >= _LEAST_OF_USUAL * usual_faces
        hours = self._coverage.time_of_day // QUARTERS_AN_HOUR
        occasions = np.bincount(hours[compared & is_busy], minlength=24)
        together = np.bincount(hours[compared & is_busy & (self._own.lit_minutes > 0)], minlength=24)
        # An hour of the day that has hardly been seen is taken to be like the others.
        is_habit_overall = together.sum() >= max(_HABIT * occasions.sum(), _MISSED_OF_A_PARTNER)
        is_habit = np.where(occasions >= _FEWEST_OCCASIONS, together >= _HABIT * occasions, is_habit_overall)
        expected: Flags = is_busy[quarters] & is_habit[hours[quarters]]
        return expected

    def _with_nothing_usable(self) -> Gap | None:
        """A camera with no usable footage has no habit to go by. It is out once the others have seen enough."""
        own = self._own
        if own.extent:
            outage = Gap(own.extent[0], max(self._until, own.extent[0]), Cause.DARK)
        else:
            outage = Gap(self._since, self._until, Cause.NO_FOOTAGE)
        nobody = np.zeros_like(own.faces)
        anywhere = sum((other.faces for other in self._others.values()), nobody)
        # The way out can be empty for hours after a hall has opened.
        same_way = sum((self._others[name].faces for name in self._surely_same_way), nobody)
        if self._site_minutes >= MINUTES_A_DAY:
            return outage
        if np.count_nonzero(same_way) >= _QUARTERS_BEFORE_BLAME and same_way.sum() >= _FACES_BEFORE_BLAME:
            return outage
        were_people_about = anywhere[own.filmed_quarters].any()
        return outage if were_people_about else None

    @cached_property
    def _in_service(self) -> Flags:
        """The quarters of an hour from the camera's first footage to its last. Its habits are learnt from those."""
        first, end = self._own.extent or (0, 0)
        in_service = np.zeros(len(self._own.faces), bool)
        in_service[first // MINUTES_A_QUARTER : -(-end // MINUTES_A_QUARTER)] = True
        return in_service

    @cached_property
    def films_round_the_clock(self) -> bool:
        """A stream shows that within an hour. An hour's recording shows only that somebody exported an hour."""
        shortest = _SHORTEST_STEADY_STREAM if self._is_live else _ABOUT_A_DAY
        return self._is_steady and self._minutes_in_service >= shortest

    @cached_property
    def is_only_a_sample(self) -> bool:
        """Whether its footage is one recording or a few clips, within a day. Nothing says that more was to come."""
        if self._is_live or self._minutes_in_service >= _ABOUT_A_DAY:
            return False
        return self._is_steady or int(self._own.filmed_quarters.sum()) < _MISSED_OF_A_PARTNER

    @cached_property
    def _is_steady(self) -> bool:
        return int(self._own.lit.sum()) >= _ROUND_THE_CLOCK * self._minutes_in_service

    @cached_property
    def _minutes_in_service(self) -> int:
        first, end = self._own.extent or (0, 0)
        return end - first


def _may_be_another_recording(faces: Counts) -> bool:
    """Whether a camera, whose `faces` during a gap these are, neither went straight on nor was busy for long later."""
    went_straight_on = np.count_nonzero(faces[:_MISSED_OF_ANY]) >= _MISSED_OF_A_PARTNER
    return not went_straight_on and int(np.count_nonzero(faces)) < _MISSED_OF_ANY
