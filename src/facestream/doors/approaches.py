"""What a camera's door makes of the looks at its frames: when an attempt begins, and when the next may."""

from dataclasses import dataclass

from facestream.doors.door import Door
from facestream.doors.lists import Match
from facestream.doors.records import Attempt, Cause, Outcome
from facestream.doors.trial import RIVAL, Trial
from facestream.recognition.liveness.evidence import Evidence
from facestream.recognition.looks import Look
from facestream.records import Face
from facestream.times import SECOND, Time

_LONGEST_TRIAL = 3 * SECOND
# Somebody who has not been the nearest for so long has gone.
_GONE_AFTER = 2 * SECOND
_BETWEEN_TRIALS = SECOND
# So long a gap between frames means that the camera was away, or that the trigger took its time.
_BLIND = SECOND
_MOST_TRIALS = 3
# A face under this share of the size of one that was there just now stands behind it.
_BEHIND = 0.8
# Trying again at once would change nothing, or could trigger twice.
_FINAL = (Cause.OUTSIDE_HOURS, Cause.REPEATED, Cause.TRIGGER, Cause.OTHER_SERVER)


@dataclass
class _Approach:
    """One person's stay in front of the door."""

    face: Face
    last_seen: Time
    match: Match | None = None
    trials_left: int = _MOST_TRIALS
    next_trial: Time = 0


class Approaches:
    """Give it what each frame shows, in order, from one thread."""

    def __init__(self, door: Door) -> None:
        self._door = door
        self._trial: Trial | None = None
        self._began: Time = 0
        self._last_frame: Time = 0
        self._recent: list[Look] = []
        self._approaches: list[_Approach] = []
        self._has_failed_to_see = False

    @property
    def evidence(self) -> list[Evidence]:
        """That of the attempt under way, which the next look is compared with."""
        return self._trial.evidence if self._trial else []

    @property
    def is_idle(self) -> bool:
        return self._trial is None

    def see(self, time: Time, look: Look | None) -> None:
        """`look` is None for a frame with no face."""
        self._forget_those_gone(time)
        if look and not self._is_behind(look):
            self._recent.append(look)
            approach = self._approach_in(look)
            if approach:
                approach.last_seen = time
            if self._trial or self._may_try(look, approach):
                self._try(look)
        if self._trial and not self._recent:
            self._leave_off(self._trial)
        elif self._trial and time - self._began >= _LONGEST_TRIAL:
            self._trial.give_up()
        if self._trial and self._trial.result:
            self._end(self._trial, self._trial.result, time)

    def interrupt(self, cause: Cause, fault: str | None = None) -> None:
        """No frame can be judged just now."""
        if self._trial:
            self._trial.stop(cause, fault)
            self._trial = None

    def _forget_those_gone(self, now: Time) -> None:
        if abs(now - self._last_frame) > _BLIND:
            # Nobody was seen to leave, so whoever was there is taken to be there still.
            for approach in self._approaches:
                approach.last_seen = now
        self._last_frame = now
        self._recent = [look for look in self._recent if abs(now - look.time) < _GONE_AFTER]
        self._approaches = [own for own in self._approaches if now - own.last_seen < _GONE_AFTER]
        self._has_failed_to_see &= bool(self._recent)

    def _is_behind(self, look: Look) -> bool:
        """Whether a nearer person has only looked away. Somebody who steps back is not behind themselves."""
        nearer = (own for own in self._recent if _size(look) < _BEHIND * _size(own))
        return any(not (own.face and look.face and self._door.is_same(look.face, own.face)) for own in nearer)

    def _approach_in(self, look: Look) -> _Approach | None:
        if look.face and not look.face.flaw:
            return self._approach_of(look.face)
        # It cannot be said who this is, so it is whoever was there last.
        return max(self._approaches, key=lambda own: own.last_seen, default=None)

    def _may_try(self, look: Look, approach: _Approach | None) -> bool:
        is_clear = look.face is not None and not look.face.flaw and look.rival < RIVAL
        if approach:
            return is_clear and approach.trials_left > 0 and look.time >= approach.next_trial
        return is_clear or not self._has_failed_to_see

    def _try(self, look: Look) -> None:
        if self._trial is None:
            self._trial = Trial(self._door)
            self._began = look.time
        had_a_face = self._trial.face is not None
        self._trial.add(look)
        if self._trial.face and not had_a_face:
            # The time that somebody takes to come near is not held against them.
            self._began = look.time
        self._trial.open_if_proven()

    def _leave_off(self, trial: Trial) -> None:
        """A glimpse of somebody who never faced the door is no attempt."""
        if trial.face:
            trial.give_up()
        else:
            self._trial = None

    def _end(self, trial: Trial, result: Attempt, now: Time) -> None:
        self._trial = None
        face = trial.face
        if face is None:
            # One record will do, however long a poor face or a pair stays.
            self._has_failed_to_see = True
            return
        approach = self._approach_of(face)
        if approach is None:
            approach = _Approach(face, now)
            self._approaches.append(approach)
        approach.match = trial.match or approach.match
        is_final = result.outcome is Outcome.OPENED or result.cause in _FINAL
        approach.trials_left = 0 if is_final else approach.trials_left - 1
        approach.next_trial = now + _BETWEEN_TRIALS

    def _approach_of(self, face: Face) -> _Approach | None:
        return next((own for own in self._approaches if self._door.is_same(face, own.face, own.match)), None)


def _size(look: Look) -> float:
    return float((look.box.width * look.box.height) ** 0.5)
