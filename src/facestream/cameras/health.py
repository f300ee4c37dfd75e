"""Whether each camera hurts the count, and why."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date, datetime

from facestream.cameras.examination import Examination
from facestream.cameras.faults import CLOCK_TROUBLES, Fault, Trouble, describe
from facestream.cameras.names import nearly_match
from facestream.cameras.outages import Outage, is_live
from facestream.cameras.probing import probe
from facestream.cameras.states import UNREACHABLE, CameraState
from facestream.cameras.survey import Survey, is_misdated, take_survey
from facestream.crossings import Direction
from facestream.errors import FacestreamError
from facestream.quotas.limits import CAMERA_QUOTA, STORAGE_QUOTA
from facestream.session.feature import Level
from facestream.session.session import Session
from facestream.session.windows import day_bounds, days_of
from facestream.sources.cameras.logins import REFUSED
from facestream.sources.cameras.streams import CONNECTING, STALLED
from facestream.times import HOUR, MINUTE, SECOND, Time
from facestream.visits import Window

# While `run` follows a camera, it notes the camera's state at least once an hour.
_STATE_LASTS = HOUR + 5 * MINUTE
_LONGEST_PAUSE_IN_COUNTING = 2 * MINUTE
_WORST_LAST = [Level.FINE, Level.ADVICE, Level.PROBLEM]


@dataclass(frozen=True)
class CameraDay:
    day: date
    faces: int
    hours_missing: float


@dataclass(frozen=True)
class CameraHealth:
    """One camera over the window. A figure is None where there is too little to go by."""

    name: str
    level: Level
    """That of its worst fault."""
    faults: list[Fault]
    is_listed: bool
    """Whether it is in the settings."""
    direction: Direction | None
    last_footage: datetime | None
    hours_missing: float
    outages: list[Outage]
    faces_in_last_day: int
    """In the last 24 hours of the site's footage. A face that is followed across the picture counts once."""
    usual_faces: float | None
    neighbours: list[str]
    share_seen: float | None
    """Of the travellers who passed its neighbours. Those whom a lane beside its own saw count as seen."""
    clock_offset_seconds: float | None
    """How far its times are ahead of its neighbours'. The time to walk between them is part of it."""
    share_dark: float | None
    """Of the minutes that it filmed."""
    days: list[CameraDay]


def judge_cameras(session: Session, *, may_connect: bool = False) -> list[CameraHealth]:
    """Judge every camera of the settings and of the footage, in order of name.

    With `may_connect`, each camera that has an address and is not being counted is asked for a picture.
    """
    survey = take_survey(session)
    judge = _Judge(survey, _ask_cameras(survey) if may_connect else {})
    return [judge.health_of(camera) for camera in judge.cameras]


def wrong_clocks(session: Session) -> list[str]:
    """Say which cameras' clocks are wrong. Such a camera cuts one crossing in two, and can so raise a false flag."""
    return [fault.text for _, fault in clock_faults(session)]


def clock_faults(session: Session) -> list[tuple[str, Fault]]:
    """The same as faults, each with its camera's name."""
    faults = ((camera.name, fault) for camera in judge_cameras(session) for fault in camera.faults)
    return [(name, fault) for name, fault in faults if fault.level is Level.PROBLEM and fault.cause in CLOCK_TROUBLES]


def _ask_cameras(survey: Survey) -> dict[str, FacestreamError | None]:
    def is_worth_asking(camera: str) -> bool:
        state = survey.states.get(camera)
        if state and state.state in (CameraState.LIVE, CameraState.BEHIND):
            return False
        # One more wrong password, beside those that `run` is sending, could lock the camera's account.
        return not (state and (state.problem or "").startswith(REFUSED) and _is_followed_now(survey, camera))

    settings = survey.session.settings
    return probe(settings, [own.name for own in settings.cameras if own.address and is_worth_asking(own.name)])


def _is_followed_now(survey: Survey, camera: str) -> bool:
    return camera in survey.followed and survey.session.clock() - survey.followed[camera].noted < _STATE_LASTS


