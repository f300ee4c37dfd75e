"""Judging one camera's footage and faces against its own habits and the other cameras."""

from dataclasses import replace
from functools import cached_property
from statistics import median

import numpy as np

from facestream.cameras.coverage import MINUTES_A_DAY, MINUTES_A_QUARTER, QUARTERS_A_DAY, Footage
from facestream.cameras.faults import Fault, Trouble
from facestream.cameras.gaps import Cause, Gap, GapJudge
from facestream.cameras.outages import FILES_DELAY, expected_until, is_live
from facestream.cameras.survey import Survey
from facestream.cameras.walks import Share, may_share_walks
from facestream.session.feature import Level
from facestream.times import DAY, END_OF_TIME, MINUTE, SECOND, Time

# Fewer faces or walks than this tell nothing.
_FEWEST_JUDGED = 20
_FEWEST_FOR_ADVICE = 5
_BUSY_QUARTERS_BEFORE_BLAME = 8
_FEWEST_USUAL_DAYS = 2
_MINUTES_BEFORE_ADVICE = 3 * 60
# Of what the camera's usual day and the others' present one lead to expect.
_FEW_FACES = 0.25
_LOW_SHARE = 0.5


class Examination:
    """One camera's figures, and the faults that they show. `are_streams_counted` says whether any stream is, now."""

    def __init__(self, survey: Survey, camera: str, *, are_streams_counted: bool) -> None:
        self._survey = survey
        self._camera = camera
        self._own = survey.coverage.of(camera)
        self._coverage = replace(survey.trusted, cameras=survey.trusted.cameras | {camera: self._own})
        self._directions = survey.session.rulebook.directions
        self._others = {name: footage for name, footage in self._coverage.cameras.items() if name != camera}
        self._same_way = [own for name, own in self._others.items() if may_share_walks(camera, name, self._directions)]
        self._is_live = are_streams_counted and is_live(survey.heard.get(camera))
        self._site_end = self._coverage.time_of((self._coverage.extent or (0, 0))[1])
        self._gaps = GapJudge(self._coverage, camera, self._directions, self._judged_until, is_live=self._is_live)

    # Figures.

    @cached_property
    def outages(self) -> list[Gap]:
        """Those after its first footage. A camera that was put up later was not out before."""
        first = self._own.extent[0] if self._own.lit.any() and self._own.extent else 0
        return self._gaps.outages(max(first, self._coverage.minute_of(self._survey.start)), len(self._own.lit))

    @cached_property
    def faces_in_last_day(self) -> int:
        return self._faces_by_day(self._own)[0]

    @cached_property
    def usual_faces(self) -> float | None:
        return self._usual_faces(self._own)

    @cached_property
    def share(self) -> float | None:
        """Of its neighbours' travellers, since its first footage."""
        share = self._share_between(-END_OF_TIME, END_OF_TIME)
        return share.covered if share.total >= _FEWEST_FOR_ADVICE else None

    # Faults.

    def faults(self) -> list[Fault]:
        """Give the fault that explains the most, and then any past outages."""
        if ongoing := self._ongoing_outage():
            return [ongoing]
        worst = self._nothing_usable() or self._no_faces() or self._fallen_off() or self._always_misses()
        return [fault for fault in (worst, self._was_out()) if fault]

    def _ongoing_outage(self) -> Fault | None:
        if not self.outages or self._own.lit[self.outages[-1].start :].any():
            return None
        outage = self.outages[-1]
        if not self._own.lit.any():
            return Fault(Trouble.DARK if outage.cause is Cause.DARK else Trouble.SILENT, Level.PROBLEM)
        went_dark = int(np.flatnonzero(self._own.lit)[-1]) + 1
        if outage.cause is Cause.DARK or self._ended_dark_among_people(went_dark):
            # If every camera is dark, the hall is probably closed.
            is_alone = any(other.lit[outage.start : outage.end].any() for other in self._others.values())
            level = Level.PROBLEM if is_alone else Level.ADVICE
            return Fault(Trouble.DARK, level, since=self._survey.session.local(self._coverage.time_of(went_dark)))
        stopped = self._survey.last_filmed[self._camera]
        may_be_closed = not self._gaps.films_round_the_clock and self._have_travellers_moved(stopped)
        level = Level.ADVICE if may_be_closed else Level.PROBLEM
        return Fault(Trouble.STOPPED, level, since=self._survey.session.local(stopped))

    def _ended_dark_among_people(self, went_dark: int) -> bool:
        """Black photos can be the same to the byte. Then only the first is counted, and the camera seems to stop."""
        dark = np.flatnonzero(self._own.filmed[went_dark:]) + went_dark
        return len(dark) == 1 and any(other.faces[dark[0] // MINUTES_A_QUARTER] for other in self._same_way)

    def _nothing_usable(self) -> Fault | None:
        """Too little has happened to call it an outage: it may be night, or its first traveller may be yet to come."""
        if self._own.lit.any():
            return None
        if self._own.extent:
            return Fault(Trouble.DARK, Level.ADVICE)
        first, end = self._coverage.extent or (0, 0)
        return Fault(Trouble.SILENT, Level.ADVICE) if end - first >= _MINUTES_BEFORE_ADVICE else None

    def _no_faces(self) -> Fault | None:
        if not self._own.extent or self._own.faces.any():
            return None
        meanwhile = sum((other.faces for other in self._same_way), np.zeros_like(self._own.faces))
        meanwhile = meanwhile[self._own.lit_minutes > 0]
        turned_away = self._survey.turned_away.get(self._camera)
        has_filmed_a_day = self._own.extent[1] - self._own.extent[0] >= MINUTES_A_DAY
        has_had_time = has_filmed_a_day or np.count_nonzero(meanwhile) >= _BUSY_QUARTERS_BEFORE_BLAME
        faces_missed = max(int(meanwhile.sum()), turned_away.total() if turned_away else 0)
        if self._has_region:
            is_worth_a_look = faces_missed >= _FEWEST_FOR_ADVICE
        else:
            is_worth_a_look = faces_missed >= _FEWEST_JUDGED and self._own.lit.sum() >= MINUTES_A_QUARTER
        if not has_filmed_a_day and not is_worth_a_look:
            return None
        return Fault(
            Trouble.EMPTY_REGION if self._has_region else Trouble.NO_FACES,
            Level.PROBLEM if has_had_time and faces_missed >= _FEWEST_JUDGED else Level.ADVICE,
            reason=turned_away.most_common(1)[0][0] if turned_away else None,
        )

    def _fallen_off(self) -> Fault | None:
        """Whether the last day is far worse than those before, by the travellers or else by the faces."""
        day_start = self._site_end - DAY
        if any(outage.end > self._coverage.minute_of(day_start) for outage in self.outages):
            return None
        if self._have_travellers_moved(day_start):
            return None
        before = self._share_between(-END_OF_TIME, day_start)
        lately = self._share_between(day_start, END_OF_TIME)
        if min(before.seen, lately.total * before.own_part) < _FEWEST_JUDGED:
            return self._few_faces()
        kept = lately.own_part / before.own_part
        if kept >= _LOW_SHARE:
            return None
        return Fault(
            Trouble.MISSES_TRAVELLERS,
            Level.PROBLEM,
            found=kept * before.covered,
            usual=before.covered,
            others=self._survey.walks.neighbours_of(self._camera),
        )

    def _few_faces(self) -> Fault | None:
        """A quiet day is quiet for the others too, so they set the scale."""
        neighbours = [self._coverage.of(name) for name in self._survey.walks.neighbours_of(self._camera)]
        others = neighbours or self._same_way
        scales = [self._faces_by_day(other)[0] / usual for other in others if (usual := self._usual_faces(other))]
        if not self.usual_faces or not scales:
            return None
        expected = self.usual_faces * min(median(scales), 1)
        if expected < _FEWEST_JUDGED or self.faces_in_last_day >= _FEW_FACES * expected:
            return None
        return Fault(Trouble.FEW_FACES, Level.ADVICE, found=self.faces_in_last_day, usual=self.usual_faces)

    def _always_misses(self) -> Fault | None:
        """This is only advice, since the others' travellers may have a way round that no camera watches."""
        share = self._share_between(-END_OF_TIME, END_OF_TIME)
        if self.outages or share.total < 2 * _FEWEST_JUDGED or share.covered >= _LOW_SHARE:
            return None
        neighbours = self._survey.walks.neighbours_of(self._camera)
        return Fault(Trouble.MISSES_TRAVELLERS, Level.ADVICE, found=share.covered, others=neighbours)

    def _was_out(self) -> Fault | None:
        if not self.outages:
            return None
        minutes = sum(outage.end - outage.start for outage in self.outages)
        last = self._survey.session.local(self._coverage.time_of(self.outages[-1].start))
        return Fault(Trouble.OUTAGES, Level.ADVICE, since=last, seconds=minutes * MINUTE / SECOND)

    # What those go by.

    @cached_property
    def _judged_until(self) -> int:
        """The minute up to which the camera should have footage: now if it is live, or else as far as the others'."""
        own_end = self._own.extent[1] if self._own.extent else 0
        if self._is_live:
            heard = self._survey.heard[self._camera]
            return max(self._coverage.minute_of(expected_until(heard, self._survey.session.clock())), own_end)
        extents = [other.extent for other in self._others.values() if other.extent]
        # One that began only after this one's end tells nothing: somebody may be counting a few recordings of each.
        ends = sorted(end for first, end in extents if first < own_end or not self._own.lit.any()) or [own_end]
        # One camera that runs some hours past the rest may have a clock that is fast.
        until = ends[-2] if len(ends) > 1 and ends[-1] - own_end < MINUTES_A_DAY else ends[-1]
        is_only_late = self._own.extent and until - own_end < FILES_DELAY // MINUTE
        return own_end if is_only_late else until

    @cached_property
    def _has_region(self) -> bool:
        return any(own.name == self._camera and own.region for own in self._survey.session.settings.cameras)

    def _faces_by_day(self, footage: Footage) -> list[int]:
        """Its faces in each 24 hours since its first footage, from the site's last backwards."""
        end = -(-self._coverage.minute_of(self._site_end) // MINUTES_A_QUARTER)
        first = footage.extent[0] // MINUTES_A_QUARTER if footage.extent else end
        # The first day counts if the camera had most of it.
        earlier = range(end - QUARTERS_A_DAY, first + QUARTERS_A_DAY // 2, -QUARTERS_A_DAY)
        return [int(footage.faces[max(stop - QUARTERS_A_DAY, 0) : stop].sum()) for stop in (end, *earlier)]

    def _usual_faces(self, footage: Footage) -> float | None:
        """The median of the earlier days that had any."""
        days = [faces for faces in self._faces_by_day(footage)[1:] if faces]
        return median(days) if len(days) >= _FEWEST_USUAL_DAYS else None

    def _share_between(self, start: Time, end: Time) -> Share:
        """Walks that were under way when the footage began or ended are left out."""
        if not self._own.extent:
            return Share(0, 0, 0)
        walks = self._survey.walks
        first = max(self._coverage.time_of(self._own.extent[0]), self._survey.start)
        last = min(self._coverage.time_of(self._judged_until), self._site_end) - walks.usual_length
        return walks.share_of(self._camera, max(start, first), min(end, last))

    def _have_travellers_moved(self, since: Time) -> bool:
        """Whether other lanes have taken over its travellers since then, as they do when its own is closed."""
        before = self._share_between(-END_OF_TIME, since)
        after = self._share_between(since, END_OF_TIME)
        if not before.seen or after.in_other_lanes < _FEWEST_JUDGED:
            return False
        # Were its lane open and its camera blind, its usual part of the walks would be seen by nobody.
        newly_missed = before.covered - after.covered
        return newly_missed < before.own_part / 2
