"""The people who match a photo, of which nothing is kept, and those who may be the same as a person."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from facestream.errors import UsageError
from facestream.inference.worker import main_face_of, named
from facestream.matching.matcher import Match, Matcher, seen_together
from facestream.matching.thresholds import score_at
from facestream.people.history import told_apart
from facestream.people.lookup import known_person
from facestream.people.marks import marks_in_force
from facestream.records import Box, PersonId, Sighting
from facestream.reports.gains import Gain, gain_from
from facestream.reports.person import PersonRecord, describe_people, describe_person
from facestream.session.audit import audited
from facestream.session.inference import Inference
from facestream.session.searcher import Searcher
from facestream.session.session import Session
from facestream.session.windows import choose_window
from facestream.sources.photos import Photo

# A duplicate is a return that matching missed, so the bar is lower: a stranger clears it for one person in twenty.
_STRANGERS_SUGGESTED = 0.05
_LOWEST_SUGGESTION = 0.9
_MOST_SUGGESTED = 4
_FEATURES_ASKED = 3


@dataclass(frozen=True)
class SearchMatch:
    score: float
    record: PersonRecord

    @property
    def person(self) -> str:
        return self.record.person


@dataclass(frozen=True)
class SearchResult:
    """The people who match a photo. `faces` is how many the photo showed, of which one was looked for."""

    matches: list[SearchMatch]
    """Best first."""
    threshold: float
    box: Box
    """The face that was looked for."""
    faces: int


@dataclass(frozen=True)
class Duplicate(SearchMatch):
    own_crop: str
    """The id of the best sighting of the person in hand, to compare with."""
    gain: Gain


@dataclass(frozen=True)
class Duplicates:
    """The people who may be the same as one person, best first."""

    matches: list[Duplicate]
    threshold: float
    """What matching would need to join them by itself."""


@dataclass(frozen=True)
class Comparison:
    other: PersonRecord
    score: float | None
    """None if only held evidence, which keeps no feature, is left of either."""
    threshold: float
    gain: Gain


def search_photo(session: Session, searcher: Searcher, inference: Inference, photo: Photo) -> SearchResult:
    """Find the people who match the main face of a photo. The search and its finds go into the audit log.

    Raises UnreadableError if the photo shows no face that is good enough.
    """
    with audited(session, "search") as event:
        face, faces = inference.in_worker(main_face_of, inference.recipe, photo)
        with named(photo):
            face.require_good()
        matcher = searcher.matcher()
        matcher.fit.require(face.model)
        people = matcher.shortlist(face.feature) | people_in_view(session, matcher)
        ranked = matcher.rank(matcher.space.vectors(face.feature), people)
        crowding = matcher.crowding(ranked)
        matches = _described(session, (match for match in ranked if match.score >= matcher.needed(match, crowding)))
        needed = matcher.needed(ranked[0], crowding) if ranked else matcher.threshold()
        event.people += (match.person for match in matches)
    return SearchResult(matches, needed, face.box, faces)


def suggest_duplicates(session: Session, searcher: Searcher, person: str) -> Duplicates:
    """Find the few people who are most likely the same as `person`, for an officer to merge.

    Nobody is suggested who was in one frame with them, or whom an officer has told apart from them.
    """
    person = known_person(session, person)
    matcher = searcher.matcher()
    sightings = matcher.gallery.sightings_of(person)
    if not sightings:
        return Duplicates([], matcher.threshold())
    ranked = _most_alike(session, matcher, sightings)
    crowding = matcher.crowding(ranked)
    calibration = matcher.calibration
    by_chance = score_at(calibration, _STRANGERS_SUGGESTED / max(len(matcher.gallery), 1))
    needed = max(_LOWEST_SUGGESTION * calibration.floor, by_chance + crowding)
    likely = [
        match
        for match in ranked
        if match.score >= needed and not seen_together(sightings, matcher.gallery.sightings_of(match.person))
    ]
    duplicates = []
    for match in _described(session, likely[:_MOST_SUGGESTED]):
        gain = _gain(session, matcher, person, match.person)
        duplicates.append(Duplicate(match.score, match.record, f"{_best_first(sightings)[0].id:016x}", gain))
    return Duplicates(duplicates, matcher.threshold(raised_by=crowding))


def compare_people(session: Session, searcher: Searcher, person: str, other: str) -> Comparison:
    """Score two people against each other, and work out what merging them would do."""
    person = known_person(session, person)
    record = describe_person(session, other, choose_window(session))
    if record.person == person:
        raise UsageError(f"name somebody other than {person} to compare them with", "same_person")
    matcher = searcher.matcher()
    own = matcher.gallery.sightings_of(person)
    theirs = matcher.gallery.sightings_of(record.person)
    gain = _gain(session, matcher, person, record.person)
    if not own or not theirs:
        return Comparison(record, None, matcher.threshold(), gain)
    score = float(matcher.gallery.template(own) @ matcher.gallery.template(theirs))
    crowding = matcher.crowding(_most_alike(session, matcher, own))
    return Comparison(record, score, matcher.threshold(raised_by=crowding), gain)


def _most_alike(session: Session, matcher: Matcher, sightings: Sequence[Sighting]) -> list[Match]:
    """Rank the others who look most like the person of these sightings, less those told apart from them."""
    person = sightings[0].person
    asked = _best_first(sightings)[:_FEATURES_ASKED]
    people = people_in_view(session, matcher).union(*(matcher.shortlist(sighting.feature) for sighting in asked))
    return matcher.rank(matcher.gallery.template(sightings), people - {person} - told_apart(session.store, person))


def _best_first(sightings: Iterable[Sighting]) -> list[Sighting]:
    return sorted(sightings, key=lambda sighting: -sighting.quality)


def _gain(session: Session, matcher: Matcher, person: PersonId, other: PersonId) -> Gain:
    marks = marks_in_force(session.store, [person, other], session.clock())
    own = matcher.gallery.sightings_of(person)
    return gain_from(session, own, matcher.gallery.sightings_of(other), [marks.get(person), marks.get(other)])


def people_in_view(session: Session, matcher: Matcher) -> set[PersonId]:
    """Return the people whose visits are still open. A search must add them, as those visits are not indexed yet."""
    commit = session.store.last_commit()
    return matcher.gallery.owners([track.sightings[-1] for track in commit.state.tracks] if commit else [])


def _described(session: Session, matches: Iterable[Match]) -> list[SearchMatch]:
    scores = {match.person: match.score for match in matches}
    records = describe_people(session, list(scores), choose_window(session))
    return [SearchMatch(scores[record.person], record) for record in records]
