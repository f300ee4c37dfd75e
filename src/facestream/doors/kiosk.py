"""A kiosk's door. The server chooses the prompt and judges the frames, and trusts nothing else that the tablet says."""

import hashlib
import secrets
import threading
import time
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from facestream.doors.door import Door
from facestream.doors.pauses import door_paused_until
from facestream.doors.records import DOOR_STATES, Cause, DoorState, Outcome
from facestream.doors.seeing import ModelAwayError
from facestream.doors.trial import Trial
from facestream.errors import RefusedError, ServiceError, UnreadableError, UsageError, code_of
from facestream.recognition.liveness.prompts import Prompt
from facestream.times import SECOND, Time, wall_clock

FEWEST_FRAMES = 3
MOST_FRAMES = 10
_CHALLENGE_SECONDS = 10
_FRAMES_REMEMBERED = 5000


class Challenge(NamedTuple):
    id: str
    prompt: Prompt | None
    seconds: float
    """Until it expires."""


class Decision(NamedTuple):
    opened: bool
    cause: Cause | None
    is_fault: bool
    wait_seconds: float


class DoorPausedError(RefusedError):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"too many attempts have failed; wait {seconds:.0f} s", "door_paused")
        self.seconds = seconds


class _Asked(NamedTuple):
    challenge: Challenge
    began: float


class Kiosk:
    """One challenge stands at a time. Threads can share it."""

    def __init__(self, door: Door) -> None:
        self._door = door
        self._lock = threading.Lock()
        self._judging = threading.Lock()
        self._asked: _Asked | None = None
        self._digests = deque[bytes](maxlen=_FRAMES_REMEMBERED)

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
            # A prompt stands until it is answered, or one could ask until it suited a recording.
            prompt = self._asked.challenge.prompt if self._asked else Prompt(secrets.choice(settings.prompts))
            challenge = Challenge(secrets.token_urlsafe(16), prompt if settings.liveness else None, _CHALLENGE_SECONDS)
            self._asked = _Asked(challenge, time.monotonic())
        return challenge

    def answer(self, challenge_id: str, jpegs: Sequence[bytes]) -> Decision:
        """Judge the frames that were taken for a challenge, in order, and open the door if they pass.

        Raises UsageError for too few or too many, and RefusedError unless that challenge is the one that stands.
        """
        arrived = wall_clock()
        if not FEWEST_FRAMES <= len(jpegs) <= MOST_FRAMES:
            raise UsageError(f"an answer has {FEWEST_FRAMES} to {MOST_FRAMES} frames, not {len(jpegs)}")
        with self._lock:
            asked = self._asked
            if asked is None or not secrets.compare_digest(asked.challenge.id.encode(), challenge_id.encode()):
                raise RefusedError("that challenge has been answered, or replaced by another", "no_challenge")
            self._asked = None
        taken = time.monotonic() - asked.began
        with self._judging:
            trial = Trial(self._door, asked.challenge.prompt)
            if taken > asked.challenge.seconds:
                trial.stop(Cause.EXPIRED)
            elif self._is_replay(jpegs):
                trial.stop(Cause.REPLAYED)
            else:
                self._judge(trial, jpegs, arrived, round(taken * SECOND))
        assert trial.result
        cause = trial.result.cause
        opened = trial.result.outcome is Outcome.OPENED
        return Decision(opened, cause, bool(cause and cause.is_fault), self._seconds_until(trial.paused_until))

    def _is_replay(self, jpegs: Sequence[bytes]) -> bool:
        """No camera gives the same bytes for two attempts. Without liveness, a still picture may pass anyway."""
        digests = {hashlib.sha256(jpeg).digest() for jpeg in jpegs}
        is_known = not digests.isdisjoint(self._digests)
        self._digests.extend(digests)
        return is_known and self._door.settings.liveness

    def _judge(self, trial: Trial, jpegs: Sequence[bytes], arrived: Time, taken: Time) -> None:
        seeing = self._door.shared.seeing
        for place, jpeg in enumerate(jpegs, 1):
            # The tablet's own times are not trusted. The frames were taken between the challenge and now.
            moment = arrived - taken * (len(jpegs) - place) // len(jpegs)
            try:
                look = seeing.look_at_jpeg(self._door.settings, moment, jpeg, trial.evidence)
            except ModelAwayError as error:
                trial.stop(Cause.MODEL_AWAY, error.code)
            except UnreadableError as error:
                trial.stop(Cause.POOR_FACE, code_of(error))
            else:
                if look:
                    trial.add(look)
            if trial.result:
                return
        trial.open_if_proven(arrived)
        trial.give_up()

    def _seconds_until(self, until: Time | None) -> float:
        return max(until - self._door.shared.clock(), 0) / SECOND if until else 0
