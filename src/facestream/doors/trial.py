"""One attempt, from the first look at a face until the door opens or stays shut. Cameras and kiosks share it.

The face is first matched. From that frame on, only frames that show the matched listing are judged for liveness, and
together they must match it again. Meanwhile the writer stores the attempt and gives its leave.
"""

from collections import Counter
from concurrent.futures import Future
from typing import NamedTuple

from facestream.doors.door import Door
from facestream.doors.lists import Match
from facestream.doors.records import Attempt, Cause, new_attempt_id
from facestream.doors.requests import Leave
from facestream.errors import FacestreamError, code_of
from facestream.recognition.liveness.evidence import Evidence
from facestream.recognition.liveness.prompts import Prompt, follows
from facestream.recognition.liveness.verdict import judge
from facestream.recognition.looks import Look
from facestream.records import Face, Flaw
from facestream.times import Time

MATCHED_AT = (1, 2, 5)
"""After how many good looks the lists are searched. The searches share the door's false-accept rate."""
RIVAL = 0.8
"""With another face at least this share of its size, it is unclear whose turn it is."""
# One frame that shows somebody else can be a bad frame.
_MOST_OTHERS = 3


class _Matched(NamedTuple):
    match: Match
    leave: Future[Leave]


class Trial:
    """Give it looks until it has a `result`, or end it with `give_up` or `stop`. Use it from one thread."""

    def __init__(self, door: Door, prompt: Prompt | None = None) -> None:
        self.result: Attempt | None = None
        self.face: Face | None = None
        """The first good view of the face."""
        self.evidence: list[Evidence] = []
        self._door = door
        self._prompt = prompt
        self._attempt = Attempt(door=door.settings.name, at=door.shared.clock())
        self._id = new_attempt_id(self._attempt.at)
        self._rate = door.settings.false_accept_rate / len(MATCHED_AT)
        self._good: list[Face] = []
        self._poor: Face | None = None
        self._matched: _Matched | None = None
        self._obstacles = Counter({Cause.POOR_FACE: 0})
        self._last_seen: Time = 0
        self._others_in_a_row = 0

    @property
    def match(self) -> Match | None:
        return self._matched.match if self._matched else None

    @property
    def paused_until(self) -> Time | None:
        """Until when the writer has said that this face must wait."""
        leave = self._leave_if_given()
        return leave.paused_until if leave else None

    def add(self, look: Look) -> None:
        """Take in the next frame's nearest face."""
        face = look.face
        self._poor = self._poor or face
        if face is None or face.flaw:
            self._obstacles[Cause.POOR_FACE] += 1
        if look.rival >= RIVAL:
            self._obstacles[Cause.TWO_FACES] += 1
        elif face and face.flaw is None and self.face and not self._door.is_same(face, self.face, self.match):
            self._others_in_a_row += 1
            if self._others_in_a_row == _MOST_OTHERS:
                self.stop(Cause.LEFT)
        elif face:
            self._others_in_a_row = 0
            try:
                self._take(look, face)
            except FacestreamError as error:
                self.stop(Cause.STORE_AWAY, code_of(error))
        if not self.result and (leave := self._leave_if_given()) and leave.refusal:
            self.stop(leave.refusal)

    def open_if_proven(self, arrived: Time | None = None) -> None:
        """Open the door, if the looks so far show the matched listing, live, and following the prompt.

        The deadline runs from the last frame that was judged or, for frames that came together, from `arrived`.
        """
        if self.result or not self._matched or self._what_is_unproven():
            return
        match, leave = self._matched
        try:
            if match.listing not in (again.listing for again in self._door.matches(self._good, self._rate)):
                return
        except FacestreamError as error:
            self.stop(Cause.STORE_AWAY, code_of(error))
            return
        self.result = self._door.open_for(self._id, self._attempt, match, leave, arrived or self._last_seen)
        self._door.finish(self._id, self.result, proven=True)

    def give_up(self) -> None:
        """End it for lack of proof: no more frames will come."""
        if self.result:
            return
        if self._matched:
            self.stop(self._what_is_unproven() or Cause.UNKNOWN)
        else:
            self.stop(Cause.UNKNOWN if self._good else self._obstacles.most_common(1)[0][0])

    def stop(self, cause: Cause, fault: str | None = None) -> None:
        """End it with the door shut, unless it has ended."""
        if self.result:
            return
        self.result = self._attempt.shut(cause, fault)
        if self._matched:
            self._door.finish(self._id, self.result, proven=False)
        else:
            self._door.begin(self._id, self.result, self.face or self._poor)

    def _take(self, look: Look, face: Face) -> None:
        if not self._matched and face.flaw is None:
            self.face = self.face or face
            self._good.append(face)
            if len(self._good) in MATCHED_AT:
                self._match(face)
        # A prompt asks for a turned head. Any other flaw could pass for movement.
        is_clear = face.flaw in (None, Flaw.TURNED)
        if self._matched and is_clear and self._door.shared.lists.resembles(face, self._matched.match):
            self._last_seen = look.time
            if face.flaw is None:
                self._good.append(face)
            if look.evidence:
                self.evidence.append(look.evidence)

    def _match(self, face: Face) -> None:
        matches = self._door.matches(self._good, self._rate)
        if not matches:
            if len(self._good) == MATCHED_AT[-1]:
                self.stop(Cause.UNKNOWN)
            return
        allowed = next(filter(self._door.is_their_hour, matches), None)
        match = allowed or matches[0]
        found = {"listing": match.listing, "score": match.score, "threshold": match.threshold}
        self._attempt = self._attempt.model_copy(update=found)
        if allowed:
            self._matched = _Matched(match, self._door.begin(self._id, self._attempt, face))
            self._good = []
        else:
            self.stop(Cause.OUTSIDE_HOURS)

    def _what_is_unproven(self) -> Cause | None:
        if not self._good:
            return Cause.POOR_FACE
        if not self._door.settings.liveness:
            return None
        verdict = judge(self.evidence)
        self._attempt = self._attempt.model_copy(update={"liveness": list(map(str, verdict.reasons))})
        if not verdict.live:
            return Cause.NOT_LIVE
        return Cause.PROMPT if self._prompt and not follows(self._prompt, self.evidence) else None

    def _leave_if_given(self) -> Leave | None:
        leave = self._matched.leave if self._matched else None
        return leave.result() if leave and leave.done() and not leave.exception() else None
