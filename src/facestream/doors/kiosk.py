"""A kiosk's door. The server chooses the prompt and judges the frames, and trusts nothing else that the tablet says."""

import hashlib
import secrets
import threading
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from facestream.doors.door import Door
from facestream.doors.pauses import door_paused_until
from facestream.doors.records import DOOR_STATES, Attempt, Cause, DoorState, Outcome
from facestream.doors.seeing import ModelAwayError
from facestream.doors.trial import MATCHED_AT, Trial
from facestream.errors import RefusedError, ServiceError, UnreadableError, code_of
from facestream.recognition.liveness.prompts import Prompt
from facestream.times import SECOND, Time, wall_clock

FRAME_RATE = 15
"""At which a tablet films. With fewer frames a second, most real people are not judged live."""
MOST_FRAMES = 3 * FRAME_RATE
"""As at a camera's door. Evidence is not saved up for longer, or chance would add up."""
_MOST_WITHOUT_LIVENESS = MATCHED_AT[-1] + 1
_CHALLENGE_SECONDS = 15
_FRAMES_REMEMBERED = 5000


class Challenge(NamedTuple):
    id: str
    prompt: Prompt | None


class Decision(NamedTuple):
    opened: bool
    cause: Cause | None
    is_fault: bool
    wait_seconds: float


class DoorPausedError(RefusedError):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"too many attempts have failed; wait {seconds:.0f} s", "door_paused")
        self.seconds = seconds


@dataclass
class _Asked:
    """A challenge, and its answer so far."""

    challenge: Challenge
    expires: float
    """By the monotonic clock."""
    trial: Trial | None = None
    """None until the first frame has come."""
    digests: list[bytes] = field(default_factory=list)
    """One for each frame."""


class Kiosk:
    """One challenge stands at a time. Threads can share it."""

    def __init__(self, door: Door) -> None:
        self._door = door
        self._lock = threading.Lock()
        self._asked: _Asked | None = None
        self._earlier_digests = deque[bytes](maxlen=_FRAMES_REMEMBERED)
        self._most_frames = MOST_FRAMES if door.settings.liveness else _MOST_WITHOUT_LIVENESS

    def challenge(self) -> Challenge:
        """Begin an attempt. Raises DoorPausedError, or ServiceError while no face could be judged."""
        settings = self._door.settings
        shared = self._door.shared
        if problem := self._door.store_problem or shared.seeing.problem_of(settings):
            raise ServiceError(f"the door is out of order: {problem}", code_of(problem))
        with shared.sites.reading() as site:
            state = DOOR_STATES.get(site.session.store, settings.name) or DoorState()
        if until := door_paused_until(state.strangers, shared.clock()):
            raise DoorPausedError(self._seconds_until(until))
        with self._lock:
            self._end_answer()
            # A prompt stands until it is answered, or one could ask until it suited a recording.
            prompt = self._asked.challenge.prompt if self._asked else Prompt(secrets.choice(settings.prompts))
            challenge = Challenge(secrets.token_urlsafe(16), prompt if settings.liveness else None)
            self._asked = _Asked(challenge, time.monotonic() + _CHALLENGE_SECONDS)
        return challenge

    def answer(self, challenge_id: str, jpegs: Sequence[bytes]) -> Decision | None:
        """Judge the next frames that were taken for a challenge, and open the door as soon as they are enough.

        Returns None if more are wanted. Raises RefusedError unless that challenge is the one that stands.
        """
        arrived = wall_clock()
        with self._lock:
            asked = self._asked
            if asked is None or not secrets.compare_digest(asked.challenge.id.encode(), challenge_id.encode()):
                raise RefusedError("that challenge has been answered, or replaced by another", "no_challenge")
            trial = asked.trial = asked.trial or Trial(self._door, asked.challenge.prompt)
            is_late = time.monotonic() > asked.expires
            if is_late:
                trial.stop(Cause.EXPIRED)
            for jpeg in jpegs[: self._most_frames - len(asked.digests)]:
                asked.digests.append(hashlib.sha256(jpeg).digest())
                if not trial.result:
                    self._judge(trial, jpeg, asked.digests, arrived)
            if not (is_late or len(asked.digests) == self._most_frames or _may_be_told_early(trial.result)):
                return None
            self._end_answer()
        assert trial.result
        cause = trial.result.cause
        opened = trial.result.outcome is Outcome.OPENED
        return Decision(opened, cause, bool(cause and cause.is_fault), self._seconds_until(trial.paused_until))

    def end_if_abandoned(self) -> None:
        """Record the attempt of somebody who left in the middle of their answer, once its time is up."""
        # Whoever has the lock is not done yet, and the caller has other doors to see to.
        if self._lock.acquire(blocking=False):
            try:
                if self._asked and time.monotonic() > self._asked.expires:
                    self._end_answer()
            finally:
                self._lock.release()

    def _judge(self, trial: Trial, jpeg: bytes, digests: Sequence[bytes], arrived: Time) -> None:
        """`digests` are those of the answer's frames, with this one's last."""
        settings = self._door.settings
        # No camera gives the same bytes for two attempts. Without liveness, a still picture may pass anyway.
        if settings.liveness and digests[-1] in self._earlier_digests:
            trial.stop(Cause.REPLAYED)
            return
        # The tablet's own times are not trusted, and only the gaps between frames matter.
        moment = len(digests) * SECOND // FRAME_RATE
        try:
            look = self._door.shared.seeing.look_at_jpeg(settings, moment, jpeg, trial.evidence)
        except ModelAwayError as error:
            trial.stop(Cause.MODEL_AWAY, error.code)
        except UnreadableError as error:
            trial.stop(Cause.POOR_FACE, code_of(error))
        else:
            if look:
                trial.add(look)
                trial.open_if_proven(arrived)

    def _end_answer(self) -> None:
        """If an answer has begun, end it with what it has shown. That uses up its challenge."""
        if self._asked and self._asked.trial:
            self._asked.trial.give_up()
            self._earlier_digests.extend(self._asked.digests)
            self._asked = None

    def _seconds_until(self, until: Time | None) -> float:
        return max(until - self._door.shared.clock(), 0) / SECOND if until else 0


def _may_be_told_early(result: Attempt | None) -> bool:
    """A refusal may not: how soon it came would tell somebody with a photo whether the face had matched."""
    return result is not None and (result.cause is None or result.cause.is_fault)
