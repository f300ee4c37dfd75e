"""The writer's hooks: keeping the records right as footage comes and goes, people change and holds end."""

import secrets
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from facestream.documents.declarations import Owner
from facestream.documents.ownership import Dropped, current_id
from facestream.gates import filing
from facestream.gates.clocks import LARGEST_OFFSET
from facestream.gates.faces import cameras_at
from facestream.gates.judging import Judge
from facestream.gates.lookup import bearing, people_of, tied_to
from facestream.gates.records import (
    AWAITED_FACES,
    ERASED_FACES,
    GATES,
    RECORDS,
    REMINDERS,
    AwaitedFace,
    ErasedFace,
    Gate,
    GateRecord,
    Reminder,
    TieOutcome,
    document_key,
    gate_key,
    time_key,
)
from facestream.gates.requests import ApplyVerdicts
from facestream.people.marks import HOLD_ENDS
from facestream.records import SAMPLING_SHIFT, STREAM, Sighting
from facestream.times import MINUTE, Spans, Time
from facestream.visits import visits_of
from facestream.writer.batch import Move
from facestream.writer.parts import Erasure, Part, WriterTools
from facestream.writer.recordings import RECORDINGS
from facestream.writer.requests import Withdraw
from facestream.writer.tracks import OpenTrack

AT_ONCE = 0
"""As a reminder's time: it is due at the next sweep, whatever the clock shows."""
_ROUND = MINUTE // 2
_REACH_OF_A_FACE = LARGEST_OFFSET + MINUTE


