"""Which face each record of one gate belongs to: a pure function of the records' times and the faces."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from facestream.gates.clocks import Habit, Offset, estimate_offsets
from facestream.gates.faces import GateFace
from facestream.gates.passers_by import UsualTraveller, chance_of_a_stray
from facestream.gates.records import USUAL_RISK, TieOutcome
from facestream.times import SECOND, Time

_MARGIN = SECOND
"""Another face, or another record, that comes this close still makes a tie doubtful."""


class Claim(NamedTuple):
    """As much of a record as pairing needs."""

    time: Time
    document: str
    """Any text that is the same for the same document."""


class Pairing(NamedTuple):
    outcome: TieOutcome
    face: GateFace | None = None
    offset: Time | None = None
    rivals: Sequence[GateFace] = ()
    """If it is ambiguous, the faces that were there."""


def pair(
    claims: Sequence[Claim], faces: Sequence[GateFace], given: Time | None = None, accepted_risk: float = USUAL_RISK
) -> list[Pairing]:
    """Return a pairing for each claim. Both the claims and the faces come in order of time.

    A record is tied only where the offset is established, one face was there, and no other document claims it. None is
    tied if more than `accepted_risk` of the ties would be to passers-by.
    """
    estimate = estimate_offsets([claim.time for claim in claims], faces, given)
    gate = _Gate(claims, faces, estimate.habit)
    pairings = []
    for claim, offset, has_footage in zip(claims, estimate.offsets, estimate.has_footage, strict=True):
        if offset:
            pairings.append(gate.pair(claim, offset))
        else:
            pairings.append(Pairing(TieOutcome.NO_OFFSET if has_footage else TieOutcome.NO_FACE))

    tied = [pairing.face for pairing in pairings if pairing.face]
    if not tied:
        return pairings
    usual = UsualTraveller(tied)
    if gate.risk(usual) > accepted_risk:
        return [Pairing(TieOutcome.CROWDED, offset=own.offset) if own.face else own for own in pairings]
    return [
        Pairing(TieOutcome.AMBIGUOUS, offset=own.offset) if own.face and not usual.is_like(own.face) else own
        for own in pairings
    ]


class _Gate:
    def __init__(self, claims: Sequence[Claim], faces: Sequence[GateFace], habit: Habit) -> None:
        self._claims = claims
        self._times = [claim.time for claim in claims]
        self._faces = faces
        self._habit = habit
        self._starts = [face.start for face in faces]
        self._latest_ends = list(accumulate((face.end for face in faces), max))
        self._found: list[tuple[Time, list[GateFace]]] = []
        """For each record that has been paired: its time on the cameras' clock, and the faces that were there."""

    def pair(self, claim: Claim, offset: Offset) -> Pairing:
        earliest = claim.time - offset.most
        latest = claim.time - offset.least
        there = self._faces_between(earliest, latest)
        self._found.append((claim.time - offset.likely, there))
        if not any(face.glimpses for face in there):
            return Pairing(TieOutcome.NO_FACE, offset=offset.likely)
        face = there[0]
        opens, closes = self._habit.window(face)
        # It must be theirs whichever offset in the range is the true one.
        is_on_time = opens - _MARGIN <= earliest and latest <= closes + _MARGIN
        if len(there) > 1 or not is_on_time or self._has_rival(claim, face, offset):
            return Pairing(TieOutcome.AMBIGUOUS, offset=offset.likely, rivals=there)
        return Pairing(TieOutcome.TIED, face, offset.likely)

    def risk(self, usual: UsualTraveller) -> float:
        """The share of ties that would be to a stray: it takes a missed face, and a stray at that very moment."""
        travellers = {id(face): face for face in self._faces if not face.glimpses or usual.is_like(face)}
        strays = dict(travellers)
        missed = 0
        for _, there in self._found:
            likely = [id(face) for face in there if id(face) in travellers]
            missed += not likely
            # Each record accounts for one face.
            strays.pop(next((face for face in likely if face in strays), 0), None)
        moments = sorted(moment for moment, _ in self._found)
        windows = map(self._habit.window, strays.values())
        spans = [(opens - _MARGIN, closes + _MARGIN) for opens, closes in windows]
        return chance_of_a_stray(moments, spans) * missed / max(len(moments) - missed, 1)

    def _reach(self, face: GateFace) -> tuple[Time, Time]:
        """The times at which a record could be this face's: those of the gate's habit, and the whole stay."""
        opens, closes = self._habit.window(face)
        return min(opens - _MARGIN, face.start), max(closes + _MARGIN, face.end)

    def _faces_between(self, earliest: Time, latest: Time) -> list[GateFace]:
        furthest = self._habit.slack + _MARGIN
        first = bisect_left(self._latest_ends, earliest - furthest)
        last = bisect_right(self._starts, latest + furthest)
        reaches = ((face, self._reach(face)) for face in self._faces[first:last])
        return [face for face, (start, end) in reaches if start < latest and earliest < end]

    def _has_rival(self, claim: Claim, face: GateFace, offset: Offset) -> bool:
        """Whether another document passed while the face was there, as a child's does in a parent's arms."""
        start, end = self._reach(face)
        first = bisect_right(self._times, start + offset.least)
        last = bisect_left(self._times, end + offset.most)
        return any(other.document != claim.document for other in self._claims[first:last])