class _Judge:
    """Puts together what the survey, the settings and the cameras' own `answers` say."""

    def __init__(self, survey: Survey, answers: Mapping[str, FacestreamError | None]) -> None:
        self._survey = survey
        self._session = survey.session
        self._answers = answers
        self._now = survey.session.clock()
        self._listed = {camera.name: camera for camera in survey.session.settings.cameras}
        self._are_streams_counted = any(
            is_live(heard) and self._now - heard.stored < _LONGEST_PAUSE_IN_COUNTING for heard in survey.heard.values()
        )
        followed = [camera for camera in survey.followed if _is_followed_now(survey, camera)]
        self.cameras = sorted({*self._listed, *survey.last_filmed, *followed})
        first, last = survey.coverage.extent or (0, 0)
        filmed = Window(max(survey.coverage.time_of(first), survey.start) - 1, survey.coverage.time_of(last) - 1)
        days = days_of(self._session, filmed) if survey.coverage.extent else []
        self._days = {day: day_bounds(self._session, day) for day in days}

    def health_of(self, camera: str) -> CameraHealth:
        survey = self._survey
        local = self._session.local
        coverage = survey.coverage
        footage = coverage.of(camera)
        examination = Examination(survey, camera, are_streams_counted=self._are_streams_counted)
        faults = [replace(fault, text=describe(camera, fault)) for fault in self._faults_of(camera, examination)]
        # The gaps of a camera with a wrong clock are only its shifted hours.
        is_shifted = any(fault.cause in (Trouble.CLOCK, Trouble.MISDATED) for fault in faults)
        gaps = [] if is_shifted else examination.outages
        spans = [(coverage.time_of(gap.start), coverage.time_of(gap.end)) for gap in gaps]
        clock = survey.clocks.get(camera)
        return CameraHealth(
            name=camera,
            level=max((fault.level for fault in faults), key=_WORST_LAST.index, default=Level.FINE),
            faults=faults,
            is_listed=camera in self._listed,
            direction=self._session.rulebook.directions.get(camera),
            last_footage=local(survey.last_filmed[camera]) if camera in survey.last_filmed else None,
            hours_missing=_hours_within(spans, coverage.start, coverage.time_of(len(footage.lit))),
            outages=[
                Outage(camera, local(start), local(end), gap.cause)
                for gap, (start, end) in zip(gaps, spans, strict=True)
            ],
            faces_in_last_day=examination.faces_in_last_day,
            usual_faces=examination.usual_faces,
            neighbours=survey.walks.neighbours_of(camera),
            share_seen=examination.share,
            clock_offset_seconds=round(clock.offset / SECOND) if clock else None,
            share_dark=1 - int(footage.lit.sum()) / int(footage.filmed.sum()) if footage.extent else None,
            days=[
                CameraDay(
                    day=day,
                    faces=int(footage.faces[coverage.quarter_of(start) : coverage.quarter_of(end)].sum()),
                    hours_missing=_hours_within(spans, start, end),
                )
                for day, (start, end) in self._days.items()
            ],
        )

    def _faults_of(self, camera: str, examination: Examination) -> list[Fault]:
        """A fault that explains why there is no footage, or why it is misplaced, is not followed by its effects."""
        cause = self._connection(camera) or self._misnamed(camera) or self._wrong_clock(camera)
        found = [cause] if cause else [self._disputed_clock(camera), *examination.faults(), self._not_counted(camera)]
        faults = [fault for fault in (*found, self._turned(camera)) if fault]
        if self._listed and camera not in self._listed:
            # Taking a camera out of the settings is how a site retires it.
            faults = [replace(own, level=Level.ADVICE) if own.cause is Trouble.STOPPED else own for own in faults]
            meant = [listed for listed in self._listed if self._stands_for(camera, listed)]
            faults.append(Fault(Trouble.NOT_LISTED, Level.ADVICE, others=meant))
        return faults

    def _connection(self, camera: str) -> Fault | None:
        state = self._survey.states.get(camera)
        if state and state.problem_code in (CAMERA_QUOTA, STORAGE_QUOTA) and _is_followed_now(self._survey, camera):
            return Fault(Trouble.OVER_QUOTA, Level.PROBLEM, reason=state.problem, reason_code=state.problem_code)
        reason = code = None
        if camera in self._answers:
            if error := self._answers[camera]:
                reason = str(error)
                code = error.code or UNREACHABLE
        elif camera in self._survey.states and (camera in self._listed or _is_followed_now(self._survey, camera)):
            reason = self._survey.states[camera].problem
            code = self._survey.states[camera].problem_code
        # A camera that fails to connect has another reason within seconds.
        if not reason or reason == CONNECTING:
            return None
        cause = Trouble.SILENT if reason == STALLED else Trouble.UNREACHABLE
        return Fault(cause, Level.PROBLEM, reason=reason, reason_code=code)

    def _misnamed(self, camera: str) -> Fault | None:
        if camera not in self._listed:
            return None
        found = [name for name in self.cameras if name not in self._listed and self._stands_for(name, camera)]
        return Fault(Trouble.MISNAMED, Level.PROBLEM, others=found) if found else None

    def _stands_for(self, filmed: str, listed: str) -> bool:
        """Whether a name in the footage has taken the place of one in the settings."""
        extent = self._survey.coverage.of(filmed).extent
        if not extent or not nearly_match(filmed, listed):
            return False
        last = self._survey.last_filmed.get(listed)
        return last is None or last <= self._survey.coverage.time_of(extent[0]) + MINUTE

    def _wrong_clock(self, camera: str) -> Fault | None:
        reading = self._survey.clocks.get(camera)
        if reading and reading.is_wrong:
            return Fault(Trouble.CLOCK, Level.PROBLEM, seconds=round(reading.offset / SECOND), others=reading.others)
        last = self._survey.last_filmed.get(camera)
        if last is not None and is_misdated(last, self._now):
            return Fault(Trouble.MISDATED, Level.PROBLEM, since=self._session.local(last))
        return None

    def _disputed_clock(self, camera: str) -> Fault | None:
        reading = self._survey.clocks.get(camera)
        if reading is None or not reading.is_disputed:
            return None
        # Without directions, these could be the way in and the way out.
        is_one_way = self._session.rulebook.directions.keys() >= {camera, *reading.others}
        level = Level.PROBLEM if is_one_way else Level.ADVICE
        return Fault(Trouble.CLOCKS_DISAGREE, level, seconds=round(reading.offset / SECOND), others=reading.others)

    def _turned(self, camera: str) -> Fault | None:
        """This is only advice, since its faces have been put right and counted."""
        turn = self._survey.turns.get(camera)
        return None if turn is None else Fault(Trouble.TURNED, Level.ADVICE, rotate=turn)

    def _not_counted(self, camera: str) -> Fault | None:
        """When the count itself has stopped, that is not its cameras' fault."""
        has_address = camera in self._listed and self._listed[camera].address
        if self._are_streams_counted or not (has_address or camera in self._survey.followed):
            return None
        last = self._survey.last_filmed.get(camera)
        return Fault(Trouble.NOT_COUNTED, Level.ADVICE, since=None if last is None else self._session.local(last))


def _hours_within(spans: list[tuple[Time, Time]], start: Time, end: Time) -> float:
    return round(sum(max(min(last, end) - max(first, start), 0) for first, last in spans) / HOUR, 2)
