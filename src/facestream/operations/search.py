"""The people who match a photo. Nothing of the photo is kept."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from facestream.errors import FacestreamError, UnreadableError
from facestream.identity.matching import Matcher
from facestream.local.worker import observer_for
from facestream.operations.context import Context
from facestream.operations.people import PersonRecord, UnknownPersonError, describe_person
from facestream.operations.report import choose_window
from facestream.records import Box, Face, Frame, Slice
from facestream.sources.photos import read_photo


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
    face, faces = _main_face(context, photo)
    matcher = Matcher(context.store, context.space, context.pack.calibration, context.settings.false_match_rate)
    vector = context.space.vectors(face.feature)
    # People whose visit is still open are not in the index yet.
    entry = context.store.last_entry()
    in_view = matcher.gallery.owners([track.sightings[-1] for track in entry.state.tracks] if entry else [])
    window, matches = choose_window(context), []
    for person, score in matcher.rank(vector, matcher.shortlist(vector) | in_view):
        if score >= matcher.threshold:
            with suppress(UnknownPersonError):  # erased or joined to another meanwhile
                matches.append(SearchMatch(score, describe_person(context, person, window)))
    return SearchResult(matches, matcher.threshold, face.box, faces)


def _main_face(context: Context, photo: Path) -> tuple[Face, int]:
    try:
        image = read_photo(photo)
    except UnreadableError as error:
        raise UnreadableError(f"{photo}: {error}") from None
    seen = observer_for(context.recipe).observe(Slice("", "", 0, 1), [Frame(0, image)], still=True)
    if not seen.faces:
        raise FacestreamError(
            f"{photo}: " + (f"the face is {seen.turned_away[0]}" if seen.turned_away else "no face found")
        )
    height, width = image.shape[:2]

    def prominence(face: Face) -> float:
        x, y, across, down = face.box
        off_centre = abs(complex((x + across / 2) / width - 0.5, (y + down / 2) / height - 0.5))
        return (across + down) * (1 - off_centre)

    face = max(seen.faces, key=prominence)
    if face.flaw:
        raise FacestreamError(f"{photo}: the face is {face.flaw}")
    return face, len(seen.faces)