class Follower(Part):
    def __init__(self, tools: WriterTools) -> None:
        super().__init__(tools)
        self.gates = GATES.scan(tools.store)
        self._judge = Judge(tools.store, tools.settings)
        self._reader = self._judge.reader
        self._minutes_noted: set[Time] = set()
        self._awaited: dict[str, dict[str, AwaitedFace]] = defaultdict(dict)
        for key, face in AWAITED_FACES.scan(tools.store).items():
            self._awaited[face.source][key] = face

    # Hooks.

    def tracks_grown(self, source: str, tracks: Sequence[OpenTrack]) -> None:
        self._note_faces(track.last for track in tracks)
        if self._awaited.get(source):
            self._hand_over(source, [track.last for track in tracks])

    def sightings_moved(self, moves: Sequence[Move]) -> None:
        """A tie is to a face, so it goes wherever the sighting goes."""
        if not self.gates:
            return
        owners = {move.sighting: move.person for move in moves}
        moved = {
            key: record.model_copy(update={"person": owners[record.sighting]})
            for key, record in RECORDS.owned_by(self.batch, Owner.SIGHTING, owners).items()
            if record.sighting is not None
        }
        self._keep_if_due(moved)
        # Two faces at a gate may have become one, or one two.
        if self._reader.cameras:
            self._note_faces(self.store.sightings(owners))

    def documents_dropped(self, dropped: Dropped) -> None:
        if expired := dropped.of(RECORDS):
            self._keep_if_due({key: record.model_copy(update={"kept_from": None}) for key, record in expired.items()})
        if self.gates and (released := dropped.of(HOLD_ENDS)):
            self._keep_if_due(tied_to(self.batch, released))
        for key, face in dropped.of(AWAITED_FACES).items():
            self._awaited[face.source].pop(key, None)
        if reminders := dropped.of(REMINDERS):
            self._judge_again(reminders.values())

    def erasing(self, erasure: Erasure) -> None:
        """Their records go, and so do the untied ones of any document that is theirs alone."""
        if not self.gates and not self._reader.cameras:
            return
        own = tied_to(self.batch, erasure.people) | RECORDS.owned_by(self.batch, Owner.SIGHTING, erasure.sightings)
        others = bearing(self.batch, {document_key(record.document) for record in own.values()})
        shared = {document_key(record.document) for key, record in others.items() if record.person and key not in own}
        own |= {key: record for key, record in others.items() if document_key(record.document) not in shared}
        filing.erase(self.batch, own)
        if own:
            erasure.tallies["gate records"] = len(own)
        self._note_erased_faces(erasure.sightings.values())

    def withdrawing(self, request: Withdraw, sightings: Sequence[Sighting]) -> None:
        """Ties are made afresh with the count. Those by hand, or under a hold, wait for their face to come back."""
        source = request.recording.source
        self._reader.forget_all()
        by_id = {sighting.id: sighting for sighting in sightings}
        records = RECORDS.owned_by(self.batch, Owner.SIGHTING, by_id) if self.gates else {}
        recording = RECORDINGS.get(self.batch, source)
        held = self.held_among(records)
        untied = {}
        for key, record in records.items():
            if recording and record.sighting is not None and (record.officer or key in held):
                sighting = by_id[record.sighting]
                self._awaited[source][key] = AwaitedFace(
                    sighting=sighting.id,
                    source=source,
                    start=sighting.start - recording.start,
                    end=sighting.end - recording.start,
                    withdrawn=self.tools.site_clock.stamp(),
                )
                AWAITED_FACES.put(self.batch, key, self._awaited[source][key])
            elif not record.officer:
                untied[key] = record.untied(TieOutcome.NO_FACE)
        filing.save(self.batch, untied)

    # What the hooks and the requests share.

    def held_among(self, records: Mapping[str, GateRecord]) -> set[str]:
        """The keys of those whose person is under a hold."""
        people = people_of(self.batch, records)
        held = HOLD_ENDS.get_many(self.batch, set(people.values()))
        return {key for key, person in people.items() if person in held}

    def remind(self, gate: str, start: Time, end: Time, due: Time = AT_ONCE) -> str:
        """Have the gate's records of this time compared with the faces. Returns the reminder's key."""
        key = secrets.token_hex(8)
        REMINDERS.put(self.batch, key, Reminder(due=due, start=start, end=end, gate=gate))
        return key

    def next_round(self) -> Time:
        """A reminder's time for live input. A sweep comes before each request, and must not judge it all each time."""
        return (self.tools.site_clock.cutoff().now // _ROUND + 1) * _ROUND

    def apply(self, request: ApplyVerdicts) -> None:
        """A verdict is passed over if its record, or the face that it names, has changed or gone since."""
        records = RECORDS.get_many(self.batch, (verdict.key for verdict in request.verdicts))
        named = [verdict.sighting for verdict in request.verdicts] + [record.sighting for record in records.values()]
        sightings = {own.id: own for own in self.store.sightings({id_ for id_ in named if id_ is not None})}
        changed = {}
        for verdict in request.verdicts:
            record = records.get(verdict.key)
            if record is None or record.version != verdict.version:
                continue
            if record.sighting is not None and record.sighting not in sightings:
                # Its face has expired or awaits a recount, so nothing is left to judge the tie by.
                continue
            if verdict.sighting is None:
                changed[verdict.key] = record.untied(verdict.outcome)
            elif verdict.sighting in sightings:
                changed[verdict.key] = record.tied(sightings[verdict.sighting])
            else:
                self._reader.forget_all()
                self.remind(record.gate, record.time, record.time + 1)
        filing.save(self.batch, changed)

        gate = self.gates[gate_key(request.gate)]
        if request.found_at is not None and request.found_at >= (gate.found_at or 0):
            self.change_gate(gate.name, found_offset=request.found_offset, found_at=request.found_at)

    def change_gate(self, name: str, **changes: float | None) -> None:
        key = gate_key(name)
        self.gates[key] = self.gates.get(key, Gate(name=name)).model_copy(update=changes)
        GATES.put(self.batch, key, self.gates[key])

    # The rest.

    def _keep_if_due(self, records: Mapping[str, GateRecord]) -> None:
        """Save those that are within the retention or under a hold, and delete the others."""
        held = self.held_among({key: record for key, record in records.items() if record.kept_from is None})
        kept = {key: record for key, record in records.items() if record.kept_from is not None or key in held}
        filing.delete(self.batch, {key: record for key, record in records.items() if key not in kept})
        filing.save(self.batch, kept)

    def _note_faces(self, sightings: Iterable[Sighting]) -> None:
        """Have the records around these sightings looked at again. One reminder does for a minute of footage."""
        if not self.gates:
            return
        for sighting in sightings:
            if sighting.camera not in self._reader.cameras:
                continue
            start = sighting.end // MINUTE * MINUTE
            self._reader.forget(start - MINUTE, start + MINUTE)
            if start not in self._minutes_noted:
                self._minutes_noted.add(start)
                due = self.next_round() if sighting.source.startswith(STREAM) else AT_ONCE
                REMINDERS.put(self.batch, time_key(start), Reminder(due=due, start=start, end=start + MINUTE))

    def _judge_again(self, reminders: Collection[Reminder]) -> None:
        self._minutes_noted -= {reminder.start for reminder in reminders}
        for key, gate in list(self.gates.items()):
            spans = Spans()
            for reminder in reminders:
                if reminder.gate is None and cameras_at(self.tools.settings, gate.name):
                    given = gate.given_offset or 0
                    spans.add(reminder.start + given - _REACH_OF_A_FACE, reminder.end + given + _REACH_OF_A_FACE)
                elif reminder.gate is not None and gate_key(reminder.gate) == key:
                    spans.add(reminder.start, reminder.end)
            for start, end in spans.spans:
                for judgement in self._judge.judge(gate, start, end):
                    self.apply(judgement.changes)

    def _hand_over(self, source: str, sightings: Sequence[Sighting]) -> None:
        """Move each waiting tie to the new sighting of its person at its place in the file."""
        recording = RECORDINGS.get(self.batch, source)
        if recording is None:
            return
        for key, awaited in list(self._awaited[source].items()):
            start = recording.start + awaited.start - SAMPLING_SHIFT
            end = recording.start + awaited.end + SAMPLING_SHIFT
            then = [sighting for sighting in sightings if sighting.start <= end and start <= sighting.end]
            record = RECORDS.get(self.batch, key) if then else None
            if record is None or record.person is None or record.sighting != awaited.sighting:
                continue
            person = current_id(self.batch, record.person)
            if found := next((sighting for sighting in then if sighting.person == person), None):
                filing.save(self.batch, {key: record.tied(found)})
                self.batch.drop(AWAITED_FACES.addresses([key]))
                del self._awaited[source][key]
                self.remind(record.gate, record.time, record.time + 1)

    def _note_erased_faces(self, sightings: Iterable[Sighting]) -> None:
        """On every camera, since the settings of this writer may not say which stand at a gate."""
        by_camera = defaultdict(list)
        for sighting in sightings:
            by_camera[sighting.camera].append(sighting)
        now = self.tools.site_clock.stamp()
        for camera, own in by_camera.items():
            for visit in visits_of(own, self.tools.settings.visit_gap):
                face = ErasedFace(camera=camera, start=visit.start, end=visit.end, erased=now)
                ERASED_FACES.put(self.batch, time_key(visit.end) + secrets.token_hex(4), face)
        self._reader.forget_all()
