"""Gathering a case's pictures, and the facts of the sources that they came from."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import PurePath

from facestream.cases.shots import Missing, Shot, WholeFrame, grab_in_worker
from facestream.errors import FacestreamError, RefusedError, UnreadableError
from facestream.people.holds import held_of
from facestream.records import SLICE_LENGTH, Recording
from facestream.reports.person import crops_of
from facestream.reports.person_record import PersonRecord, SightingRecord
from facestream.reports.phrases import ENGLISH, failure
from facestream.session.inference import Inference
from facestream.session.session import Session
from facestream.sources.capture_time import Basis
from facestream.times import SECOND, to_time
from facestream.words import Phrase, Words, phrase
from facestream.writer.recordings import RECORDINGS

# A time that was taken over from another track or an earlier run does not tell its origin.
_ORIGINS = set(Basis) - {Basis.FIRST_TRACK, Basis.EARLIER_RUN}


@dataclass
class Source:
    """A file or a stream in which the person was seen."""

    number: int
    camera: str
    time_from: Phrase
    """Where its times came from."""
    is_stream: bool = False
    time_is_guessed: bool = False
    name: str | None = None
    path: str | None = None
    start: datetime | None = None
    seconds: float | None = None
    digest: str | None = None
    """The first 32 digits of its SHA-256 when it was counted."""
    sha256: str | None = None
    """The whole of it, if the file was read again for this case and found unchanged."""


@dataclass
class Evidence:
    """All but `sources` are by the id of a sighting."""

    sources: list[Source] = field(default_factory=list)
    source_of: dict[str, Source] = field(default_factory=dict)
    crops: dict[str, bytes] = field(default_factory=dict)
    """One that is lost is left out."""
    frames: dict[str, WholeFrame | Missing] = field(default_factory=dict)
    """For the best sighting of each visit."""
    shown: dict[str, SightingRecord] = field(default_factory=dict)
    """By the id of a visit: its best sighting that still has a crop."""
    sharp: bool = False
    """Whether the frames' scenes are sharp, with only the faces that were found hidden."""


def gather_evidence(session: Session, inference: Inference | None, record: PersonRecord, *, sharp: bool) -> Evidence:
    """Read every crop, and take one frame for each visit. With no `inference`, no file is opened.

    Raises ServiceError while the crops cannot be read: a case file must not pass them off as lost.
    """
    evidence = Evidence(sharp=sharp)
    sightings = [sighting for visit in record.visits for sighting in visit.sightings]
    evidence.crops = crops_of(session, (sighting.id for sighting in sightings))
    recordings = _note_sources(session, record.person, sightings, evidence)

    shots = defaultdict(list)
    for visit in record.visits:
        best = max(visit.sightings, key=lambda own: (own.id in evidence.crops, own.quality))
        evidence.shown[visit.id] = best
        source = evidence.source_of[best.id]
        if missing := _why_no_frame(source, best.id in evidence.crops):
            evidence.frames[best.id] = missing
        else:
            shots[source.number].append(_shot(best, evidence.crops[best.id])._replace(sharp=sharp))
    no_models = _why_no_models(inference) if shots else None
    for source in evidence.sources:
        wanted = shots.get(source.number, [])
        if no_models:
            evidence.frames |= {shot.sighting: no_models for shot in wanted}
        elif inference and wanted:
            evidence.frames |= _grab(session, inference, source, recordings[source.number], wanted)
    return evidence


def cause_of(missing: Missing, words: Words = ENGLISH) -> str:
    """Say why a frame is missing."""
    return words(f"caseFile.noFrame.{missing.code}", error=failure(missing.error, "caseFile.noFrame.seeJson", words))


def _note_sources(
    session: Session, person: str, sightings: Sequence[SightingRecord], evidence: Evidence
) -> dict[int, Recording]:
    """Number the sources in order of first use. Returns the recordings of those that are files, by number."""
    store = session.store
    stored = [*(held.as_sighting() for held in held_of(store, person)), *store.sightings_of([person])]
    keys = {f"{sighting.id:016x}": sighting.source for sighting in stored}
    # The store keeps these for good, but for the path. That is in the sighting's record, which a hold keeps.
    known = RECORDINGS.get_many(store, set(keys.values()))
    sources: dict[str, Source] = {}
    recordings = {}
    for sighting in sightings:
        if (key := keys.get(sighting.id)) is None:
            raise changed_meanwhile(person)
        if key not in sources:
            number = len(sources) + 1
            sources[key] = Source(number, sighting.camera, phrase("caseFile.timeFrom.stream"), is_stream=True)
            if key in known:
                recordings[number] = replace(known[key], path=sighting.file or "")
                sources[key] = _describe_file(session, number, recordings[number])
        evidence.source_of[sighting.id] = sources[key]
    evidence.sources = list(sources.values())
    return recordings


def changed_meanwhile(person: str) -> FacestreamError:
    return RefusedError(f"{person} was corrected while the case file was being made; make it again", "case_changed")


def _describe_file(session: Session, number: int, recording: Recording) -> Source:
    origin = Basis(recording.time_from) if recording.time_from in _ORIGINS else None
    return Source(
        number=number,
        camera=recording.camera,
        time_from=phrase(f"caseFile.timeFrom.{origin.name.lower() if origin else 'notNoted'}"),
        time_is_guessed=bool(origin and (origin.is_guess or origin is Basis.SEQUENTIAL)),
        name=PurePath(recording.path).name or None,
        path=recording.path or None,
        start=session.local(recording.start),
        seconds=round(recording.duration / SECOND, 3),
        digest=recording.file_digest,
    )


def _why_no_frame(source: Source, has_crop: bool) -> Missing | None:
    if source.is_stream:
        return Missing("stream")
    if not source.path:
        return Missing("noPath")
    if not has_crop:
        return Missing("cropLost")
    return None


def _why_no_models(inference: Inference | None) -> Missing | None:
    if inference is None:
        return Missing("notAsked")
    try:
        _ = inference.recipe
    except FacestreamError as error:
        return Missing("noModels", str(error))
    return None


def _shot(sighting: SightingRecord, crop: bytes) -> Shot:
    start = to_time(sighting.start, UTC)
    # A face that lingers makes its sighting longer, but the crop stays that of the first slice.
    end = min(to_time(sighting.end, UTC) + 1, start + SLICE_LENGTH)
    return Shot(sighting.id, start, end, sighting.box, crop)


def _grab(
    session: Session, inference: Inference, source: Source, recording: Recording, shots: Sequence[Shot]
) -> dict[str, WholeFrame | Missing]:
    rate = session.settings.frames_per_second
    try:
        grabbed = inference.in_worker(grab_in_worker, inference.recipe, recording, rate, shots)
    except UnreadableError as error:
        return {shot.sighting: Missing("unusable", str(error)) for shot in shots}
    source.sha256 = grabbed.sha256
    return grabbed.frames
