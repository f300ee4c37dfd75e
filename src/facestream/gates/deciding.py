"""An officer's changes to the gates' records: tying, untying and erasing."""

from dataclasses import dataclass
from datetime import datetime

from facestream.errors import NotFoundError, RefusedError
from facestream.gates.faces import FaceReader, cameras_at, distance, gate_settings, nearest
from facestream.gates.lookup import GateRecordView, documents_of, people_with_document, views_of
from facestream.gates.passages import document_number
from facestream.gates.records import GATES, RECORDS, document_key, gate_key
from facestream.gates.requests import EraseRecords, TieByHand, UntieByHand
from facestream.people.lookup import as_id, known_person, sighting_number
from facestream.records import PersonId, SightingId
from facestream.session.audit import audit_list, audited
from facestream.session.session import Session
from facestream.session.writer_client import WriterClient
from facestream.times import HOUR, MINUTE, SECOND, Time, to_time
from facestream.words import phrase

_FURTHEST_CROSSING = HOUR
_NEARBY = MINUTE
_MOST_NEARBY = 12


@dataclass(frozen=True)
class NearbyFace:
    person: PersonId
    sighting: str
    camera: str
    start: datetime
    seconds: float
    """How long after the record the face came, or if negative, how long before it the face left."""
    documents: list[str]
    """Those that are tied to the person already."""


def find_record(session: Session, record: str) -> GateRecordView:
    """Raises NotFoundError if it has expired, or was never stored."""
    for view in views_of(session, RECORDS.get_many(session.store, [as_id(record)])):
        return view
    # What was typed is not quoted, since it may be a document number.
    raise NotFoundError("there is no gate record with that id; 'facestream gates find' lists the ids", "no_gate_record")


def faces_near(session: Session, record: str) -> list[NearbyFace]:
    """The faces at a record's gate within a minute of it, in order of time, for an officer to choose from."""
    view = find_record(session, record)
    moment = _camera_time(session, view)
    settings = gate_settings(session)
    cameras = cameras_at(settings, view.gate, view.direction)
    faces = FaceReader(session.store, settings).faces(cameras, [moment], _NEARBY)
    faces = [face for face in faces if face.glimpses and distance(face.start, face.end, moment) <= _NEARBY]
    closest = sorted(faces, key=lambda face: distance(face.start, face.end, moment))[:_MOST_NEARBY]
    people = list(dict.fromkeys(face.person for face in closest))
    audit_list(session, "view gate faces", people, view.id)
    documents = documents_of(session, people)
    return [
        NearbyFace(
            person=face.person,
            sighting=f"{nearest(face.glimpses, moment).id:016x}",
            camera=face.closest.camera,
            start=session.local(face.start),
            seconds=(min(max(moment, face.start), face.end) - moment) / SECOND,
            documents=documents.get(face.person, []),
        )
        for face in sorted(closest, key=lambda face: face.start)
    ]


def tie_record(
    session: Session,
    client: WriterClient,
    record: str,
    person: str,
    sighting: str | None = None,
    version: int | None = None,
) -> GateRecordView:
    """Tie a record to one of a person's sightings: without one, to the nearest in time.

    Raises RefusedError if it is tied to somebody else, or is no longer at `version`.
    """
    view = find_record(session, record)
    person = known_person(session, person)
    chosen = sighting_number(sighting) if sighting else _nearest_sighting(session, view, person)
    with audited(session, "tie", person, details=[view.id, f"{chosen:016x}"]):
        client.request(TieByHand(key=view.id, person=person, sighting=chosen, by=session.actor.name, version=version))
    return find_record(session, view.id)


def untie_record(session: Session, client: WriterClient, record: str, version: int | None = None) -> GateRecordView:
    """It stays untied until an officer ties it. Raises RefusedError if it is not tied, or no longer at `version`."""
    view = find_record(session, record)
    with audited(session, "untie", *filter(None, [view.person]), details=[view.id]):
        seen = view.version if version is None else version
        client.request(UntieByHand(key=view.id, by=session.actor.name, version=seen))
    return find_record(session, view.id)


def erase_document(session: Session, client: WriterClient, number: str) -> int:
    """Delete every record of a document, and return how many. Raises RefusedError if a hold covers one."""
    number = document_number(number)
    with audited(session, "erase document", *people_with_document(session, number)) as event:
        erased: int = client.request(EraseRecords(document=document_key(number)))
        event.details.append(phrase("detail.records", n=erased))
        if not erased:
            raise NotFoundError("no gate record has that document number", "no_document")
        session.store.wipe_remnants()
        # If another program is reading, the next sweep finishes this.
        session.store.purge()
    return erased


def _camera_time(session: Session, view: GateRecordView) -> Time:
    """The record's time on the cameras' clock, by the gate's latest offset."""
    gate = GATES.get(session.store, gate_key(view.gate))
    offset = gate and (gate.given_offset if gate.found_offset is None else gate.found_offset)
    return to_time(view.time, session.settings.timezone) - (offset or 0)


def _nearest_sighting(session: Session, view: GateRecordView, person: PersonId) -> SightingId:
    """In their nearest crossing that goes the record's way: one at its gate, if there is any."""
    moment = _camera_time(session, view)
    at_the_gate = cameras_at(gate_settings(session), view.gate, view.direction)
    near = [
        crossing
        for crossing in session.rulebook.crossings(session.store.sightings_of([person]))
        if distance(crossing.start, crossing.end, moment) <= _FURTHEST_CROSSING
        if view.direction is None or crossing.direction in (None, view.direction)
    ]
    if not near:
        raise RefusedError(
            f"{person} was not seen going that way within an hour of the record; name a visit if you mean it",
            "not_near",
        )
    crossing = min(near, key=lambda own: distance(own.start, own.end, moment))
    return min(crossing.sightings, key=lambda own: (own.camera not in at_the_gate, abs(own.end - moment))).id
