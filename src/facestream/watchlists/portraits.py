"""Reading the faces that candidates bring to a watchlist, from their photos or their sightings."""

import hashlib
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from dataclasses import replace
from pathlib import PurePath
from typing import NamedTuple

from facestream.errors import NotFoundError, UnreadableError
from facestream.inference.worker import only_face_of
from facestream.people.lookup import known_person
from facestream.people.versions import require_as_seen, view_at
from facestream.records import Face, Floats, PersonId, Sighting
from facestream.session.inference import Inference
from facestream.session.session import Session
from facestream.sources.discovery import is_media, printable
from facestream.sources.photos import Photo
from facestream.visits import visits_of
from facestream.watchlists.candidates import Candidate
from facestream.watchlists.outcomes import EnrolmentResult, Remark, remark, remark_on

_VISITS_TAKEN = 5
_PEOPLE_AHEAD = 32


class Portrait(NamedTuple):
    """One face for a listing. `seen` is the sighting that it comes from, unless it comes from a photo."""

    source: str
    feature: Floats
    crop: bytes
    seen: Sighting | None = None

    @property
    def id(self) -> str:
        return hashlib.blake2b(self.crop, digest_size=5).hexdigest()


def with_portraits(
    session: Session, inference: Inference, candidates: Sequence[Candidate], result: EnrolmentResult
) -> Iterator[tuple[Candidate, list[Portrait]]]:
    """Yield each candidate with their usable faces, while the workers keep some candidates ahead.

    Photos that will not do are added to the candidate's refusals.
    """
    with inference.workers() as pool:
        ahead = deque[list[Future[Face]]]()
        for place, candidate in enumerate(candidates):
            for later in candidates[place + len(ahead) : place + _PEOPLE_AHEAD]:
                ahead.append([pool.submit(only_face_of, inference.recipe, photo) for photo in later.photos])
            portraits = []
            if candidate.person:
                portraits = _sightings_as_portraits(session, candidate.person, candidate.version)
            faults = {}
            for photo, face in zip(candidate.photos, ahead.popleft(), strict=True):
                try:
                    portraits.append(Portrait(printable(str(photo)), face.result().feature, face.result().crop))
                except UnreadableError as error:
                    faults[photo] = remark_on(error, printable(str(photo)))
            refusals = list(candidate.refusals)
            for photo, fault in faults.items():
                if portraits and candidate.place.path and _is_paperwork(photo, fault):
                    result.notes.append(remark("unread_file", name=fault.file))
                else:
                    refusals.append(fault)
            yield replace(candidate, refusals=refusals), portraits


def _is_paperwork(file: Photo, fault: Remark) -> bool:
    """Whether a file is no photo and was never meant as one, such as a report that lies beside somebody's photos."""
    return fault.code == "not_a_photo" and not is_media(PurePath(str(file)))


def _sightings_as_portraits(session: Session, person: PersonId, version: str | None) -> list[Portrait]:
    """Take the best sighting from each of a person's best visits.

    Raises NotFoundError if that gives no portrait, and RefusedError if they are no longer at `version`.
    """
    person = known_person(session, person)
    visits = visits_of(session.store.sightings_of([person]), session.settings.visit_gap)
    # After the read, so that a stranger who is merged in meanwhile is never put on a list.
    require_as_seen(session.store, person, view_at(session, version), session.clock())
    readable = ([sighting for sighting in visit.sightings if not sighting.is_blank] for visit in visits)
    best_of_visits = [max(own, key=lambda sighting: sighting.quality) for own in readable if own]
    if visits and not best_of_visits:
        raise NotFoundError(f"the site's pack could read no crop of {person}; enrol a photo", "only_blank")
    best_of_visits.sort(key=lambda sighting: -sighting.quality)
    portraits = []
    for sighting in best_of_visits[:_VISITS_TAKEN]:
        if crop := session.store.crop(sighting.id):
            portraits.append(Portrait(f"the sighting {sighting.id:016x}", sighting.feature, crop, sighting))
    if not portraits:
        raise NotFoundError(f"{person} has only held evidence, which keeps no feature; enrol a photo", "only_held")
    return portraits
