"""Judging one camera's footage and faces against its own habits and the other cameras."""

from dataclasses import replace
from functools import cached_property
from statistics import median

import numpy as np

from facestream.cameras.coverage import MINUTES_A_DAY, MINUTES_A_QUARTER, QUARTERS_A_DAY, Footage
from facestream.cameras.faults import Fault, Trouble
from facestream.cameras.gaps import Cause, Gap, GapJudge
from facestream.cameras.outages import expected_until, is_live, recorded_until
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
_POOR_DAYS_BEFORE_BLAME = 2
# With no other camera to go by, a lull must outlast a weekend.
_POOR_DAYS_ALONE = 3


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
        is_a_stream = is_live(survey.heard.get(camera))
        self._is_live = are_streams_counted and is_a_stream
        self._site_end = self._coverage.time_of((self._coverage.extent or (0, 0))[1])
        self._gaps = GapJudge(self._coverage, camera, self._directions, self._judged_until, is_live=is_a_stream)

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
        if self._have_travellers_moved(day_start):
            return None
        if any(outage.end > self._coverage.minute_of(day_start) for outage in self.outages):
            # The outage explains a poor day, but a short one does not explain several.
            spell = self._coverage.minute_of(self._site_end - self._poor_days * DAY)
            minutes_out = sum(max(outage.end - max(outage.start, spell), 0) for outage in self.outages)
            is_unexplained = self._poor_days >= _POOR_DAYS_BEFORE_BLAME and minutes_out < MINUTES_A_DAY // 4
            if not is_unexplained:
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
        """A quiet day is quiet for the others too, so the nearest that have a usual day set the scale."""
        neighbours = self._survey.walks.neighbours_of(self._camera)
        same_way = [name for name in self._others if may_share_walks(self._camera, name, self._directions)]
        other_way = [name for name in self._others if name not in same_way]
        groups = [neighbours, same_way, other_way] if self._poor_days else [neighbours, same_way]
        nearest = next((names for names in groups if self._busyness(names, 1)), [])
        fault = Fault(Trouble.FEW_FACES, Level.ADVICE, found=self.faces_in_last_day, usual=self.usual_faces)
        if self._is_its_way_blind(same_way, other_way):
            return replace(fault, level=Level.PROBLEM, others=other_way)
        if nearest:
            is_short = self._falls_short_of(nearest, 1) or self._falls_short_of(nearest, max(self._poor_days, 1))
            return replace(fault, others=nearest) if is_short else None
        return fault if self._poor_days >= _POOR_DAYS_ALONE and self._falls_short(busyness=1, days=1) else None

    def _is_its_way_blind(self, same_way: list[str], other_way: list[str]) -> bool:
        """Whether people have for days gone the other way as usual, and no camera has seen them go this way."""
        days = self._poor_days
        if days < _POOR_DAYS_BEFORE_BLAME:
            return False
        since = self._coverage.quarter_of(self._site_end - days * DAY)
        has_had_time = np.count_nonzero(self._own.lit_minutes[since:]) >= _BUSY_QUARTERS_BEFORE_BLAME
        # A lane beside it may have taken its travellers.
        seen_beside = sum(sum(self._faces_by_day(self._others[name])[:days]) for name in same_way)
        is_alone = seen_beside < _FEW_FACES * days * (self.usual_faces or 0)
        return bool(has_had_time and is_alone and self._falls_short_of(other_way, days))

    def _falls_short_of(self, cameras: list[str], days: int) -> bool:
        busyness = self._busyness(cameras, days)
        return bool(busyness) and self._falls_short(min(median(busyness), 1), days)

    def _falls_short(self, busyness: float, days: int) -> bool:
        """Whether it gave few faces in the last days, for a site with this share of its usual travellers."""
        expected = (self.usual_faces or 0) * busyness * days
        return expected >= _FEWEST_JUDGED and sum(self._faces_by_day(self._own)[:days]) < _FEW_FACES * expected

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
        if not self._is_live:
            return recorded_until(self._coverage, self._camera)
        own_end = self._own.extent[1] if self._own.extent else 0
        heard = self._survey.heard[self._camera]
        return max(self._coverage.minute_of(expected_until(heard, self._survey.session.clock())), own_end)

    @cached_property
    def _has_region(self) -> bool:
        return any(own.name == self._camera and own.region for own in self._survey.session.settings.cameras)

    def _faces_by_day(self, footage: Footage) -> list[int]:
        """Its faces in each 24 hours since its first footage, from the site's last backwards."""
        end = -(-self._coverage.minute_of(self._site_end) // MINUTES_A_QUARTER)
        first = footage.extent[0] // MINUTES_A_QUARTER if footage.extent else end
        # The first day counts if the camera had most of it.
        earlier = range(end - QUARTERS_A_DAY, first + QUARTERS_A_DAY // 2, -QUARTERS_A_DAY)
        before = footage.faces_before
        return [before[stop] - before[max(stop - QUARTERS_A_DAY, 0)] for stop in (end, *earlier)]

    def _usual_faces(self, footage: Footage) -> float | None:
        """The median of the earlier days that had any. This camera's poor days are left out, or they become usual."""
        days = [faces for faces in self._faces_by_day(footage)[max(self._poor_days, 1) :] if faces]
        fewest = 1 if self._poor_days >= _POOR_DAYS_BEFORE_BLAME else _FEWEST_USUAL_DAYS
        return median(days) if len(days) >= fewest else None

    @cached_property
    def _poor_days(self) -> int:
        """For how many days on end, up to the last, it has given few faces. It is 0 unless it still films."""
        days = self._faces_by_day(self._own)
        best = sorted(faces for faces in days if faces)[-2:]
        if not best or not self._own.lit[self._coverage.minute_of(self._site_end - DAY) :].any():
            return 0
        # Its best day may have been a rush, so the second best is the measure.
        return next(number for number, faces in enumerate(days) if faces >= _FEW_FACES * best[0])

    def _busyness(self, cameras: list[str], days: int) -> list[float]:
        """The faces of each in the last days, as a share of its usual ones. Those with no usual day are left out."""
        return [
            sum(self._faces_by_day(other)[:days]) / (days * usual)
            for other in map(self._coverage.of, cameras)
            if (usual := self._usual_faces(other))
        ]

    def _share_between(self, start: Time, end: Time) -> Share:
        """Walks that were under way when the footage began or ended are left out."""
        if not self._own.extent:
            return Share(0, 0, 0)
        walks = self._survey.walks
        first = max(self._coverage.time_of(self._own.extent[0]), self._survey.start)
        # A sample misses nobody who came after it.
        until = self._own.extent[1] if self._gaps.is_only_a_sample and not self.outages else self._judged_until
        last = min(self._coverage.time_of(until), self._site_end) - walks.usual_length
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
