"""The people who match a photo. Nothing of the photo is kept."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from facestream.errors import FacestreamError
from facestream.identity.matching import Matcher
from facestream.local.worker import main_face_of
from facestream.operations.context import Context
from facestream.operations.people import PersonRecord, UnknownPersonError, describe_person
from facestream.operations.report import choose_window
from facestream.records import Box


@dataclass(frozen=True)
class SearchMatch:
    score: float
    record: PersonRecord

    @property
    def person(self) -> str:
        return self.record.person


@dataclass(frozen=True)
class SearchResult:
    matches: list[SearchMatch]
    """Best first."""
    threshold: float
    box: Box
    """The face that was looked for."""
    faces: int


def search_photo(context: Context, photo: Path) -> SearchResult:
    face, faces = main_face_of(context.recipe, photo)
    if face.flaw:
        raise FacestreamError(f"{photo}: the face is {face.flaw}")
    context.finish_rehashing()
    context.index.follow_journal()
    matcher = Matcher(context.store, context.fit, context.settings, context.index)
    # People whose visit is still open are not in the index yet.
    entry = context.store.last_entry()
    in_view = matcher.gallery.owners([track.sightings[-1] for track in entry.state.tracks] if entry else [])
    ranked = matcher.rank(matcher.space.vectors(face.feature), matcher.shortlist(face.feature) | in_view)
    window, needed, matches = choose_window(context), matcher.threshold(raised_by=matcher.crowding(ranked)), []
    for person, score in ranked:
        if score >= needed:
            with suppress(UnknownPersonError):  # erased or joined to another meanwhile
                matches.append(SearchMatch(score, describe_person(context, person, window)))
    return SearchResult(matches, needed, face.box, faces)
