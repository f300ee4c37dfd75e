"""What officers read of the gates. Whatever shows a document or a name is audited, and the audit log gets neither."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime
from itertools import islice

from facestream.errors import NotFoundError
from facestream.gates.checks import Check, all_checks, checks_of
from facestream.gates.faces import cameras_at, gate_settings
from facestream.gates.judging import records_between
from facestream.gates.lookup import GateRecordView, records_of, records_with_document, views_of
from facestream.gates.passages import document_number, gate_name
from facestream.gates.records import GATES, Gate, TieOutcome, gate_key, name_order
from facestream.people.lookup import known_person
from facestream.records import PersonId
from facestream.session.audit import audit, audit_list
from facestream.session.session import Session
from facestream.session.windows import day_bounds
from facestream.times import END_OF_TIME, SECOND, Time
from facestream.words import phrase


@dataclass(frozen=True)
class GateView:
    """A gate that a camera or a log names. An offset is how far its clock is ahead of the cameras'."""

    name: str
    cameras: list[str]
    given_offset_seconds: float | None
    found_offset_seconds: float | None
    """As last established."""
    accepted_risk: float
    last_record: datetime | None


@dataclass(frozen=True)
class Dossier:
    """The records of one person or one document, and what there is to check about them."""

    records: list[GateRecordView]
    checks: list[Check]


@dataclass(frozen=True)
class GateDay:
    outcomes: dict[TieOutcome, int]
    """Of the whole day."""
    total: int
    """With the outcome that was asked for."""
    records: list[GateRecordView]


@dataclass(frozen=True)
class CheckPage:
    checks: list[Check]
    more: bool


def list_gates(session: Session) -> list[GateView]:
    settings = gate_settings(session)
    named = {gate_key(camera.gate): Gate(name=camera.gate) for camera in settings.cameras if camera.gate}
    gates = sorted((named | GATES.scan(session.store)).values(), key=lambda gate: name_order(gate.name))
    return [
        GateView(
            name=gate.name,
            cameras=sorted(cameras_at(settings, gate.name)),
            given_offset_seconds=_seconds(gate.given_offset),
            found_offset_seconds=_seconds(gate.found_offset),
            accepted_risk=gate.accepted_risk,
            last_record=None if gate.last_record is None else session.local(gate.last_record),
        )
        for gate in gates
    ]


def find_document(session: Session, number: str) -> Dossier:
    records = records_with_document(session, document_number(number))
    checks = checks_of(session, _people(records))
    audit(session, "find document", *_people(records, checks), details=[phrase("detail.records", n=len(records))])
    return Dossier(records, checks)


def dossier_of(session: Session, person: str) -> Dossier:
    person = known_person(session, person)
    records = records_of(session, person)
    checks = checks_of(session, [person])
    if records:
        audit(session, "view documents", *_people(records, checks))
    return Dossier(records, checks)


def gate_day(
    session: Session,
    gate: str,
    day: date | None,
    outcome: TieOutcome | None = None,
    skip: int = 0,
    limit: int | None = None,
) -> GateDay:
    """One gate's records of one day on its own clock, or of every day. The earliest comes first."""
    gate = gate_name(gate)
    if gate_key(gate) not in (gate_key(known.name) for known in list_gates(session)):
        raise NotFoundError("no camera and no log names that gate; 'facestream gates list' shows them", "no_gate")
    start, end = day_bounds(session, day) if day else (1, END_OF_TIME + 1)
    views = views_of(session, dict(records_between(session.store, gate, start, end)))
    chosen = [view for view in views if outcome in (None, view.outcome)]
    shown = chosen[skip:][:limit]
    audit_list(session, "list gate records", _people(shown), gate, str(day) if day else phrase("detail.everyDay"))
    return GateDay(dict(Counter(view.outcome for view in views)), len(chosen), shown)


def page_of_checks(session: Session, skip: int = 0, limit: int | None = None) -> CheckPage:
    checks = list(islice(all_checks(session), skip, None if limit is None else skip + limit + 1))
    shown = checks[:limit]
    if shown:
        audit_list(session, "list gate checks", _people([], shown))
    return CheckPage(shown, more=len(checks) > len(shown))


def _people(records: Iterable[GateRecordView], checks: Iterable[Check] = ()) -> list[PersonId]:
    shown = [*records, *(record for check in checks for record in check.records)]
    return list(dict.fromkeys(record.person for record in shown if record.person))


def _seconds(offset: Time | None) -> float | None:
    return None if offset is None else offset / SECOND
