"""Comparing a gate's stored records with its faces. It only reads, so any process can do it for the writer."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple, TypeVar

from facestream.documents.collection import Collection
from facestream.gates.clocks import SEARCHED
from facestream.gates.faces import FaceReader, cameras_at, nearest
from facestream.gates.pairing import Claim, Pairing, pair
from facestream.gates.records import (
    ERASED_RECORDS,
    RECORDS,
    UNREAD_ROWS,
    Gate,
    GateRecord,
    TieOutcome,
    direction_in,
    document_key,
    gate_key,
    time_in,
    time_key,
)
from facestream.gates.requests import ApplyVerdicts, Verdict
from facestream.settings import Settings
from facestream.store.contract import Store
from facestream.times import DAY, HOUR, MINUTE, Time

_AT_ONCE = 1000
_CONTEXT = 100
_CONTEXT_WITHIN = 30 * MINUTE
"""Up to so many records on each side, within this time, help to establish the offset."""
_LEAST_CONTEXT = 12
_LEAST_CONTEXT_WITHIN = 2 * DAY
"""At a quiet gate a few are enough, but they lie further away."""

Keyed = list[tuple[str, GateRecord]]
Body = TypeVar("Body")


class Judgement(NamedTuple):
    """Of one piece of a gate's log."""

    changes: ApplyVerdicts
    offsets: dict[str, Time]
    """By key, for the records at which it is established."""
    reached: Time
    """The time of the piece's last record."""
    compared: int
    """How many records it took, with those on each side."""


class _Finding(NamedTuple):
    pairing: Pairing
    doubted_from: Time | None = None
    """If it is ambiguous, when the oldest of the records around it was stored."""


class _Context(NamedTuple):
    """The records on one side of a piece, the nearest first."""

    read: Keyed
    inner: Keyed
    """Those whose every rival is among the records read."""


def _context(neighbours: Keyed, time: Time) -> _Context:
    """Choose from the records on one side of a time, which come with the nearest first."""
    distances = [abs(record.time - time) for _, record in neighbours]
    near = min(bisect_right(distances, _CONTEXT_WITHIN), _CONTEXT)
    count = max(near, min(bisect_right(distances, _LEAST_CONTEXT_WITHIN), _LEAST_CONTEXT))
    clear = bisect_right(distances, distances[count] - MINUTE) if count < len(neighbours) else count
    return _Context(neighbours[:count], neighbours[:clear])


def records_between(store: Store, gate: str, start: Time, end: Time) -> Iterator[tuple[str, GateRecord]]:
    """A gate's records from `start` up to but not including `end`, in order, expired or not."""
    prefix = gate_key(gate)
    for page in RECORDS.pages(store, prefix, after=prefix + time_key(start), size=_CONTEXT + 1):
        for key, record in page.items():
            if record.time >= end:
                return
            yield key, record


