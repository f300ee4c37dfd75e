"""The writer's hooks: keeping the records right as footage comes and goes, people change and holds end."""

import secrets
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from facestream.documents.declarations import Owner
from facestream.documents.ownership import Dropped, current_id
from facestream.documents.retention import retention_of
from facestream.gates import filing
from facestream.gates.clocks import LARGEST_OFFSET
from facestream.gates.faces import cameras_at, gate_settings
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
    gate_in,
    gate_key,
    time_key,
)
from facestream.gates.requests import ApplyVerdicts, Verdict
from facestream.people.marks import HOLD_ENDS
from facestream.records import SAMPLING_SHIFT, STREAM, PersonId, Sighting, SightingId
from facestream.session.session import Session, local_actor
from facestream.times import MINUTE, SECOND, Spans, Time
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
_LONGER_THAN_A_SIGHTING = 10 * SECOND
_ABOUT_TO_EXPIRE = 5 * MINUTE
_WORK_A_ROUND = 20_000
"""In records compared: a few seconds, and about twice what a minute of footage at 40 busy gates takes."""
_WORK_OF_A_VERDICT = 2


class Follower(Part):
    def __init__(self, tools: WriterTools) -> None:
        super().__init__(tools)
        self.gates = GATES.scan(tools.store)
        self._session = Session(tools.store, tools.settings, tools.clock, local_actor())
        self._judge = Judge(tools.store, tools.settings)
        self._layout_read: Time | None = None
        self._gate_of: dict[str, str] = {}
        """By camera, the key of its gate."""
        self._noted: set[str] = set()
        """The keys of the reminders that stand for a gate's minute of footage."""
        self._work_round: Time = 0
        self._work_left = 0
        self._awaited: dict[str, dict[str, AwaitedFace]] = defaultdict(dict)
        for key, face in AWAITED_FACES.scan(tools.store).items():
            self._awaited[face.source][key] = face

    # Hooks.

    def tracks_grown(self, source: str, tracks: Sequence[OpenTrack]) -> None:
        self._note_faces(track.last for track in tracks)
        if self._awaited.get(source):
            self._hand_over(source, [track.last for track in tracks])

    def has_settled(self, person: PersonId) -> bool:
        """An officer has tied a record to them by hand."""
        tied = RECORDS.owned_by(self.batch, Owner.PERSON, [person]) if self.gates else {}
        return any(record.officer for record in tied.values())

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
        self._read_layout_if_old()
        if self._gate_of:
            self._note_faces(self.store.sightings(owners), are_moved=True)

    def documents_dropped(self, dropped: Dropped) -> None:
        if expired := dropped.of(RECORDS):
            self._keep_if_due({key: record.model_copy(update={"kept_from": None}) for key, record in expired.items()})
        if self.gates and (released := dropped.of(HOLD_ENDS)):
            self._keep_if_due(tied_to(self.batch, released))
        for key, face in dropped.of(AWAITED_FACES).items():
            self._awaited[face.source].pop(key, None)
        if reminders := dropped.of(REMINDERS):
            self._noted -= reminders.keys()
            self._judge_again(reminders.values())

    def erasing(self, erasure: Erasure) -> None:
        """Their records go, and so do the untied ones of any document that is theirs alone."""
        # Even at a site with no gate yet, since it may get them while the faces beside theirs are kept.
        self._note_erased_faces(erasure.sightings.values())
        if not self.gates:
            return
        own = tied_to(self.batch, erasure.people) | RECORDS.owned_by(self.batch, Owner.SIGHTING, erasure.sightings)
        others = bearing(self.batch, {document_key(record.document) for record in own.values()})
        shared = {document_key(record.document) for key, record in others.items() if record.person and key not in own}
        own |= {key: record for key, record in others.items() if document_key(record.document) not in shared}
        self.erase_records(own)
        if own:
            erasure.tallies["gateRecords"] = len(own)

    def withdrawing(self, request: Withdraw, sightings: Sequence[Sighting]) -> None:
        """Ties are made afresh with the count. Those by hand, or under a hold, wait for their face to come back."""
        self._judge.reader.forget_all()
        by_id = {sighting.id: sighting for sighting in sightings}
        records = RECORDS.owned_by(self.batch, Owner.SIGHTING, by_id) if self.gates else {}
        recordings = RECORDINGS.get_many(self.batch, request.sources) if records else {}
        held = self.held_among(records)
        untied = {}
        for key, record in records.items():
            sighting = None if record.sighting is None else by_id[record.sighting]
            if sighting and sighting.source in recordings and (record.officer or key in held):
                source = sighting.source
                recording = recordings[source]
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

    def erase_records(self, records: Mapping[str, GateRecord]) -> None:
        filing.erase(self.batch, records)
        self._drop_unused_gates(records)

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
        named += (rival for verdict in request.verdicts for rival in verdict.rivals)
        sightings = {own.id: own for own in self.store.sightings({id_ for id_ in named if id_ is not None})}
        # While the clock is doubted, the writer still sees what is hidden from the process that judged.
        hidden_to = self.tools.clock() - retention_of(self.store)
        shown = {id_ for id_, sighting in sightings.items() if sighting.stored > hidden_to}
        changed = {}
        for verdict in request.verdicts:
            record = records.get(verdict.key)
            if record is None or record.version != verdict.version:
                continue
            if record.sighting is not None and record.sighting not in shown:
                # Its face has expired or awaits a recount, so nothing is left to judge the tie by.
                continue
            if verdict.sighting is None:
                changed[verdict.key] = _untied_by(verdict, record, sightings)
            elif verdict.sighting not in sightings:
                self._judge.reader.forget_all()
                self.remind(record.gate, record.time, record.time + 1)
            elif self._is_about_to_expire(sightings[verdict.sighting], hidden_to):
                # A face beside it may have gone a moment ago.
                changed[verdict.key] = record.untied(TieOutcome.AMBIGUOUS)
            else:
                changed[verdict.key] = record.tied(sightings[verdict.sighting])
        filing.save(self.batch, changed)

        gate = self.gates.get(gate_key(request.gate))
        if gate and request.found_at is not None and request.found_at >= (gate.found_at or 0):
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
        gone = {key: record for key, record in records.items() if key not in kept}
        filing.delete(self.batch, gone)
        filing.save(self.batch, kept)
        self._drop_unused_gates(gone)

    def _drop_unused_gates(self, deleted: Iterable[str]) -> None:
        """Of these records' gates. A bad row can make a gate of anything, even of a document's number."""
        keys = {key for key in map(gate_in, deleted) if key in self.gates and not self.gates[key].has_own_settings}
        if keys:
            self._read_layout()
        for key in keys.difference(self._gate_of.values()):
            if not any(RECORDS.get_many(self.batch, page) for page in RECORDS.pages(self.store, key, size=100)):
                GATES.put(self.batch, key, None)
                del self.gates[key]

    def _is_about_to_expire(self, sighting: Sighting, hidden_to: Time) -> bool:
        return any(0 < sighting.stored - horizon <= _ABOUT_TO_EXPIRE for horizon in (self.store.horizon(), hidden_to))

    def _read_layout(self) -> None:
        """Another process can have given the cameras other gates since this writer began."""
        settings = gate_settings(self._session)
        if settings.cameras != self._judge.settings.cameras:
            self._judge = Judge(self.store, settings)
        self._gate_of = {camera.name: gate_key(camera.gate) for camera in settings.cameras if camera.gate}
        self._layout_read = self.tools.clock()

    def _read_layout_if_old(self) -> None:
        """For hooks that come with every slice."""
        if self._layout_read is None or abs(self.tools.clock() - self._layout_read) >= _ROUND:
            self._read_layout()

    def _note_faces(self, sightings: Iterable[Sighting], *, are_moved: bool = False) -> None:
        """Have the records around these sightings looked at again. One reminder does for a gate's minute of footage."""
        if not self.gates:
            return
        self._read_layout_if_old()
        for sighting in sightings:
            if sighting.camera not in self._gate_of:
                continue
            minute = sighting.end // MINUTE * MINUTE
            self._judge.reader.forget(minute - MINUTE, minute + MINUTE)
            gate = self.gates.get(self._gate_of[sighting.camera])
            key = self._gate_of[sighting.camera] + time_key(minute)
            if gate is None or key in self._noted or (are_moved and not self._regroups(sighting, gate)):
                continue
            self._noted.add(key)
            start = minute + (gate.given_offset or 0)
            reminder = Reminder(
                due=self.next_round() if sighting.source.startswith(STREAM) else AT_ONCE,
                start=start - _REACH_OF_A_FACE,
                end=start + MINUTE + _REACH_OF_A_FACE,
                gate=gate.name,
            )
            REMINDERS.put(self.batch, key, reminder)

    def _regroups(self, moved: Sighting, gate: Gate) -> bool:
        """Whether a move makes two faces at the gate one, or one two. A whole visit that moves changes no tie."""
        gap = self.tools.settings.visit_gap
        cameras = cameras_at(self._judge.settings, gate.name)
        near = self.store.glimpses(cameras, moved.start - gap, moved.end + gap + _LONGER_THAN_A_SIGHTING)
        links = self.batch.pending.links
        owners = {own.id: links[own.id].person if own.id in links else own.person for own in near}
        together_before = {own.id for own in near if own.person == moved.person}
        together_after = {id_ for id_, person in owners.items() if person == owners.get(moved.id)}
        return together_before != together_after

    def _judge_again(self, reminders: Collection[Reminder]) -> None:
        """The earliest first. What is too much for one round is left for the next, so that counting goes on."""
        self._read_layout()
        next_round = self.next_round()
        if next_round != self._work_round:
            self._work_round = next_round
            self._work_left = _WORK_A_ROUND
        by_gate: dict[str, Spans] = defaultdict(Spans)
        for reminder in reminders:
            by_gate[gate_key(reminder.gate)].add(reminder.start, reminder.end)
        for (start, end), key in sorted((span, key) for key, spans in by_gate.items() for span in spans.spans):
            gate = self.gates.get(key)
            if gate and (reached := self._judge_within_the_round(gate, start, end)) < end:
                self.remind(gate.name, reached, end, next_round)

    def _judge_within_the_round(self, gate: Gate, start: Time, end: Time) -> Time:
        """Returns the time up to which the records have been judged."""
        judgements = self._judge.judge(gate, start, end)
        while self._work_left > 0:
            judgement = next(judgements, None)
            if judgement is None:
                return end
            self.apply(judgement.changes)
            self._work_left -= judgement.compared + _WORK_OF_A_VERDICT * len(judgement.changes.verdicts)
            start = judgement.reached
        return start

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
        self._judge.reader.forget_all()


def _untied_by(verdict: Verdict, record: GateRecord, sightings: Mapping[SightingId, Sighting]) -> GateRecord:
    stored = [sightings[rival].stored for rival in verdict.rivals if rival in sightings]
    doubted_from = min(filter(None, [*stored, verdict.doubted_from, record.doubted_from]), default=None)
    return record.untied(verdict.outcome).model_copy(update={"doubted_from": doubted_from})
