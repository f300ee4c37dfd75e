"""The writer's side of a recount: leaving placeholders, and giving the tracks that come back to their people."""

from collections import defaultdict
from collections.abc import Sequence

from facestream.documents.declarations import Owner
from facestream.documents.ownership import Dropped, current_id, has_lasting_documents, owned_by
from facestream.people import holds
from facestream.people.history import HISTORIES, with_true_link
from facestream.people.holds import HELD, Held
from facestream.records import PersonId, Recording, Sighting, SightingId, decoded, encoded
from facestream.recounts.placeholders import PLACEHOLDERS, Awaited, Placeholder
from facestream.times import Time
from facestream.visits import visits_of
from facestream.watchlists.alerts import Alert, alerts_on, delete_alerts, put_alert
from facestream.watchlists.listings import LISTINGS, ORIGINS
from facestream.writer.batch import Move
from facestream.writer.parts import Erasure, Part, WriterTools
from facestream.writer.recordings import RECORDINGS
from facestream.writer.requests import Withdraw
from facestream.writer.tracks import OpenTrack


class Recounter(Part):
    def __init__(self, tools: WriterTools) -> None:
        super().__init__(tools)
        self._held_anew: dict[str, set[SightingId]] = {}
        """By source: the sightings that have been held in the place of withdrawn ones."""
        self._awaited = Awaited()
        for placeholder in PLACEHOLDERS.scan(tools.store).values():
            self._awaited.put(placeholder)

    def withdrawing(self, request: Withdraw, sightings: Sequence[Sighting]) -> None:
        """Leave a placeholder for each sighting that is held, or whose person an officer has dealt with."""
        for source in request.sources:
            self._held_anew.pop(source, None)
        as_counted = RECORDINGS.get_many(self.batch, request.sources)
        sightings = [sighting for sighting in sightings if sighting.source in as_counted]
        people = {sighting.person for sighting in sightings}
        verdicts = self._verdicts_by_sighting(people)
        followed = self._followed(people) | {sighting.person for sighting in sightings if sighting.id in verdicts}
        histories = HISTORIES.get_many(self.batch, followed)
        for sighting in sightings:
            if sighting.person in followed:
                linked = with_true_link(sighting, histories.get(sighting.person, []))
                feature = "" if sighting.is_blank else encoded(sighting.feature)
                self._leave(
                    linked, as_counted[sighting.source], feature, sighting.stored, verdicts.get(sighting.id, [])
                )

        now = self.tools.site_clock.stamp()
        moved = {recording.source: recording for recording in request.recordings}
        for held in holds.held_from(self.store, as_counted):
            feature = request.crop_features.get(held.id, "")
            place = self._leave(held.as_sighting(), as_counted[held.source], feature, now, [])
            self._move_with_file(held, place, moved[held.source])

    def tracks_grown(self, source: str, tracks: Sequence[OpenTrack]) -> None:
        """Give each track to whoever was there before."""
        is_awaited = self._awaited.has_any_in(source) or self._held_anew.get(source)
        if not is_awaited or (recording := RECORDINGS.get(self.batch, source)) is None:
            return
        held_anew = self._held_anew.setdefault(source, set())
        for track in tracks:
            sighting = track.last
            found = self._claim(track, recording.start)
            # Cut at other times, a track can have more sightings than it had. The hold takes them all.
            before = [placeholder.sighting for placeholder in found]
            before += [earlier.id for earlier in track.sightings if earlier.id in held_anew]
            held = holds.held_among(self.batch, sighting.person, before)
            if held and holds.hold_if_whole(self.batch, sighting, held[0].until):
                held_anew.add(sighting.id)
            for placeholder in found:
                self._restore_verdicts(placeholder, sighting)
                if placeholder.has_passed(sighting, recording.start):
                    self._hand_over(placeholder, sighting)

    def erasing(self, erasure: Erasure) -> None:
        """Tell where their placeholders stand, so that the count does not bring them back."""
        stored = self.store.owners(erasure.sightings) if self._awaited else {}
        for placeholder in PLACEHOLDERS.owned_by(self.batch, Owner.PERSON, erasure.people).values():
            recording = RECORDINGS.get(self.batch, placeholder.source)
            # It knows the place better than held evidence does, and less well than a stored sighting.
            if recording and placeholder.sighting not in stored:
                erasure.sightings[placeholder.sighting] = placeholder.as_sighting(recording)

    def has_settled(self, person: PersonId) -> bool:
        """Some of their sightings wait for their recount."""
        owned = owned_by(self.batch, Owner.PERSON, [person]) if self._awaited else []
        return any(address.collection == PLACEHOLDERS.name for address in owned)

    def sightings_moved(self, moves: Sequence[Move]) -> None:
        """A merge that is undone takes along the sightings that wait for their recount."""
        for move in moves:
            if placeholder := self._awaited.get(move.sighting):
                self._put(placeholder.model_copy(update={"person": move.person}))

    def documents_dropped(self, dropped: Dropped) -> None:
        for placeholder in dropped.of(PLACEHOLDERS).values():
            self._awaited.discard(placeholder.sighting)

    def _followed(self, people: set[PersonId]) -> set[PersonId]:
        """Those who own something that cannot be derived again: a mark, a history, a listing's photo, a placeholder."""
        return {
            person for person in self.batch.owned(Owner.PERSON, people) if has_lasting_documents(self.batch, person)
        }

    def _verdicts_by_sighting(self, people: set[PersonId]) -> dict[SightingId, list[Alert]]:
        """Each sighting of a visit carries its verdicts, since any of them may be the first to come back."""
        by_person = self.store.sightings_by_person(people)
        alerts = alerts_on(self.batch, (sighting.id for sightings in by_person.values() for sighting in sightings))
        reviewed = defaultdict(list)
        for alert in alerts:
            if alert.history:
                reviewed[alert.sighting].append(alert)
        verdicts: dict[SightingId, list[Alert]] = {}
        for person in set(self.store.owners(reviewed).values()):
            for visit in visits_of(by_person.get(person, ()), self.tools.settings.visit_gap):
                by_source: dict[str, list[Alert]] = defaultdict(list)
                for sighting in visit.sightings:
                    by_source[sighting.source] += reviewed.get(sighting.id, [])
                verdicts |= {sighting.id: by_source[sighting.source] for sighting in visit.sightings}
        return verdicts

    def _leave(
        self, sighting: Sighting, recording: Recording, feature: str, stored: Time, verdicts: list[Alert]
    ) -> Placeholder:
        """Leave a placeholder for the sighting, unless it has one. Returns the one that it has now."""
        if earlier := self._awaited.get(sighting.id):
            return earlier
        placeholder = Placeholder(
            person=sighting.person,
            sighting=sighting.id,
            source=sighting.source,
            start=sighting.start - recording.start,
            end=sighting.end - recording.start,
            box=sighting.box,
            area=sighting.area,
            quality=sighting.quality,
            feature=feature,
            link=sighting.link,
            stored=stored,
            verdicts=verdicts,
        )
        self._put(placeholder)
        return placeholder

    def _put(self, placeholder: Placeholder) -> None:
        self._awaited.put(placeholder)
        PLACEHOLDERS.put(self.batch, placeholder.key, placeholder)

    def _move_with_file(self, held: Held, place: Placeholder, moved: Recording) -> None:
        """The file's new time and camera are right for its held evidence too, whether or not that is found again."""
        changes = {"camera": moved.camera, "start": moved.start + place.start, "end": moved.start + place.end}
        HELD.put(self.batch, held.key, held.model_copy(update={**changes, "file": moved.path}))

    def _claim(self, track: OpenTrack, origin: Time) -> list[Placeholder]:
        """Settle the track on the person who was there, if anyone was. Returns their placeholders at that spot."""
        sighting = track.last
        here = self._awaited.at(sighting, origin)
        scores = {placeholder.sighting: self._likeness(placeholder, sighting) for placeholder in here}
        alike = [
            placeholder for placeholder in here if scores[placeholder.sighting] >= self.tools.matcher.calibration.floor
        ]
        if not alike:
            return []
        best = max(alike, key=lambda placeholder: scores[placeholder.sighting])
        if not self.tools.identifier.assign(track, best.link._replace(person=current_id(self.batch, best.person))):
            return []
        return [placeholder for placeholder in alike if placeholder.person == best.person]

    def _likeness(self, placeholder: Placeholder, sighting: Sighting) -> float:
        """The place alone is not enough: people cross, and step into each other's place."""
        if not placeholder.feature:
            # The very same pixels at the same moment. Its quality may be another, since that depends on the embedder.
            return float(placeholder.box == sighting.box)
        space = self.tools.matcher.space
        return float(space.vectors(decoded([placeholder.feature])[0]) @ space.vectors(sighting.feature))

    def _hand_over(self, placeholder: Placeholder, sighting: Sighting) -> None:
        """The sighting takes the placeholder's place, in the hold and as the origin of listings' photos."""
        self._awaited.discard(placeholder.sighting)
        self.batch.drop(PLACEHOLDERS.addresses([placeholder.key]))
        held_anew = self._held_anew[sighting.source]
        if sighting.id in held_anew and placeholder.sighting not in held_anew:
            holds.release(self.batch, sighting.person, [placeholder.sighting])
        for key, origin in ORIGINS.owned_by(self.batch, Owner.SIGHTING, [placeholder.sighting]).items():
            ORIGINS.put(self.batch, key, origin.model_copy(update={"sighting": sighting.id}))

    def _restore_verdicts(self, placeholder: Placeholder, sighting: Sighting) -> None:
        if not placeholder.verdicts:
            return
        rulebook = self.tools.rulebook
        crossing = rulebook.same_crossing(sighting, self.gallery.sightings_of(sighting.person))
        for verdict in placeholder.verdicts:
            alerts = alerts_on(self.batch, (other.id for other in crossing))
            raised = [alert for alert in alerts if alert.entry == verdict.entry]
            has_cause = verdict.entry is None or LISTINGS.get(self.batch, verdict.entry)
            if has_cause and not any(alert.history for alert in raised):
                delete_alerts(self.batch, raised)
                put_alert(self.batch, verdict.model_copy(update={"sighting": sighting.id}))
