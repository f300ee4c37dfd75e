"""The writer's side of importing, tying, untying and erasing the gates' records."""

from collections import defaultdict

from facestream.errors import RefusedError
from facestream.gates import filing
from facestream.gates.follower import Follower
from facestream.gates.lookup import bearing, people_of
from facestream.gates.records import (
    BY_DOCUMENT,
    ERASED_RECORDS,
    RECORDS,
    REMINDERS,
    UNREAD_ROWS,
    GateRecord,
    TieOutcome,
    UnreadRow,
    document_key,
    gate_in,
    gate_key,
    new_key,
    place_in,
    place_of,
    slots_like,
    time_in,
)
from facestream.gates.requests import (
    Added,
    AddRecords,
    AddUnreadRows,
    ApplyVerdicts,
    DropReminders,
    EraseRecords,
    SetGate,
    TieByHand,
    UntieByHand,
)
from facestream.times import HOUR, MINUTE, SECOND, Spans, Time
from facestream.writer.parts import Actions

NEIGHBOURS = 5 * MINUTE
"""A new record can be the rival of those this near to it, or show that the clock had jumped before them."""
_LONGEST_IMPORT = HOUR
_PAUSE_A_RECORD = SECOND // 100


def no_record() -> RefusedError:
    return RefusedError("that gate record has been erased, or has expired", "no_gate_record")


class Keeper(Follower):
    """The whole part of the feature."""

    _last_due: Time = 0

    def actions(self) -> Actions:
        return {
            AddRecords: self._add,
            AddUnreadRows: self._add_unread,
            ApplyVerdicts: self.apply,
            DropReminders: self._drop_reminders,
            SetGate: self._set_gate,
            TieByHand: self._tie,
            UntieByHand: self._untie,
            EraseRecords: self._erase,
        }

    def _add(self, request: AddRecords) -> dict[str, object]:
        """A record is known by its gate, time and document."""
        now = self.tools.site_clock.stamp()
        identities = [(place_of(passage), document_key(passage.document)) for passage in request.passages]
        uses = BY_DOCUMENT.get_many(self.batch, {document for _, document in identities})
        known = {(place_in(key), document): key for document, used in uses.items() for key in used.records}
        slots = [slots_like(place_of(passage), passage.direction) for passage in request.passages]
        erased = ERASED_RECORDS.get_many(self.batch, set[str]().union(*slots))
        new = {}
        times: dict[str, list[Time]] = defaultdict(list)
        for passage, (place, document), own_slots in zip(request.passages, identities, slots, strict=True):
            if (place, document) not in known and erased.keys().isdisjoint(own_slots):
                key = known[place, document] = new_key(passage)
                new[key] = GateRecord(**dict(passage), kept_from=now)
                times[passage.gate].append(passage.time)
        filing.save(self.batch, new)
        # The request itself holds the erased lines, and must leave no trace of them.
        self.batch.pending.deletes_private |= bool(erased)

        due = self.next_round() if request.ties_soon else self._after_the_import(now, len(new))
        reminders = []
        for name, own in times.items():
            gate = self.gates.get(gate_key(name))
            self.change_gate(name, last_record=max(*own, (gate and gate.last_record) or 0))
            reminders.append(self.remind(name, min(own) - NEIGHBOURS, max(own) + NEIGHBOURS, due))
        return Added(keys=list(map(known.get, identities)), new=len(new), reminders=reminders).model_dump()

    def _add_unread(self, request: AddUnreadRows) -> None:
        """They make no gate, since a refused row's may be anything."""
        now = self.tools.site_clock.stamp()
        known = UNREAD_ROWS.get_many(self.batch, request.rows)
        by_gate: dict[str, Spans] = defaultdict(Spans)
        for slot, rows in request.rows.items():
            earlier = known[slot].rows if slot in known else 0
            UNREAD_ROWS.put(self.batch, slot, UnreadRow(rows=max(rows, earlier), kept_from=now))
            if rows > earlier and gate_in(slot) in self.gates:
                by_gate[gate_in(slot)].add(time_in(slot) - NEIGHBOURS, time_in(slot) + NEIGHBOURS)
        due = self.next_round()
        for key, spans in by_gate.items():
            for start, end in spans.spans:
                self.remind(self.gates[key].name, start, end, due)

    def _after_the_import(self, now: Time, records: int) -> Time:
        """When to tie records whose import was cut off. Spread out, so that no one sweep gets a whole log."""
        self._last_due = max(now + _LONGEST_IMPORT, self._last_due + records * _PAUSE_A_RECORD)
        return self._last_due

    def _drop_reminders(self, request: DropReminders) -> None:
        REMINDERS.put_many(self.batch, dict.fromkeys(request.reminders))

    def _set_gate(self, request: SetGate) -> None:
        if request.offset is not None:
            given = None if request.offset == "auto" else request.offset
            self.change_gate(request.gate, given_offset=given, found_offset=None, found_at=None)
        if request.risk is not None:
            self.change_gate(request.gate, accepted_risk=request.risk)

    def _tie(self, request: TieByHand) -> None:
        record = self._record(request.key, request.version)
        if (owner := people_of(self.batch, {request.key: record}).get(request.key)) not in (None, request.person):
            raise RefusedError(f"that record is tied to {owner}; untie it first", "tied_to_another")
        sighting = next(iter(self.store.sightings([request.sighting])), None)
        if sighting is None or sighting.person != request.person:
            raise RefusedError(f"{request.person} has no retained sighting {request.sighting:016x}", "not_theirs")
        self._decide(request.key, record.tied(sighting), request.by)
        # Another document may be tied to that face.
        self.remind(record.gate, record.time - NEIGHBOURS, record.time + NEIGHBOURS)

    def _untie(self, request: UntieByHand) -> None:
        record = self._record(request.key, request.version)
        if record.person is None:
            raise RefusedError("that record is not tied to anybody", "not_tied")
        # One that only a hold has kept gets a retention of its own, so that a slip can be put right.
        kept_from = record.kept_from or self.tools.site_clock.stamp()
        self._decide(
            request.key, record.untied(TieOutcome.UNTIED).model_copy(update={"kept_from": kept_from}), request.by
        )

    def _erase(self, request: EraseRecords) -> int:
        records = bearing(self.batch, [request.document])
        if held := self.held_among(records):
            person = people_of(self.batch, records)[min(held)]
            raise RefusedError(f"it is evidence held on {person}; release that, or untie the records", "document_held")
        self.erase_records(records)
        return len(records)

    def _record(self, key: str, version: int | None) -> GateRecord:
        record = RECORDS.get(self.batch, key)
        if record is None:
            raise no_record()
        if version is not None and version != record.version:
            by = f" by {record.officer}" if record.officer else ""
            raise RefusedError(f"that record has been changed{by} since you looked", "gate_record_changed")
        return record

    def _decide(self, key: str, record: GateRecord, officer: str) -> None:
        filing.save(self.batch, {key: record.model_copy(update={"officer": officer, "decided": self.tools.clock()})})