class Judge:
    """With `is_asked`, somebody has asked for these very settings to hold, so a gate with no camera loses its ties."""

    def __init__(self, store: Store, settings: Settings, *, is_asked: bool = False) -> None:
        self._store = store
        self._is_asked = is_asked
        self.settings = settings
        self.reader = FaceReader(store, settings)

    def judge(self, gate: Gate, start: Time, end: Time) -> Iterator[Judgement]:
        """Judge the records of this time on the gate's clock, a piece at a time. Apply each before taking the next."""
        remaining = records_between(self._store, gate.name, start, end)
        while piece := list(islice(remaining, _AT_ONCE)):
            yield self._judge_piece(gate, piece)

    def _judge_piece(self, gate: Gate, piece: Keyed) -> Judgement:
        before = self._before(gate, piece[0])
        after = self._after(gate, piece[-1])
        findings = self._pair(gate, [*reversed(before.read), *piece, *after.read])
        # These records can settle their neighbours too.
        unsettled = [(key, own) for key, own in before.inner + after.inner if own.outcome is TieOutcome.NO_OFFSET]
        verdicts = (self._verdict(key, record, findings[key]) for key, record in [*piece, *unsettled])
        offsets = {key: offset for key, _ in piece if (offset := findings[key].pairing.offset) is not None}
        last = max(offsets, default=None)
        changes = ApplyVerdicts(
            gate=gate.name,
            verdicts=[verdict for verdict in verdicts if verdict],
            found_offset=None if last is None else offsets[last],
            found_at=None if last is None else time_in(last),
        )
        return Judgement(changes, offsets, reached=piece[-1][1].time, compared=len(findings))

    def _before(self, gate: Gate, first: tuple[str, GateRecord]) -> _Context:
        """Keys can only be read forwards, so it starts further and further back."""
        first_key, record = first
        found: Keyed = []
        for within in (_CONTEXT_WITHIN + MINUTE, 4 * HOUR, _LEAST_CONTEXT_WITHIN):
            read = records_between(self._store, gate.name, record.time - within, record.time + 1)
            found = [(key, earlier) for key, earlier in read if key < first_key]
            if len(found) > _LEAST_CONTEXT:
                break
        return _context(found[::-1], record.time)

    def _after(self, gate: Gate, last: tuple[str, GateRecord]) -> _Context:
        last_key, record = last
        later = RECORDS.scan(self._store, gate_key(gate.name), after=last_key, limit=_CONTEXT + 1)
        return _context(list(later.items()), record.time)

    def _pair(self, gate: Gate, records: Keyed) -> dict[str, _Finding]:
        """A gate's number can stand for a lane in and a lane out, with a camera and a clock each."""
        directions = {record.direction for _, record in records}
        cameras_by_direction = {direction: cameras_at(self.settings, gate.name, direction) for direction in directions}
        lanes: dict[frozenset[str], Keyed] = defaultdict(list)
        for key, record in records:
            lanes[cameras_by_direction[record.direction]].append((key, record))

        findings = {key: _Finding(Pairing(TieOutcome.NO_CAMERA)) for key, _ in lanes.pop(frozenset(), [])}
        for cameras, lane in lanes.items():
            findings |= self._pair_lane(gate, cameras, lane)
        return findings

    def _pair_lane(self, gate: Gate, cameras: frozenset[str], lane: Keyed) -> dict[str, _Finding]:
        """An erased record or a refused row still has a claim on its face, which must not fall to the next record."""
        stored_at = Counter(record.time for _, record in lane)
        unread = {
            slot: row
            for slot, row in self._slots_around(UNREAD_ROWS, gate, cameras, lane)
            if row.rows > stored_at[time_in(slot)]
        }
        erased = dict(self._slots_around(ERASED_RECORDS, gate, cameras, lane))
        claims = {key: Claim(record.time, document_key(record.document)) for key, record in lane}
        claims |= {slot: Claim(time_in(slot), slot) for slot in (*unread, *erased)}
        keys = sorted(claims)
        moments = (record.time - (gate.given_offset or 0) for _, record in lane)
        faces = self.reader.faces(cameras, moments, SEARCHED)
        found = pair([claims[key] for key in keys], faces, gate.given_offset, gate.accepted_risk)
        paired = dict(zip(keys, found, strict=True))

        by_hand = [record for _, record in lane if record.officer and record.person]
        ages = [(record.time, record.kept_from) for _, record in lane if record.kept_from]
        ages += ((time_in(slot), row.kept_from) for slot, row in unread.items())
        ages.sort()
        findings = {}
        for key, record in lane:
            pairing = _yielding_to(by_hand, record, paired[key])
            is_ambiguous = pairing.outcome is TieOutcome.AMBIGUOUS
            findings[key] = _Finding(pairing, _oldest_around(ages, record.time) if is_ambiguous else None)
        return findings

    def _slots_around(
        self, slots: Collection[Body], gate: Gate, cameras: frozenset[str], lane: Keyed
    ) -> Iterator[tuple[str, Body]]:
        """Those within a minute of a lane's records, less those that go the other way."""
        prefix = gate_key(gate.name)
        start = lane[0][1].time - MINUTE
        end = lane[-1][1].time + MINUTE
        for page in slots.pages(self._store, prefix, after=prefix + time_key(start), size=_CONTEXT):
            for slot, body in page.items():
                if time_in(slot) > end:
                    return
                if cameras & cameras_at(self.settings, gate.name, direction_in(slot)):
                    yield slot, body

    def _verdict(self, key: str, record: GateRecord, finding: _Finding) -> Verdict | None:
        """None if the record stays as it is."""
        pairing = finding.pairing
        if record.officer or (pairing.face and pairing.face.has(record.sighting)):
            return None
        # A count of some other cameras says nothing against what has been found.
        if pairing.outcome is TieOutcome.NO_CAMERA and record.outcome is not TieOutcome.WAITING and not self._is_asked:
            return None
        # The face may be alone only because its rival has expired.
        if pairing.face and record.doubted_from is not None and record.doubted_from <= self._store.horizon():
            pairing = Pairing(TieOutcome.AMBIGUOUS)
        if not pairing.face and pairing.outcome is record.outcome:
            return None
        return Verdict(
            key=key,
            version=record.version,
            outcome=pairing.outcome,
            sighting=nearest(pairing.face.glimpses, record.time - (pairing.offset or 0)).id if pairing.face else None,
            rivals=[face.glimpses[0].id for face in pairing.rivals if face.glimpses],
            doubted_from=finding.doubted_from,
        )


def _oldest_around(ages: list[tuple[Time, Time]], time: Time) -> Time | None:
    """`ages` are records' times, in order, each with when it was stored."""
    near = ages[bisect_left(ages, (time - MINUTE,)) : bisect_left(ages, (time + MINUTE,))]
    return min((stored for _, stored in near), default=None)


def _yielding_to(by_hand: list[GateRecord], record: GateRecord, pairing: Pairing) -> Pairing:
    """A face to which an officer has tied another document is not free."""
    for decided in by_hand:
        is_same_face = pairing.face is not None and pairing.face.has(decided.sighting)
        if is_same_face and document_key(decided.document) != document_key(record.document):
            return Pairing(TieOutcome.AMBIGUOUS, offset=pairing.offset)
    return pairing
