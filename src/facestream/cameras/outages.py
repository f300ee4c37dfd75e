"""When a day's count lacked a camera."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from operator import attrgetter

from facestream.cameras.coverage import MINUTES_A_DAY, Coverage, first_filmed, read_coverage
from facestream.cameras.gaps import Cause, GapJudge
from facestream.quotas.pauses import pauses_within
from facestream.session.session import Session
from facestream.session.windows import day_bounds
from facestream.store.tallies import QUARTER
from facestream.times import DAY, HOUR, MINUTE, Time
from facestream.writer.cameras import Heard, cameras_heard

# Habits are learnt from so long before and after the day.
_DAYS_COMPARED = 7 * DAY
# A recorder hands over a file only once that is complete, and a stream takes a moment to be counted.
FILES_DELAY = 90 * MINUTE
_STREAMS_DELAY = 2 * MINUTE


@dataclass(frozen=True)
class Outage:
    """A time in which a camera should have filmed, and gave nothing usable. Times are in the site's zone."""

    camera: str
    start: datetime
    end: datetime
    cause: Cause


def outages_on(session: Session, day: date) -> list[Outage]:
    """Give the outages of the configured cameras, cut to one of the site's days, by camera and then by time.

    None reaches past now, or back before a camera was put up. A site that configures no camera gets those of the
    cameras in its footage. Live footage that a quota kept from being counted is always one, however short.
    """
    start, end = day_bounds(session, day)
    coverage = read_coverage(session, start - _DAYS_COMPARED, end + _DAYS_COMPARED)
    heard = cameras_heard(session.store)
    put_up = first_filmed(session.store)
    last = coverage.minute_of(end)
    outages = []
    for camera in sorted([camera.name for camera in session.settings.cameras] or coverage.cameras):
        # A camera that has never had footage is out all day.
        first = coverage.minute_of(max(start, put_up.get(camera, start)))
        until = _listed_until(coverage, camera, heard.get(camera), session.clock())
        judge = GapJudge(coverage, camera, session.rulebook.directions, until, is_live=is_live(heard.get(camera)))
        for gap in judge.outages(first, last):
            began = session.local(coverage.time_of(max(gap.start, first)))
            ended = session.local(coverage.time_of(min(gap.end, last)))
            outages.append(Outage(camera, began, ended, gap.cause))
    paused = [
        Outage(own.camera, session.local(max(own.start, start)), session.local(min(own.end, end)), Cause.OVER_QUOTA)
        for own in pauses_within(session, start, end)
    ]
    unexplained = [outage for outage in outages if not any(_explains(pause, outage) for pause in paused)]
    return sorted([*unexplained, *paused], key=attrgetter("camera", "start"))


def _explains(pause: Outage, gap: Outage) -> bool:
    """Whether the gap in a camera's footage is that pause at a quota."""
    slack = timedelta(microseconds=_STREAMS_DELAY)
    return pause.camera == gap.camera and pause.start - slack <= gap.start and gap.end <= pause.end + slack


def has_footage(session: Session, day: date) -> bool:
    """Whether any footage of one of the site's days has been counted, with or without faces, and has not expired."""
    start, end = day_bounds(session, day)
    coverage = read_coverage(session, start, end)
    minutes = slice(coverage.minute_of(start), coverage.minute_of(end))
    if any(footage.filmed[minutes].any() for footage in coverage.cameras.values()):
        return True
    # A visit is proof too, however it came into the store.
    return bool(session.store.tallies(start // QUARTER, (end - 1) // QUARTER, None))


def is_live(heard: Heard | None) -> bool:
    """Whether a camera's last slice came from a stream, and was counted about when it was captured."""
    return heard is not None and heard.live and abs(heard.stored - heard.captured) < HOUR


def expected_until(heard: Heard | None, now: Time) -> Time:
    """The time up to which a camera's footage could have been counted by now."""
    return now - (_STREAMS_DELAY if heard is None or is_live(heard) else FILES_DELAY)


def recorded_until(coverage: Coverage, camera: str) -> int:
    """The minute up to which a camera that is not live should have footage: as far as the others' goes."""
    own = coverage.of(camera)
    own_end = own.extent[1] if own.extent else 0
    extents = [other.extent for name, other in coverage.cameras.items() if name != camera and other.extent]
    # One that began only after this one's end tells nothing: somebody may be counting a few recordings of each.
    ends = sorted(end for first, end in extents if first < own_end or not own.lit.any()) or [own_end]
    # One camera that runs some hours past the rest may have a clock that is fast.
    until = ends[-2] if len(ends) > 1 and ends[-1] - own_end < MINUTES_A_DAY else ends[-1]
    is_only_late = own.extent and until - own_end < FILES_DELAY // MINUTE
    return own_end if is_only_late else until


def _listed_until(coverage: Coverage, camera: str, heard: Heard | None, now: Time) -> int:
    """The minute up to which a day's list judges a camera."""
    by_now = coverage.minute_of(expected_until(heard, now))
    if is_live(heard):
        return by_now
    until = recorded_until(coverage, camera)
    site_end = coverage.extent[1] if coverage.extent else 0
    # If every recorder stops at noon, the list must not pass half a day off as a whole one.
    reaches_the_end = site_end - until < FILES_DELAY // MINUTE
    return by_now if reaches_the_end else min(until, by_now)
