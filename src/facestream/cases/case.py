"""Everything that a case file tells, read from the store."""

from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import Any

from facestream.cases.evidence import Evidence, cause_of, changed_meanwhile, gather_evidence
from facestream.cases.method import Method, describe_method
from facestream.cases.shots import WholeFrame
from facestream.cases.trail import AuditLine
from facestream.documents.draft import Draft
from facestream.documents.ownership import ids_of
from facestream.gates.lookup import GateRecordView, records_of
from facestream.reports.person import describe_person
from facestream.reports.person_record import CorrectionRecord, PersonRecord, SightingRecord, VisitRecord
from facestream.reports.phrases import ENGLISH
from facestream.session.opening import OpenSite
from facestream.session.session import Session
from facestream.session.windows import choose_window
from facestream.times import SECOND, to_time

_FORMAT = 1


@dataclass(frozen=True)
class Case:
    session: Session
    made: datetime
    record: PersonRecord
    corrections: list[CorrectionRecord]
    """The id of anybody who is not part of this person is empty."""
    gate_records: list[GateRecordView]
    evidence: Evidence
    method: Method
    audit: list[AuditLine]

    def crop_name(self, sighting: SightingRecord) -> str | None:
        """Where its crop lies in the file, unless that is lost."""
        return f"crops/{_stem(sighting)}.jpg" if sighting.id in self.evidence.crops else None

    def frame_name(self, sighting: SightingRecord) -> str:
        return f"frames/{_stem(sighting)}.jpg"

    def frame_offset(self, sighting: SightingRecord, frame: WholeFrame) -> float:
        """Seconds into the sighting's file."""
        later = frame.time - to_time(sighting.start, self.session.settings.timezone)
        return round((sighting.offset or 0) + later / SECOND, 6)

    def as_dict(self) -> dict[str, Any]:
        """For `case.json`, which is the same whatever the language of the record."""
        record = self.record
        session = self.session
        sources = [asdict(own) | {"time_from": ENGLISH.say(own.time_from)} for own in self.evidence.sources]
        rules = {name: ENGLISH.say(rule) for name, rule in self.method.rules.items()}
        return {
            "format": _FORMAT,
            "site": session.settings.site,
            "timezone": str(session.settings.timezone),
            "made": self.made,
            "made_by": session.actor.name,
            "person": record.person,
            "totals": asdict(record.totals),
            "rules_met": list(map(asdict, record.rules_met)),
            "to_check": list(map(asdict, record.to_check)),
            "mark": asdict(record.mark) if record.mark else None,
            "mark_history": list(map(asdict, record.mark_history)),
            "notes": list(map(asdict, record.notes)),
            "gate_records": list(map(asdict, self.gate_records)),
            "crossings": [
                {
                    "start": crossing.start,
                    "end": crossing.end,
                    "direction": crossing.direction,
                    "visits": list(map(self._visit_as_dict, crossing.visits)),
                }
                for crossing in record.crossings
            ],
            "sources": sources,
            "method": asdict(self.method) | {"rules": rules},
            "corrections": list(map(asdict, self.corrections)),
            "audit": list(map(asdict, self.audit)),
        }

    def _visit_as_dict(self, visit: VisitRecord) -> dict[str, Any]:
        shown = self.evidence.shown[visit.id]
        frame = self.evidence.frames[shown.id]
        taken = None
        if isinstance(frame, WholeFrame):
            taken = {"file": self.frame_name(shown), "sighting": shown.id, "offset": self.frame_offset(shown, frame)}
        return {
            "id": visit.id,
            "start": visit.start,
            "end": visit.end,
            "basis": asdict(visit.basis),
            "least_certain": visit.least_certain,
            "in_hold": visit.in_hold,
            "since_confirmed": visit.since_confirmed,
            "frame": taken,
            "frame_missing": None if isinstance(frame, WholeFrame) else cause_of(frame),
            "sightings": list(map(self._sighting_as_dict, visit.sightings)),
        }

    def _sighting_as_dict(self, sighting: SightingRecord) -> dict[str, Any]:
        """Without its own score, which can be against somebody else. The visit's basis has the one that counts."""
        return {
            "id": sighting.id,
            "camera": sighting.camera,
            "start": sighting.start,
            "end": sighting.end,
            "box": sighting.box,
            "quality": sighting.quality,
            "source": self.evidence.source_of[sighting.id].number,
            "offset": sighting.offset,
            "crop": self.crop_name(sighting),
        }


def gather_case(site: OpenSite, person: str, audit: list[AuditLine], *, frames: bool, sharp: bool) -> Case:
    """Raises UnknownPersonError if they are unknown, and RefusedError if they lose a visit while it is gathered."""
    session = site.session
    made = session.local(session.clock())
    window = choose_window(session)
    record = describe_person(session, person, window)
    gate_records = records_of(session, record.person)
    evidence = gather_evidence(session, site.inference if frames else None, record, sharp=sharp)
    # Frames can take minutes. A visit that was split off or erased meanwhile must not leave the site as theirs.
    if not _sighting_ids(record) <= _sighting_ids(describe_person(session, person, window)):
        raise changed_meanwhile(record.person)

    own = ids_of(Draft(session.store), record.person)
    corrections = [
        replace(done, person=done.person if done.person in own else "", other=done.other if done.other in own else "")
        for done in record.corrections
    ]
    method = describe_method(session, site.pinned)
    return Case(session, made, record, corrections, gate_records, evidence, method, audit)


def _sighting_ids(record: PersonRecord) -> set[str]:
    return {sighting.id for visit in record.visits for sighting in visit.sightings}


def _stem(sighting: SightingRecord) -> str:
    """Nothing that a user has typed gets into a name in the file."""
    return f"{sighting.start:%Y%m%dT%H%M%S}-{sighting.id}"
