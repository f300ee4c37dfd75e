"""Deciding whose each face is.

A track is one face followed across slices. Every time it grows, its link is decided afresh from all that it
has shown, since its first sighting is usually its worst.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

from facestream.documents.ownership import is_protected
from facestream.matching.matcher import ANCHOR_SIGHTINGS, CANDIDATES_KEPT, Accepted, Match, Matcher
from facestream.matching.thresholds import share_of_later_search
from facestream.records import LONGEST_SIGHTING, Face, Flaw, Link, PersonId, Reason, Sighting, Slice
from facestream.settings import Settings
from facestream.store.journal import WriterState
from facestream.times import DAY, SECOND, Time
from facestream.writer.attached import attach_fields
from facestream.writer.batch import Batch
from facestream.writer.ids import person_id, sighting_id
from facestream.writer.tracks import OpenTrack, OpenTracks

# A face may continue a track that ended this recently, this many face sizes away.
_LONGEST_BREAK = SECOND
_LONGEST_STEP = 1.5
# After a longer break, within the visit, only the very same look at the very same spot does: a poster, or a queue.
_SAME_SPOT = 0.5
# A track this long is lingering, and gains a sighting only for a clearly better face.
_LINGERING = 4
_CLEARLY_BETTER = 1.2
_CODES_A_DAY = 3
_CODES_A_PERSON = 6


class EndedVisit(NamedTuple):
    """A visit that has just been closed, with what its searches found."""

    sighting: Sighting
    """One of its own. It names the person, even after a change."""
    length: int
    """In sightings."""
    candidates: set[PersonId]
    crowding: float
    is_settled: bool


class Identifier:
    """The part of the writer that links each face to a track and a person, and indexes visits when they end.

    It makes its changes in `batch`, which the writer commits.
    """

    def __init__(self, matcher: Matcher, batch: Batch, state: WriterState, settings: Settings) -> None:
        self._matcher = matcher
        self._gallery = matcher.gallery
        self._batch = batch
        self.tracks = OpenTracks(state.tracks, self._gallery)
        self.people_founded = state.people_founded
        """Since the site began. Every track founds one, even if it then matches somebody."""
        self.grown: list[OpenTrack] = []
        """The tracks that the last slice began or continued."""
        self._visit_gap = settings.visit_gap
        self._longest_break = max(_LONGEST_BREAK, round(1.5 * SECOND / settings.frames_per_second))
        # Nobody fills more than a quarter of a shortlist, or about half with the records that are joined to theirs.
        self._most_codes = min(_CODES_A_PERSON, settings.shortlist_length // 4)
        self.most_joined_codes = 2 * self._most_codes + 1

    @property
    def state(self) -> WriterState:
        """What a commit saves, so that a restarted writer decides as an unbroken run would."""
        return WriterState(tracks=self.tracks.saved(), people_founded=self.people_founded)

    def identify(self, slice_: Slice, faces: Sequence[Face], now: Time) -> list[Flaw]:
        """Link or turn away each face of a slice; returns the causes of those turned away."""
        self.grown = []
        ordered = sorted(faces, key=lambda face: (face.start, -face.quality, face.box))
        # Faces that continue a track claim their people first, so that no newcomer beside them can.
        newcomers = [face for face in ordered if not self._continue_track(slice_, face, now)]
        turned_away = []
        for face in newcomers:
            # It may continue a track that an earlier newcomer of this slice has just begun.
            if self._continue_track(slice_, face, now):
                continue
            if face.flaw:
                turned_away.append(face.flaw)
            else:
                self._start_track(slice_, face, now)
        return turned_away

    def close_visits(self, reached: Callable[[str], Time]) -> list[EndedVisit]:
        """Close and index the open visits that are over, and return them.

        `reached` gives the capture time that a camera has reached.
        """
        ended = []
        for person in self.tracks.ended(reached, self._visit_gap):
            visit = self.tracks.visit_of(person)
            is_settled = any(track.settled for track in self.tracks.of(person))
            ended.append(
                EndedVisit(visit[0], len(visit), self._candidates_for(person), self._crowding_of(person), is_settled)
            )
            self.index_visit(visit)
            self.tracks.close(person)
        return ended

    def close_expired_visits(self, horizon: Time) -> bool:
        """Close the open visits whose sightings were all stored by `horizon`. Returns whether there were any.

        They are indexed all the same: should the clock be wrong, their people must be found once it is put right.
        """
        visits = {person: self.tracks.visit_of(person) for person in self.tracks.people}
        expired = [person for person, visit in visits.items() if all(s.stored <= horizon for s in visit)]
        for person in expired:
            self.index_visit(visits[person])
            self.tracks.close(person)
        return bool(expired)

    def index_visit(self, sightings: Sequence[Sighting]) -> None:
        """Give a visit a code, filed under its best sighting, unless its person has enough for the day or in all."""
        best = max(sightings, key=lambda sighting: (sighting.quality, sighting.id))
        days = [other.stored // DAY for other in self._gallery.record_of(best.person).indexed]
        if days.count(best.stored // DAY) < _CODES_A_DAY and len(days) < self._most_codes:
            self._batch.index(best, self._gallery.mean_vector(sightings))

    def keep_findable(self, people: Iterable[PersonId]) -> None:
        """Give a new code to those of `people` who have lost their last code but not their last sighting."""
        for person in sorted(set(people) - self.tracks.people):
            remaining = self._gallery.record_of(person)
            if remaining and not remaining.indexed:
                self.index_visit(self._gallery.sightings_of(person))

    def assign(self, track: OpenTrack, link: Link) -> bool:
        """Settle a track on a person, as an officer would, so that it is not decided again.

        Returns False if it cannot be theirs: it is settled on someone else, or it shared a frame with them.
        """
        if track.last.person != link.person:
            if track.settled or self._matcher.was_beside(track.sightings, link.person):
                return False
            self._move_track(track, link)
        track.settled = True
        return True

    def found_person(self, founder: int) -> PersonId:
        """Make the id of a new person. `founder` is the id of the sighting that they begin with."""
        self.people_founded += 1
        person = person_id(founder, self.people_founded)
        self._gallery.found(person)
        return person

    def forget_candidates(self, people: Collection[PersonId]) -> None:
        """Take erased people's ids out of the open tracks, which every commit saves."""
        for person in self.tracks.people:
            for track in self.tracks.of(person):
                track.candidates = [candidate for candidate in track.candidates if candidate not in people]

    def reread_tracks(self) -> None:
        """Rebuild the open tracks from the gallery. Call it after the gallery has reread people."""
        self.tracks = OpenTracks(self.tracks.saved(), self._gallery)

    def _candidates_for(self, person: PersonId) -> set[PersonId]:
        """Return the other people whom this person's open tracks resembled most when they were last decided."""
        return {candidate for track in self.tracks.of(person) for candidate in track.candidates} - {person}

    def _crowding_of(self, person: PersonId) -> float:
        return max(track.crowding for track in self.tracks.of(person))

    def _start_track(self, slice_: Slice, face: Face, now: Time) -> None:
        """Begin a track under a new person, and then look for someone whom it matches."""
        founded = Link(self.found_person(sighting_id(slice_, face)), Reason.NEW, 0.0, self._matcher.threshold())
        sighting = _sighting(slice_, face, now, founded)
        self._add(sighting, face)
        track = OpenTrack([sighting])
        self.tracks.add(track)
        self.grown.append(track)
        self._decide(track, face)

    def _add(self, sighting: Sighting, face: Face) -> None:
        self._batch.add(sighting, face.crop)
        attach_fields(self._batch, sighting.id, face.fields)

    def _continue_track(self, slice_: Slice, face: Face, now: Time) -> bool:
        """Add the face to the track on its camera that it continues best. Returns False if it continues none."""
        options = []
        for track in self.tracks.on(slice_.camera):
            needed = self._score_to_continue(track.last, face)
            if needed is None:
                continue
            vector = self._matcher.space.vectors(face.feature)
            score = float(self._gallery.mean_vector(track.sightings) @ vector)
            if score >= needed and self._matcher.is_anchored(vector, track.sightings[:ANCHOR_SIGHTINGS]):
                options.append((Link(track.last.person, Reason.CONTINUED, score, needed), track))
        if not options:
            return False
        link, track = max(options, key=lambda option: option[0].score)
        sighting = _sighting(slice_, face, now, link)
        self.grown.append(track)
        if self._is_lingering(track.sightings, sighting):
            self._batch.extend(track.last, face)
            self.tracks.changed(track)
        else:
            self._add(sighting, face)
            track.sightings.append(sighting)
            self._decide(track, face)
        return True

    def _score_to_continue(self, last: Sighting, face: Face) -> float | None:
        """Return the score that a face needs to continue the track ending in `last`, or None if no score will do."""
        pause = face.start - last.end
        if not 0 < pause <= self._visit_gap:
            return None
        step = last.last_box.distance(face.first_box)
        floor = self._matcher.calibration.floor
        if pause <= self._longest_break and step <= _LONGEST_STEP:
            return floor
        if step <= _SAME_SPOT:
            return max((floor + 1) / 2, self._matcher.threshold())
        return None

    def _is_lingering(self, earlier: Sequence[Sighting], sighting: Sighting) -> bool:
        """Whether `sighting` adds so little to a long track that the last sighting can be extended in its place."""
        return (
            len(earlier) >= _LINGERING
            and sighting.quality < _CLEARLY_BETTER * max(other.quality for other in earlier)
            # A sighting stays in one place, points into one file, and expires whole.
            and max(map(earlier[-1].box.distance, (sighting.first_box, sighting.box, sighting.last_box))) <= _SAME_SPOT
            and sighting.source == earlier[-1].source
            and sighting.end - earlier[-1].start <= LONGEST_SIGHTING
            and not self._matcher.was_beside([sighting], sighting.person)
        )

    def _decide(self, track: OpenTrack, latest: Face) -> None:
        """Link the track to the person it matches best, or to a person of its own."""
        if track.settled:
            self.tracks.changed(track)
            return
        sightings = track.sightings
        first = track.sightings[0]
        vector = self._gallery.mean_vector(sightings)
        in_view = self.tracks.most_like(vector, CANDIDATES_KEPT + 1, self._matcher.calibration.floor)
        shortlisted = self._matcher.shortlist(latest.feature, latest.shortlist)
        people = shortlisted.union(track.candidates, in_view, [first.person])
        ranked = self._matcher.rank(vector, people, without=sightings)
        track.candidates = [match.person for match in ranked[:CANDIDATES_KEPT]]
        track.crowding = self._matcher.crowding(ranked)
        accepted = self._choose(ranked, sightings, track.crowding)
        if accepted is None:
            needed = self._matcher.needed(ranked[0], track.crowding) if ranked else self._matcher.threshold()
            alone = len(self._gallery.record_of(first.person)) == len(sightings)
            person = first.person if alone else self.found_person(first.id)
            self._move_track(track, Link(person, Reason.NEW, ranked[0].score if ranked else 0.0, needed))
            return
        match, needed = accepted
        if match.person == first.person:
            reason = first.link.reason
        elif len(sightings) == 1:
            reason = Reason.MATCH
        else:
            reason = Reason.SECOND_LOOK
        self._move_track(track, Link(match.person, reason, match.score, needed))
        self._join_first_visit(match.person)

    def _choose(self, ranked: Sequence[Match], sightings: Sequence[Sighting], crowding: float) -> Accepted | None:
        """Return the match to accept for a track's sightings, if there is one.

        A track that matches someone in view is part of their visit, which has had its first search. So anyone who ranks
        higher must reach the threshold of a later search.
        """
        in_view = (match for match in ranked if set(self.tracks.visit_of(match.person)).difference(sightings))
        seen_now = self._matcher.accept(in_view, sightings, crowding)
        if seen_now is None:
            return self._matcher.accept(ranked, sightings, crowding)
        visit = {*self.tracks.visit_of(seen_now.match.person), *sightings}
        better = ranked[: ranked.index(seen_now.match)]
        return self._matcher.accept(better, sightings, crowding, share_of_later_search(len(visit))) or seen_now

    def _join_first_visit(self, person: PersonId) -> None:
        """Move a new person's whole visit to someone whom its tracks match together, though none does alone."""
        if len(self._gallery.record_of(person)) > len(self.tracks.visit_of(person)):
            return
        visit = self._gallery.sightings_of(person)
        ranked = self._matcher.rank(self._gallery.mean_vector(visit), self._candidates_for(person))
        accepted = self._matcher.accept(ranked, visit, self._crowding_of(person), share_of_later_search(len(visit)))
        if accepted and not is_protected(self._batch, person):
            match, needed = accepted
            for track in self.tracks.of(person):
                self._move_track(track, Link(match.person, Reason.SECOND_LOOK, match.score, needed))

    def _move_track(self, track: OpenTrack, link: Link) -> None:
        self.move(track.sightings, link)
        self.tracks.changed(track)

    def move(self, sightings: Sequence[Sighting], link: Link) -> None:
        """Relink sightings to the person of `link`.

        The first sighting records why they are this person's; the others, why they belong with it.
        """
        for sighting in sightings[1:]:
            if sighting.person != link.person:
                founded = sighting.link.reason is Reason.NEW
                self._batch.relink(sighting, link if founded else sighting.link._replace(person=link.person))
        self._batch.relink(sightings[0], link)


def _sighting(slice_: Slice, face: Face, now: Time, link: Link) -> Sighting:
    return Sighting(
        id=sighting_id(slice_, face),
        source=slice_.source,
        camera=slice_.camera,
        start=face.start,
        end=face.end,
        box=face.box,
        first_box=face.first_box,
        last_box=face.last_box,
        quality=face.quality,
        feature=face.feature,
        stored=now,
        link=link,
    )
